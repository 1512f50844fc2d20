"""This package stands in for `gensim.scripts`."""
