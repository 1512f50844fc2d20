"""Open a table of vectors or a bare matrix. The words of a matrix are in a list that lies beside it."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import PurePath
from tokenize import TokenError

import numpy as np

from w2v.errors import W2VError
from w2v.files.archives import Part
from w2v.files.compression import SUFFIXES, Joined, peekable
from w2v.files.decoding import lines_of, read_lines
from w2v.formats.record import Record
from w2v.formats.rows import usable_rows
from w2v.formats.table import Matrix, read_table
from w2v.formats.tensors import Content
from w2v.tables.columns import plain
from w2v.tables.delimited import split_rows
from w2v.tables.detect import one_table
from w2v.tables.table import Layout


def read_delimited(
    blocks: Iterator[bytes], delimiter: str, name: str, limit: int | None, encoding: str | None
) -> Record:
    lines = lines_of(Part(name, peekable(Joined(blocks), name, None)), encoding=encoding, unless_utf8=True)
    return _labelled(read_table(split_rows(lines, name, delimiter), name, limit), name, encoding)


def read_sheet(part: Part, limit: int | None) -> Record:
    table = one_table(part, Layout(header=False))
    rows = table.rows if part.kind == "xlsx" else chain([(0, table.header)], table.rows)
    return _labelled(read_table(rows, table.name, limit), table.name, None)


def read_array(content: Content, name: str, encoding: str | None) -> Record:
    try:
        matrix = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, OSError, SyntaxError, TokenError) as error:
        raise W2VError(f"{name} is a NumPy array that is damaged, or holds objects ({error}). Save it again.") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.size:
        raise W2VError(f"{name} is a NumPy array, but not a matrix of numbers. Save one with a row for each word.")
    with np.errstate(over="ignore"):
        return _labelled((None, np.ascontiguousarray(matrix, np.float32)), name, encoding)


def _labelled(found: Matrix, name: str, encoding: str | None) -> Record:
    words, matrix = found
    return usable_rows(_words_beside(name, len(matrix), encoding) if words is None else words, matrix, name)


def _words_beside(name: str, rows: int, encoding: str | None) -> list[str]:
    """Under the name that w2v gives such a list, or one that TensorBoard's tutorials and gensim do."""
    path = PurePath(name)
    stem = (path.with_suffix("") if path.suffix.lower() in SUFFIXES else path).stem
    other = [re.sub("vectors?|tensors?|vecs|embeddings?", word, stem) for word in ("metadata", "meta", "labels")]
    names = [f"{stem}.words.tsv", f"{stem}.words.txt", *(f"{own}.tsv" for own in other if own != stem)]
    for file in (path.with_name(own) for own in names):
        lines = None
        with suppress(W2VError):
            lines = list(read_lines(file, encoding=encoding, unless_utf8=True))
        if lines:
            logging.getLogger("w2v").info(f"Taking the words of {name} from {file}.")
            return _words(lines, rows, f"{file} has {len(lines):,} lines, and {name} has {rows:,} rows.")
    raise W2VError(
        f"{name} is a matrix with no words. Put them beside it, one on each line, as {names[0]}. "
        "If its first numbers are the words, run: w2v convert --from glove"
    )


def _words(lines: list[str], rows: int, mismatch: str) -> list[str]:
    """A list of several columns has a header."""
    while len(lines) > rows and not lines[-1].strip():
        lines.pop()
    titles = [plain(title) for title in lines[0].split("\t")]
    named = [at for at, title in enumerate(titles) if title in ("word", "words", "token", "label", "name")]
    if len(lines) == rows + 1 and (len(titles) > 1 or named):
        return [[*line.split("\t"), *[""] * len(titles)][(named or [0])[0]] for line in lines[1:]]
    if len(lines) != rows:
        raise W2VError(f"{mismatch} Check that they belong together.")
    return lines
