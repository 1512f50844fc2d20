"""The C tool's vocabulary files, which gensim calls `fvocab`: a word and its count on each line."""

import os
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import IO

import numpy as np

from w2v.errors import W2VError, warn
from w2v.files.decoding import read_lines
from w2v.files.paths import display_name

_COUNT = re.compile(r'[ \t,;]"?(\d+(?:\.\d*)?(?:[eE]\+?\d\d?)?)"?\Z')  # also as a spreadsheet saves it
_MOST_HEADINGS = 10  # lines before the first count


def read_counts(path: str | os.PathLike[str], words: Sequence[str], lines: Iterable[str] | None = None) -> np.ndarray:
    """A count for each of the words. `lines` are the file's, if it is not to be read as usual."""
    name, rows = display_name(path), {word: row for row, word in enumerate(words)}
    counts, headings = np.full(len(rows), -1, np.int64), 0
    for number, line in enumerate(read_lines(path) if lines is None else lines, 1):
        line = line.strip(" \t\r\n")
        word, count = _cells(line)
        if count is None and line.strip(",;") and (headings := headings + 1) > _MOST_HEADINGS * (counts.max() < 0):
            raise W2VError(
                f"{name}, line {number}: {line[:60]!r} is not a word and its count. Is it a vocabulary file?"
            )
        if count is not None:
            row = rows.get(word, rows.get(word[1:-1].replace('""', '"')) if word[0] == word[-1] == '"' else None)
            if row is not None and counts[row] < 0:
                counts[row] = count
    missing = np.flatnonzero(counts < 0)
    if 2 * len(missing) > len(counts):
        raise W2VError(
            f"{name} has no count for {len(missing):,} of the {len(counts):,} words. Is it for other vectors?"
        )
    if len(missing):
        warn(f"{name} has no count for {len(missing):,} word(s), such as {words[int(missing[0])]!r}. They get 0.")
    return counts.clip(0)


def _cells(line: str) -> tuple[str, int | None]:
    match = _COUNT.search(line[-60:])
    word = line[: -len(match[0])].rstrip(" \t") if match else ""
    count = Decimal(match[1]) if match and word else Decimal(-1)
    return (word, int(count)) if 0 <= count < 2**62 else (line, None)


def write_counts(file: IO[bytes], words: Sequence[str], counts: np.ndarray) -> None:
    file.writelines(f"{word} {count}\n".encode() for word, count in zip(words, counts.tolist(), strict=True))
