import numpy as np
import pytest

from w2v.corpus.reading import count, make_text
from w2v.corpus.sources import Reading
from w2v.corpus.vocabulary import choose_words, encode


@pytest.fixture(scope="session")
def lines_of():
    """What training would see: the spool, turned back into lines of words."""

    def read(source, reading=None, min_count=1, **options):
        counter, _ = count(make_text(source, Reading(**reading or {}), **options), min_count)
        corpus = encode(counter, choose_words(counter, min_count))
        ids, words = np.concatenate([block.copy() for block in corpus.spool.blocks()]), corpus.vocabulary.words
        assert np.array_equal(np.bincount(ids[ids >= 0]), corpus.vocabulary.counts)
        return [[words[n] for n in line[:-1]] for line in np.split(ids, np.flatnonzero(ids < 0) + 1)[:-1]]

    return read
