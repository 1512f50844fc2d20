"""The driver: it tells the workers which rounds to train, and sees to it that the run outlives any of them.

Weights pass through it only for a checkpoint, a starting model and the result.
"""

import math
import time
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np

from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Cutoff, Vocabulary
from w2v.engines.cpu.engine import announce_steps, chunk_size
from w2v.engines.task import Chunking, Task
from w2v.errors import W2VError, inform
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer
from w2v.training.ray.connection import connected, is_private
from w2v.training.ray.plan import make_plan, rounds_for, ticks_per_epoch
from w2v.training.ray.pool import MAX_LOSSES, Lost, WorkerPool, cpus_of_nodes
from w2v.training.ray.reading import file_sizes, read_corpus
from w2v.training.trainer import Halted, Pause
from w2v.training.weights import randomize

STRETCH = 1.0  # seconds of rounds that are asked for at a time


class RayDriver:
    def __init__(self, workers: int | None, threads: int | None, address: str | None) -> None:
        self._wanted, self._address, self._open = (workers, threads), address, ExitStack()
        self._team = 0

    def read(self, reader: Reader, plan: TokenizerPlan, cutoff: Cutoff) -> tuple[Vocabulary, Tokenizer]:
        sizes = file_sizes(reader)
        self._pool = self._gather()
        vocabulary, tokenizer, self.pairs, self._checksum = read_corpus(self._pool, reader, plan, sizes, cutoff)
        return vocabulary, tokenizer

    def checksum(self) -> int:
        return self._checksum

    def start(self, task: Task, chunking: Chunking | None) -> Chunking:
        workers, s = self._pool.size, task.settings
        announce_steps(task)
        if chunking is None:
            rounds = rounds_for(task, workers)
            in_a_round = int(task.counts.sum()) * s.epochs / workers / rounds
            chunking = Chunking(
                int(min(chunk_size(task), in_a_round / self.threads / 8)), rounds=rounds, workers=workers
            )
        self.per_epoch, self._plan = (
            ticks_per_epoch(chunking.rounds, s.epochs),
            make_plan(task, workers, chunking.rounds),
        )
        self._start = self._pool.same(task, chunking, self._plan)
        self._pool.set_up("start", self._start, repeatable=False)
        # They take no memory until they are used.
        self._weights = np.zeros((len(s.matrices), len(task.counts), s.dim), np.float32)
        self._seed: int | None = None  # while those stand for the random weights that the workers have made
        self._start_range = s.start_range
        self._kept: int | None = None  # the tick that those are of
        return chunking

    def randomize(self, seed: int) -> None:
        self._seed = seed

    def weights(self) -> tuple[np.ndarray, ...]:
        if self._seed is not None:
            randomize(self._weights[0], self._seed, self._start_range)
            self._seed = None
        return tuple(self._weights)

    def advance(self, first: int, pause: Pause) -> Iterator[tuple[float, float]]:
        edges, tick, told, count, losses = self._plan.edges, first, first, 1, 0
        trouble = "" if self._kept is None else None  # why the workers need to be brought together first
        self._kept = first
        while True:
            try:
                if trouble is not None:
                    tick, trouble = self._regroup(tick, trouble, pause), None
                if tick == edges[-1] or (tick >= told > first and pause.due()):
                    return self._settle(tick)
                rounds, began = range(len(edges))[bisect_right(edges, tick) :][:count], time.monotonic()
                tallies = np.sum(self._pool.call("train", rounds), axis=0)
            except Lost as lost:
                if (losses := losses + 1) > MAX_LOSSES:
                    reason = (
                        f"Workers were lost {losses} times in a row: {lost}. Check that the nodes have enough memory."
                    )
                    raise self._halted(reason) from None
                trouble = str(lost)
                continue
            count, losses = max(1, min(2 * count, int(count * STRETCH / (time.monotonic() - began)))), 0
            for number, (loss, examples) in zip(rounds, tallies.tolist(), strict=True):
                ticks, tick = edges[number] - tick, edges[number]
                yield from [(loss / ticks, examples / ticks)] * (tick - told)  # none for a round that is done again
                told = max(told, tick)

    def close(self) -> None:
        self._open.close()

    def _settle(self, tick: int) -> None:
        shares, sent = zip(*self._pool.call("settle"), strict=True)
        for matrix, parts in zip(self._weights, zip(*shares, strict=True), strict=True):
            np.concatenate(parts, out=matrix)
        self._seed = None
        if tick == self._plan.edges[-1]:
            inform(
                f"{len(self._plan.edges) - 1:,} rounds on {self._pool.size} workers. The most that one sent is "
                f"{max(sent) / 1e6:,.0f} MB, or {max(sent) / self._weights.nbytes:.1f} times the float32 weights."
            )

    def _regroup(self, tick: int, trouble: str, pause: Pause) -> int:
        """Make a team of the workers, with new ones for any that are lost. Returns the tick to go on from.

        The others keep what they have learned. If none is left, all go back to the weights that the driver has.
        """
        pool, done = self._pool, self._stand_down() if trouble else {}
        if trouble:
            try:
                if pause.urgent():
                    raise W2VError("The run was told to stop.")
                lost = pool.replace([index for index in range(pool.size) if index not in done], trouble)
                pool.gather({index: pool.send(index, "start", *self._start[index]) for index in lost}, "to catch up")
            except W2VError as error:
                raise self._halted(f"A worker was lost ({trouble}), and was not replaced. {error}") from None
        self._team += 1
        if done:
            agreed = pool.send(max(done, key=done.__getitem__), "agreed")
        else:
            agreed, tick = None if self._seed is not None else pool.ray.put(list(self._weights)), self._kept or 0
        team = (pool.workers, self._team, max(done.values(), default=0), tick, agreed)
        pool.gather({index: pool.send(index, "join", *team, index in done) for index in range(pool.size)}, "to join")
        return tick

    def _stand_down(self) -> dict[int, int]:
        """For each worker that still has weights, how many exchanges it has finished."""
        pool, done = self._pool, {}
        asked = {index: pool.send(index, "stand_down", self._team + 1) for index in range(pool.size)}
        for index, answer in asked.items():
            with suppress(Lost):
                (done[index],) = pool.gather({index: answer}, "to answer")
        return {index: count for index, count in done.items() if count >= 0}

    def _halted(self, reason: str) -> W2VError:
        """Save what any worker still has."""
        with suppress(Lost):
            if done := self._stand_down():
                leader = max(done, key=done.__getitem__)
                (agreed,) = self._pool.gather({leader: self._pool.send(leader, "agreed")}, "to answer")
                self._weights[:], self._seed = agreed, None
                return Halted(reason)
        return W2VError(f"{reason} No worker is left. Pass `resume=True`, if there is a checkpoint.")

    def _gather(self) -> WorkerPool:
        (workers, threads), private = self._wanted, is_private(self._address)
        ray = self._open.enter_context(connected(self._address, workers or 2))
        nodes = list(cpus_of_nodes(ray).values())
        workers = workers or max(len(nodes), 2)
        on_a_node = -(-workers // len(nodes))
        self.threads = threads or max(1, (usable_cores() if private else min(nodes)) // on_a_node)
        # Ray would not place more than there is, so crowded workers share their cores.
        cpus_each: Any = min(self.threads, min(nodes) // on_a_node or math.floor(100 * min(nodes) / on_a_node) / 100)
        inform(f"Starting {workers} worker(s), with {self.threads} thread(s) each, on {len(nodes)} node(s).")
        pool = WorkerPool(ray, workers, self.threads, cpus_each)
        self._open.callback(pool.close)
        with suppress(Lost):  # the first call replaces it
            pool.await_start(range(workers))
        return pool
