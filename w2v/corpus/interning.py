"""A compiled hash table that splits bytes into tokens and numbers them in order of first appearance."""

from collections.abc import Iterable

import numpy as np
from numba import int64, uint64

from w2v.corpus.spool import END
from w2v.native.compiling import helper, kernel
from w2v.native.intrinsics import eight_bytes, prefetch

# Ready-made tokens may hold any character, so they are parted by two bytes that UTF-8 never uses.
GAP, BREAK = b"\xff", b"\xfe"
_PAD = bytes(16)  # keys are read 16 bytes at a time
_BATCH = 64  # tokens whose slots are fetched together
_MASKS = np.array([(1 << 8 * n) - 1 for n in range(9)], np.uint64)


def _classes(gaps: bytes, line_end: bytes) -> np.ndarray:
    classes = np.zeros(256, np.uint8)
    classes[list(gaps)], classes[list(line_end)] = 1, 3
    return classes


TEXT = _classes(b" \t\v\f\r", b"\n")
TOKENS = _classes(GAP, BREAK)


def pack(tokens: Iterable[str]) -> bytes:
    return GAP.join(map(str.encode, tokens))


class Interner:
    def __init__(self) -> None:
        self.size = 0
        self._slots = np.zeros((1 << 12, 3), np.uint64)  # two words of key, and the id + 1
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
        cuts = self._cuts[: _find_cuts(array, len(data), classes, self._cuts)]
        ids, keys = np.empty(2 * len(cuts), np.int32), np.empty((_BATCH, 3), np.uint64)
        done = written = 0
        while True:
            table = self._slots, self._bytes, self._offsets
            done, written, self.size = _intern(array, classes, cuts, *table, keys, ids, done, written, self.size)
            if done == len(cuts) - 1:
                return ids[:written]
            old, self._slots = self._slots, np.zeros((2 * len(self._slots), 3), np.uint64)
            self._offsets = grown(self._offsets, len(self._slots) // 2 + 1)
            _rehash(old, self._slots)

    def ids_of(self, tokens: Iterable[str]) -> np.ndarray:
        """A word from another tool's file may be broken UTF-8. It gets an id that no word of a corpus has."""
        return self.intern(GAP.join([token.encode(errors="surrogatepass") for token in tokens]) + GAP, TOKENS)

    def since(self, first: int) -> bytes:
        """The tokens from id `first` on, each followed by GAP."""
        return self._bytes[self._offsets[first] : self._offsets[self.size]].tobytes()

    def lengths(self) -> np.ndarray:
        return np.diff(self._offsets[: self.size + 1]) - 1

    def tokens(self, ids: np.ndarray) -> list[str]:
        data, starts, stops = self._bytes.data, self._offsets[ids].tolist(), (self._offsets[ids + 1] - 1).tolist()
        return [str(data[start:stop], "utf-8") for start, stop in zip(starts, stops, strict=True)]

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


@kernel
def _find_cuts(data: np.ndarray, size: int, classes: np.ndarray, cuts: np.ndarray) -> int:
    """Where each gap and line end is. There is no branch, since word lengths cannot be predicted."""
    cuts[0], count = -1, uint64(1)
    for at in range(uint64(size)):
        cuts[count] = at
        count += classes[data[at]] & uint64(1)
    return count


@helper
def _home(low: int, high: int, slots: np.ndarray) -> int:
    mixed = (low ^ (high * uint64(0xC2B2AE3D27D4EB4F))) * uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> uint64(32))) * uint64(0xD6E8FEB86659FD93)
    return (mixed >> uint64(32)) & uint64(len(slots) - 1)


@helper
def _key(data: np.ndarray, start: int, length: int) -> tuple[int, int]:
    """Up to 15 bytes and their number are their own key. A longer token's key is a hash, with a top byte of 255."""
    low = eight_bytes(data, start) & _MASKS[uint64(min(length, 8))]
    if length < 16:
        return low, eight_bytes(data, start + 8) & _MASKS[uint64(max(length - 8, 0))] | uint64(length) << uint64(56)
    high = uint64(length)
    for at in range(start + 8, start + length, 8):
        high = (high ^ eight_bytes(data, min(at, start + length - 8))) * uint64(0x9E3779B97F4A7C15)
        high ^= high >> uint64(29)
    return low, high | uint64(255) << uint64(56)


@helper
def _same(data: np.ndarray, start: int, length: int, stored: np.ndarray, offsets: np.ndarray, token: int) -> bool:
    if offsets[token + 1] - offsets[token] - 1 != length:
        return False
    differ = uint64(0)
    for at in range(8, length, 8):
        step = min(at, length - 8)
        differ |= eight_bytes(data, start + step) ^ eight_bytes(stored, offsets[token] + step)
    return differ == 0


@kernel
def _intern(
    data: np.ndarray,
    classes: np.ndarray,
    cuts: np.ndarray,
    slots: np.ndarray,
    stored: np.ndarray,
    offsets: np.ndarray,
    keys: np.ndarray,
    ids: np.ndarray,
    done: int,
    written: int,
    size: int,
) -> tuple[int, int, int]:
    """Look up the tokens between the cuts, from `done` on. Stops early when the table is half full."""
    while done < len(cuts) - 1 and size + _BATCH <= len(slots) // 2:
        batch = uint64(min(_BATCH, len(cuts) - 1 - done))
        near = cuts[done:]
        for k in range(batch):
            low, high = _key(data, near[k] + 1, near[k + uint64(1)] - near[k] - 1)
            keys[k, 0], keys[k, 1], keys[k, 2] = low, high, _home(low, high, slots)
            prefetch(slots, 3 * int64(keys[k, 2]))
        for k in range(batch):
            start, stop, low, high, slot = near[k] + 1, near[k + uint64(1)], keys[k, 0], keys[k, 1], keys[k, 2]
            while stop > start:
                token = int64(slots[slot, 2]) - 1
                if token < 0:
                    token, size = size, size + 1
                    slots[slot, 0], slots[slot, 1], slots[slot, 2] = low, high, size
                    for at in range(stop - start):
                        stored[offsets[token] + at] = data[start + at]
                    offsets[size] = offsets[token] + stop - start + 1
                    stored[offsets[size] - 1] = 255
                if (slots[slot, 0] == low) & (slots[slot, 1] == high) and (
                    stop - start < 16 or _same(data, start, stop - start, stored, offsets, token)
                ):
                    ids[uint64(written)] = token
                    written += 1
                    break
                slot = (slot + uint64(1)) & uint64(len(slots) - 1)
            ids[uint64(written)] = END
            written += classes[data[uint64(stop)]] >> 1
        done += int64(batch)
    return done, written, size


@kernel
def _rehash(old: np.ndarray, slots: np.ndarray) -> None:
    for at in range(len(old)):
        if old[at, 2]:
            slot = _home(old[at, 0], old[at, 1], slots)
            while slots[slot, 2]:
                slot = (slot + uint64(1)) & uint64(len(slots) - 1)
            slots[slot, 0], slots[slot, 1], slots[slot, 2] = old[at, 0], old[at, 1], old[at, 2]
