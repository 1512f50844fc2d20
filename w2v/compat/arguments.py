"""Arguments that are old or cannot be honoured, and errors in gensim's terms."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar

from w2v.errors import W2VError, warn
from w2v.formats.gensim_terms import NAMES
from w2v.options import flag

_OLD_ARGUMENTS = {
    "size": "vector_size",
    "iter": "epochs",
    "sentences": "corpus_iterable",
    "common_terms": "connector_words",
    "use_norm": "norm",
    "entities": "keys",
}
_ARGUMENTS = {flag(ours): theirs for ours, theirs in NAMES.items()} | {"--limit": "limit", "--encoding": "encoding"}
_ADVICE = {
    r"name the format: w2v convert --from glove|Is it in glove format\?": "pass no_header=True.",
    r"(?<=is not valid )([\w-]+\. ).*": r"\1Save it as UTF-8.",
}


class _ValueError(W2VError, ValueError):
    pass


class _EOFError(_ValueError, EOFError):
    pass


@contextmanager
def in_gensims_terms() -> Iterator[None]:
    """Raise the library's errors as the kinds that scripts catch, with arguments in place of flags."""
    try:
        yield
    except W2VError as error:
        if isinstance(error.__context__, FileNotFoundError | PermissionError | IsADirectoryError):
            raise error.__context__ from None
        message = str(error)
        for ours, theirs in _ADVICE.items():
            message = re.sub(ours, theirs, message)
        message = re.sub(r"(--[a-z-]+)( (?=\d))?", _as_argument, message)
        raise (_EOFError if "a whole copy" in message else _ValueError)(message) from None


def _as_argument(match: re.Match[str]) -> str:
    return _ARGUMENTS[match[1]] + "=" * bool(match[2]) if match[1] in _ARGUMENTS else match[0]


def refuse_unknown(function: str, keywords: Mapping[str, Any]) -> None:
    for name in keywords:
        if name in _OLD_ARGUMENTS:
            raise TypeError(f"{function} has no {name}=. Since gensim 4.0, that is {_OLD_ARGUMENTS[name]}=.")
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
    """Says what became of the attributes of gensim 3."""

    _OLD: ClassVar[dict[str, str]] = {}

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            advice = f". Since gensim 4.0, that is {self._OLD[name]}." if name in self._OLD else ""
            raise AttributeError(f"{type(self).__name__!r} of w2v.compat has no attribute {name!r}{advice}")
