"""This module runs the loop over a run's chunks: it reports progress, checks for divergence, and saves checkpoints."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from w2v.engines.settings import Settings
from w2v.engines.task import Chunking, Task
from w2v.errors import W2VError, inform, keyword, warn
from w2v.support.progress import progress_bar
from w2v.support.signals import Interruption, Stopped
from w2v.training.checkpoint import Checkpoint, State


class Halted(W2VError):
    """A runner cannot go on, but its weights are valid."""


class Pause:
    """A pause tells a runner when to hand control back: for a checkpoint that is due, or urgently for a signal."""

    def __init__(self, interruption: Interruption, seconds: float) -> None:
        self._interruption, self._time = interruption, time.monotonic() + seconds

    def urgent(self) -> bool:
        return bool(self._interruption.asked)

    def due(self) -> bool:
        return self.urgent() or time.monotonic() > self._time


class Runner(Protocol):
    """A runner holds a corpus's word ids, and trains on them: on this machine, or on a cluster."""

    threads: int
    per_epoch: int  # chunks; known once started

    @property
    def pairs(self) -> int:
        """Return how many words of the corpus follow another on their line."""

    def checksum(self) -> int: ...

    def start(self, task: Task, chunking: Chunking | None) -> Chunking:
        """Make the weights. Return the chunking in force: the one given, else its own."""

    def randomize(self, seed: int) -> None:
        """Start afresh. Otherwise `weights` are to be written before training."""

    def weights(self) -> tuple[np.ndarray, ...]: ...

    def advance(self, first: int, pause: Pause) -> Iterator[tuple[float, float]]:
        """Train from chunk `first` until the end or a pause, and yield each chunk's summed loss and examples."""


class Report:
    """A report shows a run's progress: a bar, and lines in the log.

    A run inside another job is `quiet`: it has no log.
    """

    def __init__(self, words: int, *, quiet: bool = False) -> None:
        self._words, self._quiet = words, quiet
        self._bar: Any = None

    def on_settings(self, settings: dict[str, Any]) -> None:
        self._say(f"Settings: {' '.join(keyword(name, value) for name, value in settings.items())}", is_detail=True)

    def on_resume(self, state: State, per_epoch: int) -> None:
        self._say(f"Resuming at {state.position / (state.settings.epochs * per_epoch):.0%}.")

    def on_run(self, number: int, runs: int) -> None:
        if runs > 1:
            self._say(f"Run {number} of {runs}.")

    def on_start(self, state: State, per_epoch: int) -> None:
        self._in_chunk, self._epochs = self._words / per_epoch, state.settings.epochs
        self._first = int(self._in_chunk * state.position)
        self._began = self._logged = time.monotonic()
        self.close()
        self._bar = progress_bar(
            desc="training",
            total=self._words * self._epochs,
            initial=self._first,
            unit=" words",
            unit_scale=True,
            leave=not self._quiet,
            bar_format="{l_bar}{bar}| {rate_fmt}, {remaining} left{postfix}",
        )

    def on_chunk(self, state: State) -> None:
        self._bar.set_postfix_str(f"epoch {len(state.tally)}/{self._epochs}, loss {state.loss():.3f}", refresh=False)
        self._bar.update(round(self._in_chunk * state.position) - self._bar.n)

    def on_epoch(self, state: State) -> None:
        epoch, now = len(state.tally), time.monotonic()
        # Many epochs that each take a moment would flood the screen. The model keeps the loss of every one.
        if self._epochs <= 25 or now - self._logged > 1 or epoch in (1, self._epochs):
            speed, self._logged = max(epoch * self._words - self._first, 1) / max(now - self._began, 1e-6), now
            left = tqdm.format_interval((self._epochs - epoch) * self._words / speed)
            line = f"epoch {epoch}/{self._epochs}: loss {state.loss():.4f}, {speed:,.0f} words/s, {left} left"
            self._say(line, is_detail=not self._bar.disable)  # a bar says as much

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _say(self, message: str, *, is_detail: bool = False) -> None:
        if not self._quiet:
            inform(message, is_detail=is_detail)


def run(
    runner: Runner, task: Task, state: State, checkpoint: Checkpoint | None, interruption: Interruption, report: Report
) -> None:
    """Train from `state.position` to the end."""
    settings, length = state.settings, state.settings.epochs * runner.per_epoch
    report.on_start(state, runner.per_epoch)
    while state.position < length:
        pause = Pause(interruption, checkpoint.due_in() if checkpoint else math.inf)
        is_between_runs = pause.urgent() and bool(checkpoint and checkpoint.finished)
        try:
            if not is_between_runs:
                follow(runner.advance(state.position, pause), task, state, runner.per_epoch, report)
        except Halted as error:
            outcome = checkpoint.save_before_stopping(state, *runner.weights())[1] if checkpoint else ""
            raise W2VError(f"{error} {outcome}".strip()) from None
        if stopping := bool(interruption.asked) and state.position < length:
            inform(f"Stopping at {state.position / length:.0%}.")
        check_weights(runner.weights(), settings)
        if stopping and checkpoint:
            is_in_place, outcome = checkpoint.save_before_stopping(state, *runner.weights())
            (inform if is_in_place else warn)(outcome)
        if stopping:
            raise Stopped
        if checkpoint and state.position < length:
            try_to_save(checkpoint, state, runner)
    if not any(examples for _, examples in state.tally):
        raise W2VError("Subsampling left nothing to train on in so small a corpus. Pass `sample=0`, or use more text.")
    check_loss(state.tally[-1][0], state.tally[-1][1], 1.1, task)


def follow(results: Iterable[tuple[float, float]], task: Task, state: State, per_epoch: int, report: Report) -> None:
    """Check and count each chunk's summed loss and examples, as they come."""
    for loss, examples in results:
        check_loss(loss, examples, 3, task)
        if state.position % per_epoch == 0:
            state.tally.append([0, 0])
        state.tally[-1] = [state.tally[-1][0] + loss, state.tally[-1][1] + examples]
        state.position += 1
        report.on_chunk(state)
        if state.position % per_epoch == 0:
            report.on_epoch(state)


def try_to_save(checkpoint: Checkpoint, state: State, runner: Runner) -> bool:
    """Save a checkpoint, and return whether that worked. If it did not, warn, and let the work go on."""
    try:
        checkpoint.save(state, *runner.weights())
    except W2VError as error:  # a full disk now must not end the run: there may be room by the next one
        warn(f"No checkpoint was written. {error}")
        return False
    return True


def check_loss(loss: float, examples: float, tolerance: float, task: Task) -> None:
    """Raise if the loss is `tolerance` times that of untrained vectors, which is ln 2 for each output row."""
    if not loss <= tolerance * (examples + 20) * task.outputs * math.log(2):
        raise _diverged(task.settings)


def check_weights(weights: tuple[np.ndarray, ...], settings: Settings) -> None:
    if not all(matrix.min() > -1e9 and matrix.max() < 1e9 for matrix in weights):
        raise _diverged(settings)


def _diverged(settings: Settings) -> W2VError:
    lower = float(f"{min(settings.lr / 4, 0.025):g}")
    return W2VError(
        f"Training diverged at a learning rate of {settings.lr:g}, and no model was written. "
        f"Lower it: try {keyword('lr', lower)}."
    )
