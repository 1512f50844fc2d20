"""This module stands in for `gensim.models.word2vec`."""

from w2v.compat.keyed_vectors import KeyedVectors
from w2v.compat.sentences import LineSentence, PathLineSentences, Text8Corpus
from w2v.compat.word2vec import Word2Vec

__all__ = ["KeyedVectors", "LineSentence", "PathLineSentences", "Text8Corpus", "Word2Vec"]
