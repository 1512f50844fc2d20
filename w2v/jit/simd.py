"""This module adds vectors of floats to `code.py`.

A vector has 16 lanes with AVX-512. Otherwise it has 8, which LLVM maps to AVX2, SSE or NEON. Matrices are float32 in
C order, aligned, with rows padded by zeros to a multiple of LANES.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from llvmlite import ir

from w2v.jit.code import F32, I32, Array, Code, Operand, Place, Value
from w2v.jit.tracing import has_feature

LANES, REGISTERS = (16, 32) if has_feature("avx512f") else (8, 16)
LINE = 128  # bytes of a cache line on Apple's processors. Others have half that
MAX_SCORE = 30.0
FLOATS, INTS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)


class Tile(NamedTuple):
    """A tile is a range, such as some of a row's vectors. Its size is known as the code is written."""

    start: Operand
    size: int


class Row:
    """This class views a row of a matrix as vectors."""

    def __init__(self, matrix: Array, index: Operand) -> None:
        b, self.width = matrix.b, matrix.columns // LANES
        self._vectors = Array(b, matrix[index, 0].as_type(FLOATS).pointer, matrix.rows, 1)

    def __getitem__(self, column: Operand) -> Place:
        return self._vectors[column]

    def parts(self, tile: Tile) -> list[Place]:
        first = self[tile.start]
        rest = Array(first.b, first.pointer, self._vectors.rows, 1)
        return [rest[n] for n in range(tile.size)]

    def load(self, tile: Tile) -> list[Value]:
        return [part.get() for part in self.parts(tile)]

    def prefetch(self, tile: Tile) -> None:
        for part in self.parts(tile)[:: 16 // LANES]:  # a cache line holds 16 floats
            part.prefetch()


def aligned(rows: int, dim: int) -> np.ndarray:
    """Return a matrix of zeros that is aligned and padded for the code here."""
    width = -(-dim // LANES) * LANES
    raw = np.zeros(rows * width + LINE // 2, np.float32)  # it shares no cache line with another thread's
    start = -raw.ctypes.data % LINE // 4
    return raw[start : start + rows * width].reshape(rows, width)


def store(places: Sequence[Place], values: Sequence[Operand]) -> None:
    for place, value in zip(places, values, strict=True):
        place.set(value)


def add(places: Sequence[Place], values: Sequence[Value], times: Value | None = None) -> None:
    for place, value in zip(places, values, strict=True):
        place.add(value if times is None else times * value)


def dot(code: Code, a: Row, b: Row) -> Value:
    (total,) = zeros(code, 1)
    with code.loop(0, a.width) as d:
        total.add(a[d] * b[d])
    return lane(totals([total]), 0)


def add_row(code: Code, row: Row, other: Row, times: Value) -> None:
    factor = splat(times)
    with code.loop(0, row.width) as d:
        row[d].add(factor * other[d])


def scale_row(code: Code, row: Row, times: Value) -> None:
    factor = splat(times)
    with code.loop(0, row.width) as d:
        row[d].set(factor * row[d])


def clear_row(code: Code, row: Row) -> None:
    with code.loop(0, row.width) as d:
        row[d].set(0)


def load_some(first: Place, count: int) -> Value:
    """Load up to LANES numbers from here on, aligned or not, as floats. The other lanes are zero."""
    return _loaded(first, count).to(FLOATS)


def load_ints(first: Place, count: int) -> Value:
    """Load up to LANES bytes, or signed integers of two bytes, as `load_some` does, but as integers."""
    ints = _loaded(first, count).to(INTS)
    return ints & 255 if first.pointer.type.pointee.width == 8 else ints


def from_half(ints: Value) -> Value:
    """Return the finite float16 numbers that have these bits. Not every processor has an instruction for it."""
    return _same_bits(ints << 13 & ~0x70000000, FLOATS) * 2.0**112


def _loaded(first: Place, count: int) -> Value:
    kind = ir.VectorType(first.pointer.type.pointee, count)
    some, lanes = first.as_type(kind, is_aligned=False).get(), [min(n, count) for n in range(LANES)]
    return _shuffle(some, Value(first.b, kind(None)), lanes)


def store_some(first: Place, count: int, vector: Value) -> None:
    kind = ir.VectorType(first.pointer.type.pointee, count)
    first.as_type(kind, is_aligned=False).set(_shuffle(vector, vector, range(count)))


def tiles(code: Code, start: int, stop: int, most: int, write: Callable[[Tile], None]) -> None:
    """Walk from start to stop `most` at a time, and then through what is left."""
    rest = (stop - start) % most
    if stop - rest > start:
        with code.loop(start, stop - rest, most) as first:
            write(Tile(first, most))
    if rest:
        write(Tile(stop - rest, rest))


def along_rows(code: Code, matrix: Array, most: int, write: Callable[[Tile], None]) -> None:
    """Walk through the columns in tiles of about equal size."""
    width = matrix.columns // LANES
    tiles(code, 0, width, math.ceil(width / math.ceil(width / most)), write)


def constant(code: Code, lanes: Sequence[float]) -> Value:
    return Value(code.b, (FLOATS if isinstance(lanes[0], float) else INTS)(list(lanes)))


def zeros(code: Code, count: int) -> list[Place]:
    """Return `count` vector variables that start at zero."""
    return [code.variable(constant(code, [0.0] * LANES)) for _ in range(count)]


def spread(scalars: Sequence[Value], lanes: Sequence[int]) -> Value:
    """Return a vector whose lane n holds scalars[lanes[n]]."""
    b, values = scalars[0].b, [scalar.ir for scalar in scalars]
    vector = (FLOATS if values[0].type == F32 else INTS)(None)
    for n, value in enumerate(values):
        vector = b.insert_element(vector, Value(b, value).to(vector.type.element).ir, I32(n))
    return _shuffle(Value(b, vector), Value(b, vector), lanes)


def splat(scalar: Value) -> Value:
    return spread([scalar], [0] * LANES)


def totals(vectors: Sequence[Value]) -> Value:
    """Return a vector whose lane n is the sum of vectors[n], if any. Each round halves the number of vectors."""
    nothing = Value(vectors[0].b, FLOATS(None))
    for step in (1 << power for power in range(LANES.bit_length() - 1)):
        lanes = [n - step + LANES if n & step else n for n in range(LANES)]
        vectors = [
            _shuffle(x, y, lanes) + _shuffle(x, y, [lane + step for lane in lanes])
            for x, y in zip(vectors[::2], [*vectors[1::2], nothing], strict=False)
        ]
    return vectors[0]


def largest(code: Code, vector: Value) -> Value:
    """Return the vector's maximum, in every lane."""
    for step in (1 << power for power in range(LANES.bit_length() - 1)):
        vector = code.max(vector, _shuffle(vector, vector, [n ^ step for n in range(LANES)]))
    return vector


def lane(vector: Value, n: int) -> Value:
    return Value(vector.b, vector.b.extract_element(vector.ir, I32(n)))


def exp(code: Code, x: Value) -> Value:
    """Return exp(x) as 2^n * exp(r), to 3 parts in a million. NaN counts as the largest score, so the loss shows it."""
    x = code.max(code.min(x, MAX_SCORE), -MAX_SCORE)
    biased = (x * (1 / math.log(2)) + 127.5).to(INTS)  # n + 127, rounded
    r = (biased - 127).to(FLOATS) * -math.log(2) + x
    low, middle, high = (r * (1 / math.factorial(n + 1)) + 1 / math.factorial(n) for n in (0, 2, 4))
    square = r * r
    return ((high * square + middle) * square + low) * _same_bits(biased << 23, FLOATS)


def split_power(x: Value) -> tuple[Value, Value]:
    """Return the fraction and the power for which x = fraction * 2^power, with the fraction from 1 up to 2."""
    bits = _same_bits(x, INTS)
    return _same_bits(bits & 2**23 - 1 | 127 << 23, FLOATS), ((bits >> 23) - 127).to(FLOATS)


def _shuffle(x: Value, y: Value, lanes: Sequence[int]) -> Value:
    return Value(x.b, x.b.shuffle_vector(x.ir, y.ir, ir.VectorType(I32, len(lanes))(list(lanes))))


def _same_bits(x: Value, kind: ir.Type) -> Value:
    return Value(x.b, x.b.bitcast(x.ir, kind))
