"""This module decides when the workers exchange which rows, and carries the exchange out.

Each worker is sent its share of everyone's changes, merges it, and answers with the result. This goes on in a thread
of its own, while the next round begins. The driver has no part in it.
"""

import math
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from w2v.engines.task import Task
from w2v.training.ray.merging import Replica, merge_changes, row_bytes, row_gains, stiff_direction

# The plan: common rows are merged in every round, and rarer ones ever more seldom
#
# Each round merges about as many rows as any other, so the network's load is steady, and the buffers are small.

WARM_UP = 1.5  # round r of R ends at (r/R) to this power of the run
TICKS = 32  # for each round, on average: a checkpoint's position counts these
SHORTEST_ROUND, LONGEST_ROUND = 2048, 50_000_000  # words, for one worker. A run can stop only between rounds
ROW_GROUP = 32  # neighbouring rows that are merged together
ALWAYS = 6  # groups that are merged in every round
FEWEST_MERGES = 3  # of any row, before the last round
# A run that is long for its vocabulary may send more: so much for each word trained, up to so many times all rows.
# Tied weights are merged as often as two matrices would be, so they send half of that.
BYTES_PER_WORD, MOST_MERGES = 5, 64


class MergePlan(NamedTuple):
    """A plan says when each round ends, and which rows are merged then."""

    edges: list[int]  # the ticks at which rounds end, after a 0
    size: int  # of the vocabulary
    rates: np.ndarray  # (matrices, groups): in what share of the rounds each group of rows is merged

    def rows(self, number: int) -> list[np.ndarray]:
        """Return the rows of each matrix that are due after this round, counted from 1. After the last, all are."""
        if number == len(self.edges) - 1:
            return [np.arange(self.size)] * len(self.rates)
        phases = np.arange(self.rates.shape[1]) * (math.sqrt(5) - 1) / 2  # spread evenly, over any run of groups
        is_due = (phases + number * self.rates) % 1 < self.rates
        rows = [(np.flatnonzero(due)[:, None] * ROW_GROUP + np.arange(ROW_GROUP)).ravel() for due in is_due]
        return [due[due < self.size] for due in rows]


def rounds_for(task: Task, workers: int) -> int:
    """Choose the number of rounds. More workers drift apart sooner, but over about 500 rounds do not help."""
    words = _words_of_a_worker(task, workers)
    return max(
        min(8 * workers**2, 48 * workers, 512, int(words / SHORTEST_ROUND)),
        8,
        task.settings.epochs,
        math.ceil(words / LONGEST_ROUND),
    )


def ticks_per_epoch(rounds: int, epochs: int) -> int:
    return TICKS * math.ceil(rounds / epochs)


def make_plan(task: Task, workers: int, rounds: int) -> MergePlan:
    """Plan as many merges as a budget of traffic allows, and share them out by how often each row is used."""
    size, s = len(task.counts), task.settings
    edges = round_edges(rounds, s.epochs, ticks_per_epoch(rounds, s.epochs))
    uses = np.maximum.reduceat(np.array(row_uses(task)), np.arange(0, size, ROW_GROUP), axis=1)
    before_last, budget = len(edges) - 2, _mean_merges(task, workers) - 1

    def rates(scale: float) -> np.ndarray:
        found = np.minimum(np.maximum(uses * scale, FEWEST_MERGES / before_last), 1)
        found[:, :ALWAYS] = 1
        return found

    low, high = -10.0, 45.0  # the logarithm of the scale
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (low, middle) if rates(math.exp(middle)).mean() * before_last > budget else (middle, high)
    return MergePlan(edges, size, rates(math.exp(low)))


def row_uses(task: Task) -> tuple[np.ndarray, ...]:
    """Return how much each row of each matrix is used, per word of the corpus. A negative counts less than a target."""
    as_output = task.kept_shares + task.settings.negatives / 4 * task.noise * task.kept_shares.sum()
    return (as_output,) if task.settings.tied else (task.kept_shares, as_output)


def round_edges(rounds: int, epochs: int, per_epoch: int) -> list[int]:
    """Return the ticks at which rounds end, among them every epoch's end. Early rounds are short: weights move most."""
    edges: set[int] = set()
    for before, after in pairwise(np.linspace(0, 1, epochs + 1) ** (1 / WARM_UP)):
        done = np.linspace(before, after, max(1, round(rounds * (after - before))) + 1) ** WARM_UP
        edges.update(np.rint(done * epochs * per_epoch).astype(int).tolist())
    return sorted(edges)


def _mean_merges(task: Task, workers: int) -> float:
    """Return how often the average row is merged in a run. Each time it goes to its owner and comes back."""
    size = len(task.counts)
    affordable = BYTES_PER_WORD * _words_of_a_worker(task, workers) / (4 * size * row_bytes(task.settings.dim))
    needed = min(0.6 * workers**2, 14.6 * workers**0.42) * workers / max(workers - 1, 1)
    return max(needed, min(affordable, MOST_MERGES * max(1, 10_000 / size)))


def _words_of_a_worker(task: Task, workers: int) -> float:
    return int(task.counts.sum()) * task.settings.epochs / workers


# Messages: how a share of the changes goes to another worker, and its answer comes back
#
# Ray puts an object of up to 100 KB into the call itself, and a larger one into its object store. From another node's
# store, an object takes several more messages to fetch. So a medium share is cut into pieces that go with the call.

Share = Sequence[np.ndarray]  # of w_in, and of w_out unless they are tied
MESSAGE_BYTES = 95_000  # the most that goes with a call
STORED = 1_000_000  # bytes of a share that goes whole through the store
ENVELOPE, STORED_ENVELOPE = 800, 4500  # bytes that Ray adds to each, as measured between nodes


def send(peer: Any, *heading: Any, share: Share) -> list[Any]:
    """Ask a worker to merge a share. Return references to the pieces of its answer, which has the same shape."""
    pieces = split_share(share)
    answer = peer.merge.options(num_returns=len(pieces)).remote(*heading, *pieces)
    return answer if len(pieces) > 1 else [answer]


def split_share(share: Share) -> list[Share]:
    count = _count_pieces(share)
    return list(zip(*(np.array_split(part, count) for part in share), strict=True))


def join_pieces(pieces: Sequence[Share]) -> Share:
    return pieces[0] if len(pieces) == 1 else [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def bytes_on_the_wire(share: Share) -> int:
    return _size(share) + (STORED_ENVELOPE if _size(share) >= STORED else ENVELOPE * _count_pieces(share))


def _count_pieces(share: Share) -> int:
    return 1 if _size(share) >= STORED else max(1, math.ceil(_size(share) / MESSAGE_BYTES))


def _size(share: Share) -> int:
    return sum(part.nbytes for part in share)


# The exchange

ExchangeId = tuple[int, int]  # the team, and how many exchanges came before


class ExchangeBroken(Exception):
    """The exchange cannot be finished: a worker is gone."""


class Request(NamedTuple):
    changes: Share
    answer: "Future[Share]"


class Inbox:
    """An inbox holds the changes that a worker has been asked to merge."""

    def __init__(self) -> None:
        self._requests: dict[ExchangeId, dict[int, Request]] = {}
        self._changed, self._team, self._workers = threading.Condition(), 0, 0

    def put(self, name: ExchangeId, sender: int, changes: Share) -> "Future[Share]":
        """Add one worker's changes, and return a future of the merged share."""
        with self._changed:
            if name[0] < self._team:
                raise ExchangeBroken
            requests = self._requests.setdefault(name, {})
            requests[sender] = Request(changes, Future())
            if len(requests) == self._workers:
                self._changed.notify_all()
            return requests[sender].answer

    def take(self, name: ExchangeId, workers: int, meanwhile: Callable[[], object] = lambda: None) -> list[Request]:
        """Wait for every worker's request, and return them in order. `meanwhile` is called once a second."""
        with self._changed:
            self._workers = workers
            while name[0] >= self._team and len(self._requests.get(name, ())) < workers:
                if not self._changed.wait(timeout=1):
                    meanwhile()
            if name[0] < self._team:
                raise ExchangeBroken
            requests = self._requests.pop(name)
            return [requests[sender] for sender in range(workers)]

    def give_up(self, before: int) -> None:
        """Break off the exchanges of all teams before this one."""
        with self._changed:
            self._team = before
            for name in [name for name in self._requests if name[0] < before]:
                for request in self._requests.pop(name).values():
                    request.answer.set_exception(ExchangeBroken())
            self._changed.notify_all()


class Exchange:
    """This is one worker's side of the exchanges. At most one is under way at a time."""

    def __init__(self, index: int, inbox: Inbox, replicas: Sequence[Replica], task: Task) -> None:
        self._index, self._inbox, self.replicas, self._uses = index, inbox, replicas, row_uses(task)[-1]
        self._gains = row_gains(task.counts * task.keep * task.settings.epochs)
        self._stiff: Any = None
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[list[Share]] | None = None
        self.peers: Sequence[Any] = ()
        self.done = self.bytes_sent = 0

    def join(self, ray: Any, peers: Sequence[Any], team: int, done: int) -> None:
        """Become part of a team, which lasts until one of its workers is lost."""
        self._ray, self.peers, self._team, self.done, self._pending = ray, peers, team, done, None

    def begin(self, rows: Sequence[np.ndarray]) -> None:
        """Start to exchange these rows of each matrix, in the background."""
        self.finish()
        self._stiff = stiff_direction(self.replicas[-1].weights, self._uses, self._stiff)
        packed = [replica.pack_changes(due, len(self.peers)) for replica, due in zip(self.replicas, rows, strict=True)]
        gains = [self._gains[np.array_split(due, len(self.peers))[self._index]] for due in rows]
        self._pending = self._thread.submit(self._run, list(zip(*packed, strict=True)), gains, (self._team, self.done))

    def finish(self) -> None:
        """Wait for the exchange that is under way, if there is one, and apply its result."""
        if self._pending:
            for replica, shares in zip(self.replicas, zip(*self._pending.result(), strict=True), strict=True):
                replica.apply_merged(shares)
            self._pending, self.done = None, self.done + 1

    def _run(self, shares: list[Share], gains: list[np.ndarray], name: ExchangeId) -> list[Share]:
        """Send each peer its share, merge this worker's own, and return all the merged shares."""
        count, index = len(self.peers), self._index
        others = [(index + ahead) % count for ahead in range(1, count)]  # so that not all send to one at once
        self._inbox.put(name, index, shares[index])
        calls = {to: send(self.peers[to], name, index, share=shares[to]) for to in others}
        firsts = [pieces[0] for pieces in calls.values()]
        # A call that failed on its way would leave the changes to be awaited for ever.
        requests = self._inbox.take(
            name, count, lambda: self._get(self._ray.wait(firsts, num_returns=count - 1, timeout=0)[0])
        )
        by_matrix = zip(*(request.changes for request in requests), strict=True)
        merged_share = list(map(merge_changes, by_matrix, gains, (self._stiff, np.zeros_like(self._stiff))))
        for request in requests:
            request.answer.set_result(merged_share)
        self.bytes_sent += sum(bytes_on_the_wire(shares[to]) + bytes_on_the_wire(merged_share) for to in others)
        answers = {index: merged_share} | {to: join_pieces(self._get(pieces)) for to, pieces in calls.items()}
        return [answers[owner] for owner in range(count)]

    def _get(self, calls: list[Any]) -> list[Any]:
        try:
            return list(self._ray.get(calls))
        except self._ray.exceptions.RayError as error:
            raise ExchangeBroken from error
