"""The plain twin of the batches: one example and one output row at a time, as the C tool does it.

It is slower, but stays stable when one word makes up most of the corpus, and it can leave rows frozen.
"""

from contextlib import nullcontext

from w2v.engines.cpu import ordered_contexts
from w2v.engines.cpu.arrays import HIGH, LOW, TARGET, Model, Scratch
from w2v.engines.cpu.examples import context_word
from w2v.engines.cpu.loss import sigmoid_with_loss
from w2v.jit.code import F32, Code, Operand, Value
from w2v.jit.simd import LANES, Row, Tile, add, along_rows, constant, lane, splat, store, totals, zeros

TILE = 8


def scalar_step(code: Code, model: Model, scratch: Scratch, e: Value, rate: Value) -> None:
    """Train example e against the first draw of negatives."""
    h, dh, target = Row(scratch.hidden, 0), Row(scratch.hidden, 1), scratch.examples[e, TARGET].get()

    def add_to(row: Row, other: Row, times: Value) -> None:
        along_rows(code, model.w_in, TILE, lambda tile: add(row.parts(tile), other.parts(tile), times))

    take_h(code, model, scratch, e)
    along_rows(code, model.w_in, TILE, lambda tile: store(dh.parts(tile), [0] * tile.size))
    with code.loop(-1, scratch.negatives.columns) as j:
        word = code.choose(j < 0, target, scratch.negatives[code.max(j, 0)])
        with code.when((j < 0) | (word != target)):
            out, (products,) = Row(model.w_out, word), zeros(code, 1)
            with code.loop(0, h.width) as d:
                products.add(h[d] * out[d])
            sign, first_lane = splat(code.choose(j < 0, -1.0, 1.0)), constant(code, range(LANES)) == 0
            score = totals([products]) + splat(model.tying.offsets[word]) if model.tying else totals([products])
            gain = splat(lane(sigmoid_with_loss(code, scratch, score, sign, first_lane, rate), 0))
            add_to(dh, out, gain)
            with code.when(model.frozen[word, 1] == 0):
                add_to(out, h, gain * splat(model.rates[word]) if model.rates else gain)
    give_dh(code, model, scratch, e)


def take_h(code: Code, model: Model, scratch: Scratch, e: Value, place: Operand = 0) -> None:
    """hidden[place] = the mean of example e's contexts"""
    if model.order:
        return ordered_contexts.mean_of_contexts(code, model, scratch, e, e + 1, place)
    low, high = scratch.examples[e, LOW].get(), scratch.examples[e, HIGH].get()

    def mean(tile: Tile) -> None:
        total, share = zeros(code, tile.size), splat(1 / (high - low).to(F32))
        with code.loop(low, high) as c:
            add(total, Row(model.w_in, context_word(scratch, e, c)).parts(tile), times=share)
        store(Row(scratch.hidden, place).parts(tile), total)

    along_rows(code, model.w_in, TILE, mean)


def give_dh(code: Code, model: Model, scratch: Scratch, e: Value, place: Operand = 1) -> None:
    """w_in[c] += hidden[place], for each of example e's contexts"""
    if model.order:
        return ordered_contexts.update_contexts(code, model, scratch, e, e + 1, place)
    with code.loop(scratch.examples[e, LOW], scratch.examples[e, HIGH]) as c:
        word = context_word(scratch, e, c)
        row, dh, rate = Row(model.w_in, word), Row(scratch.hidden, place), model.rate_of(word)
        with code.when(model.frozen[word, 0] == 0) if model.scalar else nullcontext():
            along_rows(code, model.w_in, TILE, lambda tile: add(row.parts(tile), dh.parts(tile), rate))
