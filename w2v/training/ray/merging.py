"""These kernels pack a worker's changes to a matrix, merge them with the other workers', and apply the result."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from w2v.engines.cpu.hot_rows import adasum_coefficients
from w2v.jit.code import F32, Array, Code, Operand, Value
from w2v.jit.simd import (
    INTS,
    LANES,
    Row,
    Tile,
    add,
    aligned,
    lane,
    largest,
    load_some,
    splat,
    store_some,
    tiles,
    totals,
    zeros,
)
from w2v.jit.tracing import traced

# Packing: a change travels as a float32 scale, and then a signed byte for each dimension
#
# Rounding moves a change by under 1% of its length, which is far less than the noise of training.

SCALE_BYTES = 4


def row_bytes(dim: int) -> int:
    return SCALE_BYTES + dim


class FloatRow:
    """This class reads and writes a row of any matrix of floats, by tiles of up to LANES columns."""

    def __init__(self, matrix: Array, row: Operand) -> None:
        self._matrix, self._row = matrix, row

    def __getitem__(self, tile: Tile) -> Value:
        return load_some(self._matrix[self._row, tile.start], tile.size)

    def __setitem__(self, tile: Tile, vector: Value) -> None:
        store_some(self._matrix[self._row, tile.start], tile.size, vector)


class PackedRow:
    """This class reads and writes a packed row, by the same tiles."""

    def __init__(self, code: Code, matrix: Array, row: Operand) -> None:
        self._code, self._matrix, self._row = code, matrix, row
        self._scale = matrix[row, 0].as_type(F32, is_aligned=False)

    def __getitem__(self, tile: Tile) -> Value:
        return splat(self._scale) * load_some(self._matrix[self._row, tile.start + SCALE_BYTES], tile.size)

    def pack(self, source: Callable[[Tile], Value]) -> None:
        code, (most,) = self._code, zeros(self._code, 1)

        def measure(tile: Tile) -> None:
            vector = source(tile)
            most.set(code.max(code.max(vector, 0 - vector), most))

        def write(tile: Tile) -> None:
            rounded = (source(tile) * inverse + 128.5).to(INTS) - 128
            store_some(self._matrix[self._row, tile.start + SCALE_BYTES], tile.size, rounded)

        self.each_tile(measure)
        scale = lane(largest(code, most.get()), 0) * (1 / 127)
        inverse = splat(1 / code.max(scale, 1e-30))
        self._scale.set(scale)
        self.each_tile(write)

    def each_tile(self, write: Callable[[Tile], None]) -> None:
        tiles(self._code, 0, self._matrix.columns - SCALE_BYTES, LANES, write)


class Replica:
    """A replica is one worker's copy of a matrix, beside the weights that all workers last agreed on.

    Training may go on between `pack_changes` and `apply_merged`. What it adds, and what rounding left over, is sent
    later.
    """

    def __init__(self, w: np.ndarray, rows: int, dim: int, spread: Callable[..., Any] = map) -> None:
        """Wrap the engine's own matrix `w`, which has more rows and columns. `spread` may map on several threads."""
        self._w, self.weights, self._spread = w, w[:rows, :dim], spread
        self.agreed = np.zeros((rows, dim), np.float32)
        self._buffer = np.zeros((rows, row_bytes(dim)), np.int8)
        self._out: list[tuple[np.ndarray, np.ndarray]] = []  # the rows and changes of each share that awaits its merge

    def pack_changes(self, rows: np.ndarray, workers: int) -> list[np.ndarray]:
        """Pack the changes to these rows, and return a share for each worker to merge."""
        shares = np.array_split(self._buffer[: len(rows)], workers)
        self._out = list(zip(np.array_split(rows, workers), shares, strict=True))
        list(self._spread(lambda out: _pack_changes(self._w, self.agreed, *out), self._out))
        return shares

    def apply_merged(self, shares: Sequence[np.ndarray]) -> None:
        """Replace the changes that were sent with the merged ones."""
        list(self._spread(lambda out, share: _apply_merged(self._w, self.agreed, *out, share), self._out, shares))
        self._out = []

    def rebase(self, agreed: np.ndarray, *, is_behind: bool) -> None:
        """Put this worker's unmerged changes on top of another worker's agreed weights.

        If it `is_behind`, those weights already include the changes that it last sent.
        """
        if is_behind:
            self.apply_merged([np.zeros_like(sent) for _, sent in self._out])
        self.weights -= self.agreed
        self.weights += agreed
        self.agreed[:], self._out = agreed, []


@traced
def _pack_changes(code: Code, w: Array, agreed: Array, rows: Array, sent: Array) -> None:
    with code.loop(0, rows.rows) as at:
        row = rows[at].get()
        PackedRow(code, sent, at).pack(lambda tile: FloatRow(w, row)[tile] - FloatRow(agreed, row)[tile])


@traced
def _apply_merged(code: Code, w: Array, agreed: Array, rows: Array, sent: Array, merged: Array) -> None:
    with code.loop(0, rows.rows) as at:
        row = rows[at].get()
        now, before = FloatRow(w, row), FloatRow(agreed, row)
        mine, total = PackedRow(code, sent, at), PackedRow(code, merged, at)

        def write(tile: Tile) -> None:
            change = total[tile]
            now[tile] += change - mine[tile]
            before[tile] += change

        mine.each_tile(write)


# Merging
#
# For w_in, Adasum alone is not enough. One direction, about that of w_out's mean, runs through every score, so each
# worker corrects it within moments, and all by the same amount. That makes all changes look alike, and Adasum would
# average away the rest of what was learned. So changes are averaged along that direction, and only the rest is merged
# by Adasum. To do the same for w_out, or along more directions, does harm: w_in grows along them, to make up for the
# slow learning.

RARE_GAIN, COMMON_GAIN, HALFWAY_USES = 1.4, 0.6, 1000
COMMON_ROWS = 2000
_BLOCK_BYTES = 1 << 19  # rows are merged a cacheful at a time


def stiff_direction(other: np.ndarray, uses: np.ndarray, last: np.ndarray | None) -> np.ndarray:
    """Return the other matrix's main direction. Rows are scored against that matrix, so the loss curves most along it.

    That turns slowly, so a few steps of power iteration from the `last` one find it. With few dimensions, it is zero.
    """
    rows, weights = other[:COMMON_ROWS], (uses[:COMMON_ROWS] / uses[0]).astype(np.float32)
    is_first = last is None or not last.any()
    found = weights @ rows if last is None or is_first else last
    with np.errstate(all="ignore"):  # the trainer says so if the run has diverged
        for _ in range(12 if is_first else 2):
            found = weights * (rows @ found) @ rows
            found = np.nan_to_num(found / np.linalg.norm(found))
    return found if len(found) >= 8 else np.zeros_like(found)


def row_gains(uses: np.ndarray) -> np.ndarray:
    """Return what Adasum's result is multiplied by, for rows that are used this often in the whole run.

    Adasum shortens what all workers have rightly learned, and a rare row has no time to make that up. A common row has
    plenty, but all workers correct its error at once, and together they overshoot.
    """
    return np.asarray(COMMON_GAIN + (RARE_GAIN - COMMON_GAIN) * HALFWAY_USES / (uses + HALFWAY_USES), np.float32)


def merge_changes(parts: Sequence[np.ndarray], gains: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Merge the workers' packed changes to the same rows, which have these gains. Return the result, packed."""
    total, workers = np.empty_like(parts[0]), len(parts)
    size, work = max(16, _BLOCK_BYTES // (workers * total.shape[1])), aligned(workers + 1, len(direction))
    work[workers, : len(direction)] = direction
    for start in range(0, len(total), size):
        block = slice(start, start + size)
        _merge(np.concatenate([part[block] for part in parts]), gains[block], work, total[block])
    return total


@traced
def _merge(code: Code, changes: Array, gains: Array, work: Array, out: Array) -> None:
    """Merge `changes`, which has each worker's rows in turn. `work` has a row for each, and then the direction."""
    workers = work.rows - 1
    with code.loop(0, out.rows) as row:
        along = code.variable(0.0)
        with code.loop(0, workers) as worker:
            along.add(_take_across(code, PackedRow(code, changes, worker * out.rows + row), work, worker))
        stride = code.variable(1)
        with code.as_long_as(lambda: stride < workers):  # in a tree, so that each worker weighs about the same
            with code.loop(0, workers - stride, 2 * stride) as worker:
                _adasum(code, Row(work, worker), Row(work, worker + stride))
            stride.add(stride)
        of_across, of_direction = splat(gains[row].get()), splat(along / workers)
        PackedRow(code, out, row).pack(
            lambda tile: of_across * FloatRow(work, 0)[tile] + of_direction * FloatRow(work, workers)[tile]
        )


def _take_across(code: Code, sent: PackedRow, work: Array, worker: Value) -> Value:
    """Unpack the part of a change that is orthogonal to the direction. Return the length of the part along it."""
    change, direction, (product,) = Row(work, worker), Row(work, work.rows - 1), zeros(code, 1)

    def unpack(tile: Tile) -> None:
        vector, d = sent[tile], tile.start // LANES
        change[d].set(vector)
        product.add(vector * direction[d])

    sent.each_tile(unpack)
    length = lane(totals([product]), 0)
    with code.loop(0, change.width) as d:
        change[d].set(change[d] - splat(length) * direction[d])
    return length


def _adasum(code: Code, a: Row, b: Row) -> None:
    """Merge b into a."""
    sums = zeros(code, 3)
    with code.loop(0, a.width) as d:
        add(sums, [a[d] * b[d], a[d] * a[d], b[d] * b[d]])
    products = totals(sums)
    of_a, of_b = map(splat, adasum_coefficients(*(lane(products, n) for n in range(3))))
    with code.loop(0, a.width) as d:
        a[d].set(of_a * a[d] + of_b * b[d])
