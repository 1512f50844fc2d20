"""Turn the library's groups of options into typer's flags."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import wraps
from typing import Annotated, Any, NamedTuple, get_args

from typer import Context, Option

from w2v.cli.helping import subject_of
from w2v.cli.output import flag
from w2v.errors import warn
from w2v.support.options import Options


class Hidden(NamedTuple):
    """As in `Annotated[Reading, Hidden()]`: these flags still work, but the help leaves them out, `but` for some."""

    but: tuple[str, ...] = ()


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is an `Options` becomes that group's flags, and is passed to `command` as the group."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, type[Options]] = {}
    flat = []
    for name, parameter in parameters.items():
        kind, *notes = get_args(parameter.annotation) or [parameter.annotation]
        if inspect.isclass(kind) and issubclass(kind, Options):
            groups[name] = kind
            flat += [
                _parameter(field, subject_of(kind), hidden=bool(notes) and field.name not in notes[0].but)
                for field in fields(kind)
            ]
        else:
            flat.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @wraps(command)
    def expanded(**values: Any) -> None:
        command(**{name: groups[name].among(values) if name in groups else values[name] for name in parameters})

    expanded.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded


def typed_flags(ctx: Context, *options: str | type[Options], but: str = "") -> list[str]:
    """Those of these options, or groups of them, that are on the command line."""
    names = set()
    for option in options:
        names |= {option} if isinstance(option, str) else {field.name for field in fields(option)}
    sources: dict[Any, Any] = {param: ctx.get_parameter_source(param.name or "") for param in ctx.command.params}
    typed = (param for param, source in sources.items() if source and source.name == "COMMANDLINE")
    return [max(param.opts, key=len) for param in typed if param.name in names - {but}]


def warn_of_unused(ctx: Context, *options: str | type[Options], where: str, but: str = "") -> None:
    """No flag is ignored in silence."""
    if unused := typed_flags(ctx, *options, but=but):
        warn(f"{' and '.join(unused)} {'has' if len(unused) == 1 else 'have'} no effect {where}.")


def _parameter(field: Field, subject: str, *, hidden: bool) -> inspect.Parameter:
    about, kinds = field.metadata, get_args(field.type) or (field.type,)
    kind: Any = kinds[0] if kinds[0] in (bool, int, float) else str  # paths too
    kind = list[str] if kinds[0] == tuple[str, ...] else kind
    name = flag(field.name)
    if field.default is True:
        name += f"/{flag('no_' + field.name)}"
    option = Option(
        *about["flags"] or [name],
        metavar=about["metavar"] or None,
        help=about["help"],
        hidden=hidden,
        rich_help_panel=subject,
    )
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.default is MISSING else field.default,
        annotation=Annotated[kind | None if field.default is None else kind, option],
    )
