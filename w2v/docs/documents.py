"""An index attaches its documents to a model. The fields of `Documents` are the file's format."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from w2v.model.attachments import Attached
from w2v.model.words import Words


@dataclass(frozen=True, eq=False)
class Documents(Attached):
    NAME = "index"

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
