"""Which columns of an evaluation file hold what: by the header's names if they tell, or else by their content."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from w2v.tables.columns import plain
from w2v.tables.headers import names_numbers, with_row_names
from w2v.tables.numbers import number

# These are matched against a column's plain name.
_WORD = re.compile(r"(word|w|term|item|text|concept|wort)[1-4a-d]")
_ANSWER = re.compile(r"target|answer|expected|solution")
_SCORE = re.compile(r".*score|sim(ilarity)?|relatedness|simlex999|human.*|gold.*|rating|.*mean|average.*|avg")
_INDEX = re.compile(r"|#|(row|pair|question)?(id|idx|index|no|nr|num|number)|row|unnamed0")
_SECTION = re.compile(r"(sub)?(type|category|section|relation|group|class)")


class Roles(NamedTuple):
    columns: list[int]  # the four words; or two, and their score
    width: int
    header: list[str]
    section: int | None = None
    named: bool = False  # the header says that these are analogies
    doubt: bool = False  # another column could be the score

    @property
    def names(self) -> list[str]:
        """Of the columns in use, if there are others."""
        names = [(self.header[at] if self.header else "") or f"column {at + 1}" for at in self.columns]
        return names if self.width > len(names) else []

    def fits(self, cells: list[str]) -> bool:
        return len(cells) == self.width and all(cells[at] for at in self.columns)


class _Columns:
    def __init__(self, rows: list[list[str]], least: int) -> None:
        widths = Counter(len(cells) for cells in rows if len(cells) >= least)
        self.width = max(widths, key=widths.__getitem__, default=0)
        above = next((cells for cells in rows if len(cells) >= least), [])
        rows = [cells for cells in rows if len(cells) == self.width]
        if len(above) == self.width - 1 and is_heading(above):
            rows.insert(0, with_row_names(above, self.width))
        self.header = rows[0] if len(rows) > 1 and _is_header(rows[0], rows[1]) else []
        self.titles = [plain(title) for title in self.header] or ["?"] * self.width
        self.values: list[Sequence[str]] = list(zip(*rows[bool(self.header) :], strict=True))
        numeric = [2 * list(map(number, column)).count(None) <= len(column) for column in self.values]
        self.texts = [at for at, column in enumerate(self.values) if not numeric[at] and any(column)]
        self.numbers = [at for at in range(self.width) if numeric[at] and not self._is_index(at)]

    def titled(self, pattern: re.Pattern[str]) -> list[int]:
        return [at for at, title in enumerate(self.titles) if pattern.fullmatch(title)]

    def _is_index(self, at: int) -> bool:
        cells = self.values[at]
        if _SCORE.fullmatch(self.titles[at]) or not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
            return False
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        leads = at == 0 and (bool(self.texts) or self.width > 3)  # else it may be the id that is a word
        if _INDEX.fullmatch(self.titles[at]) or (leads and self.texts and steps and min(steps) > 0):
            return True
        return steps == {1} and (leads or (at > 1 and len(cells) > 9))


def is_heading(cells: list[str]) -> bool:
    """A title or a header, and not a first pair that is broken."""
    return len(cells) == 1 or any(_WORD.fullmatch(plain(cell)) or _SCORE.fullmatch(plain(cell)) for cell in cells)


def question_roles(rows: list[list[str]], has_headings: bool) -> Roles | None:
    table = _Columns(rows, 4)
    if len(named := sorted(table.titled(_WORD), key=lambda at: table.titles[at][-1]) + table.titled(_ANSWER)) == 4:
        words = named
    elif table.width == 4 and (has_headings or len(table.texts) == 4 or not (table.texts or table.header)):
        words = [0, 1, 2, 3]  # ids are words too
    else:
        words = [at for at in table.texts if at not in table.titled(_SECTION)]
        if len(words) == 5:  # a section's name comes in runs
            words.remove(min((words[0], words[-1]), key=lambda at: sum(a != b for a, b in pairwise(table.values[at]))))
        if len(words) != 4:
            return None
    others = [at for at in table.texts if at not in words]
    section = next(iter([at for at in table.titled(_SECTION) if at not in words][-1:] or others), None)
    return Roles(words, table.width, table.header, section, named=len(named) == 4)


def pair_roles(rows: list[list[str]]) -> Roles | None:
    table = _Columns(rows, 3)
    words = [at for at in table.texts if not _INDEX.fullmatch(table.titles[at]) or len(table.texts) < 3]
    if len(words) > 2:  # one of them may be a part of speech, or a relation
        few = [at for at in words if len(table.values[at]) > 50 and len(set(table.values[at])) <= 10]
        words.sort(key=lambda at: at in few or at in table.titled(_SECTION))
    if len(named := table.titled(_WORD)) == 2:
        words = named
    words = words[:2] if len(words) >= 2 else sorted(table.texts + table.numbers)[:2]  # ids are words too
    scores = [at for at in table.numbers if at not in words]
    if not scores:
        return None
    score = min(scores, key=lambda at: (at not in table.titled(_SCORE), at < words[1]))
    doubt = score not in table.titled(_SCORE) and sum(at > words[1] for at in scores) > 1
    return Roles([*words, score], table.width, table.header, doubt=doubt)


def _is_header(cells: list[str], below: list[str]) -> bool:
    """Names where the next row has numbers, or several of the usual names."""
    titles = list(map(plain, cells))
    known = sum(any(pattern.fullmatch(title) for pattern in (_WORD, _ANSWER, _SCORE, _SECTION)) for title in titles)
    usual = known > 2 or sum(bool(_WORD.fullmatch(title)) for title in titles) > 1
    is_labelled = len(cells) > 4 and bool(_INDEX.fullmatch(titles[0]) or _SECTION.fullmatch(titles[0]))
    is_lettered = titles[-4:] == list("abcd") and (is_labelled or len("".join(below[-4:])) > 4)
    return names_numbers(cells, below) or usual or is_lettered
