"""What an engine is given, and what it must offer."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from w2v.engines.decay import Shrink, WeightDecay
from w2v.engines.sampling import keep_probabilities, noise_probabilities, word_rates
from w2v.huffman import Tree
from w2v.layers import Fading

if TYPE_CHECKING:
    from w2v.training.options import Settings

PIECE = 512  # ids
# Engines take h for many CBOW examples before they change w_in, so a word's steps add up, unchecked by each other. This
# is the most that rate times steps may come to. Item ids in long runs overshoot at several times more.
MOST_STEPS = 1.5


class Chunk(NamedTuple):
    ids: np.ndarray  # a block. It starts and ends with END
    pieces: np.ndarray  # (n, 2): the targets are ids[start:stop]; their contexts may lie outside
    rates: np.ndarray  # (n,) float32
    seed: int
    decay: tuple[Shrink, ...] = ()  # to be done first


@dataclass(frozen=True)
class Chunking:
    """How much an engine likes to be given at once, in ids."""

    chunk: int
    block: int = 1 << 21
    rounds: int = 1  # on a cluster: about how often in the run the workers merge
    workers: int = 0  # and how many they are, since a run is resumed with the same shards


@dataclass(frozen=True, eq=False)
class Task:
    """What an engine is to learn."""

    settings: "Settings"
    counts: np.ndarray  # of each word, commonest first
    frozen: np.ndarray  # (2, words) bool: the rows of w_in and of w_out that must not change
    tree: Tree | None = None  # for hierarchical softmax
    shrinks: bool = True  # whether windows have a random radius. Only the CPU engine can do without
    noise_counts: np.ndarray | None = None  # what noise is drawn by, if not by `counts`

    @property
    def rows(self) -> dict[str, int]:
        """Of each matrix of weights, by its name."""
        return {
            name: len(self.tree.inner if self.tree and name == "w_tree" else self.counts)
            for name in self.settings.matrices
        }

    @property
    def keep(self) -> np.ndarray:
        """Like `noise`, it is not held: an engine keeps its own, smaller form."""
        return keep_probabilities(self.counts, self.settings.sample)

    @property
    def noise(self) -> np.ndarray:
        return noise_probabilities(
            self.counts if self.noise_counts is None else self.noise_counts, self.settings.noise_power
        )

    @property
    def rates(self) -> np.ndarray:
        """What each word's steps are multiplied by, in both matrices."""
        return word_rates(self.kept_shares, self.settings.rate_power)

    @property
    def offsets(self) -> np.ndarray:
        """What is added to each word's score. Only tied weights have any.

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
        """The weights of an ordered context. A flat one has none."""
        s = self.settings
        return Fading(s.dim, s.window, s.tied) if s.ordered else None

    @property
    def reach(self) -> int:
        """How many words on each side of a target an engine must have at hand."""
        return self.fading.reach if self.fading else self.settings.window

    @cached_property
    def kept_shares(self) -> np.ndarray:
        """How often each word is met and kept, for each word of the corpus."""
        return self.counts * self.keep / self.counts.sum()

    @cached_property
    def node_shares(self) -> np.ndarray:
        """The same for the tree's inner nodes."""
        return self.tree.uses(self.kept_shares) if self.tree else np.zeros(0)

    @cached_property
    def outputs(self) -> float:
        """How many output rows an example is scored against, on average."""
        k = self.settings.negatives
        return float(k + bool(k) + self.node_shares.sum() / self.kept_shares.sum())

    @property
    def contexts(self) -> float:
        """How many words a window holds, on average, or what an ordered context's weights add up to."""
        if self.fading:
            return self.fading.total
        return self.settings.window + 1 if self.shrinks else 2 * self.settings.window

    @property
    def margin(self) -> int:
        """How far to look for a window's words: 16 times as far as they reach on average after subsampling."""
        return int(16 * (self.reach + 2) / max(self.kept_shares.sum(), 1e-6))

    @property
    def work(self) -> float:
        """Roughly how many floats of rows are trained for each word of the corpus."""
        s = self.settings
        inputs = 4 if s.ordered else self.contexts  # two running sums, forward and back
        rows = inputs * (self.outputs + 1) if s.skipgram else inputs + self.outputs
        return float(rows * (s.dim + 30) * self.kept_shares.sum())

    @cached_property
    def crowding(self) -> float:
        """How far one example moves the busiest word's row, in units of a step.

        Examples that are scored together all push that row from where it was, so their steps add up and
        overshoot. Training diverges when this, times their number, passes about 0.6.
        """
        s, rates = self.settings, self.rates
        commonest = (rates * self.kept_shares).max() / self.kept_shares.sum()
        as_output = commonest + s.negatives * (rates * self.noise).max()
        as_context = commonest * s.context_rate * (1 if s.skipgram else self.contexts)
        return float(s.lr * (as_output + as_context if s.tied else max(as_output, as_context)))


class Engine(Protocol):
    threads: int  # how many chunks it can train at once
    chunking: Chunking

    def weights(self) -> tuple[np.ndarray, ...]:
        """The matrices of `Task.rows`. They start at zero, and may be written until training begins."""

    def train(self, chunk: Chunk, thread: int) -> tuple[float, int]:
        """Returns the summed loss and the number of examples."""

    def settle(self) -> None:
        """When no thread is training: put all that has been learned into the weights, which may then be written."""
