"""Ctrl-C, SIGTERM and a closed terminal, put off until the work can be saved."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from w2v.errors import inform

PATIENCE = 2  # seconds. Signals that come close together are one: `timeout` sends two, and fingers do
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class Stopped(Exception):
    """Leaves an Interruption's block early, once the work is saved."""


@contextmanager
def stopping_as_ctrl_c() -> Iterator[None]:
    """A signal that would kill the process first raises KeyboardInterrupt in the block, so that it can clean up."""
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        signal.signal(number, signal.SIG_DFL)
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()  # no other may set a handler
    deadly = [number for number in _SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in deadly:
            signal.signal(number, interrupt)
        yield
    finally:
        for number in deadly:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])


class Interruption:
    """Inside the block, a signal only sets `asked`, and takes effect at its end. A later one acts at once.

    A hang-up never does: it is nobody's wish to lose the work.
    """

    def __init__(self) -> None:
        self.asked: int | None = None
        self.notice = ""  # what to say at the first signal, where the work will not stop soon
        self._handlers: dict[int, Any] = {}
        self._console = ExitStack()

    def __enter__(self) -> "Interruption":
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in _SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
            self._console.enter_context(_console_closing(self._hang_up))
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._restore()
        if self.asked and failure in (None, Stopped):
            signal.raise_signal(self.asked)
            raise KeyboardInterrupt  # the caller's own handler returned, but the work is not finished

    def _note(self, number: int, frame: FrameType | None) -> None:
        if not self.asked:
            self.asked, self._since = number, time.monotonic()
            if self.notice:
                inform(self.notice)
        elif time.monotonic() > self._since + PATIENCE and signal.Signals(number).name != "SIGHUP":
            self._restore()
            signal.raise_signal(number)

    def _hang_up(self) -> None:
        self.asked, self._since = self.asked or signal.SIGTERM, time.monotonic()

    def _restore(self) -> None:
        self._console.close()
        while self._handlers:
            signal.signal(*self._handlers.popitem())


@contextmanager
def _console_closing(notify: Callable[[], None]) -> Iterator[None]:
    """Windows ends the process as soon as this handler returns, or after five seconds. So it waits for the block."""
    if sys.platform != "win32":
        yield
        return
    import ctypes

    ended = threading.Event()

    @ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)
    def handler(event: int) -> int:
        if event >= 2:  # not Ctrl-C or Ctrl-Break, which come as signals
            notify()
            ended.wait()
        return 0

    ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, 1)
    try:
        yield
    finally:
        ended.set()
        ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, 0)
