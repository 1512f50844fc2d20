"""Fit a classifier. A few recipes are tried on held-out rows, and the best is then fitted to all the rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from w2v.classify import calibration
from w2v.classify.descent import SCALE, Scratch, Steps, Weights, descend, fresh
from w2v.corpus.bags import ROW, Bags
from w2v.jit.simd import aligned
from w2v.query.means import weighted_means
from w2v.query.search import unit
from w2v.system.threads import in_parallel


class Recipe(NamedTuple):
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
FOLDS, MOST_HELD_OUT = 5, 5000
TRIAL_WORK = 6e9  # multiplications, in all the trials together: a few seconds
MOST_WORK = 5e10  # in the final fit, before it takes fewer epochs
SPARE_WORK, MOST_FITS = 4e9, 4
_RUN = 1 << 12  # texts


@dataclass(frozen=True)
class Data:
    bags: Bags  # of every text's features
    targets: Bags  # and of its labels
    labels: int
    words: np.ndarray  # the vectors of the first features, of length 1. The others are pairs, and start at zero
    idf: np.ndarray  # of every feature

    def values(self, recipe: Recipe) -> np.ndarray:
        is_pair = np.arange(len(self.idf)) >= len(self.words)
        return (self.idf**recipe.idf_power * np.where(is_pair, recipe.pair_weight, 1)).astype(np.float32)

    def work(self, texts: np.ndarray) -> float:
        """Multiplications in one epoch."""
        return float(np.diff(self.bags.starts)[texts].sum() + len(texts) * self.labels) * self.words.shape[1]


class Trial(NamedTuple):
    """Texts that were held out, and their scores."""

    texts: np.ndarray
    scores: np.ndarray


class Fitted(NamedTuple):
    values: np.ndarray
    table: np.ndarray
    outputs: np.ndarray
    biases: np.ndarray
    trial: Trial


def choose_and_fit(data: Data, seed: int, threads: int, advance: Callable[[float], object]) -> Fitted:
    dim = data.words.shape[1]
    labelled = np.flatnonzero(np.diff(data.targets.starts))
    folds = _folds(data, labelled)
    jobs = [(recipe, fold) for recipe in RECIPES for fold in folds]

    def tried(job: tuple[Recipe, np.ndarray]) -> np.ndarray:
        recipe, fold = job
        w = fit(data, np.setdiff1d(labelled, fold), recipe, seed, 1, lambda share: advance(0.7 * share / len(jobs)))
        return SCALE * _means(data, fold, recipe, w.table) @ w.outputs.T + w.biases

    scores, held = in_parallel(tried, jobs, min(threads, 4)), np.concatenate([labelled[:0], *folds])
    nothing = np.zeros((0, data.labels), np.float32)
    trials = [
        Trial(held, np.concatenate([nothing, *scores[n * len(folds) :][: len(folds)]])) for n in range(len(RECIPES))
    ]
    best = int(np.argmin([calibration.loss(trial.scores, is_label(data, held)) for trial in trials])) if folds else 0
    w = _mean_of_fits(data, labelled, RECIPES[best], seed, threads, lambda share: advance(0.3 * share))
    return Fitted(data.values(RECIPES[best]), w.table[:, :dim], SCALE * w.outputs[:, :dim], w.biases, trials[best])


def _mean_of_fits(
    data: Data, texts: np.ndarray, recipe: Recipe, seed: int, threads: int, advance: Callable[[float], object]
) -> Weights:
    """A small set is fitted a few times. All the fits start from the same weights, so their mean is a model too."""
    count = int(np.clip(SPARE_WORK // (data.work(texts) * recipe.epochs), 1, MOST_FITS))
    if count == 1:
        return fit(data, texts, recipe, seed, threads, advance)

    def fitted(number: int) -> Weights:
        return fit(data, texts, recipe, seed + number, 1, lambda share: advance(share / count))

    return Weights(*(sum(parts) / count for parts in zip(*in_parallel(fitted, range(count), threads), strict=True)))


def fit(
    data: Data, texts: np.ndarray, recipe: Recipe, seed: int, threads: int, advance: Callable[[float], object]
) -> Weights:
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
    """(texts, labels)"""
    bags, found = data.targets.take(texts), np.zeros((len(texts), data.labels), bool)
    found[np.arange(len(texts)).repeat(np.diff(bags.starts)), bags.entries[:, ROW]] = True
    return found


def _means(data: Data, texts: np.ndarray, recipe: Recipe, table: np.ndarray) -> np.ndarray:
    return weighted_means(data.bags.take(texts), data.values(recipe), table)


def _first_outputs(data: Data, texts: np.ndarray, recipe: Recipe, table: np.ndarray) -> np.ndarray:
    """Each label starts in the direction of its texts, as seen from the mean of all."""
    sums, sizes = np.zeros((data.labels, table.shape[1])), np.zeros((data.labels, 1))
    for run in np.array_split(texts, math.ceil(len(texts) / _RUN)):
        targets = data.targets.take(run)
        np.add.at(
            sums, targets.entries[:, ROW], _means(data, run, recipe, table).repeat(np.diff(targets.starts), axis=0)
        )
        np.add.at(sizes, targets.entries[:, ROW], 1)
    return unit((sums - sizes * sums.sum(axis=0) / sizes.sum()).astype(np.float32)) / 2


def _folds(data: Data, labelled: np.ndarray) -> list[np.ndarray]:
    """The texts that each trial holds out: a stretch of each label's, from the end. A small set has more trials.

    Neighbouring rows are often of one day or one thread. Were they parted at random, the score would flatter.
    """
    if len(labelled) < 2 * FOLDS:
        return []
    firsts = data.targets.entries[data.targets.starts[labelled], ROW]
    order, sizes = np.argsort(firsts, kind="stable"), np.bincount(firsts)
    within = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
    places = (within + np.random.default_rng(1).random(len(sizes)).repeat(sizes)) / sizes.repeat(sizes)
    folds = np.array_split(labelled[order][np.argsort(-places)], max(FOLDS, math.ceil(len(labelled) / MOST_HELD_OUT)))
    affordable = TRIAL_WORK // (data.work(labelled) * sum(recipe.epochs for recipe in RECIPES))
    return folds[: int(np.clip(affordable, 1, FOLDS))]
