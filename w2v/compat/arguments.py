"""Arguments that are old or cannot be honoured, and errors in gensim's terms."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, ClassVar

from w2v.errors import DamagedFileError, W2VError, warn
from w2v.formats.gensim_names import OLD_ARGUMENTS, OPTIONS
from w2v.io.decoding import UndecodableError


class _ValueError(W2VError, ValueError):
    pass


class _EOFError(_ValueError, EOFError):
    pass


@contextmanager
def in_gensims_terms() -> Iterator[None]:
    """Raise the library's errors as the kinds that scripts catch, with gensim's names for the options."""
    try:
        yield
    except W2VError as error:
        if isinstance(error.__context__, FileNotFoundError | PermissionError | IsADirectoryError):
            raise error.__context__ from None
        cause = error.__cause__ if isinstance(error.__cause__, UndecodableError) else error  # gensim has no errors=
        message = str(cause).replace('`format="glove"`', "`no_header=True`")
        message = re.sub(r"(?<=`)\w+(?==)", lambda name: OPTIONS.get(name[0], name[0]), message)
        raise (_EOFError if isinstance(error, DamagedFileError) else _ValueError)(message) from None


def refuse_unknown(function: str, keywords: Mapping[str, Any]) -> None:
    for name in keywords:
        if name in OLD_ARGUMENTS:
            raise TypeError(f"{function} has no {name}=. Since gensim 4.0, that is {OLD_ARGUMENTS[name]}=.")
        raise TypeError(f"{function} of w2v.compat has no {name}=. Leave it out.")


def require_default(name: str, value: Any, default: Any, reason: str) -> None:
    if value != default:
        raise ValueError(f"{name}={value!r} cannot be honoured: {reason}. Leave it out.")


def note_needless(**arguments: tuple[Any, Any]) -> None:
    """For (value, default) of arguments that only tune gensim's own machinery, and so change no result."""
    for name, (value, default) in arguments.items():
        if value != default:
            warn(f"{name}= has no effect: it tunes a part of gensim that w2v does not have. It can be left out.")


class OldNames:
    """Says what became of the attributes of gensim 3. A `__getattr__` would slow down every other attribute."""

    _OLD: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, new in cls._OLD.items():
            if not hasattr(cls, name):
                setattr(cls, name, _Gone(name, new))


class _Gone:
    def __init__(self, name: str, new: str) -> None:
        self._message = f"w2v.compat has no attribute {name!r} here. Since gensim 4.0, that is {new}."

    def __get__(self, instance: Any, owner: type) -> Any:
        if instance is None:
            return self
        raise AttributeError(self._message)
