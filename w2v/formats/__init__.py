"""This package reads and writes files of vectors: w2v's own model file, and the formats of other tools."""
