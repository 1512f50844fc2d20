"""This module trains the classifier's linear part: a support vector machine for each label, against all the others.

It minimises |w|² / 2 + C * sum of max(0, 1 - y * w·x)², by `layers.dual_step` for one text at a time (Hsieh et al.
2008). The kernel takes that step for many labels at once. Labels do not affect each other, so threads share them out,
and the result does not depend on how many there are.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.bags import ROW, Bags
from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import LANES, Row, Tile, add, aligned, lane, splat, totals, zeros
from w2v.jit.tracing import traced
from w2v.support.threads import in_parallel

COST, COST_OF_SEVERAL = 0.7, 0.4  # C. Where a text has several labels, those that it lacks are often missing by chance
EPOCHS = 8
LEAST_WEIGHT = 0.02  # smaller ones are dropped, which is nearly all of them
MOST_LABELS = 80  # that are trained together
BIAS = 0  # the feature that every text has
AHEAD = 8  # rows are fetched early


class Sparse(NamedTuple):
    """This is a sparse matrix. Row r has the columns and values from starts[r] up to starts[r + 1]."""

    starts: Any
    columns: Any
    values: Any


def fit(
    x: Sparse,
    texts: np.ndarray,
    targets: Bags,
    shape: tuple[int, int],
    seed: int,
    threads: int,
    advance: Callable[[float], object],
) -> Sparse:
    """Return the weights, of (features, labels), that these texts of `x` give."""
    features, labels = shape
    blocks = threads * math.ceil(labels / MOST_LABELS / threads)
    width, random = LANES * math.ceil(labels / blocks / LANES), np.random.default_rng(seed)
    orders = [random.permutation(len(texts)) for _ in range(EPOCHS)]
    cost = COST_OF_SEVERAL if np.diff(targets.starts).max() > 1 else COST

    def fitted(first: int) -> tuple[np.ndarray, ...]:
        weights, alphas = aligned(features, width), aligned(len(texts), width)
        for order in orders:
            ascend(order, texts, x, targets, first, weights, alphas, aligned(1, width), 0.5 / cost)
            advance(min(width, labels - first) / labels / EPOCHS)
        own = weights[:, : labels - first]
        rows, columns = np.nonzero((own > LEAST_WEIGHT) | (own < -LEAST_WEIGHT))
        return rows.astype(np.int32), (first + columns).astype(np.uint16), weights[rows, columns].astype(np.float16)

    rows, columns, values = map(
        np.concatenate, zip(*in_parallel(fitted, range(0, labels, width), threads), strict=True)
    )
    order = np.argsort(rows, kind="stable")
    return Sparse(np.append(0, np.bincount(rows, minlength=features).cumsum()), columns[order], values[order])


@traced
def ascend(
    code: Code,
    order: Array,
    texts: Array,
    x: Sparse,
    targets: Bags,
    first: Value,
    weights: Array,
    alphas: Array,
    signs: Array,
    ridge: Value,
) -> None:
    """Take a step for texts[n], for each n of `order`, and for the labels from `first` on. `signs` is room to work."""
    whole = Tile(0, weights.columns // LANES)
    with code.loop(0, order.rows) as turn:
        text, alpha = texts[order[turn]].get(), Row(alphas, order[turn].get())
        start, stop = x.starts[text].get(), x.starts[text + 1].get()
        margins, square = zeros(code, whole.size), code.variable(ridge)
        with code.loop(start, stop) as at:
            Row(weights, x.columns[code.min(at + AHEAD, stop - 1)]).prefetch(whole)
            add(margins, Row(weights, x.columns[at]).load(whole), splat(x.values[at]))
            square.add(x.values[at] * x.values[at])

        for part in Row(signs, 0).parts(whole):
            part.set(splat(code.value(-1.0)))
        with code.loop(targets.starts[text], targets.starts[text + 1]) as at:
            label = targets.entries[at, ROW] - first
            with code.when((label >= 0) & (label < weights.columns)):
                signs[label] = 1.0

        for n in range(whole.size):
            sign, before = Row(signs, 0)[n].get(), alpha[n].get()
            alpha[n].set(code.max(before - (sign * margins[n] - 1 + splat(ridge) * before) / splat(square), 0.0))
            step = (alpha[n] - before) * sign
            has_moved = lane(totals([step * step]), 0) > 0  # most labels are far from most texts
            with code.when(has_moved), code.loop(start, stop) as at:
                Row(weights, x.columns[at])[n].add(splat(x.values[at]) * step)


def margins_of(x: Sparse, texts: np.ndarray, weights: Sparse, labels: int) -> tuple[np.ndarray, np.ndarray]:
    """Return w·x for these texts and each label, and each text's summed squares of the features that have weights."""
    margins, squares = np.zeros((len(texts), labels), np.float32), np.zeros(len(texts), np.float32)
    _multiply(texts, x, weights._replace(values=weights.values.astype(np.float32, copy=False)), margins, squares)
    return margins, squares


@traced
def _multiply(code: Code, texts: Array, x: Sparse, weights: Sparse, margins: Array, squares: Array) -> None:
    with code.loop(0, texts.rows) as n, code.loop(x.starts[texts[n]], x.starts[texts[n] + 1]) as at:
        feature, value = x.columns[at].get(), x.values[at].get()
        with code.when((feature != BIAS) & (weights.starts[feature] < weights.starts[feature + 1])):
            squares[n].add(value * value)
        with code.loop(weights.starts[feature], weights.starts[feature + 1]) as entry:
            margins[n, weights.columns[entry]].add(value * weights.values[entry])
