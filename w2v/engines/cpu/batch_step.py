"""The output side of one step of gradient descent, on a batch of four examples: `layers.py`, in vector registers.

Here e is an example, and o one of its outputs: the target (sign -1) or a negative (sign +1).

    phase              layer                        formula
    score_outputs      EmbeddingDot.forward         z = sign * (w_out[o]·h[e] + o's offset, if the weights are tied)
                       SigmoidWithLoss              loss = log(1 + exp(z)),  g[o, e] = -sign * rate * sigmoid(z)
    hidden_gradient    EmbeddingDot.backward        dh[e] = sum over o of g[o, e] * w_out[o]
    update_outputs     RowGradient.add_to           w_out[o] += o's own rate * sum over e of g[o, e] * h[e]

In skip-gram, h is a row of w_in, and dh is added to it. In CBOW, dh takes h's place, and the context does the rest.

The four examples have the same negatives, so a negative's row is loaded and stored once for all four. Rows are changed
one after another, so a repeated id adds up.
"""

from typing import NamedTuple

from w2v.engines.cpu.arrays import AHEAD, BATCH, CENTRE, LOW, TARGET, TURNS, Model, Scratch
from w2v.engines.cpu.examples import context_word
from w2v.engines.cpu.loss import sigmoid_with_loss
from w2v.jit.code import Array, Code, Operand, Value
from w2v.jit.simd import (
    LANES,
    REGISTERS,
    Row,
    Tile,
    add,
    along_rows,
    constant,
    splat,
    spread,
    store,
    tiles,
    totals,
    zeros,
)

BATCH_TILE = 3 if REGISTERS == 16 else 4  # so many vectors of each of the batch's rows stay in registers
SCORED = LANES // BATCH  # outputs whose scores fill one vector. Lane n is for example n % BATCH


class Batch(NamedTuple):
    """Up to four of examples[first:stop:stride], with the negatives of one draw."""

    first: Operand
    stop: Operand
    stride: Operand
    draw: Operand
    turn: Operand  # how many batches have had this draw before
    rate: Operand
    reach: Operand  # from a word's place to that of a word in the next piece


def batch_step(code: Code, model: Model, scratch: Scratch, batch: Batch) -> None:
    step = _Step(code, model, scratch, batch)

    def backward(tile: Tile) -> None:
        step.prefetch(tile)
        dh = step.hidden_gradient(tile)  # from the output rows as they were
        h = [row.load(tile) for row in step.h]
        for e in reversed(range(BATCH)):  # the first comes last, since padding repeats it
            if model.skipgram:
                add(step.h[e].parts(tile), dh[e], times=model.rate_of(step.input_ids[e]))
            else:
                store(step.h[e].parts(tile), dh[e])
        step.update_outputs(h, tile)

    first = min(SCORED, 1 + step.k)
    step.score_outputs(Tile(0, first), with_targets=True)
    tiles(code, first, 1 + step.k, SCORED, step.score_outputs)
    along_rows(code, model.w_out, BATCH_TILE, backward)


class _Step:
    """Output 0 is each example's own target, and the outputs from 1 to k are the negatives."""

    def __init__(self, code: Code, model: Model, scratch: Scratch, batch: Batch) -> None:
        self.code, self.model, self.scratch, self.batch = code, model, scratch, batch
        self.k, examples = scratch.negatives.columns, scratch.examples
        places = [batch.first + batch.stride * e for e in range(BATCH)]
        # A batch that is not full repeats its first example, with no gain.
        self.examples = [code.choose(place < batch.stop, place, batch.first) for place in places]
        self.size = code.value(sum(place < batch.stop for place in places))
        self.target_ids = [examples[e, TARGET].get() for e in self.examples]
        self.targets = [Row(model.w_out, word) for word in self.target_ids]
        if model.skipgram:
            self.input_ids = [context_word(scratch, e, examples[e, LOW]) for e in self.examples]
            self.h = [Row(model.w_in, word) for word in self.input_ids]
        else:
            self.h = [Row(scratch.hidden, e) for e in self.examples]

    def score_outputs(self, outputs: Tile, *, with_targets: bool = False) -> None:
        """g[o, e] = -sign * rate * sigmoid(sign * w_out[o]·h[e])"""
        code, w_out, ahead = self.code, self.model.w_out, AHEAD if self.model.skipgram else 1
        ids = [self.negative(outputs.start + n) for n in range(1 if with_targets else 0, outputs.size)]
        rows, soon = [row for word in ids for row in [Row(w_out, word)] * BATCH], []
        if with_targets:
            rows = self.targets + rows
            soon = [Row(w_out, self.scratch.examples[e + ahead, TARGET]) for e in self.examples]
        sums = zeros(code, len(rows))
        with code.loop(0, rows[0].width) as d:
            for row in soon:
                row.prefetch(Tile(d, 1))
            h = [row[d].get() for row in self.h]
            add(sums, [row[d] * h[n % BATCH] for n, row in enumerate(rows)])
        sign = constant(code, [-1.0 if with_targets and n < BATCH else 1.0 for n in range(LANES)])
        counted = self.counted([code.value(-1), *ids] if with_targets else ids)
        scores = totals(sums)
        if self.model.tying:
            scores += self.of_outputs(self.model.tying.offsets, ids, with_targets=with_targets)
        gains = sigmoid_with_loss(code, self.scratch, scores, sign, counted, self.batch.rate)
        Row(self.scratch.gains, outputs.start)[0].set(gains)
        if self.model.rates:
            rates = self.of_outputs(self.model.rates, ids, with_targets=with_targets)
            Row(self.scratch.steps, outputs.start)[0].set(gains * rates)

    def of_outputs(self, table: Array, negatives: list[Value], *, with_targets: bool) -> Value:
        """Give each lane the table's entry for its output word."""
        words = [*self.target_ids, *negatives] if with_targets else negatives
        lanes = list(range(BATCH)) if with_targets else []
        lanes += [n for n in range(len(lanes), len(words)) for _ in range(BATCH)]
        return spread([table[word].get() for word in words], lanes + [0] * (LANES - len(lanes)))

    def counted(self, ids: list[Value]) -> Value:
        """The lanes that count: not padding, and not a negative that is the example's own target."""
        examples, outputs = [n % BATCH for n in range(LANES)], [n // BATCH for n in range(LANES)]
        places = constant(self.code, [e if o < len(ids) else BATCH for e, o in zip(examples, outputs, strict=True)])
        return (places < splat(self.size)) & (spread(ids, outputs) != spread(self.target_ids, examples))

    def hidden_gradient(self, tile: Tile) -> list[list[Value]]:
        """dh[e] = sum over o of g[o, e] * w_out[o]"""
        dh = [
            [self.code.variable(gain * x) for x in target.parts(tile)]
            for gain, target in zip(self.gains(0), self.targets, strict=True)
        ]
        with self.code.loop(1, 1 + self.k) as o:
            out = Row(self.model.w_out, self.negative(o)).load(tile)
            for gain, total in zip(self.gains(o), dh, strict=True):
                add(total, out, times=gain)
        return [[part.get() for part in total] for total in dh]

    def update_outputs(self, h: list[list[Value]], tile: Tile) -> None:
        """w_out[o] += o's own rate * sum over e of g[o, e] * h[e]"""
        for gain, part, target in zip(self.steps(0), h, self.targets, strict=True):
            add(target.parts(tile), part, times=gain)
        with self.code.loop(1, 1 + self.k) as o:
            row = Row(self.model.w_out, self.negative(o))
            out = row.load(tile)
            for gain, part in zip(self.steps(o), h, strict=True):
                out = [total + gain * x for total, x in zip(out, part, strict=True)]
            store(row.parts(tile), out)

    def prefetch(self, tile: Tile) -> None:
        """Four input rows of the next piece, and this turn's share of the next draw."""
        model, scratch = self.model, self.scratch
        for e in self.examples:
            Row(model.w_in, scratch.words[scratch.examples[e, CENTRE] + self.batch.reach]).prefetch(tile)
        with self.code.loop(1 + self.k + self.batch.turn, 1 + 2 * self.k, TURNS) as o:
            Row(model.w_out, word := self.negative(o)).prefetch(tile)
            for table in (model.rates, model.tying.offsets) if model.tying else ():
                table[word].prefetch(to_write=False)

    def gains(self, o: Operand) -> list[Value]:
        return [splat(self.scratch.gains[o, e]) for e in range(BATCH)]

    def steps(self, o: Operand) -> list[Value]:
        return [splat(self.scratch.steps[o, e]) for e in range(BATCH)] if self.model.rates else self.gains(o)

    def negative(self, o: Operand) -> Value:
        return self.scratch.negatives[self.batch.draw, o - 1].get()
