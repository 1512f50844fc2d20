"""Evaluation files as they are published: analogies or word pairs, told apart by content."""

import csv
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from w2v.errors import W2VError, warn
from w2v.files.columns import plain
from w2v.files.compression import display_name
from w2v.files.decoding import read_lines

_Row = tuple[int, list[str]]  # a line's number and its cells
_DELIMITERS = ("\t", ";", ",", "|", None)  # None is any whitespace
_MOST_CELLS = 1000  # a line of prose is not worth splitting to its end
_NUMBER = re.compile(r"[-+]?(\d{1,30}([.,]\d*)?|[.,]\d+)([eE][-+]?\d\d?)?")
_SECTION = re.compile(r'"?:\s*([^\s,;":][^\t,;"]*?)"?[\s,;]*')
_WORD_TITLE = re.compile(r"(word|w|term|item|text)[12ab]")  # both are matched against a column's plain name
_SCORE_TITLE = re.compile(r"score|sim(ilarity)?|simlex999|human.*|gold.*|rating")


class Analogies(NamedTuple):
    sections: dict[str, list[list[str]]]  # each question is a, b, c, d


class Pairs(NamedTuple):
    pairs: list[tuple[str, str, float]]


def read_testset(path: str | os.PathLike[str], *, encoding: str | None = None) -> Analogies | Pairs:
    name = display_name(path)
    numbered = enumerate((line.strip(" \xa0") for line in read_lines(path, encoding=encoding)), 1)
    lines = [(number, line) for number, line in numbered if line.strip('\t ,;"') and not line.startswith(("#", '"#'))]
    headings = {number: match[1] for number, line in lines if (match := _SECTION.fullmatch(line))}
    body = [(number, line) for number, line in lines if number not in headings]
    tables = [[(number, _cells(line, delimiter)) for number, line in body] for delimiter in _DELIMITERS]

    questions = max(tables, key=lambda rows: sum(len(cells) == 4 for _, cells in rows))
    are_questions = 2 * sum(len(cells) == 4 for _, cells in questions) >= len(body) > 0
    if are_questions and headings:
        return _analogies(questions, headings, name)
    pairs, rows = max(((_pairs(rows), rows) for rows in tables), key=lambda found: len(found[0]))
    if pairs and 2 * len(pairs) >= len(body) - 3:  # a short file may be mostly title and header
        first = min(pairs)
        skipped = [at for at, cells in rows if at not in pairs and (at > first or not _is_heading(cells))]
        _report_skipped(skipped, name, "pair")
        return Pairs(list(pairs.values()))
    if are_questions:
        return _analogies(questions, headings, name)
    raise W2VError(
        f"{name} is not an evaluation file. Analogies have four words on each line, under headings such as "
        "': capitals'. Word pairs have two words and a score."
    )


def _cells(line: str, delimiter: str | None) -> list[str]:
    cells = line.split(delimiter, _MOST_CELLS)
    if delimiter and '"' in line and len(cells) < _MOST_CELLS:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True))
        except csv.Error:  # then the quote belongs to a word
            cells = line.split(delimiter, _MOST_CELLS)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _number(cell: str) -> float | None:
    text = unicodedata.normalize("NFKC", cell[:1000])
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def _is_heading(cells: list[str]) -> bool:
    """A title or a header, and not a first pair that is broken."""
    return len(cells) == 1 or any(
        _WORD_TITLE.fullmatch(plain(cell)) or _SCORE_TITLE.fullmatch(plain(cell)) for cell in cells
    )


def _analogies(rows: list[_Row], headings: dict[int, str], name: str) -> Analogies:
    sections: dict[str, list[list[str]]] = {}
    section, skipped, cells_of = "questions", [], dict(rows)
    for number in sorted({*headings, *cells_of}):
        cells = cells_of.get(number, [])
        if number in headings:
            section = headings[number]
        elif len(cells) != 4:
            skipped.append(number)
        elif sections or not _WORD_TITLE.fullmatch(plain(cells[0])) or not _WORD_TITLE.fullmatch(plain(cells[1])):
            sections.setdefault(section, []).append(cells)
    _report_skipped(skipped, name, "question of four words")
    return Analogies(sections)


def _pairs(rows: list[_Row]) -> dict[int, tuple[str, str, float]]:
    """The pair on each line that has one."""
    widths = Counter(len(cells) for _, cells in rows if len(cells) >= 3)
    width = max(widths, key=widths.__getitem__, default=0)
    columns = _pair_columns([cells for _, cells in rows], width) if width else None
    if columns is None:
        return {}
    a, b, score = columns
    return {
        number: (cells[a], cells[b], value)
        for number, cells in rows
        if len(cells) == width or width > 3  # in a plain file, a fourth cell means that something was split
        if len(cells) > max(columns) and cells[a] and cells[b] and (value := _number(cells[score])) is not None
    }


def _pair_columns(rows: list[list[str]], width: int) -> tuple[int, int, int] | None:
    """Where the two words and the score are: by the header's names if they tell, or else by what the columns hold."""
    rows = [cells for cells in rows if len(cells) == width]
    header = rows[0] if len(rows) > 1 else []
    columns: list[Sequence[str]] = list(zip(*rows, strict=True))
    numeric = [at for at in range(width) if 2 * list(map(_number, columns[at])).count(None) <= len(rows)]
    words = [at for at in range(width) if at not in numeric and any(columns[at])]
    if len(words) > 2 and len(rows) > 50:  # one of them may be a part of speech
        words = sorted(words, key=lambda at: len(set(columns[at])) <= 10)
    if len(named := [at for at, title in enumerate(header) if _WORD_TITLE.fullmatch(plain(title))]) == 2:
        words = named
    a, b = words[:2] if len(words) >= 2 else (0, 1)  # ids are words too
    scores = [at for at in numeric if at not in (a, b)]
    scores.sort(key=lambda at: (not (header and _SCORE_TITLE.fullmatch(plain(header[at]))), at < b))
    return (a, b, scores[0]) if scores else None


def _report_skipped(lines: list[int], name: str, wanted: str) -> None:
    if lines:
        warn(f"{name}: skipped {len(lines):,} line(s) that hold no {wanted}. The first is line {lines[0]}.")
