"""This module finds the rows that are most likely mislabelled: those that a classifier of the other rows disputes."""

import numpy as np

from w2v.classify import calibration
from w2v.classify.deep import RECIPES, is_label
from w2v.classify.fitting import FOLDS, MOST_HELD_OUT, Problem, trials
from w2v.errors import W2VError
from w2v.layers import softmax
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
    firsts = found.argmax(axis=1)
    disputed = np.flatnonzero(tried.is_known & ~truth[np.arange(len(found)), firsts])
    # The deep part ranks them. It is misled less by the other wrong labels than the SVM is, which fits each one.
    own = (softmax(tried.logits[0][disputed].astype(np.float64)) * truth[disputed]).sum(axis=1)
    return [(int(texts[at]), int(firsts[at]), float(found[at, firsts[at]])) for at in disputed[own.argsort()]]
