"""Ctrl-C, SIGTERM and a closed terminal, put off until the work can be saved."""

import signal
import threading
import time
from types import FrameType
from typing import Any

from w2v.errors import inform

PATIENCE = 2  # seconds. Signals that come close together are one: `timeout` sends two, and fingers do
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Stopped(Exception):
    """Leaves an Interruption's block early, once the work is saved."""


class Interruption:
    """Inside the block, a signal only sets `asked`, and takes effect at its end. A later one acts at once.

    A hang-up never does: it is nobody's wish to lose the work.
    """

    def __init__(self) -> None:
        self.asked: int | None = None
        self.notice = ""  # what to say at the first signal, where the work will not stop soon
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "Interruption":
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in _SIGNALS:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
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

    def _restore(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
