"""Progress bars, which can never stop the work that they show."""

import sys
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module
from typing import Any
from weakref import WeakSet

_BARS: WeakSet[Any] = WeakSet()


class Forgiving:
    """A text stream for messages. What cannot be written, as to a closed pipe or a full disk, is dropped."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(OSError, ValueError, AttributeError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError, AttributeError):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def progress_bar(shown: bool, *args: Any, **options: Any) -> Any:
    """A tqdm bar on standard error."""
    tqdm = import_module("tqdm.auto" if shown else "tqdm.std").tqdm  # the first looks for a notebook, which takes time

    file = sys.stderr if isinstance(sys.stderr, Forgiving) else Forgiving(sys.stderr)
    bar = tqdm(*args, **options, file=file, dynamic_ncols=True, disable=not shown)
    _BARS.add(bar)
    return bar


def bars_cleared() -> AbstractContextManager[None]:
    """While a message is written. It imports nothing, since the message may be that memory has run out."""
    shown = next((bar for bar in _BARS if not bar.disable), None)
    return nullcontext() if shown is None else shown.external_write_mode(file=sys.stderr)
