"""A model is words with their vectors, and what is known of how they were made. It is plain data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import W2VError, warn
from w2v.huffman import Tree
from w2v.io.paths import Stamps
from w2v.model.attachments import Attachment
from w2v.model.matrices import Matrix, Quantized, part_of, row_norms, stored, unit
from w2v.model.subwords import Subwords
from w2v.model.words import Words


class Tying(NamedTuple):
    """A tied model's vectors are (weights - centre) * columns * rows. That can be undone, so it saves no weights."""

    centre: np.ndarray  # (dim,) float32
    columns: np.ndarray  # (dim,) float32
    rows: np.ndarray  # (words,) float32

    def vectors(self, weights: np.ndarray, words: Any = slice(None)) -> np.ndarray:
        """Return the matrix as one float32 array. To read only some rows, index `matrix` instead."""
        vectors = weights - self.centre
        vectors *= self.columns
        vectors *= self.rows[words, None]
        return vectors

    def weights(self, vectors: np.ndarray) -> np.ndarray:
        """Recover all the words' weights from their vectors."""
        weights = vectors / self.rows[:, None]
        weights /= self.columns
        weights += self.centre
        return weights


@dataclass(frozen=True, eq=False)
class Model:
    """A model needs only `words` and `matrix`. Other tools' files give little more than those."""

    words: Sequence[str]  # commonest first, unless training was told to keep an earlier order
    matrix: Matrix  # (words, dim): the vectors that queries are answered from
    counts: np.ndarray | None = None  # (words,) int64

    # How text is turned into these words and their vectors.
    tokenizer: dict[str, Any] | None = None  # None for other tools' vectors
    phrases: Sequence[tuple[str, ...]] = ()  # each phrase as its tokens
    subwords: Subwords | None = None
    weights: np.ndarray | None = None  # (words,) float32: how much each word counts in a text's mean, if not equally

    # How it was trained.
    settings: dict[str, Any] = field(default_factory=dict)
    losses: np.ndarray | None = None  # (epochs,) float64: the mean loss of an example
    runs: np.ndarray | None = None  # (runs, words, dim) float16: if the vectors are a mean, each run's own
    rank: str = "cosine"  # how neighbours are listed unless the user says: or "reliable"

    # What only further training and scoring need.
    w_in: np.ndarray | None = None  # None if it equals the vectors. In a tied model, the vectors before refining
    w_out: np.ndarray | None = None
    w_tree: np.ndarray | None = None  # (nodes, dim), for hierarchical softmax
    tree: Tree | None = None
    tying: Tying | None = None
    fingerprint: np.ndarray | None = None  # (steps, 2) uint64: see corpus/fingerprint.py

    # What the parts above the core keep in the same file. The core only carries it along.
    attachment: Attachment | None = None
    extras: dict[str, Any] = field(default_factory=dict)  # arrays, and what JSON can hold

    # The file that it came from. `verify` reads the named tensors, or all, and raises if they are damaged.
    stamps: Stamps = field(default_factory=dict)  # so that saving cannot undo what another process has saved since
    verify: Callable[..., None] = lambda *tensors: None

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def vectors(self) -> np.ndarray:
        """Return the matrix as one float32 array. To read only some rows, index `matrix` instead."""
        return np.asarray(self.matrix)

    @cached_property
    def norms(self) -> np.ndarray:
        """Return the vectors' lengths. They are no field, so that `replace` cannot leave them stale."""
        return row_norms(stored(self.matrix))

    def with_norms(self, norms: np.ndarray) -> "Model":
        """Supply norms that are known already, which spares a pass over the matrix."""
        vars(self)["norms"] = norms
        return self

    def verified_matrix(self) -> np.ndarray | Quantized:
        """Return the matrix for a job that reads all of it, after verifying its checksum."""
        self.verify("vectors")
        return stored(self.matrix)

    @cached_property
    def has_ids(self) -> bool:
        """Tell whether the words are ids of items.

        Tokenizer rules 3 did not record it, but by default they gave a flat CBOW to ids alone.
        """
        tokenizer, settings = self.tokenizer or {}, self.settings
        if (tokenizer.get("name"), tokenizer.get("rules")) == ("whitespace", 3) and settings.get("preset") != "classic":
            return (settings.get("algorithm"), settings.get("context")) == ("cbow", "flat") and not self.attachment
        return bool(settings.get("ids"))

    def seen(self) -> np.ndarray:
        """Return the counts, or else guess them from the order: 5 for the last word, rising as in a corpus's tail."""
        if self.counts is not None:
            return self.counts
        return 5 * (len(self.words) / np.arange(1, len(self.words) + 1)) ** 1.6

    # Smaller models.

    def detached(self) -> "Model":
        """Return the model without its attachment."""
        return replace(self, attachment=None).with_norms(self.norms) if self.attachment else self

    def words_alone(self) -> "Model":
        """Drop the attachment with a warning, before a change to the vectors after which it would no longer fit."""
        if not self.attachment:
            return self
        warn(f"The result has only the words' vectors, without the {self.attachment.name}.")
        return replace(self, attachment=None, weights=None)

    def slim(self) -> "Model":
        """Drop what only further training and scoring need."""
        extras = {name: value for name, value in self.extras.items() if name not in ("class", "attributes", "exact")}
        return replace(self, w_in=None, w_out=None, w_tree=None, tree=None, tying=None, fingerprint=None, extras=extras)

    def normalized(self) -> "Model":
        """Return a slim model whose vectors, and those that it composes, have length 1."""
        self.verify()
        subwords = self.subwords and replace(self.subwords, unit=True)
        return replace(self.words_alone().slim(), matrix=unit(self.vectors), subwords=subwords)

    def quantized(self, bits: int) -> "Model":
        """Return a slim model whose large matrices keep so many bits of each number."""
        return replace(
            self.slim(),
            matrix=Quantized.of(self.matrix, bits),
            subwords=self.subwords and replace(self.subwords, table=Quantized.of(self.subwords.table, bits)),
            attachment=self.attachment and self.attachment.quantized(bits),
            runs=None,
        )

    def head(self, count: int) -> "Model":
        """Keep the `count` commonest words, in their present order."""
        if not self.is_by_count:
            return self.of_rows(np.sort(np.argsort(-self.seen(), kind="stable")[:count]))
        return self._cut(slice(count), Words.of(self.words).head(count)).with_norms(self.norms[:count])

    def seen_at_least(self, count: int) -> "Model":
        """Keep the words that the corpus had at least so many times."""
        if self.counts is None:
            raise W2VError("These vectors have no counts, which `min_count=` needs. Use `limit=` on reading them.")
        if self.counts.max() < count:
            raise W2VError(f"No word was seen {count:,} times: the most is {self.counts.max():,}. Lower `min_count=`.")
        self.verify()
        kept = np.flatnonzero(self.counts >= count)
        return self if len(kept) == len(self.words) else replace(self.words_alone(), weights=self.weights).of_rows(kept)

    def of_rows(self, rows: np.ndarray) -> "Model":
        """Keep the words of these rows, in this order."""
        words = list(self.words)
        return self._cut(rows, [words[row] for row in rows.tolist()])

    @property
    def is_by_count(self) -> bool:
        """Tell whether the commonest words come first. Without counts, they are taken to."""
        return self.counts is None or bool((self.counts[1:] <= self.counts[:-1]).all())

    def by_count(self) -> "Model":
        """Put the commonest words first. If any has moved, extras["rows"] tells where each one was."""
        if self.is_by_count:
            return self
        order = np.argsort(-self.seen(), kind="stable")
        return replace(self.of_rows(order), extras=self.extras | {"rows": order})

    def _cut(self, rows: Any, words: Sequence[str]) -> "Model":
        by_row = {name: getattr(self, name) for name in ("matrix", "counts", "w_in", "w_out", "weights")}
        return replace(
            self,
            words=words,
            **{name: part_of(table, rows) for name, table in by_row.items() if table is not None},
            runs=None if self.runs is None else self.runs[:, rows],
            tying=self.tying and self.tying._replace(rows=self.tying.rows[rows]),
            tree=self.tree and self.tree.of_words(rows),
            fingerprint=None,
            attachment=None,
            extras={},
        )
