"""These kernels take one step of gradient descent: they are the losses of `layers.py`, in vector registers.

`batch_step` is the usual one, for negative sampling. `scalar_step` is its plain twin, and `tree_step` is for
hierarchical softmax. All three share the loss, which comes first.
"""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from w2v.engines.cpu.arrays import AHEAD, BATCH, CENTRE, HIGH, LOW, TARGET, TURNS, Network, Scratch
from w2v.engines.cpu.contexts import ordered_means, update_ordered
from w2v.engines.cpu.examples import context_word
from w2v.engines.cpu.hot_rows import HotRows, own_row
from w2v.huffman import ROOT
from w2v.jit.code import F32, Array, Code, Operand, Value
from w2v.jit.simd import (
    LANES,
    REGISTERS,
    Row,
    Tile,
    add,
    along_rows,
    constant,
    exp,
    lane,
    splat,
    split_power,
    spread,
    store,
    tiles,
    totals,
    zeros,
)


def sigmoid_with_loss(code: Code, scratch: Scratch, dots: Value, sign: Value, counted: Value, rate: Value) -> Value:
    """Add log(1 + exp(z)) to the loss, where z = sign * dot, and return g = -sign * rate * sigmoid(z).

    The sign is -1 for a target and +1 for a negative. The loss is kept as a product, which saves the logarithms.
    """
    odds = code.choose(counted, exp(code, sign * dots), 0)
    whole, loss = odds + 1, Row(scratch.loss, 0)
    fraction, power = split_power(loss[0] * whole)
    loss[0].set(fraction)
    loss[1].add(power)
    return odds * (sign * splat(rate * -1)) / whole


def start_loss(scratch: Scratch) -> None:
    scratch.loss[0, :LANES], scratch.loss[0, LANES:] = 1, 0


def read_loss(scratch: Scratch) -> float:
    fractions, powers = scratch.loss.reshape(2, LANES).astype(np.float64)
    return float(np.log(fractions.prod()) + powers.sum() * np.log(2))


# Negative sampling, on a batch of four examples
#
# Here e is an example, and o one of its outputs: the target (sign -1) or a negative (sign +1).
#
#     phase              layer                        formula
#     score_outputs      EmbeddingDot.forward         z = sign * (w_out[o]·h[e] + o's offset, if the weights are tied)
#                        SigmoidWithLoss              loss = log(1 + exp(z)),  g[o, e] = -sign * rate * sigmoid(z)
#     hidden_gradient    EmbeddingDot.backward        dh[e] = sum over o of g[o, e] * w_out[o]
#     update_outputs     RowGradient.add_to           w_out[o] += o's own rate * sum over e of g[o, e] * h[e]
#
# In skip-gram, h is a row of w_in, and dh is added to it. In CBOW, dh takes h's place, and the context does the rest.
#
# The four examples have the same negatives, so a negative's row is loaded and stored once for all four. Rows are
# changed one after another, so a repeated id adds up.

BATCH_TILE = 3 if REGISTERS == 16 else 4  # so many vectors of each of the batch's rows stay in registers
SCORED = LANES // BATCH  # outputs whose scores fill one vector. Lane n is for example n % BATCH


class ExampleBatch(NamedTuple):
    """A batch is up to four of examples[first:stop:stride], with the negatives of one draw."""

    first: Operand
    stop: Operand
    stride: Operand
    draw: Operand
    turn: Operand  # how many batches have had this draw before
    rate: Operand
    reach: Operand  # from a word's place to that of a word in the next piece


def batch_step(code: Code, network: Network, scratch: Scratch, batch: ExampleBatch) -> None:
    """Train a batch against its targets and its negatives."""
    step = _BatchStep(code, network, scratch, batch)

    def backward(tile: Tile) -> None:
        step.prefetch(tile)
        dh = step.hidden_gradient(tile)  # from the output rows as they were
        h = [row.load(tile) for row in step.h]
        for e in reversed(range(BATCH)):  # the first comes last, since padding repeats it
            if network.skipgram:
                add(step.h[e].parts(tile), dh[e], times=network.rate_of(step.input_ids[e]))
            else:
                store(step.h[e].parts(tile), dh[e])
        step.update_outputs(h, tile)

    first = min(SCORED, 1 + step.k)
    step.score_outputs(Tile(0, first), with_targets=True)
    tiles(code, first, 1 + step.k, SCORED, step.score_outputs)
    along_rows(code, network.w_out, BATCH_TILE, backward)


class _BatchStep:
    """This class writes the phases of a batch. Output 0 is each example's target, and 1 to k are the negatives."""

    def __init__(self, code: Code, network: Network, scratch: Scratch, batch: ExampleBatch) -> None:
        self.code, self.network, self.scratch, self.batch = code, network, scratch, batch
        self.k, examples = scratch.negatives.columns, scratch.examples
        places = [batch.first + batch.stride * e for e in range(BATCH)]
        # A batch that is not full repeats its first example, with no gain.
        self.examples = [code.choose(place < batch.stop, place, batch.first) for place in places]
        self.size = code.value(sum(place < batch.stop for place in places))
        self.target_ids = [examples[e, TARGET].get() for e in self.examples]
        self.targets = [Row(network.w_out, word) for word in self.target_ids]
        if network.skipgram:
            self.input_ids = [context_word(scratch, e, examples[e, LOW]) for e in self.examples]
            self.h = [Row(network.w_in, word) for word in self.input_ids]
        else:
            self.h = [Row(scratch.hidden, e) for e in self.examples]

    def score_outputs(self, outputs: Tile, *, with_targets: bool = False) -> None:
        """Compute g[o, e] = -sign * rate * sigmoid(sign * w_out[o]·h[e])."""
        code, w_out, ahead = self.code, self.network.w_out, AHEAD if self.network.skipgram else 1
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
        if self.network.tying:
            scores += self.of_outputs(self.network.tying.offsets, ids, with_targets=with_targets)
        gains = sigmoid_with_loss(code, self.scratch, scores, sign, counted, self.batch.rate)
        Row(self.scratch.gains, outputs.start)[0].set(gains)
        if self.network.rates:
            rates = self.of_outputs(self.network.rates, ids, with_targets=with_targets)
            Row(self.scratch.steps, outputs.start)[0].set(gains * rates)

    def of_outputs(self, table: Array, negatives: list[Value], *, with_targets: bool) -> Value:
        """Give each lane the table's entry for its output word."""
        words = [*self.target_ids, *negatives] if with_targets else negatives
        lanes = list(range(BATCH)) if with_targets else []
        lanes += [n for n in range(len(lanes), len(words)) for _ in range(BATCH)]
        return spread([table[word].get() for word in words], lanes + [0] * (LANES - len(lanes)))

    def counted(self, ids: list[Value]) -> Value:
        """Return which lanes count: not padding, and not a negative that is the example's own target."""
        examples, outputs = [n % BATCH for n in range(LANES)], [n // BATCH for n in range(LANES)]
        places = constant(self.code, [e if o < len(ids) else BATCH for e, o in zip(examples, outputs, strict=True)])
        return (places < splat(self.size)) & (spread(ids, outputs) != spread(self.target_ids, examples))

    def hidden_gradient(self, tile: Tile) -> list[list[Value]]:
        """Return dh[e] = sum over o of g[o, e] * w_out[o]."""
        dh = [
            [self.code.variable(gain * x) for x in target.parts(tile)]
            for gain, target in zip(self.gains(0), self.targets, strict=True)
        ]
        with self.code.loop(1, 1 + self.k) as o:
            out = Row(self.network.w_out, self.negative(o)).load(tile)
            for gain, total in zip(self.gains(o), dh, strict=True):
                add(total, out, times=gain)
        return [[part.get() for part in total] for total in dh]

    def update_outputs(self, h: list[list[Value]], tile: Tile) -> None:
        """Add to w_out[o] its own rate times the sum over e of g[o, e] * h[e]."""
        for gain, part, target in zip(self.steps(0), h, self.targets, strict=True):
            add(target.parts(tile), part, times=gain)
        with self.code.loop(1, 1 + self.k) as o:
            row = Row(self.network.w_out, self.negative(o))
            out = row.load(tile)
            for gain, part in zip(self.steps(o), h, strict=True):
                out = [total + gain * x for total, x in zip(out, part, strict=True)]
            store(row.parts(tile), out)

    def prefetch(self, tile: Tile) -> None:
        """Prefetch four input rows of the next piece, and this turn's share of the next draw."""
        network, scratch = self.network, self.scratch
        for e in self.examples:
            Row(network.w_in, scratch.words[scratch.examples[e, CENTRE] + self.batch.reach]).prefetch(tile)
        with self.code.loop(1 + self.k + self.batch.turn, 1 + 2 * self.k, TURNS) as o:
            Row(network.w_out, word := self.negative(o)).prefetch(tile)
            for table in (network.rates, network.tying.offsets) if network.tying else ():
                table[word].prefetch(to_write=False)

    def gains(self, o: Operand) -> list[Value]:
        return [splat(self.scratch.gains[o, e]) for e in range(BATCH)]

    def steps(self, o: Operand) -> list[Value]:
        return [splat(self.scratch.steps[o, e]) for e in range(BATCH)] if self.network.rates else self.gains(o)

    def negative(self, o: Operand) -> Value:
        return self.scratch.negatives[self.batch.draw, o - 1].get()


# Negative sampling, on one example and one output row at a time, as the C tool does it
#
# It is slower, but stays stable when one word makes up most of the corpus, and it can leave rows frozen.

SCALAR_TILE = 8


def scalar_step(code: Code, network: Network, scratch: Scratch, e: Value, rate: Value) -> None:
    """Train example e against the first draw of negatives."""
    h, dh, target = Row(scratch.hidden, 0), Row(scratch.hidden, 1), scratch.examples[e, TARGET].get()

    def add_to(row: Row, other: Row, times: Value) -> None:
        along_rows(code, network.w_in, SCALAR_TILE, lambda tile: add(row.parts(tile), other.parts(tile), times))

    load_hidden(code, network, scratch, e)
    along_rows(code, network.w_in, SCALAR_TILE, lambda tile: store(dh.parts(tile), [0] * tile.size))
    with code.loop(-1, scratch.negatives.columns) as j:
        word = code.choose(j < 0, target, scratch.negatives[code.max(j, 0)])
        with code.when((j < 0) | (word != target)):
            out, (products,) = Row(network.w_out, word), zeros(code, 1)
            with code.loop(0, h.width) as d:
                products.add(h[d] * out[d])
            sign, first_lane = splat(code.choose(j < 0, -1.0, 1.0)), constant(code, range(LANES)) == 0
            score = totals([products]) + splat(network.tying.offsets[word]) if network.tying else totals([products])
            gain = splat(lane(sigmoid_with_loss(code, scratch, score, sign, first_lane, rate), 0))
            add_to(dh, out, gain)
            with code.when(network.frozen[word, 1] == 0):
                add_to(out, h, gain * splat(network.rates[word]) if network.rates else gain)
    update_inputs(code, network, scratch, e)


def load_hidden(code: Code, network: Network, scratch: Scratch, e: Value, place: Operand = 0) -> None:
    """Set hidden[place] to h, the mean of example e's contexts."""
    if network.order:
        return ordered_means(code, network, scratch, e, e + 1, place)
    low, high = scratch.examples[e, LOW].get(), scratch.examples[e, HIGH].get()

    def mean(tile: Tile) -> None:
        total, share = zeros(code, tile.size), splat(1 / (high - low).to(F32))
        with code.loop(low, high) as c:
            add(total, Row(network.w_in, context_word(scratch, e, c)).parts(tile), times=share)
        store(Row(scratch.hidden, place).parts(tile), total)

    along_rows(code, network.w_in, SCALAR_TILE, mean)


def update_inputs(code: Code, network: Network, scratch: Scratch, e: Value, place: Operand = 1) -> None:
    """Add dh, which is in hidden[place], to the row of w_in of each of example e's contexts."""
    if network.order:
        return update_ordered(code, network, scratch, e, e + 1, place)
    with code.loop(scratch.examples[e, LOW], scratch.examples[e, HIGH]) as c:
        word = context_word(scratch, e, c)
        row, dh, rate = Row(network.w_in, word), Row(scratch.hidden, place), network.rate_of(word)
        with code.when(network.frozen[word, 0] == 0) if network.scalar else nullcontext():
            along_rows(code, network.w_in, SCALAR_TILE, lambda tile: add(row.parts(tile), dh.parts(tile), rate))


# Hierarchical softmax, on one example
#
# Here n is a node on the path from the target to the root, with sign -1 if the path takes its branch 0, and else +1.
#
#     phase          layer                    formula
#     score_nodes    EmbeddingDot.forward     z = sign * w_tree[n]·h
#                    SigmoidWithLoss          loss = log(1 + exp(z)),  g[n] = -sign * rate * sigmoid(z)
#     backward       EmbeddingDot.backward    dh = sum over n of g[n] * w_tree[n]
#                    RowGradient.add_to       w_tree[n] += g[n] * h
#
# No node is twice on a path, so all are scored at once. Examples go one at a time, since every one moves the root.

_RARE_LEVELS = 4  # the nodes above these are busy enough to stay in the cache


def tree_step(code: Code, network: Network, scratch: Scratch, hot: HotRows, e: Value, rate: Value) -> None:
    """Train example e against the nodes on its target's path."""
    w_tree, path, h, dh = network.tree.w_tree, scratch.path, Row(scratch.hidden, 0), Row(scratch.hidden, 1)

    def backward(tile: Tile) -> None:
        h_parts, total = h.load(tile), zeros(code, tile.size)
        with code.loop(0, depth) as n:
            gain, row = splat(path.gains[n]), Row(w_tree, path.nodes[n])
            add(total, row.load(tile), times=gain)
            add(row.parts(tile), h_parts, times=gain)
        store(dh.parts(tile), total)

    depth = _list_path(code, network, scratch, hot, scratch.examples[e, TARGET].get())
    _prefetch_path(code, network, scratch, e)
    load_hidden(code, network, scratch, e)
    _score_nodes(code, network, scratch, depth, rate)
    along_rows(code, w_tree, (REGISTERS - 3) // 2, backward)
    update_inputs(code, network, scratch, e)


def _list_path(code: Code, network: Network, scratch: Scratch, hot: HotRows, target: Value) -> Value:
    """List the path's rows, with their signs where their gains will be. Return how many there are."""
    link, depth = code.variable(network.tree.leaves[target]), code.variable(0)
    with code.as_long_as(lambda: link != ROOT):
        scratch.path.nodes[depth], scratch.path.gains[depth] = own_row(link >> 1, hot), (link & 1) * 2 - 1
        link.set(network.tree.inner[link >> 1])
        depth.add(1)
    return depth.get()


def _prefetch_path(code: Code, network: Network, scratch: Scratch, e: Value) -> None:
    """Prefetch the lowest nodes of a target that comes soon, and an input row."""
    examples, soon = scratch.examples, e + (AHEAD if network.skipgram else 2)
    with code.when(examples[soon, CENTRE] != examples[soon - 1, CENTRE]):
        rows = [Row(network.w_in, scratch.words[examples[e, CENTRE] + network.window + 2])]
        link = network.tree.leaves[examples[soon, TARGET]].get()
        for _ in range(_RARE_LEVELS):
            rows.append(Row(network.tree.w_tree, link >> 1))
            link = code.max(network.tree.inner[link >> 1].get(), 0)
        for row in rows:
            along_rows(code, network.w_in, 8, row.prefetch)


def _score_nodes(code: Code, network: Network, scratch: Scratch, depth: Value, rate: Value) -> None:
    path, h = scratch.path, Row(scratch.hidden, 0)
    with code.loop(0, depth, LANES) as first:
        with code.loop(first, code.min(first + LANES, depth)) as n:
            row, (total,) = Row(network.tree.w_tree, path.nodes[n]), zeros(code, 1)
            along_rows(code, scratch.hidden, 8, lambda t: add([total] * t.size, _products(row, h, t)))
            Row(path.products, n - first)[0].set(total)
        dots = totals([Row(path.products, n)[0].get() for n in range(LANES)])
        gains, counted = Row(path.gains, first // LANES)[0], constant(code, range(LANES)) < splat(depth - first)
        gains.set(sigmoid_with_loss(code, scratch, dots, gains.get(), counted, rate))


def _products(a: Row, b: Row, tile: Tile) -> list[Value]:
    return [x * y for x, y in zip(a.parts(tile), b.parts(tile), strict=True)]
