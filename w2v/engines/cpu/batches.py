"""In what order a piece's examples are trained, and which of them have the same negatives.

Sixteen examples share a draw of negatives, in four batches, so that those rows are fetched once for all. No two of
the sixteen should have the same input: a word that meets the same negatives again and again costs accuracy.
"""

from w2v.engines.cpu.arrays import BATCH, SHARING, TARGET, TURNS, Model, Scratch
from w2v.engines.cpu.batch_step import Batch, batch_step
from w2v.engines.cpu.contexts import mean_of_contexts, update_contexts
from w2v.native.code import F32, I64, Code, Place, Value

# A round of CBOW takes h for all its examples before it changes w_in, so a word's steps add up, unchecked by each
# other. This is the most that rate times steps may come to. Item ids in long runs overshoot at several times more.
MOST_STEPS = 1.5


def draws_for(count: Value) -> Value:
    return (count + SHARING - 1) // SHARING


def train_skipgram(code: Code, model: Model, scratch: Scratch, count: Value, rate: Value, reach: Value) -> None:
    """The examples are cut into four runs. A draw takes four in a row from each: different contexts of one target."""
    length = (count + BATCH - 1) // BATCH
    with code.loop(0, length) as n:
        batch_step(code, model, scratch, Batch(n, count, length, n // TURNS, n % TURNS, rate, reach))


def train_cbow(code: Code, model: Model, scratch: Scratch, count: Value, rate: Value, reach: Value) -> None:
    """The examples are cut into sixteen runs. Draw n takes the nth of each, and a round takes `depth` draws.

    Usually one round is the whole piece. Where words repeat much, rounds are shorter, down to one example.
    """
    length = draws_for(count)
    added_up = rate * (model.window + 1 if model.shrinks else 2 * model.window) * _repeats(code, scratch, count, length)
    depth = (code.min(MOST_STEPS / added_up, 1) * length).to(I64)
    end = code.choose(depth > 0, length, count)
    with code.loop(0, end, code.max(depth, 1)) as start:
        size, stop = code.min(code.max(depth, 1), end - start), code.choose(depth > 0, count, start + 1)
        with code.loop(start, stop, length) as first:
            mean_of_contexts(code, model, scratch, first, code.min(first + size, stop))
        with code.loop(start, start + size) as n, code.loop(0, TURNS) as turn, code.when(n + turn * length < stop):
            draw = code.choose(depth > 0, n, n % length)
            batch_step(code, model, scratch, Batch(n + turn * length, stop, TURNS * length, draw, turn, rate, reach))
        with code.loop(start, stop, length) as first:
            update_contexts(code, model, scratch, first, code.min(first + size, stop))


def _repeats(code: Code, scratch: Scratch, count: Value, length: Value) -> Value:
    """How many of the examples have a typical one's target, in the run where that is most.

    Words are counted by their low bits, in a tally that is left at zero.
    """

    def tally(e: Value) -> Place:
        return scratch.tally[scratch.examples[e, TARGET] & scratch.tally.rows - 1]

    most = code.variable(0)
    with code.loop(0, count) as e:
        tally(e).add(1)
    with code.loop(0, count, length) as first:
        total = code.variable(0)
        with code.loop(first, code.min(first + length, count)) as e:
            total.add(tally(e))
        most.set(code.max(most, total))
    with code.loop(0, count) as e:
        tally(e).set(0)
    return most.to(F32) / length
