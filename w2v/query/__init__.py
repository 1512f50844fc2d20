"""This package answers questions from a model: it finds words, ranks neighbours, embeds texts and clusters."""
