"""The plain twin of `batch_step`: one example and one output row at a time, as the C tool does it.

It is slower, but stays stable when one word makes up most of the corpus, and it can leave rows frozen.
"""

import numpy as np
from numba import float32

from w2v.engines.cpu.examples import CENTRE, HIGH, LOW, TARGET
from w2v.native.compiling import helper
from w2v.native.simd import MAX_SCORE


@helper
def scalar_step(
    w_in: np.ndarray,
    w_out: np.ndarray,
    words: np.ndarray,
    example: np.ndarray,
    negatives: np.ndarray,
    rate: float,
    frozen: np.ndarray,
    hidden: np.ndarray,
) -> float:
    """Returns the example's loss."""
    h, dh, dims = hidden[0], hidden[1], range(w_in.shape[1])
    share, loss = float32(1 / (example[HIGH] - example[LOW])), 0.0
    for d in dims:
        h[d] = dh[d] = 0
    for c in range(example[LOW], example[HIGH]):
        row = w_in[words[c + (c >= example[CENTRE])]]
        for d in dims:
            h[d] += share * row[d]
    for j in range(-1, len(negatives)):
        word, sign = (example[TARGET], -1.0) if j < 0 else (negatives[j], 1.0)
        if j >= 0 and word == example[TARGET]:
            continue
        row, score = w_out[word], float32(0)
        for d in dims:
            score += h[d] * row[d]
        odds = np.exp(max(sign * score, -MAX_SCORE) if sign * score < MAX_SCORE else MAX_SCORE)
        loss += np.log1p(odds)
        gain = float32(-sign * rate * odds / (1 + odds))
        for d in dims:
            dh[d] += gain * row[d]
        if not frozen[1, word]:
            for d in dims:
                row[d] += gain * h[d]
    for c in range(example[LOW], example[HIGH]):
        word = words[c + (c >= example[CENTRE])]
        if not frozen[0, word]:
            row = w_in[word]
            for d in dims:
                row[d] += dh[d]
    return loss
