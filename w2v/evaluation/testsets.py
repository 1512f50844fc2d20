"""Evaluation files as they are published: analogies or word pairs, told apart by content."""

import csv
import os
import re
from typing import NamedTuple

from w2v.errors import W2VError, warn
from w2v.evaluation.roles import Roles, is_heading, number, pair_roles, question_roles
from w2v.files.archives import Part, open_one
from w2v.files.decoding import lines_of
from w2v.tables.detect import one_table
from w2v.tables.json_records import is_json
from w2v.tables.table import Layout

_Row = tuple[int, list[str]]  # a line's number and its cells
_DELIMITERS = ("\t", ";", ",", "|", None)  # None is any whitespace
_MOST_CELLS = 1000  # a line of prose is not worth splitting to its end
_SECTION = re.compile(r'"?:\s*([^\s,;":][^\t,;"]*?)"?[\s,;]*')


class Analogies(NamedTuple):
    sections: dict[str, list[list[str]]]  # each question is a, b, c, d
    columns: list[str]  # those that were read, if the file has others too


class Pairs(NamedTuple):
    pairs: list[tuple[str, str, float]]
    columns: list[str]


def read_testset(path: str | os.PathLike[str], *, encoding: str | None = None) -> Analogies | Pairs:
    with open_one(path) as part:
        name, (tables, headings) = part.name, _readings(part, encoding)
    size = len(tables[0])
    asked = [(rows, question_roles([cells for _, cells in rows], bool(headings))) for rows in tables]
    rows, roles = max(asked, key=lambda found: sum(map(found[1].fits, (c for _, c in found[0]))) if found[1] else -1)
    if roles and 2 * sum(roles.fits(cells) for _, cells in rows) < size - 2 * bool(roles.header):
        roles = None
    if not (roles and (headings or roles.named)):
        pairs, others, chosen = max(map(_pairs, tables), key=lambda found: len(found[0]))
        if pairs and chosen and 2 * len(pairs) >= size - 3:  # a short file may be mostly title and header
            first = min(pairs)
            skipped = [at for at, cells in others if at not in pairs and (at > first or not is_heading(cells))]
            _report_skipped(skipped, name, "pair")
            if chosen.doubt:
                warn(f"{name} has several columns of numbers. Using {chosen.names[-1]}: name the right one 'score'.")
            return Pairs(list(pairs.values()), chosen.names)
    if roles:
        return _analogies(rows, roles, headings, name)
    raise W2VError(
        f"{name} is not an evaluation file. Analogies have four words on each line, under headings such as "
        "': capitals'. Word pairs have two words and a score, and a column that counts the rows is none."
    )


def _readings(part: Part, encoding: str | None) -> tuple[list[list[_Row]], dict[int, str]]:
    """The rows, by each delimiter that the file might have; and its headings."""
    if part.kind or is_json(part.stream.peek()):
        table = one_table(part, Layout(header=False), encoding, None if part.kind else "json")
        rows = [(0, table.header)] * (table.header[0] != "1") + [
            (at + 1, list(c)) for at, (_, c) in enumerate(table.rows)
        ]
        headings = {at: match[1] for at, cells in rows if (match := _SECTION.fullmatch(",".join(cells)))}
        return [[(at, _trimmed(cells)) for at, cells in rows if at not in headings]], headings
    numbered = enumerate((line.strip(" \xa0") for line in lines_of(part, encoding=encoding, unless_utf8=True)), 1)
    lines = [(at, line) for at, line in numbered if line.strip('\t ,;"') and not line.startswith(("#", '"#'))]
    headings = {at: match[1] for at, line in lines if (match := _SECTION.fullmatch(line))}
    body = [(at, line) for at, line in lines if at not in headings]
    return [[(at, _cells(line, delimiter)) for at, line in body] for delimiter in _DELIMITERS], headings


def _cells(line: str, delimiter: str | None) -> list[str]:
    cells = line.split(delimiter, _MOST_CELLS)
    if delimiter and '"' in line and len(cells) < _MOST_CELLS:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True))
        except csv.Error:  # then the quote belongs to a word
            cells = line.split(delimiter, _MOST_CELLS)
    return _trimmed(cells)


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _analogies(rows: list[_Row], roles: Roles, headings: dict[int, str], name: str) -> Analogies:
    sections: dict[str, list[list[str]]] = {}
    section, skipped, cells_of = "questions", [], dict(rows)
    for at in sorted({*headings, *cells_of}):
        cells = cells_of.get(at, [])
        if at in headings:
            section = headings[at]
        elif roles.header and (cells in (roles.header, roles.header[1:]) or (not sections and len(cells) == 1)):
            continue
        elif not roles.fits(cells):
            skipped.append(at)
        else:
            own = section if roles.section is None else cells[roles.section]
            sections.setdefault(own, []).append([cells[column] for column in roles.columns])
    if not sections:
        raise W2VError(f"{name} has no question with all of its four words. Check its columns.")
    _report_skipped(skipped, name, "question of four words")
    return Analogies(sections, roles.names)


def _pairs(rows: list[_Row]) -> tuple[dict[int, tuple[str, str, float]], list[_Row], Roles | None]:
    """The pair on each line that has one."""
    if (roles := pair_roles([cells for _, cells in rows])) is None:
        return {}, rows, None
    (a, b, score), width = roles.columns, roles.width
    pairs = {
        at: (cells[a], cells[b], value)
        for at, cells in rows
        if len(cells) == width or width > 3  # in a plain file, a fourth cell means that something was split
        if len(cells) > max(a, b, score) and cells[a] and cells[b] and (value := number(cells[score])) is not None
        if cells != roles.header
    }
    return pairs, rows, roles


def _report_skipped(lines: list[int], name: str, wanted: str) -> None:
    if lines:
        warn(f"{name}: skipped {len(lines):,} line(s) that hold no {wanted}. The first is line {lines[0]}.")
