"""The standard streams, which may be closed, full, or in any encoding."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress

from w2v.support.progress import Forgiving


@contextmanager
def standard_streams() -> Iterator[None]:
    """Files and pipes get UTF-8 whatever the locale, and no failure to write a message is an error."""
    _fill_closed()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal gets escapes for what it cannot show
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with redirect_stderr(Forgiving(sys.stderr)):
            yield
    finally:
        _flush_or_discard()


def is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or on_windows


def _fill_closed() -> None:
    """A closed stream's number would go to the next file opened. Its stand-in faces the wrong way, to fail."""
    for name, access, mode in (("stdin", os.O_WRONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def _flush_or_discard() -> None:
    """Keep Python from complaining at exit about output that has nowhere to go."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
