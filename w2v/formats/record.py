"""Everything that a file of vectors can hold, as plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from w2v.formats.subwords import Subwords
from w2v.formats.word_list import Words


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
    rank: str = "cosine"  # how neighbours are listed unless the user says: or "reliable"
    subwords: Subwords | None = None
    # Reads the named parts of the file that this came from, or all of it, and raises if they are damaged.
    verify: Callable[..., None] = lambda *parts: None

    @cached_property
    def norms(self) -> np.ndarray:
        """The length of each vector. Not a field, so that `replace` cannot leave it stale."""
        return row_norms(self.vectors)

    @property
    def dim(self) -> int:
        return self.vectors.shape[1]

    def take(self, rows: list[int]) -> np.ndarray:
        """A copy of these words' vectors."""
        return self.vectors[rows]

    def seen(self) -> np.ndarray:
        """The counts, or else a guess from the order: the last word at 5, and the others as in the tail of a corpus."""
        if self.counts is not None:
            return self.counts
        return 5 * (len(self.words) / np.arange(1, len(self.words) + 1)) ** 1.6

    def with_norms(self, norms: np.ndarray) -> "Record":
        """Spare this record the pass over its matrix."""
        vars(self)["norms"] = norms
        return self

    def head(self, count: int) -> "Record":
        """The first `count` words."""
        tables = {name: getattr(self, name) for name in ("vectors", "counts", "w_in", "w_out")}
        cut = {name: table[:count] for name, table in tables.items() if table is not None}
        return replace(self, words=Words.of(self.words).head(count), **cut).with_norms(self.norms[:count])


def row_norms(matrix: np.ndarray) -> np.ndarray:
    """As float32, without a temporary the size of the matrix."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)).astype(np.float32)
