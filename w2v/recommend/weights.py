"""A recommender attaches its weights to a model of items. The fields of `RecommenderWeights` are the file's format."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v.model.attachments import Attached


@dataclass(frozen=True, eq=False)
class RecommenderWeights(Attached):
    """The model's own vectors, which `similar` uses, are the sums of `inputs` and `outputs` at length 1."""

    NAME, VERSION = "recommender", 1

    inputs: Any  # (items, dim): a history's vector is the weighted sum of these, at length 1
    outputs: np.ndarray  # (items, dim): an item's score is the product with that vector,
    biases: np.ndarray  # (items,) plus this
    near_starts: np.ndarray  # (items + 1,) int64: where each item's neighbours start
    near_items: np.ndarray  # int32
    near_weights: np.ndarray  # float32
    mixture: list[float]  # the shares of item-kNN and of the history's own items. The vectors have the rest
    in_order: bool  # or else each sequence is a basket
    repeats: bool  # whether people take items again
    columns: dict[str, Any]  # the options that the log was read with
    trained_on: np.ndarray  # uint32, sorted: a hash of each sequence's user and last items
    report: dict[str, Any] | None  # on items that were held out

    def fits(self, words: int, dim: int) -> bool:
        """Check the shapes, and what the kernel trusts."""
        starts, near = self.near_starts, self.near_items
        return (
            self.inputs.shape == self.outputs.shape == (words, dim)
            and (self.biases.shape, starts.shape, len(self.mixture)) == ((words,), (words + 1,), 2)
            and starts[0] == 0 <= np.diff(starts).min()
            and starts[-1] == len(near) == len(self.near_weights)
            and 0 <= near.min(initial=0) <= near.max(initial=0) < words
        )
