"""This module multiplies a quantized matrix by some vectors in compiled code, with no unpacked copy."""

import numpy as np

from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import FLOATS, LANES, Row, Tile, aligned, from_half, lane, load_ints, splat, tiles, totals, zeros
from w2v.jit.tracing import traced
from w2v.support.machine import usable_cores
from w2v.support.threads import in_parallel

_CHAINS = 2  # of additions, which run side by side
_SHARE = 1 << 24  # numbers, that are worth a thread


def unit_products(codes: np.ndarray, bits: int, zero: float, vectors: np.ndarray) -> np.ndarray:
    """Return the product of each row, at length 1, with each of the vectors. `zero` is the code that stands for 0."""
    halves = [vectors[:, ::2], vectors[:, 1::2]] if bits == 4 else [vectors] * 2  # a byte's low bits, and its high ones
    low, high = (aligned(len(vectors), codes.shape[1]) for _ in halves)
    low[:, : halves[0].shape[1]], high[:, : halves[1].shape[1]] = halves
    codes, found = codes.view(np.int16) if bits == 16 else codes, np.empty((len(codes), len(vectors)), np.float32)
    padding = float(zero**2 * (low.shape[1] * (2 if bits == 4 else 1) - vectors.shape[1]))

    def multiply(share: tuple[np.ndarray, np.ndarray]) -> None:
        _multiply(
            np.ascontiguousarray(share[0]), bits == 16, bits == 4, float(zero), padding, low, high, share[1].ravel()
        )

    threads = 1 + len(codes) * vectors.shape[1] // _SHARE
    threads = min(threads, usable_cores()) if threads > 1 else 1
    in_parallel(multiply, zip(np.array_split(codes, threads), np.array_split(found, threads), strict=True), threads)
    return found


@traced
def _multiply(
    code: Code,
    codes: Array,
    is_half: bool,
    is_paired: bool,
    zero: Value,
    padding: Value,
    low: Array,
    high: Array,
    out: Array,
) -> None:
    """Write the products. `padding` is what the lanes beyond a row's end add to its squares."""
    with code.loop(0, codes.rows) as row, code.loop(0, low.rows) as vector:
        sums, squares = zeros(code, _CHAINS), zeros(code, _CHAINS)

        def add_tile(tile: Tile) -> None:
            for n, at in enumerate(range(0, tile.size, LANES)):
                ints = load_ints(codes[row, tile.start + at], min(tile.size - at, LANES))
                for part, other in [(ints & 15, low), (ints >> 4, high)] if is_paired else [(ints, low)]:
                    values = from_half(part) if is_half else part.to(FLOATS) - splat(zero)
                    sums[n % _CHAINS].add(values * Row(other, vector)[(tile.start + at) // LANES])
                    squares[n % _CHAINS].add(values * values)

        tiles(code, 0, codes.columns, 16 * LANES, add_tile)
        both = totals([sums[0] + sums[1], squares[0] + squares[1]])
        out[row * low.rows + vector] = lane(both, 0) / code.sqrt(code.max(lane(both, 1) - padding, 1e-18))
