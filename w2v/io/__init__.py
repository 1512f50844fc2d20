"""This package reads and writes users' files: archives, encodings, tables and safe outputs."""
