"""This module trains the recommender's vectors, a batch at a time: `layers.NextItem` and Adagrad, in compiled code.

    step          formula
    _contexts     h = s / |s|, where s is the sum of the input vectors of the items before, fading with distance
    _candidates   o = w / |w|, for the output vector w of each of the batch's targets, and of some random items
    _errors       g = softmax(SCALE * o·h + bias + correction) - target
    _step         Adagrad, with one sum of squares for each row

Each time, a random share of a context is dropped. Threads race, as in word2vec.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from w2v.jit.code import Array, Code, Value, random_bits
from w2v.jit.simd import (
    LANES,
    REGISTERS,
    Row,
    Tile,
    add,
    add_row,
    aligned,
    along_rows,
    clear_row,
    dot,
    exp,
    lane,
    scale_row,
    splat,
    store,
    totals,
    zeros,
)
from w2v.jit.tracing import traced

SCALE = 8.0
BATCH = 64  # examples, whose targets are each other's negatives
_ROWS = 4  # of a product, that are worked out together


class Table(NamedTuple):
    """A table is a matrix or a list of numbers, with the sum of each row's squared gradients."""

    rows: Any
    squares: Any


class Weights(NamedTuple):
    inputs: Table
    outputs: Table
    biases: Table


class Events(NamedTuple):
    items: Any
    places: Any  # how many items come before each in its sequence
    fades: Any  # the weight of the item just before a target, of the one before that, and so on
    corrections: Any  # for each item, minus the log of how often it is a candidate


class Steps(NamedTuple):
    rate: Any
    bias_rate: Any
    dropped: Any  # of a context's items, in 1,024
    seed: Any


class Units(NamedTuple):
    """These are vectors that were scaled to length 1, with their lengths before, and their gradients."""

    rows: Any
    lengths: Any
    gradients: Any

    @classmethod
    def of(cls, count: int, dim: int) -> "Units":
        return cls(aligned(count, dim), np.zeros(count, np.float32), aligned(count, dim))


class Scratch(NamedTuple):
    h: Units
    o: Units
    h_transposed: Any
    errors: Any  # (candidates, BATCH)

    @classmethod
    def of(cls, candidates: int, dim: int) -> "Scratch":
        h = Units.of(BATCH, dim)
        return cls(h, Units.of(candidates, dim), aligned(h.rows.shape[1], BATCH), aligned(candidates, BATCH))


@traced
def descend(
    code: Code, targets: Array, candidates: Array, events: Events, w: Weights, s: Scratch, steps: Steps
) -> None:
    """Take a step for each row of `targets`, which are events. A row of `candidates` starts with their items."""

    def each_before(target: Value, write: Callable[[Value, Value], None]) -> None:
        with code.loop(0, code.min(events.fades.rows, events.places[target])) as back:
            is_kept = random_bits(steps.seed, target * 1024 + back) & 1023 >= steps.dropped
            with code.when(is_kept | (events.places[target] == 1)):
                write(events.items[target - 1 - back].get(), events.fades[back].get())

    with code.loop(0, targets.rows) as batch:
        with code.loop(0, BATCH) as n:
            clear_row(code, h := Row(s.h.rows, n))
            each_before(targets[batch, n].get(), lambda item, fade: add_row(code, h, Row(w.inputs.rows, item), fade))
            _normalize(code, s.h, n)
            with code.loop(0, s.h.rows.columns) as d:
                s.h_transposed[d, n] = s.h.rows[n, d]
        with code.loop(0, candidates.columns) as k:
            clear_row(code, Row(s.o.rows, k))
            add_row(code, Row(s.o.rows, k), Row(w.outputs.rows, candidates[batch, k]), code.value(1.0))
            _normalize(code, s.o, k)

        _multiply(code, s.errors, lambda k, d: s.o.rows[k, d], s.h_transposed)
        _errors(
            code, s.errors, lambda k: w.biases.rows[candidates[batch, k]] + events.corrections[candidates[batch, k]]
        )
        _multiply(code, s.o.gradients, lambda k, n: s.errors[k, n], s.h.rows)
        _multiply(code, s.h.gradients, lambda n, k: s.errors[k, n], s.o.rows)

        with code.loop(0, candidates.columns) as k:
            item = candidates[batch, k].get()
            _stepper(code, s.o, k, w.outputs, steps)(item, code.value(1.0))
            error = lane(totals([sum(Row(s.errors, k).load(Tile(0, BATCH // LANES)))]), 0)  # type: ignore[list-item]
            w.biases.squares[item].add(error * error)
            w.biases.rows[item].add(-1 * steps.bias_rate * error / code.sqrt(w.biases.squares[item]))
        with code.loop(0, BATCH) as n:
            each_before(targets[batch, n].get(), _stepper(code, s.h, n, w.inputs, steps))


def _normalize(code: Code, units: Units, at: Value) -> None:
    row = Row(units.rows, at)
    units.lengths[at] = code.max(code.sqrt(dot(code, row, row)), 1e-6)
    scale_row(code, row, 1 / units.lengths[at])


def _multiply(code: Code, product: Array, left: Callable[[Value, Value], Value], right: Array) -> None:
    """Write the product of two matrices, a tile at a time, which stays in registers. left(i, j) reads the first."""

    def write(tile: Tile) -> None:
        with code.loop(0, product.rows, _ROWS) as first:
            sums = [zeros(code, tile.size) for _ in range(_ROWS)]
            with code.loop(0, right.rows) as j:
                values = Row(right, j).load(tile)
                for n, row in enumerate(sums):
                    add(row, values, splat(left(first + n, j)))
            for n, row in enumerate(sums):
                store(Row(product, first + n).parts(tile), row)

    along_rows(code, product, REGISTERS // 2 // _ROWS, write)


def _errors(code: Code, cosines: Array, offset_of: Callable[[Value], Value]) -> None:
    """Replace the cosines by the softmax of each column's scores, less 1 for the column's own target."""
    whole = Tile(0, BATCH // LANES)
    sums = zeros(code, whole.size)
    with code.loop(0, cosines.rows) as k:
        parts, offset = Row(cosines, k).parts(whole), splat(offset_of(k))
        store(parts, [exp(code, SCALE * part + offset) for part in parts])
        add(sums, parts)
    inverses = [1 / total for total in sums]
    with code.loop(0, cosines.rows) as k:
        parts = Row(cosines, k).parts(whole)
        store(parts, [part * inverse for part, inverse in zip(parts, inverses, strict=True)])
    with code.loop(0, BATCH) as n:
        cosines[n, n].add(-1.0)


def _stepper(code: Code, units: Units, at: Value, table: Table, steps: Steps) -> Callable[[Value, Value], None]:
    """Take a gradient back through the scaling to length 1. Return what steps a row that had a weight in the sum."""
    row, gradient = Row(units.rows, at), Row(units.gradients, at)
    add_row(code, gradient, row, -1 * dot(code, gradient, row))
    scale_row(code, gradient, SCALE / units.lengths[at])
    square = dot(code, gradient, gradient)

    def step(item: Value, weight: Value) -> None:
        table.squares[item].add(weight * weight * square)
        add_row(code, Row(table.rows, item), gradient, -1 * steps.rate * weight / code.sqrt(table.squares[item]))

    return step
