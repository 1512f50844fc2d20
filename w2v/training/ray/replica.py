"""One worker's copy of a matrix: the weights that it trains, and those that all workers last agreed on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from w2v.jit.code import Array, Code
from w2v.jit.simd import Tile
from w2v.jit.tracing import traced
from w2v.training.ray.packing import Floats, Packed, packed_zeros


class Replica:
    """Training may go on between `cut` and `take_in`. What it adds, and what rounding left over, is sent later."""

    def __init__(self, w: np.ndarray, rows: int, dim: int, spread: Callable[..., Any] = map) -> None:
        """`w` is the engine's own, which has more rows and columns. `spread` may map on several threads."""
        self._w, self.weights, self._spread = w, w[:rows, :dim], spread
        self.agreed = np.zeros((rows, dim), np.float32)
        self._buffer = packed_zeros(rows, dim)
        self._out: list[tuple[np.ndarray, np.ndarray]] = []  # the rows and changes of each share that awaits its merge

    def cut(self, rows: np.ndarray, workers: int) -> list[np.ndarray]:
        """The changes to these rows, in a share for each worker to merge."""
        shares = np.array_split(self._buffer[: len(rows)], workers)
        self._out = list(zip(np.array_split(rows, workers), shares, strict=True))
        list(self._spread(lambda out: _cut(self._w, self.agreed, *out), self._out))
        return shares

    def take_in(self, shares: Sequence[np.ndarray]) -> None:
        """Put the merged changes in the place of its own."""
        list(self._spread(lambda out, share: _take_in(self._w, self.agreed, *out, share), self._out, shares))
        self._out = []

    def rebase(self, agreed: np.ndarray, *, is_behind: bool) -> None:
        """Keep its own changes, on top of another worker's agreed weights. If it is behind, those have its last cut."""
        if is_behind:
            self.take_in([np.zeros_like(sent) for _, sent in self._out])
        self.weights -= self.agreed
        self.weights += agreed
        self.agreed[:], self._out = agreed, []


@traced
def _cut(code: Code, w: Array, agreed: Array, rows: Array, sent: Array) -> None:
    with code.loop(0, rows.rows) as at:
        row = rows[at].get()
        Packed(code, sent, at).pack(lambda tile: Floats(w, row)[tile] - Floats(agreed, row)[tile])


@traced
def _take_in(code: Code, w: Array, agreed: Array, rows: Array, sent: Array, merged: Array) -> None:
    with code.loop(0, rows.rows) as at:
        row = rows[at].get()
        now, before, mine, total = Floats(w, row), Floats(agreed, row), Packed(code, sent, at), Packed(code, merged, at)

        def write(tile: Tile) -> None:
            change = total[tile]
            now[tile] += change - mine[tile]
            before[tile] += change

        mine.each_tile(write)
