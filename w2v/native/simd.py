"""A small vocabulary for writing LLVM code on vectors of eight floats.

LLVM maps them to AVX2, SSE or NEON, whichever the processor has. Matrices are float32 in C order, aligned,
with rows padded by zeros to a multiple of LANES. Their width is read at run time, so one compilation serves
every dimension.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

LANES = 8
MAX_SCORE = 30.0
I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
FLOATS, INTS = ir.VectorType(F32, LANES), ir.VectorType(I32, LANES)
Value = Any  # of LLVM
ZERO = I64(0)


class Tile(NamedTuple):
    """Some columns of a matrix, counted in vectors."""

    start: Value
    size: int


def aligned(rows: int, dim: int) -> np.ndarray:
    """A zeroed matrix that the code here can work on."""
    width = -(-dim // LANES) * LANES
    raw = np.zeros(rows * width + 16, np.float32)
    start = -raw.ctypes.data % 64 // 4
    return raw[start : start + rows * width].reshape(rows, width)


def procedure(emit: Callable[..., None], *argument_types: Any) -> Any:
    """What a numba intrinsic returns, for `emit(code, *arguments)`. A named tuple's parts keep their names."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def opened(kind: Any, value: Value) -> Any:
            if isinstance(kind, types.BaseNamedTuple):
                return kind.instance_class(
                    *(opened(part, builder.extract_value(value, n)) for n, part in enumerate(kind))
                )
            return context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value

        emit(Code(builder), *map(opened, signature.args, args))

    return types.void(*argument_types), generate


def floats(value: float) -> Value:
    return FLOATS([float(value)] * LANES)


def ints(value: int) -> Value:
    return INTS([value] * LANES)


class Code:
    def __init__(self, builder: Any) -> None:
        self.b = builder

    # Memory

    def item(self, array: Value, at: Value) -> Value:
        value = self.b.load(self.b.gep(array.data, [at]))
        return self.b.sext(value, I64) if value.type == I32 else value

    def width(self, matrix: Value) -> Value:
        """In vectors."""
        return self.b.udiv(self.b.extract_value(matrix.shape, 1), I64(LANES))

    def vector(self, array: Value, at: Value) -> Value:
        """A pointer to the vector that starts at `array.flat[at]`."""
        return self.b.bitcast(self.b.gep(array.data, [at]), FLOATS.as_pointer())

    def row(self, matrix: Value, index: Value, tile: Tile) -> list[Value]:
        """Pointers to the vectors of one tile of a row."""
        start = self.b.add(self.b.mul(index, self.width(matrix)), tile.start)
        first = self.b.gep(self.vector(matrix, ZERO), [start])
        return [self.b.gep(first, [I64(k)]) for k in range(tile.size)]

    def variable(self, value: Value) -> Value:
        return cgutils.alloca_once_value(self.b, value)

    # Control

    @contextmanager
    def loop(self, start: Value, stop: Value, step: int = 1) -> Iterator[Value]:
        """Runs at least once, and is not unrolled: the trips are few."""
        b, counter = self.b, self.variable(start)
        body, after = b.append_basic_block(), b.append_basic_block()
        b.branch(body)
        b.position_at_end(body)
        trip = b.load(counter)
        yield trip
        b.store(b.add(trip, I64(step)), counter)
        back = b.cbranch(b.icmp_signed("<", b.load(counter), stop), body, after)
        hint = b.module.add_metadata([ir.MetaDataString(b.module, "llvm.loop.unroll.disable")])
        node = ir.MDValue(b.module, [], name=str(len(b.module.metadata)))
        node.operands = (node, hint)  # a loop's node refers to itself
        back.set_metadata("llvm.loop", node)
        b.position_at_end(after)

    def tiles(self, matrix: Value, most: int, emit: Callable[[Tile], None]) -> None:
        """Walk a matrix's columns `most` vectors at a time, with straight code for each size of tile."""
        b, width = self.b, self.width(matrix)
        with self.loop(ZERO, width, most) as start:
            after, blocks = b.append_basic_block(), [b.append_basic_block() for _ in range(most)]
            cases = b.switch(b.sub(width, start), blocks[-1])
            for size, block in enumerate(blocks, 1):
                cases.add_case(I64(size), block)
                b.position_at_end(block)
                emit(Tile(start, size))
                b.branch(after)
            b.position_at_end(after)

    # Arithmetic

    def shuffle(self, x: Value, y: Value, lanes: Sequence[int]) -> Value:
        return self.b.shuffle_vector(x, y, INTS(list(lanes)))

    def splat(self, scalar: Value) -> Value:
        vector = self.b.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, I32(0))
        return self.shuffle(vector, vector, [0] * LANES)

    def fma(self, x: Value, y: Value, z: Value) -> Value:
        signature = ir.FunctionType(FLOATS, [FLOATS] * 3)
        return self.b.call(cgutils.get_or_insert_function(self.b.module, signature, "llvm.fmuladd.v8f32"), [x, y, z])

    def totals(self, vectors: list[Value]) -> Value:
        """Lane k gets the sum of the lanes of vectors[k]. Each round halves the number of vectors."""
        rounds = {1: [0, 8, 2, 10, 4, 12, 6, 14], 2: [0, 1, 8, 9, 4, 5, 12, 13], 4: [0, 1, 2, 3, 8, 9, 10, 11]}
        for step, lanes in rounds.items():
            vectors = [
                self.b.fadd(self.shuffle(x, y, lanes), self.shuffle(x, y, [lane + step for lane in lanes]))
                for x, y in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    def exp(self, x: Value) -> Value:
        """2^n * exp(r), to 3 parts in a million. NaN counts as the largest score, so that it shows in the loss."""
        b = self.b
        x = b.select(b.fcmp_ordered("<", x, floats(MAX_SCORE)), x, floats(MAX_SCORE))
        x = b.select(b.fcmp_ordered(">", x, floats(-MAX_SCORE)), x, floats(-MAX_SCORE))
        biased = b.fptosi(self.fma(x, floats(1 / math.log(2)), floats(127.5)), INTS)  # n + 127, rounded
        r = self.fma(b.sitofp(b.sub(biased, ints(127)), FLOATS), floats(-math.log(2)), x)
        terms = [floats(1 / math.factorial(n)) for n in range(6)]
        low, middle, high = (self.fma(r, terms[n + 1], terms[n]) for n in (0, 2, 4))
        square = b.fmul(r, r)
        series = self.fma(self.fma(high, square, middle), square, low)
        return b.fmul(series, b.bitcast(b.shl(biased, ints(23)), FLOATS))

    def split_power(self, x: Value) -> tuple[Value, Value]:
        """x = fraction * 2^power, with the fraction from 1 up to 2."""
        b, bits = self.b, self.b.bitcast(x, INTS)
        fraction = b.bitcast(b.or_(b.and_(bits, ints(2**23 - 1)), ints(127 << 23)), FLOATS)
        return fraction, b.sitofp(b.sub(b.lshr(bits, ints(23)), ints(127)), FLOATS)
