"""Texts with their labels: from a table's column, from fastText's `__label__x` lines, or from a folder for each."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import PurePath
from typing import Any

from w2v.corpus.entries import Entry, read_entries
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.texts import Lines
from w2v.errors import W2VError, mention
from w2v.files.decoding import split_lines
from w2v.tables.cells import Items, cell, lists_in
from w2v.tables.columns import folded
from w2v.tables.frames import values_of
from w2v.tables.names import label_key

PREFIX = "__label__"
_MARKED = re.compile(rf"{PREFIX}(?<!\S{PREFIX})(\S+)")  # at a word's start. A pattern that begins plainly is quick
_NUMBER = r"(?: -?[0-9.]++ | [Tt]rue | [Ff]alse )"
_NUMBERS = rf"{_NUMBER} (?: (?:,\s*+|\s++) {_NUMBER} )*+ ,?"
# A list of quoted strings or of numbers, as JSON, Python, NumPy or R prints it. [other], (1) and (0, 10] are labels.
_WRITTEN_LIST = re.compile(
    rf"""(?sx) \[\s*\] | (?:[\[{{]|c?\() \s*+ ["'].*["'] ,? \s* [\]}})]
    | \[\s*+ {_NUMBERS} \s*\] | \{{ {_NUMBERS} \}} | c?\( (?=.*,) {_NUMBERS} \)"""
)
_FLAGS = {"0", "1", "false", "true"}
Example = tuple[str | list[str], list[str]]


class Examples:
    """`has_unit` is whether the user has said what one text is. If not, a file in a label's folder is one.

    `marks` are words that are labels without the usual prefix, as in a fastText model that was given another.
    """

    def __init__(
        self,
        spec: CorpusSpec,
        column: str | None,
        separator: str | None,
        *,
        has_unit: bool,
        marks: frozenset[str] = frozenset(),
    ) -> None:
        if column and spec.reading.field and folded(column) == folded(spec.reading.field):
            raise _same_column()
        self._spec, self._column, self._has_unit, self._marks = spec, column, has_unit, marks
        self._separator = separator and separator.replace("\\t", "\t")
        self._paths = {os.fspath(file.path) for file in spec.files}
        found = [os.path.abspath(file.path) for file in spec.files if not file.named and not file.held]  # noqa: PTH100
        self._root = os.path.commonpath(found) if found else ""
        self._is_marked, self._folder = False, ""  # of the file that is being read

    def __iter__(self) -> Iterator[Example]:
        labelled = own_labels = two_flags = 0
        for entry in read_entries(self._spec, self._column, self._begin_file):
            text, labels = self._split(entry)
            if len(labels) > 1 and all(label_key(label) in _FLAGS for label in labels):
                if len(set(labels)) < len(labels):
                    raise one_hot()
                two_flags += 1  # one such row may have the labels 0 and 1
            labelled += bool(labels)
            own_labels += bool(labels) and entry.cell == entry.text
            if labels or entry.whole_text.strip():
                yield text, list(dict.fromkeys(labels))
        if labelled > 1 and two_flags == labelled:
            raise one_hot()
        if labelled and own_labels == labelled and self._spec.reading.field:  # by its name, and by its number
            raise _same_column()

    def _begin_file(self, name: str, start: bytes) -> str:
        self._is_marked = PREFIX.encode() in start or any(mark.encode() in start for mark in self._marks)
        self._folder = self._folder_of(name)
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
        if self._marks and (marked := [word for word in entry.text.split() if word in self._marks]):
            return entry.text, marked  # the predictor passes over them
        if PREFIX in entry.text:
            return _MARKED.sub("", entry.text), _MARKED.findall(entry.text)
        return entry.text, [self._folder] if self._folder and not self._is_marked else []

    def _in_cell(self, entry: Entry) -> list[str]:
        value = entry.cell or ""
        is_list = isinstance(value, Items) or _WRITTEN_LIST.fullmatch(value.strip())
        if not (is_list or self._separator):
            return _MARKED.findall(value) or ([value.strip()] if value.strip() else [])
        try:
            lists = lists_in(value, None if is_list else self._separator)
        except ValueError:
            raise W2VError(f"{entry.place}: cannot read the labels {value[:60]!r}. Write a list of strings.") from None
        return [label.removeprefix(PREFIX) for labels in lists for label in labels]


def given_labels(label: Any) -> Any:
    """Return the name of a column as it is, or else each text's labels, with any set as a list."""
    if label is None or isinstance(label, str | int):
        return label
    if hasattr(label, "toarray"):  # a sparse matrix
        raise one_hot()
    return (sorted(map(cell, one)) if isinstance(one, set | frozenset) else one for one in values_of(label))


def with_missing_as_empty(texts: Iterable[Any]) -> Iterator[Any]:
    """Turn None and NaN into the empty text that a table's empty cell gives."""
    return (text if isinstance(text, str | Iterable) or cell(text) else "" for text in texts)


def one_hot() -> W2VError:
    return W2VError(
        "The labels are rows of 0s and 1s, as in a one-hot matrix. Give each text its label, or a list of its labels."
    )


def _same_column() -> W2VError:
    return W2VError(
        f"{mention('field')} and {mention('label')} give the same column, so each text would be its own label. "
        f"Name the column of texts with {mention('field')}, and that of labels with {mention('label')}."
    )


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
