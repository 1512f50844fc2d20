"""Turn the library's groups of options into typer's flags."""

import inspect
from collections.abc import Callable
from dataclasses import MISSING, Field, fields
from functools import wraps
from typing import Annotated, Any, get_args

from typer import Option

from w2v.options import Options, flag


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is an `Options` becomes that group's flags, and is passed to `command` as the group."""
    own = inspect.signature(command).parameters
    groups = {
        name: kind for name, p in own.items() if inspect.isclass(kind := p.annotation) and issubclass(kind, Options)
    }

    @wraps(command)
    def expanded(**values: Any) -> None:
        command(**{name: groups[name].among(values) if name in groups else values[name] for name in own})

    flat = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (map(_parameter, fields(groups[name])) if name in groups else [own[name]])
    ]
    expanded.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return expanded


def _parameter(field: Field) -> inspect.Parameter:
    about, kinds = field.metadata, get_args(field.type) or (field.type,)
    kind: Any = kinds[0] if kinds[0] in (bool, int, float) else str  # paths too
    kind = list[str] if kinds[0] == tuple[str, ...] else kind
    name = flag(field.name) + f"/{flag('no_' + field.name)}" * (field.default is True)
    option = Option(*about["flags"] or [name], metavar=about["metavar"] or None, help=about["help"])
    return inspect.Parameter(
        field.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if field.default is MISSING else field.default,
        annotation=Annotated[kind | None if field.default is None else kind, option],
    )
