"""This module lets an option be declared once: as a field of a frozen dataclass, with its help and its limits.

The library checks values by these declarations, and `cli/flags.py` turns them into flags.
"""

import inspect
import math
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, Literal, TypeVar, get_args

from w2v.errors import KeywordError, W2VError, keyword

Function = TypeVar("Function", bound=Callable[..., Any])

# The values that an option may take, as types. An editor offers them, and the options check against them.


Preset = Literal["fast", "default", "best", "classic"]
Algorithm = Literal["cbow", "skipgram"]
Objective = Literal["negative", "hierarchical", "both"]
ContextKind = Literal["ordered", "flat"]
VectorKind = Literal["input", "combined"]
EngineName = Literal["cpu", "reference", "cuda", "ray"]

TokenizerName = Literal["words", "whitespace", "social", "ja", "zh", "th", "ko"]
TextFormat = Literal["text", "csv", "tsv", "json", "jsonl", "parquet", "xlsx"]
Markup = Literal["html", "xml", "markdown", "mail", "subtitles", "wikiextractor", "aozora", "none"]
ErrorRule = Literal["strict", "replace"]
Unit = Literal["line", "paragraph", "file"]

Rank = Literal["reliable", "cosine"]
Method = Literal["add", "mul"]
Weighting = Literal["mean", "sif", "idf"]
Way = Literal["both", "meaning", "words"]

Readable = Literal["w2v", "text", "binary", "glove", "fasttext", "gensim"]
Writable = Literal["w2v", "text", "binary", "glove", "fasttext", "projector", "npy", "parquet", "model2vec"]
Bits = Literal[16, 8, 4]

GptSize = Literal["tiny", "small", "gpt1"]
GptTask = Literal["classify", "entail", "similarity", "choice"]


@dataclass(frozen=True)
class Limits:
    choices: Collection[str] = ()
    least: float = 0
    most: float = math.inf
    positive: bool = False  # `least` itself is too little

    def checked(self, name: str, value: Any, kind: Any) -> Any:
        """Return `value` as a plain int, float or str, or raise if it is outside the limits.

        Other kinds pass as they are.
        """
        if kind in (int, float):
            return self._number(name, value, kind)
        if self.choices and not (isinstance(value, str) and value in self.choices):
            raise W2VError(f"{keyword(name)} cannot be {value!r}. Choose from: {', '.join(self.choices)}.")
        if kind == tuple[str, ...]:
            names = value if isinstance(value, list | tuple) else [value]
            return (
                tuple(self.checked(name, str(item) if type(item) is int else item, str) for item in names if item != "")
                or None
            )
        if kind is bool and value not in (True, False, None):
            raise W2VError(f"{keyword(name)} takes True or False, not {value!r}.")
        if kind is str and not isinstance(value, str | os.PathLike):
            raise W2VError(f"{keyword(name)} takes one string, not {value!r}.")
        return value

    def _number(self, name: str, value: Any, kind: type) -> Any:
        if isinstance(value, Real) and not isinstance(value, bool):
            number = int(value) if isinstance(value, Integral) else float(value)
            inside = self.least <= number <= self.most and not (self.positive and number == self.least)
            if inside and (kind is float or number % 1 == 0):
                return kind(number)
        if self.positive:
            span = f"above {self.least}"
        elif self.most < 2**62:
            span = f"from {self.least} to {self.most:,}"
        elif self.most < math.inf:
            span = f"of at least {self.least} (up to {self.most:.3g})"
        else:
            span = f"of at least {self.least}"
        wanted = "a whole number" if kind is int else "a number"
        raise W2VError(f"{keyword(name)} must be {wanted} {span}, not {value!r}.")


def option(default: Any, metavar: str, help: str, *, flags: tuple[str, ...] = (), **limits: Any) -> Any:
    """Declare a field of an `Options`. Its flag is its name, unless `flags` spells it otherwise."""
    return field(
        default=default, metadata={"metavar": metavar, "help": help, "flags": flags, "limits": Limits(**limits)}
    )


def switch(help: str, *, default: bool = False) -> Any:
    return option(default, "", help)


def required(metavar: str, help: str, **details: Any) -> Any:
    return option(MISSING, metavar, help, **details)


@dataclass(frozen=True, kw_only=True)
class Options:
    """This is a group of options, which cannot be made with a value outside its limits."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            kinds, value = get_args(declared.type) or (declared.type,), getattr(self, declared.name)
            if value is not None or not (type(None) in kinds or bool in kinds):
                value = declared.default if value is None and declared.default is not MISSING else value
                object.__setattr__(
                    self, declared.name, declared.metadata["limits"].checked(declared.name, value, kinds[0])
                )

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


def grouped(function: str, keywords: Mapping[str, Any], *groups: type[Options]) -> list[Any]:
    """Split a function's `**options` into these groups, and raise for a keyword that belongs to none."""
    names = [{option.name for option in fields(group)} for group in groups]
    if unknown := set(keywords).difference(*names):
        alike = get_close_matches(min(unknown), set().union(*names), n=1)
        advice = f"Did you mean {keyword(alike[0])}?" if alike else "Its signature lists those that it takes."
        raise KeywordError(f"{function} has no option {min(unknown)!r}. {advice}")
    return [
        group(**{name: keywords[name] for name in keywords.keys() & known})
        for group, known in zip(groups, names, strict=True)
    ]


def takes(*groups: type[Options]) -> Callable[[Function], Function]:
    """Show these groups' options in place of a function's `**options`, for `help`, notebooks and the manual."""

    def with_signature(function: Function) -> Function:
        signature = inspect.signature(function)
        shown = {name: own for name, own in signature.parameters.items() if own.kind != own.VAR_KEYWORD}
        for declared in (declared for group in groups for declared in fields(group) if declared.name not in shown):
            default = inspect.Parameter.empty if declared.default is MISSING else declared.default
            shown[declared.name] = inspect.Parameter(declared.name, inspect.Parameter.KEYWORD_ONLY, default=default)
        vars(function).update(__signature__=signature.replace(parameters=list(shown.values())), option_groups=groups)
        return function

    return with_signature


def whole(name: str, value: Any, *, least: int) -> int:
    """Check a function's own argument, which belongs to no group, and return it as an int."""
    return Limits(least=least).checked(name, value, int)
