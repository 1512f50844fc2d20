"""Hierarchical softmax for one example: `HierarchicalSoftmaxLoss` of `layers.py`, in vector registers.

Here n is a node on the path from the target to the root, with sign -1 if the path takes its branch 0, and else +1.

    phase          layer                    formula
    score_nodes    EmbeddingDot.forward     z = sign * w_tree[n]·h
                   SigmoidWithLoss          loss = log(1 + exp(z)),  g[n] = -sign * rate * sigmoid(z)
    backward       EmbeddingDot.backward    dh = sum over n of g[n] * w_tree[n]
                   RowGradient.add_to       w_tree[n] += g[n] * h

No node is twice on a path, so all are scored at once. Examples go one at a time, since every one moves the root.
"""

from w2v.engines.cpu.arrays import AHEAD, CENTRE, TARGET, Model, Scratch
from w2v.engines.cpu.hot_rows import HotRows, own_row
from w2v.engines.cpu.loss import sigmoid_with_loss
from w2v.engines.cpu.scalar_step import give_dh, take_h
from w2v.huffman import ROOT
from w2v.jit.code import Code, Value
from w2v.jit.simd import LANES, REGISTERS, Row, Tile, add, along_rows, constant, splat, store, totals, zeros

_RARE_LEVELS = 4  # the nodes above these are busy enough to stay in the cache


def tree_step(code: Code, model: Model, scratch: Scratch, hot: HotRows, e: Value, rate: Value) -> None:
    w_tree, path, h, dh = model.tree.w_tree, scratch.path, Row(scratch.hidden, 0), Row(scratch.hidden, 1)

    def backward(tile: Tile) -> None:
        h_parts, total = h.load(tile), zeros(code, tile.size)
        with code.loop(0, depth) as n:
            gain, row = splat(path.gains[n]), Row(w_tree, path.nodes[n])
            add(total, row.load(tile), times=gain)
            add(row.parts(tile), h_parts, times=gain)
        store(dh.parts(tile), total)

    depth = _climb(code, model, scratch, hot, scratch.examples[e, TARGET].get())
    _prefetch(code, model, scratch, e)
    take_h(code, model, scratch, e)
    _score_nodes(code, model, scratch, depth, rate)
    along_rows(code, w_tree, (REGISTERS - 3) // 2, backward)
    give_dh(code, model, scratch, e)


def _climb(code: Code, model: Model, scratch: Scratch, hot: HotRows, target: Value) -> Value:
    """List the path's rows, with their signs where their gains will be. Returns how many there are."""
    link, depth = code.variable(model.tree.leaves[target]), code.variable(0)
    with code.as_long_as(lambda: link != ROOT):
        scratch.path.nodes[depth], scratch.path.gains[depth] = own_row(link >> 1, hot), (link & 1) * 2 - 1
        link.set(model.tree.inner[link >> 1])
        depth.add(1)
    return depth.get()


def _prefetch(code: Code, model: Model, scratch: Scratch, e: Value) -> None:
    """The lowest nodes of a target that is soon to come, and an input row."""
    examples, soon = scratch.examples, e + (AHEAD if model.skipgram else 2)
    with code.when(examples[soon, CENTRE] != examples[soon - 1, CENTRE]):
        rows = [Row(model.w_in, scratch.words[examples[e, CENTRE] + model.window + 2])]
        link = model.tree.leaves[examples[soon, TARGET]].get()
        for _ in range(_RARE_LEVELS):
            rows.append(Row(model.tree.w_tree, link >> 1))
            link = code.max(model.tree.inner[link >> 1].get(), 0)
        for row in rows:
            along_rows(code, model.w_in, 8, row.prefetch)


def _score_nodes(code: Code, model: Model, scratch: Scratch, depth: Value, rate: Value) -> None:
    path, h = scratch.path, Row(scratch.hidden, 0)
    with code.loop(0, depth, LANES) as first:
        with code.loop(first, code.min(first + LANES, depth)) as n:
            row, (total,) = Row(model.tree.w_tree, path.nodes[n]), zeros(code, 1)
            along_rows(code, scratch.hidden, 8, lambda t: add([total] * t.size, _products(row, h, t)))
            Row(path.products, n - first)[0].set(total)
        dots = totals([Row(path.products, n)[0].get() for n in range(LANES)])
        gains, counted = Row(path.gains, first // LANES)[0], constant(code, range(LANES)) < splat(depth - first)
        gains.set(sigmoid_with_loss(code, scratch, dots, gains.get(), counted, rate))


def _products(a: Row, b: Row, tile: Tile) -> list[Value]:
    return [x * y for x, y in zip(a.parts(tile), b.parts(tile), strict=True)]
