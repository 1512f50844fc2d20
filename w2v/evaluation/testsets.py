"""Evaluation files as they are published: analogies or word pairs, told apart by content."""

import os
import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from w2v.errors import W2VError, warn
from w2v.files.archives import Part, open_one
from w2v.files.decoding import lines_of
from w2v.tables.columns import ROW_ID, ColumnGuesser, count_usual
from w2v.tables.delimited import best_split
from w2v.tables.detect import one_table
from w2v.tables.headers import Cells, trimmed
from w2v.tables.json_records import is_json
from w2v.tables.numbers import number
from w2v.tables.table import Layout

_BestRows = Callable[[Callable[[list[Cells]], int]], list[Cells]]  # by the delimiter that scores best
_SECTION = re.compile(r'"?:\s*([^\s,;":][^\t,;"]*?)"?[\s,;]*')

# These are the usual names of columns.
_STEM = "(word|w|term|item|text|concept|wort)"
_WORD = re.compile(f"{_STEM}[1-4a-d]")
_ANSWER = re.compile("target|answer|expected|solution")
_QUESTION = [*([re.compile(f"{_STEM}[{ends}]")] for ends in ("1a", "2b", "3c")), [_WORD, _ANSWER]]
_SCORE = re.compile(r".*score|sim(ilarity)?|relatedness|simlex999|human.*|gold.*|rating|.*mean|average.*|avg")
_GROUP = re.compile("(sub)?(type|category|section|relation|group|class)")


class Analogies(NamedTuple):
    sections: dict[str, list[list[str]]]  # each question is a, b, c, d
    columns: list[str]  # those that were read, if the file has others too
    skipped: int  # lines that hold no question


class Pairs(NamedTuple):
    pairs: list[tuple[str, str, float]]
    columns: list[str]
    skipped: int


class _Reading(NamedTuple):
    """A reading takes a file for analogies, or for pairs."""

    table: ColumnGuesser
    columns: list[int]  # the four words; or two, and their score
    rows: dict[int, list[str]]  # those that have all of these, by their lines
    doubt: bool = False  # another column could be the score


def read_testset(path: str | os.PathLike[str], *, encoding: str | None = None) -> Analogies | Pairs:
    with open_one(path) as part:
        name, (best_rows, headings) = part.name, _read(part, encoding)
    rows = best_rows(lambda rows: len(_read_questions(rows, bool(headings)).rows))
    questions = _read_questions(rows, bool(headings))
    has_questions = questions.rows and 2 * len(questions.rows) >= len(rows) - (4 if questions.table.header else 0)
    if not (has_questions and (headings or len(questions.table.named([_WORD, _ANSWER])) == 4)):
        pair_rows = best_rows(lambda rows: len(_read_pairs(rows).rows))
        pairs = _read_pairs(pair_rows)
        if pairs.rows and 2 * len(pairs.rows) >= len(rows) - 3:  # a short file may be mostly title and header
            return Pairs(_pairs(pairs, name), *_left_out(pair_rows, pairs, name, "pair"))
    if has_questions:
        return Analogies(_sections(questions, headings), *_left_out(rows, questions, name, "question of four words"))
    raise W2VError(
        f"{name} is not an evaluation file. Analogies have four words on each line, under headings such as "
        "': capitals'. Word pairs have two words and a score, and a column that counts the rows is none."
    )


def _read(part: Part, encoding: str | None) -> tuple[_BestRows, dict[int, str]]:
    """Return a way to get the file's rows, and its headings by their lines."""
    if part.kind or is_json(part.stream.peek()):
        table = one_table(part, Layout(header=False), encoding, None if part.kind else "json")
        rows = [(at, list(cells)) for at, (_, cells) in enumerate(table.rows, 1)]
        if table.header[0] != "1":  # then it has names, and not just numbers
            rows.insert(0, (0, table.header))
        headings = {at: match[1] for at, cells in rows if (match := _SECTION.fullmatch(",".join(cells)))}
        return lambda _: _trimmed([row for row in rows if row[0] not in headings]), headings
    numbered = enumerate((line.strip(" \xa0") for line in lines_of(part, encoding=encoding)), 1)
    lines = [(at, line) for at, line in numbered if line.strip('\t ,;"') and not line.startswith(("#", '"#'))]
    headings = {at: match[1] for at, line in lines if (match := _SECTION.fullmatch(line))}
    body = [(at, line) for at, line in lines if at not in headings]
    return lambda fit: _trimmed(best_split(body, lambda rows, _: fit(_trimmed(rows))).rows), headings


def _trimmed(rows: list[Cells]) -> list[Cells]:
    return [(at, trimmed(cells)) for at, cells in rows]


def _guesser(rows: list[Cells], least: int) -> ColumnGuesser:
    return ColumnGuesser("", [cells for _, cells in rows if len(cells) >= least], [_WORD, _ANSWER, _SCORE, _GROUP])


def _read_questions(rows: list[Cells], has_headings: bool) -> _Reading:
    table = _guesser(rows, 4)
    likely = [at for at in table.texts if at not in table.named([_GROUP])]
    if table.width == 4 and (has_headings or len(table.texts) == 4 or not (table.texts or table.header)):
        likely = [0, 1, 2, 3]  # ids are words too
    elif len(likely) == 5:  # a section's name comes in runs
        likely.remove(min(likely[0], likely[-1], key=lambda at: sum(a != b for a, b in pairwise(table.values[at]))))
    words = table.pick("four words", *_QUESTION, otherwise=likely)
    whole = {line: cells for line, cells in rows if words and len(cells) == table.width and cells != table.header}
    return _Reading(table, words, {line: cells for line, cells in whole.items() if all(cells[at] for at in words)})


def _read_pairs(rows: list[Cells]) -> _Reading:
    table = _guesser(rows, 3)
    likely = [at for at in table.texts if at not in table.named([ROW_ID]) or len(table.texts) < 3]
    if len(likely) > 2:  # one of them may be a part of speech, or a relation
        few = [at for at in likely if len(table.values[at]) > 50 and len(set(table.values[at])) <= 10]
        likely.sort(key=lambda at: at in few + table.named([_GROUP]))
    elif len(likely) < 2:  # ids are words too
        likely = [at for at in sorted(table.texts + table.numbers) if not table.counts_rows(at)]
    words = table.pick("two words", [_WORD], [_WORD], otherwise=likely[:2])
    numbers = [at for at in table.free(table.numbers) if not table.counts_rows(at)]
    numbers = [at for at in numbers if any(number(cell) is not None for cell in table.values[at])]  # not only NA
    after = [at for at in numbers if words and at > words[1]]
    columns = words + table.pick("a score", [_SCORE], among=table.numbers, otherwise=(after or numbers)[:1])
    if len(columns) < 3:
        return _Reading(table, [], {})
    a, b, score = columns
    found = {
        line: cells
        for line, cells in rows
        if len(cells) == table.width or table.width > 3  # in a plain file, a fourth cell means that something was split
        if len(cells) > max(columns) and cells[a] and cells[b] and number(cells[score]) is not None
        if cells != table.header
    }
    return _Reading(table, columns, found, doubt=len(after) > 1 and score not in table.named([_SCORE]))


def _sections(found: _Reading, headings: dict[int, str]) -> dict[str, list[list[str]]]:
    groups = found.table.free(found.table.named([_GROUP]))[-1:] or found.table.free(found.table.texts)
    sections: dict[str, list[list[str]]] = {}
    heading = "questions"
    for line in sorted({*headings, *found.rows}):
        heading = headings.get(line, heading)
        if cells := found.rows.get(line):
            sections.setdefault(cells[groups[0]] if groups else heading, []).append([cells[at] for at in found.columns])
    return sections


def _pairs(found: _Reading, name: str) -> list[tuple[str, str, float]]:
    a, b, score = found.columns
    if found.doubt:
        warn(f"{name} has several columns of numbers. Using {found.table.labels[score]}: name the right one 'score'.")
    return [(cells[a], cells[b], number(cells[score]) or 0.0) for cells in found.rows.values()]


def _left_out(rows: list[Cells], found: _Reading, name: str, wanted: str) -> tuple[list[str], int]:
    """Return the columns in use if the file has others too, and how many lines were skipped, with a warning."""
    table, first = found.table, min(found.rows)
    # What looks like a header of pairs may be a first pair with a broken score, so only its names excuse it.
    headers = [table.header, table.header[1:]] if len(found.columns) == 4 else []
    titles = [line for line, cells in rows if line < first and (len(cells) == 1 or count_usual(cells, [_WORD, _SCORE]))]
    if skipped := [line for line, cells in rows if not (line in found.rows or line in titles or cells in headers)]:
        warn(f"{name}: skipped {len(skipped):,} line(s) that hold no {wanted}. The first is line {skipped[0]}.")
    return [table.labels[at] for at in found.columns if table.width > len(found.columns)], len(skipped)
