"""Weight decay shrinks every row towards zero, in step with the learning rate.

To shrink both matrices at every step would cost more than the training. So a sweep passes through the rows a few dozen
times in a run, and each stretch of the run shrinks only the rows that the sweep has reached. No thread waits for it.
"""

import math
from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

SWEEPS = 8  # for each unit of decay, so that no sweep takes more than a quarter off a row


class Shrink(NamedTuple):
    """A shrink multiplies a range of rows by one factor."""

    rows: slice
    factor: float

    def factors(self, frozen: np.ndarray) -> np.ndarray:  # (2, words) -> (2, rows, 1), for w_in and w_out
        """Return each row's factor, which is 1 if the row is frozen."""
        return np.where(frozen[:, self.rows, None], np.float32(1), np.float32(self.factor))

    def apply(self, matrices: Sequence[np.ndarray], frozen: np.ndarray) -> None:
        """Shrink w_in, and w_out if it is a matrix of its own."""
        by_matrix: Any = self.factors(frozen) if frozen[:, self.rows].any() else repeat(np.float32(self.factor))
        for matrix, factors in zip(matrices, by_matrix, strict=False):
            matrix[self.rows] *= factors


class WeightDecay(NamedTuple):
    """This class spreads a run's decay over sweeps through the rows."""

    amount: float  # over the whole run, each row is multiplied by exp(-amount)
    words: int

    @property
    def sweeps(self) -> int:
        return math.ceil(SWEEPS * self.amount)

    def between(self, start: int, stop: int, length: int) -> tuple[Shrink, ...]:
        """Return the shrinks that are due from step `start` up to `stop`, in a run of `length` steps."""
        sweeps = self.sweeps
        first, last = (sweeps * self.words * step // length for step in (start, stop))  # rows swept so far
        due = []
        for sweep in range(first // self.words, -(-last // self.words)):
            before = sweep * self.words
            rows = slice(max(first - before, 0), min(last - before, self.words))
            share = 2 * (1 - (sweep + 0.5) / sweeps) / sweeps  # it falls in a line, as the rate does, and sums to 1
            due.append(Shrink(rows, math.exp(-self.amount * share)))
        return tuple(due)
