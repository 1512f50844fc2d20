"""This module keeps a list of words as bytes and offsets, so that opening a million of them costs nothing."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import overload

import numpy as np

from w2v.errors import W2VError

_SCANS_BEFORE_INDEX = 200  # about what building the dictionary costs
_RUN = 1 << 14  # words decoded at a time


class Words(Sequence[str]):
    """Word `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, data: np.ndarray, offsets: np.ndarray) -> None:
        self.data = data
        self.offsets = offsets
        self._scans = 0

    @classmethod
    def of(cls, words: Sequence[str]) -> "Words":
        if isinstance(words, Words):
            return words
        return cls.of_bytes([_encode(word) for word in words])

    @classmethod
    def of_bytes(cls, encoded: list[bytes]) -> "Words":
        offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        return cls(np.frombuffer(b"".join(encoded), np.uint8), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            rows = range(len(self))[index]
            return list(self._run(rows.start, rows.stop)) if rows.step == 1 else [self[row] for row in rows]
        row = range(len(self))[index]
        return _decode(self.data[self.offsets[row] : self.offsets[row + 1]].tobytes())

    def __iter__(self) -> Iterator[str]:
        runs = (self._run(start, min(start + _RUN, len(self))) for start in range(0, len(self), _RUN))
        return chain.from_iterable(runs)

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Words | list | tuple) and list(self) == list(other)

    def head(self, count: int) -> "Words":
        offsets = self.offsets[: count + 1]
        return Words(self.data[: offsets[-1]], offsets)

    def subset(self, keep: np.ndarray) -> "Words":
        """Return the words where `keep` is true."""
        return Words(self.data[keep.repeat(self.lengths)], np.append(0, self.lengths[keep].cumsum()))

    def __add__(self, other: "Words") -> "Words":
        if not len(self):
            return other
        offsets = np.append(self.offsets, self.offsets[-1] + other.offsets[1:])
        return Words(np.concatenate([self.data, other.data]), offsets)

    def matching(self, pattern: str) -> np.ndarray:
        """Return which words match a pattern, in which * stands for any characters."""
        first, *others = map(_encode, pattern.split("*"))
        starts, stops = self.offsets[:-1], self.offsets[1:]
        fits = self.lengths >= len(first) + sum(map(len, others)) if others else self.lengths == len(first)
        rows = np.flatnonzero(fits)
        rows = rows[self._has_at(first, starts[rows])]
        if others:
            rows = rows[self._has_at(others[-1], stops[rows] - len(others[-1]))]
        reached = starts[rows] + len(first)
        for part in filter(None, others[:-1]):  # each is looked for from where the one before it ended
            places = np.flatnonzero(self.data[: max(len(self.data) - len(part) + 1, 0)] == part[0])
            places = np.append(places[self._has_at(part, places)], len(self.data))
            reached = places[np.searchsorted(places, reached)] + len(part)
            is_inside = reached <= stops[rows] - len(others[-1])
            rows, reached = rows[is_inside], reached[is_inside]
        found = np.zeros(len(self), bool)
        found[rows] = True
        return found

    def _has_at(self, wanted: bytes, places: np.ndarray) -> np.ndarray:
        """Return the numbers of those places in the data at which these bytes stand."""
        kept = np.arange(len(places))
        for position, byte in enumerate(wanted):
            is_same = self.data[position:].take(places) == byte
            if not is_same.all():
                kept, places = kept[is_same], places[is_same]
            if not len(kept):
                break
        return kept

    def runs(self) -> Iterator["Words"]:
        """Yield the words, some thousands at a time."""
        for start in range(0, len(self), _RUN):
            edges = self.offsets[start : start + _RUN + 1]
            yield Words(self.data[edges[0] : edges[-1]], edges - edges[0])

    def mapped(self, change: Callable[[str], str]) -> "Words":
        """Apply `change` to each word.

        It is given thousands at once, separated by NULs, which is many times as fast.
        """
        parts, lengths = [], [np.zeros(1, np.int64)]
        for run in self.runs():
            data = np.maximum(run.data, 1)  # a word's own NUL is no gap
            changed = _encode(change(_decode(np.insert(data, run.offsets[1:], 0).tobytes())))
            lengths.append(np.diff(np.flatnonzero(np.frombuffer(changed, np.uint8) == 0), prepend=-1) - 1)
            parts.append(changed.replace(b"\0", b""))
        return Words(np.frombuffer(b"".join(parts), np.uint8), np.concatenate(lengths).cumsum())

    def find(self, word: str) -> int | None:
        """Return the word's row. The first few calls scan the bytes; only a busy caller pays for a dictionary."""
        if self._scans >= _SCANS_BEFORE_INDEX:
            return self._rows.get(word)
        self._scans += 1
        wanted = _encode(word)
        rows = np.flatnonzero(self.lengths == len(wanted))
        rows = rows[self._has_at(wanted, self.offsets[rows])]
        return int(rows[0]) if len(rows) else None

    @cached_property
    def lengths(self) -> np.ndarray:
        """Return each word's length in bytes."""
        return np.diff(self.offsets)

    @cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(reversed(list(self)), reversed(range(len(self))), strict=True))

    def _run(self, start: int, stop: int) -> Iterator[str]:
        data, edges = self.data[self.offsets[start] : self.offsets[stop]].tobytes(), self.offsets[start : stop + 1]
        return (_decode(data[first:last]) for first, last in pairwise((edges - edges[:1]).tolist()))


def _encode(word: str) -> bytes:
    return word.encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> str:
    try:
        return data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError as error:
        raise W2VError("The model's list of words is damaged. Copy the file again, or train it anew.") from error
