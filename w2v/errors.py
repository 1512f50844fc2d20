"""How the library tells its user something: by an error, a warning, or a line in the log.

A message may name options, as in f"Lower {mention('min_count')}." Each *face* of w2v spells those in its own way:
`min_count=` in Python, `--min-count` on the command line, and gensim's name in `w2v.compat`. Until then, a message is a
*template*, in which each mention lies between two of the characters that Unicode sets aside for such inner use.
"""

import json
import logging
import os
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

_START, _END = "\ufdd0w2v\ufdd0", "\ufdd1"
_MENTION = re.compile(rf"{_START}(\[[!-~]*\]){_END}")
_SENTENCE_START = re.compile(r"(?<=[.?])(?=\s)")


class Mention(NamedTuple):
    name: str  # of an option. Without one, `value` has a text for each face that has something to say
    value: Any
    elsewhere: bool


def mention(name: str, value: Any = None, *, elsewhere: bool = False) -> str:
    """An option, perhaps with a value, which is True for a switch. It may be one of another command, `elsewhere`."""
    written = json.dumps(Mention(name, value, elsewhere), separators=(",", ":"), default=os.fspath)
    return _START + written.replace(" ", r"\u0020") + _END


def by_face(**texts: str) -> str:
    """For what differs by more than its spelling, as a `command` does from the `python` that has the same effect."""
    return mention("", texts)


class Face:
    """Python's way to spell options. `offered` are those that the user can pass here, if that is known."""

    kind = "python"

    def __init__(self, offered: Collection[str] | None = None) -> None:
        self.offered = offered

    def spell(self, name: str, value: Any) -> str:
        if value is None:
            return f"{name}="
        if not isinstance(value, str) or value.isupper():  # NAME stands for any value
            return f"{name}={value}"
        return f'{name}=r"{value}"' if "\\" in value else f'{name}="{value}"'

    def offers(self, mentioned: Mention) -> bool:
        if not mentioned.name:
            return self.kind in mentioned.value
        return self.offered is None or mentioned.elsewhere or mentioned.name in self.offered

    def render(self, template: str) -> str:
        """The first sentence gives the cause. A later one is left out if it advises what cannot be done here."""
        if _START not in template:
            return template
        cause, *rest = _SENTENCE_START.split(template)
        advice = [sentence for sentence in rest if all(map(self.offers, _mentions(sentence)))]
        return _MENTION.sub(self._spelled, "".join([cause, *advice]))

    def _spelled(self, match: re.Match[str]) -> str:
        name, value, _ = json.loads(match[1])
        return self.spell(name, value) if name else value.get(self.kind, value["python"])


def _mentions(template: str) -> list[Mention]:
    return [Mention(*json.loads(written)) for written in _MENTION.findall(template)]


class _Message(Exception):
    def __init__(self, template: object = "", *more: object) -> None:
        self.template = str(template)
        super().__init__(Face().render(self.template), *more)


class W2VError(_Message):
    """Bad input or settings. The message names the cause and the fix."""


class MissingExtraError(W2VError):
    """An optional package is needed. The message gives its install command."""


class KeywordError(W2VError, TypeError):
    """A function was given another tool's keyword."""


class W2VWarning(_Message, UserWarning):
    """Work goes on, but some of the user's data was skipped, changed or looks misread."""


def template_of(source: object) -> str:
    """Of an error, a warning or a record of the log, for a face to render or for a longer message to hold."""
    if isinstance(source, logging.LogRecord):
        return getattr(source, "template", None) or source.getMessage()
    return source.template if isinstance(source, _Message) else str(source)


@contextmanager
def speaking_as(face: Face) -> Iterator[None]:
    """Errors that leave this block are spelled by `face`."""
    try:
        yield
    except W2VError as error:
        error.args = (face.render(error.template), *error.args[1:])
        raise


def warn(template: str) -> None:
    warnings.warn(W2VWarning(template), stacklevel=2)


def inform(template: str, *, is_detail: bool = False) -> None:
    """A command shows a detail only if it is asked to."""
    facts = {"template": template, "is_detail": is_detail}
    logging.getLogger("w2v").info(Face().render(template), extra=facts, stacklevel=2)
