"""This module fits the classifier's deep part: the vectors of its features, and of its labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from w2v.classify.descent import SCALE, Scratch, Steps, Weights, descend, fresh
from w2v.corpus.bags import ROW, Bags
from w2v.jit.simd import aligned
from w2v.model.matrices import unit
from w2v.query.means import weighted_means
from w2v.support.threads import in_parallel


class Recipe(NamedTuple):
    """A recipe says how features are weighted, and how they are trained."""

    idf_power: float
    pair_weight: float
    rate: float
    dropped: float
    epochs: int = 8
    bias_rate: float = 0.3


RECIPES = (
    Recipe(0.5, 0.5, 0.07, 0.3),  # for topics, which rare words tell
    Recipe(0, 1, 0.05, 0.2),  # for labels that turn on small words, as a question's kind does
    Recipe(0, 0.25, 0.05, 0.1, 6),  # for many labels that each have a word or two of their own, as tags do
)
MOST_WORK = 5e10  # multiplications in the final fit, before it takes fewer epochs
SPARE_WORK, MOST_FITS = 4e9, 4
PAIR_USES = 2  # in the labelled texts, from which a pair is a feature
_RUN = 1 << 12  # texts


@dataclass(frozen=True)
class Data:
    """This is what the deep part learns from."""

    bags: Bags  # of every text's features
    targets: Bags  # and of its labels
    labels: int
    words: np.ndarray  # the vectors of the first features, of length 1. The others are pairs, and start at zero
    idf: np.ndarray  # of every feature
    originals: np.ndarray  # for each text, the first labelled one that it is a copy of, or else itself
    trial_words: np.ndarray  # as `words`, for the trials. No label of these texts has shaped them
    is_given: np.ndarray  # for each word: whether it would have that vector even if no text had it
    is_used: np.ndarray | bool = True  # for each feature

    @property
    def several(self) -> bool:
        """Return whether a text may have several labels."""
        return bool(np.diff(self.targets.starts).max() > 1)

    def values(self, recipe: Recipe) -> np.ndarray:
        is_pair = np.arange(len(self.idf)) >= len(self.words)
        return (self.idf**recipe.idf_power * np.where(is_pair, recipe.pair_weight, 1) * self.is_used).astype(np.float32)

    def work(self, texts: np.ndarray) -> float:
        """Count the multiplications in one epoch."""
        return float(np.diff(self.bags.starts)[texts].sum() + len(texts) * self.labels) * self.words.shape[1]


def without(data: Data, labelled: np.ndarray, fold: np.ndarray) -> tuple[Data, np.ndarray]:
    """Take out a fold's texts, their copies, and the features that exist only because of them, as for new texts.

    Return the data, and the labelled texts that are left.
    """
    is_out, words = np.isin(data.originals, fold), len(data.words)
    texts = labelled[~is_out[labelled]]
    uses = _uses(data, texts)
    unlabelled = np.setdiff1d(np.flatnonzero(~is_out), texts)
    has_vector = data.is_given | ((uses + _uses(data, unlabelled))[:words] > 0)
    return replace(data, words=data.trial_words, is_used=np.append(has_vector, uses[words:] >= PAIR_USES)), texts


def _uses(data: Data, texts: np.ndarray) -> np.ndarray:
    """Count how many of these texts have each feature."""
    uses = np.zeros(len(data.idf), np.int64)
    for start in range(0, len(texts), _RUN):
        uses += data.bags.take(texts[start : start + _RUN]).texts_with(len(uses))
    return uses


def logits_of(data: Data, texts: np.ndarray, recipe: Recipe, w: Weights) -> tuple[np.ndarray, np.ndarray]:
    """Return these texts' scores for each label, and whether each text has a known word."""
    means = _means(data, texts, recipe, w.table)
    return SCALE * means @ w.outputs.T + w.biases, np.asarray(means.any(axis=1))


def mean_of_fits(
    data: Data, texts: np.ndarray, recipe: Recipe, seed: int, threads: int, advance: Callable[[float], object]
) -> Weights:
    """Fit a small set a few times. All the fits start from the same weights, so their mean is a model too."""
    count = int(np.clip(SPARE_WORK // (data.work(texts) * recipe.epochs), 1, MOST_FITS))
    if count == 1:
        return fit(data, texts, recipe, seed, threads, advance)

    def fitted(number: int) -> Weights:
        return fit(data, texts, recipe, seed + number, 1, lambda share: advance(share / count))

    return Weights(*(sum(parts) / count for parts in zip(*in_parallel(fitted, range(count), threads), strict=True)))


def fit(
    data: Data, texts: np.ndarray, recipe: Recipe, seed: int, threads: int, advance: Callable[[float], object]
) -> Weights:
    """Train on these texts by one recipe."""
    random, values, (words, dim) = np.random.default_rng(seed), data.values(recipe), data.words.shape
    table = aligned(len(values), dim)
    table[:words, :dim] = data.words
    w = fresh(
        table,
        _first_outputs(data, texts, recipe, table),
        np.log(data.targets.take(texts).texts_with(data.labels) + 0.5),
    )
    epochs = int(np.clip(MOST_WORK // data.work(texts), 3, recipe.epochs))
    # Threads race, as in word2vec. With short texts they would mostly fight over the labels' rows.
    threads = threads if np.diff(data.bags.starts)[texts].mean() > 4 * data.labels else 1

    def train(job: tuple[np.ndarray, Steps]) -> None:
        descend(job[0], data.bags, data.targets, values, w, Scratch.of(dim, data.labels), job[1])
        advance(len(job[0]) / len(texts) / epochs)

    for _ in range(epochs):
        steps = Steps(recipe.rate, recipe.bias_rate, round(1024 * recipe.dropped), int(random.integers(2**62)))
        runs = np.array_split(random.permutation(texts), max(threads, math.ceil(len(texts) / _RUN)))
        in_parallel(train, ((run, steps) for run in runs), threads)
    return w


def is_label(data: Data, texts: np.ndarray) -> np.ndarray:
    """Return whether each of these texts has each label."""
    bags, found = data.targets.take(texts), np.zeros((len(texts), data.labels), bool)
    found[np.arange(len(texts)).repeat(np.diff(bags.starts)), bags.entries[:, ROW]] = True
    return found


def _means(data: Data, texts: np.ndarray, recipe: Recipe, table: np.ndarray) -> np.ndarray:
    return weighted_means(data.bags.take(texts), data.values(recipe), table)


def _first_outputs(data: Data, texts: np.ndarray, recipe: Recipe, table: np.ndarray) -> np.ndarray:
    """Start each label in the direction of its texts, as seen from the mean of all."""
    sums, sizes = np.zeros((data.labels, table.shape[1])), np.zeros((data.labels, 1))
    for run in np.array_split(texts, math.ceil(len(texts) / _RUN)):
        targets = data.targets.take(run)
        np.add.at(
            sums, targets.entries[:, ROW], _means(data, run, recipe, table).repeat(np.diff(targets.starts), axis=0)
        )
        np.add.at(sizes, targets.entries[:, ROW], 1)
    return unit((sums - sizes * sums.sum(axis=0) / sizes.sum()).astype(np.float32)) / 2
