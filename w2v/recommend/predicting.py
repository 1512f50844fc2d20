"""This module works out each history's chances of the next item, as a mixture of two models and its own items."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2v.analysis.offers import Counting
from w2v.corpus.id_file import END
from w2v.corpus.sequences import Sequences
from w2v.model.matrices import unit
from w2v.recommend.fitting import fades


class Mixture(NamedTuple):
    """These are the shares of item-kNN, and of the items that the history has. The vectors have the rest."""

    counted: float
    own: float


class Predictor(NamedTuple):
    inputs: np.ndarray
    outputs: np.ndarray
    biases: np.ndarray
    counting: Counting

    def chances(self, mixtures: Sequence[Mixture], histories: Sequences) -> Iterator[np.ndarray]:
        """Yield a matrix of chances for each mixture. An empty history gets each item's share of the log."""
        learned, counted = self._by_vectors(histories), self.counting.by_neighbours(histories)
        owners, lengths = histories.owners(), histories.lengths
        own = (lengths[owners] - histories.places()) ** (-0.5 if self.counting.in_order else 0.0)
        own /= np.bincount(owners, own)[owners]
        for mixture in mixtures:
            found = learned * np.float32(1 - sum(mixture))
            found += counted * np.float32(mixture.counted)
            if mixture.own:
                np.add.at(found, (owners, histories.items), mixture.own * own)
            if not lengths.all():
                found[lengths == 0] = self.counting.shares
            yield found

    def _by_vectors(self, histories: Sequences) -> np.ndarray:
        weights = fades(self.counting.in_order)[: max(histories.lengths.max(), 1)][::-1]
        tails = histories.tails(len(weights))
        found = unit(np.einsum("nk,nkd->nd", weights * (tails != END), self.inputs[tails])) @ self.outputs.T
        found += self.biases  # these and the cosines are bounded, so exp cannot overflow
        np.exp(found, out=found)
        found /= found.sum(axis=1, keepdims=True)
        return found
