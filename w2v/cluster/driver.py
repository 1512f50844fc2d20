"""The driver: it agrees on one vocabulary, and merges the workers' changes after each round."""

import logging
import math
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import numpy as np

from w2v.cluster.changes import Changes, apply
from w2v.cluster.connection import connected
from w2v.cluster.merging import merged, stiff_directions
from w2v.cluster.pool import Abandoned, Call, WorkerPool
from w2v.corpus.counting import WordCounter
from w2v.corpus.phrases import new_phrases
from w2v.corpus.shards import deal
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.vocabulary import Cutoff, Vocabulary, choose_words, require_pairs
from w2v.engines import Chunking, Task
from w2v.engines.cpu.engine import announce_steps, chunk_size
from w2v.errors import W2VError, warn
from w2v.files.paths import can_reread, display_name, split_member
from w2v.machine import usable_cores
from w2v.text.tokenizer import Tokenizer
from w2v.threads import one_blas_thread
from w2v.training.trainer import Pause

WARM_UP = 1.5  # round r of R ends at (r/R) to this power of the run
LONGEST_ROUND = 2_000_000_000  # words, for one worker: a checkpoint can be taken only between rounds
log = logging.getLogger("w2v")


class RayDriver:
    def __init__(self, workers: int | None, threads: int | None, address: str | None) -> None:
        self._wanted, self._address, self._open = (workers, threads), address, ExitStack()

    def read(self, spec: CorpusSpec, cutoff: Cutoff) -> tuple[Vocabulary, Tokenizer]:
        sizes = _file_sizes(spec)
        pool = self._pool = self._gather()
        pool.set_up("check_files", pool.same(sizes))
        files = [replace(file, path=path) for file, path in zip(spec.files, _paths(spec), strict=True)]
        shards = deal([sizes[str(file.path)] for file in files], pool.size, split_all=spec.reading.gives_ids)
        reports = pool.set_up("read", [(replace(spec, files=files, shard=shard),) for shard in shards])
        for message in dict.fromkeys(message for warnings, _ in reports for message in warnings):
            warn(message)
        for message in dict.fromkeys(message for _, notices in reports for message in notices):
            log.info(message)

        tokenizer = spec.tokenizer
        if spec.phrase_threshold is not None:  # a pair is a phrase if it scores well in any shard
            found = pool.call("find_phrases", pool.same(spec.phrase_threshold, cutoff.min_count))
            phrases = new_phrases([pair for own in found for pair in own], tokenizer)
            tokenizer = replace(tokenizer, learned=tokenizer.learned + phrases)
            pool.set_up("join_phrases", pool.same(phrases, tokenizer))

        total = WordCounter(tokenizer.segments)
        for counts in pool.call("counts", pool.same()):
            total.add_counts(*counts)
        vocabulary = choose_words(total, cutoff)
        pairs, self._checksums = zip(*pool.set_up("encode", pool.same(vocabulary)), strict=True)
        require_pairs(sum(pairs))
        return vocabulary, tokenizer

    def checksum(self) -> int:
        return zlib.crc32(repr(self._checksums).encode())

    def start(self, task: Task, chunking: Chunking | None) -> Chunking:
        workers, epochs = self._pool.size, task.settings.epochs
        words = int(task.counts.sum()) * epochs / workers
        announce_steps(task)
        # More workers drift apart sooner.
        rounds = max(workers * min(3 * workers - 2, 24), epochs, math.ceil(words / LONGEST_ROUND))
        chunking = chunking or Chunking(
            chunk=int(min(chunk_size(task), words / rounds / self.threads / 8)), rounds=rounds
        )
        self._pool.set_up("start", self._pool.same(task, chunking))
        self.per_epoch = 32 * math.ceil(chunking.rounds / epochs)  # ticks, of which a round covers several
        self._edges = round_edges(chunking.rounds, epochs, self.per_epoch)
        self._weights = np.zeros((2, len(task.counts), task.settings.dim), np.float32)
        self._uses = task.kept_shares, task.kept_shares + task.settings.negatives * task.noise * task.kept_shares.sum()
        self._update: list[Changes] | None = None  # what the workers have yet to take in; None before they have any
        self._rounds = self._bytes = 0
        return chunking

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[0], self._weights[1]

    def advance(self, first: int, pause: Pause) -> Iterator[tuple[float, float]]:
        pool, length = self._pool, self._edges[-1]
        with suppress(Abandoned), ThreadPoolExecutor(2) as threads:  # if abandoned, the weights are the last round's
            if self._update is None:
                pool.call("load", pool.same(*self.weights()), stop=pause.urgent)
                self._update = []
            for start, stop in pairwise([first, *(edge for edge in self._edges if edge > first)]):
                work = pool.same((Fraction(start, length), Fraction(stop, length)), self._update)
                reports = pool.call("train", work, catch_up=self._catch_up, stop=pause.urgent)
                losses, examples, changes = zip(*reports, strict=True)
                with one_blas_thread():  # idle BLAS threads spin, on cores that workers may need
                    stiff = [stiff_directions(self._weights[n], changes[0][n], self._uses[n]) for n in (1, 0)]
                self._update = list(threads.map(_merge_into, self._weights, zip(*changes, strict=True), stiff))
                self._rounds += 1
                self._bytes += sum(array.nbytes for own in changes for part in own for array in part)
                yield from [(sum(losses) / (stop - start), sum(examples) / (stop - start))] * (stop - start)
                if stop == length:
                    sent = self._bytes / self._rounds / pool.size / 1e6
                    log.info(f"{self._rounds:,} rounds on {pool.size} workers, each sending {sent:,.1f} MB a round.")
                if pause.due():
                    break

    def close(self) -> None:
        self._open.close()

    def _catch_up(self) -> list[Call]:
        """A new worker gets the weights as they are, and must not take in the last update on top of them."""
        return [("load", self._pool.same(*self.weights(), True))]

    def _gather(self) -> WorkerPool:
        workers, threads = self._wanted
        ray = self._open.enter_context(connected(self._address, workers or 2))
        nodes = [cpus for node in ray.nodes() if node["Alive"] and (cpus := int(node["Resources"].get("CPU", 0)))]
        if not nodes:
            raise W2VError("The Ray cluster has no node with a CPU to spare. Add one with `ray start --address`.")
        workers = workers or max(len(nodes), 2)
        on_a_node = -(-workers // len(nodes))
        self.threads = threads or max(1, (min(nodes) if self._address else usable_cores()) // on_a_node)
        # Asking for more than there is would wait for ever, so crowded workers share their cores.
        cpus_each: float = min(self.threads, min(nodes) // on_a_node or math.floor(100 * min(nodes) / on_a_node) / 100)
        pool = WorkerPool(ray, workers, self.threads, cpus_each)
        self._open.callback(pool.close)
        log.info(f"Waiting for {workers} worker(s), with {self.threads} thread(s) each, on {len(nodes)} node(s).")
        return pool


def round_edges(rounds: int, epochs: int, per_epoch: int) -> list[int]:
    """The ticks at which rounds end; every epoch's end is one. Early rounds are short: the weights move most then."""
    edges: set[int] = set()
    for before, after in pairwise(np.linspace(0, 1, epochs + 1) ** (1 / WARM_UP)):
        done = np.linspace(before, after, max(1, round(rounds * (after - before))) + 1) ** WARM_UP
        edges.update(np.rint(done * epochs * per_epoch).astype(int).tolist())
    return sorted(edges)


def _merge_into(w: np.ndarray, parts: Sequence[Changes], directions: np.ndarray) -> Changes:
    update = merged(parts, directions)
    apply(update, w)
    return update


def _paths(spec: CorpusSpec) -> list[str]:
    return [str(Path(file.path).absolute()) for file in spec.files]


def _file_sizes(spec: CorpusSpec) -> dict[str, int]:
    streams = [display_name(file.path) for file in spec.files if file.held or not can_reread(file.path)]
    streams += [path for path in _paths(spec) if path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))]
    if streams or spec.sentences is not None:
        raise W2VError(
            f"Ray's workers read the corpus themselves, and cannot see {streams[0] if streams else 'token lists'}. "
            "Write it to files that all nodes can read."
        )
    return {path: Path(split_member(path)[0]).stat().st_size for path in _paths(spec)}
