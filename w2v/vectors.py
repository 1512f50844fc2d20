"""Words with their vectors, and the questions that they answer."""

import os
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from w2v.formats.model import read_model, write_model
from w2v.formats.record import Record
from w2v.formats.words import Words


class Vectors:
    _record: Record

    @classmethod
    def _of(cls, record: Record) -> "Vectors":
        vectors = cls.__new__(cls)
        vectors._record = record
        return vectors

    @cached_property
    def _words(self) -> Words:
        return Words.of(self._record.words)

    @cached_property
    def words(self) -> list[str]:
        return list(self._record.words)

    @property
    def matrix(self) -> np.ndarray:
        return self._record.vectors

    def __len__(self) -> int:
        return len(self._record.words)

    def __iter__(self) -> Iterator[str]:
        return iter(self._record.words)

    def __contains__(self, word: object) -> bool:
        return word in self._words

    def __getitem__(self, word: str) -> np.ndarray:
        row = self._words.find(word)
        if row is None:
            raise KeyError(word)
        return self.matrix[row]

    def save(self, path: str | os.PathLike[str]) -> None:
        write_model(path, self._record)


def load(path: str | os.PathLike[str]) -> Vectors:
    return Vectors._of(read_model(path))
