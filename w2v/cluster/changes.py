"""What crosses the network: the rows that changed in a round, and by how much."""

from typing import NamedTuple

import numpy as np

from w2v.native.compiling import kernel


class Changes(NamedTuple):
    rows: np.ndarray  # rising
    values: np.ndarray  # (rows, dim)


def changes_since(w: np.ndarray, base: np.ndarray, scratch: np.ndarray) -> Changes:
    """`scratch` has the shape of `base`, and will hold the values."""
    rows = np.empty(len(base), np.int64)
    count = _subtract(w, base, rows, scratch)
    return Changes(rows[:count], scratch[:count])


def apply(changes: Changes, base: np.ndarray, w: np.ndarray | None = None) -> None:
    """Add the changes to `base`, and copy the new rows to `w`."""
    rows, values = (array.view() for array in changes)
    rows.flags.writeable = values.flags.writeable = False  # as they come from Ray, so that one compilation serves
    _add(rows, values, base, base if w is None else w)


@kernel
def _subtract(w: np.ndarray, base: np.ndarray, rows: np.ndarray, values: np.ndarray) -> int:
    count = 0
    for row in range(len(base)):
        now, before, change, differ = w[row], base[row], values[count], 0
        for d in range(len(before)):
            change[d] = now[d] - before[d]
            differ += now[d] != before[d]
        rows[count] = row
        count += differ > 0
    return count


@kernel
def _add(rows: np.ndarray, values: np.ndarray, base: np.ndarray, w: np.ndarray) -> None:
    for n in range(len(rows)):
        change, total, copy = values[n], base[rows[n]], w[rows[n]]
        for d in range(len(change)):
            total[d] += change[d]
        for d in range(len(change)):
            copy[d] = total[d]
