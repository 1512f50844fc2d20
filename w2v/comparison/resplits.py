"""A baseline for each word: how far it moves between two random parts of the same texts.

Seeds alone understate that, since it also matters which texts a word happens to be in. And a word that is common
in one corpus and rare in the other is noisier than in any re-split, so all is measured against words of like counts.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from w2v.comparison.alignment import changes, fisher
from w2v.query.lexicon import Lexicon

_BAND = 150  # measurements of like rarity, for each re-split
_POOLED = 10  # the weight, in re-splits, of the spread of like words beside a word's own


class Resplit(NamedTuple):
    """NaN for a word that one of the parts lacks."""

    sizes: np.ndarray  # of each word's change, by Fisher's z
    rarity: np.ndarray


def measured(words: Sequence[str], anchors: int, a: Lexicon, b: Lexicon) -> Resplit:
    """The first `anchors` words are those to align by."""
    rows = np.array([[-1 if (row := model.words.find(word)) is None else row for word in words] for model in (a, b)])
    shared, (sizes, rarity) = rows.min(axis=0) >= 0, np.full((2, len(words)), np.nan)
    rows_a, rows_b = rows[:, shared]
    sizes[shared] = fisher(changes(a.record.vectors[rows_a], b.record.vectors[rows_b], int(shared[:anchors].sum())))
    rarity[shared] = np.log(1 / a.record.seen()[rows_a] + 1 / b.record.seen()[rows_b])
    return Resplit(sizes, rarity)


def against(observed: Resplit, resplits: Sequence[Resplit]) -> tuple[np.ndarray, np.ndarray]:
    """For each word, by how many standard deviations its change exceeds the one to expect; and that one."""
    sizes, rarity = (np.array(part) for part in zip(*resplits, strict=True))
    known = ~np.isnan(sizes)
    usual = _curve(rarity[known], sizes[known], len(resplits))
    excess, times = np.where(known, sizes - np.interp(rarity, *usual), 0), known.sum(axis=0)
    habit = excess.sum(axis=0) / times.clip(1)
    squares = ((excess - habit) ** 2 * known).sum(axis=0)
    several = times > 1
    like = _curve(observed.rarity[several], squares[several] / (times[several] - 1), 1, np.mean)
    variance = (squares + _POOLED * np.interp(observed.rarity, *like)) / ((times - 1).clip(0) + _POOLED)
    expected = np.interp(observed.rarity, *usual) + habit
    scores = (observed.sizes - expected) / np.sqrt(variance * (1 + 1 / times.clip(1))).clip(0.01)
    return np.where(several, scores, 0), 1 + np.tanh(expected)


def _curve(x: np.ndarray, y: np.ndarray, resplits: int, middle: Any = np.median) -> tuple[np.ndarray, np.ndarray]:
    if not len(x):
        return np.zeros(1), np.zeros(1)
    bands = np.array_split(np.argsort(x), max(1, len(x) // (_BAND * resplits)))
    return np.array([np.median(x[band]) for band in bands]), np.array([middle(y[band]) for band in bands])
