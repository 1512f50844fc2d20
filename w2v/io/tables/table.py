"""A table: a header, and rows that can be read once."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from w2v.errors import W2VError, inform, warn
from w2v.io.decoding import BLOCK_BYTES
from w2v.io.tables.columns import find_columns, is_place, plain

T = TypeVar("T")
Row = tuple[int, Sequence[str]]  # the line that it starts on, and its cells
Cells = tuple[int, list[str]]  # the same, where the cells are known to be a list
HeaderGuess = tuple[tuple[int, ...], int, list[str]]  # a candidate header's score, its line and its names
HEAD_ROWS = 60  # how many rows are examined to find the header


class Chunk(NamedTuple):
    """Some rows of a table, kept by column, so that a log of millions needs no step of Python for each."""

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]


class Layout(NamedTuple):
    """What the reader knows of a table beforehand."""

    wanted: Sequence[str] = ()  # columns that it should have, which helps to find the header under a title
    header: bool = True
    keep_empty: bool = False  # a row of empty cells counts, as in pandas
    unwrap: bool = True  # a file of JSON that is one object stands for the records in it, and is not a record itself


@dataclass
class Table:
    name: str
    header: list[str]
    rows: Iterator[Row]  # each as wide as the header
    guessed: bool = False  # the header is a row like any other, and might be data
    bare: bool = False  # it is only a list of values, so its one column needs no name
    unit: str = "line"  # what its rows are counted in

    def has(self, name: str) -> bool:
        return bool(find_columns(self.header, name)) or (is_place(name) and int(name) <= len(self.header))

    def column(self, name: str) -> int:
        """By its name, or else by its number, counted from 1."""
        found = find_columns(self.header, name)
        if len(found) > 1:
            raise W2VError(
                f"{self.name} has {len(found)} columns named {name!r}. Rename all but one, or give a number."
            )
        if not found and not self.has(name):
            fix = " Columns are counted from 1." if name.isdigit() else ""
            if self._header_is_data:
                fix += " If that is data, pass `no_header=True`, and give columns by number."
            raise W2VError(f"{self.name} has no field {name!r}. Its fields are: {self.fields}.{fix}")
        return found[0] if found else int(name) - 1

    def split_names(self, names: Iterable[str]) -> list[str]:
        """Return the columns that some names stand for. user,day is two, unless one has that name."""
        return [column.strip() for name in names for column in ([name] if self.has(name) else name.split(","))]

    def select(self, names: Sequence[str]) -> Iterator[Chunk]:
        """Read these columns, in place of `rows`."""
        columns = [self.column(name) for name in names]
        by_number = [(name, at) for name, at in zip(names, columns, strict=True) if is_place(name)]
        if self._header_is_data and any(int(name) <= len(self.header) for name, _ in by_number):
            warn(
                f"{self.name}: the first row was taken for the header ({self.fields}). "
                f"If it is data, pass `no_header=True`."
            )
        elif self.guessed:
            titles = [f"{name} is {self.header[at]!r}" for name, at in by_number if self.header[at] != name]
            if titles:
                inform(f"{self.name}: column {', '.join(titles)}. If that is data, pass `no_header=True`.")
        return self.chunks(columns)

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        return chunks_of(self.rows, columns)

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def parse(self, line: int, text: str, parser: Callable[..., T], *arguments: object) -> T:
        """Return what a parser of `cells` makes of a cell, or raise its complaint with the place."""
        try:
            return parser(text, *arguments)
        except ValueError as error:
            raise W2VError(f"{self.place(line)}: cannot read {text[:60]!r}: {error}") from None

    @property
    def fields(self) -> str:
        return ", ".join(cell[:40] for cell in self.header[:50] if cell) or "(none)"

    @property
    def _header_is_data(self) -> bool:
        """Names are short, and no numbers, but for the 0, 1, 2 of pandas."""
        numbers = [cell for cell in self.header if cell[:1].isdigit()]
        counted = numbers == [str(n) for n in range(len(numbers))] and len(numbers) >= len(self.header) - 1
        return self.guessed and not counted and (bool(numbers) or any(cell.count(" ") > 3 for cell in self.header))


def chunks_of(rows: Iterable[Row], columns: Sequence[int]) -> Iterator[Chunk]:
    """Gather these columns of the rows, about a block of text at a time."""
    lines, kept, size = [], [], 0
    for line, cells in rows:
        lines.append(line)
        for at in columns:
            kept.append(cell := cells[at])
            size += 64 + len(cell)
        if size > BLOCK_BYTES:
            yield Chunk(lines, [kept[at :: len(columns)] for at in range(len(columns))])
            lines, kept, size = [], [], 0
    if lines:
        yield Chunk(lines, [kept[at :: len(columns)] for at in range(len(columns))])


def numbered_header(width: int) -> list[str]:
    """The header of a table that has none."""
    return [str(number) for number in range(1, width + 1)]


def replayed(head: list[T], rest: Iterator[T]) -> Iterator[T]:
    """All the lines or records, letting go of the first ones as they are read."""
    head.reverse()
    while head:
        yield head.pop()
    yield from rest


def is_filled(row: Cells) -> bool:
    return bool(row[1]) and bool(row[1][0].strip() or any(map(str.strip, row[1])))


def trimmed(cells: Sequence[str]) -> list[str]:
    """Without spaces around the cells, and without the empty ones at the end."""
    bare = [cell.strip() for cell in cells]
    while bare and not bare[-1]:
        bare.pop()
    return bare


def likeliest_header(rows: list[Cells], layout: Layout) -> HeaderGuess:
    """It has the wanted names, and a width that the next rows share."""
    if not layout.header:
        return _no_header(rows)
    wanted = {plain(name) for name in layout.wanted if not (name.isdigit() and len(name) < 4)}  # not a place
    best: HeaderGuess = ((), 0, [])
    for at, (line, cells) in enumerate(rows[: HEAD_ROWS // 2]):
        names, below = [cell.strip() for cell in cells], [len(cells) for _, cells in rows[at + 1 :]]
        fits = 2 * below.count(len(names)) >= len(below) > 0 or len(rows) == 1
        filled = len(names) > 1 and 2 * (1 + sum(map(bool, names[1:]))) > len(names)  # pandas leaves [0] empty
        # A wanted name may turn up as a value too, but only the header is as wide as the rows under it.
        best = max(
            best, ((len(wanted & set(map(plain, names))), fits, filled and fits, -line, len(names)), line, names)
        )
    return best


def _no_header(rows: list[Cells]) -> HeaderGuess:
    """Nearly all rows have the same width. One with a single cell above them is a title."""
    if not rows:
        return (), 0, []
    alone = [sum(map(bool, cells)) == 1 for _, cells in rows]
    first = alone.index(False) if 2 * sum(alone) <= len(rows) else 0
    width, times = Counter(len(cells) for _, cells in rows[first:]).most_common(1)[0]
    return (width > 1 and times >= 0.7 * len(rows[first:]),), rows[first][0] - 1, numbered_header(width)


def data_rows(rows: Iterable[Cells], name: str, start: int, header: list[str], layout: Layout) -> Iterator[Cells]:
    """Yield the rows after line `start` that hold data, each as wide as the header."""
    width, repeated = len(header), header if layout.header and len(header) > 1 else None
    blanks, last = [], 0
    for row in rows:
        line, cells = row
        if not cells and layout.keep_empty and width == 1 and line > start:
            blanks.append(line)
        if not cells or not (cells[0].strip() or layout.keep_empty or is_filled(row)):
            continue
        if line <= start or cells == repeated:  # files joined end to end repeat their header
            if not layout.header and is_filled(row):
                warn(f"{name}, line {line}: skipped {' '.join(cells).strip()[:60]!r}, which looks like a title.")
            continue
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                raise W2VError(
                    f"{name}, line {line}: {len(cells)} cells, but the table has "
                    f"{width}. Put quotes around a cell that holds the delimiter."
                )
            cells = (cells + [""] * width)[:width]
        yield (last := line), cells
    if blanks := [line for line in blanks if line < last]:  # Excel writes an empty cell so, and pandas skips it
        warn(
            f"{name}, line {blanks[0]}: skipped a blank line ({len(blanks):,} in all). If that is an empty cell, the "
            'answers after it are one row too high. Write "" there to keep its place.'
        )
