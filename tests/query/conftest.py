import numpy as np
import pytest

import w2v
from w2v.formats.record import Record
from w2v.text.tokenizer import Tokenizer


@pytest.fixture
def model():
    """Make a model of these words as training would, with random vectors unless a matrix is given."""

    def make(words, matrix=None, *, tokenizer="words", phrases=(), counts=None, **parts):
        matrix = np.random.default_rng(1).standard_normal((len(words), 8)) if matrix is None else matrix
        counts = np.arange(len(words), 0, -1) * 5 if counts is None else np.array(counts)
        saved = Tokenizer(tokenizer).saved()
        return w2v.Vectors._of(
            Record(words, np.array(matrix, np.float32), counts, phrases=phrases, tokenizer=saved, **parts)
        )

    return make


@pytest.fixture
def topics():
    """Five tight groups of twenty words: a0 to a19, b0 to b19, and so on."""
    rng = np.random.default_rng(1)
    matrix = np.tile(np.eye(5, 16), (20, 1)) + 0.08 * rng.standard_normal((100, 16))
    return w2v.Vectors([f"{letter}{n}" for n in range(20) for letter in "abcde"], matrix * rng.uniform(1, 9, (100, 1)))


@pytest.fixture
def as_gensim():
    def convert(vectors):
        theirs = pytest.importorskip("gensim.models").KeyedVectors(vectors.dim)
        theirs.add_vectors(vectors.words, vectors.matrix)
        return theirs

    return convert
