"""The kernels allocate nothing, so these tuples of NumPy arrays are made once and passed in."""

from typing import Any, NamedTuple

import numpy as np

from w2v.engines.task import PIECE
from w2v.huffman import MAX_DEPTH
from w2v.jit.code import Value
from w2v.jit.simd import LANES, aligned, splat
from w2v.layers import Fading

BATCH = 4  # examples that are scored together
TURNS = 4  # batches that have the same negatives
SHARING = BATCH * TURNS
AHEAD = 8  # rows are fetched early, so `words` and `examples` have some slack at their ends

# The columns of an example. Its contexts are words[low:high], counted as if words[centre] were not there.
TARGET, CENTRE, LOW, HIGH = range(4)


class SoftmaxTree(NamedTuple):
    """These arrays are what hierarchical softmax adds to the network."""

    w_tree: Any
    leaves: Any  # a link for each row of w_in
    inner: Any
    tiers: Any  # of w_tree's hot rows


class OrderedContext(NamedTuple):
    """These arrays are what an ordered context adds to the network: the weights of a `Fading`."""

    sided: Any  # (3, d): fade, left and right, for the vectors of a row that have one-sided dimensions
    wide_fade: Any
    totals: Any  # the summed wide weight of the nearest 0, 1, 2... words on one side
    swapped: Any  # it has no rows, and a column for each dimension of a side if the sides of h change places

    @classmethod
    def of(cls, fading: Fading, *, swaps: bool) -> "OrderedContext":
        sided = aligned(3, 2 * fading.side)
        columns = min(sided.shape[1], fading.dim)
        sided[:, :columns] = fading.by_dimension()[:, :columns]
        totals = np.append(0, np.cumsum(fading.wide_fade ** np.arange(PIECE + fading.reach)))
        return cls(sided, fading.wide_fade, totals.astype(np.float32), np.zeros((0, fading.side * swaps), np.float32))


class TiedWeights(NamedTuple):
    """These values are what tying adds to the network, whose w_in and w_out are then one matrix."""

    offsets: Any  # for each row, what is added to its score
    context_rate: Any


class TreePath(NamedTuple):
    """A path holds the nodes between one word and the root."""

    nodes: Any  # as rows of w_tree
    gains: Any  # in rows of LANES
    products: Any  # (LANES, LANES): for each of some nodes, the parts of its dot product


class Network(NamedTuple):
    """The network holds what all threads share: the weights, the sampling tables and the kind of model."""

    w_in: Any
    w_out: Any  # it has no rows if there are no negatives
    keep: Any  # a `keep_table`
    alias: Any  # the noise distribution
    tiers: Any  # of the hot rows
    frozen: Any  # (rows, 2): of w_in, and of w_out. Only scalar steps look at it
    window: Any  # the most words on each side of an example
    skipgram: bool
    scalar: bool  # whether to take scalar steps
    tree: Any = ()  # or a SoftmaxTree
    shrinks: bool = True  # whether windows have a random radius
    order: Any = ()  # or an OrderedContext
    rates: Any = ()  # or for each row, what its steps are multiplied by
    tying: Any = ()  # or TiedWeights, and then there are rates too

    def rate_of(self, word: Value) -> Value | None:
        """Return the factor on a context word's step, in every lane, or None if it has none. For traced code only."""
        if self.tying:
            return splat(self.rates[word] * self.tying.context_rate)
        return splat(self.rates[word]) if self.rates else None


class Scratch(NamedTuple):
    """Each thread has its own scratch arrays, for the piece that it is training."""

    words: Any  # two halves, for this piece and the next: where it ends, and then its words as rows of the matrices
    examples: Any  # (n, 4): TARGET, CENTRE, LOW and HIGH
    negatives: Any  # (draws, k)
    hidden: Any  # (PIECE, dim): in CBOW, each example's h, and then its dh
    gains: Any  # (outputs, BATCH): g of a batch, for the targets and then for each negative
    steps: Any  # the same, at each output's own rate
    loss: Any  # the running product of 1 + exp(z) in each lane, as a fraction and a power of two
    tally: Any  # for counting a piece's words
    age: Any  # how many pieces it has trained since it took its copies of the hot rows
    path: TreePath

    @classmethod
    def of(cls, dim: int, window: int, negatives: int, *, examples: int = 0) -> "Scratch":
        examples = examples or 8 * PIECE + 2 * window
        return cls(
            words=np.zeros(2 * (PIECE + 2 * window + 2 * AHEAD), np.int32),
            examples=np.zeros((examples + AHEAD, 4), np.int32)[:-AHEAD],
            negatives=np.zeros((examples // SHARING + 3, negatives), np.int32),
            hidden=aligned(PIECE, dim),
            gains=aligned(1, BATCH * (negatives + 1)).reshape(-1, BATCH),
            steps=aligned(1, BATCH * (negatives + 1)).reshape(-1, BATCH),
            loss=aligned(1, 2 * LANES),
            tally=np.zeros(1 << 12, np.int16),
            age=aligned(1, LANES).view(np.int64)[0],
            path=TreePath(np.zeros(MAX_DEPTH, np.int32), aligned(MAX_DEPTH // LANES, LANES), aligned(LANES, LANES)),
        )
