"""A model is plain data: words, their matrix, and what training has left beside them."""
