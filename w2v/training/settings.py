"""The settings of a training run: their presets, limits and defaults."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.training.sampling import keep_probabilities

CHOICES = {
    "algorithm": ("cbow", "skipgram"),
    "preset": ("fast", "default", "best"),
    "vectors": ("input", "combined"),
    "engine": ("cpu", "reference", "cuda", "ray"),
}
WHOLE_LIMITS = {
    "dim": (1, 4096),
    "window": (1, 10_000),
    "negatives": (1, 1000),
    "min_count": (1, 2**62),
    "epochs": (1, 1_000_000),
    "seed": (0, 2**64 - 1),
    "threads": (1, 1024),
    "workers": (1, 1024),
}
REAL_LIMITS = {
    "sample": (0, 1),
    "noise_power": (-2, 2),
    "lr": (0, 1e38),
    "phrase_threshold": (0, 1),
    "checkpoint_every": (0, math.inf),
}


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
    ("cbow", "fast"): Recipe(5, 5, 1e-4, 0.75, 0.1, "combined", 3),
    ("cbow", "default"): Recipe(8, 9, 1e-4, 0.5, 0.08, "combined", 5),
    ("cbow", "best"): Recipe(10, 15, 1e-4, 0.5, 0.05, "combined", 14),
    ("skipgram", "fast"): Recipe(5, 5, 1e-4, 0.5, 0.05, "combined", 2),
    ("skipgram", "default"): Recipe(5, 5, 1e-4, 0.5, 0.05, "combined", 5),
    ("skipgram", "best"): Recipe(5, 9, 1e-4, 0.5, 0.035, "combined", 10),
}
FULL_SIZE = 15_000_000
LEAST_KEPT = 0.4  # of the corpus, after subsampling
MOST_EPOCHS = 20  # times the recipe's


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Everything that decides the vectors. It is saved with them."""

    algorithm: str
    dim: int
    window: int
    negatives: int
    sample: float
    noise_power: float
    min_count: int
    epochs: int
    lr: float
    vectors: str
    seed: int
    preset: str
    engine: str
    workers: int | None = None  # on a cluster, if it was given

    @property
    def skipgram(self) -> bool:
        return self.algorithm == "skipgram"


DEFAULTS: dict[str, Any] = {
    "algorithm": "cbow",
    "dim": 100,
    "min_count": 5,
    "seed": 1,
    "preset": "default",
    "engine": "cpu",
}


def resolve(given: Mapping[str, Any], counts: np.ndarray) -> Settings:
    """Fill in what the user left open, for a corpus with these counts of words."""
    chosen: dict[str, Any] = DEFAULTS | dict(given)
    recipe = RECIPES[chosen["algorithm"], chosen["preset"]]
    # A small corpus needs more passes, though fewer words in all, and gentler steps so as not to learn it by heart.
    stretch = 1 if "epochs" in given else min(max(FULL_SIZE / int(counts.sum()), 1) ** 0.6, MOST_EPOCHS)
    fitted: dict[str, Any] = {"epochs": round(recipe.epochs * stretch), "lr": round(recipe.lr * stretch**-0.25, 3)}
    fitted["sample"] = fitted_sample(recipe.sample, counts)
    return Settings(**asdict(recipe) | fitted | chosen)


def fitted_sample(sample: float, counts: np.ndarray) -> float:
    """In a small vocabulary every word is common, and the usual threshold would throw most of the corpus away."""
    thresholds = (step for step in (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1) if step >= sample)
    return next((t for t in thresholds if counts @ keep_probabilities(counts, t) >= LEAST_KEPT * counts.sum()), 0.0)


def checked(**options: Any) -> dict[str, Any]:
    """The options that were given, as plain values within their limits."""
    return {name: _checked(name, value) for name, value in options.items() if value is not None}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _checked(name: str, value: Any) -> Any:
    if name in CHOICES:
        if value not in CHOICES[name]:
            raise W2VError(f"Unknown {flag(name)} {value!r}. Choose from: {', '.join(CHOICES[name])}.")
        return value
    if name in WHOLE_LIMITS:
        low, high = WHOLE_LIMITS[name]
        if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
            limits = f"from {low} to {high:,}" if high < 2**62 else f"of {low} or more (up to 64 bits)"
            raise W2VError(f"{flag(name)} must be a whole number {limits}, not {value!r}.")
        return int(value)
    least, most = REAL_LIMITS[name]
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not least <= number <= most or (name == "lr" and number == 0):
        limits = "above 0, such as 0.05" if name == "lr" else f"from {least} to {most}"
        raise W2VError(f"{flag(name)} must be a number {limits}, not {value!r}.")
    return number
