"""A table: a header, and rows that can be read once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from w2v.errors import W2VError, inform, warn
from w2v.files.decoding import BLOCK_BYTES
from w2v.tables.columns import find_columns, is_place

T = TypeVar("T")
Row = tuple[int, Sequence[str]]  # the line that it starts on, and its cells


class Run(NamedTuple):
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

    def select(self, names: Sequence[str]) -> Iterator[Run]:
        """Read these columns, in place of `rows`."""
        columns = [self.column(name) for name in names]
        numbered = [(name, at) for name, at in zip(names, columns, strict=True) if is_place(name)]
        if self._header_is_data and any(int(name) <= len(self.header) for name, _ in numbered):
            warn(
                f"{self.name}: the first row was taken for the header ({self.fields}). "
                f"If it is data, pass `no_header=True`."
            )
        elif self.guessed and (read := [f"{n} is {self.header[at]!r}" for n, at in numbered if self.header[at] != n]):
            inform(f"{self.name}: column {', '.join(read)}. If that is data, pass `no_header=True`.")
        return self.runs(columns)

    def runs(self, columns: Sequence[int]) -> Iterator[Run]:
        return runs_of(self.rows, columns)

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


def runs_of(rows: Iterable[Row], columns: Sequence[int]) -> Iterator[Run]:
    """Gather these columns of the rows, about a block of text at a time."""
    lines, kept, size = [], [], 0
    for line, cells in rows:
        lines.append(line)
        for at in columns:
            kept.append(cell := cells[at])
            size += 64 + len(cell)
        if size > BLOCK_BYTES:
            yield Run(lines, [kept[at :: len(columns)] for at in range(len(columns))])
            lines, kept, size = [], [], 0
    if lines:
        yield Run(lines, [kept[at :: len(columns)] for at in range(len(columns))])


def numbered(width: int) -> list[str]:
    """The header of a table that has none."""
    return [str(number) for number in range(1, width + 1)]


def again(head: list[T], rest: Iterator[T]) -> Iterator[T]:
    """All the lines or records, letting go of the first ones as they are read."""
    head.reverse()
    while head:
        yield head.pop()
    yield from rest
