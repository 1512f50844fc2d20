"""The weights that a fresh run starts from, and the vectors that it ends with."""

from typing import Any

import numpy as np

from w2v.corpus.vocabulary import Vocabulary
from w2v.engines import Task
from w2v.formats.record import Computed, LazyRecord, Record

_ROWS = 1 << 10


def randomize(w_in: np.ndarray, seed: int) -> None:
    """Uniform in ±1/dim. The other matrices start at zero."""
    random = np.random.default_rng(seed)
    for start in range(0, len(w_in), _ROWS):
        rows = w_in[start : start + _ROWS]
        rows[:] = (2 * random.random(rows.shape, np.float32) - 1) / rows.shape[1]


def trained(vocabulary: Vocabulary, task: Task, weights: dict[str, np.ndarray], /, **facts: Any) -> Record:
    """Its vectors are made late, so that saving it needs no third matrix."""
    w_in = weights["w_in"]
    facts |= {"w_tree": weights.get("w_tree"), "tree": task.tree}
    if task.settings.vectors == "input":
        vectors: Any = Computed(w_in.shape, lambda start, stop: w_in[start:stop])
        return LazyRecord(vocabulary.words, vectors, vocabulary.counts, None, weights.get("w_out"), **facts)
    w_out = weights["w_out"]
    mean = np.float32(sum(w.mean(axis=0, dtype=np.float64) for w in (w_in, w_out)) if len(w_in) > 1 else 0)
    vectors = Computed(w_in.shape, lambda start, stop: w_in[start:stop] + w_out[start:stop] - mean)
    return LazyRecord(vocabulary.words, vectors, vocabulary.counts, w_in, w_out, **facts)


def combined(w_in: np.ndarray, w_out: np.ndarray, centred: np.ndarray | None = None) -> np.ndarray:
    """Input plus output vectors, less their mean, or that of the rows where `centred` is true."""
    both = w_in + w_out
    if (len(both) if centred is None else centred.sum()) > 1:
        both -= both.mean(axis=0, dtype=np.float64, where=True if centred is None else centred[:, None]).astype(
            np.float32
        )
    return both
