"""Merge two changes to a row that were made without knowing of each other (Maleki et al. 2021).

A plain sum overshoots when both made the same correction, as they do for a common word. An average halves what
each learned alone, as for a rare one. Adasum sums what is orthogonal and averages what is parallel:

    (1 - a·b / 2|a|²) a  +  (1 - a·b / 2|b|²) b
"""

import numpy as np

from w2v.native.compiling import helper


@helper
def coefficients(ab: np.float32, aa: np.float32, bb: np.float32) -> tuple[np.float32, np.float32]:
    tiny, half, one = np.float32(1e-30), np.float32(0.5), np.float32(1)
    return one - half * ab / (aa + tiny), one - half * ab / (bb + tiny)


@helper
def inner(a: np.ndarray, b: np.ndarray) -> np.float32:
    total = np.float32(0)
    for d in range(len(a)):
        total += a[d] * b[d]
    return total
