"""This package stands in for `gensim.parsing`."""

from w2v.compat.parsing.preprocessing import STOPWORDS, remove_stopwords

__all__ = ["STOPWORDS", "remove_stopwords"]
