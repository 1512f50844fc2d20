"""This module fills in what the user leaves open: it has the presets, and fits them to a corpus."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from w2v.corpus.vocabulary import Vocabulary
from w2v.engines.sampling import keep_probabilities
from w2v.engines.settings import MOST_DECAY, Settings
from w2v.errors import W2VError, keyword
from w2v.layers import Fading
from w2v.training.options import DEFAULTS


@dataclass(frozen=True)
class Recipe:
    window: int
    negatives: int
    sample: float
    noise_power: float
    lr: float
    epochs: int  # on a corpus of FULL_SIZE words or more
    vectors: str = "combined"


@dataclass(frozen=True)
class Fitting:
    """How a kind of training follows its corpus. The last three are powers of the corpus's smallness."""

    decay: float  # for each unit of push: see _steps
    epochs_power: float
    lr_power: float
    decay_power: float


# Chosen by measurement: see docs/performance.md. "tied" is CBOW's ordered context with one matrix, "ordered" is that
# with two, and "flat" is its flat context. A preset's negatives do not depend on the corpus, so that its kernel can be
# compiled while that is read.
RECIPES = {
    ("tied", "fast"): Recipe(24, 7, 1e-3, 0.5, 0.13, 2),
    ("tied", "default"): Recipe(24, 7, 3e-4, 0.5, 0.115, 3),
    ("tied", "best"): Recipe(24, 15, 3e-4, 0.5, 0.08, 8),
    ("tied, small", "fast"): Recipe(20, 7, 1e-3, 0.5, 0.15, 2),
    ("tied, small", "default"): Recipe(20, 7, 1e-3, 0.5, 0.14, 3),
    ("tied, small", "best"): Recipe(20, 15, 1e-3, 0.5, 0.085, 9),
    ("ordered", "fast"): Recipe(18, 8, 3e-4, 0.5, 0.13, 2),
    ("ordered", "default"): Recipe(18, 15, 3e-4, 0.5, 0.12, 3),
    ("ordered", "best"): Recipe(18, 15, 3e-4, 0.5, 0.08, 10),
    ("flat", "fast"): Recipe(4, 7, 1e-4, 0.5, 0.1, 3),
    ("flat", "default"): Recipe(7, 9, 1e-4, 0.5, 0.08, 5),
    ("flat", "best"): Recipe(9, 15, 1e-4, 0.5, 0.06, 14),
    ("skipgram", "fast"): Recipe(5, 5, 1e-4, 0.5, 0.05, 2),
    ("skipgram", "default"): Recipe(5, 5, 1e-4, 0.5, 0.05, 5),
    ("skipgram", "best"): Recipe(5, 9, 1e-4, 0.5, 0.035, 10),
}
CLASSIC = Recipe(5, 5, 1e-3, 0.75, 0.025, 5, "input")  # gensim's defaults
PLAIN_STEPS: dict[str, Any] = {"weight_decay": 0.0, "rate_power": 0.0, "start_range": None}  # as published
FITTINGS = {
    "tied": Fitting(8.4, 1.4, 0.3, -0.8),
    "tied, small": Fitting(7.4, 0.92, 0, -0.35),
    "ordered": Fitting(6, 0.92, 0, -0.2),
    "flat": Fitting(3, 1, -0.25, -0.35),
    "skipgram": Fitting(10, 1, -0.25, -0.35),
}
RATE_POWER, TIED_RATE_POWER = 0.25, 0.35
# Of tied weights. See Task.offsets, and _tying.
OFFSET, PRIOR, CONTEXT_STEP = -0.3, 0.3, 2.4
USUAL_DIM = 100  # at which the recipes were chosen
TREE_LR = {"cbow": 0.05, "skipgram": 0.025}  # at most: every example moves the root
SHORTEST_PROSE = 4  # words on the mean line
FULL_SIZE, SMALL_SIZE = 15_000_000, 5_000_000  # words
LEAST_KEPT = 0.4  # of the corpus, after subsampling
MOST_EPOCHS = 20  # times the recipe's


def resolve(given: Mapping[str, Any], counts: np.ndarray, *, are_ids: bool = False) -> Settings:
    """Fill in what the user left open, for a corpus with these counts of words."""
    chosen: dict[str, Any] = DEFAULTS | dict(given)
    is_classic, has_tree = chosen["preset"] == "classic", chosen["objective"] != "negative"
    is_flat = are_ids or is_classic or has_tree or chosen["algorithm"] == "skipgram"
    chosen.setdefault("context", "flat" if is_flat else "ordered")
    kind = chosen["context"] if chosen["algorithm"] == "cbow" else "skipgram"
    chosen.setdefault("tied", kind == "ordered" and not is_classic and not has_tree)
    if kind == "ordered" and chosen["tied"]:
        kind = "tied, small" if counts.sum() < SMALL_SIZE else "tied"
    recipe = CLASSIC if is_classic else RECIPES[kind, chosen["preset"]]
    if has_tree:
        recipe = _for_tree(recipe, chosen)
    if not is_classic:
        recipe = _fitted(recipe, kind, counts, stretches="epochs" not in given)
    if chosen["tied"] and not is_classic:  # a short vector has more to hold in each number, and needs gentler steps
        recipe = replace(recipe, lr=round(recipe.lr * min(chosen["dim"] / USUAL_DIM, 1) ** 0.35, 3))
    values = asdict(recipe) | chosen
    settings = Settings(
        **(PLAIN_STEPS if is_classic or has_tree else _decay_and_init(values, kind, counts))
        | _tying(values, counts)
        | values
    )
    check_together(settings)
    return settings


def look_like_ids(vocabulary: Vocabulary, pairs: int) -> bool:
    """Return whether tokens that nobody called ids seem to be items, nodes or tags, which want a flat context."""
    words, counts = vocabulary.words[:1000], vocabulary.counts[:1000]
    have_digits = np.array([any(map(str.isdigit, word)) for word in words])
    are_numbered = counts[have_digits].sum() > counts.sum() / 2
    # In a language, the 10th commonest word is some 50 to 150 times as common as the 1,000th.
    are_used_evenly = len(counts) == 1000 and counts[9] < 20 * counts[999]
    lines = vocabulary.total - pairs
    return bool(are_numbered or are_used_evenly or vocabulary.total < SHORTEST_PROSE * lines)


def check_together(settings: Settings) -> None:
    if settings.ordered and (settings.skipgram or settings.hierarchical):
        other = '`algorithm="skipgram"`' if settings.skipgram else keyword("objective", settings.objective)
        raise W2VError(f'`context="ordered"` is for CBOW with negative sampling. Leave it out, or leave out {other}.')
    if settings.hierarchical and settings.tied:
        raise W2VError(
            "`tied=True` is for negative sampling alone, since a tree's nodes are no words. "
            "Leave it out, or leave out `objective=`."
        )
    if settings.hierarchical and settings.weight_decay:
        raise W2VError("`weight_decay=` is for negative sampling alone. Leave it out, or leave out `objective=`.")


def _for_tree(recipe: Recipe, chosen: dict[str, Any]) -> Recipe:
    if chosen["engine"] not in ("cpu", "reference"):
        raise W2VError(
            f"The {chosen['engine']} engine has no hierarchical softmax. Leave out `engine=` or `objective=`."
        )
    recipe = replace(recipe, lr=min(recipe.lr, TREE_LR[chosen["algorithm"]]))
    if chosen["objective"] == "both":
        return recipe
    needs = [keyword(name) for name in ("negatives", "noise_power") if name in chosen]
    if chosen.get("vectors") == "combined":
        needs.append('`vectors="combined"`')
    if needs:
        raise W2VError(f'{needs[0]} is for negative sampling. Leave it out, or pass `objective="both"`.')
    return replace(recipe, negatives=0, vectors="input")


def smallness_of(counts: np.ndarray) -> float:
    """Return how small a corpus is: from 1 for FULL_SIZE words or more, up to MOST_EPOCHS."""
    return float(min(max(FULL_SIZE / int(counts.sum()), 1) ** 0.6, MOST_EPOCHS))


def _fitted(recipe: Recipe, kind: str, counts: np.ndarray, *, stretches: bool) -> Recipe:
    """Fit a preset to a corpus.

    A small one needs more passes, and gentler steps or more decay, or it is learned by heart.
    """
    smallness, fitting = smallness_of(counts) if stretches else 1, FITTINGS[kind]
    return replace(
        recipe,
        epochs=round(recipe.epochs * smallness**fitting.epochs_power),
        lr=round(recipe.lr * smallness**fitting.lr_power, 3),
        sample=fitted_sample(recipe.sample, counts),
    )


def _decay_and_init(values: dict[str, Any], kind: str, counts: np.ndarray) -> dict[str, Any]:
    """Choose weight decay from lr × epochs, and scale the initial weights to match."""
    push = (values["lr"] * values["epochs"]) ** 0.75 * (values["negatives"] / 15) ** 0.4
    decay = FITTINGS[kind].decay * push * smallness_of(counts) ** FITTINGS[kind].decay_power
    decay = values.get("weight_decay", round(min(decay, MOST_DECAY), 2))
    start_range = min(0.35 * math.exp(decay), 5) / math.sqrt(values["dim"])
    return {
        "weight_decay": decay,
        "rate_power": TIED_RATE_POWER if values["tied"] else RATE_POWER,
        "start_range": start_range,
    }


def _tying(values: dict[str, Any], counts: np.ndarray) -> dict[str, Any]:
    """Choose what one matrix needs in place of two. See `layers.Tied`.

    The more negatives there are, the lower the odds that a word is the target. A context's step is set to a multiple
    of its true gradient, where two matrices give it the whole of dh. With that, a rate means what it does for two.
    """
    if not values["tied"] or not values["negatives"]:
        return {}
    window = values["window"]
    size = (
        1
        if values["algorithm"] == "skipgram"
        else Fading(1, window).total
        if values["context"] == "ordered"
        else window + 1
    )
    return {
        "offset": OFFSET - math.log(values["negatives"]),
        "prior": min(PRIOR * smallness_of(counts) ** 0.45, 2 * PRIOR),
        "context_rate": min(CONTEXT_STEP * min(USUAL_DIM / values["dim"], 1) ** 0.15 / size, 1.0),
    }


def fitted_sample(sample: float, counts: np.ndarray) -> float:
    """Raise the threshold of subsampling for a small vocabulary, where it would throw most of the corpus away."""
    thresholds = (step for step in (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2, 0.1) if step >= sample)
    return next((t for t in thresholds if counts @ keep_probabilities(counts, t) >= LEAST_KEPT * counts.sum()), 0.0)
