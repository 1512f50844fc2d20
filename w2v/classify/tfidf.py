"""This module gives the linear part its input: TF-IDF of a text's words and pairs, and of its character n-grams.

Each of those two groups is scaled to length 1. A feature that training never saw has no weights, but it counts in
that length. So a strange text has little left that speaks for any label.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from w2v.classify.features import pair_keys
from w2v.classify.linear import Sparse
from w2v.corpus.bags import COUNT, ROW, Bags, bags_of
from w2v.corpus.id_file import END, IdFile
from w2v.corpus.keys import MIXER, KeyTable
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced

SIZES = range(2, 6)  # of the character n-grams, which stay inside a word and the spaces around it
MOST_CHARACTERS = 1000  # of a text, that give n-grams. A long text's words say enough
MOST_FEATURES = 300_000  # of each group, the commonest
BIAS, UNKNOWN, FIRST = range(3)  # the features: one that every text has, one for all unknown ones, and the others
_BETWEEN = 0  # the key that follows each text
_SPACES = re.compile(r"[^\S\n]|\0")


def word_keys(ids: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return the keys of the words and pairs of some whole texts. A text's first word and its last make a pair too."""
    keys = np.stack([pair_keys(hashes), hashes], axis=1)
    keys[ids == END, 1] = _BETWEEN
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
    """Write the keys of the n-grams, and _BETWEEN for each line end. Return how many there are."""
    size, space, line_end = code.variable(0), ord(" "), ord("\n")
    with code.loop(0, characters.rows) as first:
        keys[size] = _BETWEEN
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


class Vectorizer:
    """A vectorizer turns the two groups of keys into rows of TF-IDF. `idf` has a number for every feature."""

    def __init__(self, keys: np.ndarray, idf: np.ndarray | None = None) -> None:
        self.keys, self.size, self._table = keys, FIRST + len(keys), KeyTable(expected=len(keys))
        self._table.add(keys, np.arange(1, len(keys) + 1, dtype=np.int64))
        self.idf = np.ones(self.size, np.float32) if idf is None else idf

    def features_of(self, keys: np.ndarray) -> np.ndarray:
        """Return the feature of each key, or END between two texts."""
        return np.where(keys == _BETWEEN, np.int32(END), self._table.counts_of(keys) + np.int32(UNKNOWN))

    def rows(self, words: np.ndarray, ngrams: np.ndarray) -> tuple[Sparse, np.ndarray]:
        """Return a row for each text, and for each group, the root of its summed squares before it was scaled."""
        groups = [bags_of(self.features_of(keys), self.size) for keys in (words, ngrams)]
        size, texts = sum(len(group.entries) for group in groups), groups[0].size
        x = Sparse(np.zeros(texts + 1, np.int64), np.empty(size + texts, np.int32), np.empty(size + texts, np.float32))
        lengths = np.empty((texts, 2), np.float32)
        size = _weigh(*groups, self.idf, x, lengths)
        return Sparse(x.starts, x.columns[:size], x.values[:size]), lengths


def fitted(blocks: Callable[[], Iterator[tuple[np.ndarray, np.ndarray]]]) -> tuple[Vectorizer, Sparse]:
    """Choose the features of some texts, and return their rows, on disk. `blocks` yields their two groups of keys."""
    tables = KeyTable(1 << 23), KeyTable(1 << 23)
    for groups in blocks():
        for table, keys in zip(tables, groups, strict=True):
            table.add(keys[keys != _BETWEEN])
    vectorizer = Vectorizer(np.unique(np.concatenate([table.commonest(MOST_FEATURES) for table in tables])))
    having, texts = np.zeros(vectorizer.size, np.int64), 0
    for groups in blocks():
        x, _ = vectorizer.rows(*groups)
        having, texts = having + np.bincount(x.columns, minlength=vectorizer.size), texts + len(x.starts) - 1
    vectorizer.idf = (1 + np.log((1 + texts) / (1 + having.clip(1)))).astype(np.float32)
    starts, columns, values = [np.zeros(1, np.int64)], IdFile(), IdFile(np.float32)
    for groups in blocks():
        x, _ = vectorizer.rows(*groups)
        starts.append(columns.size + x.starts[1:])
        columns.append(x.columns)
        values.append(x.values)
    return vectorizer, Sparse(np.concatenate(starts), columns.mapped(), values.mapped())


@traced
def _weigh(code: Code, words: Bags, ngrams: Bags, idf: Array, x: Sparse, lengths: Array) -> Value:
    """Write each text's row: the bias, and each known feature as idf * sqrt(count) over its group's length."""
    size = code.variable(0)
    with code.loop(0, lengths.rows) as text:
        x.columns[size], x.values[size] = BIAS, 1.0
        size.add(1)
        for number, (starts, entries) in enumerate((words, ngrams)):
            square = code.variable(1e-12)
            with code.loop(starts[text], starts[text + 1]) as at:
                square.add(idf[entries[at, ROW]] * idf[entries[at, ROW]] * entries[at, COUNT])
            lengths[text, number] = length = code.sqrt(square)
            with code.loop(starts[text], starts[text + 1]) as at, code.when(entries[at, ROW] != UNKNOWN):
                x.columns[size] = feature = entries[at, ROW].get()
                x.values[size] = idf[feature] * code.sqrt(entries[at, COUNT]) / length
                size.add(1)
        x.starts[text + 1] = size
    return size
