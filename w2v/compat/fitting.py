"""One call of `train`: a model's rows go into the CPU engine, and come back changed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v.compat.scanning import Scanned
from w2v.corpus.spool import DROP
from w2v.corpus.vocabulary import Corpus, Vocabulary
from w2v.engines.sampling import noise_probabilities
from w2v.engines.task import Task
from w2v.huffman import Tree
from w2v.training.checkpoint import State
from w2v.training.local import LocalRunner
from w2v.training.report import Report
from w2v.training.settings import Settings
from w2v.training.trainer import check_weights, follow

_ROWS = 1 << 14


@dataclass(frozen=True)
class RowFacts:
    """What training needs to know of a model's vocabulary, by row."""

    rows: Mapping[Any, int]  # of each key
    counts: np.ndarray
    keep: np.ndarray  # the chance to pass subsampling
    locked: np.ndarray
    tree: Tree | None


@dataclass(frozen=True, eq=False, kw_only=True)
class _Task(Task):
    """Its counts are those of the text at hand, but subsampling and noise follow the model's vocabulary."""

    keep: np.ndarray = None  # type: ignore[assignment]
    noise: np.ndarray = None  # type: ignore[assignment]


class Fit:
    def __init__(self, settings: Settings, words: RowFacts, scanned: Scanned, *, threads: int, shrinks: bool) -> None:
        rows = np.array([words.rows.get(key, DROP) for key in scanned.keys], np.int64)
        counts = np.zeros(len(words.counts), np.int64)
        counts[rows[rows >= 0]] = scanned.counts[rows >= 0]
        self.kept = round(counts @ words.keep)  # how many words an epoch trains, on average
        noise = _noise(words.counts.clip(1), settings, int(counts.sum()))
        # The engine gets only the rows that it may touch, with the commonest first.
        self._rows = np.flatnonzero(counts + noise if settings.negatives else counts)
        self._rows = self._rows[np.argsort(-counts[self._rows], kind="stable")]
        places = np.full(len(counts) - DROP, DROP)
        places[self._rows] = np.arange(len(self._rows))
        self._runner: LocalRunner | None = None
        if pairs := scanned.spool.renumber(places[rows]):
            counts, keep, noise = counts[self._rows], words.keep[self._rows], noise[self._rows]
            frozen = np.stack([words.locked[self._rows], np.zeros(len(self._rows), bool)])
            tree = words.tree and words.tree.of_words(self._rows)
            self._task = _Task(settings, counts, frozen, tree, shrinks, keep=keep, noise=noise)
            self._runner = LocalRunner(threads)
            self._runner.corpus = Corpus(Vocabulary((), counts), scanned.spool, pairs)
            self._state = State({}, settings, {}, self._runner.start(self._task, None))
            self._report = Report(int(counts.sum()), False)
            self._report.on_start(self._state, self._runner.per_epoch)

    @property
    def has_pairs(self) -> bool:
        return self._runner is not None

    def take(self, matrices: Mapping[str, np.ndarray]) -> None:
        for name, weights, rows in self._blocks():
            weights[:] = matrices[name][rows]

    def give(self, matrices: Mapping[str, np.ndarray]) -> None:
        if self._runner:
            check_weights(self._runner.weights(), self._task.settings)
        for name, weights, rows in self._blocks():
            matrices[name][rows] = weights

    def epoch(self, number: int, lr: float, last_lr: float) -> float:
        """Train the next epoch of a run whose rate falls from `lr` to `last_lr`. Returns its summed loss."""
        if not self._runner:
            return 0.0
        follow(self._runner.epoch(number, lr, last_lr), self._task, self._state, self._runner.per_epoch, self._report)
        return self._state.tally[-1][0]

    def _blocks(self) -> Iterator[tuple[str, np.ndarray, np.ndarray | slice]]:
        """Some of the engine's rows at a time, and which rows of the model they are. So no whole matrix is copied."""
        if self._runner:
            for name, weights in zip(self._task.rows, self._runner.weights(), strict=True):
                for start in range(0, len(weights), _ROWS):
                    block = slice(start, min(start + _ROWS, len(weights)))
                    yield name, weights[block], block if name == "w_tree" else self._rows[block]


def _noise(counts: np.ndarray, settings: Settings, tokens: int) -> np.ndarray:
    """A short text draws from a sample of the noise words that is as large as it could use, and not from all."""
    noise = noise_probabilities(counts, settings.noise_power)
    draws = max(tokens * settings.epochs * settings.negatives * (2 * settings.window if settings.skipgram else 1), 1)
    return noise if draws > len(noise) else np.random.default_rng(settings.seed).multinomial(draws, noise) / draws
