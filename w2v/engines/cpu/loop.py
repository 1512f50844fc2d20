"""The training loop of one thread."""

from typing import NamedTuple

import numpy as np

from w2v.engines import Chunk
from w2v.engines.cpu.batch_step import Batch, batch_step, read_loss, start_loss
from w2v.engines.cpu.examples import draw_noise, list_examples, random_bits, subsample
from w2v.engines.cpu.hot_rows import HotRows, merge_copies, rows_due, take_copies
from w2v.engines.cpu.scalar_step import scalar_step
from w2v.engines.cpu.scratch import BATCH, GROUP, Scratch
from w2v.native.compiling import inlined, kernel


class Model(NamedTuple):
    """What all threads share."""

    w_in: np.ndarray
    w_out: np.ndarray
    keep: np.ndarray  # subsampling's threshold for END, and then for each word
    alias: np.ndarray  # the noise distribution
    frozen: np.ndarray
    tiers: np.ndarray  # of the hot rows
    window: int
    skipgram: bool
    scalar: bool  # whether to take scalar steps


@kernel
def train_chunk(model: Model, scratch: Scratch, hot: HotRows, chunk: Chunk) -> tuple[float, int]:
    """Returns the summed loss and the number of examples."""
    loss, examples = 0.0, 0
    for piece in range(len(chunk.pieces)):
        more_loss, more_examples = train_piece(model, scratch, hot, chunk, piece)
        loss, examples = loss + more_loss, examples + more_examples
    return loss, examples


@inlined
def train_piece(model: Model, scratch: Scratch, hot: HotRows, chunk: Chunk, piece: int) -> tuple[float, int]:
    if piece == 0:
        take_copies(model.w_in, hot)
        take_copies(model.w_out, hot)
    words, start, stop = scratch.words, chunk.pieces[piece, 0], chunk.pieces[piece, 1]
    centre, last = subsample(chunk.ids, start, stop, model.keep, model.window, chunk.seed, hot, words)
    loss, examples = 0.0, 0
    while centre < last:  # a wide window may give more examples than the scratch holds
        stream = random_bits(chunk.seed, -1 - piece * len(words) - centre)
        offset = np.int64(stream >> np.uint64(33))
        centre, count = list_examples(words, centre, last, model.window, model.skipgram, offset, scratch.examples)
        loss += _train_examples(model, scratch, hot, count, chunk.rates[piece], stream)
        examples += count
    due = hot.size if piece + 1 == len(chunk.pieces) else rows_due(model.tiers, piece + 1)
    merge_copies(model.w_in, hot, due)
    merge_copies(model.w_out, hot, due)
    return loss, examples


@inlined
def _train_examples(model: Model, scratch: Scratch, hot: HotRows, count: int, rate: float, seed: int) -> float:
    # A batch takes examples that are far apart. Neighbours share contexts, which would meet the same negatives
    # again and again, and that costs accuracy.
    steps = count if model.scalar else (count + BATCH - 1) // BATCH
    k, loss = scratch.negatives.shape[1], 0.0
    start_loss(scratch.loss)
    for group in range(0, steps, GROUP):
        size = min(GROUP, steps - group)
        draw_noise(model.alias, seed, group * k, (size + 1) * k, hot, scratch.noise)
        for n in range(size):
            if model.scalar:
                example, negatives = scratch.examples[group + n], scratch.negatives[n]
                loss += scalar_step(
                    model.w_in, model.w_out, scratch.words, example, negatives, rate, model.frozen, scratch.hidden
                )
            else:
                batch = Batch(first=group + n, stop=count, stride=steps, draw=n)
                batch_step(model.w_in, model.w_out, scratch, batch, rate)
    return loss + read_loss(scratch.loss)
