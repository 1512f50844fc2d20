"""This module tells what kind of file lies at a path, so that an output replaces only one of its own kind."""

import re
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np

from w2v.errors import W2VError
from w2v.formats.detect import read_vectors
from w2v.formats.native import model_metadata
from w2v.io.output import Kind
from w2v.model.attachments import attachment_name, kind_named
from w2v.model.model import Model

WORD_LISTS = {"projector": ".words.tsv", "npy": ".words.txt"}  # the second file of a format that has two
_WORD2VEC = "a file of word2vec's vectors"
_NAMES = {
    "text": _WORD2VEC,
    "binary": _WORD2VEC,
    "glove": "a file of GloVe's vectors",
    "fasttext": "a file of fastText's vectors",
    "parquet": "a Parquet table of vectors",
    "npy": "a NumPy array with its words",
    "projector": "a projector's table with its words",
    "vocabulary": "a list of words and counts",
}


def identify(path: Path) -> str | None:
    """Name the kind of this file by its content. Return None if w2v writes no such file."""
    if isinstance(metadata := model_metadata(path), dict):
        if isinstance(extras := metadata.get("extras"), dict) and extras.get("class") == "Doc2Vec":
            return "a Doc2Vec model"
        return kind_named(attachment_name(metadata) or "model")
    with suppress(W2VError, OSError, ValueError, ImportError), warnings.catch_warnings(action="ignore"):
        return _NAMES.get(_format_of_pair(path) or _format_of_file(path) or "")
    return None


MODEL = Kind("a model", identify)
VOCABULARY = Kind(_NAMES["vocabulary"], identify)


def kind_of_format(format: str) -> Kind:
    """Return the kind of file that plain word vectors make in this format."""
    return MODEL if format == "w2v" else Kind(_NAMES[format], identify)


def kind_of(model: Model, format: str) -> Kind:
    """Return the kind of file that this model makes in this format."""
    if format != "w2v":
        return kind_of_format(format)
    if model.extras.get("class") == "Doc2Vec":
        return Kind("a Doc2Vec model", identify)
    return Kind(model.attachment.kind, identify) if model.attachment else MODEL


def _format_of_pair(path: Path) -> str | None:
    """Return the format if this is one of two files, of which one has a row of numbers for each line of the other."""
    for format, ending in WORD_LISTS.items():
        stem = path.name.removesuffix(ending) if path.name.endswith(ending) else path.stem
        words = path.with_name(stem + ending)
        numbers = path if path != words else path.with_name(stem + (".npy" if format == "npy" else ".tsv"))
        if words.is_file() and numbers.is_file():
            with suppress(ValueError, EOFError):
                if _rows_in(numbers, format) == _lines_in(words):
                    return format
    return None


def _rows_in(numbers: Path, format: str) -> int | None:
    if format == "npy":
        matrix = np.lib.format.open_memmap(numbers, mode="r")
        return len(matrix) if matrix.ndim == 2 else None
    with numbers.open("rb") as file:
        row = [float(cell) for cell in file.readline(1 << 24).split(b"\t")]
    return _lines_in(numbers) if len(row) > 1 else None


def _lines_in(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


def _format_of_file(path: Path) -> str | None:
    from w2v.formats.fasttext import are_word_vectors, is_fasttext
    from w2v.io.open import open_bytes

    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            from pyarrow.parquet import read_schema

            return "parquet" if read_schema(path).names in (["word", "vector"], ["word", "vector", "count"]) else None
    with open_bytes(path) as stream:
        head = stream.read(1 << 16)
    if is_fasttext(head):
        return "fasttext" if are_word_vectors(head) else None
    if re.match(rb"\d+ \d+\r?\n", head):
        with suppress(W2VError):
            read_vectors(path, limit=20, format="binary" if b"\0" in head else None)
            return "text"
    lines = head.splitlines()[: -1 if len(head) == 1 << 16 else None]
    if lines and all(re.fullmatch(rb"\S+ \d+", line) for line in lines):
        counts = [int(line.split()[1]) for line in lines]
        return "vocabulary" if not lines[0].split()[0].isdigit() or counts == sorted(counts, reverse=True) else None
    if re.match(rb"\S+ -?\d+(\.\d|e-?\d)", head):  # lines of whole numbers are ids
        read_vectors(path, limit=20, format="glove")
        return "glove"
    return None
