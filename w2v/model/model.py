"""Everything that a file of vectors can hold, as plain data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import warn
from w2v.huffman import Tree
from w2v.io.paths import Stamps
from w2v.model.parts import ClassifierWeights, Documents
from w2v.model.quantized import Quantized, part_of, products
from w2v.model.subwords import Subwords
from w2v.model.words import Words

# What a tied model keeps in place of its weights: how its vectors were made from them.


class Tying(NamedTuple):
    """vectors = (weights - centre) * columns * rows. That can be undone, so the file needs only the vectors."""

    centre: np.ndarray  # (dim,) float32
    columns: np.ndarray  # (dim,) float32
    rows: np.ndarray  # (words,) float32

    def vectors(self, weights: np.ndarray, words: Any = slice(None)) -> np.ndarray:
        """Make the vectors of these words from their weights."""
        vectors = weights - self.centre
        vectors *= self.columns
        vectors *= self.rows[words, None]
        return vectors

    def weights(self, vectors: np.ndarray) -> np.ndarray:
        """Find all the words' weights again."""
        weights = vectors / self.rows[:, None]
        weights /= self.columns
        weights += self.centre
        return weights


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
    weights: np.ndarray | None = None  # (words,) float32: in an index, how much each word counts in a text
    documents: Documents | None = None
    labelling: ClassifierWeights | None = None
    tying: Tying | None = None  # in a tied model. It has no w_out, and any w_in is its vectors before they were refined
    fingerprint: np.ndarray | None = None  # (steps, 2) uint64: see corpus/fingerprint.py
    stamps: Stamps = field(default_factory=dict)  # so that saving cannot undo what another process has saved since
    # Reads the named parts of the file that this came from, or all of it, and raises if they are damaged.
    verify: Callable[..., None] = lambda *parts: None

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, as for another process, is plain data with no tie to a file."""
        return Record, tuple(getattr(self, field.name) for field in fields(self) if field.name != "verify")

    @cached_property
    def norms(self) -> np.ndarray:
        """The length of each vector. Not a field, so that `replace` cannot leave it stale."""
        return row_norms(self.matrix)

    @property
    def unmade(self) -> Any:
        """`vectors`, or what stands for them until they are needed."""
        return self.vectors

    @property
    def matrix(self) -> Any:
        """`vectors`, for a job that takes some rows at a time. If they are quantized, they stay so."""
        return self.unmade if isinstance(self.unmade, Quantized) else self.vectors

    @property
    def whole(self) -> Any:
        """`matrix`, for a job that reads all of it. Its checksum is verified first."""
        self.verify("vectors")
        return self.matrix

    @property
    def rows(self) -> int:
        """Of words, and in a classifier, of pairs too."""
        return len(self.labelling.keys) if self.labelling else len(self.words)

    @cached_property
    def has_ids(self) -> bool:
        """Whether the words are ids of items. Rules 3 did not record it, but gave only ids a flat CBOW by default."""
        tokenizer, settings = self.tokenizer or {}, self.settings
        if (tokenizer.get("name"), tokenizer.get("rules")) == ("whitespace", 3) and settings.get("preset") != "classic":
            return (settings.get("algorithm"), settings.get("context")) == ("cbow", "flat") and not self.documents
        return bool(settings.get("ids"))

    @property
    def dim(self) -> int:
        return self.unmade.shape[1]

    def made(self) -> "Record":
        """With its vectors worked out once, for a job that reads them several times."""
        return self if self.unmade is self.matrix else replace(self)

    def changed(self, **changes: Any) -> "Record":
        """As `replace`, without making or unpacking the vectors."""
        return replace(self, **{"vectors": self.unmade} | changes)

    def words_alone(self) -> "Record":
        """For a change to the vectors, after which an index or a classifier would no longer fit them."""
        if not (self.documents or self.labelling):
            return self
        warn(f"The result has only the words' vectors, without the {'documents' if self.documents else 'classifier'}.")
        return self.changed(weights=None, documents=None, labelling=None)

    def without_documents(self) -> "Record":
        """Keep an index's word vectors and their weights, and nothing of its texts."""
        return self.changed(documents=None).with_norms(self.norms) if self.documents else self

    def quantized(self, bits: int) -> "Record":
        """Slim, and with each large matrix in so many bits."""
        record, documents, labelling = self.slim(), self.documents, self.labelling
        parts: dict[str, Any] = {
            "vectors": Quantized.of(record.unmade, bits),
            "subwords": self.subwords and replace(self.subwords, table=Quantized.of(self.subwords.table, bits)),
            "documents": documents and replace(documents, vectors=Quantized.of(documents.vectors, bits)),
            "labelling": labelling and replace(labelling, pairs=Quantized.of(labelling.pairs, bits)),
            "runs": None,
        }
        return LazyRecord(
            **{field.name: getattr(record, field.name) for field in fields(self) if field.name not in parts}, **parts
        )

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
        """Keep the `count` commonest words, in their present order. A classifier keeps its most useful features."""
        if self.labelling:
            return self._most_useful(count, self.labelling)
        if not self.is_by_count:
            return self.of_rows(np.sort(np.argsort(-self.seen(), kind="stable")[:count]))
        return self._cut(slice(count), Words.of(self.words).head(count)).with_norms(self.norms[:count])

    def of_rows(self, rows: np.ndarray) -> "Record":
        words = list(self.words)
        return self._cut(rows, [words[row] for row in rows.tolist()])

    @property
    def is_by_count(self) -> bool:
        """Whether the commonest words come first. Without counts, they are taken to."""
        return self.counts is None or bool((self.counts[1:] <= self.counts[:-1]).all())

    def by_count(self) -> "Record":
        """With the commonest words first, if they are not. Then extras["rows"] tells where each one was."""
        if self.is_by_count:
            return self
        order = np.argsort(-self.seen(), kind="stable")
        return replace(self.of_rows(order), extras=self.extras | {"rows": order})

    def _most_useful(self, count: int, part: ClassifierWeights) -> "Record":
        """Those that move the labels' scores apart the most, in the most texts."""
        outputs, size = part.outputs - part.outputs.mean(axis=0), len(self.words)
        root = np.linalg.qr(outputs)[1].T  # it gives the same lengths, and is small for any number of labels
        spread = np.concatenate([row_norms(products(table, root)) for table in (self.matrix, part.pairs)])
        worth = spread * part.weights * np.sqrt(part.uses + 0.1)
        worth[worth[:size].argmax()] = np.inf  # a model has at least one word
        kept = np.sort(np.argsort(-worth, kind="stable")[:count])
        cut = {name: getattr(part, name)[kept] for name in ("keys", "weights", "uses")}
        part = replace(part, pairs=part_of(part.pairs, kept[kept >= size] - size), **cut)
        return self.of_rows(kept[kept < size]).changed(labelling=part, extras=self.extras)

    def _cut(self, rows: Any, words: Sequence[str]) -> "Record":
        tables = {name: getattr(self, name) for name in ("counts", "w_in", "w_out", "weights")}
        cut = {
            name: part_of(table, rows)
            for name, table in (tables | {"vectors": self.matrix}).items()
            if table is not None
        }
        cut |= {} if self.runs is None else {"runs": self.runs[:, rows]}
        cut |= {"tying": self.tying._replace(rows=self.tying.rows[rows])} if self.tying else {}
        return replace(
            self, words=words, tree=self.tree and self.tree.of_words(rows), extras={}, fingerprint=None, **cut
        )

    def slim(self) -> "Record":
        """Without what only further training and scoring need."""
        extras = {name: value for name, value in self.extras.items() if name not in ("class", "attributes", "exact")}
        return self.changed(w_in=None, w_out=None, w_tree=None, tree=None, tying=None, fingerprint=None, extras=extras)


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
    """Its `vectors` may be given as Computed or Quantized. Then the whole matrix is made only if something needs it."""

    def __post_init__(self) -> None:
        if isinstance(vars(self)["vectors"], Computed | Quantized):
            vars(self)["_computed"] = vars(self).pop("vectors")

    @cached_property  # type: ignore[misc]
    def vectors(self) -> np.ndarray:  # type: ignore[override]
        vectors = np.empty(self.unmade.shape, np.float32)
        for run in self.unmade.runs():
            vectors[run] = self.unmade[run]
        return vectors

    @property
    def unmade(self) -> Any:
        computed = vars(self).get("_computed")
        return computed if isinstance(computed, Quantized) else vars(self).get("vectors", computed)

    def take(self, rows: list[int]) -> np.ndarray:
        if isinstance(self.unmade, Quantized):
            return self.unmade[rows]
        if "vectors" in vars(self) or len(rows) > 100 + len(self.words) // 20:
            return self.vectors[rows]
        return np.array([self.unmade[row : row + 1][0] for row in rows], np.float32).reshape(-1, self.dim)


def row_norms(matrix: np.ndarray | Computed | Quantized) -> np.ndarray:
    """As float32, without a temporary the size of the matrix."""
    if isinstance(matrix, Quantized):
        return matrix.norms
    if isinstance(matrix, Computed):
        return np.concatenate([row_norms(matrix[run]) for run in matrix.runs()])
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)).astype(np.float32)
