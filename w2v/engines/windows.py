"""Context windows over word ids, in plain NumPy."""

from collections.abc import Iterator

import numpy as np

from w2v.layers import NONE  # which also ends each line of ids


def windows(ids: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The contexts and the target at each centre that has a context.

    With ids [7, 8, 9, NONE, 5], every centre and a radius of 1, the targets are [7, 8, 9], and
    their contexts are [[NONE, 8], [7, 9], [8, NONE]]. No window crosses the line's end, so 5 has none.
    """
    widest = int(radii.max(initial=1))
    offsets = np.delete(np.arange(-widest, widest + 1), widest)
    padded = np.pad(ids, widest, constant_values=NONE)
    lines = np.cumsum(padded == NONE)
    places = widest + centres[:, None] + offsets
    inside = (lines[places] == lines[widest + centres, None]) & (np.abs(offsets) <= radii[:, None])
    contexts = np.where(inside, padded[places], NONE)
    usable = (ids[centres] != NONE) & (contexts != NONE).any(axis=1)
    return contexts[usable], ids[centres][usable]


def pairs(contexts: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For skip-gram: each context word on its own, beside its target."""
    rows, columns = np.nonzero(contexts != NONE)
    return contexts[rows, columns], targets[rows]


def batches(
    contexts: np.ndarray, targets: np.ndarray, size: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    order = random.permutation(len(targets))
    for start in range(0, len(order), size):
        yield contexts[order[start : start + size]], targets[order[start : start + size]]
