"""The driver tells the workers what to read and which rounds to train, and makes the run outlive any of them.

Of the corpus, only words and counts reach it. Weights pass through it only for a checkpoint, a starting model and
the result.
"""

import math
import time
import warnings
import zlib
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from w2v.corpus.count import WordCounter
from w2v.corpus.phrases import new_phrases
from w2v.corpus.read import Reader
from w2v.corpus.sources import Source
from w2v.corpus.tokenizing import TokenizerPlan, fitted
from w2v.corpus.vocabulary import Cutoff, Vocabulary, check_words, choose_words
from w2v.engines.cpu.engine import announce_steps, chunk_size
from w2v.engines.task import Chunking, Task
from w2v.errors import W2VError, W2VWarning, inform, plural, warn
from w2v.io.paths import can_reread, display_name, split_member
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer
from w2v.training.ray.cluster import MAX_LOSSES, WorkerLost, WorkerPool, connected, cpus_of_nodes, is_private
from w2v.training.ray.exchange import make_plan, rounds_for, ticks_per_epoch
from w2v.training.ray.shards import deal
from w2v.training.trainer import Halted, Pause
from w2v.training.weights import randomize

CALL_SECONDS = 1.0  # seconds of rounds that are asked for at a time


class RayDriver:
    """This is the `Runner` for a cluster. It counts progress in *ticks*, and a round is a whole number of them."""

    def __init__(self, workers: int | None, threads: int | None, address: str | None) -> None:
        self._wanted, self._address, self._open = (workers, threads), address, ExitStack()
        self._team = 0

    def read(self, reader: Reader, plan: TokenizerPlan, cutoff: Cutoff) -> tuple[Vocabulary, Tokenizer]:
        sizes = file_sizes(reader)
        self._pool = self._start_pool()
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
        self.per_epoch = ticks_per_epoch(chunking.rounds, s.epochs)
        self._plan = make_plan(task, workers, chunking.rounds)
        self._start = self._pool.same(task, chunking, self._plan)
        self._pool.set_up("start", self._start, repeatable=False)
        # The driver's copy of the weights takes no memory until it is used.
        self._weights = np.zeros((len(s.matrices), len(task.counts), s.dim), np.float32)
        self._seed: int | None = None  # set while the workers have made random weights, and the copy is still empty
        self._start_range = s.start_range
        self._copy_tick: int | None = None  # the tick at which the copy was taken
        return chunking

    def randomize(self, seed: int) -> None:
        self._seed = seed

    def weights(self) -> tuple[np.ndarray, ...]:
        if self._seed is not None:
            randomize(self._weights[0], self._seed, self._start_range)
            self._seed = None
        return tuple(self._weights)

    def advance(self, first: int, pause: Pause) -> Iterator[tuple[float, float]]:
        edges, tick, reported, count, losses = self._plan.edges, first, first, 1, 0
        trouble = "" if self._copy_tick is None else None  # why to regroup first: "" at the start, or how one was lost
        self._copy_tick = first
        while True:
            try:
                if trouble is not None:
                    tick, trouble = self._regroup(tick, trouble, pause), None
                if tick == edges[-1] or (tick >= reported > first and pause.due()):
                    return self._settle(tick)
                rounds, began = range(len(edges))[bisect_right(edges, tick) :][:count], time.monotonic()
                tallies = np.sum(self._pool.call("train", rounds), axis=0)
            except WorkerLost as lost:
                if (losses := losses + 1) > MAX_LOSSES:
                    reason = (
                        f"Workers were lost {losses} times in a row: {lost}. Check that the nodes have enough memory."
                    )
                    raise self._halted(reason) from None
                trouble = str(lost)
                continue
            count, losses = max(1, min(2 * count, int(count * CALL_SECONDS / (time.monotonic() - began)))), 0
            for number, (loss, examples) in zip(rounds, tallies.tolist(), strict=True):
                ticks, tick = edges[number] - tick, edges[number]
                yield from [(loss / ticks, examples / ticks)] * (tick - reported)  # none for a round that is done again
                reported = max(reported, tick)

    def close(self) -> None:
        self._open.close()

    def _settle(self, tick: int) -> None:
        """Have the workers merge all their changes, and fetch the weights."""
        shares, sent = zip(*self._pool.call("settle"), strict=True)
        for matrix, parts in zip(self._weights, zip(*shares, strict=True), strict=True):
            np.concatenate(parts, out=matrix)
        self._seed = None
        if tick == self._plan.edges[-1]:
            inform(
                f"{plural(len(self._plan.edges) - 1, 'round')} on {plural(self._pool.size, 'worker')}. "
                f"The most that one sent is {max(sent) / 1e6:,.0f} MB, "
                f"or {max(sent) / self._weights.nbytes:.1f} times the float32 weights."
            )

    def _regroup(self, tick: int, trouble: str, pause: Pause) -> int:
        """Make a new team of the workers, replacing any that are lost, and return the tick to go on from.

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
            agreed, tick = None if self._seed is not None else pool.ray.put(list(self._weights)), self._copy_tick or 0
        team = (pool.workers, self._team, max(done.values(), default=0), tick, agreed)
        pool.gather({index: pool.send(index, "join", *team, index in done) for index in range(pool.size)}, "to join")
        return tick

    def _stand_down(self) -> dict[int, int]:
        """Stop the exchanges, and return how many each worker has finished, if it still has weights."""
        pool, done = self._pool, {}
        asked = {index: pool.send(index, "stand_down", self._team + 1) for index in range(pool.size)}
        for index, answer in asked.items():
            with suppress(WorkerLost):
                (done[index],) = pool.gather({index: answer}, "to answer")
        return {index: count for index, count in done.items() if count >= 0}

    def _halted(self, reason: str) -> W2VError:
        """Return the error that ends the run. If any worker still has weights, first fetch them for a checkpoint."""
        with suppress(WorkerLost):
            if done := self._stand_down():
                leader = max(done, key=done.__getitem__)
                (agreed,) = self._pool.gather({leader: self._pool.send(leader, "agreed")}, "to answer")
                self._weights[:], self._seed = agreed, None
                return Halted(reason)
        return W2VError(f"{reason} No worker is left. Pass `resume=True`, if there is a checkpoint.")

    def _start_pool(self) -> WorkerPool:
        """Connect to Ray, choose the numbers of workers and threads, and start the workers."""
        (workers, threads), private = self._wanted, is_private(self._address)
        ray = self._open.enter_context(connected(self._address, workers or 2))
        nodes = list(cpus_of_nodes(ray).values())
        workers = workers or max(len(nodes), 2)
        on_a_node = -(-workers // len(nodes))
        self.threads = threads or max(1, (usable_cores() if private else min(nodes)) // on_a_node)
        # Ray would not place more than there is, so crowded workers share their cores.
        cpus_each: Any = min(self.threads, min(nodes) // on_a_node or math.floor(100 * min(nodes) / on_a_node) / 100)
        inform(
            f"Starting {plural(workers, 'worker')}, with {plural(self.threads, 'thread')} each, "
            f"on {plural(len(nodes), 'node')}."
        )
        pool = WorkerPool(ray, workers, self.threads, cpus_each)
        self._open.callback(pool.close)
        with suppress(WorkerLost):  # the first call replaces it
            pool.await_start(range(workers))
        return pool


def read_corpus(
    pool: WorkerPool, reader: Reader, plan: TokenizerPlan, sizes: dict[str, int], cutoff: Cutoff
) -> tuple[Vocabulary, Tokenizer, int, int]:
    """Have each worker count and encode its shard.

    Return the vocabulary, the tokenizer, the number of neighbouring pairs, and a checksum of the workers' ids.
    """
    pool.set_up("check_files", pool.same(sizes))
    reader = replace(reader, sources=list(map(_absolute, reader.distinct_sources())))
    with warnings.catch_warnings(action="ignore", category=W2VWarning):  # the workers give the same ones
        plan, _ = fitted(plan, replace(reader).read())
    lengths = [sizes[str(source.path)] for source in reader.sources]
    shards = deal(lengths, pool.size, split_all=reader.gives_tokens)
    reports = pool.set_up("read", [(reader, plan, shard) for shard in shards])
    for message in dict.fromkeys(message for warned, _ in reports for message in warned):
        warn(message)
    for message in dict.fromkeys(message for _, notices in reports for message in notices):
        inform(message)

    tokenizer = plan.tokenizer
    if plan.phrase_threshold is not None:  # a pair is a phrase if it scores well in any shard
        found = pool.set_up("find_phrases", pool.same(plan.phrase_threshold, cutoff.min_count), repeatable=False)
        phrases = new_phrases([pair for of_shard in found for pair in of_shard], tokenizer)
        tokenizer = replace(tokenizer, learned=tokenizer.learned + phrases)
        pool.set_up("join_phrases", pool.same(phrases, tokenizer))

    total = WordCounter(tokenizer)
    for counts in pool.set_up("counts", pool.same(), repeatable=False):
        total.add_counts(*counts)
    check_words(total, total.tokens, reader.reading)
    vocabulary = choose_words(total, cutoff)
    pairs, checksums = zip(*pool.set_up("encode", pool.same(vocabulary)), strict=True)
    return vocabulary, tokenizer, sum(pairs), zlib.crc32(repr(checksums).encode())


def _absolute(source: Source) -> Source:
    return Source(str(Path(source.path).absolute()), source.folder and source.folder.absolute())


def file_sizes(reader: Reader) -> dict[str, int]:
    """Return each file's size, by its absolute path. Raise for a source that workers cannot read, such as a pipe."""
    paths = [str(_absolute(source).path) for source in reader.sources]
    streams = [display_name(source.path) for source in reader.sources if source.held or not can_reread(source.path)]
    streams += [path for path in paths if path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))]
    if streams:
        raise W2VError(
            f"Ray's workers read the corpus themselves, and cannot see {streams[0]}. "
            "Write it to files that all nodes can read."
        )
    return {path: Path(split_member(path)[0]).stat().st_size for path in paths}
