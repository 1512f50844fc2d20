"""This module fits the recommender's vectors to sequences, by running the kernel of `descent` on threads."""

import math
from collections.abc import Callable

import numpy as np

from w2v.corpus.sequences import Sequences
from w2v.jit.simd import aligned
from w2v.recommend.descent import BATCH, Events, Scratch, Steps, Table, Weights, descend
from w2v.support.threads import in_parallel

DIM = 64
NEGATIVES = 192  # random items in each batch, beside its targets
RATE, BIAS_RATE, DROPPED = 1.0, 0.1, 0.3
FIRST_LENGTH = 0.3  # of each vector, which starts in a random direction
EPOCHS, FEWEST_EPOCHS = 8, 3
FEWEST_BATCHES = 16  # in an epoch. A tiny log is gone through several times
MOST_EXAMPLES = 15_000_000  # in all the epochs together, before there are fewer
POWER = 0.8  # by which an item fades with its distance
_RUN = 1 << 8  # batches


def fades(in_order: bool) -> np.ndarray:
    """Return the weight of a history's last item, of the one before it, and so on. In a basket, all count alike."""
    return (np.arange(1, 21) ** -POWER if in_order else np.ones(100)).astype(np.float32)


def fit(
    log: Sequences, items: int, dim: int, seed: int, threads: int, advance: Callable[[float], object], *, in_order: bool
) -> Weights:
    """Learn to foretell each item from those before it. Baskets are shuffled anew for each epoch."""
    random, places = np.random.default_rng(seed), log.places()
    w = Weights(*(Table(rows, np.ones(items, np.float32)) for rows in _first_weights(items, dim, random)))
    targets = np.flatnonzero(places)
    per_epoch = max(math.ceil(len(targets) / BATCH), FEWEST_BATCHES)
    epochs = int(np.clip(MOST_EXAMPLES // max(len(targets), 1), FEWEST_EPOCHS, EPOCHS))

    def train(job: tuple[np.ndarray, Events, int]) -> None:
        batches, events, own_seed = job
        negatives = np.random.default_rng(own_seed).integers(items, size=(len(batches), NEGATIVES), dtype=np.int32)
        steps = Steps(RATE, BIAS_RATE, round(1024 * DROPPED), own_seed)
        descend(
            batches, np.hstack([events.items[batches], negatives]), events, w, Scratch.of(BATCH + NEGATIVES, dim), steps
        )
        advance(len(batches) / per_epoch / epochs)

    for _ in range(epochs if len(targets) else 0):  # a trial on sequences of two has none
        shown = (log if in_order else log.shuffled(random)).items
        drawn = NEGATIVES / items + BATCH * np.bincount(shown[targets], minlength=items) / len(targets)
        events = Events(shown, places, fades(in_order), -np.log(drawn).astype(np.float32))
        batches = np.resize(random.permutation(targets), (per_epoch, BATCH))
        jobs = [(batches[at : at + _RUN], events, int(random.integers(2**62))) for at in range(0, len(batches), _RUN)]
        in_parallel(train, jobs, threads)
    return w


def _first_weights(items: int, dim: int, random: np.random.Generator) -> list[np.ndarray]:
    matrices = [aligned(items, dim), aligned(items, dim)]
    for matrix in matrices:
        matrix[:, :dim] = random.standard_normal((items, dim), np.float32) * (FIRST_LENGTH / dim**0.5)
    return [*matrices, np.zeros(items, np.float32)]
