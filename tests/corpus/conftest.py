import numpy as np
import pytest

from w2v.corpus.count import WordCounter
from w2v.corpus.ingest import count, ingest
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.corpus.vocabulary import Cutoff, encode


@pytest.fixture(scope="session")
def lines_of():
    """What training would see: the spool, turned back into lines of words."""

    def read(source, reading=None, min_count=1, name=None, inherited=None, texts=None):
        reader, plan = open_corpus(
            source, Reading(**reading or {}), Tokenizing(tokenizer=name), inherited=inherited, texts=texts
        )
        counter, vocabulary, *_ = ingest(reader.read(), plan, reader.reading, Cutoff(min_count))
        corpus = encode(counter, vocabulary)
        ids, words = np.concatenate([block.copy() for block in corpus.spool.blocks()]), corpus.vocabulary.words
        assert np.array_equal(np.bincount(ids[ids >= 0]), corpus.vocabulary.counts)
        return [[words[n] for n in line[:-1]] for line in np.split(ids, np.flatnonzero(ids < 0) + 1)[:-1]]

    return read


@pytest.fixture(scope="session")
def counted():
    def read(source):
        reader, plan = open_corpus(source, Reading(), Tokenizing())
        return count(reader.read(), plan, WordCounter(plan.tokenizer))

    return read
