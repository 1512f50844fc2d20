"""This module tunes word vectors for search: a span of a stretch must find the rest of it, among the others of a batch.

step                 layer                     formula
weighted_sums        WeightedMean.forward      h = s / |s|, for each span and each rest
_gradient            SoftmaxWithLoss           span i scores rest j by h[i]·h[j] / TEMPERATURE. Its own is the target
_descend             WeightedMean.backward     each word's row gets the gradients of its texts, by `adagrad`
"""

from collections.abc import Callable

import numpy as np

from w2v.corpus.bags import COUNT, ROW, Bags, bags_of
from w2v.corpus.id_file import END
from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import Row, aligned, lane, splat, totals, zeros
from w2v.jit.tracing import traced
from w2v.layers import SoftmaxWithLoss
from w2v.query.means import weighted_sums

BATCH = 256  # stretches
SPANS = 4, 24  # words, from the one up to the other
MOST_REST = 300  # words on each side of a span. A long document changes its subject
TEMPERATURE, RATE = 0.15, 0.2
STEPS, MOST_STEPS = 150, 2000
WORDS_FOR_A_STEP = 20_000  # in a large collection
FIRST_SQUARES = 1e-12


def contrast(
    table: np.ndarray,
    weights: np.ndarray,
    rows_of: Callable[[int, int], np.ndarray],
    lengths: np.ndarray,
    seed: int,
    advance: Callable[[float], object],
) -> None:
    """Change the aligned `table` in place. `rows_of` reads a part of the texts, with an END after each."""
    random, usable = np.random.default_rng(seed), np.flatnonzero(lengths >= 2)
    if len(usable) < 2:
        return
    starts, size = np.cumsum(lengths + 1, dtype=np.int64) - lengths - 1, min(BATCH, len(usable))
    steps, learner = int(np.clip(starts[-1] // WORDS_FOR_A_STEP, STEPS, MOST_STEPS)), Learner(table, weights)
    end = np.array([END], np.int32)
    for _ in range(steps):
        chosen = usable[random.choice(len(usable), size, replace=False)]
        sizes = np.minimum(random.integers(*SPANS, size), lengths[chosen] // 2)
        firsts = random.integers(lengths[chosen] - sizes + 1)
        lows, highs = np.maximum(firsts - MOST_REST, 0), np.minimum(firsts + sizes + MOST_REST, lengths[chosen])
        spans, rests = [], []
        for start, low, first, last, high in np.stack(
            [starts[chosen], lows, firsts, firsts + sizes, highs], 1
        ).tolist():
            rows = rows_of(start + low, start + high)
            spans += [rows[first - low : last - low], end]
            rests += [rows[: first - low], rows[last - low :], end]
        learner.step(bags_of(np.concatenate(spans + rests), len(table)))
        advance(1 / steps)


class Learner:
    def __init__(self, table: np.ndarray, weights: np.ndarray) -> None:
        self._table, self._weights = table, weights
        self._squares = np.full(len(table), FIRST_SQUARES, np.float32)
        self._heads = np.full(len(table), -1, np.int32)

    def step(self, bags: Bags) -> None:
        """Take one step. The first half of the bags are spans, and the second half their rests."""
        gradient = aligned(bags.size + 1, self._table.shape[1])  # its last row is room to work in
        gradient[:-1] = _gradient(weighted_sums(bags, self._weights, self._table))
        links = np.empty((len(bags.entries), 2), np.int32)
        _descend(bags, self._weights, gradient, self._heads, links, self._table, self._squares, RATE)


def _gradient(sums: np.ndarray) -> np.ndarray:
    """Return the loss's gradient by each text's sum, less the factor 1 / TEMPERATURE, which Adagrad would undo."""
    lengths = np.linalg.norm(sums, axis=1, keepdims=True)
    lengths[lengths == 0] = np.inf
    h, loss = sums / lengths, SoftmaxWithLoss()
    spans, rests = np.split(h, 2)
    loss.forward(spans @ rests.T / np.float32(TEMPERATURE), np.eye(len(spans), dtype=np.float32))
    errors = loss.backward()
    dh = np.concatenate([errors @ rests, errors.T @ spans])
    return (dh - h * (dh * h).sum(axis=1, keepdims=True)) / lengths


@traced
def _descend(
    code: Code,
    bags: Bags,
    weights: Array,
    gradient: Array,
    heads: Array,
    links: Array,
    table: Array,
    squares: Array,
    rate: Value,
) -> None:
    """Change each row once, by all of its entries, which are chained from heads[row]. `heads` is left at -1."""
    (starts, entries), (before, text_of) = bags, range(2)
    with code.loop(0, starts.rows - 1) as text, code.loop(starts[text], starts[text + 1]) as at:
        links[at, before], links[at, text_of] = heads[entries[at, ROW]], text
        heads[entries[at, ROW]] = at
    total = Row(gradient, gradient.rows - 1)
    with code.loop(0, entries.rows) as first, code.when(heads[entries[first, ROW]] >= 0):
        row = entries[first, ROW].get()
        entry, target = code.variable(heads[row]), Row(table, row)
        with code.as_long_as(lambda: entry >= 0):
            share, part = splat(weights[row] * code.sqrt(entries[entry, COUNT])), Row(gradient, links[entry, text_of])
            with code.loop(0, total.width) as d:
                target[d].prefetch()
                total[d].add(share * part[d])
            entry.set(links[entry, before])
        heads[row] = -1
        (square,) = zeros(code, 1)
        with code.loop(0, total.width) as d:
            square.add(total[d] * total[d])
        squares[row].add(lane(totals([square]), 0))
        step = splat(rate / code.sqrt(squares[row]))
        with code.loop(0, total.width) as d:
            target[d].set(target[d] - step * total[d])
            total[d].set(0)
