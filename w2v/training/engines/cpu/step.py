"""One step of gradient descent on a batch of four examples: the layers, in vector registers.

With h the mean of an example's context rows, and a sign of -1 for its target and +1 for a negative,
z = sign * w_out[o]·h has the loss log(1 + exp(z)), and so the gain g = -sign * rate * sigmoid(z):

    w_in[c]  += the sum over o of g * w_out[o]      for each context c: all of dh, not its share
    w_out[o] += g * h

The four examples have the same negatives. A negative's row is then fetched and stored once for all four, and
stores are what bounds the loop. Rows are changed one after another, so a repeated id adds up.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from w2v.compiling import emit_prefetch
from w2v.training.engines.cpu.simd import F32, FLOATS, I32, I64, INTS, LANES, ZERO, Code, Value, floats, ints, procedure

BATCH = 4  # the scores of two output rows fill one vector
ROW_TILE = 13  # x86 has 16 vector registers: room for this much of one row,
BATCH_TILE = 3  # or this much of each of the batch's rows
TARGET, CENTRE, LOW, HIGH = range(4)  # the columns of an example
AHEAD = 2  # rows are fetched this many examples early, so `words` and `examples` need some slack at their ends
Columns = tuple[Value, int]


@intrinsic
def step(
    _: Any, w_in: Any, w_out: Any, words: Any, examples: Any, picks: Any, negatives: Any, rate: Any, room: Any
) -> Any:
    """Train one batch, and prefetch for the next.

    An example is (target, centre, low, high): its contexts are words[low:high], counted as if words[centre] were
    not there. `picks` is (first, stride, count, n): the batch is examples[first:count:stride], and its
    negatives are negatives[n]. `room` is (hidden, gains, loss). `loss` holds the running product of 1 + exp(z)
    in each lane, as a fraction and a power of two, which saves taking a logarithm for each score.
    """

    def emit(code: Code, *arguments: Value) -> None:
        batch = _Batch(code, *arguments)
        code.tiles(batch.w_in, ROW_TILE, batch.mean_of_contexts)
        batch.score()
        code.tiles(batch.w_in, BATCH_TILE, batch.update_outputs)
        code.tiles(batch.w_in, ROW_TILE, batch.update_contexts)

    return procedure(emit, w_in, w_out, words, examples, picks, negatives, types.float32, room)


class _Batch:
    def __init__(self, code: Code, *arguments: Value) -> None:
        self.code, self.b = code, code.b
        self.w_in, self.w_out, self.words, self.examples, picks, self.negatives, self.rate, room = arguments
        self.hidden, self.gains, self.loss = room  # hidden: h of each example, then dh of each
        self.first, self.stride, count, self.n = picks
        self.size = I64(1)
        for e in range(1, BATCH):
            index = self.b.add(self.first, self.b.mul(self.stride, I64(e)))
            self.size = self.b.add(self.size, self.b.zext(self.b.icmp_signed("<", index, count), I64))
        self.k = self.b.extract_value(self.negatives.shape, 1)

    def mean_of_contexts(self, columns: Columns) -> None:
        code, b = self.code, self.b
        with code.loop(ZERO, I64(BATCH)) as e:
            self.prefetch(self.w_out, self.field(e, TARGET, AHEAD), columns)
            sums = [code.variable(floats(-0.0)) for _ in range(columns[1])]
            with self.each_context(e, columns) as row:
                for total, part in zip(sums, row, strict=True):
                    b.store(b.fadd(b.load(total), b.load(part)), total)
            share = code.splat(b.fdiv(F32(1), b.sitofp(b.sub(self.field(e, HIGH), self.field(e, LOW)), F32)))
            for total, place in zip(sums, code.row(self.hidden, e, columns), strict=True):
                b.store(b.fmul(b.load(total), share), place)

    def score(self) -> None:
        """Fill gains[0] for the targets and gains[1 + j] for negative j, two of them at a time."""
        b = self.b
        targets = [self.field(I64(e), TARGET) for e in range(BATCH)]
        self.score_two(ZERO, targets + [self.negative(ZERO)] * BATCH, [-1.0] * BATCH + [1.0] * BATCH, [ZERO])
        with cgutils.if_likely(b, b.icmp_signed(">", self.k, I64(1))), self.code.loop(I64(1), self.k, 2) as j:
            pair = [j, b.select(b.icmp_signed("<", b.add(j, I64(1)), self.k), b.add(j, I64(1)), j)]
            first, second = map(self.negative, pair)
            self.score_two(b.add(j, I64(1)), [first] * BATCH + [second] * BATCH, [1.0] * LANES, pair)

    def score_two(self, slot: Value, rows: list[Value], signs: list[float], to_fetch: list[Value]) -> None:
        code, b = self.code, self.b
        sums = [code.variable(floats(0)) for _ in rows]
        soon = [self.negative(b.add(j, self.k)) for j in to_fetch]
        with code.loop(ZERO, code.width(self.w_out)) as column:
            for index in soon:
                self.prefetch(self.w_out, index, (column, 1))
            for lane, (row, total) in enumerate(zip(rows, sums, strict=True)):
                (h,), (out,) = (
                    code.row(self.hidden, I64(lane % BATCH), (column, 1)),
                    code.row(self.w_out, row, (column, 1)),
                )
                b.store(code.fma(b.load(h), b.load(out), b.load(total)), total)
        sign = FLOATS(signs)
        odds = code.exp(b.fmul(sign, code.totals([b.load(total) for total in sums])))
        odds = b.select(self.live(slot, rows, sign), odds, floats(0))
        whole = b.fadd(odds, floats(1))
        gains = b.fdiv(b.fmul(odds, b.fmul(sign, code.splat(b.fneg(self.rate)))), whole)
        b.store(gains, code.vector(self.gains, b.mul(slot, I64(BATCH))))
        fractions, powers = code.row(self.loss, ZERO, (ZERO, 2))
        fraction, power = code.split_power(b.fmul(b.load(fractions), whole))
        b.store(fraction, fractions)
        b.store(b.fadd(b.load(powers), power), powers)

    def live(self, slot: Value, rows: list[Value], sign: Value) -> Value:
        """The lanes that count: not padding, and not a negative that is the example's own target."""
        code, b = self.code, self.b
        ids, targets = ints(0), ints(0)
        for lane, row in enumerate(rows):
            ids = b.insert_element(ids, b.trunc(row, I32), I32(lane))
            targets = b.insert_element(targets, b.trunc(self.field(I64(lane % BATCH), TARGET), I32), I32(lane))
        examples, slots = INTS([n % BATCH for n in range(LANES)]), INTS([n // BATCH for n in range(LANES)])
        inside = b.and_(
            b.icmp_signed("<", examples, code.splat(b.trunc(self.size, I32))),
            b.icmp_signed("<=", slots, code.splat(b.trunc(b.sub(self.k, slot), I32))),
        )
        return b.and_(inside, b.or_(b.fcmp_ordered("<", sign, floats(0)), b.icmp_signed("!=", ids, targets)))

    def update_outputs(self, columns: Columns) -> None:
        code, b, batch = self.code, self.b, range(BATCH)
        targets = [code.row(self.w_out, self.field(I64(e), TARGET), columns) for e in batch]
        dh = [[code.variable(b.fmul(self.gain(ZERO, e), b.load(part))) for part in targets[e]] for e in batch]
        with code.loop(ZERO, self.k) as j:
            out = [b.load(part) for part in code.row(self.w_out, self.negative(j), columns)]
            for e in batch:
                gain = self.gain(b.add(j, I64(1)), e)
                for total, x in zip(dh[e], out, strict=True):
                    b.store(code.fma(gain, x, b.load(total)), total)
        for e in batch:
            for total, place in zip(dh[e], code.row(self.hidden, I64(BATCH + e), columns), strict=True):
                b.store(b.load(total), place)

        h = [[b.load(place) for place in code.row(self.hidden, I64(e), columns)] for e in batch]
        for e in batch:
            gain = self.gain(ZERO, e)
            for x, part in zip(h[e], targets[e], strict=True):
                b.store(code.fma(gain, x, b.load(part)), part)
        with code.loop(ZERO, self.k) as j:
            row = code.row(self.w_out, self.negative(j), columns)
            out = [b.load(part) for part in row]
            for e in batch:
                gain = self.gain(b.add(j, I64(1)), e)
                out = [code.fma(gain, x, total) for x, total in zip(h[e], out, strict=True)]
            for total, part in zip(out, row, strict=True):
                b.store(total, part)

    def update_contexts(self, columns: Columns) -> None:
        code, b = self.code, self.b
        with code.loop(ZERO, self.size) as e:
            self.prefetch(self.w_in, code.item(self.words, b.add(self.field(e, HIGH), I64(AHEAD))), columns)
            dh = [b.load(place) for place in code.row(self.hidden, b.add(e, I64(BATCH)), columns)]
            with self.each_context(e, columns) as row:
                for x, part in zip(dh, row, strict=True):
                    b.store(b.fadd(b.load(part), x), part)

    def field(self, e: Value, column: int, ahead: int = 0) -> Value:
        """A batch that is not full repeats its first example, with no gain."""
        b = self.b
        index = b.add(self.first, b.select(b.icmp_signed("<", e, self.size), b.mul(e, self.stride), ZERO))
        return self.code.item(self.examples, b.add(b.mul(index, I64(4)), I64(4 * ahead + column)))

    def negative(self, j: Value) -> Value:
        return self.code.item(self.negatives, self.b.add(self.b.mul(self.n, self.k), j))

    def gain(self, slot: Value, e: int) -> Value:
        return self.code.splat(self.code.item(self.gains, self.b.add(self.b.mul(slot, I64(BATCH)), I64(e))))

    @contextmanager
    def each_context(self, e: Value, columns: Columns) -> Iterator[list[Value]]:
        b, centre = self.b, self.field(e, CENTRE)
        with self.code.loop(self.field(e, LOW), self.field(e, HIGH)) as c:
            place = b.add(c, b.zext(b.icmp_signed(">=", c, centre), I64))
            yield self.code.row(self.w_in, self.code.item(self.words, place), columns)

    def prefetch(self, w: Value, index: Value, columns: Columns) -> None:
        for pointer in self.code.row(w, index, columns)[::2]:  # a cache line holds two vectors
            emit_prefetch(self.b, pointer, for_writing=True)
