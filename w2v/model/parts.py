"""What an index and a classifier add to a model file. The fields of both classes are the file's format."""

from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np

from w2v.errors import W2VError
from w2v.model.words import Words


class _Part:
    """A field that has a shape is saved as the tensor KEY_field, and any other under KEY in the metadata."""

    KEY: ClassVar[str]
    VERSION: ClassVar[int] = 1

    def saved(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its tensors and its metadata."""
        tensors: dict[str, Any] = {}
        facts = {"format_version": self.VERSION}
        for name, value in vars(self).items():
            if isinstance(value, Words):
                tensors |= {f"{self.KEY}_{name}": value.data, f"{self.KEY}_{name}_offsets": value.offsets}
            elif hasattr(value, "shape"):
                tensors[f"{self.KEY}_{name}"] = value
            else:
                facts[name] = value
        return tensors, facts

    @classmethod
    def read(cls, tensors: dict[str, Any], facts: Any, name: str) -> Self:
        try:
            if (version := facts["format_version"]) > cls.VERSION:
                raise W2VError(f"{name} has {cls.KEY} format version {version}. Upgrade w2v to open it.")
            values = {}
            for field in fields(cls):  # type: ignore[arg-type]
                value = tensors.get(f"{cls.KEY}_{field.name}")
                if field.type is Words:
                    value = Words(tensors[f"{cls.KEY}_{field.name}"], tensors[f"{cls.KEY}_{field.name}_offsets"])
                values[field.name] = facts[field.name] if value is None else value
            if (part := cls(**values)).fits(*tensors["vectors"].shape):
                return part
        except (KeyError, TypeError, ValueError, AttributeError, IndexError):
            pass
        raise W2VError(f"{name} is damaged: its {cls.KEY} cannot be read. Copy it again, or make it anew.")

    def fits(self, words: int, dim: int) -> bool:
        """As far as can be told without reading the large arrays."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Documents(_Part):
    KEY = "index"

    ids: Words
    texts: Words
    vectors: Any  # (documents, dim), of length 1, or zeros
    lengths: np.ndarray  # (documents,) int32, in words
    terms: Words  # every word of the documents, with a vector or not
    starts: np.ndarray  # (terms + 1,) int64: term t has the postings from starts[t] up to starts[t + 1]
    postings: np.ndarray  # (n, 2) int32: a document, and how often it has the term
    numbered: int  # how many rows or lines have been read, from where the numbers of added ones go on

    def fits(self, words: int, dim: int) -> bool:
        size = len(self.ids)
        return (
            (self.vectors.shape, self.vectors.dtype, self.lengths.shape) == ((size, dim), np.float32, (size,))
            and (len(self.texts), self.starts.shape) == (size, (len(self.terms) + 1,))
            and (self.postings.shape, self.postings.dtype) == ((self.starts[-1], 2), np.int32)
            and all(strings.offsets[-1] == len(strings.data) for strings in (self.ids, self.texts, self.terms))
            and isinstance(self.numbered, int)
        )


@dataclass(frozen=True, eq=False)
class ClassifierWeights(_Part):
    """A *feature* is a word or a pair of neighbouring words. The model's own words are the first features."""

    KEY = "classifier"

    labels: Words
    counts: np.ndarray  # (labels,) int64: how many texts had each
    texts: int  # that had a label
    keys: np.ndarray  # (features,) int64: their hashes
    weights: np.ndarray  # (features,) float32
    uses: np.ndarray  # (features,) int32: how many labelled texts had each
    pairs: Any  # (features - words, dim)
    outputs: np.ndarray  # (labels, dim): a score is the product with a text's vector of length 1,
    biases: np.ndarray  # (labels,) plus this
    calibration: list[float]  # a slope and an offset
    several: bool  # whether a text may have several labels
    report: dict[str, Any] | None  # on rows that were held out

    def fits(self, words: int, dim: int) -> bool:
        labels, features = len(self.labels), words + len(self.pairs)
        return (
            (self.outputs.shape, self.biases.shape, self.counts.shape) == ((labels, dim), (labels,), (labels,))
            and self.keys.shape == self.weights.shape == self.uses.shape == (features,)
            and (self.pairs.shape[1], self.pairs.dtype, self.weights.dtype) == (dim, np.float32, np.float32)
            and self.keys.dtype == np.int64
            and len([float(value) for value in self.calibration]) == 2
            and self.texts > 0
        )
