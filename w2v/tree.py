"""Where classes used to live. Users pickle their models, and such a file names the module of each class in it."""

from w2v.huffman import Tree

__all__ = ["Tree"]
