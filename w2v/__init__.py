"""This library trains word2vec vectors on your own text, and answers questions from them."""

import sys
import warnings
from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from w2v.corpus.ingest import count_words
    from w2v.errors import W2VError, W2VWarning
    from w2v.training.api import train
    from w2v.training.compare_corpora import compare_corpora
    from w2v.vectors import Vectors, load

__all__ = ["Vectors", "W2VError", "W2VWarning", "compare_corpora", "count_words", "load", "train"]
__version__ = "0.4.0"

if sys.platform == "darwin":  # on Apple's M4, some versions of NumPy warn of valid products. w2v checks its own results
    warnings.filterwarnings("ignore", ".* encountered in matmul", RuntimeWarning, r"w2v\.")

# Each name is imported on first use, so that a query never pays for the trainer's compiler.
__getattr__, __dir__, _ = lazy_loader.attach(
    __name__,
    submodules=["classify", "compat", "docs", "gpt", "recommend", "results"],
    submod_attrs={
        "corpus.ingest": ["count_words"],
        "errors": ["W2VError", "W2VWarning"],
        "training.api": ["train"],
        "training.compare_corpora": ["compare_corpora"],
        "vectors": ["Vectors", "load"],
    },
)
