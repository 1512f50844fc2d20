"""How good predictions are. The first score of each kind is the one that chooses the best epoch."""

import statistics

from torch import Tensor


def of_labels(guesses: Tensor, truth: Tensor, classes: int) -> dict[str, float]:
    scores = {"accuracy": accuracy(guesses, truth)}
    if classes == 2:
        return scores | {"f1": f1(guesses, truth, 1)}
    seen = {*guesses.tolist(), *truth.tolist()}
    return scores | {"macro_f1": statistics.fmean(f1(guesses, truth, label) for label in seen)}


def of_scores(guesses: Tensor, truth: Tensor) -> dict[str, float]:
    return {
        "pearson": correlation(guesses, truth),
        "spearman": correlation(ranks(guesses), ranks(truth)),
        "rmse": (guesses - truth).square().mean().sqrt().item(),
    }


def accuracy(guesses: Tensor, truth: Tensor) -> float:
    return (guesses == truth).double().mean().item()


def f1(guesses: Tensor, truth: Tensor, label: int) -> float:
    said, meant = guesses == label, truth == label
    return 2 * int((said & meant).sum()) / max(int(said.sum() + meant.sum()), 1)


def correlation(a: Tensor, b: Tensor) -> float:
    """Pearson's, taken as 0 when either side never varies."""
    if a.min() == a.max() or b.min() == b.max():
        return 0.0
    return statistics.correlation(a.tolist(), b.tolist())


def ranks(values: Tensor) -> Tensor:
    """Counted from 1. Equal values share the mean of their ranks."""
    _, which, counts = values.unique(return_inverse=True, return_counts=True)
    return (counts.cumsum(0) - (counts.double() - 1) / 2)[which]
