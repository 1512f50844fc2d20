"""The training loop of one thread."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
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
    with (
        own_copies(code, model, scratch, hot, hot_nodes, for_good=stop < 0) as end_piece,
        code.loop(first - (first == 0), stop) as piece,
    ):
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
                batches = partial(train_skipgram if model.skipgram else train_cbow, reach=there - here)
                train_examples(code, model, scratch, hot, hot_nodes, count, chunk.rates[piece].get(), seed, batches)
                examples.add(count)
            end_piece()
    return examples


@contextmanager
def own_copies(
    code: Code, model: Model, scratch: Scratch, hot: HotRows, hot_nodes: HotRows, *, for_good: Value
) -> Iterator[Callable[[], None]]:
    """This thread's copies of the hot rows. It gives what must follow each piece: the merge of those that are due."""
    shared, age = [(model.w_in, hot, model.tiers)], scratch.age[0]
    if scratch.negatives.columns and not model.tying:  # or else one copy of a row serves both of its roles
        shared.append((model.w_out, hot, model.tiers))
    if model.tree:
        shared.append((model.tree.w_tree, hot_nodes, model.tree.tiers))

    def end_piece() -> None:
        age.add(1)
        for w, copies, tiers in shared:
            merge_copies(code, w, copies, rows_due(code, tiers, age.get()), Row(scratch.hidden, 0))

    with code.when(age == 0):
        for w, copies, _ in shared:
            take_copies(code, w, copies)
    yield end_piece
    with code.when(for_good):
        for w, copies, _ in shared:
            merge_copies(code, w, copies, copies.size, Row(scratch.hidden, 0))
        age.set(0)


def train_examples(
    code: Code,
    model: Model,
    scratch: Scratch,
    hot: HotRows,
    hot_nodes: HotRows,
    count: Value,
    rate: Value,
    seed: Value,
    in_batches: Callable[[Code, Model, Scratch, Value, Value], None],
) -> None:
    """Those that are listed in `scratch`: against the tree, and then against negatives."""
    k = scratch.negatives.columns
    if model.tree:
        with code.loop(0, count) as e:
            tree_step(code, model, scratch, hot_nodes, e, rate)
    if k and model.scalar:
        with code.loop(0, count) as e:
            draw_noise(code, model.alias, hot, random_bits(seed, e), k, scratch.negatives)
            scalar_step(code, model, scratch, e, rate)
    elif k:
        with code.when(count > 0):
            draw_noise(code, model.alias, hot, seed, draws_for(count) * k, scratch.negatives)
            in_batches(code, model, scratch, count, rate)
