"""Keep word ids on disk, so that memory grows with the vocabulary and not with the corpus."""

import os
import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced
from w2v.model.words import Words

END = -1  # the id that follows each line or text
DROP = -2  # the id of a word that is to be removed
BLOCK_IDS = 1 << 18
Blocks = Iterator[np.ndarray]


class IdFile:
    """This temporary file holds ids or other numbers.

    It has no name, so it goes with the process, however that ends.
    """

    def __init__(self, dtype: type = np.int32) -> None:
        self.dtype: np.dtype = np.dtype(dtype)
        with _disk():
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0

    @property
    def shape(self) -> tuple[int]:
        return (self.size,)

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, part: slice) -> np.ndarray:
        start, stop, _ = part.indices(self.size)
        self.read_into(out := np.empty(stop - start, self.dtype), start)
        return out

    def mapped(self) -> np.ndarray:
        """Return the whole file as a memory-mapped array, for reading and writing in any order."""
        return np.asarray(np.memmap(self._file, self.dtype, "r+", shape=self.shape)) if self.size else self[:]

    def copy(self) -> "IdFile":
        other = IdFile(self.dtype.type)
        for block in self.blocks():
            other.append(block)
        return other

    def append(self, ids: np.ndarray) -> None:
        rest = ids.view(np.uint8).data
        with self._lock, _disk():
            self._file.seek(self.dtype.itemsize * self.size)
            while rest:
                rest = rest[self._file.write(rest) :]
        self.size += len(ids)

    def read_into(self, out: np.ndarray, start: int) -> None:
        self._fill(out.view(np.uint8).data, self.dtype.itemsize * start)

    def read_runs(self, out: np.ndarray, places: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> None:
        """Read sizes[i] ids from starts[i] to places[i] of `out`. Many cores wait for this, so keep its loop short."""
        data = out.view(np.uint8).data
        for place, start, size in (
            self.dtype.itemsize * np.stack([places, starts, sizes], axis=1, dtype=np.int64)
        ).tolist():
            self._fill(data[place : place + size], start)

    def _fill(self, rest: memoryview, offset: int) -> None:
        while rest:
            if hasattr(os, "preadv"):
                got = os.preadv(self._file.fileno(), [rest], offset)
            else:
                with self._lock:
                    self._file.seek(offset)
                    got = self._file.readinto(rest)
            if not got:
                raise W2VError("The temporary file of word ids was cut short. Check the disk that TMPDIR is on.")
            rest, offset = rest[got:], offset + got

    def blocks(self, threads: int = 1) -> Blocks:
        """Yield the ids in order, BLOCK_IDS for each thread at a time. Each block is overwritten by the next."""
        return self._blocks(self.size, threads * BLOCK_IDS)

    def rewrite(self, change: Callable[[Blocks], Blocks], threads: int = 1) -> None:
        """Replace the ids in place. `change` must not give more ids than it has taken."""
        blocks, self.size = self.blocks(threads), 0
        for block in change(blocks):
            self.append(block)
        self._file.truncate(self.dtype.itemsize * self.size)

    def renumber(self, mapping: np.ndarray) -> int:
        """Replace each id by `mapping[id]`, and remove those that map to DROP. Return how many words follow another."""
        mapping = np.append(END, mapping).astype(np.int32)
        state = np.array([END, 0], np.int64)
        self.rewrite(lambda blocks: (block[: _renumber(block, mapping, state)] for block in blocks))
        return int(state[1])

    def _blocks(self, size: int, step: int) -> Blocks:
        buffer = np.empty(min(size, step), self.dtype)
        for start in range(0, size, step):
            self.read_into(buffer[: size - start], start)
            yield buffer[: size - start]


def mapped_zeros(size: int, dtype: Any) -> np.ndarray:
    """Return an array of zeros in a temporary file. They are written now, so that a full disk is found at once."""
    file, block = IdFile(dtype), np.zeros(min(size, BLOCK_IDS), dtype)
    for start in range(0, size, BLOCK_IDS):
        file.append(block[: size - start])
    return file.mapped()


class StringFile:
    """These strings are gathered in a temporary file, so that a large collection need not fit in memory."""

    def __init__(self) -> None:
        self._data, self._ends = IdFile(np.uint8), array("q", [0])

    def extend(self, strings: Iterable[str]) -> None:
        encoded = [string.encode(errors="replace") for string in strings]
        self._ends.extend((self._data.size + np.cumsum(list(map(len, encoded)), dtype=np.int64)).tolist())
        self._data.append(np.frombuffer(b"".join(encoded), np.uint8))

    def words(self) -> Words:
        return Words(self._data.mapped(), np.array(self._ends, np.int64))


@traced
def _renumber(code: Code, ids: Array, mapping: Array, state: Array) -> Value:
    size, last, pairs = code.variable(0), code.variable(state[0]), code.variable(state[1])
    with code.loop(0, ids.rows) as at:
        new = mapping[ids[at] + 1].get()
        with code.when((new != DROP) & ((new != END) | (last != END))):  # blank lines leave no trace
            ids[size] = new
            size.add(1)
            pairs.add((new != END) & (last != END))
            last.set(new)
    state[0], state[1] = last, pairs
    return size


@contextmanager
def _disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise W2VError(
            f"Cannot write the word ids to a temporary file: {error.strerror}. "
            "Set TMPDIR to a folder with room for 4 bytes a word."
        ) from error
