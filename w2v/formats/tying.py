"""What a tied model keeps in place of its weights: how its vectors were made from them."""

from typing import Any, NamedTuple

import numpy as np


class Tying(NamedTuple):
    """vectors = (weights - centre) * columns * rows. That can be undone, so the file needs only the vectors."""

    centre: np.ndarray  # (dim,) float32
    columns: np.ndarray  # (dim,) float32
    rows: np.ndarray  # (words,) float32

    def vectors(self, weights: np.ndarray, words: Any = slice(None)) -> np.ndarray:
        """Make the vectors of these words from their weights."""
        vectors = weights - self.centre
        vectors *= self.columns
        vectors *= self.rows[words, None]
        return vectors

    def weights(self, vectors: np.ndarray) -> np.ndarray:
        """Find all the words' weights again."""
        weights = vectors / self.rows[:, None]
        weights /= self.columns
        weights += self.centre
        return weights
