"""This module finds the rows that are most likely mislabelled: those that a classifier of the other rows disputes."""

from collections.abc import Iterator

import numpy as np

from w2v.classify import calibration
from w2v.classify.deep import RECIPES, is_label
from w2v.classify.fitting import FOLDS, MOST_HELD_OUT, Problem, trials
from w2v.errors import W2VError
from w2v.support.progress import share_bar


def suspects(problem: Problem) -> list[tuple[int, int, float]]:
    """Return each disputed text, the label that is suggested for it, and that one's probability. The worst is first."""
    data, labelled = problem.data, problem.labelled
    originals = np.unique(data.originals[labelled])
    if len(originals) < 2 * FOLDS:
        raise W2VError(f"It takes at least {2 * FOLDS} distinct labelled texts to check them against each other.")
    fold_of = np.zeros(len(data.originals), np.int64)
    fold_of[originals] = np.random.default_rng(problem.seed).permutation(len(originals)) % FOLDS
    folds = [labelled[fold_of[data.originals[labelled]] == number] for number in range(FOLDS)]
    with share_bar("checking") as bar:
        tried, texts = trials(problem, folds, RECIPES[:1], bar.update), np.concatenate(folds)
    z, truth = calibration.combined(tried.margins, tried.logits[0], several=data.several), is_label(data, texts)
    step = max(1, len(z) // MOST_HELD_OUT)
    found = problem.calibrated(z[::step], truth[::step]).probabilities(z)
    disputed = sorted(_disputed(found, truth, tried.is_known), reverse=True)
    return [(int(texts[at]), suggested, float(found[at, suggested])) for _, at, suggested in disputed]


def _disputed(found: np.ndarray, truth: np.ndarray, is_known: np.ndarray) -> Iterator[tuple[float, int, int]]:
    """Yield the log of how many times likelier the first label is than a row's own, where it is not one of those."""
    firsts = found.argmax(axis=1)
    for at in np.flatnonzero(is_known & ~truth[np.arange(len(found)), firsts]).tolist():
        yield float(np.log(found[at, firsts[at]] / max(found[at, truth[at]].max(), 1e-12))), at, int(firsts[at])
