"""An index attaches its documents to a model. The fields of `Documents` are the file's format.

A long document is cut into *stretches*, and a short one is a single stretch. A *term* is a word as the documents
have it, and the terms with one stem share a vector.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.model.attachments import Attached
from w2v.model.matrices import part_of
from w2v.model.model import Model
from w2v.model.words import Words

NO_STAMP = 0


@dataclass(frozen=True, eq=False)
class Collection:
    """A collection has documents as they were read, which is all that is needed to index them again."""

    ids: Words
    names: Words  # the words of each one's file name, if it is a whole file
    texts: Words
    columns: list[str]  # that are kept
    cells: Words  # those of the first document, then those of the second, and so on
    stamps: np.ndarray  # (documents,) int64: a hash of the file's path, size and time, or NO_STAMP
    numbered: int  # how many rows or lines have been read, from where the numbers of added ones go on
    source: dict[str, Any]  # how the documents were read, and how their folders are spelt: see reading.py

    def __len__(self) -> int:
        return len(self.ids)

    def fields_of(self, row: int) -> dict[str, str]:
        """Return a document's kept cells, by their columns."""
        width = len(self.columns)
        return dict(zip(self.columns, self.cells[width * row : width * (row + 1)], strict=True))

    def column(self, name: str) -> Words:
        """Return every document's cell of a kept column."""
        return self.cells.subset(np.tile([column == name for column in self.columns], len(self)))

    def only(self, keep: np.ndarray) -> "Collection":
        """Return the documents where `keep` is true."""
        ids, names, texts = (strings.subset(keep) for strings in (self.ids, self.names, self.texts))
        cells = self.cells.subset(keep.repeat(len(self.columns)))
        return Collection(ids, names, texts, self.columns, cells, self.stamps[keep], self.numbered, self.source)

    def joined(self, later: "Collection") -> "Collection":
        """Return these documents and then the later ones, whose columns and source then hold for all."""
        cells = self.cells
        if self.columns != later.columns:
            rows = map(self.fields_of, range(len(self)))
            cells = Words.of([row.get(column, "") for row in rows for column in later.columns])
        strings: dict[str, Any] = {
            name: getattr(self, name) + getattr(later, name) for name in ("ids", "names", "texts")
        }
        return replace(later, **strings, cells=cells + later.cells, stamps=np.append(self.stamps, later.stamps))

    def collected(self) -> dict[str, Any]:
        """Return the fields of the collection alone."""
        return {field.name: getattr(self, field.name) for field in fields(Collection)}


@dataclass(frozen=True, eq=False)
class Documents(Collection, Attached):
    """These are indexed documents."""

    NAME, VERSION = "index", 2

    firsts: np.ndarray  # (documents + 1,) int64: document d has the stretches from firsts[d] up to firsts[d + 1]
    places: np.ndarray  # (stretches,) int32: the byte of its document's text at which each starts
    lengths: np.ndarray  # (stretches,) int32, in words
    vectors: Any  # (stretches, dim), of length 1, or zeros
    wholes: Any  # (long documents, dim): likewise, for each document of several stretches

    terms: Words
    starts: np.ndarray  # (terms + 1,) int64: term t has the postings from starts[t] up to starts[t + 1]
    postings: np.ndarray  # (n,) int32: a stretch that has the term,
    counts: np.ndarray  # (n,) uint8: and how often, up to 255
    stem_of: np.ndarray  # (terms,) int32
    stems: Words
    rows: np.ndarray  # (stems,) int32: each one's row in the model, or below 0

    learning: dict[str, Any]  # what is needed to learn the vectors again: see building.py. Empty for version 1

    @property
    def is_version_1(self) -> bool:
        return not self.learning

    @cached_property
    def is_long(self) -> np.ndarray:
        return np.diff(self.firsts) > 1

    @cached_property
    def owners(self) -> np.ndarray:
        """Return each stretch's document."""
        return np.arange(len(self), dtype=np.int32).repeat(np.diff(self.firsts))

    @cached_property
    def whole_of(self) -> np.ndarray:
        """Return each long document's row in `wholes`."""
        return self.is_long.cumsum() - 1

    def vectors_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the vectors of whole documents."""
        vectors, is_long = self.vectors[self.firsts[rows]], self.is_long[rows]
        vectors[is_long] = self.wholes[self.whole_of[rows[is_long]]]
        return vectors

    def stretch(self, number: int) -> tuple[str, int]:
        """Return a stretch's text, and the byte of its document's text at which it starts."""
        row, offsets = self.owners[number], self.texts.offsets
        is_last = number + 1 == self.firsts[row + 1]
        stop = offsets[row + 1] if is_last else offsets[row] + self.places[number + 1]
        data = self.texts.data[offsets[row] + self.places[number] : stop]
        return data.tobytes().decode(errors="replace"), int(self.places[number])

    def postings_of(self, term: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the stretches that have a term, in order, and how often each has it."""
        part = slice(*self.starts[term : term + 2])
        stretches = self.postings[part].astype(np.intp)
        if len(stretches) and not 0 <= stretches.min() <= stretches.max() < len(self.lengths):
            raise W2VError("The index is damaged: it names documents that it lacks. Copy it again.")
        return stretches, self.counts[part]

    def only(self, keep: np.ndarray) -> "Documents":
        """Return the documents where `keep` is true, without the terms and stems that only the others had."""
        if keep.all():
            return self
        is_stretch_kept = keep[self.owners]
        is_posting_kept = is_stretch_kept[self.postings]
        sizes = np.add.reduceat(is_posting_kept, self.starts[:-1], dtype=np.int64)
        is_stem_kept = np.bincount(self.stem_of[sizes > 0], minlength=len(self.stems)) > 0
        return Documents(
            **super().only(keep).collected(),
            firsts=np.append(0, np.diff(self.firsts)[keep].cumsum()),
            places=self.places[is_stretch_kept],
            lengths=self.lengths[is_stretch_kept],
            vectors=part_of(self.vectors, is_stretch_kept),
            wholes=part_of(self.wholes, keep[self.is_long]),
            terms=self.terms.subset(sizes > 0),
            starts=np.append(0, sizes[sizes > 0].cumsum()),
            postings=renumbered(self.postings[is_posting_kept], is_stretch_kept),
            counts=self.counts[is_posting_kept],
            stem_of=renumbered(self.stem_of[sizes > 0], is_stem_kept),
            stems=self.stems.subset(is_stem_kept),
            rows=self.rows[is_stem_kept],
            learning=self.learning,
        )

    def fits(self, words: int, dim: int) -> bool:
        size, stretches = len(self), len(self.lengths)
        strings = (self.ids, self.names, self.texts, self.cells, self.terms, self.stems)
        return (
            all(one.offsets[-1] == len(one.data) for one in strings)
            and (len(self.names), len(self.texts), len(self.stamps), len(self.firsts) - 1) == (size,) * 4
            and (len(self.cells), self.firsts[-1], len(self.places)) == (size * len(self.columns), stretches, stretches)
            and (self.vectors.shape, self.wholes.shape) == ((stretches, dim), (self.is_long.sum(), dim))
            and (len(self.starts) - 1, len(self.stem_of), len(self.rows)) == (*(len(self.terms),) * 2, len(self.stems))
            and self.postings.shape == self.counts.shape == (self.starts[-1],)
            and self.rows.max(initial=-1) < words
            and isinstance(self.numbered, int)
        )


def renumbered(numbers: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Return the numbers that some things have once all the others are dropped."""
    return (is_kept.cumsum(dtype=np.int32) - 1)[numbers]


@dataclass(frozen=True, eq=False)
class _Version1(Attached):
    """The first format has no stretches, stems or kept columns. A posting is a row of a document and a count."""

    NAME = "index"

    ids: Words
    texts: Words
    vectors: Any
    lengths: np.ndarray
    terms: Words
    starts: np.ndarray
    postings: np.ndarray
    numbered: int

    def fits(self, words: int, dim: int) -> bool:
        return self.postings.shape[1:] == (2,) and self.upgraded().fits(words, dim)

    def upgraded(self) -> Documents:
        size, terms = len(self.ids), len(self.terms)
        same = {name: value for name, value in vars(self).items() if name != "postings"}
        return Documents(
            **same,
            postings=self.postings[:, 0],
            names=Words(np.zeros(0, np.uint8), np.zeros(size + 1, np.int64)),
            columns=[],
            cells=Words.of([]),
            stamps=np.full(size, NO_STAMP, np.int64),
            source={},
            firsts=np.arange(size + 1),
            places=np.zeros(size, np.int32),
            wholes=np.zeros((0, self.vectors.shape[1]), np.float32),
            counts=self.postings[:, 1],
            stem_of=np.arange(terms),
            stems=self.terms,
            rows=np.full(terms, -1, np.int32),
            learning={},
        )


def documents_of(model: Model, path: object) -> Documents:
    """Return the documents of an index of any format version, or raise if the model is no index."""
    attachment = model.attachment
    if not attachment or attachment.name != Documents.NAME or model.weights is None:
        raise W2VError(f"{path} has word vectors, but no documents. Make an index with `w2v.docs.index`.")
    if attachment.facts["format_version"] == 1:
        return _Version1.read(attachment, model.matrix.shape, path).upgraded()
    return Documents.read(attachment, model.matrix.shape, path)
