"""Which words are kept, and which are drawn as noise."""

import numpy as np

from w2v.native.compiling import kernel


def keep_probabilities(counts: np.ndarray, sample: float) -> np.ndarray:
    """The C tool's rule: a word whose share of the corpus is f stays with probability sqrt(t/f) + t/f."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def noise_probabilities(counts: np.ndarray, power: float) -> np.ndarray:
    """In proportion to count^power. A word that is not in this corpus is never drawn."""
    weights = np.where(counts > 0, np.maximum(counts, 1).astype(np.float64) ** power, 0)
    return weights / weights.sum()


def thresholds(probabilities: np.ndarray) -> np.ndarray:
    """An event happens when 31 random bits are below its threshold."""
    return np.round(probabilities * 2**31).astype(np.uint32)


def alias_table(probabilities: np.ndarray) -> np.ndarray:
    """Walker's table of (threshold, alias): pick a row evenly, then take it, or else its alias."""
    own, alias = probabilities * len(probabilities), np.arange(len(probabilities), dtype=np.uint32)
    _pair_up(own, alias, np.concatenate([np.flatnonzero(own < 1), np.flatnonzero(own >= 1)]), np.count_nonzero(own < 1))
    return np.stack([thresholds(np.clip(own, 0, 1)), alias], axis=1)


@kernel
def _pair_up(own: np.ndarray, alias: np.ndarray, order: np.ndarray, giver: int) -> None:
    """Fill each short row from a long one. `order` has the short ones first, and a giver that runs short joins them."""
    taker = 0
    while taker < giver < len(order):
        alias[order[taker]] = order[giver]
        own[order[giver]] -= 1 - own[order[taker]]
        giver += own[order[giver]] < 1
        taker += 1
