"""A compiled hash table that splits bytes into tokens and numbers them in order of first appearance."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.spool import END
from w2v.formats.word_list import Words
from w2v.jit.code import Array, Code, Place, Value
from w2v.jit.tracing import traced

# Ready-made tokens may hold any character, so they are parted by two bytes that UTF-8 never uses.
GAP, BREAK = b"\xff", b"\xfe"
_PAD = bytes(16)  # keys are read 16 bytes at a time
BATCH = 64  # tokens whose slots are fetched together
LOW, HIGH, TOKEN = range(3)  # the columns of a slot: two words of key, and the token's id + 1
_FACTORS = -0x61C8864680B583EB, -0x3D4D51C2D82B14B1, -0x2917014799A6026D  # odd, with well-mixed bits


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
            look_up(HashTable(self._slots, self._bytes, self._offsets), array, classes, cuts, keys, ids, state)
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


class HashTable(NamedTuple):
    slots: Any
    stored: Any  # every token's bytes, each followed by 255
    offsets: Any


@traced
def find_cuts(code: Code, data: Array, size: Value, classes: Array, cuts: Array) -> Value:
    """Where each gap and line end is. There is no branch, since word lengths cannot be predicted."""
    cuts[0], count = -1, code.variable(1)
    with code.loop(0, size) as at:
        cuts[count] = at
        count.add(classes[data[at]] & 1)
    return count


@traced
def look_up(
    code: Code, table: HashTable, data: Array, classes: Array, cuts: Array, keys: Array, ids: Array, state: Array
) -> None:
    """Number the tokens between the cuts, adding new ones, until the table is half full.

    `state` has how many tokens are done, how many ids are written, and how many tokens the table holds.
    """
    slots, (done, written, size) = table.slots, (code.variable(state[n]) for n in range(3))
    with code.as_long_as(lambda: (done < cuts.rows - 1) & (size + BATCH <= slots.rows // 2)):
        batch = code.min(cuts.rows - 1 - done, BATCH)
        with code.loop(0, batch) as k:
            low, high = _key(code, data, cuts[done + k] + 1, cuts[done + k + 1].get())
            keys[k, 0], keys[k, 1], keys[k, 2] = low, high, (home := _home(low, high, slots))
            slots[home, 0].prefetch()
        with code.loop(0, batch) as k:
            start, stop = cuts[done + k] + 1, cuts[done + k + 1].get()
            low, high, slot = keys[k, 0].get(), keys[k, 1].get(), code.variable(keys[k, 2])
            with code.when(stop > start), code.forever():
                with code.when(slots[slot, TOKEN] == 0):
                    _append(code, table, size, data, start, stop)
                    slots[slot, LOW], slots[slot, HIGH], slots[slot, TOKEN] = low, high, size
                ids[written] = token = slots[slot, TOKEN] - 1
                with code.when((slots[slot, LOW] == low) & (slots[slot, HIGH] == high)):
                    code.break_if(stop - start < 16)  # then the key is the token itself
                    code.break_if(_same(code, table, token, data, start, stop - start))
                slot.set(slot + 1 & slots.rows - 1)
            written.add(stop > start)
            ids[written] = END
            written.add(classes[data[stop]] >> 1)
        done.add(batch)
    state[0], state[1], state[2] = done, written, size


@traced
def rehash(code: Code, old: Array, slots: Array) -> None:
    with code.loop(0, old.rows) as at, code.when(old[at, TOKEN] != 0):
        slot = code.variable(_home(old[at, LOW], old[at, HIGH], slots))
        with code.as_long_as(lambda: slots[slot, TOKEN] != 0):
            slot.set(slot + 1 & slots.rows - 1)
        for column in (LOW, HIGH, TOKEN):
            slots[slot, column] = old[at, column]


def _home(low: Value, high: Value, slots: Array) -> Value:
    mixed = (low ^ high * _FACTORS[1]) * _FACTORS[0]
    return (mixed ^ mixed >> 32) * _FACTORS[2] >> 32 & slots.rows - 1


def _key(code: Code, data: Array, start: Value, stop: Value) -> tuple[Value, Value]:
    """Up to 15 bytes and their number are their own key. A longer token's key is a hash, with a top byte of 255."""

    def up_to_eight(at: Value) -> Value:
        half = code.max(code.min(stop - at, 8), 0) * 4  # a shift by all 64 bits is not defined
        return data[at].eight_bytes() & (code.value(1) << half << half) - 1

    length = stop - start
    high = code.variable(up_to_eight(start + 8) | length << 56)
    with code.when(length >= 16):
        high.set(length)
        with code.loop(start + 8, stop, 8) as at:
            mixed = (high ^ data[code.min(at, stop - 8)].eight_bytes()) * _FACTORS[0]
            high.set(mixed ^ mixed >> 29)
        high.set(high | -1 << 56)
    return up_to_eight(start), high.get()


def _same(code: Code, table: HashTable, token: Value, data: Array, start: Value, length: Value) -> Value:
    first = table.offsets[token].get()
    differ = code.variable(table.offsets[token + 1] - first - 1 ^ length)
    with code.when(differ == 0), code.loop(8, length, 8) as at:
        step = code.min(at, length - 8)
        differ.set(differ | data[start + step].eight_bytes() ^ table.stored[first + step].eight_bytes())
    return differ == 0


def _append(code: Code, table: HashTable, size: Place, data: Array, start: Value, stop: Value) -> None:
    shift = table.offsets[size] - start
    with code.loop(start, stop) as at:
        table.stored[shift + at] = data[at]
    table.stored[shift + stop] = 255
    size.add(1)
    table.offsets[size] = shift + stop + 1
