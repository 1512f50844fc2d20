"""The loop over a run: checks for divergence, checkpoints and signals."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import Protocol

import numpy as np

from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Cutoff, Vocabulary
from w2v.engines.task import Chunking, Task
from w2v.errors import W2VError, inform, keyword, warn
from w2v.support.signals import Interruption, Stopped
from w2v.text.tokenizer import Tokenizer
from w2v.training.checkpoint import Checkpoint, State
from w2v.training.options import Settings


class Halted(W2VError):
    """A runner cannot go on, but its weights are sound."""


class Pause:
    """When a runner should hand control back: for a checkpoint that is due, or urgently for a signal."""

    def __init__(self, interruption: Interruption, seconds: float) -> None:
        self._interruption, self._time = interruption, time.monotonic() + seconds

    def urgent(self) -> bool:
        return bool(self._interruption.asked)

    def due(self) -> bool:
        return self.urgent() or time.monotonic() > self._time


class Runner(Protocol):
    """Where a run takes place: this machine, or a cluster."""

    threads: int
    per_epoch: int  # chunks; known once started

    def read(self, reader: Reader, plan: TokenizerPlan, cutoff: Cutoff) -> tuple[Vocabulary, Tokenizer]: ...

    @property
    def pairs(self) -> int:
        """How many words of what was read follow another on their line."""

    def checksum(self) -> int: ...

    def start(self, task: Task, chunking: Chunking | None) -> Chunking:
        """Make the weights. Returns the chunking in force: the one given, else its own."""

    def randomize(self, seed: int) -> None:
        """Start afresh. Otherwise `weights` are to be written before training."""

    def weights(self) -> tuple[np.ndarray, ...]: ...

    def advance(self, first: int, pause: Pause) -> Iterator[tuple[float, float]]:
        """Train from chunk `first` until the end or a pause, and yield each chunk's summed loss and examples."""

    def close(self) -> None: ...


class Hooks(Protocol):
    """Whoever follows a run."""

    def on_start(self, state: State, per_epoch: int) -> None: ...

    def on_chunk(self, state: State) -> None: ...

    def on_epoch(self, state: State) -> None:
        """At each epoch's end. `state.tally[-1]` has its loss."""


def run(
    runner: Runner, task: Task, state: State, checkpoint: Checkpoint | None, interruption: Interruption, hooks: Hooks
) -> None:
    """Train from `state.position` to the end."""
    settings, length = state.settings, state.settings.epochs * runner.per_epoch
    hooks.on_start(state, runner.per_epoch)
    while state.position < length:
        pause = Pause(interruption, checkpoint.due_in() if checkpoint else math.inf)
        is_between_runs = pause.urgent() and bool(checkpoint and checkpoint.finished)
        try:
            if not is_between_runs:
                follow(runner.advance(state.position, pause), task, state, runner.per_epoch, hooks)
        except Halted as error:
            outcome = checkpoint.save_before_stopping(state, *runner.weights()) if checkpoint else ""
            raise W2VError(f"{error} {outcome}".strip()) from None
        if stopping := bool(interruption.asked) and state.position < length:
            inform(f"Stopping at {state.position / length:.0%}.")
        check_weights(runner.weights(), settings)
        if stopping and checkpoint:
            outcome = checkpoint.save_before_stopping(state, *runner.weights())
            (inform if outcome.startswith("Saved") else warn)(outcome)
        if stopping:
            raise Stopped
        if checkpoint and state.position < length:
            try_to_save(checkpoint, state, runner)
    if not any(examples for _, examples in state.tally):
        raise W2VError("Subsampling left nothing to train on in so small a corpus. Pass `sample=0`, or use more text.")
    check_loss(state.tally[-1][0], state.tally[-1][1], 1.1, task)


def follow(results: Iterable[tuple[float, float]], task: Task, state: State, per_epoch: int, hooks: Hooks) -> None:
    """Check and count each chunk's summed loss and examples, as they come."""
    for loss, examples in results:
        check_loss(loss, examples, 3, task)
        if state.position % per_epoch == 0:
            state.tally.append([0, 0])
        state.tally[-1] = [state.tally[-1][0] + loss, state.tally[-1][1] + examples]
        state.position += 1
        hooks.on_chunk(state)
        if state.position % per_epoch == 0:
            hooks.on_epoch(state)


def try_to_save(checkpoint: Checkpoint, state: State, runner: Runner) -> bool:
    """Work goes on without it."""
    try:
        checkpoint.save(state, *runner.weights())
    except W2VError as error:  # a full disk now must not end the run: there may be room by the next one
        warn(f"No checkpoint was written. {error}")
        return False
    return True


def check_loss(loss: float, examples: float, tolerance: float, task: Task) -> None:
    """Untrained vectors score ln 2 for each output row. Finite vectors can do far worse, and be useless."""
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
