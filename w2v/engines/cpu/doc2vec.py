"""Doc2Vec on the CPU engine: `DistributedMemory` and `DistributedBagOfWords` of `layers.py`.

Only the examples differ from word2vec's. Each has its inputs spelled out in `scratch.words`, tags among them, and the
engine's own steps do the rest. A piece is a short *segment* of one document. Segments are shuffled, and their examples
are pooled, so that those which share a draw of negatives come from different documents.
"""

from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.bags import ROW, Bags
from w2v.corpus.id_file import END
from w2v.engines.cpu.arrays import AHEAD, CENTRE, HIGH, LOW, TARGET, TURNS, Model, Scratch
from w2v.engines.cpu.batch_step import Batch, batch_step
from w2v.engines.cpu.batches import draws_for
from w2v.engines.cpu.engine import CpuEngine
from w2v.engines.cpu.examples import first_place, random_bits, subsample
from w2v.engines.cpu.hot_rows import HotRows
from w2v.engines.cpu.loop import own_copies, train_examples
from w2v.engines.cpu.scalar_step import give_dh, take_h
from w2v.engines.task import PIECE, Chunk, Task
from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import LANES, Row, Tile
from w2v.jit.tracing import traced

SEGMENT = 32  # ids
START, STOP, DOCUMENT = range(3)  # the columns of a chunk's pieces


class Tagging(NamedTuple):
    tags: Bags  # of each document, numbered from 0
    first_row: Any  # of the tags, in w_in
    with_words: bool  # whether PV-DBOW trains the words too, by skip-gram


class Doc2VecEngine(CpuEngine):
    """A task of CBOW gives PV-DM, and one of skip-gram PV-DBOW."""

    def __init__(self, task: Task, threads: int, tags: Bags, *, with_words: bool) -> None:
        self._tags, self._with_words, self._count = tags, with_words, int(tags.entries[:, ROW].max(initial=-1)) + 1
        self._lines = [line_for(SEGMENT, task.reach) for _ in range(threads)]
        super().__init__(task, threads, more_inputs=self._count)

    def weights(self) -> tuple[np.ndarray, ...]:
        """The tags' matrix comes last."""
        return *super().weights(), self.model.w_in[len(self.model.w_in) - self._count :, : self._dim]

    def _scratch(self, task: Task) -> Scratch:
        inputs = 2 * task.reach + int(np.diff(self._tags.starts).max())  # for one word, at most
        examples = PIECE + SEGMENT * inputs if task.settings.skipgram else PIECE
        scratch = Scratch.of(self._dim, task.reach, task.settings.negatives, examples=examples)
        return scratch._replace(words=line_for(examples if task.settings.skipgram else PIECE * inputs, task.reach))

    def _loop(self, thread: int, chunk: Chunk, first: int, stop: int) -> int:
        tagging = Tagging(self._tags, len(self.model.w_in) - self._count, self._with_words)
        chunk, line = chunk._replace(pieces=chunk.pieces.reshape(-1, 3)), self._lines[thread]
        return _train(self.model, self.scratches[thread], *self.hot_rows[thread], tagging, line, chunk, first, stop)


def line_for(words: int, window: int) -> np.ndarray:
    """Room for `subsample` to put so many."""
    return np.zeros(words + 2 * window + 2 * AHEAD, np.int32)


def window_of(code: Code, model: Model, line: Array, centre: Value, seed: Value) -> tuple[Value, Value]:
    """The places from low up to high, with the centre among them."""
    radius = 1 + (random_bits(seed, centre) >> 33) % model.window if model.shrinks else model.window
    low, high = code.variable(centre), code.variable(centre + 1)
    with code.as_long_as(lambda: (low > centre - radius) & (line[low - 1] != END)):
        low.add(-1)
    with code.as_long_as(lambda: (high <= centre + radius) & (line[high] != END)):
        high.add(1)
    return low.get(), high.get()


@traced
def _train(
    code: Code,
    model: Model,
    scratch: Scratch,
    hot: HotRows,
    hot_nodes: HotRows,
    tagging: Tagging,
    line: Array,
    chunk: Any,
    first: Value,
    stop: Value,
) -> Value:
    """As `train_pieces`."""
    pieces, listing, trained = chunk.pieces, _Listing(code, scratch), code.variable(0)
    with own_copies(code, model, scratch, hot, hot_nodes, for_good=stop < 0) as end_piece, code.loop(first, stop) as n:
        start, end, seed = pieces[n, START].get(), pieces[n, STOP].get(), random_bits(chunk.seed, n)
        chunk.ids[pieces[code.min(n + 2, stop - 1), START]].prefetch()
        subsample(code, model, line, hot, chunk.ids, start, end, seed, code.value(0))
        with code.loop(first_place(model, code.value(0)), line[0]) as centre:
            _list_examples(code, model, listing, tagging, pieces[n, DOCUMENT].get(), line, centre, seed)
        with code.when((listing.count > PIECE - SEGMENT) | (n == stop - 1)):
            count, rate = listing.count.get(), chunk.rates[n].get()
            train_examples(code, model, scratch, hot, hot_nodes, count, rate, random_bits(seed, -1), _in_batches)
            trained.add(count)
            listing.clear()
            end_piece()
    return trained


class _Listing:
    """Writes examples: first the inputs of one, and then its target."""

    def __init__(self, code: Code, scratch: Scratch) -> None:
        self._scratch = scratch
        self.count, self._low, self._high = (code.variable(0) for _ in range(3))

    def add_input(self, row: Value) -> None:
        self._scratch.words[self._high] = row
        self._high.add(1)

    def add_target(self, word: Value) -> None:
        """An example with no input is left out."""
        for column, value in {TARGET: word, CENTRE: self._high, LOW: self._low, HIGH: self._high}.items():
            self._scratch.examples[self.count, column] = value
        self.count.add(self._high > self._low)
        self._low.set(self._high)

    def clear(self) -> None:
        for counter in (self.count, self._low, self._high):
            counter.set(0)


def _list_examples(
    code: Code,
    model: Model,
    listing: _Listing,
    tagging: Tagging,
    document: Value,
    line: Array,
    centre: Value,
    seed: Value,
) -> None:
    """PV-DM has one example of all the inputs, and PV-DBOW one for each."""
    target, (starts, entries) = line[centre].get(), tagging.tags

    def add(row: Value) -> None:
        listing.add_input(row)
        if model.skipgram:
            listing.add_target(target)

    if tagging.with_words or not model.skipgram:
        Row(model.w_in, target).prefetch(Tile(0, model.w_in.columns // LANES))
        with code.loop(*window_of(code, model, line, centre, seed)) as place, code.when(place != centre):
            add(line[place].get())
    with code.loop(starts[document], starts[document + 1]) as at:
        add(tagging.first_row + entries[at, ROW])
    if not model.skipgram:
        listing.add_target(target)


def _in_batches(code: Code, model: Model, scratch: Scratch, count: Value, rate: Value) -> None:
    """The examples are cut into sixteen runs, and draw n takes the nth of each. No h is older than its batch."""
    length = draws_for(count)
    with code.loop(0, length) as n, code.loop(0, TURNS) as turn, code.when(n + turn * length < count):
        batch = Batch(n + turn * length, count, TURNS * length, n, turn, rate, 0)
        if not model.skipgram:
            with code.loop(batch.first, count, batch.stride) as e:
                take_h(code, model, scratch, e, e)
        batch_step(code, model, scratch, batch)
        if not model.skipgram:
            with code.loop(batch.first, count, batch.stride) as e:
                give_dh(code, model, scratch, e, e)
