"""Evaluation files as they are published: analogies or word pairs, told apart by content."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from w2v.errors import W2VError, warn
from w2v.evaluation.roles import Roles, is_heading, pair_roles, question_roles
from w2v.files.archives import Part, open_one
from w2v.files.decoding import lines_of
from w2v.tables.delimited import best_split
from w2v.tables.detect import one_table
from w2v.tables.headers import Cells, trimmed
from w2v.tables.json_records import is_json
from w2v.tables.numbers import number
from w2v.tables.table import Layout

_BestRows = Callable[[Callable[[list[Cells]], int]], list[Cells]]  # by the delimiter that scores best
_SECTION = re.compile(r'"?:\s*([^\s,;":][^\t,;"]*?)"?[\s,;]*')


class Analogies(NamedTuple):
    sections: dict[str, list[list[str]]]  # each question is a, b, c, d
    columns: list[str]  # those that were read, if the file has others too
    skipped: int  # lines that hold no question


class Pairs(NamedTuple):
    pairs: list[tuple[str, str, float]]
    columns: list[str]
    skipped: int


def read_testset(path: str | os.PathLike[str], *, encoding: str | None = None) -> Analogies | Pairs:
    with open_one(path) as part:
        name, (best_rows, headings) = part.name, _read(part, encoding)
    rows = best_rows(lambda rows: _count_questions(rows, headings))
    size, roles = len(rows), question_roles([cells for _, cells in rows], bool(headings))
    if roles and 2 * _count_questions(rows, headings) < (size - 2 if roles.header else size):
        roles = None
    if not (roles and (headings or roles.named)):
        pairs, others, chosen = _pairs(best_rows(lambda rows: len(_pairs(rows)[0])))
        if pairs and chosen and 2 * len(pairs) >= size - 3:  # a short file may be mostly title and header
            first = min(pairs)
            skipped = [at for at, cells in others if at not in pairs and (at > first or not is_heading(cells))]
            _report_skipped(skipped, name, "pair")
            if chosen.doubt:
                warn(f"{name} has several columns of numbers. Using {chosen.names[-1]}: name the right one 'score'.")
            return Pairs(list(pairs.values()), chosen.names, len(skipped))
    if roles:
        return _analogies(rows, roles, headings, name)
    raise W2VError(
        f"{name} is not an evaluation file. Analogies have four words on each line, under headings such as "
        "': capitals'. Word pairs have two words and a score, and a column that counts the rows is none."
    )


def _read(part: Part, encoding: str | None) -> tuple[_BestRows, dict[int, str]]:
    """A way to get the file's rows; and its headings, by their lines."""
    if part.kind or is_json(part.stream.peek()):
        table = one_table(part, Layout(header=False), encoding, None if part.kind else "json")
        rows = [(at, list(cells)) for at, (_, cells) in enumerate(table.rows, 1)]
        if table.header[0] != "1":  # then it has names, and not just numbers
            rows.insert(0, (0, table.header))
        headings = {at: match[1] for at, cells in rows if (match := _SECTION.fullmatch(",".join(cells)))}
        return lambda _: _trimmed([row for row in rows if row[0] not in headings]), headings
    numbered = enumerate((line.strip(" \xa0") for line in lines_of(part, encoding=encoding, unless_utf8=True)), 1)
    lines = [(at, line) for at, line in numbered if line.strip('\t ,;"') and not line.startswith(("#", '"#'))]
    headings = {at: match[1] for at, line in lines if (match := _SECTION.fullmatch(line))}
    body = [(at, line) for at, line in lines if at not in headings]
    return lambda fit: _trimmed(best_split(body, lambda rows, _: fit(_trimmed(rows))).rows), headings


def _trimmed(rows: list[Cells]) -> list[Cells]:
    return [(at, trimmed(cells)) for at, cells in rows]


def _count_questions(rows: list[Cells], headings: dict[int, str]) -> int:
    roles = question_roles([cells for _, cells in rows], bool(headings))
    return sum(roles.fits(cells) for _, cells in rows) if roles else -1


def _analogies(rows: list[Cells], roles: Roles, headings: dict[int, str], name: str) -> Analogies:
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
            heading = section if roles.section is None else cells[roles.section]
            sections.setdefault(heading, []).append([cells[column] for column in roles.columns])
    if not sections:
        raise W2VError(f"{name} has no question with all of its four words. Check its columns.")
    _report_skipped(skipped, name, "question of four words")
    return Analogies(sections, roles.names, len(skipped))


def _pairs(rows: list[Cells]) -> tuple[dict[int, tuple[str, str, float]], list[Cells], Roles | None]:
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
