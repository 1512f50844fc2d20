"""Merge two changes to a row that were made without knowing of each other (Maleki et al. 2021).

A plain sum overshoots when both made the same correction, as they do for a common word. An average halves what
each learned alone, as for a rare one. Adasum sums what is orthogonal and averages what is parallel:

    (1 - a·b / 2|a|²) a  +  (1 - a·b / 2|b|²) b
"""

from typing import Any


def coefficients(ab: Any, aa: Any, bb: Any) -> tuple[Any, Any]:
    """Of a and of b, from their dot products."""
    return 1 - 0.5 * ab / (aa + 1e-30), 1 - 0.5 * ab / (bb + 1e-30)
