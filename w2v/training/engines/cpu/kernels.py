"""The training loop of one thread. It allocates nothing: its arrays are passed in."""

from typing import NamedTuple

import numpy as np

from w2v.compiling import helper, inlined, kernel
from w2v.training.engines.cpu.careful import careful_step
from w2v.training.engines.cpu.examples import draw_noise, list_examples, random_bits, subsample
from w2v.training.engines.cpu.sharing import merge_copies, rows_due, take_copies
from w2v.training.engines.cpu.simd import LANES, aligned
from w2v.training.engines.cpu.step import AHEAD, BATCH, step
from w2v.training.schedule import PIECE

GROUP = 64  # batches whose noise words are drawn together


class Model(NamedTuple):
    w_in: np.ndarray
    w_out: np.ndarray
    keep: np.ndarray
    alias: np.ndarray
    frozen: np.ndarray
    tiers: np.ndarray
    window: int
    skipgram: bool


class Room(NamedTuple):
    """One thread's working arrays."""

    words: np.ndarray
    examples: np.ndarray
    negatives: np.ndarray
    noise: np.ndarray  # `negatives`, flat
    hidden: np.ndarray
    gains: np.ndarray
    loss: np.ndarray

    @classmethod
    def of(cls, dim: int, window: int, negatives: int) -> "Room":
        words = np.zeros(PIECE + 2 * window + 2 * LANES, np.int32)
        examples = np.zeros((8 * PIECE + 2 * window + AHEAD, 4), np.int32)[:-AHEAD]
        drawn = np.zeros((GROUP + 1, negatives), np.int32)
        gains, loss = aligned(1, BATCH * (negatives + 2)), aligned(1, 2 * LANES)
        return cls(words, examples, drawn, drawn.ravel(), aligned(2 * BATCH, dim), gains, loss)


@kernel
def train_pieces(
    model: Model, room: Room, own: tuple, ids: np.ndarray, pieces: np.ndarray, rates: np.ndarray, seed: int, part: tuple
) -> tuple[float, int]:
    """Train pieces[part[0]:part[1]] of a chunk. Returns the summed loss and the number of examples."""
    loss, total = 0.0, 0
    if part[0] == 0:
        take_copies(model.w_in, own)
        take_copies(model.w_out, own)
    for p in range(part[0], part[1]):
        centre, last = subsample(ids, pieces[p, 0], pieces[p, 1], model.keep, model.window, seed, own, room.words)
        while centre < last:
            stream = random_bits(seed, -1 - p * len(room.words) - centre)
            offset = np.int64(stream >> np.uint64(33))
            centre, count = list_examples(room.words, centre, last, model.window, model.skipgram, offset, room.examples)
            loss += _train_examples(model, room, own, count, rates[p], stream, part[2])
            total += count
        due = own[0] if p + 1 == len(pieces) else rows_due(model.tiers, p + 1)
        merge_copies(model.w_in, own, due)
        merge_copies(model.w_out, own, due)
    return loss, total


@inlined
def _train_examples(model: Model, room: Room, own: tuple, count: int, rate: float, seed: int, careful: bool) -> float:
    # A batch takes examples that are far apart. Neighbours share contexts, which would meet the same negatives
    # again and again, and that costs accuracy.
    stride = count if careful else (count + BATCH - 1) // BATCH
    k, loss = room.negatives.shape[1], 0.0
    start_loss(room.loss)
    for group in range(0, stride, GROUP):
        size = min(GROUP, stride - group)
        draw_noise(model.alias, seed, group * k, (size + 1) * k, own, room.noise)  # and the next group's first
        for n in range(size):
            if careful:
                example, negatives = room.examples[group + n], room.negatives[n]
                loss += careful_step(
                    model.w_in, model.w_out, room.words, example, negatives, rate, model.frozen, room.hidden
                )
            else:
                picks, work = (group + n, stride, count, n), (room.hidden, room.gains, room.loss)
                step(model.w_in, model.w_out, room.words, room.examples, picks, room.negatives, rate, work)
    return loss + read_loss(room.loss)


@helper
def start_loss(product: np.ndarray) -> None:
    for lane in range(LANES):
        product[0, lane], product[0, LANES + lane] = 1, 0


@helper
def read_loss(product: np.ndarray) -> float:
    fraction, power = 1.0, 0.0
    for lane in range(LANES):
        fraction, power = fraction * product[0, lane], power + product[0, LANES + lane]
    return np.log(fraction) + power * np.log(2.0)
