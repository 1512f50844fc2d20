"""What the user leaves open: the presets, and how they are fitted to a corpus."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from w2v.engines.sampling import keep_probabilities
from w2v.errors import W2VError
from w2v.options import flag
from w2v.training.settings import DEFAULTS, Settings


@dataclass(frozen=True)
class Recipe:
    window: int
    negatives: int
    sample: float
    noise_power: float
    lr: float
    vectors: str
    epochs: int  # on a corpus of FULL_SIZE words or more


# Chosen by measurement: see docs/performance.md.
RECIPES = {
    ("cbow", "fast"): Recipe(4, 7, 1e-4, 0.5, 0.1, "combined", 3),
    ("cbow", "default"): Recipe(7, 9, 1e-4, 0.5, 0.08, "combined", 5),
    ("cbow", "best"): Recipe(9, 15, 1e-4, 0.5, 0.06, "combined", 14),
    ("skipgram", "fast"): Recipe(5, 5, 1e-4, 0.5, 0.05, "combined", 2),
    ("skipgram", "default"): Recipe(5, 5, 1e-4, 0.5, 0.05, "combined", 5),
    ("skipgram", "best"): Recipe(5, 9, 1e-4, 0.5, 0.035, "combined", 10),
}
TREE_LR = {"cbow": 0.05, "skipgram": 0.025}  # at most: every example moves the root
FULL_SIZE = 15_000_000
LEAST_KEPT = 0.4  # of the corpus, after subsampling
MOST_EPOCHS = 20  # times the recipe's


def resolve(given: Mapping[str, Any], counts: np.ndarray) -> Settings:
    """Fill in what the user left open, for a corpus with these counts of words."""
    chosen: dict[str, Any] = DEFAULTS | dict(given)
    recipe = RECIPES[chosen["algorithm"], chosen["preset"]]
    if chosen["objective"] != "negative":
        _check_for_tree(chosen)
        recipe = replace(recipe, lr=min(recipe.lr, TREE_LR[chosen["algorithm"]]))
    if chosen["objective"] == "hierarchical":
        recipe = replace(recipe, negatives=0, vectors="input")
    # A small corpus needs more passes, though fewer words in all, and gentler steps so as not to learn it by heart.
    stretch = 1 if "epochs" in given else min(max(FULL_SIZE / int(counts.sum()), 1) ** 0.6, MOST_EPOCHS)
    fitted: dict[str, Any] = {"epochs": round(recipe.epochs * stretch), "lr": round(recipe.lr * stretch**-0.25, 3)}
    fitted["sample"] = fitted_sample(recipe.sample, counts)
    return Settings(**asdict(recipe) | fitted | chosen)


def _check_for_tree(chosen: dict[str, Any]) -> None:
    if chosen["engine"] not in ("cpu", "reference"):
        raise W2VError(f"The {chosen['engine']} engine has no hierarchical softmax. Leave out --engine or --objective.")
    needs = [flag(name) for name in ("negatives", "noise_power") if name in chosen]
    needs += ["--vectors combined"] * (chosen.get("vectors") == "combined")
    if needs and chosen["objective"] == "hierarchical":
        raise W2VError(f"{needs[0]} is for negative sampling. Leave it out, or pass --objective both.")


def fitted_sample(sample: float, counts: np.ndarray) -> float:
    """In a small vocabulary every word is common, and the usual threshold would throw most of the corpus away."""
    thresholds = (step for step in (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1) if step >= sample)
    return next((t for t in thresholds if counts @ keep_probabilities(counts, t) >= LEAST_KEPT * counts.sum()), 0.0)
