"""A classifier attaches its weights to a model. The fields of `ClassifierWeights` are the file's format."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from w2v.classify.tfidf import FIRST
from w2v.model.attachments import Attached
from w2v.model.matrices import part_of, products, row_norms
from w2v.model.model import Model
from w2v.model.words import Words


def _empty(dtype: type) -> Callable[[], np.ndarray]:
    return partial(np.zeros, 0, dtype)


@dataclass(frozen=True, eq=False)
class ClassifierWeights(Attached):
    """A *feature* of the deep part is a word or a pair of neighbouring words. The model's words come first."""

    NAME, VERSION = "classifier", 2

    labels: Words
    counts: np.ndarray  # (labels,) int64: how many texts had each
    texts: int  # that had a label
    keys: np.ndarray  # (features,) int64: their hashes
    weights: np.ndarray  # (features,) float32
    uses: np.ndarray  # (features,) int32: how many labelled texts had each
    pairs: Any  # (features - words, dim)
    outputs: np.ndarray  # (labels, dim): a score is the product with a text's vector of length 1,
    biases: np.ndarray  # (labels,) plus this
    calibration: list[float]  # see calibration.py
    several: bool  # whether a text may have several labels
    report: dict[str, Any] | None  # on rows that were held out

    # The linear part, which version 1 lacks. See tfidf.py for its features.
    linear_keys: np.ndarray = field(default_factory=_empty(np.int64))
    linear_idf: np.ndarray = field(default_factory=_empty(np.float32))
    linear_starts: np.ndarray = field(default_factory=_empty(np.int32))  # of each feature's weights
    linear_labels: np.ndarray = field(default_factory=_empty(np.uint16))
    linear_weights: np.ndarray = field(default_factory=_empty(np.float16))
    shifts: np.ndarray = field(default_factory=_empty(np.float32))  # (labels,)
    thresholds: np.ndarray = field(default_factory=_empty(np.float32))  # (labels,) with several labels
    separator: str | None = None  # between several labels, in the cells of training

    @property
    def has_linear(self) -> bool:
        return len(self.linear_idf) > 0

    def fits(self, words: int, dim: int) -> bool:
        labels, features = len(self.labels), words + len(self.pairs)
        return (
            (self.outputs.shape, self.biases.shape, self.counts.shape) == ((labels, dim), (labels,), (labels,))
            and self.keys.shape == self.weights.shape == self.uses.shape == (features,)
            and (self.pairs.shape[1], self.pairs.dtype, self.weights.dtype) == (dim, np.float32, np.float32)
            and self.keys.dtype == np.int64
            and len([float(value) for value in self.calibration]) == 2 + (self.several and self.has_linear)
            and self.texts > 0
            and (not self.has_linear or self._linear_fits())
        )

    def _linear_fits(self) -> bool:
        """Check what the kernel trusts."""
        starts, labels = self.linear_starts, len(self.labels)
        return (
            len(self.linear_idf) == len(starts) - 1 == FIRST + len(self.linear_keys)
            and starts[0] == 0 <= np.diff(starts).min()
            and starts[-1] == len(self.linear_labels) == len(self.linear_weights)
            and self.linear_labels.max(initial=0) < labels
            and (len(self.shifts), len(self.thresholds)) == (labels, labels * self.several)
        )


def most_useful(model: Model, part: ClassifierWeights, count: int) -> Model:
    """Keep each part's `count` features that move the labels' scores apart the most, in the most texts."""
    outputs, size = part.outputs - part.outputs.mean(axis=0), len(model.words)
    root = np.linalg.qr(outputs)[1].T  # it gives the same lengths, and is small for any number of labels
    spread = np.concatenate([row_norms(products(table, root)) for table in (model.matrix, part.pairs)])
    worth = spread * part.weights * np.sqrt(part.uses + 0.1)
    worth[worth[:size].argmax()] = np.inf  # a model has at least one word
    kept = np.sort(np.argsort(-worth, kind="stable")[:count])
    cut = {name: getattr(part, name)[kept] for name in ("keys", "weights", "uses")}
    part = replace(part, pairs=part_of(part.pairs, kept[kept >= size] - size), **cut)
    part = _smaller_linear(part, count) if part.has_linear else part
    return replace(model.of_rows(kept[kept < size]), attachment=part.attachment(), extras=model.extras)


def _smaller_linear(part: ClassifierWeights, count: int) -> ClassifierWeights:
    """Keep the weights of the `count` features that do most, and the IDF of those and of as many of the commonest.

    An unknown feature counts as a rare one in a text's length, which would be far off for a common one.
    """
    idf, sizes = part.linear_idf, np.diff(part.linear_starts)
    owners = np.arange(len(idf)).repeat(sizes)
    worth = np.bincount(owners, part.linear_weights.astype(np.float32) ** 2, len(idf)) * idf**2 * np.exp(-idf)
    has_weights, is_kept = np.zeros((2, len(idf)), bool)
    has_weights[:FIRST] = has_weights[FIRST + np.argsort(-worth[FIRST:], kind="stable")[:count]] = True
    is_kept[np.argsort(idf, kind="stable")[:count]] = True
    is_kept |= has_weights
    return replace(
        part,
        linear_keys=part.linear_keys[is_kept[FIRST:]],
        linear_idf=idf[is_kept],
        linear_starts=np.append(0, (sizes * has_weights)[is_kept].cumsum()).astype(np.int32),
        linear_labels=part.linear_labels[has_weights[owners]],
        linear_weights=part.linear_weights[has_weights[owners]],
    )
