"""This module turns the two parts' scores into probabilities that come true as often as they say.

A text's score z for a label is its margin in the linear part, plus a share of its log-probability in the deep part.

With one label for each text, a softmax of z would hide how weak the best score is, and so let strange texts through.
The probabilities are instead a mixture of a sharp softmax and a nearly flat one. The flat one's share, the *doubt*,
rises as the best score falls. With several labels, each has its own probability: a sigmoid of z and the best z.
"""

from typing import NamedTuple

import numpy as np

from w2v.layers import sigmoid, softmax

DEEP_SHARE, DEEP_SHARE_OF_SEVERAL = 0.15, 0.04  # the deep part's softmax sets a text's labels against each other
SHARP, FLAT = 1.5, 0.25  # times the slope that suits one softmax best
DOUBT_SLOPE = 3.0  # doubt = sigmoid(offset - DOUBT_SLOPE * best z)
THRESHOLD_PULL = 40  # of a label's own threshold towards that of all labels, in right answers for a squared step
_SLOPES = np.geomspace(0.2, 6, 40).tolist()
_OFFSETS = np.linspace(-3.5, 3, 27).tolist()
_THRESHOLDS = np.linspace(0.05, 0.95, 37)
_USUAL = [4.0, 0.0, 0.0]  # with several labels: the weights of z, of the best z and of 1
_LIKELIEST = 10  # labels of each text. The many that are far from any answer would drown these


class Calibration(NamedTuple):
    """A calibration has what is fitted to held-out scores."""

    numbers: list[float]  # a slope and the doubt's offset, or with several labels, the three weights
    shifts: np.ndarray  # (labels,): what `balanced` adds to each label's log-odds
    thresholds: np.ndarray  # (labels,) with several labels, or else empty

    def probabilities(self, z: np.ndarray) -> np.ndarray:
        if len(self.thresholds):
            own, best, bias = self.numbers
            return sigmoid(own * z + best * z.max(axis=1, keepdims=True) + bias + self.shifts).astype(np.float32)
        slope, offset = self.numbers
        z = z + self.shifts / np.float32(slope)
        doubt = sigmoid(offset - DOUBT_SLOPE * z.max(axis=1, keepdims=True))
        return ((1 - doubt) * softmax(SHARP * slope * z) + doubt * softmax(FLAT * slope * z)).astype(np.float32)


def deep_share(several: bool) -> float:
    return DEEP_SHARE_OF_SEVERAL if several else DEEP_SHARE


def combined(margins: np.ndarray, logits: np.ndarray, *, several: bool) -> np.ndarray:
    """Return z, from the linear part's margins and the deep part's logits."""
    return margins + np.float32(deep_share(several)) * np.log(softmax(logits).clip(1e-30))


def given(probabilities: np.ndarray, thresholds: np.ndarray | float) -> np.ndarray:
    """Return which labels each text is given: its first, and every other that passes its threshold."""
    is_given = probabilities >= thresholds
    is_given[np.arange(len(is_given)), probabilities.argmax(axis=1)] = True
    return is_given


def fitted(z: np.ndarray, is_label: np.ndarray, counts: np.ndarray, *, several: bool, balanced: bool) -> Calibration:
    """Fit a calibration to the scores of texts that were held out, of which there may be none."""
    no_shifts, no_thresholds = np.zeros(len(counts), np.float32), np.zeros(0, np.float32)
    if not several:
        shifts = np.log(counts.max() / counts).astype(np.float32) if balanced else no_shifts
        return Calibration(_slope_and_offset(z, is_label) if len(z) else [3.0, -2.0], shifts, no_thresholds)
    unshifted = Calibration(_weights(z, is_label), no_shifts, no_shifts + 0.5)
    thresholds = _thresholds(unshifted.probabilities(z), is_label) if len(z) else unshifted.thresholds
    shifts = np.log(counts.mean() / counts).clip(0).astype(np.float32) / 2 if balanced else no_shifts
    return Calibration(unshifted.numbers, shifts, thresholds)


def loss(scores: np.ndarray, is_label: np.ndarray) -> float:
    """Return the loss at the best slope. It is a steadier guide to the better classifier than accuracy is."""
    return min(_loss(slope * scores, is_label) for slope in _SLOPES[:-4:4])


def _loss(scores: np.ndarray, is_label: np.ndarray) -> float:
    """Return the cross-entropy, with one more text that is wrong, so that a few right ones do not give certainty."""
    p = softmax(scores)
    return float(-np.log((p * is_label).sum(axis=1).clip(1e-6)).sum() - np.log((1 - p.max(axis=1)).clip(1e-6)).mean())


def _slope_and_offset(z: np.ndarray, is_label: np.ndarray) -> list[float]:
    """Choose the slope that suits a softmax, and then the doubt that makes first answers right as often as said."""
    slope = min(_SLOPES, key=lambda slope: _loss(slope * z, is_label))
    sharp, flat = (softmax(factor * slope * z).max(axis=1) for factor in (SHARP, FLAT))
    is_right = is_label[np.arange(len(z)), z.argmax(axis=1)]

    def loss_at(offset: float) -> float:
        first = (sharp + sigmoid(offset - DOUBT_SLOPE * z.max(axis=1)) * (flat - sharp)).clip(1e-6, 1 - 1e-6)
        return float(-np.log(np.where(is_right, first, 1 - first)).sum() - np.log(1 - first).mean())

    return [slope, min(_OFFSETS, key=loss_at)]


def _weights(z: np.ndarray, is_label: np.ndarray) -> list[float]:
    """Fit a logistic regression by Newton's method, with a slight pull towards the usual weights."""
    likeliest = np.argsort(-z, axis=1)[:, :_LIKELIEST]
    own, y = (np.take_along_axis(table, likeliest, axis=1) for table in (z, is_label))
    inputs = np.stack(np.broadcast_arrays(own, own[:, :1], 1.0), axis=-1).reshape(-1, 3)
    found = np.zeros(3)
    for _ in range(25):
        p = sigmoid(inputs @ found)
        gradient = inputs.T @ (p - y.ravel()) + 0.2 * (found - _USUAL)
        found -= np.linalg.solve(inputs.T * (p * (1 - p)) @ inputs + 0.2 * np.eye(3), gradient)
    return [max(float(found[0]), 0.1), *found[1:].tolist()]


def _thresholds(probabilities: np.ndarray, is_label: np.ndarray) -> np.ndarray:
    """Return each label's threshold for the best micro-F1. One with few texts stays near that of all the labels."""
    said, right = np.zeros((2, len(_THRESHOLDS), is_label.shape[1]))
    for at, threshold in enumerate(_THRESHOLDS):
        is_given = given(probabilities, threshold)
        said[at], right[at] = is_given.sum(axis=0), (is_given & is_label).sum(axis=0)
    f1 = 2 * right.sum(axis=1) / (said.sum(axis=1) + is_label.sum())
    shared = np.median(_THRESHOLDS[f1 == f1.max()])
    gain = 2 * right - f1.max() * said - THRESHOLD_PULL * (_THRESHOLDS[:, None] - shared) ** 2
    return _THRESHOLDS[gain.argmax(axis=0)].astype(np.float32)


def of_version_1(logits: np.ndarray, numbers: list[float], *, several: bool) -> np.ndarray:
    """Return the probabilities of a classifier that has only the deep part, from its slope and its offset."""
    slope, offset = numbers
    if not several:
        return softmax(slope * logits).astype(np.float32)
    p = softmax(logits.astype(np.float64)).clip(1e-30, 1 - 1e-12)
    return sigmoid(slope * np.log(p / (1 - p)) + offset).astype(np.float32)
