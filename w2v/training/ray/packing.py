"""Changes as they travel: each row is a float32 scale, and then a signed byte for each dimension.

Rounding moves a change by under 1% of its length, which is far less than the chance in training does.
"""

from collections.abc import Callable

import numpy as np

from w2v.jit.code import F32, Array, Code, Operand, Value
from w2v.jit.simd import INTS, LANES, Tile, lane, largest, load_some, splat, store_some, tiles, zeros

SCALE_BYTES = 4


def packed_zeros(rows: int, dim: int) -> np.ndarray:
    return np.zeros((rows, SCALE_BYTES + dim), np.int8)


def row_bytes(dim: int) -> int:
    return SCALE_BYTES + dim


class Floats:
    """A row of any matrix of floats, by tiles of up to LANES columns."""

    def __init__(self, matrix: Array, row: Operand) -> None:
        self._matrix, self._row = matrix, row

    def __getitem__(self, tile: Tile) -> Value:
        return load_some(self._matrix[self._row, tile.start], tile.size)

    def __setitem__(self, tile: Tile, vector: Value) -> None:
        store_some(self._matrix[self._row, tile.start], tile.size, vector)


class Packed:
    """A packed row, by the same tiles."""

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
