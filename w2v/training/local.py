"""This module trains on this machine, with a thread for each chunk in flight."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import numpy as np

from w2v.corpus.vocabulary import Corpus
from w2v.engines import make_engine
from w2v.engines.task import Chunk, Chunking, Engine, Task
from w2v.support.threads import result_of, submit
from w2v.training.schedule import Schedule
from w2v.training.trainer import Pause
from w2v.training.weights import randomize

THREADS_FOR_A_READER = 8  # with fewer, the thread that hands out the chunks reads them too
Result = tuple[float, int]  # the summed loss and the number of examples


class LocalRunner:
    """This is the `Runner` for one machine."""

    def __init__(self, corpus: Corpus, threads: int) -> None:
        self.corpus, self.threads = corpus, threads

    @property
    def pairs(self) -> int:
        return self.corpus.pairs

    def checksum(self) -> int:
        return self.corpus.checksum()

    def start(self, task: Task, chunking: Chunking | None) -> Chunking:
        s = self._settings = task.settings
        self.engine = make_engine(s.engine, task, self.threads)
        self.threads, chunking = self.engine.threads, chunking or self.engine.chunking
        self._schedule_at = partial(
            Schedule,
            self.corpus.spool,
            epochs=s.epochs,
            seed=s.seed,
            margin=task.margin,
            chunking=chunking,
            decay=task.decay,
            readers=self.threads // THREADS_FOR_A_READER,
        )
        self.schedule = self._schedule_at(lr=s.lr)
        self.per_epoch = self.schedule.per_epoch
        return chunking

    def randomize(self, seed: int) -> None:
        randomize(self.weights()[0], seed, self._settings.start_range)

    def weights(self) -> tuple[np.ndarray, ...]:
        return self.engine.weights()

    def advance(self, first: int, pause: Pause) -> Iterator[Result]:
        return train_chunks(self.engine, self.schedule.chunks(first), pause.due)

    def epochs(self, numbers: range, lr: float, last_lr: float) -> Iterator[Result]:
        """Train some epochs of a run whose rate falls from `lr` to `last_lr`. At their end, no thread is training."""
        schedule = self._schedule_at(lr=lr, last_lr=last_lr)
        return train_chunks(self.engine, schedule.chunks(numbers.start * self.per_epoch, numbers.stop * self.per_epoch))


def train_chunks(
    engine: Engine, chunks: Iterable[Chunk], pause: Callable[[], bool] = lambda: False
) -> Iterator[Result]:
    """Train chunks on threads, and yield their results in order.

    After a pause, each chunk that was begun is finished.
    """
    idle: SimpleQueue[int] = SimpleQueue()
    for thread in range(engine.threads):
        idle.put(thread)

    def work(chunk: Chunk) -> Result:
        thread = idle.get()
        try:
            return engine.train(chunk, thread)
        finally:
            idle.put(thread)
            room.release()

    # Only chunks that are not finished count against the room, so a slow core's chunk holds up no other core.
    room, pending = threading.Semaphore(2 * engine.threads), deque[Future[Result]]()
    pool = ThreadPoolExecutor(engine.threads)
    try:
        for chunk in chunks:
            pending.append(submit(pool, work, chunk))
            room.acquire()
            has_news = pending[0].done()
            while pending and pending[0].done():
                yield pending.popleft().result()
            if has_news and pause():
                while pending and pending[-1].cancel():  # from the back, so that no chunk is left out
                    pending.pop()
                break
        while pending:
            yield result_of(pending.popleft())
    finally:
        pool.shutdown(cancel_futures=True)
        engine.settle()
