"""CBOW's flat context, for the examples from `first` up to `stop`: `layers.py`, in vector registers.

    function           layer                formula
    mean_of_contexts   Embedding.forward    h[e] = mean over the contexts c of w_in[c]
    update_contexts    CBOW.step            w_in[c] += c's own rate * dh[e], for each context c: all of dh

From one word to the next the radius grows by one, so a window starts where the last one did, and takes in two more
words. A running sum therefore costs the same whatever the window's size. It includes the centre, which is taken out.
"""

from typing import NamedTuple

from w2v.engines.cpu.arrays import AHEAD, HIGH, LOW, TARGET, Model, Scratch
from w2v.jit.code import F32, Array, Code, Value
from w2v.jit.simd import REGISTERS, Row, Tile, add, along_rows, splat, store, zeros

ROW_TILE = REGISTERS - 3  # so many vectors of the running sum stay in registers


class _Window(NamedTuple):
    """words[low : high + 1], of which those from `fresh` on were not in the window before."""

    low: Value
    fresh: Value
    high: Value


def mean_of_contexts(code: Code, model: Model, scratch: Scratch, first: Value, stop: Value) -> None:
    w_in, words = model.w_in, scratch.words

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

    along_rows(code, w_in, ROW_TILE, forward)


def update_contexts(code: Code, model: Model, scratch: Scratch, first: Value, stop: Value) -> None:
    """From the last example back: a word gets the dh of the first window that has it, and of all that grow from it."""
    w_in, words = model.w_in, scratch.words

    def backward(tile: Tile) -> None:
        total = zeros(code, tile.size)
        with code.loop(first, stop) as n:
            e = first + stop - 1 - n
            low, fresh, high = _window(code, scratch.examples, e, first)
            centre = Row(w_in, scratch.examples[e, TARGET])
            rate = model.rate_of(scratch.examples[e, TARGET])
            for part, whole, itself in zip(Row(scratch.hidden, e).parts(tile), total, centre.parts(tile), strict=True):
                whole.add(dh := part.get())
                itself.set(itself - (dh if rate is None else rate * dh))
            with code.loop(fresh, high + 1) as place:
                add(Row(w_in, words[place]).parts(tile), total, times=model.rate_of(words[place]))
            with code.when(fresh == low):
                store(total, [0] * tile.size)

    along_rows(code, w_in, ROW_TILE, backward)


def _window(code: Code, examples: Array, e: Value, first: Value) -> _Window:
    before, low, high = e - (e > first), examples[e, LOW].get(), examples[e, HIGH].get()
    grows = (e > first) & (examples[before, LOW] == low) & (examples[before, HIGH] <= high)
    return _Window(low, code.choose(grows, examples[before, HIGH] + 1, low), high)
