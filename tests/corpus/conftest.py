import numpy as np
import pytest

from w2v.corpus.ingest import ingest
from w2v.corpus.settings import Reading, Tokenizing
from w2v.corpus.spec import make_spec
from w2v.corpus.vocabulary import Cutoff, encode


@pytest.fixture(scope="session")
def lines_of():
    """What training would see: the spool, turned back into lines of words."""

    def read(source, reading=None, min_count=1, name=None, inherited=None, texts=None):
        spec = make_spec(source, Reading(**reading or {}), Tokenizing(tokenizer=name), inherited=inherited, texts=texts)
        counter, vocabulary, _ = ingest(spec, Cutoff(min_count))
        corpus = encode(counter, vocabulary)
        ids, words = np.concatenate([block.copy() for block in corpus.spool.blocks()]), corpus.vocabulary.words
        assert np.array_equal(np.bincount(ids[ids >= 0]), corpus.vocabulary.counts)
        return [[words[n] for n in line[:-1]] for line in np.split(ids, np.flatnonzero(ids < 0) + 1)[:-1]]

    return read
