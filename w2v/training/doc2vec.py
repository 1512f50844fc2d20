"""This module runs Doc2Vec's epochs. Documents are cut into segments, which are shuffled and dealt out as chunks."""

from collections.abc import Iterator

import numpy as np

from w2v.corpus.bags import Bags
from w2v.corpus.id_file import END, IdFile
from w2v.engines.cpu.doc2vec import SEGMENT, Doc2VecEngine
from w2v.engines.task import Chunk, Task
from w2v.training.local import Result, train_chunks

BLOCK = 1 << 20  # segments that are shuffled together, and so must be in memory together


class Doc2VecRunner:
    """This runner trains documents. `spool` has an END before and after each, and `tags` a bag for each."""

    def __init__(self, task: Task, threads: int, spool: IdFile, tags: Bags, *, with_words: bool) -> None:
        self._settings, self._ids, self._segments = task.settings, spool.mapped(), _segments(spool)
        self.engine = Doc2VecEngine(task, threads, tags, with_words=with_words)
        chunks = max(spool.size // self.engine.chunking.chunk, 1)
        self.per_epoch = min(chunks, len(self._segments))

    def weights(self) -> tuple[np.ndarray, ...]:
        return self.engine.weights()

    def epochs(self, numbers: range, lr: float, last_lr: float) -> Iterator[Result]:
        """Train some epochs of a run whose rate falls from `lr` to `last_lr`, and yield each chunk's result."""
        return train_chunks(self.engine, (chunk for n in numbers for chunk in self._chunks(n, lr, last_lr)))

    def _chunks(self, epoch: int, lr: float, last_lr: float) -> Iterator[Chunk]:
        size, random = len(self._segments), np.random.default_rng([self._settings.seed, epoch])
        starts = random.permutation(np.arange(0, size, BLOCK))
        order = np.concatenate([start + random.permutation(min(BLOCK, size - start)) for start in starts])
        for places in np.array_split(np.arange(size), self.per_epoch):
            rates = lr + (last_lr - lr) * (epoch + places / size) / self._settings.epochs
            yield Chunk(self._ids, self._segments[order[places]], rates.astype(np.float32), int(random.integers(2**63)))


def _segments(spool: IdFile) -> np.ndarray:
    """Return a row for each segment, with its start, its stop and its document."""
    found, before = [], 0
    for block in spool.blocks():
        found.append(before + np.flatnonzero(block == END))
        before += len(block)
    ends = np.concatenate(found)
    counts = -(-(np.diff(ends) - 1) // SEGMENT)
    documents = np.arange(len(counts)).repeat(counts)
    starts = ends[documents] + 1 + SEGMENT * (np.arange(len(documents)) - (counts.cumsum() - counts)[documents])
    return np.stack([starts, np.minimum(starts + SEGMENT, ends[documents + 1]), documents], axis=1)
