"""Count 64-bit keys, such as pairs of word ids, in a compiled hash table."""

import numpy as np

from w2v.jit.code import Array, Code, Place, Value
from w2v.jit.tracing import traced

MIXER = -0x61C8864680B583EB  # odd, with well-mixed bits
KEY, COUNT = range(2)  # the columns of a slot


class KeyTable:
    """This table of counts grows up to `most` slots, a power of two, and then forgets its rarest keys."""

    def __init__(self, most: int = 1 << 28, *, expected: int = 0) -> None:
        self._most, self._held = most, 0
        self._slots = np.zeros((min(max(1 << 12, 2 << expected.bit_length()), most), 2), np.int64)
        self.floor = 0  # keys that were seen up to so many times may have been forgotten

    def add(self, keys: np.ndarray, counts: np.ndarray | None = None) -> None:
        counts = np.ones(len(keys), np.int64) if counts is None else counts
        while len(keys):
            done, self._held = _add_counts(keys, counts, self._slots, self._held)
            keys, counts = keys[done:], counts[done:]
            if len(keys):
                self._make_room()

    def counts_of(self, keys: np.ndarray) -> np.ndarray:
        """Return the count of each key, or 0 for one that the table does not hold."""
        _look_up(keys, self._slots, counts := np.empty(len(keys), np.int32))
        return counts

    def at_least(self, count: int) -> np.ndarray:
        """Return a row of KEY and COUNT for each key that was seen at least `count` times."""
        return self._slots[self._slots[:, COUNT] >= count]

    def commonest(self, most: int, *, least: int = 1) -> np.ndarray:
        """Return up to `most` of the keys that were seen at least `least` times, commonest first."""
        found = self.at_least(least)
        return found[np.lexsort((found[:, KEY], -found[:, COUNT]))[:most], KEY]

    def _make_room(self) -> None:
        if len(self._slots) >= self._most:
            self.floor += 1
        keys, counts = self.at_least(self.floor + 1).T.copy()
        self._slots = np.zeros((min(4 * len(self._slots), self._most), 2), np.int64)
        _, self._held = _add_counts(keys, counts, self._slots, 0)


@traced
def _add_counts(code: Code, keys: Array, counts: Array, slots: Array, held: Value) -> tuple[Value, Value]:
    """Add counts until the table is three quarters full. Return how many keys were added, and how many it holds."""
    done, size = code.variable(0), code.variable(held)
    with code.loop(0, keys.rows) as at:
        code.break_if(4 * size >= 3 * slots.rows)
        slot = _slot_of(code, keys, at, slots)
        size.add(slots[slot, COUNT] == 0)
        slots[slot, KEY] = keys[at]
        slots[slot, COUNT].add(counts[at])
        done.add(1)
    return done, size


@traced
def _look_up(code: Code, keys: Array, slots: Array, counts: Array) -> None:
    with code.loop(0, keys.rows) as at:
        counts[at] = slots[_slot_of(code, keys, at, slots), COUNT]


def _slot_of(code: Code, keys: Array, at: Value, slots: Array) -> Place:
    """Return the slot that holds keys[at], or else the empty slot where it would go."""

    def home(key: Value) -> Value:
        return key * MIXER >> 32 & slots.rows - 1

    slots[home(keys[code.min(at + 16, keys.rows - 1)]), KEY].prefetch()
    key = keys[at].get()
    slot = code.variable(home(key))
    with code.as_long_as(lambda: (slots[slot, COUNT] != 0) & (slots[slot, KEY] != key)):
        slot.set(slot + 1 & slots.rows - 1)
    return slot
