"""Users' pickles of `w2v.compat` models name this module."""

from w2v.model.subwords import Subwords

__all__ = ["Subwords"]
