"""This module does spherical k-means, in which a word belongs to the centre that it has the largest cosine with."""

from numbers import Integral

import numpy as np

from w2v.errors import W2VError
from w2v.model.matrices import unit
from w2v.model.model import Model
from w2v.query.nearest import check_top
from w2v.results import Cluster
from w2v.support.options import whole

FIT_WORDS = 20_000  # rarer words have noisy vectors, which would gather in clusters of their own
MOST_STARTS = 12
_WORK = 6e8  # products in one round of all the starts together, which bounds their time
_KNOWN = 5  # of the commonest words that are looked at, for each that is shown
_ROUNDS = 100
_BLOCK = 1 << 14


def cluster(model: Model, k: int, *, top: int, seed: int) -> list[Cluster]:
    """Fit the centres to the commonest words, and then give every word to one. The largest cluster comes first."""
    top, seed = check_top(top), whole("seed", seed, least=0)
    if not isinstance(k, Integral) or not 1 <= k <= len(model.words):
        raise W2VError(f"`k=` must be from 1 to the number of words, {len(model.words):,}, not {k}.")
    model.verify("vectors")
    model, fitted = model.by_count(), max(FIT_WORDS, 20 * k)
    labels, cosines = assign(model.vectors, fit_centres(unit(model.vectors[:fitted]), k, seed))
    order = np.lexsort((-cosines, labels))
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    words = list(model.words)
    return [
        {
            "size": len(rows),
            "central": [words[row] for row in _central(rows, top, fitted)],
            "words": [words[row] for row in rows],
        }
        for rows in sorted(groups, key=lambda rows: (-len(rows), rows.min()))
    ]


def _central(rows: np.ndarray, top: int, fitted: int) -> np.ndarray:
    """Return the most central of a cluster's best-known words. `rows` are its members, from the most central."""
    commonest = np.sort(rows)[: max(_KNOWN * top, min(len(rows) // 10, 20 * top))]
    return rows[np.argsort(rows > min(commonest[-1], fitted - 1), kind="stable")[:top]]


def fit_centres(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return `k` unit centres for some unit rows.

    One start often merges two groups, so the best of several is taken.
    """
    random, starts = np.random.default_rng(seed), int(np.clip(_WORK // (points.size * (k + 20)), 2, MOST_STARTS))
    return max((_from_one_start(points, k, random) for _ in range(starts)), key=lambda found: found[1])[0]


def _from_one_start(points: np.ndarray, k: int, random: np.random.Generator) -> tuple[np.ndarray, float]:
    """Return the centres, and the points' summed cosines with theirs."""
    centres, labels = _spread_out(points, k, random), None
    for _ in range(_ROUNDS):
        previous, (labels, cosines) = labels, _nearest(points, centres)
        if previous is not None and (labels != previous).mean() < 0.002:
            break
        order = np.argsort(labels, kind="stable")
        groups = np.split(order, np.bincount(labels, minlength=k).cumsum()[:-1])
        worst = iter(np.argsort(cosines))  # a centre that is left empty starts again at a badly served point
        centres = unit(np.array([points[rows].sum(axis=0) if len(rows) else points[next(worst)] for rows in groups]))
    return centres, float(cosines.sum())


def _nearest(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels, cosines = np.empty(len(points), np.int64), np.empty(len(points), np.float32)
    for start in range(0, len(points), _BLOCK):
        scores = points[start : start + _BLOCK] @ centres.T
        best = labels[start : start + _BLOCK] = scores.argmax(axis=1)
        cosines[start : start + _BLOCK] = scores[np.arange(len(best)), best]
    return labels, cosines


def assign(matrix: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's nearest centre, and its cosine with it."""
    blocks = [_nearest(unit(matrix[start : start + _BLOCK]), centres) for start in range(0, len(matrix), _BLOCK)]
    labels, cosines = map(np.concatenate, zip(*blocks, strict=True))
    return labels, cosines


def _spread_out(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Choose first centres by greedy k-means++: draw a few points far from all centres, and keep the most helpful."""
    chosen = [rng.integers(len(points))]
    distances = 1 - points @ points[chosen[0]]
    while len(chosen) < k:
        odds = distances.clip(1e-12).astype(np.float64)
        drawn = rng.choice(len(points), 2 + int(np.log(k)), p=odds / odds.sum())
        outcomes = np.minimum(distances, 1 - points[drawn] @ points.T)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(drawn[best])
        distances = outcomes[best]
    return points[chosen]
