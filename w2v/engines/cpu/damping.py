"""Stop steps that were all worked out from the same weights from overshooting together.

In text, neighbouring examples err in unrelated directions, so their steps may simply be summed. When a topic's words
have been pushed too far, all its examples err alike. Their sum would push it further out on the other side.
"""

from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import REGISTERS, Row, Tile, add, along_rows, lane, splat, totals, zeros

GROUP = 32  # neighbouring examples
MOST_ALIKE = 2.0  # of the squared length of their sum over the sum of their squared lengths: 1 if they are unrelated
MOST_DAMPING = 12  # the factor that can be counted on. Steps that are all the same get GROUP / MOST_ALIKE


def damp_alike_steps(code: Code, steps: Array, count: Value, least: Value) -> None:
    """Shorten each group of these rows as far as they are alike, but only down to `least` of their length."""
    with code.loop(0, count, GROUP) as first:
        stop = code.min(first + GROUP, count)
        factor = MOST_ALIKE / _likeness(code, steps, first, stop)
        with code.when(factor < 1), code.loop(first, stop) as e:
            row, times = Row(steps, e), splat(code.max(factor, least))
            with code.loop(0, row.width) as d:
                row[d].set(row[d] * times)


def _likeness(code: Code, steps: Array, first: Value, stop: Value) -> Value:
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
