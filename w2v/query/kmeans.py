"""Spherical k-means: words belong to the centre that they have the largest cosine with."""

from numbers import Integral

import numpy as np

from w2v.errors import W2VError, mention
from w2v.formats.record import Record
from w2v.options import whole
from w2v.query.neighbours import check_top
from w2v.query.search import unit
from w2v.results import Cluster

FIT_WORDS = 20_000  # rarer words have noisy vectors, which would gather in clusters of their own
_ROUNDS = 100
_BLOCK = 1 << 14


def cluster(record: Record, k: int, *, top: int, seed: int) -> list[Cluster]:
    """The centres are fitted to the commonest words, and then every word joins one. The largest cluster is first."""
    top, seed = check_top(top), whole("seed", seed, least=0)
    if not isinstance(k, Integral) or not 1 <= k <= len(record.words):
        raise W2VError(f"{mention('k')} must be from 1 to the number of words, {len(record.words):,}, not {k}.")
    fitted = max(FIT_WORDS, 20 * k)
    labels, cosines = assign(record.vectors, fit_centres(unit(record.vectors[:fitted]), k, seed))
    order = np.lexsort((-cosines, labels))
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    words = list(record.words)
    return [
        {
            "size": len(rows),
            "central": [words[row] for row in rows[np.argsort(rows >= fitted, kind="stable")[:top]]],
            "words": [words[row] for row in rows],
        }
        for rows in sorted(groups, key=lambda rows: (-len(rows), rows.min()))
    ]


def fit_centres(points: np.ndarray, k: int, seed: int) -> np.ndarray:
    """`points` and the result are unit rows."""
    centres = _spread_out(points, k, np.random.default_rng(seed))
    labels = None
    for _ in range(_ROUNDS):
        previous, (labels, cosines) = labels, assign(points, centres)
        if previous is not None and (labels != previous).mean() < 0.001:
            break
        order = np.argsort(labels, kind="stable")
        used, starts = np.unique(labels[order], return_index=True)
        centres = points[np.argsort(cosines)[:k]]  # a centre that is left empty starts again at a badly served word
        centres[used] = unit(np.add.reduceat(points[order], starts))
    return centres


def assign(matrix: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, and its cosine with it."""
    labels, cosines = np.empty(len(matrix), np.int64), np.empty(len(matrix), np.float32)
    for start in range(0, len(matrix), _BLOCK):
        scores = unit(matrix[start : start + _BLOCK]) @ centres.T
        labels[start : start + _BLOCK], cosines[start : start + _BLOCK] = scores.argmax(axis=1), scores.max(axis=1)
    return labels, cosines


def _spread_out(points: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++: draw a few points, favouring those far from all centres, and keep the most helpful."""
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
