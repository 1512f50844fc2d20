"""When the workers merge, and which rows: common ones in every round, and rarer ones ever more seldom.

Each round merges about as many rows as any other, so the network's load is steady, and the buffers are small.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from w2v.engines.task import Task
from w2v.training.ray.packing import row_bytes

WARM_UP = 1.5  # round r of R ends at (r/R) to this power of the run
TICKS = 32  # for each round, on average: a checkpoint's position counts these
SHORTEST_ROUND, LONGEST_ROUND = 2048, 50_000_000  # words, for one worker. A run can stop only between rounds
GROUP = 32  # neighbouring rows that are merged together
ALWAYS = 6  # groups that are merged in every round
FEWEST_MERGES = 3  # of any row, before the last round
# A run that is long for its vocabulary may send more: so much for each word trained, up to so many times all rows.
# Tied weights are merged as often as two matrices would be, so they send half of that.
BYTES_PER_WORD, MOST_MERGES = 5, 64


class Plan(NamedTuple):
    edges: list[int]  # the ticks at which rounds end, after a 0
    size: int  # of the vocabulary
    rates: np.ndarray  # (matrices, groups): in what share of the rounds each group of rows is merged

    def rows(self, number: int) -> list[np.ndarray]:
        """Those of each matrix that are due at the end of this round, counted from 1. After the last, all are."""
        if number == len(self.edges) - 1:
            return [np.arange(self.size)] * len(self.rates)
        phases = np.arange(self.rates.shape[1]) * (math.sqrt(5) - 1) / 2  # spread evenly, over any run of groups
        is_due = (phases + number * self.rates) % 1 < self.rates
        rows = [(np.flatnonzero(due)[:, None] * GROUP + np.arange(GROUP)).ravel() for due in is_due]
        return [due[due < self.size] for due in rows]


def rounds_for(task: Task, workers: int) -> int:
    """More workers drift apart sooner. Past about 500, more rounds gave no better vectors."""
    words = _words_of_a_worker(task, workers)
    return max(
        min(8 * workers**2, 48 * workers, 512, int(words / SHORTEST_ROUND)),
        8,
        task.settings.epochs,
        math.ceil(words / LONGEST_ROUND),
    )


def ticks_per_epoch(rounds: int, epochs: int) -> int:
    return TICKS * math.ceil(rounds / epochs)


def make_plan(task: Task, workers: int, rounds: int) -> Plan:
    """As many merges as a budget of traffic allows, shared out by how often each row is used."""
    size, s = len(task.counts), task.settings
    edges = round_edges(rounds, s.epochs, ticks_per_epoch(rounds, s.epochs))
    uses = np.maximum.reduceat(np.array(row_uses(task)), np.arange(0, size, GROUP), axis=1)
    before_last, budget = len(edges) - 2, _mean_merges(task, workers) - 1

    def rates(scale: float) -> np.ndarray:
        found = np.minimum(np.maximum(uses * scale, FEWEST_MERGES / before_last), 1)
        found[:, :ALWAYS] = 1
        return found

    low, high = -10.0, 45.0  # the logarithm of the scale
    for _ in range(24):
        middle = (low + high) / 2
        low, high = (low, middle) if rates(math.exp(middle)).mean() * before_last > budget else (middle, high)
    return Plan(edges, size, rates(math.exp(low)))


def row_uses(task: Task) -> tuple[np.ndarray, ...]:
    """Of each matrix, for each word of the corpus. Being a negative moves a row less than being a target."""
    as_output = task.kept_shares + task.settings.negatives / 4 * task.noise * task.kept_shares.sum()
    return (as_output,) if task.settings.tied else (task.kept_shares, as_output)


def round_edges(rounds: int, epochs: int, per_epoch: int) -> list[int]:
    """The ticks at which rounds end; every epoch's end is one. Early rounds are short: the weights move most then."""
    edges: set[int] = set()
    for before, after in pairwise(np.linspace(0, 1, epochs + 1) ** (1 / WARM_UP)):
        done = np.linspace(before, after, max(1, round(rounds * (after - before))) + 1) ** WARM_UP
        edges.update(np.rint(done * epochs * per_epoch).astype(int).tolist())
    return sorted(edges)


def _mean_merges(task: Task, workers: int) -> float:
    """How often the average row is merged in a run. Each time it goes to its owner and comes back."""
    size = len(task.counts)
    affordable = BYTES_PER_WORD * _words_of_a_worker(task, workers) / (4 * size * row_bytes(task.settings.dim))
    needed = min(0.6 * workers**2, 14.6 * workers**0.42) * workers / max(workers - 1, 1)
    return max(needed, min(affordable, MOST_MERGES * max(1, 10_000 / size)))


def _words_of_a_worker(task: Task, workers: int) -> float:
    return int(task.counts.sum()) * task.settings.epochs / workers
