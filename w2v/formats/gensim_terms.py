"""gensim's view of a model, in a record's terms. Its files and `w2v.compat` both need this."""

from typing import Any

import numpy as np

# gensim's names for the settings that it shares with w2v.
NAMES = {
    "dim": "vector_size",
    "window": "window",
    "negatives": "negative",
    "sample": "sample",
    "noise_power": "ns_exponent",
    "min_count": "min_count",
    "max_vocab": "max_final_vocab",
    "epochs": "epochs",
    "lr": "alpha",
    "seed": "seed",
    "threads": "workers",
}


def settings_of(attributes: dict[str, Any], dim: int) -> dict[str, Any]:
    """The settings that w2v would have saved."""
    settings = {ours: attributes[theirs] for ours, theirs in NAMES.items() if attributes.get(theirs) is not None}
    objective = ("both" if settings.get("negatives") else "hierarchical") if attributes.get("hs") else "negative"
    unused = ["negatives", "noise_power"] * (objective == "hierarchical") + ["sample"] * (
        settings.get("sample", 0) >= 1
    )
    kind = {"algorithm": "skipgram" if attributes.get("sg") else "cbow", "objective": objective}
    return kind | {name: own for name, own in settings.items() if name not in unused} | {"dim": dim, "vectors": "input"}


def real_counts(counts: np.ndarray | None) -> np.ndarray | None:
    """To vectors that come without counts, gensim gives n, n - 1 and so on down to 1. Rows added by hand have 0."""
    if counts is None or np.array_equal(counts, (counts[0] - np.arange(len(counts))).clip(0)):
        return None
    return counts
