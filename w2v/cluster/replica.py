"""One worker's copy of a matrix: the weights that it trains, and those that all workers last agreed on."""

from collections.abc import Sequence

import numpy as np

from w2v.cluster.merging import narrow, widen
from w2v.native.compiling import kernel


class Replica:
    """Training may go on between `cut` and `take_in`. What it adds, and what rounding left over, is sent later."""

    def __init__(self, w: np.ndarray, rows: int, dim: int) -> None:
        """`w` is the engine's own, which has more rows and columns."""
        self._w, self.weights = w, w[:rows, :dim]
        self.agreed = np.zeros((rows, dim), np.float32)
        self._sent = np.zeros((rows, dim), np.uint16)
        self._out = 0  # rows of that which await their merge

    def cut(self, rows: int, workers: int) -> list[np.ndarray]:
        """The changes to the first so many rows, in a share for each worker to merge."""
        self._out = rows
        _cut(self._w, self.agreed, self._sent[:rows])
        return np.array_split(self._sent[:rows], workers)

    def take_in(self, shares: Sequence[np.ndarray]) -> None:
        """Put the merged changes in the place of its own."""
        start = 0
        for share in shares:
            fixed = share.view()
            fixed.flags.writeable = False  # as those from Ray are, so that one compilation serves
            _take_in(self._w[start:], self.agreed[start:], self._sent[start:], fixed)
            start += len(share)
        self._out = 0

    def rebase(self, agreed: np.ndarray, *, is_behind: bool) -> None:
        """Keep its own changes, on top of another worker's agreed weights. If it is behind, those have its last cut."""
        if is_behind:
            self.take_in([np.zeros_like(self._sent[: self._out])])
        self.weights -= self.agreed
        self.weights += agreed
        self.agreed[:], self._out = agreed, 0


@kernel
def _cut(w: np.ndarray, agreed: np.ndarray, sent: np.ndarray) -> None:
    for row in range(len(sent)):
        now, before, change = w[row], agreed[row], sent[row]
        for d in range(len(change)):
            change[d] = narrow(now[d] - before[d])


@kernel
def _take_in(w: np.ndarray, agreed: np.ndarray, sent: np.ndarray, merged: np.ndarray) -> None:
    for row in range(len(merged)):
        now, before, own, total = w[row], agreed[row], sent[row], merged[row]
        for d in range(len(total)):
            before[d] += widen(total[d])
        for d in range(len(total)):
            now[d] += widen(total[d]) - widen(own[d])
