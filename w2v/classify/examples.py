"""This module reads texts with their labels: from a column, from fastText's `__label__x` lines, or from folders."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import PurePath
from typing import Any

from w2v.corpus.batches import Text, texts_in
from w2v.corpus.files import path_inside
from w2v.corpus.kinds import LABEL as PREFIX
from w2v.corpus.read import Reader, Wanted
from w2v.corpus.sources import Source, some_of
from w2v.errors import W2VError, keyword
from w2v.io.tables.cells import Items, cell, folded, lists_in
from w2v.io.tables.columns import is_place
from w2v.io.tables.frames import values_of
from w2v.io.tables.values import caseless_key
from w2v.text.markup import LABELS

_MOST_CELLS = 50_000  # distinct ones, that are looked at for a separator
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
    """These are the texts of a reader, each with its labels. For folders, `column` may be the number of a level.

    `marks` are words that are labels without the usual prefix, as in a fastText model that was given another.
    """

    def __init__(
        self, reader: Reader, column: str | None, separator: str | None, marks: frozenset[str] = frozenset()
    ) -> None:
        self._fields = reader.reading.field or ()
        if column and folded(column) in map(folded, self._fields):
            raise _same_column()
        self._reader, self._column, self._marks = reader, column, marks
        self.separator = separator and separator.replace("\\t", "\t")
        self.places: list[tuple[str, int]] | None = None  # if it is a list, each example's file and row go into it

    def __iter__(self) -> Iterator[Example]:
        labelled = own_labels = two_flags = 0
        folders = {} if self._fields and self._column else folder_labels(self._reader.files.names(), self._column)
        columns, counts_rows = [self._column] if self._column else [], self.places is not None and bool(self._fields)
        wanted = Wanted(whole=True, line_up=counts_rows, columns=columns, labels=True)
        cells: set[str] = set()
        for text in texts_in(self._reader.read(wanted)):
            content, labels = self._split(text, folders.get(text.origin.name))
            if len(labels) > 1 and all(caseless_key(label) in _FLAGS for label in labels):
                if len(set(labels)) < len(labels):
                    raise one_hot()
                two_flags += 1  # one such row may have the labels 0 and 1
            labelled += bool(labels)
            own_labels += bool(labels) and text.content in text.columns.values()
            if text.columns and len(labels) == 1 and len(cells) < _MOST_CELLS:
                cells.add(labels[0])
            if labels or text.string.strip():
                if self.places is not None:
                    self.places.append((text.origin.name, text.number))
                yield content, list(dict.fromkeys(labels))
        if labelled > 1 and two_flags == labelled:
            raise one_hot()
        if labelled and own_labels == labelled and self._fields:  # by its name, and by its number
            raise _same_column()
        if not self.separator:
            _refuse_joined_labels(cells)

    def none_found(self) -> W2VError:
        if self._column:
            return W2VError(f"No row has a label in {self._column!r}. Choose another column with `label=`.")
        if self._fields:
            return W2VError("No row has a label. Name the column of labels with `label=NAME`.")
        return W2VError(
            f"No text has a label. Begin each line with {PREFIX}NAME, or put each label's files in a folder of its "
            f"own. For a table, pass `field=NAME` and `label=NAME`."
        )

    def _split(self, text: Text, folder: str | None) -> Example:
        content = text.content
        if self._column and text.columns:
            return content, self._in_cell(text.columns[self._column], text.place)
        if isinstance(content, list):
            marked = [token.removeprefix(PREFIX) for token in content if token.startswith(PREFIX)]
            return [token for token in content if not token.startswith(PREFIX)], marked
        if self._marks and (marked := [word for word in content.split() if word in self._marks]):
            return content, marked  # the predictor passes over them
        if PREFIX in content:
            return LABELS.sub("", content), _marked_in(content)
        is_in_a_marked_file = text.origin.unit == "line" and not self._reader.reading.unit
        return content, [folder] if folder and not is_in_a_marked_file else []

    def _in_cell(self, value: str, place: str) -> list[str]:
        is_list = isinstance(value, Items) or _WRITTEN_LIST.fullmatch(value.strip())
        if not (is_list or self.separator):
            return _marked_in(value) or ([value.strip()] if value.strip() else [])
        try:
            lists = lists_in(value, None if is_list else self.separator)
        except ValueError:
            raise W2VError(f"{place}: cannot read the labels {value[:60]!r}. Write a list of strings.") from None
        return [label.removeprefix(PREFIX) for labels in lists for label in labels]


def given_labels(label: Any) -> Any:
    """Return the name of a column as it is, or else each text's labels, with any set as a list."""
    if label is None or isinstance(label, str | int):
        return label
    if hasattr(label, "toarray"):  # a sparse matrix
        raise one_hot()
    return (sorted(map(cell, one)) if isinstance(one, set | frozenset) else one for one in values_of(label))


def one_hot() -> W2VError:
    return W2VError(
        "The labels are rows of 0s and 1s, as in a one-hot matrix. Give each text its label, or a list of its labels."
    )


def _same_column() -> W2VError:
    return W2VError(
        "`field=` and `label=` give the same column, so each text would be its own label. "
        "Name the column of texts with `field=`, and that of labels with `label=`."
    )


def _marked_in(text: str) -> list[str]:
    """Return fastText's labels. People put a comma between two, or nothing."""
    marks = (label for found in LABELS.findall(text) for label in found.split(PREFIX))
    return [label for mark in marks if (label := mark.rstrip(",;"))]


def _refuse_joined_labels(labels: set[str]) -> None:
    """Raise if labels such as a#b are made of others, such as a and b. Those such as billing/refund are not."""
    for separator in sorted({sign for label in labels for sign in label if not sign.isalnum()} - set("_-.'")):
        having = {label: [part.strip() for part in label.split(separator)] for label in labels if separator in label}
        joined = sorted(label for label, parts in having.items() if labels.issuperset(parts))
        has_both_orders = len({frozenset(having[label]) for label in joined}) < len(joined)
        if has_both_orders or (2 * len(joined) > len(having) and not separator.isspace()):
            raise W2VError(
                f"The label {joined[0][:60]!r} is made of others. If a cell may have several labels, pass "
                f"{keyword('label_separator', separator)}. If not, give that option a sign that no label has."
            )


def folder_labels(files: Iterable[tuple[Source, str]], level: str | None) -> dict[str, str]:
    """Return each file's label: the name of the folder above it, at the one level where those differ."""
    paths = {name: PurePath(os.path.abspath(name)) for source, name in files if path_inside(source, name)}  # noqa: PTH100
    if not paths:
        return {}
    root = PurePath(os.path.commonpath([path.parent for path in paths.values()]))
    folders = {name: path.parent.relative_to(root).parts for name, path in paths.items()}
    levels = [sorted(set(names) - {None}) for names in zip_longest(*folders.values())]
    varied = [at for at, names in enumerate(levels) if len(names) > 1]
    if level and is_place(level) and int(level) <= len(levels):
        varied = [int(level) - 1]
    if len(varied) > 1:
        inner = next(name for name, parts in folders.items() if len(parts) > varied[-1])
        above = PurePath(inner).parents[len(folders[inner]) - varied[-1]]
        choices = ", or ".join(f"{keyword('label', at + 1)} for {some_of(levels[at])}" for at in varied)
        raise W2VError(
            f"The files lie in folders at several levels that could be their labels. Name the folder that holds a "
            f"folder for each label, such as {above}. Or choose a level: {choices}."
        )
    return {name: parts[varied[0]] for name, parts in folders.items() if varied and len(parts) > varied[0]}
