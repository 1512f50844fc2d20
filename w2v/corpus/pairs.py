"""The inner loops of `phrases.py`, which imports them late: a run without phrases needs no numba."""

import numpy as np
from numba import int64, uint64

from w2v.corpus.spool import END
from w2v.native.compiling import helper, kernel
from w2v.native.intrinsics import prefetch


@kernel
def candidates(ids: np.ndarray, last: int, rarity: np.ndarray, threshold: float, keys: np.ndarray) -> int:
    size = 0
    for word in ids:
        a, b = rarity[last], rarity[word]
        keys[size] = last << 32 | word
        size += (a >= threshold * b) & (b >= threshold * a)
        last = word
    return size


@helper
def _home(key: int, table: np.ndarray) -> int:
    return int64((uint64(key) * uint64(0x9E3779B97F4A7C15)) >> uint64(36)) & (len(table) - 1)


@kernel
def add_pairs(keys: np.ndarray, counts: np.ndarray, table: np.ndarray, held: int) -> tuple[int, int]:
    """Add to a hash table of (key, count) until it is three quarters full."""
    for at in range(len(keys)):
        if 4 * held >= 3 * len(table):
            return at, held
        prefetch(table, 2 * _home(keys[min(at + 16, len(keys) - 1)], table))
        slot = _home(keys[at], table)
        while table[slot, 1] and table[slot, 0] != keys[at]:
            slot = (slot + 1) & (len(table) - 1)
        held += table[slot, 1] == 0
        table[slot, 0] = keys[at]
        table[slot, 1] += counts[at]
    return len(keys), held


@kernel
def match(
    ids: np.ndarray, stop: int, starts: np.ndarray, keys: np.ndarray, targets: np.ndarray, spelled: np.ndarray
) -> tuple[int, int]:
    """Join, in place, the phrases that begin before `stop`. Returns the ids taken and written."""
    at = written = 0
    while at < stop:
        word, length, node = ids[at], 1, int64(ids[at])
        for ahead in range(at + 1, len(ids)):
            if node == END or ids[ahead] == END:
                break
            key, low, high = node << 32 | ids[ahead], starts[node], starts[node + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if keys[middle] <= key else (low, middle)
            if low == high or keys[low] != key:
                break
            node = targets[low]
            if spelled[node] != END:
                word, length = spelled[node], ahead - at + 1
        ids[written] = word
        at, written = at + length, written + 1
    return at, written
