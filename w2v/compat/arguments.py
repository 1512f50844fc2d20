"""This module checks the arguments that cannot be honoured, and raises errors in gensim's terms."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from w2v.errors import DamagedFileError, W2VError, warn
from w2v.formats.gensim import SETTINGS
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
        message = re.sub(r"(?<=`)\w+(?==)", lambda name: SETTINGS.get(name[0], name[0]), message)
        raise (_EOFError if isinstance(error, DamagedFileError) else _ValueError)(message) from None


def require_default(name: str, value: Any, default: Any, reason: str) -> None:
    if value != default:
        raise ValueError(f"{name}={value!r} cannot be honoured: {reason}. Leave it out.")


def note_needless(**arguments: tuple[Any, Any]) -> None:
    """Warn of each argument that only tunes gensim's own machinery. Each is given as (value, default)."""
    for name, (value, default) in arguments.items():
        if value != default:
            warn(f"{name}= has no effect: it tunes a part of gensim that w2v does not have. It can be left out.")
