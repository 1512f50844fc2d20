"""A worker holds its shard of the corpus on its own disk, and trains a full copy of the weights."""

import logging
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from w2v.corpus.count import WordCounter
from w2v.corpus.ingest import count
from w2v.corpus.phrases import MIN_PAIR_COUNT, Phrase, find_pairs, join, join_phrases
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Vocabulary, encode
from w2v.engines.cpu.engine import CpuEngine
from w2v.engines.task import Chunking, Task
from w2v.errors import W2VError, W2VWarning
from w2v.io.paths import split_member
from w2v.support.importing import require
from w2v.support.machine import require_memory
from w2v.text.tokenizer import Tokenizer
from w2v.training.local import train_chunks
from w2v.training.ray.exchange import Exchange, ExchangeId, Inbox, MergePlan, Share, join_pieces, split_share
from w2v.training.ray.merging import Replica, merge_changes
from w2v.training.ray.shards import Shard
from w2v.training.schedule import Schedule
from w2v.training.weights import randomize

OVERLAP = 4  # an exchange may take a quarter of the next round. Changes that arrive later give worse vectors


class Worker:
    """This is Ray's actor. The methods up to `encode` give the same result on a new one, so it can be replaced."""

    def __init__(self, index: int, threads: int) -> None:
        self._index, self._threads = index, threads
        threadpool_limits(1, "blas")  # idle BLAS threads spin, on cores that training needs
        self._inbox = Inbox()
        self._turns = ThreadPoolExecutor(1)  # whatever changes the weights runs here, one call after another
        self._spread = ThreadPoolExecutor(threads).map if threads > 1 else map
        self._engine: Any = None
        self._exchange: Any = None

    def ping(self) -> None:
        """Answer, to show that this worker is alive."""

    def check_files(self, sizes: dict[str, int]) -> None:
        for path, size in sizes.items():
            if not (file := Path(split_member(path)[0])).is_file() or file.stat().st_size != size:
                raise W2VError(
                    f"A worker cannot see {path}, or sees another file there. Text is never sent through the driver: "
                    "put the files on storage that all nodes share, or copy them to the same path on each."
                )

    def read(self, reader: Reader, plan: TokenizerPlan, shard: Shard) -> tuple[list[str], list[str]]:
        """Count this shard, and return its warnings and its notices."""
        log, notices = logging.getLogger("w2v"), BufferingHandler(1000)
        log.setLevel(logging.INFO)
        log.addHandler(notices)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", W2VWarning)
            self._counter = count(shard.read(reader, plan.tokenizer), plan, WordCounter(plan.tokenizer, self._threads))
        join_phrases(self._counter, plan.tokenizer, None, 1)  # only those that are known already
        log.removeHandler(notices)
        warned = [str(warning.message) for warning in caught if warning.category is W2VWarning]
        return warned, [notice.getMessage() for notice in notices.buffer]

    def find_phrases(self, threshold: float, min_count: int) -> list[Phrase]:
        return find_pairs(self._counter, threshold, max(min_count, MIN_PAIR_COUNT))

    def join_phrases(self, phrases: Sequence[Phrase], tokenizer: Tokenizer) -> None:
        join(self._counter, phrases, tokenizer)

    def counts(self) -> tuple[bytes, np.ndarray, int]:
        return self._counter.words.since(0), self._counter.counts, self._counter.pruned_below

    def encode(self, vocabulary: Vocabulary) -> tuple[int, int]:
        """Turn the shard into ids. Return the number of neighbouring pairs, and a checksum."""
        self._corpus = encode(self._counter, vocabulary)
        del self._counter
        return self._corpus.pairs, self._corpus.checksum()

    def start(self, task: Task, chunking: Chunking, plan: MergePlan) -> None:
        """Make the engine, with the random weights of a fresh run."""
        s, rows = task.settings, len(task.counts)
        self._exchange = self._engine = None  # of an earlier run
        require_memory(rows, s.dim, matrices=4 if s.tied else 7)
        self._engine = CpuEngine(task, self._threads)
        self._plan, self._task, seed = plan, task, s.seed + (self._index << 64)
        self._schedule = Schedule(
            self._corpus.spool, epochs=s.epochs, lr=s.lr, seed=seed, margin=task.margin, chunking=chunking
        )
        replicas = [Replica(w, rows, s.dim, self._spread) for w in self._engine.matrices]
        for replica in replicas:  # compile now, and not in the first round
            replica.apply_merged(
                [
                    merge_changes(
                        replica.pack_changes(np.arange(1), 1), np.ones(1, np.float32), np.zeros(s.dim, np.float32)
                    )
                ]
            )
        randomize(replicas[0].weights, s.seed, s.start_range)
        replicas[0].agreed[:] = replicas[0].weights
        self._exchange = Exchange(self._index, self._inbox, replicas, task)

    def join(self, peers: list[Any], team: int, done: int, tick: int, agreed: Share | None, keep_own: bool) -> None:
        """Go on from `tick` with these workers, and from the weights that were `agreed` after `done` exchanges."""
        for replica, matrix in zip(self._exchange.replicas, agreed or (), strict=False):
            if keep_own:
                replica.rebase(matrix, is_behind=self._exchange.done < done)
            else:
                replica.weights[:] = replica.agreed[:] = matrix
        self._exchange.join(require("ray", "ray"), peers, team, done)
        self._tick = tick
        self._chunks = self._schedule.chunks(self._chunk_at(tick))

    def train(self, rounds: range) -> list[tuple[float, int]]:
        """Train these rounds, and return each one's loss and examples. The last one's exchange goes on afterwards."""
        return self._turns.submit(lambda: [self._train(number) for number in rounds]).result()

    def settle(self) -> tuple[Share, int]:
        """Merge all that is left. Return this worker's share of the weights, and the bytes that it has sent in all."""
        return self._turns.submit(self._settle).result()

    def merge(self, name: ExchangeId, sender: int, *pieces: Share) -> Share | list[Share]:
        """Take a peer's changes to this worker's share of the rows. Return everyone's, merged, in as many pieces."""
        answer = split_share(self._inbox.put(name, sender, join_pieces(pieces)).result())
        return answer if len(answer) > 1 else answer[0]

    def stand_down(self, team: int) -> int:
        """Give up the exchanges before this team's. Return how many were finished, or -1 if it has joined no team."""
        self._inbox.give_up(team)
        return self._turns.submit(
            lambda: self._exchange.done if self._exchange and self._exchange.peers else -1
        ).result()

    def agreed(self) -> Share:
        return [replica.agreed for replica in self._exchange.replicas]

    def _train(self, number: int) -> tuple[float, int]:
        first, self._tick = self._chunk_at(self._tick), self._plan.edges[number]
        count = self._chunk_at(self._tick) - first
        results = list(train_chunks(self._engine, islice(self._chunks, count // OVERLAP)))
        self._exchange.finish()
        self._decay(number)
        results += train_chunks(self._engine, islice(self._chunks, count - count // OVERLAP))
        if len(self._exchange.peers) > 1:
            self._exchange.begin(self._plan.rows(number))
        return sum(loss for loss, _ in results), sum(examples for _, examples in results)

    def _decay(self, number: int) -> None:
        """Apply a round's weight decay. All workers shrink the agreed weights alike, so none of it is sent."""
        edges, replicas = self._plan.edges, self._exchange.replicas
        for shrink in self._task.decay.between(edges[number - 1], edges[number], edges[-1]):
            shrink.apply([replica.weights for replica in replicas], self._task.frozen)
            shrink.apply(self.agreed(), self._task.frozen)

    def _settle(self) -> tuple[Share, int]:
        exchange, workers = self._exchange, len(self._exchange.peers)
        if workers == 1:
            for replica in exchange.replicas:
                replica.agreed[:] = replica.weights
        elif self._tick < self._plan.edges[-1]:
            exchange.begin(self._plan.rows(len(self._plan.edges) - 1))
        exchange.finish()
        share = [np.array_split(matrix, workers)[self._index] for matrix in self.agreed()]
        exchange.bytes_sent += sum(part.nbytes for part in share)
        return share, exchange.bytes_sent

    def _chunk_at(self, tick: int) -> int:
        return self._schedule.length * tick // self._plan.edges[-1]
