"""How a command takes its arguments."""

import re
from collections import Counter
from itertools import pairwise, takewhile
from typing import Any

from typer.core import TyperCommand

from w2v.cli.helping import write_options
from w2v.cli.mistakes import refuse_model_as_word, refuse_other_tools_flag
from w2v.errors import warn


class Command(TyperCommand):
    """Warns of an option that is given twice, where only the last counts."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        write_options(self.get_params(ctx), ctx, formatter)

    def option_names(self, ctx: Any) -> tuple[set[str], set[str]]:
        """All their spellings, and those that take a value."""
        declared = [param for param in self.get_params(ctx) if param.param_type_name == "option"]
        with_value = {name for param in declared if not getattr(param, "is_flag", False) for name in param.opts}
        return {name for param in declared for name in (*param.opts, *param.secondary_opts)}, with_value

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names, with_value = self.option_names(ctx)
        for before, arg in pairwise(["", *takewhile("--".__ne__, args)]):
            if before not in with_value:
                refuse_other_tools_flag(arg, names)
        _, _, given = self.make_parser(ctx).parse_args(args=list(args))
        for param, times in Counter(given).items():
            if times > 1 and not param.multiple and not getattr(param, "is_flag", False):
                warn(f"{max(param.opts, key=len)} takes one value, and was given {times} times. The last one is used.")
        return super().parse_args(ctx, args)


class WordCommand(Command):
    """Takes `-5`, `-lrb-` and `-ness` as words: one dash makes an option only in the command's own spellings."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        names, with_value = self.option_names(ctx)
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
                    refuse_model_as_word(arg)
                words.append(arg)
        return super().parse_args(ctx, [*options, "--", *words])
