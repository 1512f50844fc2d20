"""Item-kNN offers the items that have often come close to those of a history. It only counts, and is hard to beat."""

from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.sequences import Sequences
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced
from w2v.support.threads import in_parallel

NEAREST = 100  # items that are kept for each
SHRINK = 10  # is added to each item's total, so that one chance meeting of two rare items counts for little
MOST_INSERTED = 256  # of a list's items. A longer list is sorted
_RUN = 1 << 12  # items


class Neighbours(NamedTuple):
    """Item i has the neighbours and weights from starts[i] up to starts[i + 1]."""

    starts: Any
    items: Any
    weights: Any


def neighbours_in(log: Sequences, items: int, threads: int, *, in_order: bool) -> Neighbours:
    """Count which items come close together, and divide by a power of both items' totals.

    In order, an item counts for more if it is nearer, and for twice as much if it comes after.
    """
    after = np.arange(1, 11) ** -0.5 if in_order else np.ones(25)
    window = np.concatenate([after[::-1] * (0.5 if in_order else 1), [0], after]).astype(np.float32)
    before, behind = log.places(), (log.lengths.repeat(log.lengths) - log.places() - 1).astype(np.int32)
    sums, reach = np.append(0, window.cumsum()), len(after)
    totals = np.bincount(
        log.items, sums[reach + 1 + behind.clip(0, reach)] - sums[reach - before.clip(0, reach)], items
    )
    scales = ((totals + SHRINK) ** -0.25).astype(np.float32)
    events = Sequences(
        np.append(0, np.bincount(log.items, minlength=items).cumsum()), np.argsort(log.items, kind="stable")
    )

    def counted(first: int) -> tuple[np.ndarray, ...]:
        best = _Best.of(min(_RUN, items - first), NEAREST)
        scratch = np.zeros(items, np.float32), np.empty(items + 1, np.int32)
        _count(first, events, log.items, before, behind, window, scales, *scratch, best)
        is_there = best.scores > 0
        weights = best.scores * scales[first : first + _RUN, None] ** 2
        return is_there.sum(axis=1), best.items[is_there], weights[is_there]

    sizes, near, weights = map(np.concatenate, zip(*in_parallel(counted, range(0, items, _RUN), threads), strict=True))
    return Neighbours(np.append(0, sizes.cumsum()), near, weights)


def chances(neighbours: Neighbours, histories: Sequences, fades: np.ndarray) -> np.ndarray:
    """Return each history's chance of each item, or zeros. fades[n] weighs the item that is n before its last."""
    found = np.zeros((histories.size, len(neighbours.starts) - 1), np.float32)
    _add_up(histories, fades, neighbours, found.ravel())
    found *= found
    found /= found.sum(axis=1, keepdims=True).clip(1e-30)
    return found


def best_of(scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the columns and values of each row's `top` highest scores. A negative one is left out, as column -1."""
    if top > MOST_INSERTED:
        columns = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        values = np.take_along_axis(scores, columns, axis=1)
        return np.where(values < 0, -1, columns), values
    best = _Best.of(len(scores), top)
    _choose(scores.ravel(), scores.shape[1], best)
    return best


class _Best(NamedTuple):
    """These are the best items so far of each row, best first."""

    items: Any
    scores: Any

    @classmethod
    def of(cls, rows: int, top: int) -> "_Best":
        return cls(np.full((rows, top), -1, np.int32), np.full((rows, top), -1e-30, np.float32))

    def insert(self, code: Code, row: Value, item: Value, score: Value) -> None:
        """Write the code that puts an item in its place, if it has one. A tie goes to the earlier item."""
        with code.when(score > self.scores[row, self.scores.columns - 1]):
            at = code.variable(self.scores.columns - 1)
            with code.as_long_as(lambda: (at > 0) & (score > self.scores[row, code.max(at - 1, 0)])):
                self.items[row, at], self.scores[row, at] = self.items[row, at - 1], self.scores[row, at - 1]
                at.add(-1)
            self.items[row, at], self.scores[row, at] = item, score


@traced
def _count(
    code: Code,
    first: Value,
    events: Sequences,
    items: Array,
    before: Array,
    behind: Array,
    window: Array,
    scales: Array,
    sums: Array,
    met: Array,
    best: _Best,
) -> None:
    """Find the nearest of the items from `first` on. `events` has each item's places, and `sums` is left all zero."""
    reach = window.rows // 2
    with code.loop(0, best.items.rows) as row:
        item, size = first + row, code.variable(0)
        with code.loop(events.starts[item], events.starts[item + 1]) as event:
            at = events.items[event].get()
            with code.loop(at - code.min(reach, before[at]), at + code.min(reach, behind[at]) + 1) as near:
                met[size] = other = items[near].get()
                with code.when(other != item):
                    size.add(sums[other] == 0)
                    sums[other].add(window[near - at + reach])
        with code.loop(0, size) as n:
            other = met[n].get()
            best.insert(code, row, other, sums[other] * scales[other])
            sums[other] = 0.0


@traced
def _add_up(code: Code, histories: Sequences, fades: Array, neighbours: Neighbours, scores: Array) -> None:
    with code.loop(0, histories.starts.rows - 1) as row:
        first, stop = row * (neighbours.starts.rows - 1), histories.starts[row + 1].get()
        with code.loop(0, code.min(fades.rows, stop - histories.starts[row])) as back:
            item = histories.items[stop - 1 - back].get()
            with code.loop(neighbours.starts[item], neighbours.starts[item + 1]) as at:
                scores[first + neighbours.items[at]].add(fades[back] * neighbours.weights[at])


@traced
def _choose(code: Code, scores: Array, width: Value, best: _Best) -> None:
    with code.loop(0, best.items.rows) as row, code.loop(0, width) as item:
        best.insert(code, row, item, scores[row * width + item].get())
