"""This module reads a task's rows as examples, finds their columns, and recognises the rows that training saw.

Every row becomes an example, or stops the reading with its line number.
"""

import base64
import hashlib
import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

from w2v.errors import W2VError, plural, warn
from w2v.io.decoding import lines_of
from w2v.io.open import open_one
from w2v.io.tables.columns import ColumnGuesser, find_columns, plain
from w2v.io.tables.detect import BINARY, kind_of, one_table, text_table
from w2v.io.tables.table import Layout, Row
from w2v.io.tables.values import caseless_key

TaskRows = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

# Columns with these names are found without an option, likeliest first. Case, spaces and punctuation are ignored.
_FIRST = ["text_a", "premise", "text1", "sentence1", "sentence_a", "question1"]
_SECOND = ["text_b", "hypothesis", "text2", "sentence2", "sentence_b", "question2"]
USUAL_TEXTS = {
    "classify": [["text", "sentence"]],
    "entail": [_FIRST, _SECOND],
    "similarity": [_FIRST, _SECOND],
    "choice": [["question", "question_stem"]],
}
USUAL_LABELS = ["label", "gold_label", "score", "answer", "answerkey", "class", "category", "sentiment", "target"]
USUAL_CHOICE = re.compile(r"(question)?(choice|option|answer|ending)s?(text)?(\d+|[a-h])(text)?|[a-h]")
TEXTS_WANTED = {
    "classify": "one text column (text)",
    "entail": "two text columns (premise, hypothesis)",
    "similarity": "two text columns (text_a, text_b)",
    "choice": "one or two text columns (question, or context and question)",
}

HASH_BYTES = 8

_COUNT_SENTENCES = {
    "copies": "Left out as copies of training rows: {:,} more.",
    "unknown_labels": "Counted as wrong, for a label that training lacked: {:,}.",
    "cut": "Cut to fit: {:,}.",
    "shared_text": "With one text that a training row has too: {:,}.",
    "chose_epoch": "Used to choose the best epoch, so that new rows may score a little lower: {:,}.",
}


@dataclass(frozen=True)
class Example:
    """An example is one row of a task: its texts and its label."""

    place: str  # "train.tsv, line 7"
    texts: list[str]  # for multiple choice: context, question, then the answers
    label: str


@dataclass(frozen=True)
class TaskColumns:
    """These are a task's column names. An empty one is still to be found. The fields are part of the saved format."""

    text: Sequence[str] = ()
    choices: Sequence[str] = ()
    label: str | None = None

    @classmethod
    def named(cls, text: str | Sequence[str], choices: Sequence[str], label: str | None) -> "TaskColumns":
        """Build the columns from the arguments of a public function, where `text` may be a single name."""
        return cls([text] if isinstance(text, str) else list(text), list(choices), label)

    def names(self) -> list[str]:
        return [*self.text, *self.choices, *([self.label] if self.label else [])]


def read_examples(
    rows: TaskRows,
    task: str,
    given: TaskColumns,
    *,
    known: TaskColumns | None = None,
    labelled: bool = True,
    encoding: str | None = None,
) -> tuple[list[Example], TaskColumns]:
    """Return every row as an example, and the columns used.

    `given` holds the columns that the user named, and `known` those that the model was trained with.
    """
    known = known or TaskColumns()
    source, names, numbered = _read_table(rows, task, Layout(_likely_names(task, given, known)), encoding)
    if not numbered:
        raise W2VError(f"{source} has no rows. It needs a header that names the columns, and then one example a row.")

    table = ColumnGuesser(source, [], header=names)
    columns = _pick_columns(table, task, given, known, labelled)
    indices = {name: table.place(name) for name in columns.names()}
    examples, faults = [], []
    for line, cells in numbered:
        place, row = f"{source}, line {line}", {name: cells[index].strip() for name, index in indices.items()}
        try:
            examples.append(Example(place, _texts_of(task, columns, row), row[columns.label] if columns.label else ""))
        except ValueError as fault:
            faults.append(f"{place}: {fault}")
    refuse_rows(faults, "Fill in or remove such rows.")
    return examples, columns


def refuse_rows(faults: list[str], fix: str) -> None:
    """Raise if any rows have faults, and name the first few."""
    if faults:
        more = f" ({plural(len(faults) - 3, 'more row')} like these.)" if len(faults) > 3 else ""
        raise W2VError(f"{'; '.join(faults[:3])}.{more} {fix}")


def _read_table(rows: TaskRows, task: str, layout: Layout, encoding: str | None) -> tuple[str, list[str], list[Row]]:
    """Return the table's name for messages, its header, and its rows with their line numbers."""
    lines: Iterable[str]
    with ExitStack() as stack:
        if not isinstance(rows, str | os.PathLike):
            name, lines = "The list of rows", map(_json_line, rows)
        elif (part := stack.enter_context(open_one(rows))).kind in BINARY:
            table = one_table(part, layout)
            return table.name, table.header, list(table.rows)
        else:
            name, lines = part.name, lines_of(part, encoding=encoding)
        text = "\n".join(map(_lists_as_columns, lines) if task == "choice" else lines)
        table = text_table(iter([text.encode()]), name, kind_of(name), layout)
        return name, table.header, list(table.rows)


def _json_line(row: Mapping[str, Any]) -> str:
    """Write a dictionary as a line of JSON, so that rows in memory are read as a file would be."""
    if not isinstance(row, Mapping):
        raise W2VError('Give the path of a task file, or rows as dictionaries: [{"text": "a fine film"}, ...]')
    # NaN is how pandas hands over an empty cell.
    filled = {str(key): None if isinstance(value, float) and math.isnan(value) else value for key, value in row.items()}
    return json.dumps(filled, default=lambda value: value.tolist() if hasattr(value, "tolist") else str(value))


def _lists_as_columns(line: str) -> str:
    """Make {"choices": ["a", "b"]} read as the columns choices.1 and choices.2. Any other line passes unchanged."""

    def numbered(record: dict[str, Any]) -> dict[str, Any]:
        return {key: dict(enumerate(value, 1)) if isinstance(value, list) else value for key, value in record.items()}

    with suppress(ValueError, RecursionError):  # bad JSON is the table reader's to report
        if line.lstrip().startswith("{"):
            return json.dumps(json.loads(line, object_hook=numbered, parse_float=str, strict=False))
    return line


def _texts_of(task: str, columns: TaskColumns, row: dict[str, str]) -> list[str]:
    """Return a row's texts in the task's order. Raise `ValueError` if a cell that is needed is empty."""
    texts = [row[name] for name in columns.text]
    required = columns.names()
    if task == "choice":
        # The context may be empty, and a question may have fewer answers than there are columns.
        last = max((number for number, name in enumerate(columns.choices, 1) if row[name]), default=0)
        answers = columns.choices[: max(last, 2)]
        required = TaskColumns([] if any(texts) else columns.text[-1:], answers, columns.label).names()
        texts = ["", *texts][-2:] + [row[name] for name in answers]
    for name in required:
        if not row[name]:
            raise ValueError(f"{name!r} is empty")
    return texts


def _likely_names(task: str, given: TaskColumns, known: TaskColumns) -> list[str]:
    """Return the names to look for in a file that has a title above its header."""
    return [*given.names(), *known.names(), *(name for names in USUAL_TEXTS[task] for name in names), *USUAL_LABELS]


def _pick_columns(
    table: ColumnGuesser, task: str, given: TaskColumns, known: TaskColumns, labelled: bool
) -> TaskColumns:
    """Return a task's columns: those that the user named, or else training's, or else those with the usual names."""
    if given.choices and task != "choice":
        raise W2VError(f"`choices=` names the answers of a multiple-choice task, but this task is {task}.")
    # If a file has both "score" and "label", similarity learns the score, and the other tasks learn the label.
    usual = [known.label or "", *(["score"] if task == "similarity" else []), *USUAL_LABELS]
    usual = [name for name in usual if not find_columns([*given.text, *given.choices], name)]
    label = table.pick("the label", usual, given=[given.label] if given.label else [])
    choices = _pick_choices(table, given, known) if task == "choice" else []
    # Finding the label by name proves that the first row is a header. Then any column but an id may hold the text.
    rest = [at for at, name in enumerate(table.header) if label and name and plain(name) not in ("id", "idx", "index")]
    has_question = task == "choice" and table.named(USUAL_TEXTS[task][0])
    text = table.pick(
        TEXTS_WANTED[task],
        *([["context", "passage"]] if has_question else []),
        *USUAL_TEXTS[task],
        given=given.text or _if_present(table, known.text),
        otherwise=rest,
        counts=(1, 2) if task == "choice" else None,
        fix="Name each with `text=`, in order.",
    )
    if len(text) < len(known.text):
        warn(f"{table.name} has no column {known.text[0]!r}, so its questions have no context.")
    if labelled and not label:
        raise table.error("there is no label column", "Name it with `label=COLUMN`.")
    used = text + choices + (label if labelled else [])
    if len(set(used)) < len(used):
        raise table.error("one column is named twice", "Check `text=`, `choices=` and `label=`.")
    names = table.header
    return TaskColumns([names[at] for at in text], [names[at] for at in choices], names[label[0]] if labelled else None)


def _pick_choices(table: ColumnGuesser, given: TaskColumns, known: TaskColumns) -> list[int]:
    """Return the indices of the answers' columns, in order."""
    titles = list(map(plain, table.header))
    usual = sorted(table.named([USUAL_CHOICE]), key=lambda at: (len(titles[at]), titles[at]))  # 2 comes before 10
    # Training's names are reused only if they are unusual. Under the usual names, this file may have more answers.
    has_own_names = len(find_columns(known.choices, USUAL_CHOICE)) < len(known.choices)
    return table.pick(
        "two or more answers (choice_1, ...)",
        given=given.choices or _if_present(table, known.choices if has_own_names else []),
        otherwise=usual,
        counts=range(2, table.width + 1),
        fix="Name each with `choices=`.",
    )


def _if_present(table: ColumnGuesser, names: Sequence[str]) -> Sequence[str]:
    """Return the names if the table has all of them, and otherwise none."""
    return names if all(table.named([name]) for name in names) else []


@dataclass(frozen=True)
class RowHashes:
    """This remembers rows, and each of their texts, by short hashes, so that a saved model holds no training text.

    Labels, letter case, spaces and the order of a row's texts are ignored.
    """

    hashes: frozenset[bytes]

    @classmethod
    def of(cls, examples: list[Example]) -> "RowHashes":
        return cls(
            frozenset(_hash(texts) for example in examples for texts in [example.texts, *_single_texts(example)])
        )

    @classmethod
    def unpack(cls, packed: str) -> "RowHashes":
        data = base64.b64decode(packed, validate=True)
        return cls(frozenset(data[at : at + HASH_BYTES] for at in range(0, len(data), HASH_BYTES)))

    def pack(self) -> str:
        """Return the hashes as one base64 string, for the model's JSON record."""
        return base64.b64encode(b"".join(sorted(self.hashes))).decode()

    def has_row(self, example: Example) -> bool:
        return _hash(example.texts) in self.hashes

    def shares_text(self, example: Example) -> bool:
        """Return whether any one text of the example was in a remembered row."""
        return any(_hash(texts) in self.hashes for texts in _single_texts(example))

    def new_rows(self, examples: list[Example]) -> list[Example]:
        """Return the examples that are not remembered rows, and raise if that leaves none."""
        new = [example for example in examples if not self.has_row(example)]
        if examples and not new:
            raise W2VError(
                f"{examples[0].place}: this row and all the others are training rows too, so their score would say "
                "nothing about new ones. Score rows that are kept out of training."
            )
        return new


def _single_texts(example: Example) -> list[list[str]]:
    """List each text of a pair, or the context and the question. Answers such as "none" recur, and are left out."""
    return [[text] for text in example.texts[:2] if text]


def _hash(texts: list[str]) -> bytes:
    key = "\n".join(sorted(caseless_key(text).replace(" ", "") for text in texts))
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=HASH_BYTES).digest()


def describe_counts(counts: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each count above zero, to show beside a score."""
    return [sentence.format(counts[name]) for name, sentence in _COUNT_SENTENCES.items() if counts.get(name)]
