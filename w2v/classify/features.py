"""This module finds a text's features: its words, and its pairs of neighbouring words. Each goes by a hash."""

from collections.abc import Callable

import numpy as np

from w2v.corpus.id_file import DROP, END
from w2v.corpus.keys import MIXER, KeyTable
from w2v.corpus.token_table import TokenTable
from w2v.jit.code import Array, Code
from w2v.jit.tracing import traced
from w2v.text.splitting import GAP

Respell = Callable[[list[str], np.ndarray], None]
START = 1  # the hash of what comes before a text's first word
NO_WORDS = 0  # the fingerprint of a text that has none
TRAINED_ON = "trained_on"  # in a classifier's extras: the sorted fingerprints of the texts whose labels it has seen


class Hashes:
    """These are the hashes of the words of a table that may grow. `respell` may change those of new words."""

    def __init__(self, words: TokenTable, *, ignore_case: bool = False, respell: Respell | None = None) -> None:
        self._ignore_case, self._respell = ignore_case, respell
        self._words, self._by_id = words, np.array([START], np.int64)  # END, which is -1, finds the last

    def of(self, ids: np.ndarray) -> np.ndarray:
        if (known := len(self._by_id) - 1) < self._words.size:
            new = np.empty(self._words.size - known, np.int64)
            spellings = bytes(self._words.since(known))
            if self._ignore_case:
                spellings = spellings.decode(errors="surrogateescape").casefold().encode(errors="surrogateescape")
            _hash_words(np.frombuffer(spellings, np.uint8), new)
            if self._respell:
                self._respell(self._words.tokens(np.arange(known, self._words.size)), new)
            self._by_id = np.insert(self._by_id, -1, new)
        return self._by_id[ids]


def pair_keys(hashes: np.ndarray) -> np.ndarray:
    """Return the key of each word with the one before it, in whole texts."""
    return np.append(np.int64(START), hashes[:-1]) * np.int64(MIXER) + (hashes ^ np.int64(MIXER))


def fingerprints(ids: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return a hash of each whole text, which its copies share. Classifiers store it, so it must not change."""
    keys, ends = pair_keys(hashes), np.flatnonzero(ids == END)
    keys = (keys ^ keys >> 32) * np.int64(MIXER)  # a plain sum of the pairs would not depend on the words' order
    starts = np.append(0, ends[:-1] + 1)
    return np.where(starts < ends, np.add.reduceat(keys ^ keys >> 29, starts), NO_WORDS)


class Features:
    """This table finds the rows of the deep part's features by their keys."""

    def __init__(self, keys: np.ndarray) -> None:
        self.size, self._table = len(keys), KeyTable(expected=len(keys))
        self._table.add(keys, np.arange(1, len(keys) + 1, dtype=np.int64))

    def has(self, keys: np.ndarray) -> np.ndarray:
        return self._table.counts_of(keys) > 0

    def rows(self, ids: np.ndarray, hashes: np.ndarray) -> np.ndarray:
        """Return two rows for each id: that of the word's pair and then its own, or DROP. An END stays."""
        rows = self._table.counts_of(np.stack([pair_keys(hashes), hashes], axis=1).ravel()).reshape(-1, 2) - 1
        rows[(rows < 0) | (rows >= self.size)] = DROP
        rows[ids == END] = DROP, END
        return rows


@traced
def _hash_words(code: Code, data: Array, hashes: Array) -> None:
    """Hash words by FNV-1a, in 64 bits. A GAP follows each word."""
    basis = 0xCBF29CE484222325 - 2**64
    word, value = code.variable(0), code.variable(basis)
    with code.loop(0, data.rows) as at:
        value.set((value ^ data[at]) * 0x100000001B3)
        with code.when(data[at] == GAP[0]):
            hashes[word] = value ^ value >> 29
            word.add(1)
            value.set(basis)
