"""This module turns a graph into a corpus of random walks, as DeepWalk and node2vec do."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from w2v.corpus.batches import Batch, Origin
from w2v.corpus.edges import Graph, read_graph
from w2v.corpus.id_file import BLOCK_IDS, END
from w2v.corpus.options import Walking
from w2v.corpus.read import Reader, Wanted
from w2v.jit.code import F32, Array, Code, Value, random_bits
from w2v.jit.tracing import traced
from w2v.support.threads import ahead


@dataclass
class WalkReader(Reader):
    """This reader takes its sources for edge lists. Each of its texts is a walk."""

    walking: Walking = field(default_factory=Walking)
    seed: int = 1

    @property
    def gives_ids(self) -> bool:
        return True

    def _batches(self, wanted: Wanted) -> Iterator[Batch]:
        graph, nodes = read_graph(self.distinct_sources(), self.reading, directed=self.walking.directed)
        for ids in walks(graph, self.walking, self.seed):
            yield from (Batch(data, Origin("the graph"), True) for data in nodes.spelled(ids))


def walks(graph: Graph, walking: Walking, seed: int) -> Iterator[np.ndarray]:
    """Yield blocks of walks, each with END after it. Every node starts one in each round, in a random order."""
    random, length = np.random.default_rng(seed), walking.walk_length
    odds = np.array([1 / walking.return_p, 1, 1 / walking.inout_q], np.float32)
    step, is_biased = max(BLOCK_IDS // length, 1), bool((odds != 1).any())

    def walked(job: tuple[np.ndarray, int]) -> np.ndarray:
        ids = np.empty(len(job[0]) * (length + 1), np.int32)
        return ids[: _walk(graph, job[0], length, is_biased, odds / odds.max(), job[1], ids)]

    rounds = (random.permutation(len(graph.starts) - 1) for _ in range(walking.walks))
    firsts = (order[at : at + step] for order in rounds for at in range(0, len(order), step))
    return ahead(walked, ((some, int(random.integers(2**62))) for some in firsts), 1, most=2)


@traced
def _walk(
    code: Code, graph: Graph, firsts: Array, length: Value, is_biased: bool, odds: Array, seed: Value, ids: Array
) -> Value:
    """Write a walk from each of `firsts`, and return the number of ids. A walk stops at a node with no way out.

    node2vec's bias is applied by rejection: a step back, a step to a neighbour of the node before, and a step further
    out are each accepted with their `odds`.
    """
    size, draws = code.variable(0), code.variable(0)

    def uniform() -> Value:
        draws.add(1)
        return (random_bits(seed, draws) & 2**24 - 1).to(F32) * 2.0**-24

    def step_from(node: Value) -> Value:
        return graph.ends[_first_above(code, graph, graph.shares, node, uniform())]

    with code.loop(0, firsts.rows) as n:
        here, before, after = code.variable(firsts[n]), code.variable(END), code.variable(END)
        with code.loop(0, length):
            ids[size] = here
            size.add(1)
            code.break_if(graph.starts[here] == graph.starts[here + 1])
            after.set(step_from(here))
            if is_biased:
                with code.when(before != END), code.forever():
                    is_near = graph.ends[_first_above(code, graph, graph.ends, before, after - 1)] == after
                    chance = code.choose(after == before, odds[0], code.choose(is_near, odds[1], odds[2]))
                    code.break_if(uniform() < chance)
                    after.set(step_from(here))
            before.set(here)
            here.set(after)
        ids[size] = END
        size.add(1)
    return size


def _first_above(code: Code, graph: Graph, values: Array, node: Value, bar: Value) -> Value:
    """Search for the first of a node's edges whose value is above the bar, or else its last."""
    low, high = code.variable(graph.starts[node]), code.variable(graph.starts[node + 1] - 1)
    with code.as_long_as(lambda: low < high):
        middle = (low + high) >> 1
        is_above = values[middle] > bar
        low.set(code.choose(is_above, low, middle + 1))
        high.set(code.choose(is_above, middle, high))
    return low.get()
