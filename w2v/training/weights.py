"""This module makes the weights that a fresh run starts from, and the vectors that it ends with."""

from typing import Any

import numpy as np

from w2v.corpus.vocabulary import Vocabulary
from w2v.engines.sampling import word_rates
from w2v.engines.task import Task
from w2v.model.matrices import Computed
from w2v.model.model import Model, Tying
from w2v.training.presets import USUAL_DIM, smallness_of

OUTPUT_WEIGHT = 2  # of w_out beside w_in, with an ordered context
SIDE_WEIGHT = 0.68  # of the one-sided dimensions beside the wide ones, with tied weights. Less over 100 dimensions
CENTRE_POWER = 0.5
LENGTH_POWER = 0.25
_ROWS = 1 << 10


def randomize(w_in: np.ndarray, seed: int, start_range: float | None = None) -> None:
    """Fill w_in uniformly within ±start_range, or else ±1/dim. The other matrices start at zero."""
    random = np.random.default_rng(seed)
    for start in range(0, len(w_in), _ROWS):
        rows = w_in[start : start + _ROWS]
        uniform = 2 * random.random(rows.shape, np.float32) - 1
        rows[:] = uniform / rows.shape[1] if start_range is None else uniform * start_range


def trained(vocabulary: Vocabulary, task: Task, weights: dict[str, np.ndarray], /, **facts: Any) -> Model:
    """Return the model of a fresh run. Its vectors are made late, so that saving it needs no further matrix."""
    w_in = weights["w_in"]
    facts |= {"w_tree": weights.get("w_tree"), "tree": task.tree}
    if task.settings.tied:
        tying = tying_of(task, w_in, vocabulary.counts)
        vectors: Any = Computed(w_in.shape, lambda start, stop: tying.vectors(w_in[start:stop], slice(start, stop)))
        return Model(vocabulary.words, vectors, vocabulary.counts, tying=tying, **facts)
    if task.settings.vectors == "input":
        vectors = Computed(w_in.shape, lambda start, stop: w_in[start:stop])
        return Model(vocabulary.words, vectors, vocabulary.counts, w_out=weights.get("w_out"), **facts)
    w_out, mix = weights["w_out"], output_mix(task)
    mean_in, mean_out = (w.mean(axis=0, dtype=np.float64) for w in (w_in, w_out))
    centre = np.float32(mean_in + mix * mean_out if len(w_in) > 1 else 0)
    vectors = combined(task, w_in, w_out, vocabulary.counts, centre)
    return Model(vocabulary.words, vectors, vocabulary.counts, w_in=w_in, w_out=w_out, **facts)


def tying_of(task: Task, w: np.ndarray, counts: np.ndarray) -> Tying:
    """Choose how tied weights become vectors. For `input` vectors, they stay as they are.

    Otherwise the mean is taken off, in which a word counts by the root of its count, or in a small corpus, by less.
    The one-sided dimensions tell of grammar, and are played down, so that neighbours are chiefly those of meaning.
    """
    centre, columns = np.zeros(w.shape[1], np.float32), np.ones(w.shape[1], np.float32)
    if task.settings.vectors == "input":
        return Tying(centre, columns, np.ones(len(w), np.float32))
    if len(w) > 1:
        shares = counts ** (CENTRE_POWER / smallness_of(counts) ** 0.3)
        centre = np.einsum("w,wd->d", (shares / shares.sum()).astype(np.float32), w)
    if task.fading:
        columns[: 2 * task.fading.side] = SIDE_WEIGHT * min(USUAL_DIM / w.shape[1], 1) ** 0.12
    return Tying(centre, columns, lengths(task, counts)[:, 0])


def output_mix(task: Task) -> np.ndarray:
    """Return how much of w_out a combined vector has, in each dimension.

    In a wide one, a word's two rows tell of the same contexts. In a one-sided one, w_in tells what follows the word and
    w_out what comes before it, so their sum would make neighbours of words that merely stand side by side.
    """
    mix = np.ones(task.settings.dim, np.float32)
    if task.fading:
        mix[:], mix[: 2 * task.fading.side] = OUTPUT_WEIGHT, 0
    return mix


def lengths(task: Task, counts: np.ndarray) -> np.ndarray:  # -> (words, 1)
    """Return what each combined vector is multiplied by. No cosine changes, but the mean of a text's words does.

    The one-sided dimensions make the commonest words long, so that they would drown the words that carry its meaning.
    """
    return word_rates(counts, LENGTH_POWER if task.fading else 0)[:, None]


def combined(task: Task, w_in: np.ndarray, w_out: np.ndarray, counts: np.ndarray, centre: Any) -> Computed:
    """Return the input plus the output vectors, less their `centre`."""
    mix, scale = output_mix(task), lengths(task, counts)

    def rows(start: int, stop: int) -> np.ndarray:
        return scale[start:stop] * (w_in[start:stop] + mix * w_out[start:stop] - centre)

    return Computed(w_in.shape, rows)
