"""These kernels run the input side of CBOW for the examples from `first` up to `stop`, as `layers.py` defines it.

function         layer                  formula
flat_means       CBOW.forward           h[e] = mean over the contexts c of w_in[c]
update_flat      CBOW.step              w_in[c] += c's own rate * dh[e], for each context c: all of dh
ordered_means    OrderedCBOW.forward    h[e] = sum over the contexts c of weight[e, c] * w_in[c] / total[e]
update_ordered   OrderedCBOW.step       w_in[c] += c's own rate * sum over e of weight[e, c] * dh[e]
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

from w2v.engines.cpu.arrays import AHEAD, CENTRE, HIGH, LOW, TARGET, Network, Scratch
from w2v.jit.code import F32, Array, Code, Operand, Value
from w2v.jit.simd import LANES, REGISTERS, Row, Tile, add, along_rows, load_some, splat, store, store_some, tiles, zeros

# Flat contexts
#
# From one word to the next the radius grows by one, so a window starts where the last one did, and takes in two more
# words. A running sum therefore costs the same whatever the window's size. It includes the centre, which is taken out.

FLAT_TILE = REGISTERS - 3  # so many vectors of the running sum stay in registers


class _Window(NamedTuple):
    """A window is words[low : high + 1]. Those from `fresh` on were not in the window before."""

    low: Value
    fresh: Value
    high: Value


def flat_means(code: Code, network: Network, scratch: Scratch, first: Value, stop: Value) -> None:
    """Put each example's h in its row of `hidden`."""
    w_in, words = network.w_in, scratch.words

    def forward(tile: Tile) -> None:
        total = zeros(code, tile.size)
        with code.loop(first, stop) as e:
            low, fresh, high = _window(code, scratch.examples, e, first)
            with code.when(fresh == low):
                store(total, [0] * tile.size)
            Row(w_in, words[high + AHEAD]).prefetch(tile)
            with code.loop(fresh, high + 1) as place:
                add(total, Row(w_in, words[place]).parts(tile))
            share, centre = splat(1 / (high - low).to(F32)), Row(w_in, scratch.examples[e, TARGET])
            for h, whole, itself in zip(Row(scratch.hidden, e).parts(tile), total, centre.parts(tile), strict=True):
                h.set((whole - itself) * share)

    along_rows(code, w_in, FLAT_TILE, forward)


def update_flat(code: Code, network: Network, scratch: Scratch, first: Value, stop: Value) -> None:
    """Step the contexts, last example first. A word gets the dh of its first window, and of all that grow from it."""
    w_in, words = network.w_in, scratch.words

    def backward(tile: Tile) -> None:
        total = zeros(code, tile.size)
        with code.loop(first, stop) as n:
            e = first + stop - 1 - n
            low, fresh, high = _window(code, scratch.examples, e, first)
            centre = Row(w_in, scratch.examples[e, TARGET])
            rate = network.rate_of(scratch.examples[e, TARGET])
            for part, whole, itself in zip(Row(scratch.hidden, e).parts(tile), total, centre.parts(tile), strict=True):
                whole.add(dh := part.get())
                itself.set(itself - (dh if rate is None else rate * dh))
            with code.loop(fresh, high + 1) as place:
                add(Row(w_in, words[place]).parts(tile), total, times=network.rate_of(words[place]))
            with code.when(fresh == low):
                store(total, [0] * tile.size)

    along_rows(code, w_in, FLAT_TILE, backward)


def _window(code: Code, examples: Array, e: Value, first: Value) -> _Window:
    before, low, high = e - (e > first), examples[e, LOW].get(), examples[e, HIGH].get()
    grows = (e > first) & (examples[before, LOW] == low) & (examples[before, HIGH] <= high)
    return _Window(low, code.choose(grows, examples[before, HIGH] + 1, low), high)


# Ordered contexts
#
# A weight fades by the same factor with each further place. So the weighted sum of all that lies behind a word is a
# running sum: sum = fade * sum + row. One from each end of a line gives every h, whatever the reach. Two more, over dh,
# give every step.

ORDERED_TILE = REGISTERS - 4  # so many vectors of a running sum stay in registers
FADE, LEFT, RIGHT = range(3)  # the rows of OrderedContext.sided


class _Line(NamedTuple):
    """A line holds examples whose targets stand side by side. Its fields index `words`, and each end is included."""

    low: Value  # the first word that any of them sees
    first: Value  # the first target
    last: Value
    high: Value
    to_hidden: Value  # from a target's place to its row of `hidden`


class _RunningSum:
    """This is one tile of the faded sum of the rows passed so far. Only its first `sided` vectors have weights."""

    def __init__(self, code: Code, network: Network, tile: Tile, sided: int) -> None:
        self._order, self._tile, self._sided = network.order, tile, Tile(tile.start, sided)
        self._parts = zeros(code, tile.size)
        self._wide_fades = [splat(network.order.wide_fade)] * (tile.size - sided)

    def fade(self, then_add: Row | None = None) -> None:
        fades = [*Row(self._order.sided, FADE).parts(self._sided), *self._wide_fades]
        for n, (part, fade) in enumerate(zip(self._parts, fades, strict=True)):
            part.set(fade * part if then_add is None else fade * part + then_add[self._tile.start + n])

    def weighted(self, side: int) -> list[Value]:
        """Return the sum, weighted as a context on that side of its target."""
        gains = Row(self._order.sided, side).parts(self._sided)
        return [*(gain * part for gain, part in zip(gains, self._parts, strict=False)), *self._parts[len(gains) :]]


def ordered_means(code: Code, network: Network, scratch: Scratch, first: Value, stop: Value, row: Operand) -> None:
    """Put the first example's h in hidden[row], and the others after it."""
    w_in, words, totals = network.w_in, scratch.words, network.order.totals

    def forward(tile: Tile, sided: int) -> None:
        before = _RunningSum(code, network, tile, sided)
        with code.loop(line.low, line.last + 1) as place:
            Row(w_in, words[place + AHEAD]).prefetch(tile)
            with code.when(place >= line.first):
                store(Row(scratch.hidden, place + line.to_hidden).parts(tile), before.weighted(LEFT))
            before.fade(Row(w_in, words[place]))
        after = _RunningSum(code, network, tile, sided)
        with _backwards(code, line.high, line.first) as place:
            with code.when(place <= line.last):
                share = splat(1 / (totals[place - line.low] + totals[line.high - place]))
                h = Row(scratch.hidden, place + line.to_hidden).parts(tile)
                for part, right in zip(h, after.weighted(RIGHT), strict=True):
                    part.set((part + right) * share)
            after.fade(Row(w_in, words[place]))

    with _lines(code, scratch, first, stop, row) as line:
        _along_rows(code, network, forward)
    _swap_sides(code, network, scratch, row, stop - first)


def update_ordered(code: Code, network: Network, scratch: Scratch, first: Value, stop: Value, row: Operand) -> None:
    """Step the contexts by each dh, from hidden[row] on. A word is on the right of the targets that come before it."""

    def give(place: Value, tile: Tile, steps: list[Value]) -> None:
        word = scratch.words[place].get()
        with code.when(network.frozen[word, 0] == 0) if network.scalar else nullcontext():
            add(Row(network.w_in, word).parts(tile), steps, times=network.rate_of(word))

    def backward(tile: Tile, sided: int) -> None:
        before = _RunningSum(code, network, tile, sided)
        with code.loop(line.first, line.last + 1) as place:
            give(place, tile, before.weighted(RIGHT))
            before.fade(Row(scratch.hidden, place + line.to_hidden))
        with code.loop(line.last + 1, line.high + 1) as place:
            give(place, tile, before.weighted(RIGHT))
            before.fade()
        after = _RunningSum(code, network, tile, sided)
        with _backwards(code, line.last, line.first) as place:
            give(place, tile, after.weighted(LEFT))
            after.fade(Row(scratch.hidden, place + line.to_hidden))
        with _backwards(code, line.first - 1, line.low) as place:
            give(place, tile, after.weighted(LEFT))
            after.fade()

    _swap_sides(code, network, scratch, row, stop - first)
    with _lines(code, scratch, first, stop, row) as line:
        _along_rows(code, network, backward)


def _swap_sides(code: Code, network: Network, scratch: Scratch, first: Operand, count: Value) -> None:
    """Do what `SwappedSides` does, to `count` rows of `hidden`."""
    hidden, side = scratch.hidden, network.order.swapped.columns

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
    """Loop over the lines, or parts of lines, that these examples lie on."""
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


def _along_rows(code: Code, network: Network, write: Callable[[Tile, int], None]) -> None:
    """Write each tile, given how many of its vectors have one-sided dimensions. The others need no table of weights."""
    sided, width = network.order.sided.columns // LANES, network.w_in.columns // LANES
    if width <= ORDERED_TILE:
        write(Tile(0, width), sided)
    else:
        tiles(code, 0, sided, ORDERED_TILE // 2, lambda tile: write(tile, tile.size))
        tiles(code, sided, width, ORDERED_TILE, lambda tile: write(tile, 0))
