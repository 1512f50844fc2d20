"""A compiled hash table that splits bytes into tokens and numbers them in order of first appearance."""

from collections.abc import Iterable

import numpy as np

from w2v.corpus.hash_table import BATCH, Table, find_cuts, look_up, rehash
from w2v.formats.word_list import Words

# Ready-made tokens may hold any character, so they are parted by two bytes that UTF-8 never uses.
GAP, BREAK = b"\xff", b"\xfe"
_PAD = bytes(16)  # keys are read 16 bytes at a time


def _classes(gaps: bytes, line_end: bytes) -> np.ndarray:
    classes = np.zeros(256, np.uint8)
    classes[list(gaps)], classes[list(line_end)] = 1, 3
    return classes


TEXT = _classes(b" \t\v\f\r", b"\n")
TOKENS = _classes(GAP, BREAK)


def pack(tokens: Iterable[str]) -> bytes:
    if isinstance(tokens, Words):
        return np.insert(tokens.data, tokens.offsets[1:-1], GAP[0]).tobytes()
    return GAP.join(map(str.encode, tokens))


class Interner:
    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((1 << 12, 3), np.int64)
        self._bytes = np.zeros(1 << 12, np.uint8)  # every token, each followed by GAP
        self._offsets = np.zeros(len(self._slots) // 2 + 1, np.int64)
        self._cuts = np.empty(0, np.int32)

    @property
    def bytes_held(self) -> int:
        return int(self._offsets[self.size])

    def intern(self, data: bytes, classes: np.ndarray) -> np.ndarray:
        """The id of each token, and END for each line end. `data` must end with a gap or a line end."""
        array = np.frombuffer(data + _PAD, np.uint8)
        if len(self._cuts) <= len(data):
            self._cuts = np.empty(2 * len(data) + 1, np.int32)
        if (needed := self.bytes_held + len(array)) > len(self._bytes):
            self._bytes = grown(self._bytes, needed)
        cuts = self._cuts[: find_cuts(array, len(data), classes, self._cuts)]
        ids, keys, state = (
            np.empty(2 * len(cuts), np.int32),
            np.empty((BATCH, 3), np.int64),
            np.array([0, 0, self.size]),
        )
        while True:
            look_up(Table(self._slots, self._bytes, self._offsets), array, classes, cuts, keys, ids, state)
            done, written, self.size = state.tolist()
            if done == len(cuts) - 1:
                return ids[:written]
            old, self._slots = self._slots, np.zeros((2 * len(self._slots), 3), np.int64)
            self._offsets = grown(self._offsets, len(self._slots) // 2 + 1)
            rehash(old, self._slots)

    def ids_of(self, tokens: Iterable[str]) -> np.ndarray:
        """A word from another tool's file may be broken UTF-8. It gets an id that no word of a corpus has."""
        if isinstance(tokens, Words):
            return np.concatenate([self.intern(pack(run) + GAP, TOKENS) for run in tokens.runs()])
        return self.intern(GAP.join([token.encode(errors="surrogatepass") for token in tokens]) + GAP, TOKENS)

    def since(self, first: int, stop: int | None = None) -> bytes:
        """The tokens from id `first` on, each followed by GAP."""
        return self._bytes[self._offsets[first] : self._offsets[stop or self.size]].tobytes()

    def lengths(self) -> np.ndarray:
        return np.diff(self._offsets[: self.size + 1]) - 1

    def tokens(self, ids: np.ndarray) -> list[str]:
        data, starts, stops = self._bytes.data, self._offsets[ids].tolist(), (self._offsets[ids + 1] - 1).tolist()
        return [str(data[start:stop], "utf-8") for start, stop in zip(starts, stops, strict=True)]

    def packed(self, ids: np.ndarray) -> Words:
        """As `tokens`, with no Python object for each."""
        lengths = self.lengths()[ids]
        offsets = np.append(0, lengths.cumsum())
        data, shifts = np.empty(offsets[-1], np.uint8), self._offsets[ids] - offsets[:-1]
        for first in range(0, len(ids), 1 << 14):
            run = slice(first, first + (1 << 14))
            places = offsets[first] + np.arange(lengths[run].sum())
            data[places] = self._bytes[places + shifts[run].repeat(lengths[run])]
        return Words(data, offsets)

    def subset(self, keep: np.ndarray) -> "Interner":
        """A table of the tokens where `keep` is true, in the same order."""
        table = Interner()
        for first in range(0, self.size, 1 << 16):
            offsets = self._offsets[first : min(first + (1 << 16), self.size) + 1]
            chosen = np.repeat(keep[first : first + len(offsets) - 1], np.diff(offsets))
            table.intern(self._bytes[offsets[0] : offsets[-1]][chosen].tobytes(), TOKENS)
        return table


def grown(array: np.ndarray, size: int) -> np.ndarray:
    """`array`, with zeros added if it is shorter than `size`."""
    if size <= len(array):
        return array
    larger = np.zeros(max(size, 2 * len(array) - 1), array.dtype)
    larger[: len(array)] = array
    return larger
