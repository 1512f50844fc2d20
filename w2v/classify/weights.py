"""A classifier attaches its weights to a model. The fields of `ClassifierWeights` are the file's format."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from w2v.model.attachments import Attached
from w2v.model.matrices import part_of, products, row_norms
from w2v.model.model import Model
from w2v.model.words import Words


@dataclass(frozen=True, eq=False)
class ClassifierWeights(Attached):
    """A *feature* is a word or a pair of neighbouring words. The model's own words are the first features."""

    NAME = "classifier"

    labels: Words
    counts: np.ndarray  # (labels,) int64: how many texts had each
    texts: int  # that had a label
    keys: np.ndarray  # (features,) int64: their hashes
    weights: np.ndarray  # (features,) float32
    uses: np.ndarray  # (features,) int32: how many labelled texts had each
    pairs: Any  # (features - words, dim)
    outputs: np.ndarray  # (labels, dim): a score is the product with a text's vector of length 1,
    biases: np.ndarray  # (labels,) plus this
    calibration: list[float]  # a slope and an offset
    several: bool  # whether a text may have several labels
    report: dict[str, Any] | None  # on rows that were held out

    def fits(self, words: int, dim: int) -> bool:
        labels, features = len(self.labels), words + len(self.pairs)
        return (
            (self.outputs.shape, self.biases.shape, self.counts.shape) == ((labels, dim), (labels,), (labels,))
            and self.keys.shape == self.weights.shape == self.uses.shape == (features,)
            and (self.pairs.shape[1], self.pairs.dtype, self.weights.dtype) == (dim, np.float32, np.float32)
            and self.keys.dtype == np.int64
            and len([float(value) for value in self.calibration]) == 2
            and self.texts > 0
        )


def most_useful(model: Model, part: ClassifierWeights, count: int) -> Model:
    """Keep the `count` features that move the labels' scores apart the most, in the most texts."""
    outputs, size = part.outputs - part.outputs.mean(axis=0), len(model.words)
    root = np.linalg.qr(outputs)[1].T  # it gives the same lengths, and is small for any number of labels
    spread = np.concatenate([row_norms(products(table, root)) for table in (model.matrix, part.pairs)])
    worth = spread * part.weights * np.sqrt(part.uses + 0.1)
    worth[worth[:size].argmax()] = np.inf  # a model has at least one word
    kept = np.sort(np.argsort(-worth, kind="stable")[:count])
    cut = {name: getattr(part, name)[kept] for name in ("keys", "weights", "uses")}
    part = replace(part, pairs=part_of(part.pairs, kept[kept >= size] - size), **cut)
    return replace(model.of_rows(kept[kept < size]), attachment=part.attachment(), extras=model.extras)
