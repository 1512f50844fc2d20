"""This module declares the flags that commands share, and makes flags from the library's groups of options."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import MISSING, Field, fields
from typing import Annotated, Any, TypeVar, get_args

from typer import Argument, Context, Option

from w2v.cli.output import flag_name
from w2v.errors import warn
from w2v.support.options import Options

Function = TypeVar("Function", bound=Callable[..., None])

Model = Annotated[
    str | None,
    Option(
        "--model", "-m", metavar="FILE", help="A model, or another tool's vectors.  [default: $W2V_MODEL, or model.w2v]"
    ),
]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Read only so many words, from the commonest on.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Top = Annotated[int, Option("--top", "-n", min=1, metavar="N", help="How many words to show.")]
Force = Annotated[bool, Option("--force", help="Replace an existing file, even if it is of another kind.")]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The encoding of the text files, or else of another tool's vectors. By default, it is detected.",
    ),
]
Sources = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="Files, folders or pipes; - is standard input. Compression is detected."),
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show only warnings and errors.")]
Threads = Annotated[int | None, Option(min=1, max=1024, metavar="N", help="By default, one for each usable core.")]

# The reading options that turn a log of events into sequences. A command that answers for each row has no use for them.
EVENT_OPTIONS = ("group_by", "order_by", "gap", "hold_out")

# The heading in `--help` of each large group of options. The flags of other groups stand among the command's own.
_HEADINGS = {
    "Hyperparameters": "Learning",
    "Tokenizing": "Splitting text into words",
    "Reading": "Reading files",
    "Walking": "Walking on a graph",
    "Continuing": "Continuing and resuming",
    "Hardware": "Hardware",
}
_LISTED_LAST = ("force", "quiet", "verbose", "json")


def with_flags(*groups: type[Options], without: Collection[str] = ()) -> Callable[[Function], Function]:
    """Give a command a flag for each option of these groups. Their values arrive in its `**options`."""

    def add_flags(command: Function) -> Function:
        own = inspect.signature(command).parameters.values()
        parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in own if one.kind != one.VAR_KEYWORD]
        for group in groups:
            heading = _HEADINGS.get(group.__name__)
            parameters += [_flag_of(field, heading) for field in fields(group) if field.name not in without]
        parameters.sort(key=lambda parameter: parameter.name in _LISTED_LAST)
        # typer reads both of these.
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return add_flags


def _flag_of(field: Field, heading: str | None) -> inspect.Parameter:
    """Return the parameter that typer turns into this option's flag. The library checks the value."""
    declared = (get_args(field.type) or [field.type])[0]  # `int` of `int | None`
    kind: Any = str  # for paths and choices too
    if declared in (bool, int, float):
        kind = declared
    elif declared == tuple[str, ...]:
        kind = list[str]
    name = flag_name(field.name)
    if field.default is True:
        name += "/" + flag_name(f"no_{field.name}")
    about = field.metadata
    option = Option(
        *about["flags"] or [name], metavar=about["metavar"] or None, help=about["help"], rich_help_panel=heading
    )
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.default is MISSING else field.default,
        annotation=Annotated[kind | None if field.default is None else kind, option],
    )


def was_typed(ctx: Context, name: str) -> bool:
    """Return whether the parameter of this name was given on the command line."""
    source = ctx.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def warn_of_unused(ctx: Context, *names: str, where: str) -> None:
    """Warn if any of these parameters was typed, though the rest of the command line leaves it with no effect."""
    unused = [
        max(param.opts, key=len) for param in ctx.command.params if param.name in names and was_typed(ctx, param.name)
    ]
    if unused:
        warn(f"{' and '.join(unused)} {'has' if len(unused) == 1 else 'have'} no effect {where}.")
