"""Turn one set of vectors onto another, and see how far each has moved."""

import numpy as np

from w2v.query.search import unit


def procrustes(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The orthogonal R that brings `source @ R` closest to `target`: U Vᵀ, where sourceᵀ target = U S Vᵀ."""
    u, _, vt = np.linalg.svd(source.T.astype(np.float64) @ target, full_matrices=False)
    return (u @ vt).astype(np.float32)


def changes(a: np.ndarray, b: np.ndarray, anchors: int) -> np.ndarray:
    """One minus the cosine of each pair of rows, once the first `anchors` are centred and aligned."""
    a, b = (unit(rows - rows[:anchors].mean(axis=0)) for rows in (unit(a), unit(b)))
    return (1 - (a * unit(b @ procrustes(b[:anchors], a[:anchors]))).sum(axis=1)).clip(0, 2)


def fisher(changes: np.ndarray) -> np.ndarray:
    """Fisher's z, under which a cosine's noise is near normal. It rises with the change."""
    return -np.arctanh((1 - changes).clip(-0.999, 0.999))
