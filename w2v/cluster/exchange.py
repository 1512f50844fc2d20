"""How the workers merge: each is sent its share of everyone's changes, merges it, and sends the result to all.

This goes on in a thread of its own, while the next round begins. The driver has no part in it.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from w2v.cluster.merging import merged, stiff_direction
from w2v.cluster.replica import Replica

_INLINE = 100_000  # bytes. Ray sends less than this with the call, and more through its object store
Share = Sequence[np.ndarray]  # of w_in, and of w_out
Key = tuple[int, int, str, int]  # the team, the exchange, its step, and the sender


class Broken(Exception):
    """The exchange cannot be finished: a worker is gone."""


class Inbox:
    def __init__(self) -> None:
        self._shares: dict[Key, Share] = {}
        self._missing: set[Key] = set()  # of those that are awaited
        self._changed, self._team = threading.Condition(), 0

    def put(self, key: Key, share: Share) -> None:
        with self._changed:
            if key[0] >= self._team:
                self._shares[key] = share
                self._missing.discard(key)
                if not self._missing:
                    self._changed.notify_all()

    def take(self, keys: Sequence[Key], meanwhile: Callable[[], None] = lambda: None) -> list[Share]:
        with self._changed:
            self._missing = set(keys).difference(self._shares)
            while not self._changed.wait_for(lambda: keys[0][0] < self._team or not self._missing, timeout=1):
                meanwhile()
            if keys[0][0] < self._team:
                raise Broken
            return [self._shares.pop(key) for key in keys]

    def give_up(self, before: int) -> None:
        """On the exchanges of earlier teams."""
        with self._changed:
            self._team = before
            self._shares = {key: share for key, share in self._shares.items() if key[0] >= before}
            self._changed.notify_all()


class Exchange:
    def __init__(self, index: int, inbox: Inbox, replicas: Sequence[Replica], uses: np.ndarray) -> None:
        """`uses` is of the rows of w_out."""
        self._index, self._inbox, self.replicas, self._uses = index, inbox, replicas, uses
        self._directions: list[Any] = [None, None]
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[list[Share]] | None = None
        self.done = self.bytes_sent = 0

    def join(self, ray: Any, peers: Sequence[Any], team: int, done: int) -> None:
        """A team lasts until one of its workers is lost."""
        self._ray, self._peers, self._team, self.done, self._pending = ray, peers, team, done, None
        self._receipts: list[Any] = []

    def begin(self, rows: Sequence[int]) -> None:
        """For the first so many rows of each matrix."""
        self.finish()
        stiff = stiff_direction(self.replicas[1].weights, self._uses, self._directions[0])
        self._directions = [stiff, np.zeros_like(stiff)]
        cuts = [replica.cut(count, len(self._peers)) for replica, count in zip(self.replicas, rows, strict=True)]
        self._pending = self._thread.submit(self._run, list(zip(*cuts, strict=True)), (self._team, self.done))

    def finish(self) -> None:
        if self._pending:
            for replica, shares in zip(self.replicas, zip(*self._pending.result(), strict=True), strict=True):
                replica.take_in(shares)
            self._pending, self.done = None, self.done + 1

    def _run(self, shares: list[Share], name: tuple[int, int]) -> list[Share]:
        changes = self._swap((*name, "changes"), shares, shares)
        own = [
            merged(parts, direction)
            for parts, direction in zip(zip(*changes, strict=True), self._directions, strict=True)
        ]
        stored = self._ray.put(own) if _size(own) > _INLINE else own  # once for all
        return self._swap((*name, "merged"), [own] * len(shares), [stored] * len(shares))

    def _swap(self, step: tuple[int, int, str], shares: Sequence[Share], parcels: Sequence[Any]) -> list[Share]:
        """Send each worker its parcel, and return theirs."""
        count, index = len(self._peers), self._index
        others = [(index + ahead) % count for ahead in range(1, count)]  # so that not all send to one at once
        self._inbox.put((*step, index), shares[index])
        self._receipts = self._receipts[-2 * count :]
        self._receipts += [self._peers[to].receive.remote((*step, index), parcels[to]) for to in others]
        self.bytes_sent += sum(_size(shares[to]) for to in others)
        return self._inbox.take([(*step, sender) for sender in range(count)], self._check_receipts)

    def _check_receipts(self) -> None:
        """A parcel that was lost on its way would be awaited for ever."""
        try:
            self._ray.get(self._ray.wait(self._receipts, num_returns=len(self._receipts), timeout=0)[0])
        except self._ray.exceptions.RayError as error:
            raise Broken from error


def _size(share: Share) -> int:
    return sum(part.nbytes for part in share)
