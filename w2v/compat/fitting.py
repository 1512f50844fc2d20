"""This module runs one call of `train`: a model's rows go into the CPU engine, and come back changed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from w2v.compat.scanning import Scanned, longest_line
from w2v.corpus.bags import ROW, Bags
from w2v.corpus.id_file import DROP, END, IdFile
from w2v.corpus.vocabulary import Corpus, Vocabulary
from w2v.engines.settings import Settings
from w2v.engines.task import Task
from w2v.formats.gensim import MOST_WINDOW
from w2v.huffman import Tree
from w2v.training.checkpoint import State
from w2v.training.doc2vec import Doc2VecRunner
from w2v.training.local import LocalRunner
from w2v.training.trainer import Report, check_weights, follow

_ROWS = 1 << 14


@dataclass(frozen=True)
class RowFacts:
    """This is what training must know of a vocabulary, by row. A short text must not cost a pass over all of it."""

    rows: Mapping[Any, int]  # of each key
    noise_sums: np.ndarray  # the running sum of the chances to be drawn as noise
    keep: Callable[[np.ndarray], np.ndarray]  # from some rows, to the chance of each to pass subsampling
    locked: Callable[[np.ndarray], np.ndarray]
    tree: Tree | None


@dataclass(frozen=True, eq=False, kw_only=True)
class _Task(Task):
    """This task has the counts of the text at hand, but its subsampling and noise follow the model's vocabulary."""

    keep: np.ndarray = None  # type: ignore[assignment]
    noise: np.ndarray = None  # type: ignore[assignment]


class Fit:
    def __init__(self, settings: Settings, words: RowFacts, scanned: Scanned, *, threads: int, shrinks: bool) -> None:
        rows = np.array([words.rows.get(key, DROP) for key in scanned.keys], np.int64)
        if settings.window == MOST_WINDOW:  # it stands for whole sentences, so there is no need to look further
            settings, shrinks = replace(settings, window=min(max(longest_line(scanned.spool), 1), MOST_WINDOW)), False
        used, counts, noise = _rows_in_use(rows[rows >= 0], scanned.counts[rows >= 0], words, settings)
        order, keep = np.argsort(used), words.keep(used)
        places = np.full(len(rows), DROP)
        places[rows >= 0] = order[np.searchsorted(used[order], rows[rows >= 0])]
        self.kept = round(counts @ keep)  # how many words an epoch trains, on average
        frozen, tree = (
            np.stack([words.locked(used), np.zeros(len(used), bool)]),
            words.tree and words.tree.of_words(used),
        )
        self._task = _Task(settings, counts, frozen, tree, shrinks, keep=keep, noise=noise)
        self._rows: dict[str, np.ndarray] = {  # for each of the engine's matrices, which rows of the model's it has
            name: np.arange(size) if name == "w_tree" else used for name, size in self._task.rows.items()
        }
        self._runner = self._start(scanned, places, threads) if counts.any() else None
        if self._runner:
            self._state, self._report = State({}, settings, {}), Report(int(counts.sum()))
            self._report.on_start(self._state, self._runner.per_epoch)

    @property
    def has_pairs(self) -> bool:
        return self._runner is not None

    def take(self, matrices: Mapping[str, np.ndarray]) -> None:
        for name, weights, rows in self._blocks():
            weights[:] = matrices[name][rows]

    def give(self, matrices: Mapping[str, np.ndarray]) -> None:
        if self._runner:
            check_weights(tuple(filter(len, self._runner.weights())), self._task.settings)
        for name, weights, rows in self._blocks():
            matrices[name][rows] = weights

    def train(self, epochs: range, lr: float, last_lr: float) -> float:
        """Train the next epochs of a run whose rate falls from `lr` to `last_lr`, and return their summed loss."""
        if not self._runner:
            return 0.0
        done, results = len(self._state.tally), self._runner.epochs(epochs, lr, last_lr)
        follow(results, self._task, self._state, self._runner.per_epoch, self._report)
        return sum(loss for loss, _ in self._state.tally[done:])

    def _start(self, scanned: Scanned, places: np.ndarray, threads: int) -> LocalRunner | Doc2VecRunner | None:
        """Start a runner, unless there is nothing to train. `places` has the engine's row for each scanned key."""
        if not (pairs := scanned.spool.renumber(places)):
            return None
        runner = LocalRunner(Corpus(Vocabulary((), self._task.counts), scanned.spool, pairs), threads)
        runner.start(self._task, None)
        return runner

    def _blocks(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Yield some of the engine's rows at a time, and which rows of the model they are, so that no matrix is copied
        whole.
        """
        if self._runner:
            for (name, rows), weights in zip(self._rows.items(), self._runner.weights(), strict=True):
                for start in range(0, len(weights), _ROWS):
                    yield name, weights[start : start + _ROWS], rows[start : start + _ROWS]


class DocumentFit(Fit):
    """This fit trains documents too. `tags` has each document's rows of the matrix "w_tags"."""

    def __init__(self, *arguments: Any, tags: Bags, with_words: bool, **options: Any) -> None:
        self._tags, self._with_words = tags, with_words
        super().__init__(*arguments, **options)

    def _start(self, scanned: Scanned, places: np.ndarray, threads: int) -> Doc2VecRunner:
        self._rows["w_tags"], numbers = np.unique(self._tags.entries[:, ROW], return_inverse=True)
        tags = Bags(self._tags.starts, numbers.astype(np.int32).reshape(-1, 1))
        spool, places = IdFile(), np.append(places, END).astype(np.int32)  # END, which is -1, finds the last
        spool.append(places[-1:])
        for block in scanned.spool.blocks():
            ids = places[block]
            spool.append(ids[ids != DROP])
        return Doc2VecRunner(self._task, threads, spool, tags, with_words=self._with_words)


def _rows_in_use(
    rows: np.ndarray, counts: np.ndarray, words: RowFacts, settings: Settings
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows that the engine may touch, commonest first, with their counts in the text and their chances as
    noise.

    A short text draws from a sample of the noise words that is as large as it could use, and not from all.
    """
    examples = int(counts.sum()) * settings.epochs * (2 * settings.window if settings.skipgram else 1)
    draws, sums = max(examples * settings.negatives, 1), words.noise_sums
    if draws > len(sums):
        used, noise = np.arange(len(sums)), np.diff(sums, prepend=0)
    else:
        drawn = np.searchsorted(sums, np.sort(np.random.default_rng(settings.seed).random(draws)) * sums[-1])
        used = np.union1d(rows, drawn)
        noise = np.bincount(np.searchsorted(used, drawn), minlength=len(used)) / draws
    in_text = np.zeros(len(used), np.int64)
    in_text[np.searchsorted(used, rows)] = counts
    order = np.argsort(-in_text, kind="stable")
    return used[order], in_text[order], noise[order]
