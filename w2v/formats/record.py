"""Everything that a file of vectors can hold, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Record:
    words: Sequence[str]  # commonest first
    vectors: np.ndarray  # (words, dim) float32: what queries are answered from
    counts: np.ndarray | None = None  # (words,) int64
    w_in: np.ndarray | None = None  # None when it equals `vectors`
    w_out: np.ndarray | None = None
    losses: np.ndarray | None = None  # (epochs,) float64: the mean loss of an example
    phrases: Sequence[tuple[str, ...]] = ()  # each phrase as its tokens
    settings: dict[str, Any] = field(default_factory=dict)
    tokenizer: dict[str, Any] | None = None  # None for other tools' vectors
