"""Split plain rows into columns in compiled code, so that a log's millions of cells need no Python object each."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced

_END, _SPACE, _TAB = b"\n \t"


class PackedColumn(Sequence[str]):
    """This column keeps its cells as lines of UTF-8, and decodes them only if one is asked for."""

    def __init__(self, data: bytes, size: int) -> None:
        self.data, self._size = data, size

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[str]:
        return iter(self._cells)

    def __getitem__(self, at: Any) -> Any:
        return self.data[: self.data.index(b"\n")].decode() if at == 0 else self._cells[at]

    @cached_property
    def _cells(self) -> list[str]:
        return self.data.decode().split("\n")[:-1]


def as_lines(cells: Sequence[str]) -> bytes:
    """Return cells as UTF-8, each followed by a line end."""
    return cells.data if isinstance(cells, PackedColumn) else "\n".join([*cells, ""]).encode()


def split_columns(
    lines: bytes, rows: int, delimiter: str, width: int, columns: Sequence[int]
) -> list[PackedColumn] | None:
    """Return these columns, or None if a line has another width, an empty first cell, or a space before a cell."""
    data, found = np.frombuffer(lines, np.uint8), []
    ends = np.empty(rows * width + 2, np.int32)
    if not _find_ends(data, ord(delimiter), width, ends):
        return None
    out = np.empty_like(data)
    for column in columns:
        found.append(PackedColumn(out[: _gather(data, ends, width, column, out)].tobytes(), rows))
    return found


@traced
def _find_ends(code: Code, data: Array, delimiter: Value, width: Value, ends: Array) -> Value:
    """Set ends[n + 1] to where cell n ends, and return whether all the rows are plain."""
    ends[0], count, faults = -1, code.variable(1), code.variable(0)
    with code.loop(0, data.rows) as at:
        ends[code.min(count, ends.rows - 1)] = at
        count.add((data[at] == delimiter) | (data[at] == _END))
    with code.when(count == ends.rows - 1), code.loop(0, count - 1, width) as first:
        faults.add((data[ends[first + width]] != _END) | (data[ends[first] + 1] <= _SPACE))
        faults.add(ends[first] + 1 == ends[first + 1])
        with code.loop(first, first + width) as cell:
            faults.add((data[ends[cell] + 1] == _SPACE) & (delimiter != _TAB))
    return (count == ends.rows - 1) & (faults == 0)


@traced
def _gather(code: Code, data: Array, ends: Array, width: Value, column: Value, out: Array) -> Value:
    """Copy one column's cells to `out`, each followed by a line end, and return how many bytes that took."""
    size = code.variable(0)
    with code.loop(column, ends.rows - 2, width) as cell:
        start, stop, first = ends[cell] + 1, ends[cell + 1].get(), size.get()
        with code.loop(start, stop) as at:
            out[first - start + at] = data[at]
        out[first - start + stop] = _END
        size.set(first - start + stop + 1)
    return size
