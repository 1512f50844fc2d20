"""This package turns sources into a vocabulary and a file of word ids. Start at `read`, and then `ingest`."""
