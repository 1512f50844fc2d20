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
from threadpoolctl import threadpool_limits

from w2v.corpus.counting import Counter
from w2v.corpus.phrases import new_phrases
from w2v.corpus.reading import Text
from w2v.corpus.shares import deal
from w2v.corpus.vocabulary import Vocabulary, choose_words, require_pairs
from w2v.errors import W2VError, warn
from w2v.files.compression import display_name
from w2v.text.tokenizer import Tokenizer
from w2v.training.engines import Task
from w2v.training.engines.cpu.engine import chunk_size
from w2v.training.engines.ray.changes import Changes, apply
from w2v.training.engines.ray.connection import connected
from w2v.training.engines.ray.crew import Abandoned, Call, Crew
from w2v.training.engines.ray.merging import merged, stiff_directions
from w2v.training.machine import usable_cores
from w2v.training.schedule import Pace
from w2v.training.trainer import Pause

WARM_UP = 1.5  # round r of R ends at (r/R) to this power of the run
LONGEST_ROUND = 2_000_000_000  # words, for one worker: a checkpoint can be taken only between rounds
log = logging.getLogger("w2v")


class Cluster:
    def __init__(self, workers: int | None, threads: int | None, address: str | None) -> None:
        self._wanted, self._address, self._open = (workers, threads), address, ExitStack()

    def read(self, text: Text, min_count: int, known: Sequence[str]) -> tuple[Vocabulary, Tokenizer]:
        sizes = _file_sizes(text)
        crew = self._crew = self._gather()
        crew.set_up("check_files", crew.same(sizes))
        files = [replace(file, path=path) for file, path in zip(text.files, _paths(text), strict=True)]
        shares = deal([sizes[str(file.path)] for file in files], crew.size, split_all=bool(text.reading.group_by))
        reports = crew.set_up("read", [(replace(text, files=files, share=share),) for share in shares])
        for message in dict.fromkeys(message for warnings, _ in reports for message in warnings):
            warn(message)
        for message in dict.fromkeys(message for _, notices in reports for message in notices):
            log.info(message)

        tokenizer = text.tokenizer
        if text.phrase_threshold is not None:  # a pair is a phrase if it scores well in any share
            found = crew.call("find_phrases", crew.same(text.phrase_threshold, min_count))
            phrases = new_phrases([pair for own in found for pair in own], tokenizer)
            tokenizer = replace(tokenizer, learned=tokenizer.learned + phrases)
            crew.set_up("join_phrases", crew.same(phrases, tokenizer))

        total = Counter(tokenizer.segments)
        for counts in crew.call("counts", crew.same()):
            total.add_counts(*counts)
        vocabulary = choose_words(total, min_count, known)
        pairs, self._checksums = zip(*crew.set_up("encode", crew.same(vocabulary)), strict=True)
        require_pairs(sum(pairs))
        return vocabulary, tokenizer

    def checksum(self) -> int:
        return zlib.crc32(repr(self._checksums).encode())

    def start(self, task: Task, pace: Pace | None) -> Pace:
        workers, epochs = self._crew.size, task.settings.epochs
        share = int(task.counts.sum()) * epochs / workers
        # More workers drift apart sooner.
        rounds = max(workers * min(3 * workers - 2, 24), epochs, math.ceil(share / LONGEST_ROUND))
        pace = pace or Pace(chunk=int(min(chunk_size(task), share / rounds / self.threads / 8)), rounds=rounds)
        self._crew.set_up("start", self._crew.same(task, pace))
        self.per_epoch = 32 * math.ceil(pace.rounds / epochs)  # ticks, of which a round covers several
        self._edges = round_edges(pace.rounds, epochs, self.per_epoch)
        self._weights = np.zeros((2, len(task.counts), task.settings.dim), np.float32)
        self._uses = task.kept_shares, task.kept_shares + task.settings.negatives * task.noise * task.kept_shares.sum()
        self._update: list[Changes] | None = None  # what the workers have yet to take in; None before they have any
        self._rounds = self._bytes = 0
        return pace

    def weights(self) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[0], self._weights[1]

    def advance(self, first: int, pause: Pause) -> Iterator[tuple[float, float]]:
        crew, length = self._crew, self._edges[-1]
        with suppress(Abandoned), ThreadPoolExecutor(2) as pool:  # if abandoned, the weights are the last round's
            if self._update is None:
                crew.call("load", crew.same(*self.weights()), stop=pause.urgent)
                self._update = []
            for start, stop in pairwise([first, *(edge for edge in self._edges if edge > first)]):
                work = crew.same((Fraction(start, length), Fraction(stop, length)), self._update)
                reports = crew.call("train", work, catch_up=self._catch_up, stop=pause.urgent)
                losses, examples, changes = zip(*reports, strict=True)
                with threadpool_limits(1):  # idle BLAS threads spin, on cores that workers may need
                    stiff = [stiff_directions(self._weights[n], changes[0][n], self._uses[n]) for n in (1, 0)]
                self._update = list(pool.map(_merge_into, self._weights, zip(*changes, strict=True), stiff))
                self._rounds += 1
                self._bytes += sum(array.nbytes for own in changes for part in own for array in part)
                yield from [(sum(losses) / (stop - start), sum(examples) / (stop - start))] * (stop - start)
                if stop == length:
                    sent = self._bytes / self._rounds / crew.size / 1e6
                    log.info(f"{self._rounds:,} rounds on {crew.size} workers, each sending {sent:,.1f} MB a round.")
                if pause.due():
                    break

    def close(self) -> None:
        self._open.close()

    def _catch_up(self) -> list[Call]:
        """A new worker gets the weights as they are, and must not take in the last update on top of them."""
        return [("load", self._crew.same(*self.weights(), True))]

    def _gather(self) -> Crew:
        workers, threads = self._wanted
        ray = self._open.enter_context(connected(self._address, workers or 2))
        nodes = [cpus for node in ray.nodes() if node["Alive"] and (cpus := int(node["Resources"].get("CPU", 0)))]
        if not nodes:
            raise W2VError("The Ray cluster has no node with a CPU to spare. Add one with `ray start --address`.")
        workers = workers or max(len(nodes), 2)
        on_a_node = -(-workers // len(nodes))
        self.threads = threads or max(1, (min(nodes) if self._address else usable_cores()) // on_a_node)
        # Asking for more than there is would wait for ever, so crowded workers share their cores.
        share: float = min(self.threads, min(nodes) // on_a_node or math.floor(100 * min(nodes) / on_a_node) / 100)
        crew = Crew(ray, workers, self.threads, share)
        self._open.callback(crew.close)
        log.info(f"Waiting for {workers} worker(s), with {self.threads} thread(s) each, on {len(nodes)} node(s).")
        return crew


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


def _paths(text: Text) -> list[str]:
    return [str(Path(file.path).absolute()) for file in text.files]


def _file_sizes(text: Text) -> dict[str, int]:
    streams = [display_name(file.path) for file in text.files if file.path == "-" or not Path(file.path).is_file()]
    streams += [path for path in _paths(text) if path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))]
    if streams or text.sentences is not None:
        raise W2VError(
            f"Ray's workers read the corpus themselves, and cannot see {streams[0] if streams else 'token lists'}. "
            "Write it to files that all nodes can read."
        )
    return {path: Path(path).stat().st_size for path in _paths(text)}
