"""Define the table that every kind of file is read as, and find its header and its rows of data."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

from w2v.errors import W2VError, inform, warn
from w2v.io.decoding import BLOCK_BYTES
from w2v.io.tables.columns import find_columns, is_place, plain

T = TypeVar("T")
Row = tuple[int, Sequence[str]]  # the line that it starts on, and its cells
Cells = tuple[int, list[str]]  # the same, where the cells are known to be a list
HeaderGuess = tuple[tuple[int, ...], int, list[str]]  # a candidate header's score, its line and its names
Record = dict[str, Any]  # a row by its columns' names, whose values keep their types
HEAD_ROWS = 60  # how many rows are examined to find the header


class Chunk(NamedTuple):
    """A chunk holds some rows of a table by column, so that millions of rows need no Python loop over each."""

    lines: Sequence[int]
    columns: Sequence[Sequence[str]]


class Layout(NamedTuple):
    """A layout says what the caller knows of a table before it is read."""

    wanted: Sequence[str] = ()  # columns that it should have, which helps to find the header under a title
    header: bool = True
    keep_empty: bool = False  # a row of empty cells counts, as in pandas
    unwrap: bool = True  # a JSON file that is one object is read as the records inside it, and not as one record


@dataclass
class Table:
    """A table has a header, and rows of text that can be read once."""

    name: str
    header: list[str]
    rows: Iterator[Row]  # each as wide as the header
    guessed: bool = False  # the header is a row like any other, and might be data
    bare: bool = False  # the table is only a list of values, so its one column needs no name
    unit: str = "line"  # what its rows are counted in

    def has(self, name: str) -> bool:
        """Return True if a column has this name, or this number, counted from 1."""
        return bool(find_columns(self.header, name)) or (is_place(name) and int(name) <= len(self.header))

    def column(self, name: str) -> int:
        """Return the position of the column with this name, or else this number, counted from 1."""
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
        """Split names such as "user,day" at their commas, unless a column has that very name."""
        return [column.strip() for name in names for column in ([name] if self.has(name) else name.split(","))]

    def select(self, names: Sequence[str]) -> Iterator[Chunk]:
        """Yield chunks of the named columns. This uses up `rows`."""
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
        """Yield chunks of the columns at these positions. This uses up `rows`."""
        return chunks_of(self.rows, columns)

    def records(self, columns: Sequence[int]) -> Iterator[tuple[Chunk, list[Record]]]:
        """Yield chunks of these columns, each with its whole rows as the file has them. This uses up `rows`."""
        names = distinct_names(self.header)

        def record_of(cells: Sequence[str]) -> Record:
            if isinstance(own := getattr(cells, "record", None), dict):
                return own
            return {name: getattr(text, "value", text) for name, text in zip(names, cells, strict=True)}

        while run := list(islice(self.rows, 256)):
            chunk = Chunk([line for line, _ in run], [[cells[at] for _, cells in run] for at in columns])
            yield chunk, [record_of(cells) for _, cells in run]

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def parse(self, line: int, text: str, parser: Callable[..., T], *arguments: object) -> T:
        """Return `parser(text, *arguments)`. If it raises a ValueError, raise that again with the file and the line."""
        try:
            return parser(text, *arguments)
        except ValueError as error:
            raise W2VError(f"{self.place(line)}: cannot read {text[:60]!r}: {error}") from None

    @property
    def fields(self) -> str:
        """Return the column names, listed for a message."""
        return ", ".join(cell[:40] for cell in self.header[:50] if cell) or "(none)"

    @property
    def _header_is_data(self) -> bool:
        """Return True if the header looks like data: it has a sentence, or numbers other than pandas' 0, 1, 2."""
        numbers = [cell for cell in self.header if cell[:1].isdigit()]
        counted = numbers == [str(n) for n in range(len(numbers))] and len(numbers) >= len(self.header) - 1
        return self.guessed and not counted and (bool(numbers) or any(cell.count(" ") > 3 for cell in self.header))


def chunks_of(rows: Iterable[Row], columns: Sequence[int]) -> Iterator[Chunk]:
    """Gather these columns of the rows into chunks of about BLOCK_BYTES."""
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


def distinct_names(names: Iterable[str]) -> list[str]:
    """Return the names of columns, with a number after each that an earlier one has."""
    found: dict[str, None] = {}
    for name in names:
        numbered = chain([name], (f"{name}_{number}" for number in range(2, len(found) + 3)))
        found[next(one for one in numbered if one not in found)] = None
    return list(found)


def numbered_header(width: int) -> list[str]:
    """Return the names 1, 2, 3 and so on, for a table that has no header."""
    return [str(number) for number in range(1, width + 1)]


def replayed(head: list[T], rest: Iterator[T]) -> Iterator[T]:
    """Yield the items that were read ahead, freeing each as it goes, and then the rest."""
    head.reverse()
    while head:
        yield head.pop()
    yield from rest


def is_filled(row: Cells) -> bool:
    return bool(row[1]) and bool(row[1][0].strip() or any(map(str.strip, row[1])))


def trimmed(cells: Sequence[str]) -> list[str]:
    """Return cells without the spaces around them, and without the empty ones at the end."""
    bare = [cell.strip() for cell in cells]
    while bare and not bare[-1]:
        bare.pop()
    return bare


def likeliest_header(rows: list[Cells], layout: Layout) -> HeaderGuess:
    """Return the row that has the most wanted names, and a width that the next rows share. A title may lie above."""
    if not layout.header:
        return _no_header(rows)
    wanted = {plain(name) for name in layout.wanted if not (name.isdigit() and len(name) < 4)}  # not a column's number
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
    """Find the width and the start of a table with no header. A row of one cell above the others is a title."""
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
