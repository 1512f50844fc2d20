"""Turn scores into probabilities that come true as often as they say, by a slope and an offset.

With one label for each text, that is the softmax of slope * score. With several, each label has its own probability:
the sigmoid of slope * (its log-odds under the softmax) + offset.
"""

import numpy as np

from w2v.layers import sigmoid, softmax

NONE = [1.0, 0.0]
_SLOPES = np.geomspace(0.2, 4, 49).tolist()


def probabilities(scores: np.ndarray, calibration: list[float], *, several: bool) -> np.ndarray:
    slope, offset = calibration
    if several:
        return sigmoid(slope * _log_odds(scores) + offset).astype(np.float32)
    return softmax(slope * scores).astype(np.float32)


def fitted(scores: np.ndarray, is_label: np.ndarray, *, several: bool) -> list[float]:
    """For scores of texts that were held out."""
    if not several:
        return [min(_SLOPES, key=lambda slope: _loss(slope * scores, is_label)), 0.0]
    likeliest = np.argsort(-scores, axis=1)[:, :5]  # the many labels that are far from any answer would drown these
    x, y = (np.take_along_axis(table, likeliest, axis=1).ravel() for table in (_log_odds(scores), is_label))
    inputs, found = np.stack([x, np.ones(len(x))], axis=1), np.zeros(2)
    for _ in range(20):  # Newton's method for logistic regression, with a slight pull towards no change
        p = sigmoid(inputs @ found)
        found -= np.linalg.solve(inputs.T * (p * (1 - p)) @ inputs + np.eye(2), inputs.T @ (p - y) + found - NONE)
    return [max(float(found[0]), 0.1), float(found[1])]


def loss(scores: np.ndarray, is_label: np.ndarray) -> float:
    """At the best slope. It is a steadier guide to the better classifier than accuracy is."""
    return min(_loss(slope * scores, is_label) for slope in _SLOPES[::4])


def _loss(scores: np.ndarray, is_label: np.ndarray) -> float:
    """One more text is taken to have been wrong, so that a few that are all right do not give certainty."""
    p = softmax(scores)
    return float(-np.log((p * is_label).sum(axis=1).clip(1e-6)).sum() - np.log((1 - p.max(axis=1)).clip(1e-6)).mean())


def _log_odds(scores: np.ndarray) -> np.ndarray:
    p = softmax(scores.astype(np.float64)).clip(1e-30, 1 - 1e-12)
    return np.log(p / (1 - p))
