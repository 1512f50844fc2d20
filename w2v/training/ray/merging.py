"""Merge the changes that the workers made to some rows of a matrix.

For w_in, Adasum alone is not enough. One direction, about that of w_out's mean, runs through every score, so each
worker corrects it within moments, and all by the same amount. That makes all changes look alike, and Adasum would
average away the rest of what was learned. So changes are averaged along that direction, and merged by Adasum across it.
To do the same for w_out, or along more directions, does harm: w_in grows along them, to make up for the slow learning.
"""

from collections.abc import Sequence

import numpy as np

from w2v.engines.adasum import coefficients
from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import LANES, Row, Tile, add, aligned, lane, splat, totals, zeros
from w2v.jit.tracing import traced
from w2v.training.ray.packing import Floats, Packed

RARE_GAIN, COMMON_GAIN, HALFWAY_USES = 1.4, 0.6, 1000
COMMON_ROWS = 2000
_BLOCK_BYTES = 1 << 19  # rows are merged a cacheful at a time


def stiff_direction(other: np.ndarray, uses: np.ndarray, last: np.ndarray | None) -> np.ndarray:
    """A row is scored against rows of the other matrix, so the loss curves most along their main direction.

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
    """What Adasum's result is multiplied by, for rows that are used so often in the whole run.

    Adasum shortens what all workers have rightly learned, and a rare row has no time to make that up. A common row has
    plenty, but all workers correct its error at once, and together they overshoot.
    """
    return np.asarray(COMMON_GAIN + (RARE_GAIN - COMMON_GAIN) * HALFWAY_USES / (uses + HALFWAY_USES), np.float32)


def merged(parts: Sequence[np.ndarray], gains: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """Each part is one worker's packed changes to the same rows, which have these gains."""
    total, workers = np.empty_like(parts[0]), len(parts)
    size, work = max(16, _BLOCK_BYTES // (workers * total.shape[1])), aligned(workers + 1, len(direction))
    work[workers, : len(direction)] = direction
    for start in range(0, len(total), size):
        block = slice(start, start + size)
        _merge(np.concatenate([part[block] for part in parts]), gains[block], work, total[block])
    return total


@traced
def _merge(code: Code, changes: Array, gains: Array, work: Array, out: Array) -> None:
    """`changes` has all of one worker's rows, and then the next one's. `work` has a row for each, and the direction."""
    workers = work.rows - 1
    with code.loop(0, out.rows) as row:
        along = code.variable(0.0)
        with code.loop(0, workers) as worker:
            along.add(_take_across(code, Packed(code, changes, worker * out.rows + row), work, worker))
        stride = code.variable(1)
        with code.as_long_as(lambda: stride < workers):  # in a tree, so that each worker weighs about the same
            with code.loop(0, workers - stride, 2 * stride) as worker:
                _adasum(code, Row(work, worker), Row(work, worker + stride))
            stride.add(stride)
        of_across, of_direction = splat(gains[row].get()), splat(along / workers)
        Packed(code, out, row).pack(
            lambda tile: of_across * Floats(work, 0)[tile] + of_direction * Floats(work, workers)[tile]
        )


def _take_across(code: Code, sent: Packed, work: Array, worker: Value) -> Value:
    """Unpack the part of a change that lies across the direction. Returns the length of the part along it."""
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
    """Into a."""
    sums = zeros(code, 3)
    with code.loop(0, a.width) as d:
        add(sums, [a[d] * b[d], a[d] * a[d], b[d] * b[d]])
    products = totals(sums)
    of_a, of_b = map(splat, coefficients(*(lane(products, n) for n in range(3))))
    with code.loop(0, a.width) as d:
        a[d].set(of_a * a[d] + of_b * b[d])
