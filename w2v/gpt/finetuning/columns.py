"""Which columns of a task file hold what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from w2v.errors import W2VError, mention, warn
from w2v.tables.columns import find_columns, plain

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
    """Column names. What is left empty is looked for under the usual names."""

    text: Sequence[str] = ()
    choices: Sequence[str] = ()
    label: str | None = None

    @classmethod
    def named(cls, text: str | Sequence[str], choices: Sequence[str], label: str | None) -> "Columns":
        return cls([text] if isinstance(text, str) else list(text), list(choices), label)

    def names(self) -> list[str]:
        return [*self.text, *self.choices, *([self.label] if self.label else [])]


def likely_names(task: str, given: Columns, known: Columns) -> list[str]:
    """What to look for in a file that has a title above its header."""
    return [*given.names(), *known.names(), *(name for names in USUAL_TEXTS[task] for name in names), *USUAL_LABELS]


class Header:
    """Tells a task's columns: by flag, else as in training, else by their usual names."""

    def __init__(self, source: str, names: list[str]) -> None:
        self.source, self.names = source, names

    def find(self, task: str, given: Columns, known: Columns, labelled: bool) -> Columns:
        if given.choices and task != "choice":
            raise W2VError(
                f"{mention('choices')} names the answers of a multiple-choice task, but this task is {task}."
            )
        # "score" beside "label" is the scale of a similarity file, and a mere extra in any other.
        usual = ["score", *USUAL_LABELS] if task == "similarity" else USUAL_LABELS
        label = given.label or self.first([known.label or "", *usual], taken=given.names())
        choices = given.choices or (self.choices(known) if task == "choice" else [])
        text = given.text or self.text(task, known, label, choices)
        if len(text) not in {"classify": [1], "choice": [1, 2]}.get(task, [2]):
            raise self.error(f"{task} needs {TEXTS_WANTED[task]}", f"Name each with {mention('text')}, in order.")
        if task == "choice" and len(choices) < 2:
            raise self.error(
                "choice needs two or more answers (choice_1, ...)", f"Name each with {mention('choices')}."
            )
        if len(text) < len(known.text):
            warn(f"{self.source} has no column {known.text[0]!r}, so its questions have no context.")
        if labelled and not label:
            raise self.error("there is no label column", f"Name it with {mention('label', 'COLUMN')}.")
        columns = Columns(text, choices, label if labelled else None)
        if len({self.index(name) for name in columns.names()}) < len(columns.names()):
            raise self.error(
                "one column is named twice", f"Check {mention('text')}, {mention('choices')} and {mention('label')}."
            )
        return columns

    def text(self, task: str, known: Columns, label: str | None, choices: Sequence[str]) -> Sequence[str]:
        if known.text and all(map(self.matches, known.text)):
            return known.text
        found = [name for names in USUAL_TEXTS[task] if (name := self.first(names, taken=[label or "", *choices]))]
        if len(found) == len(USUAL_TEXTS[task]):
            context = self.first(["context", "passage"]) if task == "choice" else None
            return [context, *found] if context else found
        # All the others but an id. A label found by name shows that the header is one, and not a first example.
        used = {index for name in [label or "", *choices, "id", "idx", "index"] for index in self.matches(name)}
        return [name for index, name in enumerate(self.names) if name and index not in used] if label else []

    def choices(self, known: Columns) -> Sequence[str]:
        usual = [name for name in self.names if USUAL_CHOICE.fullmatch(plain(name))]
        if known.choices and not all(USUAL_CHOICE.fullmatch(plain(name)) for name in known.choices):
            return known.choices if all(map(self.matches, known.choices)) else usual
        return sorted(usual, key=lambda name: (len(plain(name)), plain(name)))  # choice_2 before choice_10

    def first(self, names: list[str], taken: Sequence[str] = ()) -> str | None:
        used = {index for name in taken for index in self.matches(name)}
        return next((self.names[index] for name in names for index in self.matches(name) if index not in used), None)

    def matches(self, name: str) -> list[int]:
        return find_columns(self.names, name)

    def index(self, name: str) -> int:
        matches = self.matches(name)
        if len(matches) != 1:
            cause = f"{len(matches)} columns are called {name!r}" if matches else f"there is no column {name!r}"
            raise self.error(cause, "Correct the name or the header.")
        return matches[0]

    def error(self, cause: str, fix: str) -> W2VError:
        shown = ", ".join(repr(name[:30]) for name in self.names[:20])
        return W2VError(f"{self.source}: {cause}. Its header has {shown}. {fix}")
