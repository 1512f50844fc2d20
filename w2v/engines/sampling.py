"""These functions decide which words are kept, which are drawn as noise, and how long a step each takes."""

import numpy as np

from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced

SURE = 2**31  # the threshold of an event that always happens
USUAL_SHARE = 1e-4  # of the kept words. A word this common has the rate 1, as has the mean one of a small vocabulary
MOST_RATE = 4.0


def keep_probabilities(counts: np.ndarray, sample: float) -> np.ndarray:
    """Apply the C tool's rule: a word whose share of the corpus is f stays with probability sqrt(t/f) + t/f."""
    if sample == 0:
        return np.ones(len(counts))
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1)


def noise_probabilities(counts: np.ndarray, power: float) -> np.ndarray:
    """Return probabilities in proportion to count^power. A word that is not in this corpus is never drawn."""
    weights = np.where(counts > 0, np.maximum(counts, 1).astype(np.float64) ** power, 0)
    return weights / weights.sum()


def word_rates(kept: np.ndarray, power: float) -> np.ndarray:
    """Return each word's factor on the learning rate, from how often it is kept. It is a stateless Adagrad."""
    shares, usual = kept.clip(1e-30) / kept.sum(), max(USUAL_SHARE, 1 / len(kept))
    rates = (shares / usual) ** -power
    return np.minimum(rates, MOST_RATE).astype(np.float32)


def thresholds(probabilities: np.ndarray) -> np.ndarray:
    """Turn probabilities into thresholds. An event happens when 31 random bits are below its threshold."""
    return np.round(probabilities * SURE).astype(np.uint32)


def keep_table(keep: np.ndarray) -> np.ndarray:
    """Return subsampling's thresholds: for a line's end, and then for each word. The last serves all further words."""
    return thresholds(np.append(1, keep[: np.flatnonzero(keep < 1).max(initial=-1) + 2]))


def alias_table(probabilities: np.ndarray) -> np.ndarray:
    """Return Walker's table of (threshold, alias). To draw, pick a row evenly, and take it or else its alias."""
    threshold = np.round(probabilities * len(probabilities) * SURE).astype(np.int64)
    alias = np.arange(len(probabilities))
    _pair_up(threshold, alias, np.argsort(threshold >= SURE, kind="stable"), np.count_nonzero(threshold < SURE))
    return np.stack([threshold.clip(0, SURE), alias], axis=1, dtype=np.uint32, casting="unsafe")


@traced
def _pair_up(code: Code, threshold: Array, alias: Array, order: Array, short: Value) -> None:
    """Fill each short row from a long one. `order` has the short ones first, and a giver that runs short joins them."""
    taker, giver = code.variable(0), code.variable(short)
    with code.as_long_as(lambda: (taker < giver) & (giver < order.rows)):
        alias[order[taker]] = order[giver]
        threshold[order[giver]].add(threshold[order[taker]] - SURE)
        giver.add(threshold[order[giver]] < SURE)
        taker.add(1)
