"""Users' pickles of `w2v.compat` models name this module, so it keeps their classes within reach."""

from w2v.huffman import Tree

__all__ = ["Tree"]
