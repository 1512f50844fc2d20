"""gensim's view of a model, in a record's terms. Its files and `w2v.compat` both need this."""

from numbers import Real
from typing import Any

import numpy as np

from w2v.formats.record import Record
from w2v.formats.word_list import Words
from w2v.gensim_names import MOST_WINDOW, SETTINGS

_TAGS = "dv_"


def settings_of(attributes: dict[str, Any], dim: int) -> dict[str, Any]:
    """The settings that w2v would have saved."""
    settings = {ours: attributes[theirs] for ours, theirs in SETTINGS.items() if attributes.get(theirs) is not None}
    objective = ("both" if settings.get("negatives") else "hierarchical") if attributes.get("hs") else "negative"
    if objective == "hierarchical":
        settings.pop("negatives", None)
        settings.pop("noise_power", None)
    if settings.get("sample", 0) >= 1:  # a count, which w2v has no setting for
        del settings["sample"]
    if isinstance(settings.get("window"), Real):
        settings["window"] = min(settings["window"], MOST_WINDOW)
    kind = {"algorithm": "skipgram" if attributes.get("sg") else "cbow", "objective": objective}
    return kind | settings | {"dim": dim, "vectors": "input"}


def real_counts(counts: np.ndarray | None) -> np.ndarray | None:
    """To vectors that come without counts, gensim gives n, n - 1 and so on down to 1. Rows added by hand have 0."""
    if counts is None or np.array_equal(counts, (counts[0] - np.arange(len(counts))).clip(0)):
        return None
    return counts


def tags_as_extras(tags: Record) -> dict[str, Any]:
    """Doc2Vec's second table, as it is kept in the extras of the first."""
    words = Words.of(tags.words)
    parts = tags.extras | {"vectors": tags.vectors, "words": words.data, "word_offsets": words.offsets}
    return {_TAGS + name: part for name, part in parts.items() if name != "class"}


def tags_in_extras(extras: dict[str, Any]) -> Record | None:
    parts = {name.removeprefix(_TAGS): part for name, part in extras.items() if name.startswith(_TAGS)}
    if not parts:
        return None
    words, vectors = Words(parts.pop("words"), parts.pop("word_offsets")), parts.pop("vectors")
    if vectors.ndim != 2 or len(vectors) != len(words):
        raise ValueError("its tags do not fit their vectors")
    return Record(words, vectors, np.zeros(len(words), np.int64), extras=parts)
