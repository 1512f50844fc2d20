"""This package has the classes of `w2v.compat` under the paths of `gensim.models`, which scripts import."""

from w2v.compat.doc2vec import Doc2Vec
from w2v.compat.fasttext import FastText
from w2v.compat.keyed_vectors import KeyedVectors
from w2v.compat.models import callbacks, doc2vec, fasttext, keyedvectors, phrases, word2vec
from w2v.compat.phrases import Phrases
from w2v.compat.word2vec import Word2Vec

__all__ = [
    "Doc2Vec",
    "FastText",
    "KeyedVectors",
    "Phrases",
    "Word2Vec",
    "callbacks",
    "doc2vec",
    "fasttext",
    "keyedvectors",
    "phrases",
    "word2vec",
]
