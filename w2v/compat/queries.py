"""The half of KeyedVectors that answers questions, by exact keys and plain cosines."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from w2v.compat.table import Table, unit
from w2v.errors import warn
from w2v.system.importing import require


class Queries(Table):
    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """(key, cosine) for the keys nearest to the sum of `positive` less `negative`, without those.

        Each is a key, a vector, or a list of those or of (key, weight). With topn=None, every row's cosine.
        """
        terms = [(own, 1.0) for own in self._listed(positive)] + [(own, -1.0) for own in self._listed(negative)]
        terms = [(own, sign) if isinstance(own, np.ndarray) or self._is_one(own) else own for own, sign in terms]
        keys, weights = [key for key, _ in terms], [weight for _, weight in terms]
        mean = self.get_mean_vector(keys, weights, post_normalize=True, ignore_missing=False)
        if indexer is not None and topn is not None:
            return indexer.most_similar(mean, topn)
        rows = slice(0, restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        return self._best(self.vectors[rows] @ mean / self._lengths()[rows], topn, keys, rows.start)

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """As `most_similar`, by 3CosMul: the product of the positive cosines over that of the negative ones."""
        plus, minus, rows = self._listed(positive), self._listed(negative), slice(restrict_vocab or None)
        if not plus:
            raise ValueError("3CosMul needs at least one positive key.")
        terms = (key if isinstance(key, np.ndarray) else self.get_vector(key, norm=True) for key in plus + minus)
        near = np.array([(1 + self.vectors[rows] @ term / self._lengths()[rows]) / 2 for term in terms])
        return self._best(near[: len(plus)].prod(axis=0) / (near[len(plus) :].prod(axis=0) + 1e-6), topn, plus + minus)

    def similar_by_key(self, key: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """`most_similar` for one key."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """The same as `similar_by_key`."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """`most_similar` for one vector."""
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def most_similar_to_given(self, key1: Any, keys_list: Sequence[Any]) -> Any:
        """The one of `keys_list` that is nearest."""
        return max(keys_list, key=lambda key: self.similarity(key1, key))

    def similarity(self, w1: Any, w2: Any) -> np.float32:
        """The cosine of two keys."""
        return _cosine(self[w1], self[w2])

    def n_similarity(self, ws1: Sequence[Any], ws2: Sequence[Any]) -> np.float32:
        """The cosine of the means of two lists of keys. Unknown keys are passed over."""
        if not len(ws1) or not len(ws2):
            raise ZeroDivisionError("n_similarity needs at least one key in each list.")
        return _cosine(*(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2)))

    def relative_cosine_similarity(self, wa: Any, wb: Any, topn: int = 10) -> float:
        """Their cosine, over the sum of those of `wa` with its `topn` nearest."""
        if not (nearest := self.similar_by_key(wa, topn)):
            raise ValueError("relative_cosine_similarity needs a topn of at least 1.")
        return float(self.similarity(wa, wb)) / sum(cosine for _, cosine in nearest)

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: Any) -> np.ndarray:
        """Of one vector with each row of a matrix."""
        return np.dot(vectors_all, unit(np.asarray(vector_1))) / np.linalg.norm(vectors_all, axis=1).clip(1e-30)

    def distance(self, w1: Any, w2: Any) -> np.float32:
        """One less the cosine."""
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Any, other_words: Iterable[Any] = ()) -> np.ndarray:
        """The distance to each of `other_words`, or to every key."""
        vector = self[word_or_vector] if self._is_one(word_or_vector) else word_or_vector
        others = list(other_words)
        return 1 - self.cosine_similarities(vector, self[others] if others else self.vectors)

    def closer_than(self, key1: Any, key2: Any) -> list[Any]:
        """The keys that are nearer to `key1` than `key2` is."""
        distances, own = self.distances(key1), self.get_index(key1)
        return [
            self.index_to_key[row] for row in np.flatnonzero(distances < distances[self.get_index(key2)]) if row != own
        ]

    def words_closer_than(self, word1: Any, word2: Any) -> list[Any]:
        """The old name of `closer_than`."""
        return self.closer_than(word1, word2)

    def rank(self, key1: Any, key2: Any) -> int:
        """The place of `key2` among the neighbours of `key1`, from 1."""
        return len(self.closer_than(key1, key2)) + 1

    def rank_by_centrality(self, words: Iterable[Any], use_norm: bool = True) -> list[tuple[Any, Any]]:
        """(cosine with their mean, key), from the most central. Unknown keys are passed over, with a warning."""
        words = list(words)
        known = [word for word in words if word in self]
        if not known:
            raise ValueError("None of the words has a vector.")
        if unknown := [word for word in words if word not in self]:
            warn(f"Passed over {len(unknown)} word(s) with no vector, such as {unknown[0]!r}.")
        vectors = np.array([self.get_vector(word, use_norm) for word in known])
        return sorted(zip(vectors @ unit(vectors.mean(axis=0)), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """The key that is furthest from their mean."""
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(self, document1: Iterable[Any], document2: Iterable[Any], norm: bool = True) -> float:
        """Word Mover's Distance between two lists of keys, less the unknown ones. It needs the `wmd` extra."""
        bags = [Counter(key for key in document if key in self) for document in (document1, document2)]
        if not all(bags):
            return math.inf
        a, b = (np.array([self.get_vector(key, norm) for key in bag], np.float64) for bag in bags)
        costs = np.array([np.linalg.norm(b - row, axis=1) for row in a])
        return float(require("ot", "wmd").emd2(*(np.array([*bag.values()]) / bag.total() for bag in bags), costs))

    def _listed(self, keys: Any) -> list[Any]:
        if self._is_one(keys) or (isinstance(keys, np.ndarray) and keys.ndim == 1 and keys.dtype.kind == "f"):
            return [keys]
        return [] if keys is None else list(keys)

    def _best(self, scores: np.ndarray, topn: int | None, inputs: Iterable[Any] = (), first: int = 0) -> Any:
        """`scores` are of the rows from `first` on."""
        if topn is None:
            return scores
        left_out = {self.get_index(key, -1) - first for key in inputs if not isinstance(key, np.ndarray)}
        count = min(max(int(topn), 0) + len(left_out), len(scores))
        rows = np.argpartition(-scores, count - 1)[:count] if count else np.zeros(0, int)
        rows = rows[np.lexsort((rows, -scores[rows]))].tolist()
        return [(self.index_to_key[first + row], float(scores[row])) for row in rows if row not in left_out][
            : max(topn, 0)
        ]


def _cosine(a: np.ndarray, b: np.ndarray) -> np.float32:
    return np.float32(unit(a.astype(np.float64)) @ unit(b.astype(np.float64)))
