"""The plain twin of the batches: one example and one output row at a time, as the C tool does it.

It is slower, but stays stable when one word makes up most of the corpus, and it can leave rows frozen.
"""

from w2v.engines.cpu.arrays import HIGH, LOW, TARGET, Model, Scratch
from w2v.engines.cpu.examples import context_word
from w2v.engines.cpu.loss import sigmoid_with_loss
from w2v.native.code import F32, Code, Value
from w2v.native.simd import LANES, Row, constant, lane, splat, store, totals, zeros


def scalar_step(code: Code, model: Model, scratch: Scratch, e: Value, rate: Value) -> None:
    """Train example e against the first draw of negatives."""

    def add_to(row: Row, other: Row, times: Value) -> None:
        factor = splat(times)
        with code.loop(0, row.width) as d:
            row[d].add(factor * other[d])

    h, dh = Row(scratch.hidden, 0), Row(scratch.hidden, 1)
    target, low, high = (scratch.examples[e, column].get() for column in (TARGET, LOW, HIGH))
    with code.loop(0, h.width) as d:
        store([h[d], dh[d]], [0, 0])
    with code.loop(low, high) as c:
        add_to(h, Row(model.w_in, context_word(scratch, e, c)), 1 / (high - low).to(F32))
    with code.loop(-1, scratch.negatives.columns) as j:
        word = code.choose(j < 0, target, scratch.negatives[code.max(j, 0)])
        with code.when((j < 0) | (word != target)):
            out, (products,) = Row(model.w_out, word), zeros(code, 1)
            with code.loop(0, h.width) as d:
                products.add(h[d] * out[d])
            sign, first_lane = splat(code.choose(j < 0, -1.0, 1.0)), constant(code, range(LANES)) == 0
            gain = lane(sigmoid_with_loss(code, scratch, totals([products]), sign, first_lane, rate), 0)
            add_to(dh, out, gain)
            with code.when(model.frozen[word, 1] == 0):
                add_to(out, h, gain)
    with code.loop(low, high) as c:
        word = context_word(scratch, e, c)
        with code.when(model.frozen[word, 0] == 0):
            add_to(Row(model.w_in, word), dh, code.value(1.0))
