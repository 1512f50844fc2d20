"""When the workers merge, and which rows: common ones in every round, and rarer ones ever more seldom.

A row is worth merging once each worker has used it a few times. Rows run from the commonest word to the rarest, so
those that are due are always the first so many, and no row numbers need be sent.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from w2v.engines import Task

WARM_UP = 1.5  # round r of R ends at (r/R) to this power of the run
TICKS = 32  # for each round, on average: a checkpoint's position counts these
SHORTEST_ROUND, LONGEST_ROUND = 2048, 50_000_000  # words, for one worker. A run can stop only between rounds
ALWAYS = 200  # rows that are merged in every round
# A run that is long for its vocabulary may send more: so much for each word trained, up to so many times all rows.
BYTES_PER_WORD, MOST_MERGES = 10, 64


class Plan(NamedTuple):
    edges: list[int]  # the ticks at which rounds end, after a 0
    due: np.ndarray  # (levels, 2): the rows of w_in and of w_out that are merged every 2^level rounds

    def rows(self, number: int) -> list[int]:
        """At the end of this round, counted from 1. The last level has all rows."""
        level = len(self.due) if number == len(self.edges) - 1 else (number & -number).bit_length()
        return self.due[min(level, len(self.due)) - 1].tolist()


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
    levels = max(1, round(math.log2((len(edges) - 1) / 4)) + 1)  # so that all rows are merged about four times
    budget = (
        max(  # in rows: a merge sends half a float32 row to its owner, and half back, but for the worker's own share
            min(0.6 * workers**2, 7.9 * workers**0.42) * workers / max(workers - 1, 1) * 2 * size,
            min(BYTES_PER_WORD * _words_of_a_worker(task, workers) / (4 * s.dim), MOST_MERGES * 2 * max(size, 10_000)),
        )
    )
    rising = [np.sort(own) for own in row_uses(task)]

    def plan(least: float) -> Plan:
        due = np.array([size - own.searchsorted(least / 2.0 ** np.arange(levels)) for own in rising]).T
        due[-1] = size
        return Plan(edges, due.clip(min(ALWAYS, size)))

    low, high = -45.0, 10.0  # the logarithm of the least use that is merged in every round
    for _ in range(24):
        middle = (low + high) / 2
        tried = plan(math.exp(middle))
        is_over = sum(sum(tried.rows(number)) for number in range(1, len(edges))) > budget
        low, high = (middle, high) if is_over else (low, middle)
    return plan(math.exp(high))


def row_uses(task: Task) -> tuple[np.ndarray, np.ndarray]:
    """Of w_in and of w_out, for each word of the corpus. Being a negative moves a row less than being a target."""
    return task.kept_shares, task.kept_shares + task.settings.negatives / 4 * task.noise * task.kept_shares.sum()


def round_edges(rounds: int, epochs: int, per_epoch: int) -> list[int]:
    """The ticks at which rounds end; every epoch's end is one. Early rounds are short: the weights move most then."""
    edges: set[int] = set()
    for before, after in pairwise(np.linspace(0, 1, epochs + 1) ** (1 / WARM_UP)):
        done = np.linspace(before, after, max(1, round(rounds * (after - before))) + 1) ** WARM_UP
        edges.update(np.rint(done * epochs * per_epoch).astype(int).tolist())
    return sorted(edges)


def _words_of_a_worker(task: Task, workers: int) -> float:
    return int(task.counts.sum()) * task.settings.epochs / workers
