"""Pre-training, the first stage, learns a language model from plain text."""
