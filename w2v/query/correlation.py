"""Spearman's and Pearson's correlation."""

import numpy as np


def correlations(x: np.ndarray, y: np.ndarray) -> dict[str, float | None]:
    """None where there is nothing to correlate."""
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return {"spearman": None, "pearson": None}
    return {"spearman": float(np.corrcoef(_ranks(x), _ranks(y))[0, 1]), "pearson": float(np.corrcoef(x, y)[0, 1])}


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[group]
