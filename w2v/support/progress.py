"""This module draws progress bars, which can never stop the work that they show.

A public function with `progress=` does its work inside `progress_bars`. The code below it opens a `progress_bar`
wherever it has something to show, and need not know whether the bar is drawn.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import Any
from weakref import WeakSet

_ARE_DRAWN = ContextVar("are_drawn", default=False)
_BARS: WeakSet[Any] = WeakSet()


class Forgiving:
    """This text stream is for messages. What cannot be written, as to a closed pipe or a full disk, is dropped."""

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


@contextmanager
def progress_bars(are_drawn: bool) -> Iterator[None]:
    """Draw, or hide, the bars that this thread opens meanwhile."""
    before = _ARE_DRAWN.set(are_drawn)
    try:
        yield
    finally:
        _ARE_DRAWN.reset(before)


def share_bar(description: str) -> Any:
    """Open a bar for work that reports its progress in shares, which add up to 1."""
    return progress_bar(desc=description, total=1, bar_format="{l_bar}{bar}| {elapsed}")


def progress_bar(*args: Any, leave: bool = False, **options: Any) -> Any:
    """Open a tqdm bar on standard error. It is disabled unless the user has asked for progress."""
    shown = _ARE_DRAWN.get()
    tqdm = import_module("tqdm.auto" if shown else "tqdm.std").tqdm  # the first looks for a notebook, which takes time
    file = sys.stderr if isinstance(sys.stderr, Forgiving) else Forgiving(sys.stderr)
    bar = tqdm(*args, **options, leave=leave, file=file, dynamic_ncols=True, disable=not shown)
    _BARS.add(bar)
    return bar


def bars_cleared() -> AbstractContextManager[None]:
    """Clear the bars while a message is written.

    It imports nothing, since the message may be that memory has run out.
    """
    shown = next((bar for bar in _BARS if not bar.disable), None)
    return nullcontext() if shown is None else shown.external_write_mode(file=sys.stderr)
