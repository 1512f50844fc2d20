"""Store texts as bags of words: for each text, the distinct ids that it has, and how often it has each."""

from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.id_file import END, Blocks, IdFile
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced

ROW, COUNT = range(2)  # the columns of an entry


class Bags(NamedTuple):
    """Bags are a sparse matrix of counts. Text t has the entries from starts[t] up to starts[t + 1]."""

    starts: Any
    entries: Any

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    def part(self, start: int, stop: int) -> "Bags":
        edges = self.starts[start : stop + 1]
        return Bags(edges - edges[0], self.entries[edges[0] : edges[-1]])

    def take(self, texts: np.ndarray) -> "Bags":
        return Bags(*runs_of(*self, texts))

    def texts_with(self, rows: int) -> np.ndarray:
        """Return, for each id below `rows`, how many texts have it."""
        found = np.zeros(rows, np.int64)
        for start in range(0, len(self.entries), 1 << 22):
            found += np.bincount(self.entries[start : start + (1 << 22), ROW], minlength=rows)
        return found


def runs_of(starts: np.ndarray, values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the starts and the values of some rows, where row r has the values from starts[r] up to starts[r + 1]."""
    sizes = starts[rows + 1] - starts[rows]
    taken = np.append(0, sizes.cumsum())
    return taken, values[np.arange(taken[-1]) + (starts[rows] - taken[:-1]).repeat(sizes)]


def whole_texts(blocks: Blocks) -> Blocks:
    """Yield the same ids, in blocks that each end with an END."""
    held: list[np.ndarray] = []
    for block in blocks:
        if len(ends := np.flatnonzero(block == END)):
            yield np.concatenate([*held, block[: ends[-1] + 1]])
            held, block = [], block[ends[-1] + 1 :]
        held.append(block.copy())


def bags_of(ids: np.ndarray, rows: int) -> Bags:
    """Count the ids of each text, which an END follows. Ids must be below `rows`; other negative ones are ignored."""
    starts, entries = np.zeros(np.count_nonzero(ids == END) + 1, np.int64), np.empty((len(ids), 2), np.int32)
    return Bags(starts, entries[: _fill(ids, np.empty(rows, np.int32), starts, entries)])


def spooled_bags(blocks: Blocks, rows: int) -> Bags:
    """Return the bags of blocks of whole texts, with their entries in a temporary file."""
    file, starts = IdFile(), [np.zeros(1, np.int64)]
    for ids in blocks:
        bags = bags_of(ids, rows)
        starts.append(bags.starts[1:] + file.size // 2)
        file.append(bags.entries.ravel())
    return Bags(np.concatenate(starts), file.mapped().reshape(-1, 2))


@traced
def _fill(code: Code, ids: Array, places: Array, starts: Array, entries: Array) -> Value:
    """Write the starts and the entries of the bags, and return the number of entries.

    places[row] is the row's entry in the current text. It is verified before use, so it may start out as garbage.
    """
    text, first, size = code.variable(0), code.variable(0), code.variable(0)
    with code.loop(0, ids.rows) as at:
        row = ids[at].get()
        with code.when(row >= 0):
            entries[size, ROW], entries[size, COUNT] = row, 0
            place = code.variable(code.choose((places[row] >= first) & (places[row] < size), places[row], size))
            place.set(code.choose(entries[place, ROW] == row, place, size))
            entries[place, COUNT].add(1)
            places[row] = place
            size.add(place == size)
        with code.when(row == END):
            text.add(1)
            starts[text] = size
            first.set(size)
    return size
