"""A table: a header, and rows that can be read once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from w2v.errors import W2VError, inform, mention, warn
from w2v.tables.cells import lists_in
from w2v.tables.columns import find_columns, is_place

T = TypeVar("T")
Row = tuple[int, Sequence[str]]  # the line that it starts on, and its cells


class Layout(NamedTuple):
    """What the reader knows of a table beforehand."""

    wanted: Sequence[str] = ()  # columns that it should have, which helps to find the header under a title
    header: bool = True
    keep_empty: bool = False  # a row of empty cells counts, as in pandas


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
                fix += f" If that is data, pass {mention('no_header', True)}, and give columns by number."
            raise W2VError(f"{self.name} has no field {name!r}. Its fields are: {self.fields}.{fix}")
        return found[0] if found else int(name) - 1

    def select(self, names: Sequence[str]) -> tuple[list[int], Iterator[Row]]:
        """The rows, and where these columns are in them."""
        columns = [self.column(name) for name in names]
        numbered = [(name, at) for name, at in zip(names, columns, strict=True) if is_place(name)]
        if self._header_is_data and any(int(name) <= len(self.header) for name, _ in numbered):
            warn(
                f"{self.name}: the first row was taken for the header ({self.fields}). "
                f"If it is data, pass {mention('no_header', True)}."
            )
        elif self.guessed and (read := [f"{n} is {self.header[at]!r}" for n, at in numbered if self.header[at] != n]):
            inform(f"{self.name}: column {', '.join(read)}. If that is data, pass {mention('no_header', True)}.")
        return columns, self.rows

    def place(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def lists_in(self, line: int, text: str, separator: str | None) -> list[list[str]]:
        try:
            return lists_in(text, separator)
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


def numbered(width: int) -> list[str]:
    """The header of a table that has none."""
    return [str(number) for number in range(1, width + 1)]


def again(head: list[T], rest: Iterator[T]) -> Iterator[T]:
    """All the lines or records, letting go of the first ones as they are read."""
    head.reverse()
    while head:
        yield head.pop()
    yield from rest
