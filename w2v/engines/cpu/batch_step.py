"""One step of gradient descent on a batch of four examples: `layers.py`, in vector registers.

Here e is an example, c one of its contexts, and o one of its outputs: the target (sign -1) or a negative (sign +1).

    phase              layer                        formula
    mean_of_contexts   Embedding.forward            h[e] = mean over c of w_in[c]
    score_outputs      EmbeddingDot.forward         z = sign * w_out[o]·h[e]
                       SigmoidWithLoss              loss = log(1 + exp(z)),  g[o, e] = -sign * rate * sigmoid(z)
    hidden_gradient    EmbeddingDot.backward        dh[e] = sum over o of g[o, e] * w_out[o]
    update_outputs     RowGradient.add_to           w_out[o] += sum over e of g[o, e] * h[e]
    update_contexts    CBOW.step                    w_in[c] += dh[e]

The four examples have the same negatives. A negative's row is then fetched and stored once for all four, and
stores are what bounds the loop. Rows are changed one after another, so a repeated id adds up.

The methods below do not compute: they write LLVM code that does. So a Python `for` is unrolled, and
`code.loop` is a loop at run time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2v.engines.cpu.examples import CENTRE, HIGH, LOW, TARGET
from w2v.engines.cpu.scratch import AHEAD, BATCH, Scratch
from w2v.native.compiling import helper
from w2v.native.intrinsics import emit_prefetch
from w2v.native.simd import F32, FLOATS, I32, I64, INTS, LANES, ZERO, Code, Tile, Value, floats, ints, procedure

ROW_TILE = 13  # x86 has 16 vector registers: room for this much of one row,
BATCH_TILE = 3  # or this much of each of the batch's rows
AS_TARGET, AS_NEGATIVE = -1.0, 1.0  # the signs


class Batch(NamedTuple):
    """The examples are scratch.examples[first:stop:stride], and their negatives are scratch.negatives[draw]."""

    first: int
    stop: int
    stride: int
    draw: int


@intrinsic
def batch_step(_: Any, w_in: Any, w_out: Any, scratch: Any, batch: Any, rate: Any) -> Any:
    """Train one batch, and prefetch for the next."""
    return procedure(_emit_step, w_in, w_out, scratch, batch, types.float32)


def _emit_step(code: Code, w_in: Value, w_out: Value, scratch: Scratch, batch: Batch, rate: Value) -> None:
    step = _Step(code, w_in, w_out, scratch, batch, rate)

    def backward_through_outputs(tile: Tile) -> None:
        targets = [code.row(w_out, step.field(I64(e), TARGET), tile) for e in range(BATCH)]
        step.hidden_gradient(targets, tile)  # from the output rows as they were
        step.update_outputs(targets, tile)

    code.tiles(w_in, ROW_TILE, step.mean_of_contexts)
    step.score_outputs()
    code.tiles(w_in, BATCH_TILE, backward_through_outputs)
    code.tiles(w_in, ROW_TILE, step.update_contexts)


class _Step:
    def __init__(self, code: Code, w_in: Value, w_out: Value, scratch: Scratch, batch: Batch, rate: Value) -> None:
        b = self.b = code.b
        self.code, self.w_in, self.w_out, self.scratch, self.batch, self.rate = code, w_in, w_out, scratch, batch, rate
        self.size = I64(1)  # examples: the last batches of a piece are not full
        for e in range(1, BATCH):
            index = b.add(batch.first, b.mul(batch.stride, I64(e)))
            self.size = b.add(self.size, b.zext(b.icmp_signed("<", index, batch.stop), I64))
        self.k = b.extract_value(scratch.negatives.shape, 1)

    # Forward

    def mean_of_contexts(self, tile: Tile) -> None:
        """h[e] = mean over c of w_in[c]"""
        code, b = self.code, self.b
        with code.loop(ZERO, I64(BATCH)) as e:
            self.prefetch(self.w_out, self.field(e, TARGET, ahead=AHEAD), tile)
            sums = [code.variable(floats(-0.0)) for _ in range(tile.size)]
            with self.each_context(e, tile) as row:
                for total, part in zip(sums, row, strict=True):
                    b.store(b.fadd(b.load(total), b.load(part)), total)
            contexts = b.sub(self.field(e, HIGH), self.field(e, LOW))
            scale = code.splat(b.fdiv(F32(1), b.sitofp(contexts, F32)))
            for total, place in zip(sums, self.h(e, tile), strict=True):
                b.store(b.fmul(b.load(total), scale), place)

    def score_outputs(self) -> None:
        """g[o, e], for two outputs at a time. Output 0 is each example's own target, and 1 + j is negative j."""
        b = self.b
        targets = [self.field(I64(e), TARGET) for e in range(BATCH)]
        rows, signs = targets + [self.negative(ZERO)] * BATCH, [AS_TARGET] * BATCH + [AS_NEGATIVE] * BATCH
        self.store_gains(self.dots(rows, prefetching=[ZERO]), rows, signs, output=ZERO)
        with cgutils.if_likely(b, b.icmp_signed(">", self.k, I64(1))), self.code.loop(I64(1), self.k, 2) as j:
            after = b.add(j, I64(1))
            pair = [j, b.select(b.icmp_signed("<", after, self.k), after, j)]  # an odd one out is scored twice
            rows = [row for row in map(self.negative, pair) for _ in range(BATCH)]
            self.store_gains(self.dots(rows, prefetching=pair), rows, [AS_NEGATIVE] * LANES, output=after)

    def dots(self, rows: list[Value], *, prefetching: list[Value]) -> Value:
        """In lane n: w_out[rows[n]]·h[n % BATCH]. Meanwhile these negatives of the next batch are fetched."""
        code, b = self.code, self.b
        sums = [code.variable(floats(0)) for _ in rows]
        soon = [self.negative(b.add(j, self.k)) for j in prefetching]
        with code.loop(ZERO, code.width(self.w_out)) as column:
            tile = Tile(column, 1)
            for row in soon:
                self.prefetch(self.w_out, row, tile)
            for lane, (row, total) in enumerate(zip(rows, sums, strict=True)):
                (h,), (out,) = self.h(I64(lane % BATCH), tile), code.row(self.w_out, row, tile)
                b.store(code.fma(b.load(h), b.load(out), b.load(total)), total)
        return code.totals([b.load(total) for total in sums])

    def store_gains(self, dots: Value, rows: list[Value], signs: list[float], *, output: Value) -> None:
        """With z = sign * dot: g = -sign * rate * exp(z) / (1 + exp(z)), for `output` and the one after it."""
        code, b, sign = self.code, self.b, FLOATS(signs)
        odds = b.select(self.counted(output, rows, sign), code.exp(b.fmul(sign, dots)), floats(0))
        whole = b.fadd(odds, floats(1))
        gains = b.fdiv(b.fmul(odds, b.fmul(sign, code.splat(b.fneg(self.rate)))), whole)
        b.store(gains, code.vector(self.scratch.gains, b.mul(output, I64(BATCH))))
        self.add_loss(whole)

    def counted(self, output: Value, rows: list[Value], sign: Value) -> Value:
        """The lanes that count: not padding, and not a negative that is the example's own target."""
        code, b = self.code, self.b
        ids, targets = ints(0), ints(0)
        for lane, row in enumerate(rows):
            ids = b.insert_element(ids, b.trunc(row, I32), I32(lane))
            targets = b.insert_element(targets, b.trunc(self.field(I64(lane % BATCH), TARGET), I32), I32(lane))
        examples, outputs = INTS([n % BATCH for n in range(LANES)]), INTS([n // BATCH for n in range(LANES)])
        inside = b.and_(
            b.icmp_signed("<", examples, code.splat(b.trunc(self.size, I32))),
            b.icmp_signed("<=", outputs, code.splat(b.trunc(b.sub(self.k, output), I32))),
        )
        return b.and_(inside, b.or_(b.fcmp_ordered("<", sign, floats(0)), b.icmp_signed("!=", ids, targets)))

    def add_loss(self, whole: Value) -> None:
        """loss += log(whole), as a product, which saves taking a logarithm for each score."""
        code, b = self.code, self.b
        fractions, powers = code.row(self.scratch.loss, ZERO, Tile(ZERO, 2))
        fraction, power = code.split_power(b.fmul(b.load(fractions), whole))
        b.store(fraction, fractions)
        b.store(b.fadd(b.load(powers), power), powers)

    # Backward

    def hidden_gradient(self, targets: list[list[Value]], tile: Tile) -> None:
        """dh[e] = sum over o of g[o, e] * w_out[o]"""
        code, b, batch = self.code, self.b, range(BATCH)
        dh = [[code.variable(b.fmul(self.gain(ZERO, e), b.load(part))) for part in targets[e]] for e in batch]
        with code.loop(ZERO, self.k) as j:
            out = [b.load(part) for part in code.row(self.w_out, self.negative(j), tile)]
            for e in batch:
                gain = self.gain(b.add(j, I64(1)), e)
                for total, x in zip(dh[e], out, strict=True):
                    b.store(code.fma(gain, x, b.load(total)), total)
        for e in batch:
            for total, place in zip(dh[e], self.dh(I64(e), tile), strict=True):
                b.store(b.load(total), place)

    def update_outputs(self, targets: list[list[Value]], tile: Tile) -> None:
        """w_out[o] += sum over e of g[o, e] * h[e]"""
        code, b, batch = self.code, self.b, range(BATCH)
        h = [[b.load(place) for place in self.h(I64(e), tile)] for e in batch]
        for e in batch:
            gain = self.gain(ZERO, e)
            for x, part in zip(h[e], targets[e], strict=True):
                b.store(code.fma(gain, x, b.load(part)), part)
        with code.loop(ZERO, self.k) as j:
            row = code.row(self.w_out, self.negative(j), tile)
            out = [b.load(part) for part in row]
            for e in batch:
                gain = self.gain(b.add(j, I64(1)), e)
                out = [code.fma(gain, x, total) for x, total in zip(h[e], out, strict=True)]
            for total, part in zip(out, row, strict=True):
                b.store(total, part)

    def update_contexts(self, tile: Tile) -> None:
        """w_in[c] += dh[e], for each context c: all of dh, not its share"""
        code, b = self.code, self.b
        with code.loop(ZERO, self.size) as e:
            self.prefetch(self.w_in, code.item(self.scratch.words, b.add(self.field(e, HIGH), I64(AHEAD))), tile)
            dh = [b.load(place) for place in self.dh(e, tile)]
            with self.each_context(e, tile) as row:
                for x, part in zip(dh, row, strict=True):
                    b.store(b.fadd(b.load(part), x), part)

    # Where things are

    def h(self, e: Value, tile: Tile) -> list[Value]:
        return self.code.row(self.scratch.hidden, e, tile)

    def dh(self, e: Value, tile: Tile) -> list[Value]:
        return self.code.row(self.scratch.hidden, self.b.add(e, I64(BATCH)), tile)

    def gain(self, output: Value, e: int) -> Value:
        return self.code.splat(self.code.item(self.scratch.gains, self.b.add(self.b.mul(output, I64(BATCH)), I64(e))))

    def negative(self, j: Value) -> Value:
        return self.code.item(self.scratch.negatives, self.b.add(self.b.mul(self.batch.draw, self.k), j))

    def field(self, e: Value, column: int, *, ahead: int = 0) -> Value:
        """A column of example e. A batch that is not full repeats its first example, with no gain."""
        b, batch = self.b, self.batch
        index = b.add(batch.first, b.select(b.icmp_signed("<", e, self.size), b.mul(e, batch.stride), ZERO))
        return self.code.item(self.scratch.examples, b.add(b.mul(index, I64(4)), I64(4 * ahead + column)))

    @contextmanager
    def each_context(self, e: Value, tile: Tile) -> Iterator[list[Value]]:
        b, centre = self.b, self.field(e, CENTRE)
        with self.code.loop(self.field(e, LOW), self.field(e, HIGH)) as c:
            place = b.add(c, b.zext(b.icmp_signed(">=", c, centre), I64))
            yield self.code.row(self.w_in, self.code.item(self.scratch.words, place), tile)

    def prefetch(self, w: Value, row: Value, tile: Tile) -> None:
        for pointer in self.code.row(w, row, tile)[::2]:  # a cache line holds two vectors
            emit_prefetch(self.b, pointer, for_writing=True)


@helper
def start_loss(product: np.ndarray) -> None:
    for lane in range(LANES):
        product[0, lane], product[0, LANES + lane] = 1, 0


@helper
def read_loss(product: np.ndarray) -> float:
    fraction, power = 1.0, 0.0
    for lane in range(LANES):
        fraction, power = fraction * product[0, lane], power + product[0, LANES + lane]
    return np.log(fraction) + power * np.log(2.0)
