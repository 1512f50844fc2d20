"""Merge two changes to a row that were made without knowing of each other (Maleki et al. 2021).

A plain sum overshoots when both made the same correction, as they do for a common word. An average halves what
each learned alone, as for a rare one. Adasum sums what is orthogonal and averages what is parallel:

    (1 - a·b / 2|a|²) a  +  (1 - a·b / 2|b|²) b
"""

import numpy as np

from w2v.compiling import helper, kernel


@helper
def shares(ab: float, aa: float, bb: float) -> tuple[float, float]:
    tiny, half, one = np.float32(1e-30), np.float32(0.5), np.float32(1)
    return one - half * ab / (aa + tiny), one - half * ab / (bb + tiny)


@kernel
def merge_changes(total: np.ndarray, places: np.ndarray, changes: np.ndarray) -> None:
    """Merge each row of `changes` into the row of `total` that `places` names."""
    for n in range(len(places)):
        a, b = total[places[n]], changes[n]
        ab = aa = bb = np.float32(0)
        for d in range(len(a)):
            ab, aa, bb = ab + a[d] * b[d], aa + a[d] * a[d], bb + b[d] * b[d]
        of_a, of_b = shares(ab, aa, bb)
        for d in range(len(a)):
            a[d] = of_a * a[d] + of_b * b[d]
