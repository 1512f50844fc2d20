"""gensim 4's names, on w2v's trainer and files. Change the import, and a script runs as it did, faster."""

from w2v.compat.callbacks import CallbackAny2Vec
from w2v.compat.fasttext import FastText
from w2v.compat.keyed_vectors import KeyedVectors
from w2v.compat.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from w2v.compat.sentences import LineSentence, PathLineSentences, Text8Corpus, simple_preprocess
from w2v.compat.word2vec import Word2Vec

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "CallbackAny2Vec",
    "FastText",
    "FrozenPhrases",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Phraser",
    "Phrases",
    "Text8Corpus",
    "Word2Vec",
    "simple_preprocess",
]
