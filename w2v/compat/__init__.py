"""This package has gensim 4's names, on w2v's trainer and files.

Change the import, and a script runs as it did, faster.
"""

from w2v.compat import models, parsing, utils  # noqa: F401 (for `import w2v.compat as gensim`)
from w2v.compat.callbacks import CallbackAny2Vec
from w2v.compat.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument
from w2v.compat.fasttext import (
    FastText,
    FastTextKeyedVectors,
    load_facebook_model,
    load_facebook_vectors,
    save_facebook_model,
)
from w2v.compat.keyed_vectors import KeyedVectors
from w2v.compat.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases, Phraser, Phrases
from w2v.compat.sentences import LineSentence, PathLineSentences, Text8Corpus
from w2v.compat.utils import simple_preprocess
from w2v.compat.word2vec import Word2Vec

__all__ = [
    "ENGLISH_CONNECTOR_WORDS",
    "CallbackAny2Vec",
    "Doc2Vec",
    "FastText",
    "FastTextKeyedVectors",
    "FrozenPhrases",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Phraser",
    "Phrases",
    "TaggedDocument",
    "TaggedLineDocument",
    "Text8Corpus",
    "Word2Vec",
    "load_facebook_model",
    "load_facebook_vectors",
    "save_facebook_model",
    "simple_preprocess",
]
