"""gensim's view of a model, in a record's terms. Its files and `w2v.compat` both need this."""

from typing import Any

import numpy as np

from w2v.gensim_names import SETTINGS


def settings_of(attributes: dict[str, Any], dim: int) -> dict[str, Any]:
    """The settings that w2v would have saved."""
    settings = {ours: attributes[theirs] for ours, theirs in SETTINGS.items() if attributes.get(theirs) is not None}
    objective = ("both" if settings.get("negatives") else "hierarchical") if attributes.get("hs") else "negative"
    if objective == "hierarchical":
        settings.pop("negatives", None)
        settings.pop("noise_power", None)
    if settings.get("sample", 0) >= 1:  # a count, which w2v has no setting for
        del settings["sample"]
    kind = {"algorithm": "skipgram" if attributes.get("sg") else "cbow", "objective": objective}
    return kind | settings | {"dim": dim, "vectors": "input"}


def real_counts(counts: np.ndarray | None) -> np.ndarray | None:
    """To vectors that come without counts, gensim gives n, n - 1 and so on down to 1. Rows added by hand have 0."""
    if counts is None or np.array_equal(counts, (counts[0] - np.arange(len(counts))).clip(0)):
        return None
    return counts
