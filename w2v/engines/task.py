"""This module defines what an engine is given, and what it must offer."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from w2v.engines.decay import Shrink, WeightDecay
from w2v.engines.sampling import keep_probabilities, noise_probabilities, word_rates
from w2v.engines.settings import Settings
from w2v.huffman import Tree
from w2v.layers import Fading

PIECE = 512  # ids
# Engines take h for many CBOW examples before they change w_in, so a word's steps add up, unchecked by each other. This
# is the most that rate times steps may come to. Item ids in long runs overshoot at several times more.
MOST_STEPS = 1.5


class Chunk(NamedTuple):
    """A chunk is the work of one call to an engine: some pieces of a block of ids, each with its learning rate."""

    ids: np.ndarray  # a block. It starts and ends with END
    pieces: np.ndarray  # (n, 2): the targets are ids[start:stop]; their contexts may lie outside
    rates: np.ndarray  # (n,) float32
    seed: int
    decay: tuple[Shrink, ...] = ()  # to be done first


@dataclass(frozen=True)
class Chunking:
    """A chunking says how many ids an engine is given at once, and how many are read at once."""

    chunk: int
    block: int = 1 << 21
    rounds: int = 1  # on a cluster: about how often in the run the workers merge
    workers: int = 0  # and how many they are, since a run is resumed with the same shards


@dataclass(frozen=True, eq=False)
class Task:
    """A task is what an engine is to learn: the settings, the words' counts, and the tables that follow from them."""

    settings: Settings
    counts: np.ndarray  # of each word, commonest first
    frozen: np.ndarray  # (2, words) bool: the rows of w_in and of w_out that must not change
    tree: Tree | None = None  # for hierarchical softmax
    shrinks: bool = True  # whether windows have a random radius. Only the CPU engine can do without
    noise_counts: np.ndarray | None = None  # what noise is drawn by, if not by `counts`

    @property
    def rows(self) -> dict[str, int]:
        """Return the number of rows in each weight matrix, by its name."""
        return {
            name: len(self.tree.inner if self.tree and name == "w_tree" else self.counts)
            for name in self.settings.matrices
        }

    @property
    def keep(self) -> np.ndarray:
        """Return each word's probability of surviving subsampling. It is not cached: an engine holds a smaller form."""
        return keep_probabilities(self.counts, self.settings.sample)

    @property
    def noise(self) -> np.ndarray:
        """Return each word's probability of being drawn as a negative."""
        return noise_probabilities(
            self.counts if self.noise_counts is None else self.noise_counts, self.settings.noise_power
        )

    @property
    def rates(self) -> np.ndarray:
        """Return what each word's steps are multiplied by, in both matrices."""
        return word_rates(self.kept_shares, self.settings.rate_power)

    @property
    def offsets(self) -> np.ndarray:
        """Return what is added to each word's score, if the weights are tied.

        Before its context is seen, a word has some odds of being the target and not noise. Its offset carries a part of
        those, so that its vector need not.
        """
        s, counts = self.settings, self.counts if self.noise_counts is None else self.noise_counts
        kept = (counts * keep_probabilities(counts, s.sample)).clip(1e-9)
        odds = np.log(kept / kept.sum() / self.noise.clip(1e-30))
        return (s.offset + s.prior * (odds - odds @ kept / kept.sum())).astype(np.float32)

    @property
    def decay(self) -> WeightDecay:
        return WeightDecay(self.settings.weight_decay, len(self.counts))

    @property
    def fading(self) -> Fading | None:
        """Return the weights of an ordered context, or None for a flat one."""
        s = self.settings
        return Fading(s.dim, s.window, s.tied) if s.ordered else None

    @property
    def reach(self) -> int:
        """Return how many words an engine must see on each side of a target."""
        return self.fading.reach if self.fading else self.settings.window

    @cached_property
    def kept_shares(self) -> np.ndarray:
        """Return each word's count after subsampling, as a share of the whole corpus."""
        return self.counts * self.keep / self.counts.sum()

    @cached_property
    def node_shares(self) -> np.ndarray:
        """Return the sum of `kept_shares` below each of the tree's inner nodes."""
        return self.tree.uses(self.kept_shares) if self.tree else np.zeros(0)

    @cached_property
    def outputs(self) -> float:
        """Return how many output rows an example is scored against, on average."""
        k = self.settings.negatives
        return float(k + bool(k) + self.node_shares.sum() / self.kept_shares.sum())

    @property
    def contexts(self) -> float:
        """Return how many words a window holds on average, or the sum of an ordered context's weights."""
        if self.fading:
            return self.fading.total
        return self.settings.window + 1 if self.shrinks else 2 * self.settings.window

    @property
    def margin(self) -> int:
        """Return how many ids to search for a window's words: 16 times its mean span before subsampling."""
        return int(16 * (self.reach + 2) / max(self.kept_shares.sum(), 1e-6))

    @property
    def work(self) -> float:
        """Estimate how many floats are trained for each word of the corpus."""
        s = self.settings
        inputs = 4 if s.ordered else self.contexts  # two running sums, forward and back
        rows = inputs * (self.outputs + 1) if s.skipgram else inputs + self.outputs
        return float(rows * (s.dim + 30) * self.kept_shares.sum())

    @cached_property
    def crowding(self) -> float:
        """Estimate how far one example moves the busiest word's row, in units of a step.

        Examples that are scored together all push that row from where it was, so their steps add up and
        overshoot. Training diverges when this, times their number, passes about 0.6.
        """
        s, rates = self.settings, self.rates
        commonest = (rates * self.kept_shares).max() / self.kept_shares.sum()
        as_output = commonest + s.negatives * (rates * self.noise).max()
        as_context = commonest * s.context_rate * (1 if s.skipgram else self.contexts)
        return float(s.lr * (as_output + as_context if s.tied else max(as_output, as_context)))


class Engine(Protocol):
    """An engine owns the weights, and trains them one chunk at a time."""

    threads: int  # how many chunks it can train at once
    chunking: Chunking

    def weights(self) -> tuple[np.ndarray, ...]:
        """Return the matrices of `Task.rows`. They start at zero, and may be written until training begins."""

    def train(self, chunk: Chunk, thread: int) -> tuple[float, int]:
        """Train a chunk, and return the summed loss and the number of examples."""

    def settle(self) -> None:
        """Put all that has been learned into the weights, which may then be written. No thread may be training."""
