"""This module stands in for `gensim.models.callbacks`."""

from w2v.compat.callbacks import CallbackAny2Vec

__all__ = ["CallbackAny2Vec"]
