"""The training loop of one thread."""

from typing import Any

from w2v.engines.cpu.arrays import Model, Scratch
from w2v.engines.cpu.batches import draws_for, train_cbow, train_skipgram
from w2v.engines.cpu.examples import draw_noise, first_place, list_examples, random_bits, subsample
from w2v.engines.cpu.hot_rows import HotRows, merge_copies, rows_due, take_copies
from w2v.engines.cpu.scalar_step import scalar_step
from w2v.native.code import Code, Value
from w2v.native.simd import Row
from w2v.native.tracing import traced


@traced
def train_pieces(
    code: Code, model: Model, scratch: Scratch, hot: HotRows, chunk: Any, first: Value, stop: Value
) -> Value:
    """Train these of a Chunk's pieces, which must come in order. Returns the number of examples."""
    words, pieces, examples = scratch.words, chunk.pieces, code.variable(0)
    with code.when(first == 0):
        for w in (model.w_in, model.w_out):
            take_copies(code, w, hot)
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
                with code.when(count > 0):
                    train_examples(code, model, scratch, hot, count, chunk.rates[piece].get(), seed, there - here)
                examples.add(count)
            due = code.choose(piece + 1 == pieces.rows, hot.size, rows_due(code, model.tiers, piece + 1))
            for w in (model.w_in, model.w_out):
                merge_copies(code, w, hot, due, Row(scratch.hidden, 0))
    return examples


def train_examples(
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
