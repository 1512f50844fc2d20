"""Fitting character n-grams to finished vectors. Using them needs only `formats/subwords.py`."""
