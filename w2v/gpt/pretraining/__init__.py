"""The first stage: a language model from plain text."""
