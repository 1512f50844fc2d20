"""How the workers merge: each is sent its share of everyone's changes, merges it, and answers with the result.

This goes on in a thread of its own, while the next round begins. The driver has no part in it.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from w2v.engines.task import Task
from w2v.training.ray.merging import merged, row_gains, stiff_direction
from w2v.training.ray.messages import Share, bytes_on_the_wire, joined, send
from w2v.training.ray.plan import row_uses
from w2v.training.ray.replica import Replica

Name = tuple[int, int]  # of an exchange: its team, and how many came before it


class Broken(Exception):
    """The exchange cannot be finished: a worker is gone."""


class Request(NamedTuple):
    changes: Share
    answer: "Future[Share]"


class Inbox:
    """The changes that a worker has been asked to merge."""

    def __init__(self) -> None:
        self._requests: dict[Name, dict[int, Request]] = {}
        self._changed, self._team, self._workers = threading.Condition(), 0, 0

    def put(self, name: Name, sender: int, changes: Share) -> "Future[Share]":
        with self._changed:
            if name[0] < self._team:
                raise Broken
            requests = self._requests.setdefault(name, {})
            requests[sender] = Request(changes, Future())
            if len(requests) == self._workers:
                self._changed.notify_all()
            return requests[sender].answer

    def take(self, name: Name, workers: int, meanwhile: Callable[[], object] = lambda: None) -> list[Request]:
        """Wait for every worker's."""
        with self._changed:
            self._workers = workers
            while name[0] >= self._team and len(self._requests.get(name, ())) < workers:
                if not self._changed.wait(timeout=1):
                    meanwhile()
            if name[0] < self._team:
                raise Broken
            requests = self._requests.pop(name)
            return [requests[sender] for sender in range(workers)]

    def give_up(self, before: int) -> None:
        """On the exchanges of earlier teams."""
        with self._changed:
            self._team = before
            for name in [name for name in self._requests if name[0] < before]:
                for request in self._requests.pop(name).values():
                    request.answer.set_exception(Broken())
            self._changed.notify_all()


class Exchange:
    def __init__(self, index: int, inbox: Inbox, replicas: Sequence[Replica], task: Task) -> None:
        self._index, self._inbox, self.replicas, self._uses = index, inbox, replicas, row_uses(task)[-1]
        self._gains = row_gains(task.counts * task.keep * task.settings.epochs)
        self._stiff: Any = None
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[list[Share]] | None = None
        self.peers: Sequence[Any] = ()
        self.done = self.bytes_sent = 0

    def join(self, ray: Any, peers: Sequence[Any], team: int, done: int) -> None:
        """A team lasts until one of its workers is lost."""
        self._ray, self.peers, self._team, self.done, self._pending = ray, peers, team, done, None

    def begin(self, rows: Sequence[np.ndarray]) -> None:
        """For these rows of each matrix."""
        self.finish()
        self._stiff = stiff_direction(self.replicas[-1].weights, self._uses, self._stiff)
        cuts = [replica.cut(due, len(self.peers)) for replica, due in zip(self.replicas, rows, strict=True)]
        gains = [self._gains[np.array_split(due, len(self.peers))[self._index]] for due in rows]
        self._pending = self._thread.submit(self._run, list(zip(*cuts, strict=True)), gains, (self._team, self.done))

    def finish(self) -> None:
        if self._pending:
            for replica, shares in zip(self.replicas, zip(*self._pending.result(), strict=True), strict=True):
                replica.take_in(shares)
            self._pending, self.done = None, self.done + 1

    def _run(self, shares: list[Share], gains: list[np.ndarray], name: Name) -> list[Share]:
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
        merged_share = list(map(merged, by_matrix, gains, (self._stiff, np.zeros_like(self._stiff))))
        for request in requests:
            request.answer.set_result(merged_share)
        self.bytes_sent += sum(bytes_on_the_wire(shares[to]) + bytes_on_the_wire(merged_share) for to in others)
        answers = {index: merged_share} | {to: joined(self._get(pieces)) for to, pieces in calls.items()}
        return [answers[owner] for owner in range(count)]

    def _get(self, calls: list[Any]) -> list[Any]:
        try:
            return list(self._ray.get(calls))
        except self._ray.exceptions.RayError as error:
            raise Broken from error
