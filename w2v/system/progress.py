"""Progress bars, which can never stop the work that they show."""

import sys
from contextlib import suppress
from typing import Any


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
    from tqdm.auto import tqdm

    file = sys.stderr if isinstance(sys.stderr, Forgiving) else Forgiving(sys.stderr)
    return tqdm(*args, **options, file=file, dynamic_ncols=True, disable=not shown)
