"""These classes decide how a command parses its arguments, and how it lays out its help."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand

from w2v.errors import warn

_MODEL_FILE = re.compile(r"(?i).+\.(w2v|bin|vec|kv|model)(\.gz)?")


class Command(TyperCommand):
    """This command lists its flags under headings, and warns if a flag that takes one value is given twice."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows = []
        for param in self.get_params(ctx):
            if record := param.get_help_record(ctx):
                name, text = record
                heading = getattr(param, "rich_help_panel", None) or "Options"
                if param.param_type_name == "argument":
                    heading = "Arguments"
                rows.append((heading, (re.sub(" <.*>$", "", name), text)))  # without a type, such as <list[str]>
        write_sections(formatter, rows)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for param, times in Counter(given).items():
            if times > 1 and not param.multiple and not getattr(param, "is_flag", False):
                warn(f"{max(param.opts, key=len)} takes one value, and was given {times} times. The last one is used.")
        return super().parse_args(ctx, args)


class WordCommand(Command):
    """This command takes `-5`, `-lrb-` and `-ness` as words. Only its own short flags, such as `-n`, are flags."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        declared = [param for param in self.get_params(ctx) if param.param_type_name == "option"]
        names = {name for param in declared for name in (*param.opts, *param.secondary_opts)}
        with_value = {name for param in declared if not getattr(param, "is_flag", False) for name in param.opts}
        options: list[str] = []
        words: list[str] = []
        rest = iter(args)
        for arg in rest:
            if arg == "--":
                words += rest
            elif arg in with_value:
                value = next(rest, None)
                if value is None:
                    return super().parse_args(ctx, [arg])  # which reports the missing value
                options += [arg, value]
            elif arg in names or re.match(r"--[a-z]", arg) or ("-n" in names and re.fullmatch(r"-n\d+", arg)):
                options.append(arg)
            else:
                if not {"-m", "--model"} & set(args):
                    _refuse_model_as_word(arg)
                words.append(arg)
        return super().parse_args(ctx, [*options, "--", *words])


def _refuse_model_as_word(word: str) -> None:
    """Raise if a word looks like the name of a model that was given without -m."""
    if _MODEL_FILE.fullmatch(word) and (word.endswith(".w2v") or os.path.isfile(word)):  # noqa: PTH113
        raise BadParameter(f"{word} looks like a model. Name it with -m {word}, or if it is a word, put -- before it.")


def write_sections(formatter: Any, rows: Iterable[tuple[str, tuple[str, str]]]) -> None:
    """Write rows of help, each a name and its text, under their headings. Headings come in the order of first use."""
    sections = defaultdict(list)
    for heading, row in rows:
        sections[heading].append(row)
    for heading, section in sections.items():
        with formatter.section(heading):
            formatter.write_dl(section)
