"""gensim's spelling of `keyed_vectors`."""

from w2v.compat.keyed_vectors import KeyedVectors, Word2VecKeyedVectors

__all__ = ["KeyedVectors", "Word2VecKeyedVectors"]
