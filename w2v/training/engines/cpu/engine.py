"""Lay out the weights for the kernels, and call them."""

import numpy as np

from w2v.corpus.spool import END
from w2v.training.engines import Task
from w2v.training.engines.cpu.kernels import Model, Room, train_pieces
from w2v.training.engines.cpu.sharing import merge_tiers
from w2v.training.engines.cpu.simd import aligned
from w2v.training.engines.cpu.step import BATCH
from w2v.training.sampling import alias_table, thresholds
from w2v.training.schedule import Chunk, Pace

MAX_CROWDING = 0.3  # half of where batches diverge
CHUNK_WORK = 1.5e8  # floats of rows that a chunk trains: about 30 ms, so that Ctrl-C is answered at once


def needs_care(task: Task) -> bool:
    return bool(BATCH * task.crowding > MAX_CROWDING or task.frozen.any())


def chunk_size(task: Task) -> int:
    return int(min(CHUNK_WORK / task.work / (3 if needs_care(task) else 1), 1 << 18))


class CpuEngine:
    def __init__(self, task: Task, threads: int) -> None:
        s, words = task.settings, len(task.counts)
        self.threads, self._shape = threads, (words, s.dim)
        self.careful, self.pace = needs_care(task), Pace(chunk_size(task))
        tiers = merge_tiers(task.kept_shares, 1 if task.frozen.any() else threads)
        hot = int(tiers[-1])
        rows = words + 2 * hot * threads
        self._model = Model(
            w_in=aligned(rows, s.dim),
            w_out=aligned(rows, s.dim),
            keep=thresholds(np.append(1, task.keep)),
            alias=alias_table(task.noise),
            frozen=np.pad(task.frozen, ((0, 0), (0, rows - words))),
            tiers=tiers,
            window=s.window,
            skipgram=s.skipgram,
        )
        self._threads = [(Room.of(s.dim, s.window, s.negatives), (hot, words + 2 * hot * n)) for n in range(threads)]
        nothing = Chunk(0, np.full(1, END, np.int32), np.zeros((0, 2), np.int64), np.zeros(0, np.float32), 0)
        self.train(nothing, 0)  # compile here, where Ctrl-C can stop it

    @property
    def padded(self) -> tuple[np.ndarray, np.ndarray]:
        """The weights as they lie in memory, for other kernels."""
        return self._model.w_in, self._model.w_out

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        words, dim = self._shape
        return self._model.w_in[:words, :dim], self._model.w_out[:words, :dim]

    def train(self, chunk: Chunk, thread: int) -> tuple[float, int]:
        return self.train_part(chunk, thread, 0, len(chunk.pieces))

    def train_part(self, chunk: Chunk, thread: int, first: int, stop: int) -> tuple[float, int]:
        """Some of a chunk's pieces, so that many threads can be made to take turns on few cores."""
        part = (first, stop, self.careful)
        return train_pieces(self._model, *self._threads[thread], chunk.ids, chunk.pieces, chunk.rates, chunk.seed, part)
