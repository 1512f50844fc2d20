"""Put off Ctrl-C, SIGTERM and the closing of the terminal until the work can be saved."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

from w2v.errors import inform

PATIENCE = 2  # seconds. Signals this close together count as one: `timeout` sends two, and people press twice
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


class Stopped(Exception):
    """Raise this to leave an `Interruption` block early, once the work is saved."""


@contextmanager
def stopping_as_ctrl_c() -> Iterator[None]:
    """Turn a signal that would kill the process into KeyboardInterrupt, and send it again once the block has ended."""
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
    """Inside this block, a signal only sets `asked`, and takes effect when the block ends.

    A second signal acts at once, unless it is a hang-up, which does not mean that the user wants to lose the work.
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
    """Call `notify` if the Windows console is closed, and keep the process alive until the block ends.

    Windows ends the process as soon as the handler returns, or after five seconds.
    """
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
