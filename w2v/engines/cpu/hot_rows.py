"""This module says how threads share the weights. Every deliberate race is described here.

Threads change rows without locks (Hogwild): two seldom meet on one row, and a lost update does no harm.
The commonest few thousand rows are the exception. Their cache lines would go back and forth between the cores, at up to
300 ns each time. So each thread trains its own copies, and merges each into the shared row after some uses, and all of
them when training pauses. That merge takes no lock either. Weight decay counts as one more change by the others.

A matrix holds the vocabulary's rows and then, for each thread, its copies followed by what each was when it
was last merged.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v.engines.task import PIECE
from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import Row, add, lane, splat, store, totals, zeros

LONGEST_WAIT = 256  # pieces
USES = 32  # of a row between its merges, by all threads together. With more, they drift apart and learn less
FEWEST_USES = 4  # by each thread. With fewer, a copy saves no time
SMALL_BYTES = 1 << 24  # that the copies of a matrix may always take. Beyond that, they add at most a quarter to it
FEWEST_MERGES = 100  # of a hot row, by each thread: with fewer, many threads on a small corpus learn far worse


class HotRows(NamedTuple):
    """Hot rows are one thread's copies of the commonest rows."""

    size: Any
    first: Any  # the row of its first copy
    caution: Any = 1.0  # 0 merges by a plain sum, and 1 by Adasum. Two threads overshoot less than many, and need less


def merge_tiers(kept_shares: np.ndarray, threads: int, words: int, dim: int, uses: int) -> np.ndarray:
    """Plan the merges of a run: rows up to tiers[j] are merged every 2^j pieces. The last tier counts all hot rows."""
    longest = int(np.clip(words / PIECE / threads / FEWEST_MERGES, 1, LONGEST_WAIT))
    waits = 2 ** np.arange(longest.bit_length())
    room = max(len(kept_shares) // 4, SMALL_BYTES // (4 * dim)) // (2 * threads) if threads > 1 else 0
    wanted = np.full(len(waits), max(FEWEST_USES, uses // threads))
    wanted[-1] = FEWEST_USES
    shares = np.maximum.accumulate(kept_shares[:room][::-1])  # each is at least those after it
    return (shares * PIECE * waits[:, None] >= wanted[:, None]).sum(axis=1)


def own_row(word: Value, hot: HotRows) -> Value:
    """Return the row that this thread trains for a word: its copy, if the word is hot."""
    return word + hot.first * ((word >= 0) & (word < hot.size))


def rows_due(code: Code, tiers: Array, pieces_done: Value) -> Value:
    """Return how many of the first rows are due to be merged after this many pieces."""
    tier = code.variable(0)
    with code.as_long_as(lambda: (tier + 1 < tiers.rows) & (pieces_done >> tier & 1 == 0)):
        tier.add(1)
    return tiers[tier].get()


def take_copies(code: Code, w: Array, hot: HotRows) -> None:
    """Copy the shared hot rows into this thread's own."""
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
            for soon in _rows(w, hot, row + 6):
                soon[d].prefetch()
            a, b = shared[d] - base[d], copy[d] - base[d]
            others[d].set(a)
            add(sums, [a * b, a * a, b * b])
        products = totals(sums)
        of_others, of_own = map(
            splat, adasum_coefficients(hot.caution * lane(products, 0), lane(products, 1), lane(products, 2))
        )
        with code.loop(0, shared.width) as d:
            store([shared[d], copy[d], base[d]], [base[d] + of_others * others[d] + of_own * (copy[d] - base[d])] * 3)


def _rows(w: Array, hot: HotRows, row: Value) -> tuple[Row, Row, Row]:
    """Return the shared row, this thread's copy, and what the copy was at its last merge."""
    return Row(w, row), Row(w, hot.first + row), Row(w, hot.first + hot.size + row)


def adasum_coefficients(ab: Any, aa: Any, bb: Any) -> tuple[Any, Any]:
    """Return the weights that merge two independent changes a and b, given their dot products (Maleki et al. 2021).

    A plain sum overshoots when both made the same correction, as they do for a common word. An average halves what
    each learned alone, as for a rare one. Adasum sums what is orthogonal and averages what is parallel:

        (1 - a·b / 2|a|²) a  +  (1 - a·b / 2|b|²) b
    """
    return 1 - 0.5 * ab / (aa + 1e-30), 1 - 0.5 * ab / (bb + 1e-30)
