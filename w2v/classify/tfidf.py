"""This module gives the linear part its input: TF-IDF of a text's words and pairs, and of its character n-grams.

Each of those two groups is scaled to length 1. A feature that training never saw has no weights, but it counts in
that length. So a strange text has little left that speaks for any label.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from w2v.classify.features import pair_keys
from w2v.classify.linear import BIAS, Sparse
from w2v.corpus.bags import COUNT, ROW, Bags, bags_of, spooled_bags
from w2v.corpus.id_file import END, mapped_zeros
from w2v.corpus.keys import MIXER, KeyTable
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced

SIZES = range(2, 6)  # of the character n-grams, which stay inside a word and the spaces around it
MOST_CHARACTERS = 1000  # of a text, that give n-grams. A long text's words say enough
MOST_FEATURES = 300_000  # of each group, the commonest
UNKNOWN, FIRST = 1, 2  # after BIAS comes one feature that stands for all unknown ones, and then the others
LEAST_KNOWN = 0.25  # of a group's length squared, for a text that has no known word
BETWEEN = 0  # the key that follows each text
Keys = Callable[[], Iterator[np.ndarray]]  # yields the keys of whole texts, a block at a time
_SPACES = re.compile(r"[^\S\n]|\0")


def word_keys(ids: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return the keys of the words and pairs of some whole texts. A text's first word and its last make a pair too."""
    keys = np.stack([pair_keys(hashes), hashes], axis=1)
    keys[ids == END, 1] = BETWEEN
    return keys.ravel()


def ngram_keys(texts: Iterable[str]) -> np.ndarray:
    """Return the keys of the character n-grams of some texts. They see punctuation too, which words do not have."""
    lines = "".join([f" {text[:MOST_CHARACTERS].replace(chr(10), ' ')} \n" for text in texts])
    lines = _SPACES.sub(" ", unicodedata.normalize("NFKC", lines).lower())
    characters = np.frombuffer(lines.encode("utf-32-le", "replace"), np.int32)
    keys = np.empty(len(SIZES) * len(characters), np.int64)
    return keys[: _cut(characters, keys)]


@traced
def _cut(code: Code, characters: Array, keys: Array) -> Value:
    """Write the keys of the n-grams, and BETWEEN for each line end. Return how many there are."""
    size, space, line_end = code.variable(0), ord(" "), ord("\n")
    with code.loop(0, characters.rows) as first:
        keys[size] = BETWEEN
        size.add(characters[first] == line_end)
        key = code.variable((characters[first] + 1) * MIXER)
        with code.when(characters[first] != line_end), code.loop(first + 1, first + SIZES.stop - 1) as last:
            is_space = characters[last] == space
            code.break_if((characters[last] == line_end) | (is_space & (characters[last - 1] == space)))
            key.set(((key ^ key >> 29) + characters[last]) * MIXER)
            keys[size] = key | 1
            size.add(1)
            code.break_if(is_space)
    return size


def says_enough(squares: np.ndarray) -> np.ndarray:
    """Return which texts have enough known n-grams to be scored, given their summed squares."""
    return squares > LEAST_KNOWN


class Vectorizer:
    """A vectorizer turns the two groups of keys into rows of TF-IDF. `idf` has a number for every feature."""

    def __init__(self, keys: np.ndarray, idf: np.ndarray | None = None) -> None:
        self.keys, self.size, self._table = keys, FIRST + len(keys), KeyTable(expected=len(keys))
        self._table.add(keys, np.arange(1, len(keys) + 1, dtype=np.int64))
        self.idf = np.ones(self.size, np.float32) if idf is None else idf

    def features_of(self, keys: np.ndarray) -> np.ndarray:
        """Return the feature of each key, or END between two texts."""
        return np.where(keys == BETWEEN, np.int32(END), self._table.counts_of(keys) + np.int32(UNKNOWN))

    def bags(self, keys: np.ndarray) -> Bags:
        return bags_of(self.features_of(keys), self.size)

    def rows(self, words: Bags, ngrams: Bags, empty: Callable[[int, Any], np.ndarray] = np.empty) -> Sparse:
        """Return a row for each text, in arrays that `empty` makes."""
        size = len(words.entries) + len(ngrams.entries) + words.size
        x = Sparse(np.zeros(words.size + 1, np.int64), empty(size, np.int32), empty(size, np.float32))
        _weigh(words, ngrams, self.idf, x)
        return x


def fitted(words: Keys, ngrams: Keys) -> tuple[Vectorizer, Sparse]:
    """Choose the features of some texts, and return their rows, on disk. Each group's keys are read twice."""
    chosen = []
    for blocks in (words, ngrams):
        table = KeyTable(1 << 23)
        for keys in blocks():
            table.add(keys[keys != BETWEEN])
        chosen.append(table.commonest(MOST_FEATURES))
    vectorizer = Vectorizer(np.unique(np.concatenate(chosen)))
    groups = [spooled_bags(map(vectorizer.features_of, blocks()), vectorizer.size) for blocks in (words, ngrams)]
    having = groups[0].texts_with(vectorizer.size) + groups[1].texts_with(vectorizer.size)
    having[UNKNOWN] = 1
    vectorizer.idf = (1 + np.log((1 + groups[0].size) / (1 + having))).astype(np.float32)
    return vectorizer, vectorizer.rows(groups[0], groups[1], mapped_zeros)


@traced
def _weigh(code: Code, words: Bags, ngrams: Bags, idf: Array, x: Sparse) -> None:
    """Write each text's row: the bias, and each known feature as idf * sqrt(count) over its group's length."""
    size = code.variable(0)
    with code.loop(0, x.starts.rows - 1) as text:
        x.columns[size], x.values[size] = BIAS, 1.0
        size.add(1)
        for starts, entries in (words, ngrams):
            square = code.variable(1e-12)
            with code.loop(starts[text], starts[text + 1]) as at:
                square.add(idf[entries[at, ROW]] * idf[entries[at, ROW]] * entries[at, COUNT])
            length = code.sqrt(square)
            with code.loop(starts[text], starts[text + 1]) as at, code.when(entries[at, ROW] != UNKNOWN):
                x.columns[size] = feature = entries[at, ROW].get()
                x.values[size] = idf[feature] * code.sqrt(entries[at, COUNT]) / length
                size.add(1)
        x.starts[text + 1] = size
