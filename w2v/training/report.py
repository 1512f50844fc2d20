"""A run's progress: a bar, if one was asked for, and a line in the log for each epoch."""

import time

from tqdm import tqdm

from w2v.errors import inform
from w2v.support.progress import progress_bar
from w2v.training.checkpoint import State


class Report:
    """The trainer's hooks, for a corpus of so many words."""

    def __init__(self, words: int, progress: bool, *, leave: bool = True) -> None:
        self._leave = leave
        self._words, self._progress, self._bar = words, progress, progress_bar(False)

    def on_start(self, state: State, per_epoch: int) -> None:
        self._in_chunk, self._epochs = self._words / per_epoch, state.settings.epochs
        self._first = int(self._in_chunk * state.position)
        self._began = self._logged = time.monotonic()
        self._bar.close()
        self._bar = progress_bar(
            self._progress,
            desc="training",
            total=self._words * self._epochs,
            initial=self._first,
            unit=" words",
            unit_scale=True,
            leave=self._leave,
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
            inform(line, is_detail=self._progress)  # the bar says as much

    def close(self) -> None:
        self._bar.close()
