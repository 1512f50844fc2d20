"""The training loop of one thread."""

from typing import Any

from w2v.engines.cpu.arrays import Model, Scratch
from w2v.engines.cpu.batches import draws_for, train_cbow, train_skipgram
from w2v.engines.cpu.examples import draw_noise, first_place, list_examples, random_bits, subsample
from w2v.engines.cpu.hot_rows import HotRows, merge_copies, rows_due, take_copies
from w2v.engines.cpu.scalar_step import scalar_step
from w2v.engines.cpu.tree_step import tree_step
from w2v.jit.code import Code, Value
from w2v.jit.simd import Row
from w2v.jit.tracing import traced


@traced
def train_pieces(
    code: Code, model: Model, scratch: Scratch, hot: HotRows, hot_nodes: HotRows, chunk: Any, first: Value, stop: Value
) -> Value:
    """Train these of a Chunk's pieces, which must come in order. Returns the number of examples.

    With a `stop` of -1, it trains nothing, and merges all its copies for good.
    """
    words, pieces, examples = scratch.words, chunk.pieces, code.variable(0)
    shared, age = _shared(model, scratch, hot, hot_nodes), scratch.age[0]
    with code.when(age == 0):
        for w, copies, _ in shared:
            take_copies(code, w, copies)
    with code.loop(first - (first == 0), stop) as piece:
        # Each piece is subsampled a turn early, into the other half, so that its rows can be fetched meanwhile.
        here, there = (words.rows // 2 * (n & 1) for n in (piece, piece + 1))
        with code.when(piece + 1 < pieces.rows):
            start, end = pieces[piece + 1, 0].get(), pieces[piece + 1, 1].get()
            subsample(code, model, words, hot, chunk.ids, start, end, random_bits(chunk.seed, start), there)
        with code.when(piece >= 0):
            centre, last = code.variable(first_place(model, here)), words[here].get()
            with code.as_long_as(lambda: centre < last):  # a wide window may give more examples than the list holds
                seed = random_bits(chunk.seed, -1 - piece * words.rows - centre)
                count = list_examples(code, model, scratch, centre, last, seed >> 33)
                rate = chunk.rates[piece].get()
                if model.tree:
                    with code.loop(0, count) as e:
                        tree_step(code, model, scratch, hot_nodes, e, rate)
                if scratch.negatives.columns:
                    with code.when(count > 0):
                        train_with_negatives(code, model, scratch, hot, count, rate, seed, there - here)
                examples.add(count)
            age.add(1)
            for w, copies, tiers in shared:
                merge_copies(code, w, copies, rows_due(code, tiers, age.get()), Row(scratch.hidden, 0))
    with code.when(stop < 0):
        for w, copies, _ in shared:
            merge_copies(code, w, copies, copies.size, Row(scratch.hidden, 0))
        age.set(0)
    return examples


def _shared(model: Model, scratch: Scratch, hot: HotRows, hot_nodes: HotRows) -> list[tuple[Any, HotRows, Any]]:
    """Each matrix, with this thread's copies and their tiers."""
    shared = [(model.w_in, hot, model.tiers)]
    if scratch.negatives.columns:
        shared.append((model.w_out, hot, model.tiers))
    if model.tree:
        shared.append((model.tree.w_tree, hot_nodes, model.tree.tiers))
    return shared


def train_with_negatives(
    code: Code, model: Model, scratch: Scratch, hot: HotRows, count: Value, rate: Value, seed: Value, reach: Value
) -> None:
    k = scratch.negatives.columns
    if model.scalar:
        with code.loop(0, count) as e:
            draw_noise(code, model.alias, hot, random_bits(seed, e), k, scratch.negatives)
            scalar_step(code, model, scratch, e, rate)
    else:
        draw_noise(code, model.alias, hot, seed, draws_for(count) * k, scratch.negatives)
        (train_skipgram if model.skipgram else train_cbow)(code, model, scratch, count, rate, reach)
