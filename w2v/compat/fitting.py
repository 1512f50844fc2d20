"""One call of `train`: a model's rows go into the CPU engine, and come back changed."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v.compat.scanning import Scanned
from w2v.corpus.spool import DROP
from w2v.engines.cpu.engine import CpuEngine
from w2v.engines.sampling import noise_probabilities
from w2v.engines.task import Task
from w2v.huffman import Tree
from w2v.training.local import train_chunks
from w2v.training.schedule import Schedule
from w2v.training.settings import Settings
from w2v.training.trainer import check_loss, check_weights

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
        self._rows = np.flatnonzero(counts + noise * bool(settings.negatives))
        self._rows = self._rows[np.argsort(-counts[self._rows], kind="stable")]
        places = np.full(len(counts) - DROP, DROP)
        places[self._rows] = np.arange(len(self._rows))
        self._spool, self._engine = scanned.spool, None
        if self._spool.renumber(places[rows]):
            frozen = np.stack([words.locked[self._rows], np.zeros(len(self._rows), bool)])
            tree = words.tree and words.tree.of_words(self._rows)
            self._task = _Task(
                settings,
                counts[self._rows],
                frozen,
                tree,
                shrinks,
                keep=words.keep[self._rows],
                noise=noise[self._rows],
            )
            self._engine = CpuEngine(self._task, threads)

    @property
    def has_pairs(self) -> bool:
        return self._engine is not None

    def take(self, matrices: Mapping[str, np.ndarray]) -> None:
        for own, run, matrix, rows in self._runs(matrices):
            own[run] = matrix[rows]

    def give(self, matrices: Mapping[str, np.ndarray]) -> None:
        if self._engine:
            check_weights(self._engine.weights(), self._task.settings)
        for own, run, matrix, rows in self._runs(matrices):
            matrix[rows] = own[run]

    def epoch(self, number: int, lr: float, last_lr: float) -> float:
        """Train one of the epochs of a run whose rate falls from `lr` to `last_lr`. Returns its summed loss."""
        if not (engine := self._engine):
            return 0.0
        task, s = self._task, self._task.settings
        schedule = Schedule(
            self._spool,
            epochs=s.epochs,
            lr=lr,
            last_lr=last_lr,
            seed=s.seed,
            margin=task.margin,
            chunking=engine.chunking,
        )
        loss = examples = 0.0
        for more_loss, more in train_chunks(
            engine, schedule.chunks(number * schedule.per_epoch, (number + 1) * schedule.per_epoch)
        ):
            check_loss(more_loss, more, 3, task)
            loss, examples = loss + more_loss, examples + more
        logging.getLogger("w2v").info(f"epoch {number + 1}/{s.epochs}: loss {loss / max(examples, 1):.4f}")
        return loss

    def _runs(self, matrices: Mapping[str, np.ndarray]) -> Any:
        """Some rows at a time, so that no whole matrix is made on the way."""
        if self._engine:
            for name, own in zip(self._task.rows, self._engine.weights(), strict=True):
                for start in range(0, len(own), _ROWS):
                    run = slice(start, min(start + _ROWS, len(own)))
                    yield own, run, matrices[name], run if name == "w_tree" else self._rows[run]


def _noise(counts: np.ndarray, settings: Settings, tokens: int) -> np.ndarray:
    """A short text draws from a sample of the noise words that is as large as it could use, and not from all."""
    noise = noise_probabilities(counts, settings.noise_power)
    draws = max(tokens * settings.epochs * settings.negatives * (2 * settings.window if settings.skipgram else 1), 1)
    return noise if draws > len(noise) else np.random.default_rng(settings.seed).multinomial(draws, noise) / draws
