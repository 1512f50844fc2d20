"""The loop over a run: checks for divergence, checkpoints and signals."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Protocol

import numpy as np

from w2v.corpus.reading import Text
from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import W2VError, warn
from w2v.interruption import Interruption, Stopped
from w2v.text.tokenizer import Tokenizer
from w2v.training.checkpoint import Checkpoint, State
from w2v.training.engines import Task
from w2v.training.report import Report
from w2v.training.schedule import Pace
from w2v.training.settings import Settings

log = logging.getLogger("w2v")


class Pause:
    """When a site should hand control back: for a checkpoint that is due, or urgently for a signal."""

    def __init__(self, interruption: Interruption, seconds: float) -> None:
        self._interruption, self._time = interruption, time.monotonic() + seconds

    def urgent(self) -> bool:
        return bool(self._interruption.asked)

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


def run(
    site: Site, state: State, words: int, checkpoint: Checkpoint | None, interruption: Interruption, progress: bool
) -> None:
    """Train from `state.position` to the end. `words` is the length of an epoch."""
    settings, length = state.settings, state.settings.epochs * site.per_epoch
    with closing(Report(site.per_epoch, state, words, progress)) as report:
        while state.position < length:
            for loss, examples in site.advance(
                state.position, Pause(interruption, checkpoint.every if checkpoint else math.inf)
            ):
                _check_loss(loss, examples, 3, settings)
                if state.position % site.per_epoch == 0:
                    state.tally.append([0, 0])
                state.tally[-1] = [state.tally[-1][0] + loss, state.tally[-1][1] + examples]
                state.position += 1
                report.update()
            if stopping := bool(interruption.asked) and state.position < length:
                log.info(f"Stopping at {state.position / length:.0%}.")
            _check_weights(site.weights(), settings)
            if checkpoint and state.position < length and _saved(checkpoint, state, site) and stopping:
                log.info(f"Saved {checkpoint.path}. Repeat the command with --resume to carry on.")
            if stopping:
                raise Stopped
    if not any(examples for _, examples in state.tally):
        raise W2VError("Subsampling left nothing to train on in so small a corpus. Pass --sample 0, or use more text.")
    _check_loss(state.tally[-1][0], state.tally[-1][1], 1.1, settings)


def _saved(checkpoint: Checkpoint, state: State, site: Site) -> bool:
    try:
        checkpoint.save(state, *site.weights())
    except W2VError as error:  # a full disk now must not end the run: there may be room by the next one
        warn(f"No checkpoint was written. {error}")
        return False
    return True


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
