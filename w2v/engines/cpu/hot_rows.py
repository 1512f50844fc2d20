"""How threads share the weights. Every deliberate race is described here.

Threads change rows without locks (Hogwild): two seldom meet on one row, and a lost update does no harm.
The commonest rows are the exception. All cores would fight over their cache lines, so each thread trains its
own copies, and merges them into the shared rows after a few uses. That merge takes no lock either.

A matrix holds the vocabulary's rows and then, for each thread, its copies followed by what each was when it
was last merged.
"""

from typing import NamedTuple

import numpy as np
from numba import uint64

from w2v.engines import PIECE
from w2v.engines.adasum import coefficients
from w2v.native.compiling import helper

HOT_ROWS_PER_THREAD, MOST_HOT_ROWS = 32, 512
LONGEST_WAIT = 64  # pieces


class HotRows(NamedTuple):
    """One thread's copies of the commonest rows."""

    size: int
    first: int  # the row of its first copy


def merge_tiers(kept_shares: np.ndarray, threads: int) -> np.ndarray:
    """Rows up to tiers[j] are merged after every 2^j pieces. The last is the number of hot rows."""
    waits = 2 ** np.arange(LONGEST_WAIT.bit_length())
    hot = min(HOT_ROWS_PER_THREAD * threads, MOST_HOT_ROWS) if threads > 1 else 0
    uses = max(4, 16 // threads)  # of a word, between merges: more threads drift apart sooner
    return (kept_shares[:hot] * PIECE * waits[:, None] >= uses).sum(axis=1)


@helper
def own_row(word: int, hot: HotRows) -> int:
    return word + hot.first * (uint64(word) < uint64(hot.size))


@helper
def rows_due(tiers: np.ndarray, pieces_done: int) -> int:
    tier = 0
    while tier + 1 < len(tiers) and pieces_done >> tier & 1 == 0:
        tier += 1
    return tiers[tier]


@helper
def take_copies(w: np.ndarray, hot: HotRows) -> None:
    for row in range(hot.size):
        shared, copy, base = w[row], w[hot.first + row], w[hot.first + hot.size + row]
        for d in range(len(shared)):
            copy[d] = base[d] = shared[d]


@helper
def merge_copies(w: np.ndarray, hot: HotRows, rows: int) -> None:
    """Merge this thread's change to each row with what the others have done to it meanwhile."""
    for row in range(rows):
        shared, copy, base = w[row], w[hot.first + row], w[hot.first + hot.size + row]
        ab = aa = bb = np.float32(0)
        for d in range(len(shared)):
            a, b = shared[d] - base[d], copy[d] - base[d]
            ab, aa, bb = ab + a * b, aa + a * a, bb + b * b
        of_others, of_own = coefficients(ab, aa, bb)
        for d in range(len(shared)):
            copy[d] = base[d] + of_others * (shared[d] - base[d]) + of_own * (copy[d] - base[d])
        for d in range(len(shared)):
            shared[d] = base[d] = copy[d]
