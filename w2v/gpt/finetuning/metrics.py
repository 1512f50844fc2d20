"""How good predictions are. The first score of each kind is the one that chooses the best epoch."""

import statistics

from torch import Tensor

from w2v.analysis.evaluate import correlations

MIN_PAIRS = 10  # with fewer, luck alone often gives a correlation like a good model's


def of_labels(guesses: Tensor, truth: Tensor, classes: int) -> dict[str, float]:
    scores = {"accuracy": accuracy(guesses, truth)}
    if classes == 2:
        return scores | {"f1": f1(guesses, truth, 1)}
    seen = {*guesses.tolist(), *truth.tolist()}
    return scores | {"macro_f1": statistics.fmean(f1(guesses, truth, label) for label in seen)}


def of_scores(guesses: Tensor, truth: Tensor) -> dict[str, float]:
    rmse = (guesses - truth).square().mean().sqrt().item()
    if len(truth) < MIN_PAIRS:
        return {"rmse": rmse}
    found = correlations(guesses.double().numpy(), truth.double().numpy())
    return {
        "pearson": found["pearson"] or 0.0,  # also when either side never varies
        "spearman": found["spearman"] or 0.0,
        "rmse": rmse,
    }


def merit(scores: dict[str, float]) -> float:
    """Give the score that chooses the best epoch, turned so that higher is better."""
    name, value = next(iter(scores.items()))
    return -value if name == "rmse" else value


def accuracy(guesses: Tensor, truth: Tensor) -> float:
    return (guesses == truth).double().mean().item()


def f1(guesses: Tensor, truth: Tensor, label: int) -> float:
    said, meant = guesses == label, truth == label
    return 2 * int((said & meant).sum()) / max(int(said.sum() + meant.sum()), 1)
