"""This module stands in for `gensim.models.doc2vec`."""

from w2v.compat.doc2vec import Doc2Vec, TaggedDocument, TaggedLineDocument

__all__ = ["Doc2Vec", "TaggedDocument", "TaggedLineDocument"]
