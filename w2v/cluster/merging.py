"""Merge the changes that the workers made to some rows of a matrix. They come and go as bfloat16.

For w_in, Adasum alone is not enough. One direction, about that of w_out's mean, runs through every score, so each
worker corrects it within moments, and all by the same amount. That makes all changes look alike, and Adasum would
average away the rest of what was learned. So changes are averaged along that direction, and merged by Adasum across it.
To do the same for w_out, or along more directions, does harm: w_in grows along them, to make up for the slow learning.
"""

from collections.abc import Sequence

import numpy as np

from w2v.engines.adasum import coefficients
from w2v.native.compiling import helper, kernel

# Adasum also shortens what all workers have rightly learned. So its result is stretched by this for each doubling of
# the workers, up to eight.
GAIN = 1 / 12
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
    return found * (len(found) >= 8)


def merged(parts: Sequence[np.ndarray], direction: np.ndarray) -> np.ndarray:
    """Each part is one worker's changes to the same rows."""
    total, dim = np.empty_like(parts[0]), parts[0].shape[1]
    size, work = max(16, _BLOCK_BYTES // (2 * dim * len(parts))), np.empty((len(parts), dim), np.float32)
    gain = np.float32(1 + GAIN * min(np.log2(len(parts)), 3))
    for start in range(0, len(total), size):
        _merge(
            np.stack([part[start : start + size] for part in parts]), direction, gain, work, total[start : start + size]
        )
    return total


@helper
def narrow(value: np.float32) -> np.uint16:
    """To bfloat16, which is the upper half of a float32."""
    return np.uint16((np.float32(value).view(np.uint32) + np.uint32(0x8000)) >> np.uint32(16))


@helper
def widen(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << np.uint32(16)).view(np.float32)


_coefficients = helper(coefficients)


@helper
def inner(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return total


@kernel
def _merge(changes: np.ndarray, direction: np.ndarray, gain: float, work: np.ndarray, out: np.ndarray) -> None:
    """`changes` is (workers, rows, dim). They are merged in a tree, so that each worker weighs about the same."""
    workers, dims = len(changes), range(out.shape[1])
    for row in range(len(out)):
        along = np.float32(0)
        for worker in range(workers):
            sent, change = changes[worker, row], work[worker]
            for d in dims:
                change[d] = widen(sent[d])
            length = inner(change, direction)
            along += length / np.float32(workers)
            for d in dims:
                change[d] -= length * direction[d]
        stride = 1
        while stride < workers:
            for worker in range(0, workers - stride, 2 * stride):
                a, b = work[worker], work[worker + stride]
                x, y = _coefficients(inner(a, b), inner(a, a), inner(b, b))
                of_a, of_b = np.float32(x), np.float32(y)
                for d in dims:
                    a[d] = of_a * a[d] + of_b * b[d]
            stride *= 2
        across, result = work[0], out[row]
        for d in dims:
            result[d] = narrow(gain * across[d] + along * direction[d])
