"""This module names the columns that each task needs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from w2v.errors import W2VError, warn
from w2v.io.tables.columns import ColumnGuesser, find_columns, plain

# Names that need no flag, likeliest first. Case, spaces and punctuation do not count.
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


@dataclass(frozen=True)
class Columns:
    """These are a task's column names. What is left empty is looked for under the usual names."""

    text: Sequence[str] = ()
    choices: Sequence[str] = ()
    label: str | None = None

    @classmethod
    def named(cls, text: str | Sequence[str], choices: Sequence[str], label: str | None) -> "Columns":
        return cls([text] if isinstance(text, str) else list(text), list(choices), label)

    def names(self) -> list[str]:
        return [*self.text, *self.choices, *([self.label] if self.label else [])]


def likely_names(task: str, given: Columns, known: Columns) -> list[str]:
    """Return the names to look for in a file that has a title above its header."""
    return [*given.names(), *known.names(), *(name for names in USUAL_TEXTS[task] for name in names), *USUAL_LABELS]


def pick_columns(table: ColumnGuesser, task: str, given: Columns, known: Columns, labelled: bool) -> Columns:
    """Return a task's columns: by flag, else as in training, else by their usual names."""
    if given.choices and task != "choice":
        raise W2VError(f"`choices=` names the answers of a multiple-choice task, but this task is {task}.")
    # "score" beside "label" is the scale of a similarity file, and a mere extra in any other.
    usual = [known.label or "", *(["score"] if task == "similarity" else []), *USUAL_LABELS]
    usual = [name for name in usual if not find_columns([*given.text, *given.choices], name)]
    label = table.pick("the label", usual, given=[given.label] if given.label else [])
    choices = _pick_choices(table, given, known) if task == "choice" else []
    # A label found by name shows that the header is one, and not a first example. Then all but an id may be text.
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
        fix = "Check `text=`, `choices=` and `label=`."
        raise table.error("one column is named twice", fix)
    names = table.header
    return Columns([names[at] for at in text], [names[at] for at in choices], names[label[0]] if labelled else None)


def _pick_choices(table: ColumnGuesser, given: Columns, known: Columns) -> list[int]:
    titles = list(map(plain, table.header))
    usual = sorted(table.named([USUAL_CHOICE]), key=lambda at: (len(titles[at]), titles[at]))  # 2 comes before 10
    has_own_names = len(find_columns(known.choices, USUAL_CHOICE)) < len(known.choices)  # else this file may have more
    return table.pick(
        "two or more answers (choice_1, ...)",
        given=given.choices or _if_present(table, known.choices if has_own_names else []),
        otherwise=usual,
        counts=range(2, table.width + 1),
        fix="Name each with `choices=`.",
    )


def _if_present(table: ColumnGuesser, names: Sequence[str]) -> Sequence[str]:
    return names if all(table.named([name]) for name in names) else []
