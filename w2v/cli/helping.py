"""The layout of `--help`: commands by task, and flags by subject."""

import re
from dataclasses import fields
from itertools import groupby
from typing import Any

from w2v.support.options import Options

TASKS = {
    "Make word vectors": "train subwords vocab",
    "Ask them": "similar analogy similarity odd axis vector shell",
    "Score and compare them": "eval eval-next-item compare compare-corpora",
    "Explore them": "info cluster plot map",
    "Use them elsewhere": "convert embed",
    "Work with documents": "docs classify gpt",
}
FEW_FLAGS = 20  # need no headings
# Of a command that has many, these come first, beside its own.
_MOST_NEEDED = ("output", "preset", "dim", "min_count", "subwords", "phrases", "field", "start_from")
_LEAST_NEEDED = ("force", "quiet", "verbose", "json", "as_json", "help")
_FIRST, _LAST = "Options", "Output"


def write_commands(commands: dict[str, Any], formatter: Any) -> None:
    for task, names in TASKS.items():
        rows = [(name.ljust(15), summary(commands[name])) for name in names.split() if name in commands]
        with formatter.section(task):
            formatter.write_dl(rows)


def summary(command: Any) -> str:
    """The first sentence of its help."""
    return " ".join(command.help.partition("\n\n")[0].split())


def write_options(parameters: list[Any], ctx: Any, formatter: Any) -> None:
    shown = [(parameter, record) for parameter in parameters if (record := parameter.get_help_record(ctx))]
    headings = ["Arguments", _FIRST, *dict.fromkeys(_subject(parameter) for parameter, _ in shown), _LAST]

    def heading(entry: tuple[Any, Any]) -> str:
        parameter = entry[0]
        if parameter.param_type_name == "argument":
            return "Arguments"
        if len(shown) <= FEW_FLAGS or parameter.name in _MOST_NEEDED:
            return _FIRST
        return _LAST if parameter.name in _LEAST_NEEDED else _subject(parameter)

    for title, entries in groupby(sorted(shown, key=lambda entry: headings.index(heading(entry))), heading):
        with formatter.section(title):
            formatter.write_dl([(re.sub(" <.*>$", "", name), text) for _, (name, text) in entries])  # less the type


def subject_of(group: type[Options]) -> str:
    """A group's heading is the start of its docstring."""
    return group.__doc__.partition(".")[0] if group.__doc__ and len(fields(group)) > 2 else _FIRST


def _subject(parameter: Any) -> str:
    return getattr(parameter, "rich_help_panel", None) or _FIRST
