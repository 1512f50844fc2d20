"""The library tells its user something by an error, a warning, or a line in the log.

A message is a plain string. It names options and functions in backticks, as Python spells them: `min_count=5`. The
command line and `w2v.compat` each turn those into their own spelling with one substitution.
"""

import logging
import os
import warnings


class W2VError(Exception):
    """The input or the settings are wrong. The message names the cause and the fix."""


class DamagedFileError(W2VError):
    """A file is cut short or corrupt."""


class MissingExtraError(W2VError):
    """An optional package is needed. The message gives its install command."""


class KeywordError(W2VError, TypeError):
    """A function was given a keyword that it does not have."""


class W2VWarning(UserWarning):
    """Work goes on, but some of the user's data was skipped, changed or looks misread."""


def keyword(name: str, value: object = None) -> str:
    """Spell an option for a message, when its name or its value is known only at run time."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, str):
        return f"`{name}={'' if value is None else value}`"
    if '"' in value or value.endswith("\\") or not value.isprintable():
        return f"`{name}={value!r}`"
    return f'`{name}=r"{value}"`' if "\\" in value else f'`{name}="{value}"`'


def plural(count: int, noun: str, nouns: str = "") -> str:
    """Return a count with its noun, as in "1 word" and "3,000 words". `nouns` is for a plural that is irregular."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def warn(message: str) -> None:
    """Give a `W2VWarning`."""
    warnings.warn(W2VWarning(message), stacklevel=2)


def inform(message: str, *, is_detail: bool = False) -> None:
    """Write a notice to the log. A command shows a detail only if it is asked to."""
    logging.getLogger("w2v").info(message, extra={"is_detail": is_detail}, stacklevel=2)
