"""This module trains the deep part, one text at a time: `layers.py`, in compiled code.

    step          layer                    formula
    _mean         WeightedMean.forward     h = s / |s|, where s is the weighted sum of the features' rows
    _scores       SoftmaxWithLoss          g = softmax(SCALE * outputs·h + biases) - target
    _step_back    WeightedMean.backward    `adagrad`, on each label's output and bias and on each feature's row

Each time, a random share of a text's features is dropped, so that no label comes to rest on a few of them.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.bags import COUNT, ROW, Bags
from w2v.jit.code import F32, Array, Code, Value, random_bits
from w2v.jit.simd import (
    LANES,
    Row,
    Tile,
    add_row,
    aligned,
    clear_row,
    dot,
    exp,
    lane,
    largest,
    scale_row,
    totals,
    zeros,
)
from w2v.jit.tracing import traced

SCALE = 20.0
LEAST_ERROR = 1e-4  # a label with less takes no step, which is most of them if there are many
AHEAD = 6  # rows are fetched early


class Weights(NamedTuple):
    """Each matrix has the sums of its rows' squared gradients beside it."""

    table: Any
    table_squares: Any
    outputs: Any
    output_squares: Any
    biases: Any
    bias_squares: Any


class Steps(NamedTuple):
    rate: Any
    bias_rate: Any
    dropped: Any  # of the features, in 1,024
    seed: Any


class Scratch(NamedTuple):
    rows: Any  # h and dh
    errors: Any  # (1, labels)

    @classmethod
    def of(cls, dim: int, labels: int) -> "Scratch":
        return cls(aligned(2, dim), aligned(1, labels))


@traced
def descend(
    code: Code, texts: Array, bags: Bags, targets: Bags, values: Array, w: Weights, scratch: Scratch, steps: Steps
) -> None:
    """Take a step for each text. `values` has each feature's own weight, and `targets` each text's labels."""
    with code.loop(0, texts.rows) as turn:
        text = texts[turn].get()
        features = _Features(code, bags, text, values, w.table, steps)
        length = _mean(code, features, scratch)
        with code.when(length > 0):
            _scores(code, targets, text, w, scratch)
            _step_back(code, features, length, w, scratch, steps)


class _Features:
    """These are the features of one text that are not dropped."""

    def __init__(self, code: Code, bags: Bags, text: Value, values: Array, table: Array, steps: Steps) -> None:
        self._code, self._bags, self._text = code, bags, text
        self._values, self._table, self._steps = values, table, steps

    def each(self, write: Any, *, fetch: bool = False) -> None:
        code, (starts, entries) = self._code, self._bags
        with code.loop(starts[self._text], starts[self._text + 1]) as at:
            if fetch:
                soon = Row(self._table, entries[code.min(at + AHEAD, entries.rows - 1), ROW])
                soon.prefetch(Tile(0, soon.width))
            with code.when(random_bits(self._steps.seed, at) & 1023 >= self._steps.dropped):
                feature = entries[at, ROW].get()
                write(feature, Row(self._table, feature), self._values[feature] * code.sqrt(entries[at, COUNT]))


def _mean(code: Code, features: _Features, scratch: Scratch) -> Value:
    """Write h, and return |s|."""
    h, dh = Row(scratch.rows, 0), Row(scratch.rows, 1)
    clear_row(code, h)
    clear_row(code, dh)
    features.each(lambda _, row, value: add_row(code, h, row, value), fetch=True)
    length = code.sqrt(dot(code, h, h))
    scale_row(code, h, 1 / code.max(length, 1e-20))
    return length


def _scores(code: Code, targets: Bags, text: Value, w: Weights, scratch: Scratch) -> None:
    h, errors, labels = Row(scratch.rows, 0), scratch.errors, w.outputs.rows
    with code.loop(0, errors.columns) as label:
        errors[label] = -1e30  # which stays in the padding
        with code.when(label < labels):
            errors[label] = SCALE * dot(code, Row(w.outputs, label), h) + w.biases[label]
    row, (total,) = Row(errors, 0), zeros(code, 1)
    most = code.variable(row[0])
    with code.loop(1, errors.columns // LANES) as d:
        most.set(code.max(most, row[d]))
    top = largest(code, most.get())
    with code.loop(0, row.width) as d:
        row[d].set(exp(code, row[d] - top))
        total.add(row[d])
    scale_row(code, row, 1 / lane(totals([total]), 0))
    first, stop = targets.starts[text].get(), targets.starts[text + 1].get()
    with code.loop(first, stop) as at:
        errors[targets.entries[at, ROW]].add(-1 / (stop - first).to(F32))


def _step_back(code: Code, features: _Features, length: Value, w: Weights, scratch: Scratch, steps: Steps) -> None:
    h, dh = Row(scratch.rows, 0), Row(scratch.rows, 1)
    with code.loop(0, w.outputs.rows) as label:
        error = scratch.errors[label].get()
        with code.when(error * error > LEAST_ERROR**2):
            output, gradient = Row(w.outputs, label), SCALE * error
            add_row(code, dh, output, gradient)
            w.output_squares[label].add(gradient * gradient)  # since h has length 1
            add_row(code, output, h, -1 * steps.rate * gradient / code.sqrt(w.output_squares[label]))
            w.bias_squares[label].add(error * error)
            w.biases[label].add(-1 * steps.bias_rate * error / code.sqrt(w.bias_squares[label]))
    add_row(code, dh, h, -1 * dot(code, dh, h))
    scale_row(code, dh, 1 / code.max(length, 1))  # a short sum would otherwise take a wild step
    square = dot(code, dh, dh)

    def step(feature: Value, row: Row, value: Value) -> None:
        w.table_squares[feature].add(value * value * square)
        add_row(code, row, dh, -1 * steps.rate * value / code.sqrt(w.table_squares[feature]))

    with code.when(square > 0):
        features.each(step)


def fresh(table: np.ndarray, outputs: np.ndarray, biases: np.ndarray) -> Weights:
    """Return the weights to start from. `table` is aligned, and is trained in place."""
    padded = aligned(*outputs.shape)
    padded[:, : outputs.shape[1]] = outputs
    table_squares, output_squares, bias_squares = (np.ones(len(rows), np.float32) for rows in (table, outputs, biases))
    return Weights(table, table_squares, padded, output_squares, biases.astype(np.float32), bias_squares)
