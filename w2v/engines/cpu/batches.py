"""In what order a piece's examples are trained, and which of them have the same negatives.

Sixteen examples share a draw of negatives, in four batches, so that those rows are fetched once for all. No two of
the sixteen should have the same input: a word that meets the same negatives again and again costs accuracy.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from w2v.engines.cpu import contexts, ordered_contexts
from w2v.engines.cpu.arrays import BATCH, SHARING, TARGET, TURNS, Model, Scratch
from w2v.engines.cpu.batch_step import Batch, batch_step
from w2v.engines.cpu.damping import MOST_DAMPING, damp_alike_steps
from w2v.engines.task import MOST_STEPS
from w2v.jit.code import I64, Code, Place, Value

TIED_MARGIN = 4  # a tied row's steps as a context are short, but those as a target move every h that it is in, too


def draws_for(count: Value) -> Value:
    return (count + SHARING - 1) // SHARING


def train_skipgram(code: Code, model: Model, scratch: Scratch, count: Value, rate: Value, reach: Value) -> None:
    """The examples are cut into four runs. A draw takes four in a row from each: different contexts of one target."""
    length = (count + BATCH - 1) // BATCH
    with code.loop(0, length) as n:
        batch_step(code, model, scratch, Batch(n, count, length, n // TURNS, n % TURNS, rate, reach))


def train_cbow(code: Code, model: Model, scratch: Scratch, count: Value, rate: Value, reach: Value) -> None:
    """The examples are cut into sixteen runs. Draw n takes the nth of each, and a round takes `depth` draws.

    Usually one round is the whole piece. Where words repeat much, rounds are shorter, down to one example. An
    ordered context is slow in short rounds, so it keeps to whole pieces for as long as damping can make them safe.
    """
    length = draws_for(count)
    added_up = rate * _context_size(model) * _repeats(code, model, scratch, count, length)
    if model.tying:
        added_up *= code.min(TIED_MARGIN * model.tying.context_rate, 1)
    safe_share = code.min(MOST_STEPS / added_up, 1)
    depth = (safe_share * length).to(I64)
    if model.order:
        depth = code.choose(safe_share * MOST_DAMPING >= 1, length, depth)
    end = code.choose(depth > 0, length, count)
    with code.loop(0, end, code.max(depth, 1)) as start:
        size, stop = code.min(code.max(depth, 1), end - start), code.choose(depth > 0, count, start + 1)
        with _runs(code, model, start, stop, size, length) as (first, last):
            if model.order:
                ordered_contexts.mean_of_contexts(code, model, scratch, first, last, first)
            else:
                contexts.mean_of_contexts(code, model, scratch, first, last)
        with code.loop(start, start + size) as n, code.loop(0, TURNS) as turn, code.when(n + turn * length < stop):
            draw = code.choose(depth > 0, n, n % length)
            batch_step(code, model, scratch, Batch(n + turn * length, stop, TURNS * length, draw, turn, rate, reach))
        if model.order:
            with code.when((depth == length) & (safe_share < 1)):
                damp_alike_steps(code, scratch.hidden, count, safe_share)
        with _runs(code, model, start, stop, size, length) as (first, last):
            if model.order:
                ordered_contexts.update_contexts(code, model, scratch, first, last, first)
            else:
                contexts.update_contexts(code, model, scratch, first, last)


@contextmanager
def _runs(
    code: Code, model: Model, start: Value, stop: Value, size: Value, length: Value
) -> Iterator[tuple[Value, Value]]:
    """A loop over a round's examples: `size` from each run. An ordered context is cheaper if whole runs are joined."""
    if model.order:
        size, length = (code.choose(size == length, stop, either) for either in (size, length))
    with code.loop(start, stop, length) as first:
        yield first, code.min(first + size, stop)


def _context_size(model: Model) -> Value:
    """How many examples a word is a context of, on average, by weight."""
    if model.order:
        return 2 / (1 - model.order.wide_fade)
    return model.window + 1 if model.shrinks else 2 * model.window


def _repeats(code: Code, model: Model, scratch: Scratch, count: Value, length: Value) -> Value:
    """How many of the examples have a typical one's target, in the run where that is most.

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
            total.add(tally(e) * model.rates[scratch.examples[e, TARGET]] if model.rates else tally(e))
        most.set(code.max(most, total))
    with code.loop(0, count) as e:
        tally(e).set(0)
    return most / length
