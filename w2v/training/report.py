"""A run's progress: a bar, if one was asked for, and a line in the log for each epoch."""

import logging
import time

from tqdm.auto import tqdm

from w2v.training.checkpoint import State

log = logging.getLogger("w2v")


class Report:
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

    def close(self) -> None:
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
