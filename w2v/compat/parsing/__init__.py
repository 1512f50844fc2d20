"""`gensim.parsing`."""

from w2v.compat.left_out import missing_names
from w2v.compat.parsing.preprocessing import STOPWORDS, remove_stopwords

__all__ = ["STOPWORDS", "remove_stopwords"]


__getattr__ = missing_names(__name__)
