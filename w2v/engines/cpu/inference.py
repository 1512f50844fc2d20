"""Doc2Vec's vector for a new document: its one row is trained, while all the others stay as they are.

The steps are those of `layers.py`, one example at a time. The model's matrices are read where they lie, unpadded.
"""

from collections.abc import Callable

import numpy as np

from w2v.corpus.id_file import END
from w2v.engines.cpu.arrays import Model
from w2v.engines.cpu.doc2vec import line_for, window_of
from w2v.engines.cpu.examples import draw_noise, first_place, random_bits, subsample
from w2v.engines.cpu.hot_rows import HotRows
from w2v.huffman import ROOT
from w2v.jit.code import F32, Array, Code, Operand, Place, Value
from w2v.jit.simd import LANES, Row, Tile, aligned, exp, lane, load_some, splat, tiles, totals, zeros
from w2v.jit.tracing import traced

_NO_COPIES = HotRows(0, 0)
_VECTOR, _H, _DH = range(3)  # rows


def infer(
    model: Model, words: np.ndarray, start: np.ndarray, negatives: int, rates: np.ndarray, seed: int
) -> np.ndarray:
    """There is an epoch for each of the `rates`."""
    ids, rows = np.concatenate([[END], words, [END]], dtype=np.int32), aligned(3, len(start))
    rows[_VECTOR, : len(start)] = start
    _infer(model, ids, line_for(len(ids), model.window), np.zeros((1, negatives), np.int32), rows, rates, seed)
    return rows[_VECTOR, : len(start)].copy()


@traced
def _infer(
    code: Code, model: Model, ids: Array, line: Array, noise: Array, rows: Array, rates: Array, seed: Value
) -> None:
    vector, h, dh = (Row(rows, row) for row in (_VECTOR, _H, _DH))
    with code.loop(0, rates.rows) as epoch:
        bits, rate = random_bits(seed, epoch), rates[epoch].get()
        subsample(code, model, line, _NO_COPIES, ids, code.value(1), ids.rows - 1, bits, code.value(0))
        with code.loop(first_place(model, code.value(0)), line[0]) as centre:
            target = line[centre].get()
            with code.loop(0, h.width) as d:
                h[d].set(vector[d])
                dh[d].set(0)
            if not model.skipgram:
                _mean_with_context(code, model, line, centre, bits, h)
            if model.tree:
                link = code.variable(model.tree.leaves[target])
                with code.as_long_as(lambda: link != ROOT):
                    _score(code, model.tree.w_tree, link >> 1, ((link & 1) * 2 - 1).to(F32), h, dh)
                    link.set(model.tree.inner[link >> 1])
            if noise.columns:
                draw_noise(code, model.alias, _NO_COPIES, random_bits(bits, -1 - centre), noise.columns, noise)
                with code.loop(0, noise.columns) as n:
                    _along(code, model.w_out, noise[n], lambda _, first, __: first.prefetch())
                _score(code, model.w_out, target, code.value(-1.0), h, dh)
                with code.loop(0, noise.columns) as n, code.when(noise[n] != target):
                    _score(code, model.w_out, noise[n].get(), code.value(1.0), h, dh)
            with code.loop(0, h.width) as d:
                vector[d].add(splat(rate) * dh[d])


def _mean_with_context(code: Code, model: Model, line: Array, centre: Value, seed: Value, h: Row) -> None:
    low, high = window_of(code, model, line, centre, seed)
    with code.loop(low, high) as place, code.when(place != centre):
        _along(code, model.w_in, line[place].get(), lambda d, first, size: h[d].add(load_some(first, size)))
    with code.loop(0, h.width) as d:
        h[d].set(h[d] / splat((high - low).to(F32)))  # the tag takes the centre's place in the count


def _score(code: Code, outputs: Array, row: Value, sign: Value, h: Row, dh: Row) -> None:
    """dh += -sign * sigmoid(sign * outputs[row]·h) * outputs[row], where a target has the sign -1."""
    (products,) = zeros(code, 1)
    _along(code, outputs, row, lambda d, first, size: products.add(h[d] * load_some(first, size)))
    odds = exp(code, splat(sign * lane(totals([products]), 0)))
    gain = odds * splat(sign * -1) / (odds + 1)
    _along(code, outputs, row, lambda d, first, size: dh[d].add(gain * load_some(first, size)))


def _along(code: Code, matrix: Array, row: Value, write: Callable[[Operand, Place, int], None]) -> None:
    """For each vector of a row: its number, where it starts, and how many lanes it fills."""

    def write_tile(tile: Tile) -> None:
        write(tile.start // LANES, matrix[row, tile.start], tile.size)

    tiles(code, 0, matrix.columns, LANES, write_tile)
