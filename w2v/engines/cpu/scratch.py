"""One thread's working arrays. Kernels allocate nothing, so these are made once and passed in."""

from typing import NamedTuple

import numpy as np

from w2v.engines import PIECE
from w2v.native.simd import LANES, aligned

BATCH = 4  # examples that share their negatives: the scores of two output rows then fill one vector
GROUP = 64  # batches whose negatives are drawn together
AHEAD = 2  # rows are fetched this many examples early, so `words` and `examples` have some slack at their ends


class Scratch(NamedTuple):
    words: np.ndarray  # a piece after subsampling, as rows of the matrices
    examples: np.ndarray  # (n, 4): TARGET, CENTRE, LOW and HIGH
    negatives: np.ndarray  # (GROUP + 1, k): a draw for each batch of the group, and for the next one's first
    noise: np.ndarray  # `negatives`, flat
    hidden: np.ndarray  # (2 * BATCH, dim): h of each example, then dh of each
    gains: np.ndarray  # g of each example for its target, and then for each negative
    loss: np.ndarray  # the running product of 1 + exp(z) in each lane, as a fraction and a power of two

    @classmethod
    def of(cls, dim: int, window: int, negatives: int) -> "Scratch":
        drawn = np.zeros((GROUP + 1, negatives), np.int32)
        return cls(
            words=np.zeros(PIECE + 2 * window + 2 * LANES, np.int32),
            examples=np.zeros((8 * PIECE + 2 * window + AHEAD, 4), np.int32)[:-AHEAD],
            negatives=drawn,
            noise=drawn.ravel(),
            hidden=aligned(2 * BATCH, dim),
            gains=aligned(1, BATCH * (negatives + 2)),
            loss=aligned(1, 2 * LANES),
        )
