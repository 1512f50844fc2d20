"""Ctrl-C and SIGTERM, put off until the work can be saved."""

import signal
import threading
from types import FrameType
from typing import Any


class Interruption:
    """Inside the block, a first signal only sets `asked`, and takes effect at its end. A second acts at once."""

    def __init__(self) -> None:
        self.asked: int | None = None
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "Interruption":
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._handlers[number] = signal.signal(number, self._note)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._restore()
        if self.asked and not failure:
            signal.raise_signal(self.asked)
            raise KeyboardInterrupt  # the caller's own handler returned, but the work is not finished

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.asked = number
        self._restore()

    def _restore(self) -> None:
        while self._handlers:
            signal.signal(*self._handlers.popitem())
