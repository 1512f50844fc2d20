"""How threads share the weights. Every deliberate race is described here.

Threads change rows without locks (Hogwild): two seldom meet on one row, and a lost update does no harm.
The commonest rows are the exception. All cores would fight over their cache lines, so each thread trains its
own copies, and merges them into the shared rows after a few uses. That merge takes no lock either.

A matrix holds the vocabulary's rows and then, for each thread, its copies followed by what each was when it
was last merged.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v.engines.adasum import coefficients
from w2v.engines.task import PIECE
from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import Row, add, lane, splat, store, totals, zeros

HOT_ROWS_PER_THREAD, MOST_HOT_ROWS = 32, 512
LONGEST_WAIT = 64  # pieces
FEWEST_MERGES = 100  # of a hot row, by each thread: with fewer, many threads on a small corpus learn far worse


class HotRows(NamedTuple):
    """One thread's copies of the commonest rows."""

    size: Any
    first: Any  # the row of its first copy


def merge_tiers(kept_shares: np.ndarray, threads: int, words: int) -> np.ndarray:
    """Rows up to tiers[j] are merged every 2^j pieces, in a run of so many words. The last counts all hot rows."""
    longest = int(np.clip(words / PIECE / threads / FEWEST_MERGES, 1, LONGEST_WAIT))
    waits = 2 ** np.arange(longest.bit_length())
    hot = min(HOT_ROWS_PER_THREAD * threads, MOST_HOT_ROWS) if threads > 1 else 0
    uses = max(4, 16 // threads)  # of a word, between merges: more threads drift apart sooner
    shares = np.maximum.accumulate(kept_shares[:hot][::-1])  # each is at least those after it
    return (shares * PIECE * waits[:, None] >= uses).sum(axis=1)


def own_row(word: Value, hot: HotRows) -> Value:
    return word + hot.first * ((word >= 0) & (word < hot.size))


def rows_due(code: Code, tiers: Array, pieces_done: Value) -> Value:
    tier = code.variable(0)
    with code.as_long_as(lambda: (tier + 1 < tiers.rows) & (pieces_done >> tier & 1 == 0)):
        tier.add(1)
    return tiers[tier].get()


def take_copies(code: Code, w: Array, hot: HotRows) -> None:
    with code.loop(0, hot.size) as row:
        shared, copy, base = _rows(w, hot, row)
        with code.loop(0, shared.width) as d:
            store([copy[d], base[d]], [shared[d].get()] * 2)


def merge_copies(code: Code, w: Array, hot: HotRows, rows: Value, others: Row) -> None:
    """Merge this thread's change to each row with what the others have done to it meanwhile.

    Their change is read only once, into `others`: a tiny one may get a huge coefficient, and must not grow after that.
    """
    with code.loop(0, rows) as row:
        (shared, copy, base), sums = _rows(w, hot, row), zeros(code, 3)
        with code.loop(0, shared.width) as d:
            a, b = shared[d] - base[d], copy[d] - base[d]
            others[d].set(a)
            add(sums, [a * b, a * a, b * b])
        products = totals(sums)
        of_others, of_own = map(splat, coefficients(*(lane(products, n) for n in range(3))))
        with code.loop(0, shared.width) as d:
            store([shared[d], copy[d], base[d]], [base[d] + of_others * others[d] + of_own * (copy[d] - base[d])] * 3)


def _rows(w: Array, hot: HotRows, row: Value) -> tuple[Row, Row, Row]:
    return Row(w, row), Row(w, hot.first + row), Row(w, hot.first + hot.size + row)
