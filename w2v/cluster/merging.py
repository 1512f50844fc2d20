"""Merge the changes that the workers made to one matrix in a round.

Adasum alone is not enough here. A few directions, such as the mean vector, run through every score, so each worker
corrects them within moments, and all by the same amount. That makes all changes look alike, and Adasum would average
away the rest of what was learned. So changes are averaged along those directions, and merged by Adasum across them.
"""

from collections.abc import Sequence

import numpy as np

from w2v.cluster.changes import Changes
from w2v.engines.adasum import coefficients
from w2v.native.compiling import helper, kernel

DIRECTIONS = 3
COMMON_ROWS = 2000
_BLOCK_BYTES = 1 << 19  # rows are merged a cacheful at a time


def stiff_directions(other: np.ndarray, changes: Changes, uses: np.ndarray) -> np.ndarray:
    """A row is scored against rows of the other matrix, so the loss curves most along their main directions."""
    rows, end = other[:COMMON_ROWS].copy(), np.searchsorted(changes.rows, COMMON_ROWS)
    rows[changes.rows[:end]] += changes.values[:end]  # w_out is all zeros before the first round
    rows = np.nan_to_num(rows.astype(np.float64)) * np.sqrt(uses[:COMMON_ROWS, None])
    directions = np.linalg.eigh(rows.T @ rows)[1].T[::-1]
    return np.ascontiguousarray(directions[: min(DIRECTIONS, rows.shape[1] // 8)], np.float32)


def merged(parts: Sequence[Changes], directions: np.ndarray) -> Changes:
    used = np.zeros(max(part.rows.max(initial=0) for part in parts) + 1, bool)
    for part in parts:
        used[part.rows] = True
    places, dim = np.cumsum(used) - 1, directions.shape[1]
    total = Changes(np.flatnonzero(used), np.empty((places[-1] + 1, dim), np.float32))
    size = max(64, _BLOCK_BYTES // (4 * dim * len(parts)))
    block, along = np.empty((len(parts), size, dim), np.float32), np.empty(len(directions), np.float32)
    targets = [places[part.rows] for part in parts]
    for start in range(0, len(total.rows), size):
        block[:] = 0
        for own, part, target in zip(block, parts, targets, strict=True):
            low, high = target.searchsorted((start, start + size))
            own[target[low:high] - start] = part.values[low:high]
        _merge(block, directions, along, total.values[start : start + size])
    return total


_coefficients = helper(coefficients)


@helper
def inner(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return total


@kernel
def _merge(changes: np.ndarray, directions: np.ndarray, along: np.ndarray, out: np.ndarray) -> None:
    """`changes` is (workers, rows, dim). They are merged in a tree, so that each worker weighs about the same."""
    workers, dims = len(changes), range(out.shape[1])
    for row in range(len(out)):
        for k in range(len(directions)):
            direction, along[k] = directions[k], 0
            for worker in range(workers):
                change = changes[worker, row]
                length = inner(change, direction)
                along[k] += length / np.float32(workers)
                for d in dims:
                    change[d] -= length * direction[d]
        stride = 1
        while stride < workers:
            for worker in range(0, workers - stride, 2 * stride):
                a, b = changes[worker, row], changes[worker + stride, row]
                x, y = _coefficients(inner(a, b), inner(a, a), inner(b, b))
                of_a, of_b = np.float32(x), np.float32(y)
                for d in dims:
                    a[d] = of_a * a[d] + of_b * b[d]
            stride *= 2
        across, result = changes[0, row], out[row]
        for d in dims:
            result[d] = across[d]
        for k in range(len(directions)):
            direction, length = directions[k], along[k]
            for d in dims:
                result[d] += length * direction[d]
