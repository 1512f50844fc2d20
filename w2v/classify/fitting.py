"""This module fits a classifier's two parts. They are first tried on held-out rows, and then fitted to all the rows.

The trials choose the deep part's recipe, calibrate the probabilities, and give an honest score.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from w2v.classify import calibration, deep, linear
from w2v.classify.calibration import Calibration
from w2v.classify.deep import RECIPES, Data, Recipe
from w2v.classify.descent import Weights
from w2v.classify.linear import Sparse
from w2v.classify.tfidf import says_enough
from w2v.corpus.bags import ROW
from w2v.support.threads import in_parallel

FOLDS, MOST_HELD_OUT = 5, 5000
TRIAL_WORK = 6e9  # multiplications, in all the deep part's trials together: a few seconds
Advance = Callable[[float], object]  # is told each share of the work that is done


class Problem(NamedTuple):
    """A problem has the texts as each part sees them, and the settings of the fit."""

    data: Data
    tfidf: Sparse
    features: int  # of the linear part
    balanced: bool
    seed: int
    threads: int

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.data.targets.starts))

    def calibrated(self, z: np.ndarray, is_label: np.ndarray) -> Calibration:
        counts = self.data.targets.texts_with(self.data.labels)
        return calibration.fitted(z, is_label, counts, several=self.data.several, balanced=self.balanced)

    def fit_linear(self, texts: np.ndarray, advance: Advance) -> Sparse:
        shape = self.features, self.data.labels
        return linear.fit(self.tfidf, texts, self.data.targets, shape, self.seed, self.threads, advance)


class Trials(NamedTuple):
    """These are the scores of some texts, by parts that were trained without them."""

    margins: np.ndarray
    logits: list[np.ndarray]  # by each recipe
    is_known: np.ndarray  # whether each text had anything that training knew


class HeldOut(NamedTuple):
    """These are the answers for the held-out texts. Nothing that led to an answer has seen that text's label."""

    texts: np.ndarray
    probabilities: np.ndarray
    is_given: np.ndarray | None  # with several labels
    is_known: np.ndarray


class Fitted(NamedTuple):
    recipe: Recipe
    deep: Weights
    linear: Sparse
    calibration: Calibration
    held_out: HeldOut | None


def choose_and_fit(problem: Problem, advance: Advance) -> Fitted:
    """Run the trials, if there are enough texts, and then fit both parts to all of them."""
    data, labelled, held_out = problem.data, problem.labelled, None
    if folds := _folds(data, labelled):
        held = np.concatenate(folds)
        tried, truth = trials(problem, folds, RECIPES, lambda share: advance(0.7 * share)), deep.is_label(data, held)
        best, calibrated = _choice(problem, tried, truth, slice(None))
        held_out = HeldOut(held, *_cross_fitted(problem, tried, truth), tried.is_known)
    else:
        best, calibrated = 0, problem.calibrated(np.zeros((0, data.labels)), np.zeros((0, data.labels), bool))
    w = deep.mean_of_fits(data, labelled, RECIPES[best], problem.seed, problem.threads, lambda x: advance(0.2 * x))
    return Fitted(RECIPES[best], w, problem.fit_linear(labelled, lambda x: advance(0.1 * x)), calibrated, held_out)


def trials(problem: Problem, folds: list[np.ndarray], recipes: Sequence[Recipe], advance: Advance) -> Trials:
    """Score the texts of each fold, after training without them and their copies."""
    data = problem.data
    splits = [(fold, *deep.without(data, problem.labelled, data.originals[fold])) for fold in folds]
    jobs = [(recipe, *split) for recipe in recipes for split in splits]

    def tried(job: tuple[Recipe, np.ndarray, Data, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        recipe, fold, rest, texts = job
        w = deep.fit(rest, texts, recipe, problem.seed, 1, lambda share: advance(0.7 * share / len(jobs)))
        return deep.logits_of(rest, fold, recipe, w)

    logits, has_word = zip(*in_parallel(tried, jobs, min(problem.threads, 4)), strict=True)
    margins, is_known = [], []
    for (fold, _, texts), known in zip(splits, has_word, strict=False):
        weights = problem.fit_linear(texts, lambda share: advance(0.3 * share / len(folds)))
        found, squares = linear.margins_of(problem.tfidf, fold, weights, data.labels)
        margins.append(found)
        is_known.append(known | says_enough(squares))
    by_recipe = [np.concatenate(logits[at : at + len(folds)]) for at in range(0, len(jobs), len(folds))]
    return Trials(np.concatenate(margins), by_recipe, np.concatenate(is_known))


def _choice(problem: Problem, tried: Trials, truth: np.ndarray, texts: slice) -> tuple[int, Calibration]:
    """Return the number of the recipe that is best on these held-out texts, and the calibration that goes with it."""
    best = int(np.argmin([calibration.loss(logits[texts], truth[texts]) for logits in tried.logits]))
    z = calibration.combined(tried.margins[texts], tried.logits[best][texts], several=problem.data.several)
    return best, problem.calibrated(z, truth[texts])


def _cross_fitted(problem: Problem, tried: Trials, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the probabilities and the given labels for each half of the texts, by what the other half chooses.

    The best of several recipes is partly the luckiest, so its score on the texts that chose it would flatter.
    """
    data, halves = problem.data, (slice(0, None, 2), slice(1, None, 2))
    found, is_given = np.empty(truth.shape, np.float32), np.empty(truth.shape, bool) if data.several else None
    prior = data.targets.texts_with(data.labels) / len(problem.labelled)
    for half, other in (halves, halves[::-1]):
        best, calibrated = _choice(problem, tried, truth, other)
        z = calibration.combined(tried.margins[half], tried.logits[best][half], several=data.several)
        found[half] = np.where(tried.is_known[half, None], calibrated.probabilities(z), prior)
        if is_given is not None:
            is_given[half] = calibration.given(found[half], calibrated.thresholds)
    return found, is_given


def _folds(data: Data, labelled: np.ndarray) -> list[np.ndarray]:
    """Return the texts that each trial holds out: a run of each label's, from the end. A small set has more trials.

    Neighbouring rows are often of one day or one thread. Were they split at random, the score would flatter.
    A text that has copies is listed once.
    """
    texts = labelled[data.originals[labelled] == labelled]
    if len(texts) < 2 * FOLDS:
        return []
    firsts = data.targets.entries[data.targets.starts[texts], ROW]
    order, sizes = np.argsort(firsts, kind="stable"), np.bincount(firsts)
    within = np.arange(len(order)) - (sizes.cumsum() - sizes).repeat(sizes)
    places = (within + np.random.default_rng(1).random(len(sizes)).repeat(sizes)) / sizes.repeat(sizes)
    folds = np.array_split(texts[order][np.argsort(-places)], max(FOLDS, math.ceil(len(texts) / MOST_HELD_OUT)))
    affordable = TRIAL_WORK // (data.work(labelled) * sum(recipe.epochs for recipe in RECIPES))
    return folds[: int(np.clip(affordable, 1, FOLDS))]
