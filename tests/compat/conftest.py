import pytest


@pytest.fixture(scope="session")
def sentences(sample):
    return [line.split() for line in sample.read_text().splitlines()]


@pytest.fixture(scope="session")
def gensim():
    pytest.importorskip("gensim.test.utils")
    return pytest.importorskip("gensim")
