"""These kernels train and infer Doc2Vec: they are `DistributedMemory` and `DistributedBagOfWords` of `layers.py`.

Only the examples differ from word2vec's. Each has its inputs spelled out in `scratch.words`, tags among them, and the
engine's own steps do the rest. A piece is a short *segment* of one document. Segments are shuffled, and their examples
are pooled, so that those which share a draw of negatives come from different documents.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.bags import ROW, Bags
from w2v.corpus.id_file import END
from w2v.engines.cpu.arrays import AHEAD, CENTRE, HIGH, LOW, TARGET, TURNS, Network, Scratch
from w2v.engines.cpu.engine import CpuEngine
from w2v.engines.cpu.examples import draw_noise, first_place, subsample
from w2v.engines.cpu.hot_rows import HotRows
from w2v.engines.cpu.loop import draws_for, own_copies, train_examples
from w2v.engines.cpu.steps import ExampleBatch, batch_step, load_hidden, update_inputs
from w2v.engines.task import PIECE, Chunk, Task
from w2v.huffman import ROOT
from w2v.jit.code import F32, Array, Code, Operand, Place, Value, random_bits
from w2v.jit.simd import LANES, Row, Tile, aligned, exp, lane, load_some, splat, tiles, totals, zeros
from w2v.jit.tracing import traced

SEGMENT = 32  # ids
START, STOP, DOCUMENT = range(3)  # the columns of a chunk's pieces


class Tagging(NamedTuple):
    """A tagging tells the kernel which tags each document has, and where their rows are."""

    tags: Bags  # of each document, numbered from 0
    first_row: Any  # of the tags, in w_in
    with_words: bool  # whether PV-DBOW trains the words too, by skip-gram


class Doc2VecEngine(CpuEngine):
    """This engine trains PV-DM if its task is CBOW, and PV-DBOW if it is skip-gram."""

    def __init__(self, task: Task, threads: int, tags: Bags, *, with_words: bool) -> None:
        self._tags, self._with_words, self._count = tags, with_words, int(tags.entries[:, ROW].max(initial=-1)) + 1
        self._lines = [_line_buffer(SEGMENT, task.reach) for _ in range(threads)]
        super().__init__(task, threads, more_inputs=self._count)

    def weights(self) -> tuple[np.ndarray, ...]:
        """Return the words' matrices, and then the tags'."""
        return *super().weights(), self.network.w_in[len(self.network.w_in) - self._count :, : self._dim]

    def _scratch(self, task: Task) -> Scratch:
        inputs = 2 * task.reach + int(np.diff(self._tags.starts).max())  # for one word, at most
        examples = PIECE + SEGMENT * inputs if task.settings.skipgram else PIECE
        scratch = Scratch.of(self._dim, task.reach, task.settings.negatives, examples=examples)
        return scratch._replace(words=_line_buffer(examples if task.settings.skipgram else PIECE * inputs, task.reach))

    def _loop(self, thread: int, chunk: Chunk, first: int, stop: int) -> int:
        tagging = Tagging(self._tags, len(self.network.w_in) - self._count, self._with_words)
        chunk, line = chunk._replace(pieces=chunk.pieces.reshape(-1, 3)), self._lines[thread]
        return _train(self.network, self.scratches[thread], *self.hot_rows[thread], tagging, line, chunk, first, stop)


def _line_buffer(words: int, window: int) -> np.ndarray:
    """Return an array with room for `subsample` to put this many words."""
    return np.zeros(words + 2 * window + 2 * AHEAD, np.int32)


def _window_of(code: Code, network: Network, line: Array, centre: Value, seed: Value) -> tuple[Value, Value]:
    """Return the range of places in the window, which includes the centre."""
    radius = 1 + (random_bits(seed, centre) >> 33) % network.window if network.shrinks else network.window
    low, high = code.variable(centre), code.variable(centre + 1)
    with code.as_long_as(lambda: (low > centre - radius) & (line[low - 1] != END)):
        low.add(-1)
    with code.as_long_as(lambda: (high <= centre + radius) & (line[high] != END)):
        high.add(1)
    return low.get(), high.get()


@traced
def _train(
    code: Code,
    network: Network,
    scratch: Scratch,
    hot: HotRows,
    hot_nodes: HotRows,
    tagging: Tagging,
    line: Array,
    chunk: Any,
    first: Value,
    stop: Value,
) -> Value:
    """Do for segments what `train_pieces` does for pieces."""
    pieces, writer, trained = chunk.pieces, _ExampleWriter(code, scratch), code.variable(0)
    with (
        own_copies(code, network, scratch, hot, hot_nodes, release=stop < 0) as end_piece,
        code.loop(first, stop) as n,
    ):
        start, end, seed = pieces[n, START].get(), pieces[n, STOP].get(), random_bits(chunk.seed, n)
        chunk.ids[pieces[code.min(n + 2, stop - 1), START]].prefetch()
        subsample(code, network, line, hot, chunk.ids, start, end, seed, code.value(0))
        with code.loop(first_place(network, code.value(0)), line[0]) as centre:
            _list_examples(code, network, writer, tagging, pieces[n, DOCUMENT].get(), line, centre, seed)
        with code.when((writer.count > PIECE - SEGMENT) | (n == stop - 1)):
            count, rate = writer.count.get(), chunk.rates[n].get()
            train_examples(code, network, scratch, hot, hot_nodes, count, rate, random_bits(seed, -1), _in_batches)
            trained.add(count)
            writer.clear()
            end_piece()
    return trained


class _ExampleWriter:
    """This class writes examples: first the inputs of one, and then its target."""

    def __init__(self, code: Code, scratch: Scratch) -> None:
        self._scratch = scratch
        self.count, self._low, self._high = (code.variable(0) for _ in range(3))

    def add_input(self, row: Value) -> None:
        self._scratch.words[self._high] = row
        self._high.add(1)

    def add_target(self, word: Value) -> None:
        """End the example. One with no input is left out."""
        for column, value in {TARGET: word, CENTRE: self._high, LOW: self._low, HIGH: self._high}.items():
            self._scratch.examples[self.count, column] = value
        self.count.add(self._high > self._low)
        self._low.set(self._high)

    def clear(self) -> None:
        for counter in (self.count, self._low, self._high):
            counter.set(0)


def _list_examples(
    code: Code,
    network: Network,
    writer: _ExampleWriter,
    tagging: Tagging,
    document: Value,
    line: Array,
    centre: Value,
    seed: Value,
) -> None:
    """List one word's examples. PV-DM has one of all the inputs, and PV-DBOW one for each."""
    target, (starts, entries) = line[centre].get(), tagging.tags

    def add(row: Value) -> None:
        writer.add_input(row)
        if network.skipgram:
            writer.add_target(target)

    if tagging.with_words or not network.skipgram:
        Row(network.w_in, target).prefetch(Tile(0, network.w_in.columns // LANES))
        with code.loop(*_window_of(code, network, line, centre, seed)) as place, code.when(place != centre):
            add(line[place].get())
    with code.loop(starts[document], starts[document + 1]) as at:
        add(tagging.first_row + entries[at, ROW])
    if not network.skipgram:
        writer.add_target(target)


def _in_batches(code: Code, network: Network, scratch: Scratch, count: Value, rate: Value) -> None:
    """Cut the examples into sixteen runs, of which draw n takes the nth. Each h is computed just before its batch."""
    length = draws_for(count)
    with code.loop(0, length) as n, code.loop(0, TURNS) as turn, code.when(n + turn * length < count):
        batch = ExampleBatch(n + turn * length, count, TURNS * length, n, turn, rate, 0)
        if not network.skipgram:
            with code.loop(batch.first, count, batch.stride) as e:
                load_hidden(code, network, scratch, e, e)
        batch_step(code, network, scratch, batch)
        if not network.skipgram:
            with code.loop(batch.first, count, batch.stride) as e:
                update_inputs(code, network, scratch, e, e)


# Inference: a new document's one row is trained, while all the others stay as they are
#
# The steps are those of `layers.py`, one example at a time. The model's matrices are read where they lie, unpadded.

_NO_COPIES = HotRows(0, 0)
_VECTOR, _H, _DH = range(3)  # rows


def infer(
    network: Network, words: np.ndarray, start: np.ndarray, negatives: int, rates: np.ndarray, seed: int
) -> np.ndarray:
    """Return a document's vector, trained from `start` for one epoch at each of the `rates`."""
    ids, rows = np.concatenate([[END], words, [END]], dtype=np.int32), aligned(3, len(start))
    rows[_VECTOR, : len(start)] = start
    _infer(network, ids, _line_buffer(len(ids), network.window), np.zeros((1, negatives), np.int32), rows, rates, seed)
    return rows[_VECTOR, : len(start)].copy()


@traced
def _infer(
    code: Code, network: Network, ids: Array, line: Array, noise: Array, rows: Array, rates: Array, seed: Value
) -> None:
    vector, h, dh = (Row(rows, row) for row in (_VECTOR, _H, _DH))
    with code.loop(0, rates.rows) as epoch:
        bits, rate = random_bits(seed, epoch), rates[epoch].get()
        subsample(code, network, line, _NO_COPIES, ids, code.value(1), ids.rows - 1, bits, code.value(0))
        with code.loop(first_place(network, code.value(0)), line[0]) as centre:
            target = line[centre].get()
            with code.loop(0, h.width) as d:
                h[d].set(vector[d])
                dh[d].set(0)
            if not network.skipgram:
                _mean_with_context(code, network, line, centre, bits, h)
            if network.tree:
                link = code.variable(network.tree.leaves[target])
                with code.as_long_as(lambda: link != ROOT):
                    _score(code, network.tree.w_tree, link >> 1, ((link & 1) * 2 - 1).to(F32), h, dh)
                    link.set(network.tree.inner[link >> 1])
            if noise.columns:
                draw_noise(code, network.alias, _NO_COPIES, random_bits(bits, -1 - centre), noise.columns, noise)
                with code.loop(0, noise.columns) as n:
                    _along_row(code, network.w_out, noise[n], lambda _, first, __: first.prefetch())
                _score(code, network.w_out, target, code.value(-1.0), h, dh)
                with code.loop(0, noise.columns) as n, code.when(noise[n] != target):
                    _score(code, network.w_out, noise[n].get(), code.value(1.0), h, dh)
            with code.loop(0, h.width) as d:
                vector[d].add(splat(rate) * dh[d])


def _mean_with_context(code: Code, network: Network, line: Array, centre: Value, seed: Value, h: Row) -> None:
    low, high = _window_of(code, network, line, centre, seed)
    with code.loop(low, high) as place, code.when(place != centre):
        _along_row(code, network.w_in, line[place].get(), lambda d, first, size: h[d].add(load_some(first, size)))
    with code.loop(0, h.width) as d:
        h[d].set(h[d] / splat((high - low).to(F32)))  # the tag takes the centre's place in the count


def _score(code: Code, outputs: Array, row: Value, sign: Value, h: Row, dh: Row) -> None:
    """Add -sign * sigmoid(sign * outputs[row]·h) * outputs[row] to dh. A target has the sign -1."""
    (products,) = zeros(code, 1)
    _along_row(code, outputs, row, lambda d, first, size: products.add(h[d] * load_some(first, size)))
    odds = exp(code, splat(sign * lane(totals([products]), 0)))
    gain = odds * splat(sign * -1) / (odds + 1)
    _along_row(code, outputs, row, lambda d, first, size: dh[d].add(gain * load_some(first, size)))


def _along_row(code: Code, matrix: Array, row: Value, write: Callable[[Operand, Place, int], None]) -> None:
    """Call `write` for each vector of a row, with its number, where it starts, and how many lanes it fills."""

    def write_tile(tile: Tile) -> None:
        write(tile.start // LANES, matrix[row, tile.start], tile.size)

    tiles(code, 0, matrix.columns, LANES, write_tile)
