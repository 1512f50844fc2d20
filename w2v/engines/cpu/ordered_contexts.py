"""CBOW's ordered context, for the examples from `first` up to `stop`: `OrderedCBOW`, in vector registers.

    function           layer                   formula
    mean_of_contexts   OrderedCBOW.forward     h[e] = sum over the contexts c of weight[e, c] * w_in[c] / total[e]
    update_contexts    OrderedCBOW.step        w_in[c] += c's own rate * sum over e of weight[e, c] * dh[e]

A weight fades by the same factor with each further place. So the weighted sum of all that lies behind a word is a
running sum: sum = fade * sum + row. One from each end of a line gives every h, whatever the reach. Two more, over dh,
give every step.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from w2v.engines.cpu.arrays import AHEAD, CENTRE, HIGH, LOW, Model, Scratch
from w2v.jit.code import Code, Operand, Value
from w2v.jit.simd import LANES, REGISTERS, Row, Tile, add, load_some, splat, store, store_some, tiles, zeros

ROW_TILE = REGISTERS - 4  # so many vectors of a running sum stay in registers
FADE, LEFT, RIGHT = range(3)  # the rows of Order.sided


class _Line(NamedTuple):
    """Examples whose targets stand side by side. These are places in `words`, and each end is included."""

    low: Value  # the first word that any of them sees
    first: Value  # the first target
    last: Value
    high: Value
    to_hidden: Value  # from a target's place to its row of `hidden`


class _RunningSum:
    """Some columns of the faded sum of the rows that have been passed. Its first `sided` vectors have weights."""

    def __init__(self, code: Code, model: Model, tile: Tile, sided: int) -> None:
        self._order, self._tile, self._sided = model.order, tile, Tile(tile.start, sided)
        self._parts = zeros(code, tile.size)
        self._wide_fades = [splat(model.order.wide_fade)] * (tile.size - sided)

    def fade(self, then_add: Row | None = None) -> None:
        fades = [*Row(self._order.sided, FADE).parts(self._sided), *self._wide_fades]
        for n, (part, fade) in enumerate(zip(self._parts, fades, strict=True)):
            part.set(fade * part if then_add is None else fade * part + then_add[self._tile.start + n])

    def weighted(self, side: int) -> list[Value]:
        """As a context on that side of its target."""
        gains = Row(self._order.sided, side).parts(self._sided)
        return [*(gain * part for gain, part in zip(gains, self._parts, strict=False)), *self._parts[len(gains) :]]


def mean_of_contexts(code: Code, model: Model, scratch: Scratch, first: Value, stop: Value, row: Operand) -> None:
    """The first example's h goes to hidden[row], and the others follow it."""
    w_in, words, totals = model.w_in, scratch.words, model.order.totals

    def forward(tile: Tile, sided: int) -> None:
        before = _RunningSum(code, model, tile, sided)
        with code.loop(line.low, line.last + 1) as place:
            Row(w_in, words[place + AHEAD]).prefetch(tile)
            with code.when(place >= line.first):
                store(Row(scratch.hidden, place + line.to_hidden).parts(tile), before.weighted(LEFT))
            before.fade(Row(w_in, words[place]))
        after = _RunningSum(code, model, tile, sided)
        with _backwards(code, line.high, line.first) as place:
            with code.when(place <= line.last):
                share = splat(1 / (totals[place - line.low] + totals[line.high - place]))
                h = Row(scratch.hidden, place + line.to_hidden).parts(tile)
                for part, right in zip(h, after.weighted(RIGHT), strict=True):
                    part.set((part + right) * share)
            after.fade(Row(w_in, words[place]))

    with _lines(code, scratch, first, stop, row) as line:
        _along_rows(code, model, forward)
    _swap_sides(code, model, scratch, row, stop - first)


def update_contexts(code: Code, model: Model, scratch: Scratch, first: Value, stop: Value, row: Operand) -> None:
    """The first example's dh is in hidden[row]. A word is on the right of the targets that come before it."""

    def give(place: Value, tile: Tile, steps: list[Value]) -> None:
        word = scratch.words[place].get()
        with code.when(model.frozen[word, 0] == 0) if model.scalar else nullcontext():
            add(Row(model.w_in, word).parts(tile), steps, times=model.rate_of(word))

    def backward(tile: Tile, sided: int) -> None:
        before = _RunningSum(code, model, tile, sided)
        with code.loop(line.first, line.last + 1) as place:
            give(place, tile, before.weighted(RIGHT))
            before.fade(Row(scratch.hidden, place + line.to_hidden))
        with code.loop(line.last + 1, line.high + 1) as place:
            give(place, tile, before.weighted(RIGHT))
            before.fade()
        after = _RunningSum(code, model, tile, sided)
        with _backwards(code, line.last, line.first) as place:
            give(place, tile, after.weighted(LEFT))
            after.fade(Row(scratch.hidden, place + line.to_hidden))
        with _backwards(code, line.first - 1, line.low) as place:
            give(place, tile, after.weighted(LEFT))
            after.fade()

    _swap_sides(code, model, scratch, row, stop - first)
    with _lines(code, scratch, first, stop, row) as line:
        _along_rows(code, model, backward)


def _swap_sides(code: Code, model: Model, scratch: Scratch, first: Operand, count: Value) -> None:
    """Do what `SwappedSides` does, to so many rows of `hidden`."""
    hidden, side = scratch.hidden, model.order.swapped.columns

    def swap(tile: Tile) -> None:
        left, right = hidden[row, tile.start], hidden[row, tile.start + side]
        of_left, of_right = load_some(left, tile.size), load_some(right, tile.size)
        store_some(left, tile.size, of_right)
        store_some(right, tile.size, of_left)

    if side:
        with code.loop(first, count + first) as row:
            tiles(code, 0, side, LANES, swap)


@contextmanager
def _lines(code: Code, scratch: Scratch, first: Value, stop: Value, row: Operand) -> Iterator[_Line]:
    """A loop over the lines, or parts of lines, that these examples lie on."""
    examples, e = scratch.examples, code.variable(first)
    with code.as_long_as(lambda: e < stop):
        start = e.get()
        e.add(1)
        with code.as_long_as(lambda: (e < stop) & (examples[e, CENTRE] == examples[e - 1, CENTRE] + 1)):
            e.add(1)
        low, centre = examples[start, LOW].get(), examples[start, CENTRE].get()
        yield _Line(
            low, centre, examples[e - 1, CENTRE].get(), examples[e - 1, HIGH].get(), start - first + row - centre
        )


@contextmanager
def _backwards(code: Code, last: Value, first: Value) -> Iterator[Value]:
    with code.loop(first, last + 1) as n:
        yield first + last - n


def _along_rows(code: Code, model: Model, write: Callable[[Tile, int], None]) -> None:
    """Write each tile, given how many of its vectors have one-sided dimensions. The others need no table of weights."""
    sided, width = model.order.sided.columns // LANES, model.w_in.columns // LANES
    if width <= ROW_TILE:
        write(Tile(0, width), sided)
    else:
        tiles(code, 0, sided, ROW_TILE // 2, lambda tile: write(tile, tile.size))
        tiles(code, sided, width, ROW_TILE, lambda tile: write(tile, 0))
