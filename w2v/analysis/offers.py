"""This module turns each history's chances of the next item into a list of offers, for any way of recommending."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from w2v.analysis import item_knn
from w2v.corpus.sequences import Sequences
from w2v.support.machine import usable_cores
from w2v.support.threads import ahead, one_blas_thread

REPEATING = 0.1  # the share of a log's events that are repeats, from which people are taken to have items again
_MOST_SCORES, _FEWEST_ROWS = 1 << 19, 32  # that a thread works on at once
Lists = tuple[np.ndarray, np.ndarray]  # the items, with -1 where there are too few, and their scores
Chances = Callable[[Sequences], Iterable[np.ndarray]]  # yields a matrix for each way of recommending


class Offering(NamedTuple):
    """This says how many items to offer, and which may be."""

    top: int
    repeats: bool  # whether those that the history has may be
    barred: np.ndarray = np.zeros(0, np.int64)


class Counting(NamedTuple):
    """This is what counting a log tells."""

    counts: np.ndarray
    neighbours: item_knn.Neighbours
    in_order: bool
    repeats: bool

    @classmethod
    def of(cls, log: Sequences, items: int, threads: int, *, in_order: bool) -> "Counting":
        neighbours = item_knn.neighbours_in(log, items, threads, in_order=in_order)
        return cls(np.bincount(log.items, minlength=items), neighbours, in_order, log.share_of_repeats() >= REPEATING)

    @property
    def shares(self) -> np.ndarray:
        """Return each item's share of the events."""
        return self.counts.astype(np.float32) / np.float32(max(self.counts.sum(), 1))

    def by_neighbours(self, histories: Sequences) -> np.ndarray:
        fades = 1 / np.arange(1, 21) if self.in_order else np.ones(100)
        return item_knn.chances(self.neighbours, histories, fades.astype(np.float32))


def offers(
    chances: Chances, histories: Sequences, items: int, offering: Offering, threads: int | None = None
) -> Iterator[list[Lists]]:
    """Yield the best items of a run of histories at a time, by each way of recommending."""

    def offered(rows: np.ndarray) -> list[Lists]:
        some, found = histories.take(rows), []
        had = (slice(0), slice(0)) if offering.repeats else (some.owners(), some.items)
        for scores in chances(some):
            scores[had] = scores[:, offering.barred] = -1
            found.append(item_knn.best_of(scores, min(offering.top, items)))
        return found

    step = max(_FEWEST_ROWS, _MOST_SCORES // items)
    for start in range(0, histories.size, 64 * step):
        runs = np.split(rows := np.arange(start, min(start + 64 * step, histories.size)), range(step, len(rows), step))
        if len(runs) == 1:
            yield offered(rows)
            continue
        with one_blas_thread():
            found = list(ahead(offered, runs, threads or usable_cores(), most=len(runs)))
        yield from found


def all_offers(
    chances: Chances, histories: Sequences, items: int, offering: Offering, threads: int | None = None
) -> list[np.ndarray]:
    """Return the items that all the histories are offered, by each way of recommending."""
    ways = zip(*offers(chances, histories, items, offering, threads), strict=True)
    return [np.concatenate([items for items, _ in runs]) for runs in ways]


def baselines(
    counting: Counting, histories: Sequences, offering: Offering, threads: int | None = None
) -> list[np.ndarray]:
    """Return the offers of the commonest items, and those of item-kNN, whose lists the commonest items fill up."""
    shares = counting.shares

    def chances(some: Sequences) -> Iterator[np.ndarray]:
        yield np.tile(shares, (some.size, 1))
        yield counting.by_neighbours(some) + np.float32(1e-12) * shares

    return all_offers(chances, histories, len(shares), offering, threads)
