"""This is the training loop of one thread: it lists a piece's examples, puts them in batches and takes the steps."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from w2v.engines.cpu.arrays import BATCH, SHARING, TARGET, TURNS, Network, Scratch
from w2v.engines.cpu.contexts import flat_means, ordered_means, update_flat, update_ordered
from w2v.engines.cpu.examples import draw_noise, first_place, list_examples, subsample
from w2v.engines.cpu.hot_rows import HotRows, merge_copies, rows_due, take_copies
from w2v.engines.cpu.steps import ExampleBatch, batch_step, scalar_step, tree_step
from w2v.engines.task import MOST_STEPS
from w2v.jit.code import I64, Array, Code, Place, Value, random_bits
from w2v.jit.simd import REGISTERS, Row, Tile, add, along_rows, lane, splat, totals, zeros
from w2v.jit.tracing import traced


@traced
def train_pieces(
    code: Code,
    network: Network,
    scratch: Scratch,
    hot: HotRows,
    hot_nodes: HotRows,
    chunk: Any,
    first: Value,
    stop: Value,
) -> Value:
    """Train a chunk's pieces from `first` up to `stop`, and return the number of examples.

    Pieces must come in order. With a `stop` of -1, it trains nothing, and merges all the thread's copies of hot rows.
    """
    words, pieces, examples = scratch.words, chunk.pieces, code.variable(0)
    with (
        own_copies(code, network, scratch, hot, hot_nodes, release=stop < 0) as end_piece,
        code.loop(first - (first == 0), stop) as piece,
    ):
        # Each piece is subsampled a turn early, into the other half, so that its rows can be fetched meanwhile.
        here, there = (words.rows // 2 * (n & 1) for n in (piece, piece + 1))
        with code.when(piece + 1 < pieces.rows):
            start, end = pieces[piece + 1, 0].get(), pieces[piece + 1, 1].get()
            subsample(code, network, words, hot, chunk.ids, start, end, random_bits(chunk.seed, start), there)
        with code.when(piece >= 0):
            centre, last = code.variable(first_place(network, here)), words[here].get()
            with code.as_long_as(lambda: centre < last):  # a wide window may give more examples than the list holds
                seed = random_bits(chunk.seed, -1 - piece * words.rows - centre)
                count = list_examples(code, network, scratch, centre, last, seed >> 33)
                batches = partial(train_skipgram if network.skipgram else train_cbow, reach=there - here)
                train_examples(code, network, scratch, hot, hot_nodes, count, chunk.rates[piece].get(), seed, batches)
                examples.add(count)
            end_piece()
    return examples


@contextmanager
def own_copies(
    code: Code, network: Network, scratch: Scratch, hot: HotRows, hot_nodes: HotRows, *, release: Value
) -> Iterator[Callable[[], None]]:
    """Train on this thread's copies of the hot rows inside the block, and merge them all after it if `release` is set.

    It yields a function to call after each piece, which merges the rows that are due.
    """
    shared, age = [(network.w_in, hot, network.tiers)], scratch.age[0]
    if scratch.negatives.columns and not network.tying:  # or else one copy of a row serves both of its roles
        shared.append((network.w_out, hot, network.tiers))
    if network.tree:
        shared.append((network.tree.w_tree, hot_nodes, network.tree.tiers))

    def end_piece() -> None:
        age.add(1)
        for w, copies, tiers in shared:
            merge_copies(code, w, copies, rows_due(code, tiers, age.get()), Row(scratch.hidden, 0))

    with code.when(age == 0):
        for w, copies, _ in shared:
            take_copies(code, w, copies)
    yield end_piece
    with code.when(release):
        for w, copies, _ in shared:
            merge_copies(code, w, copies, copies.size, Row(scratch.hidden, 0))
        age.set(0)


def train_examples(
    code: Code,
    network: Network,
    scratch: Scratch,
    hot: HotRows,
    hot_nodes: HotRows,
    count: Value,
    rate: Value,
    seed: Value,
    in_batches: Callable[[Code, Network, Scratch, Value, Value], None],
) -> None:
    """Train the examples that are listed in `scratch`: against the tree, and then against negatives."""
    k = scratch.negatives.columns
    if network.tree:
        with code.loop(0, count) as e:
            tree_step(code, network, scratch, hot_nodes, e, rate)
    if k and network.scalar:
        with code.loop(0, count) as e:
            draw_noise(code, network.alias, hot, random_bits(seed, e), k, scratch.negatives)
            scalar_step(code, network, scratch, e, rate)
    elif k:
        with code.when(count > 0):
            draw_noise(code, network.alias, hot, seed, draws_for(count) * k, scratch.negatives)
            in_batches(code, network, scratch, count, rate)


# Batching: in what order a piece's examples are trained, and which of them have the same negatives
#
# Sixteen examples share a draw of negatives, in four batches, so that those rows are fetched once for all. No two of
# the sixteen should have the same input: a word that meets the same negatives again and again costs accuracy.

TIED_MARGIN = 4  # a tied row's steps as a context are short, but those as a target move every h that it is in, too


def draws_for(count: Value) -> Value:
    """Return how many draws of negatives `count` examples need."""
    return (count + SHARING - 1) // SHARING


def train_skipgram(code: Code, network: Network, scratch: Scratch, count: Value, rate: Value, reach: Value) -> None:
    """Cut the examples into four runs. A draw takes four in a row from each: different contexts of one target."""
    length = (count + BATCH - 1) // BATCH
    with code.loop(0, length) as n:
        batch_step(code, network, scratch, ExampleBatch(n, count, length, n // TURNS, n % TURNS, rate, reach))


def train_cbow(code: Code, network: Network, scratch: Scratch, count: Value, rate: Value, reach: Value) -> None:
    """Cut the examples into sixteen runs. Draw n takes the nth of each, and a round takes `depth` draws.

    Usually one round is the whole piece. Where words repeat much, rounds are shorter, down to one example. An
    ordered context is slow in short rounds, so it keeps to whole pieces for as long as damping can make them safe.
    """
    length = draws_for(count)
    added_up = rate * _context_size(network) * _repeats(code, network, scratch, count, length)
    if network.tying:
        added_up *= code.min(TIED_MARGIN * network.tying.context_rate, 1)
    safe_share = code.min(MOST_STEPS / added_up, 1)
    depth = (safe_share * length).to(I64)
    if network.order:
        depth = code.choose(safe_share * MOST_DAMPING >= 1, length, depth)
    end = code.choose(depth > 0, length, count)
    with code.loop(0, end, code.max(depth, 1)) as start:
        size, stop = code.min(code.max(depth, 1), end - start), code.choose(depth > 0, count, start + 1)
        with _runs(code, network, start, stop, size, length) as (first, last):
            if network.order:
                ordered_means(code, network, scratch, first, last, first)
            else:
                flat_means(code, network, scratch, first, last)
        with code.loop(start, start + size) as n, code.loop(0, TURNS) as turn, code.when(n + turn * length < stop):
            draw = code.choose(depth > 0, n, n % length)
            batch_step(
                code, network, scratch, ExampleBatch(n + turn * length, stop, TURNS * length, draw, turn, rate, reach)
            )
        if network.order:
            with code.when((depth == length) & (safe_share < 1)):
                damp_alike_steps(code, scratch.hidden, count, safe_share)
        with _runs(code, network, start, stop, size, length) as (first, last):
            if network.order:
                update_ordered(code, network, scratch, first, last, first)
            else:
                update_flat(code, network, scratch, first, last)


@contextmanager
def _runs(
    code: Code, network: Network, start: Value, stop: Value, size: Value, length: Value
) -> Iterator[tuple[Value, Value]]:
    """Loop over a round's examples, `size` from each run. An ordered context is cheaper if whole runs are joined."""
    if network.order:
        size, length = (code.choose(size == length, stop, either) for either in (size, length))
    with code.loop(start, stop, length) as first:
        yield first, code.min(first + size, stop)


def _context_size(network: Network) -> Value:
    """Return how many examples a word is a context of, on average, by weight."""
    if network.order:
        return 2 / (1 - network.order.wide_fade)
    return network.window + 1 if network.shrinks else 2 * network.window


def _repeats(code: Code, network: Network, scratch: Scratch, count: Value, length: Value) -> Value:
    """Return how many examples share a typical example's target, in the run where that number is highest.

    Words are counted by their low bits, in a tally that is left at zero.
    """

    def tally(e: Value) -> Place:
        return scratch.tally[scratch.examples[e, TARGET] & scratch.tally.rows - 1]

    most = code.variable(0.0)
    with code.loop(0, count) as e:
        tally(e).add(1)
    with code.loop(0, count, length) as first:
        total = code.variable(0.0)
        with code.loop(first, code.min(first + length, count)) as e:
            total.add(tally(e) * network.rates[scratch.examples[e, TARGET]] if network.rates else tally(e))
        most.set(code.max(most, total))
    with code.loop(0, count) as e:
        tally(e).set(0)
    return most / length


# Damping: steps that were all worked out from the same weights must not overshoot together
#
# In text, neighbouring examples err in unrelated directions, so their steps may simply be summed. When a topic's words
# have been pushed too far, all its examples err alike. Their sum would push it further out on the other side.

GROUP = 32  # neighbouring examples
MOST_ALIKE = 2.0  # of the squared length of their sum over the sum of their squared lengths: 1 if they are unrelated
MOST_DAMPING = 12  # the factor that can be counted on. Steps that are all the same get GROUP / MOST_ALIKE


def damp_alike_steps(code: Code, steps: Array, count: Value, least: Value) -> None:
    """Shorten each group of steps by how alike they are, but to no less than `least` of their length."""
    with code.loop(0, count, GROUP) as first:
        stop = code.min(first + GROUP, count)
        factor = MOST_ALIKE / _likeness(code, steps, first, stop)
        with code.when(factor < 1), code.loop(first, stop) as e:
            row, times = Row(steps, e), splat(code.max(factor, least))
            with code.loop(0, row.width) as d:
                row[d].set(row[d] * times)


def _likeness(code: Code, steps: Array, first: Value, stop: Value) -> Value:
    """Return the squared length of the steps' sum, over the sum of their squared lengths."""
    together, apart = zeros(code, 2)

    def measure(tile: Tile) -> None:
        sums, squares = zeros(code, tile.size), zeros(code, tile.size)
        with code.loop(first, stop) as e:
            parts = Row(steps, e).load(tile)
            add(sums, parts)
            add(squares, [part * part for part in parts])
        for total, square in zip(sums, squares, strict=True):
            together.add(total * total)
            apart.add(square)

    along_rows(code, steps, REGISTERS // 2 - 1, measure)
    both = totals([together, apart])
    return lane(both, 0) / lane(both, 1)
