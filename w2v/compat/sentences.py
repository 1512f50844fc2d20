"""This module reads files as lists of tokens."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from w2v.compat.arguments import in_gensims_terms
from w2v.io.open import open_bytes

LONGEST = 10_000  # words in a sentence, by default


class LineSentence:
    """This yields each line of a UTF-8 file, split at whitespace.

    `source` is a path, even of an archive, or an open file.

    A long line is cut into several sentences. `limit` reads only so many lines.
    """

    def __init__(self, source: Any, max_sentence_length: int = LONGEST, limit: int | None = None) -> None:
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit

    def __iter__(self) -> Iterator[list[str]]:
        return self._sentences(self.source)

    def _sentences(self, source: Any) -> Iterator[list[str]]:
        for line in islice(lines_of(source), self.limit):
            words = line.split()
            for start in range(0, len(words), self.max_sentence_length):
                yield words[start : start + self.max_sentence_length]


class PathLineSentences(LineSentence):
    """This is a LineSentence for each file of a folder, in the order of their names."""

    def __init__(self, source: Any, max_sentence_length: int = LONGEST, limit: int | None = None) -> None:
        super().__init__(source, max_sentence_length, limit)
        if not Path(source).exists():
            raise ValueError(f"{source} is neither a file nor a folder. Check the path.")
        self.input_files = sorted(map(str, Path(source).iterdir())) if Path(source).is_dir() else [source]

    def __iter__(self) -> Iterator[list[str]]:
        return chain.from_iterable(map(self._sentences, self.input_files))


class Text8Corpus:
    """This yields a file's words in runs of `max_sentence_length`, whatever its lines."""

    def __init__(self, fname: Any, max_sentence_length: int = LONGEST) -> None:
        self.fname, self.max_sentence_length = fname, max_sentence_length

    def __iter__(self) -> Iterator[list[str]]:
        words = chain.from_iterable(map(str.split, lines_of(self.fname)))
        while sentence := list(islice(words, self.max_sentence_length)):
            yield sentence


def lines_of(source: Any) -> Iterable[str]:
    if isinstance(source, str | os.PathLike):
        with in_gensims_terms(), open_bytes(source) as file:
            yield from (line.decode("utf-8-sig") for line in file)
    else:
        source.seek(0)
        yield from (line if isinstance(line, str) else line.decode("utf-8-sig") for line in source)
