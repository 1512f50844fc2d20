"""The loop over a run: progress, checks for divergence, checkpoints and signals."""

import logging
import math
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from tqdm.auto import tqdm

from w2v.corpus.reading import Text
from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import W2VError, warn
from w2v.text.tokenizer import Tokenizer
from w2v.training.checkpoint import Checkpoint, State
from w2v.training.engines import Task
from w2v.training.schedule import Pace
from w2v.training.settings import Settings

log = logging.getLogger("w2v")


class Pause:
    """When a site should hand control back: for a checkpoint that is due, or urgently for a signal."""

    def __init__(self, signals: list[int], seconds: float) -> None:
        self._signals, self._time = signals, time.monotonic() + seconds

    def urgent(self) -> bool:
        return bool(self._signals)

    def due(self) -> bool:
        return self.urgent() or time.monotonic() > self._time


class Site(Protocol):
    """Where a run takes place: this machine, or a cluster."""

    threads: int
    per_epoch: int  # chunks; known once started

    def read(self, text: Text, min_count: int, known: Sequence[str]) -> tuple[Vocabulary, Tokenizer]: ...

    def checksum(self) -> int: ...

    def start(self, task: Task, pace: Pace | None) -> Pace:
        """Make the weights. Returns the pace in force: the one given, else its own."""

    def weights(self) -> tuple[np.ndarray, np.ndarray]: ...

    def advance(self, first: int, pause: Pause) -> Iterator[tuple[float, float]]:
        """Train from chunk `first` until the end or a pause, and yield each chunk's summed loss and examples."""

    def close(self) -> None: ...


def run(site: Site, state: State, words: int, checkpoint: Checkpoint | None, every: float, progress: bool) -> None:
    """Train from `state.position` to the end. `words` is the length of an epoch."""
    settings, length = state.settings, state.settings.epochs * site.per_epoch
    with _held_signals() as signals, _Report(site.per_epoch, state, words, progress) as report:
        while state.position < length and not signals:
            for loss, examples in site.advance(state.position, Pause(signals, every if checkpoint else math.inf)):
                _check_loss(loss, examples, 3, settings)
                if state.position % site.per_epoch == 0:
                    state.tally.append([0, 0])
                state.tally[-1] = [state.tally[-1][0] + loss, state.tally[-1][1] + examples]
                state.position += 1
                report.update()
            _check_weights(site.weights(), settings)
            if checkpoint and (state.position < length or signals):
                _save(checkpoint, state, site, f"Stopped at {state.position / length:.0%}." if signals else None)
    if not any(examples for _, examples in state.tally):
        raise W2VError("Subsampling left nothing to train on in so small a corpus. Pass --sample 0, or use more text.")
    _check_loss(*state.tally[-1], 1.1, settings)


def _save(checkpoint: Checkpoint, state: State, site: Site, stopped: str | None) -> None:
    try:
        checkpoint.save(state, *site.weights())
    except W2VError as error:  # a full disk now must not end the run: there may be room by the next one
        warn(f"No checkpoint was written. {error}")
    else:
        if stopped:
            log.info(f"{stopped} Saved {checkpoint.path}: repeat the command with --resume to carry on.")


def _check_loss(loss: float, examples: float, tolerance: float, settings: Settings) -> None:
    """Untrained vectors score ln 2 for each output word. Finite vectors can do far worse, and be useless."""
    if not loss <= tolerance * (examples + 20) * (settings.negatives + 1) * math.log(2):
        raise _diverged(settings)


def _check_weights(weights: tuple[np.ndarray, np.ndarray], settings: Settings) -> None:
    if not all(matrix.min() > -1e9 and matrix.max() < 1e9 for matrix in weights):
        raise _diverged(settings)


def _diverged(settings: Settings) -> W2VError:
    return W2VError(
        f"Training diverged at a learning rate of {settings.lr:g}, and no model was written. "
        f"Lower it: try --lr {min(settings.lr / 4, 0.025):g}."
    )


@contextmanager
def _held_signals() -> Iterator[list[int]]:
    """Hold Ctrl-C and SIGTERM back until the block has ended in order, and then let them act."""
    caught: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {n: handler for n in numbers if (handler := signal.getsignal(n)) not in (None, signal.SIG_IGN)}
    for number in before:
        signal.signal(number, lambda number, _: caught.append(number))
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if caught:
        signal.raise_signal(caught[0])
        raise KeyboardInterrupt  # if the program's own handler let it live


class _Report:
    """A bar, if one was asked for, and a line in the log for each epoch."""

    def __init__(self, per_epoch: int, state: State, words: int, progress: bool) -> None:
        self._per_epoch, self._state, self._words = per_epoch, state, words / per_epoch
        self._first, self._epochs = state.position, state.settings.epochs
        self._began = self._logged = time.monotonic()
        self._bar = tqdm(
            desc="training",
            total=words * self._epochs,
            initial=int(self._words * state.position),
            unit=" words",
            unit_scale=True,
            bar_format="{l_bar}{bar}| {rate_fmt}, {remaining} left{postfix}",
            disable=not progress,
        )

    def __enter__(self) -> "_Report":
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def update(self) -> None:
        position, (loss, examples), now = self._state.position, self._state.tally[-1], time.monotonic()
        epoch, mean = len(self._state.tally), loss / max(examples, 1)
        self._bar.set_postfix_str(f"epoch {epoch}/{self._epochs}, loss {mean:.3f}", refresh=False)
        self._bar.update(round(self._words * position) - self._bar.n)
        # Many epochs that each take a moment would flood the screen. The model keeps the loss of every one.
        worth_a_line = self._epochs <= 25 or now - self._logged > 1 or epoch in (1, self._epochs)
        if position % self._per_epoch == 0 and worth_a_line:
            pace, self._logged = max(now - self._began, 1e-6) / (position - self._first), now
            left = tqdm.format_interval(pace * (self._epochs * self._per_epoch - position))
            log.info(f"epoch {epoch}/{self._epochs}: loss {mean:.4f}, {self._words / pace:,.0f} words/s, {left} left")
