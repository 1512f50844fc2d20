import pytest


@pytest.fixture
def as_gensim():
    def convert(vectors):
        theirs = pytest.importorskip("gensim.models").KeyedVectors(vectors.dim)
        theirs.add_vectors(vectors.words, vectors.matrix)
        return theirs

    return convert
