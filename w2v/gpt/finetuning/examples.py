"""Task files as lists of examples. Every row becomes one, or stops the reading with its line number."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from w2v.errors import W2VError
from w2v.gpt.finetuning.columns import Columns, likely_names, pick_columns
from w2v.io.decoding import lines_of
from w2v.io.open import open_one
from w2v.io.tables.columns import ColumnGuesser
from w2v.io.tables.detect import BINARY, kind_of, one_table, text_table
from w2v.io.tables.table import Layout, Row

Rows = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class Example:
    place: str  # "train.tsv, line 7"
    texts: list[str]  # for multiple choice: context, question, then the answers
    label: str


def read_examples(
    rows: Rows,
    task: str,
    given: Columns,
    *,
    known: Columns | None = None,
    labelled: bool = True,
    encoding: str | None = None,
) -> tuple[list[Example], Columns]:
    """Return every row as an example, and the columns used. `known` names those that the model was trained with."""
    known = known or Columns()
    source, names, numbered = _read(rows, task, Layout(likely_names(task, given, known)), encoding)
    if not numbered:
        raise W2VError(f"{source} has no rows. It needs a header that names the columns, and then one example a row.")

    table = ColumnGuesser(source, [], header=names)
    columns = pick_columns(table, task, given, known, labelled)
    indices = {name: table.place(name) for name in columns.names()}
    examples, faults = [], []
    for line, cells in numbered:
        place, row = f"{source}, line {line}", {name: cells[index].strip() for name, index in indices.items()}
        try:
            examples.append(Example(place, _texts(task, columns, row), row[columns.label] if columns.label else ""))
        except ValueError as fault:
            faults.append(f"{place}: {fault}")
    refuse(faults, "Fill in or remove such rows.")
    return examples, columns


def refuse(faults: list[str], fix: str) -> None:
    """Stop if any rows are bad, and name the first few."""
    if faults:
        more = f" ({len(faults) - 3:,} more rows like these.)" if len(faults) > 3 else ""
        raise W2VError(f"{'; '.join(faults[:3])}.{more} {fix}")


def _read(rows: Rows, task: str, layout: Layout, encoding: str | None) -> tuple[str, list[str], list[Row]]:
    lines: Iterable[str]
    with ExitStack() as stack:
        if not isinstance(rows, str | os.PathLike):
            name, lines = "The list of rows", map(_json_line, rows)
        elif (part := stack.enter_context(open_one(rows))).kind in BINARY:
            table = one_table(part, layout)
            return table.name, table.header, list(table.rows)
        else:
            name, lines = part.name, lines_of(part, encoding=encoding)
        text = "\n".join(map(_number_lists, lines) if task == "choice" else lines)
        table = text_table(iter([text.encode()]), name, kind_of(name), layout)
        return name, table.header, list(table.rows)


def _json_line(row: Mapping[str, Any]) -> str:
    if not isinstance(row, Mapping):
        raise W2VError('Give the path of a task file, or rows as dictionaries: [{"text": "a fine film"}, ...]')
    # NaN is how pandas hands over an empty cell.
    filled = {str(key): None if isinstance(value, float) and math.isnan(value) else value for key, value in row.items()}
    return json.dumps(filled, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


def _number_lists(line: str) -> str:
    """Make {"choices": ["a", "b"]} read as the columns choices.1 and choices.2. Any other line passes unchanged."""

    def numbered(record: dict[str, Any]) -> dict[str, Any]:
        return {key: dict(enumerate(value, 1)) if isinstance(value, list) else value for key, value in record.items()}

    with suppress(ValueError, RecursionError):  # bad JSON is the table reader's to report
        if line.lstrip().startswith("{"):
            return json.dumps(json.loads(line, object_hook=numbered, parse_float=str, strict=False))
    return line


def _texts(task: str, columns: Columns, row: dict[str, str]) -> list[str]:
    texts = [row[name] for name in columns.text]
    required = columns.names()
    if task == "choice":
        # The context may be empty, and a question may have fewer answers than there are columns.
        last = max((number for number, name in enumerate(columns.choices, 1) if row[name]), default=0)
        answers = columns.choices[: max(last, 2)]
        required = Columns([] if any(texts) else columns.text[-1:], answers, columns.label).names()
        texts = ["", *texts][-2:] + [row[name] for name in answers]
    for name in required:
        if not row[name]:
            raise ValueError(f"{name!r} is empty")
    return texts
