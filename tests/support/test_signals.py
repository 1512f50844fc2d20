import ctypes
import signal
import threading
from types import SimpleNamespace

import pytest

from w2v.support import signals
from w2v.support.signals import Interruption, Stopped


@pytest.fixture
def heard():
    numbers = []
    before = signal.signal(signal.SIGTERM, lambda number, _: numbers.append(number))
    yield numbers
    signal.signal(signal.SIGTERM, before)


def test_signals_close_together_wait_for_the_end_of_the_block(heard, monkeypatch):
    monkeypatch.setattr(signals, "PATIENCE", 1000)
    with pytest.raises(KeyboardInterrupt), Interruption() as held:
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        assert held.asked == signal.SIGTERM and not heard
        raise Stopped
    assert heard == [signal.SIGTERM]


def test_a_later_signal_acts_at_once(heard, monkeypatch):
    monkeypatch.setattr(signals, "PATIENCE", -1)
    with pytest.raises(KeyboardInterrupt), Interruption():
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGTERM)
        assert heard == [signal.SIGTERM]


def test_closing_a_windows_console_asks_for_a_stop_and_waits_for_it(monkeypatch):
    handlers = []
    kernel = SimpleNamespace(SetConsoleCtrlHandler=lambda handler, _: handlers.append(handler))
    monkeypatch.setattr(signals, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE, raising=False)
    with pytest.raises(OSError), signals.Interruption() as interruption:
        (closing := threading.Thread(target=handlers[0], args=(2,))).start()
        closing.join(0.3)
        assert closing.is_alive() and interruption.asked == signal.SIGTERM
        raise OSError  # or the signal would now be raised
    closing.join()
