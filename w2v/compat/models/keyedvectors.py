"""This module stands in for `gensim.models.keyedvectors`."""

from w2v.compat.fasttext import FastTextKeyedVectors
from w2v.compat.keyed_vectors import KeyedVectors, Word2VecKeyedVectors

__all__ = ["FastTextKeyedVectors", "KeyedVectors", "Word2VecKeyedVectors"]
