"""One worker: its shard of the corpus on its own disk, and a full copy of the weights."""

import logging
import warnings
from collections.abc import Sequence
from fractions import Fraction
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

from w2v.cluster.changes import Changes, apply, changes_since
from w2v.corpus.ingest import count
from w2v.corpus.phrases import MIN_PAIR_COUNT, Phrase, find_pairs, join, join_phrases
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.vocabulary import Vocabulary, encode
from w2v.engines import Chunking, Task
from w2v.engines.cpu.engine import CpuEngine
from w2v.errors import W2VError, W2VWarning
from w2v.files.paths import split_member
from w2v.machine import require_memory
from w2v.text.tokenizer import Tokenizer
from w2v.training.local import train_chunks
from w2v.training.schedule import Schedule


class Worker:
    """Every method gives the same result when it is repeated on a new worker, which is how one is replaced."""

    def __init__(self, index: int, threads: int) -> None:
        self._index, self._threads = index, threads

    def check_files(self, sizes: dict[str, int]) -> None:
        for path, size in sizes.items():
            if not (file := Path(split_member(path)[0])).is_file() or file.stat().st_size != size:
                raise W2VError(
                    f"A worker cannot see {path}, or sees another file there. Text is never sent through the driver: "
                    "put the files on storage that all nodes share, or copy them to the same path on each."
                )

    def read(self, spec: CorpusSpec) -> tuple[list[str], list[str]]:
        """Returns its warnings and its notices."""
        log, notices = logging.getLogger("w2v"), BufferingHandler(1000)
        log.setLevel(logging.INFO)
        log.addHandler(notices)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", W2VWarning)
            self._counter = count(spec)
        join_phrases(self._counter, spec.tokenizer, None, 1)  # only those that are known already
        log.removeHandler(notices)
        return [str(w.message) for w in caught if w.category is W2VWarning], [r.getMessage() for r in notices.buffer]

    def find_phrases(self, threshold: float, min_count: int) -> list[Phrase]:
        return find_pairs(self._counter, threshold, max(min_count, MIN_PAIR_COUNT))

    def join_phrases(self, phrases: Sequence[Phrase], tokenizer: Tokenizer) -> None:
        join(self._counter, phrases, tokenizer)

    def counts(self) -> tuple[bytes, np.ndarray, int]:
        return self._counter.words.since(0), self._counter.counts, self._counter.pruned_below

    def encode(self, vocabulary: Vocabulary) -> tuple[int, int]:
        """Returns the number of neighbouring pairs, and a checksum."""
        self._corpus = encode(self._counter, vocabulary)
        del self._counter
        return self._corpus.pairs, self._corpus.checksum()

    def start(self, task: Task, chunking: Chunking) -> None:
        s, spool = task.settings, self._corpus.spool
        require_memory(len(task.counts), s.dim, matrices=6)
        self._engine, self._scratch = CpuEngine(task, self._threads), np.empty((2, len(task.counts), s.dim), np.float32)
        seed = s.seed + (self._index << 64)
        self._schedule = Schedule(spool, epochs=s.epochs, lr=s.lr, seed=seed, margin=task.margin, chunking=chunking)

    def load(self, w_in: np.ndarray, w_out: np.ndarray, updated: bool = False) -> None:
        """If `updated`, the next update is already in these weights."""
        self._agreed, self._updated = (w_in.copy(), w_out.copy()), updated
        for w, agreed in zip(self._engine.weights(), self._agreed, strict=True):
            w[:] = agreed

    def train(self, span: tuple[Fraction, Fraction], update: Sequence[Changes]) -> tuple[float, int, Any]:
        """Take in the last round's merged changes, and train this span of the run. Returns loss, examples, changes."""
        matrices = list(zip((self._engine.model.w_in, self._engine.model.w_out), self._agreed, strict=True))
        for changes, (w, agreed) in zip(() if self._updated else update, matrices, strict=False):
            apply(changes, agreed, w)
        self._updated = False
        first, stop = (int(self._schedule.length * edge) for edge in span)
        results = list(train_chunks(self._engine, self._schedule.chunks(first, stop)))
        changes_made = [changes_since(*pair, scratch) for pair, scratch in zip(matrices, self._scratch, strict=True)]
        return sum(loss for loss, _ in results), sum(examples for _, examples in results), changes_made
