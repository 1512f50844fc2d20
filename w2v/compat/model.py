"""What a Word2Vec holds: its settings, its vocabulary, and weights that grow with that."""

import secrets
from typing import Any

import numpy as np

from w2v.compat.arguments import in_gensims_terms, require_default
from w2v.compat.fitting import RowFacts
from w2v.compat.keyed_vectors import KeyedVectors
from w2v.compat.scanning import TrimRule, wanted
from w2v.engines.sampling import keep_probabilities
from w2v.formats.gensim_terms import settings_of
from w2v.huffman import ROOT, Tree, huffman
from w2v.system.machine import require_memory
from w2v.training.settings import Hardware, Hyperparameters, Settings

_SURE = 2**32 - 1  # as a sample_int


class Model:
    vector_size: int
    sg: int
    hs: int
    negative: int
    cbow_mean: int
    sample: float
    min_alpha: float
    min_count: int
    max_final_vocab: int | None
    sorted_vocab: int
    seed: int | None
    train_count: int

    def _settings(self) -> Settings:
        if not self.hs and not self.negative:
            raise ValueError("With hs=0 and negative=0 there is nothing to learn. Set negative=5, or hs=1.")
        require_default("cbow_mean", self.cbow_mean if not self.sg else 1, 1, "w2v always takes the context's mean")
        if not (self.sample or 0) >= 0 or not self.min_alpha >= 0:
            raise ValueError("Neither sample nor min_alpha can be negative.")
        self.sample = self.sample or 0
        given = settings_of(
            vars(self) | {"min_count": 1, "max_final_vocab": None, "sample": 0, "seed": self.seed or 0},
            self.vector_size,
        )
        threads = given.pop("threads", 1)
        with in_gensims_terms():
            Hardware(threads=1 if threads == -1 else threads)
            checked: Any = {"negatives": 0, "noise_power": 0.0} | Hyperparameters(**given).given()
        return Settings(**checked, preset="default", engine="cpu")

    def _seed(self) -> int:
        """Another for each call of `train`."""
        return secrets.randbits(64) if self.seed is None else int(self.seed) + (self.train_count << 64)

    def _weights(self) -> dict[str, np.ndarray]:
        return {"w_in": self.wv.vectors, "w_out": self.syn1neg, "w_tree": self.syn1}

    def _words(self) -> RowFacts:
        wv = self.wv
        if not np.isin(wv.vectors_lockf, (0, 1)).all():
            raise ValueError("vectors_lockf cannot be honoured: a row is either trained, with 1, or not, with 0.")
        locks = wv.vectors_lockf[: len(wv)] == 0
        locked = np.resize(locks, len(wv)) if len(wv.vectors_lockf) == 1 else np.pad(locks, (0, len(wv) - len(locks)))
        counts, thresholds = wv.expandos["count"], wv.expandos["sample_int"]
        keep = np.where(thresholds > 0, thresholds / _SURE, self._keep(counts)).clip(0, 1)
        return RowFacts(wv.key_to_index, counts, keep, locked, self._tree if self.hs else None)

    def _forget_words(self) -> None:
        self.wv = KeyedVectors(self.vector_size)
        self.syn1neg, self.syn1 = np.zeros((2, 0, self.vector_size), np.float32)
        self.raw_vocab: dict[Any, int] = {}
        self._tree: Tree | None = None

    def _require_words(self) -> None:
        if not len(self.wv):
            raise RuntimeError(
                f"There is no vocabulary. Call build_vocab, on text where words reach min_count={self.min_count}."
            )

    def _choose(self, keys: list[Any], counts: np.ndarray, update: bool, keep_raw: bool, rule: TrimRule) -> None:
        if update:
            self._require_words()
        elif len(self.wv) and self.train_count:
            raise RuntimeError("A new vocabulary would throw away the trained vectors. Pass update=True to add to it.")
        elif len(self.wv):
            self._forget_words()
        wv, self.effective_min_count = self.wv, self.min_count
        if self.max_final_vocab is not None and self.max_final_vocab < len(counts):
            self.effective_min_count = max(self.min_count, int(np.sort(counts)[::-1][self.max_final_vocab]) + 1)
        self.raw_vocab = {key: n for key, n in zip(keys, counts.tolist(), strict=True) if n} if keep_raw else {}
        chosen = np.flatnonzero(wanted(keys, counts, self.effective_min_count, rule))
        if self.sorted_vocab and not update:
            chosen = chosen[np.argsort(counts[chosen], kind="stable")[::-1]]  # of equals, the later comes first
        wv._append(keys[place] for place in chosen.tolist() if keys[place] not in wv.key_to_index)
        wv.allocate_vecattrs(["count", "sample_int"], [np.int64, np.int64])
        rows = np.array([wv.key_to_index.get(key, -1) for key in keys], np.int64)
        wv.expandos["count"][rows[rows >= 0]] += counts[rows >= 0]
        wv.expandos["sample_int"][rows[chosen]] = np.ceil(self._keep(counts[chosen]) * _SURE)
        self._grow()

    def _keep(self, counts: np.ndarray) -> np.ndarray:
        """A `sample` of 1 or more is the count from which words are thinned out."""
        share = self.sample if self.sample < 1 else int(self.sample * (3 + 5**0.5) / 2) / max(counts.sum(), 1)
        return keep_probabilities(counts, share or 0)

    def _grow(self) -> None:
        """Give weights to the keys that have none."""
        wv, size = self.wv, len(self.wv)
        wv.allocate_vecattrs(["count", "sample_int"], [np.int64, np.int64])
        if len(wv.vectors) < size:
            with in_gensims_terms():
                require_memory(size, wv.vector_size, matrices=2 * len(self._settings().matrices))
            wv.resize_vectors(self._seed())
        if self.negative and len(self.syn1neg) < size:
            self.syn1neg = padded(self.syn1neg, size, wv.vector_size)
        if self.hs and size > (len(self._tree.leaves) if self._tree else 0):
            counts, old = wv.expandos["count"], self.syn1
            self._tree, places = self._tree.grafted(counts) if self._tree else (huffman(counts), np.arange(0))
            self.syn1 = np.zeros((max(size, len(self._tree.inner)), wv.vector_size), np.float32)
            self.syn1[places] = old[: len(places), : wv.vector_size] if len(places) else 0
            self._spell_paths(self._tree)

    def _spell_paths(self, tree: Tree) -> None:
        paths = [path[path != ROOT][::-1] for path in tree.paths(np.arange(len(tree.leaves)))]
        self.wv.expandos["code"] = np.fromiter(((path & 1).astype(np.uint8) for path in paths), object)
        self.wv.expandos["point"] = np.fromiter(((path >> 1).astype(np.uint32) for path in paths), object)


def padded(matrix: np.ndarray, rows: int, dim: int) -> np.ndarray:
    larger = np.zeros((rows, dim), np.float32)
    if len(matrix):
        larger[: len(matrix)] = matrix
    return larger
