"""`gensim.scripts`."""
