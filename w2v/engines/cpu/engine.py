"""Lay out the weights for the kernels, and call them."""

import logging

import numpy as np

from w2v.corpus.spool import END
from w2v.engines import Chunk, Chunking, Task
from w2v.engines.cpu.hot_rows import HotRows, merge_tiers
from w2v.engines.cpu.loop import Model, train_chunk
from w2v.engines.cpu.scratch import BATCH, Scratch
from w2v.engines.sampling import alias_table, thresholds
from w2v.native.simd import aligned

MAX_CROWDING = 0.3  # half of where batches diverge
CHUNK_WORK = 1.5e8  # floats of rows that a chunk trains: about 30 ms, so that Ctrl-C is answered at once


def needs_scalar_steps(task: Task) -> bool:
    return bool(BATCH * task.crowding > MAX_CROWDING or task.frozen.any())


def announce_steps(task: Task) -> None:
    if needs_scalar_steps(task):
        reason = (
            "Some vectors are frozen" if task.frozen.any() else "One word is very common for this --lr and --sample"
        )
        logging.getLogger("w2v").info(f"{reason}, so rows are trained one at a time, which is several times slower.")


def chunk_size(task: Task) -> int:
    return int(min(CHUNK_WORK / task.work / (3 if needs_scalar_steps(task) else 1), 1 << 18))


class CpuEngine:
    def __init__(self, task: Task, threads: int) -> None:
        s, words = task.settings, len(task.counts)
        self.threads, self._shape = threads, (words, s.dim)
        self.chunking = Chunking(chunk_size(task))
        announce_steps(task)
        tiers = merge_tiers(task.kept_shares, 1 if task.frozen.any() else threads)
        hot = int(tiers[-1])
        rows = words + 2 * hot * threads
        self.model = Model(
            w_in=aligned(rows, s.dim),
            w_out=aligned(rows, s.dim),
            keep=thresholds(np.append(1, task.keep)),
            alias=alias_table(task.noise),
            frozen=np.pad(task.frozen, ((0, 0), (0, rows - words))),
            tiers=tiers,
            window=s.window,
            skipgram=s.skipgram,
            scalar=needs_scalar_steps(task),
        )
        self.scratches = [Scratch.of(s.dim, s.window, s.negatives) for _ in range(threads)]
        self.hot_rows = [HotRows(hot, words + 2 * hot * thread) for thread in range(threads)]
        nothing = Chunk(np.full(1, END, np.int32), np.zeros((0, 2), np.int64), np.zeros(0, np.float32), 0)
        self.train(nothing, 0)  # compile here, where Ctrl-C can stop it

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        words, dim = self._shape
        return self.model.w_in[:words, :dim], self.model.w_out[:words, :dim]

    def train(self, chunk: Chunk, thread: int) -> tuple[float, int]:
        return train_chunk(self.model, self.scratches[thread], self.hot_rows[thread], chunk)
