"""Texts with their labels: from a table's column, from fastText's `__label__x` lines, or from a folder for each."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import PurePath
from typing import Any

from w2v.corpus.entries import Entry, read_entries
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.texts import Lines
from w2v.errors import W2VError, mention
from w2v.files.decoding import split_lines
from w2v.tables.cells import Items, lists_in

PREFIX = "__label__"
_MARKED = re.compile(rf"{PREFIX}(?<!\S{PREFIX})(\S+)")  # at a word's start. A pattern that begins plainly is quick
Example = tuple[str | list[str], list[str]]


class Examples:
    """`has_unit` is whether the user has said what one text is. If not, a file in a label's folder is one."""

    def __init__(self, spec: CorpusSpec, column: str | None, separator: str | None, *, has_unit: bool) -> None:
        self._spec, self._column, self._has_unit = spec, column, has_unit
        self._separator = separator and separator.replace("\\t", "\t")
        self._paths = {os.fspath(file.path) for file in spec.files}
        found = [os.path.abspath(file.path) for file in spec.files if not file.named and not file.held]  # noqa: PTH100
        self._root = os.path.commonpath(found) if found else ""
        self._is_marked, self._folder = False, ""  # of the file that is being read

    def __iter__(self) -> Iterator[Example]:
        for entry in read_entries(self._spec, self._column, self._begin_file):
            text, labels = self._split(entry)
            if labels or entry.whole_text.strip():
                yield text, list(dict.fromkeys(labels))

    def _begin_file(self, name: str, start: bytes) -> str:
        self._is_marked, self._folder = PREFIX.encode() in start, self._folder_of(name)
        return "file" if self._folder and not self._is_marked and not self._has_unit else self._spec.reading.unit

    def _folder_of(self, name: str) -> str:
        if name not in self._paths:  # a member of an archive
            inner = PurePath(name).parent
            return "" if any(PurePath(path) == inner for path in self._paths) else inner.name
        path = PurePath(os.path.abspath(name))  # noqa: PTH100
        parts = path.relative_to(self._root).parts if self._root and path.is_relative_to(self._root) else ()
        return parts[0] if len(parts) > 1 else ""

    def _split(self, entry: Entry) -> Example:
        if entry.cell is not None:
            return entry.text, self._in_cell(entry)
        if isinstance(entry.text, list):
            marked = [token.removeprefix(PREFIX) for token in entry.text if token.startswith(PREFIX)]
            return [token for token in entry.text if not token.startswith(PREFIX)], marked
        if PREFIX in entry.text:
            return _MARKED.sub("", entry.text), _MARKED.findall(entry.text)
        return entry.text, [self._folder] if self._folder and not self._is_marked else []

    def _in_cell(self, entry: Entry) -> list[str]:
        cell = entry.cell or ""
        if not (self._separator or isinstance(cell, Items) or re.fullmatch(r"""\[(["'].*["'])?\]""", cell)):
            return _MARKED.findall(cell) or ([cell.strip()] if cell.strip() else [])
        try:
            return [label.removeprefix(PREFIX) for labels in lists_in(cell, self._separator) for label in labels]
        except ValueError:
            raise W2VError(f"{entry.place}: cannot read the labels {cell[:60]!r}. Write a list of strings.") from None


def no_labels(spec: CorpusSpec, column: str | None) -> W2VError:
    if column:
        return W2VError(f"No row has a label in {column!r}. Choose another column with {mention('label')}.")
    if spec.reading.field:
        return W2VError(f"No row has a label. Name the column of labels with {mention('label', 'NAME')}.")
    return W2VError(
        f"No text has a label. Begin each line with {PREFIX}NAME, or put each label's files in a folder of its own. "
        f"For a table, pass {mention('field', 'NAME')} and {mention('label', 'NAME')}."
    )


def without_labels(texts: Any) -> Any:
    """A file to be labelled may have its answers in it, as fastText's test files do."""
    if not isinstance(texts, Lines):
        return texts
    first = next(texts.blocks, b"")
    blocks = chain([first], texts.blocks)
    if PREFIX.encode() not in first:
        return Lines(blocks)
    return (_MARKED.sub("", line) for line in split_lines(blocks, "The input"))
