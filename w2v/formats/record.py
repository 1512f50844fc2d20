"""Everything that a file of vectors can hold, as plain data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from w2v.formats.subwords import Subwords
from w2v.formats.word_list import Words
from w2v.huffman import Tree

RUN = 1 << 10  # rows that are computed at a time


@dataclass(frozen=True, eq=False)
class Record:
    words: Sequence[str]  # commonest first, unless training was told to keep an earlier order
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
    w_tree: np.ndarray | None = None  # (nodes, dim), for hierarchical softmax
    tree: Tree | None = None
    extras: dict[str, Any] = field(default_factory=dict)  # for w2v.compat: arrays, and what JSON can hold
    runs: np.ndarray | None = None  # (runs, words, dim) float16: if `vectors` is a mean, each run's own
    # Reads the named parts of the file that this came from, or all of it, and raises if they are damaged.
    verify: Callable[..., None] = lambda *parts: None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as for another process, is plain data with no tie to a file."""
        return Record, tuple(getattr(self, field.name) for field in fields(self) if field.name != "verify")

    @cached_property
    def norms(self) -> np.ndarray:
        """The length of each vector. Not a field, so that `replace` cannot leave it stale."""
        return row_norms(self.vectors)

    @property
    def unmade(self) -> Any:
        """`vectors`, or what stands for them until they are needed."""
        return self.vectors

    @property
    def dim(self) -> int:
        return self.unmade.shape[1]

    def made(self) -> "Record":
        """With its vectors worked out once, for a job that reads them several times."""
        return self if self.unmade is self.vectors else replace(self)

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
        return self._cut(slice(count), Words.of(self.words).head(count)).with_norms(self.norms[:count])

    def of_rows(self, rows: np.ndarray) -> "Record":
        words = list(self.words)
        return self._cut(rows, [words[row] for row in rows.tolist()])

    def by_count(self) -> "Record":
        """With the commonest words first, if they are not. Then extras["rows"] tells where each one was."""
        if self.counts is None or (self.counts[1:] <= self.counts[:-1]).all():
            return self
        order = np.argsort(-self.counts, kind="stable")
        return replace(self.of_rows(order), extras=self.extras | {"rows": order})

    def _cut(self, rows: Any, words: Sequence[str]) -> "Record":
        tables = {name: getattr(self, name) for name in ("vectors", "counts", "w_in", "w_out")}
        cut = {name: table[rows] for name, table in tables.items() if table is not None}
        cut |= {} if self.runs is None else {"runs": self.runs[:, rows]}
        return replace(self, words=words, tree=self.tree and self.tree.of_words(rows), extras={}, **cut)

    def slim(self) -> "Record":
        """Without what only further training needs."""
        extras = {name: value for name, value in self.extras.items() if name not in ("class", "attributes", "exact")}
        return replace(self, w_in=None, w_out=None, w_tree=None, tree=None, extras=extras)


@dataclass(frozen=True)
class Computed:
    """A float32 matrix whose rows are worked out, a run at a time, when they are asked for."""

    shape: tuple[int, int]
    compute: Callable[[int, int], np.ndarray]  # from a start and a stop
    dtype = np.dtype(np.float32)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.compute(*rows.indices(len(self))[:2])

    def runs(self) -> Iterator[slice]:
        return (slice(start, start + RUN) for start in range(0, len(self), RUN))


@dataclass(frozen=True, eq=False)
class LazyRecord(Record):
    """Its `vectors` may be given as Computed. Then the whole matrix is made only if something needs it."""

    def __post_init__(self) -> None:
        if isinstance(vars(self)["vectors"], Computed):
            vars(self)["_computed"] = vars(self).pop("vectors")

    @cached_property  # type: ignore[misc]
    def vectors(self) -> np.ndarray:  # type: ignore[override]
        vectors = np.empty(self.unmade.shape, np.float32)
        for run in self.unmade.runs():
            vectors[run] = self.unmade[run]
        return vectors

    @property
    def unmade(self) -> Any:
        return vars(self).get("vectors", vars(self).get("_computed"))

    def take(self, rows: list[int]) -> np.ndarray:
        if "vectors" in vars(self) or len(rows) > 100 + len(self.words) // 20:
            return self.vectors[rows]
        return np.array([self.unmade[row : row + 1][0] for row in rows], np.float32).reshape(-1, self.dim)


def row_norms(matrix: np.ndarray | Computed) -> np.ndarray:
    """As float32, without a temporary the size of the matrix."""
    if isinstance(matrix, Computed):
        return np.concatenate([row_norms(matrix[run]) for run in matrix.runs()])
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)).astype(np.float32)
