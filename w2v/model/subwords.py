"""This module holds the vectors of character n-grams. A word's vector is composed from them, as their mean."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from w2v.model.words import Words
from w2v.text.ngrams import Ngrams, ngrams

_GATHERED = 1 << 19  # numbers that are fetched from the table at a time


@dataclass(frozen=True, eq=False)
class Subwords:
    """This is a table of n-grams' vectors. w2v's own lists its n-grams, while fastText's hashes them into buckets."""

    sizes: tuple[int, int]
    table: Any  # (rows, dim). N-grams that are in just the same words share a row
    keys: np.ndarray | None = None  # rising: each n-gram's key, or each bucket in use. None if all buckets have a row
    rows: np.ndarray | None = None  # for each key, its vector is this row of the table,
    weights: np.ndarray | None = None  # times this
    buckets: int = 0
    unit: bool = False  # whether composed vectors are scaled to length 1, as the model's own were
    mends_typos: bool = False  # whether a query adds the vector of a well-known word that is one edit away

    @property
    def size(self) -> int:
        return self.buckets if self.keys is None else len(self.keys)

    def compose(self, word: str) -> tuple[np.ndarray, int]:
        """Return the word's vector, and how many of its n-grams are known."""
        alone = Words.of([word])
        rows, weights = self.find(ngrams(alone.data, alone.offsets, self.sizes).keys)
        vector = weights[weights != 0] @ self.take(rows[weights != 0]) / np.float32(max(len(rows), 1))
        return vector / (np.linalg.norm(vector) or 1) if self.unit else vector, int(np.count_nonzero(weights))

    def count_in(self, word: str) -> int:
        """Return how many n-grams the word has, known or not."""
        low, high = max(self.sizes[0], 1), min(self.sizes[1], len(word) + 2)
        return sum(len(word) + 3 - size for size in range(low, high + 1)) - (2 if low == 1 <= high else 0)

    def compose_all(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        """Do what `compose` does, for some thousands of words at once."""
        found = ngrams(words.data, words.offsets, self.sizes)
        sums, counts, weights = self._sums(found, len(words))
        vectors = sums / counts.clip(1)[:, None].astype(np.float32)
        if self.unit:
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
        return vectors, np.bincount(found.words[weights != 0], minlength=len(words))

    def sums(self, words: Words, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the sum of the n-grams' vectors, and their number, for each word from `start` up to `stop`."""
        offsets = words.offsets[start : stop + 1]
        return self._sums(ngrams(words.data, offsets, self.sizes), len(offsets) - 1)[:2]

    def _sums(self, found: Ngrams, words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, weights = self.find(found.keys)
        counts = np.bincount(found.words, minlength=words)
        firsts, sums = counts.cumsum() - counts, np.zeros((len(counts), self.table.shape[1]), np.float32)
        for count in np.unique(counts[counts > 0]):  # words with equally many make a regular array
            alike = np.flatnonzero(counts == count)
            for some in np.array_split(alike, min(len(alike), 1 + len(alike) * count * sums.shape[1] // _GATHERED)):
                places = firsts[some, None] + np.arange(count)
                sums[some] = (weights[places][:, None] @ self.take(rows[places]))[:, 0]
        return sums, counts, weights

    def find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each n-gram's row and weight. An unknown one has no weight."""
        keys = bucket_of(keys, self.buckets) if self.buckets else keys
        if self.keys is None or self.rows is None or self.weights is None:
            return keys, np.ones(len(keys), np.float32)
        places = np.searchsorted(self.keys, keys).clip(0, len(self.keys) - 1)
        rows = self.rows[places].clip(0, len(self.table) - 1)
        return rows, np.where(self.keys[places] == keys, self.weights[places], 0).astype(np.float32)

    def take(self, rows: np.ndarray) -> np.ndarray:
        return take_rows(self.table, rows) if isinstance(self.table, np.ndarray) else self.table[rows]

    def times(self, matrix: np.ndarray) -> "Subwords":
        """Return subwords whose vectors are all multiplied by `matrix`."""
        table = np.empty((len(self.table), matrix.shape[1]), self.table.dtype)
        for start in range(0, len(table), 1 << 14):
            table[start : start + (1 << 14)] = self.table[start : start + (1 << 14)].astype(np.float32) @ matrix
        return replace(self, table=table)


def bucket_of(keys: np.ndarray, buckets: int) -> np.ndarray:
    return (keys & np.uint64(0xFFFFFFFF)) % np.uint64(buckets)


def take_rows(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return these rows as float32.

    They are fetched as bytes, since a matrix in fastText's file may start at any byte.
    """
    return matrix.view(np.uint8)[rows].view(matrix.dtype).astype(np.float32, copy=False)
