"""Finds the held-out text that is in the training windows too, where a model could learn it by heart.

Text is compared in passages: every run of `RUN` characters, and every whole line that is shorter. Spaces and letter
case do not count, so a copy is found wherever it begins and however it is wrapped.
"""

import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
from tokenizers import Tokenizer

from w2v.gpt.model import bpe
from w2v.io.tables.values import caseless_key

RUN = 64  # about 13 English words, which seldom come together twice by chance
BLOCK = 1 << 16  # tokens searched at once,
MARGIN = 1 << 10  # with these on either side, for the passages that cross a block's edge

_BASE = 0x9E3779B97F4A7C15  # of the hash; odd, so that it has an inverse modulo 2^64
_BUCKET = np.uint64(40)  # a hash's top 24 bits rule out most passages without a search


class Passages(NamedTuple):
    hashes: np.ndarray
    first: np.ndarray  # each one's first token,
    last: np.ndarray  # and its last, with the spaces that follow it


class Copies:
    """The passages that touch the `held_out` windows, and where else in `ids` they stand."""

    def __init__(self, ids: np.ndarray, tokenizer: Tokenizer, length: int, held_out: np.ndarray) -> None:
        self._ids, self._length, self._held_out = ids, length, held_out
        self._bytes = np.array(bpe.token_bytes(tokenizer), object)
        self._sizes = np.array([len(token) for token in self._bytes])
        found = []
        for start in held_out * length:
            near = self._passages(start + 1 - MARGIN // 4, start + 1 + length)
            found.append([values[near.last > start] for values in near])
        self._held = Passages(*map(np.concatenate, zip(*found, strict=True)))
        self._hashes, self._number = np.unique(self._held.hashes, return_inverse=True)
        self._buckets = np.zeros(1 << 24, bool)
        self._buckets[self._hashes >> _BUCKET] = True

    def count(self, training: np.ndarray) -> np.ndarray:
        """Count the copies of each held-out passage that touch the `training` windows."""
        counts = np.zeros(len(self._hashes), np.int64)
        for numbers, found in self._matches():
            counts += np.bincount(numbers[self._touch(found, training)], minlength=len(counts))
        return counts[self._number] - self._touch(self._held, training)  # one at a window's edge is no copy of itself

    def unseen(self, counts: np.ndarray) -> np.ndarray:
        """Tell for each held-out token, (windows, length), whether it lies in no passage that has a copy."""
        tokens = self._held_out[:, None] * self._length + np.arange(1, self._length + 1)
        begun = np.searchsorted(np.sort(self._held.first[counts > 0]), tokens, "right")
        return begun == np.searchsorted(np.sort(self._held.last[counts > 0]), tokens, "left")

    def without_copies(self, training: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
        """Leave out the training windows that hold copies, up to a `share` of them all.

        Passages with few copies go first. A footer that is on every page would use up the allowance for nothing.
        """
        never = len(counts)
        # Counted roughly, and over the whole text, neighbouring passages tie: so a stretch is freed in one piece.
        everywhere = self.count(np.arange(len(self._ids) // self._length + 1))
        order = np.argsort(np.log2(everywhere + 1).round(), kind="stable")
        order = order[counts[order] > 0]
        turn_of_hash = np.full(len(self._hashes), never)
        np.minimum.at(turn_of_hash, self._number[order], np.arange(len(order)))
        turns = np.full(len(self._ids) // self._length + 1, never)
        for numbers, found in self._matches():
            first, last = self._window(found.first), self._window(found.last)
            for ahead in range((last - first).max(initial=0) + 1):
                np.minimum.at(turns, np.minimum(first + ahead, last), turn_of_hash[numbers])
        soonest = training[np.argsort(turns[training], kind="stable")[: int(share * len(training))]]
        return np.setdiff1d(training, soonest[turns[soonest] < never])

    def _window(self, tokens: np.ndarray) -> np.ndarray:
        """Find the window that predicts each token."""
        return np.maximum(tokens - 1, 0) // self._length

    def _touch(self, passages: Passages, windows: np.ndarray) -> np.ndarray:
        before = np.searchsorted(windows, self._window(passages.first), "left")
        return before < np.searchsorted(windows, self._window(passages.last), "right")

    def _matches(self) -> Iterator[tuple[np.ndarray, Passages]]:
        """Go through the whole text for the passages that equal a held-out one, and give that one's number too."""
        for start in range(0, len(self._ids), BLOCK):
            found = self._passages(start, start + BLOCK)
            at = np.flatnonzero(self._buckets[found.hashes >> _BUCKET])
            numbers = np.searchsorted(self._hashes, found.hashes[at]).clip(max=len(self._hashes) - 1)
            equal = self._hashes[numbers] == found.hashes[at]
            yield numbers[equal], Passages(*(values[at[equal]] for values in found))

    def _passages(self, start: int, stop: int) -> Passages:
        """Hash the passages that begin in the tokens from `start` to `stop`."""
        low, high = max(0, start - MARGIN), min(len(self._ids), stop + MARGIN)
        codes, tokens, lines = self._characters(low, high)
        edges = np.flatnonzero(np.diff(lines, prepend=-1, append=-1))
        short = np.diff(edges) < RUN
        runs = np.arange(len(codes) - RUN + 1)
        begins, ends = np.concatenate([runs, edges[:-1][short]]), np.concatenate([runs + RUN, edges[1:][short]])
        inside = (start <= tokens[begins]) & (tokens[begins] < stop)
        begins, ends = begins[inside], ends[inside]

        # With sums[n] = Σ code[i]·B^(i+1) over i < n, a passage's hash is (sums[end] - sums[begin]) / B^begin.
        powers, inverses = (np.full(len(codes), base, np.uint64).cumprod() for base in (_BASE, pow(_BASE, -1, 1 << 64)))
        sums = np.concatenate([np.zeros(1, np.uint64), (codes * powers).cumsum()])
        hashes = (sums[ends] - sums[begins]) * inverses[begins] * np.uint64(_BASE)
        return Passages(hashes, tokens[begins], np.maximum(tokens[ends - 1], np.append(tokens, high)[ends] - 1))

    def _characters(self, low: int, high: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Spell out some tokens without spaces or case. Give each character's code, its token, and its line."""
        ids = self._ids[low:high]
        data = b"".join(self._bytes[ids])
        leads = (np.frombuffer(data, np.uint8) & 0xC0) != 0x80  # the bytes that begin a character
        text = data.decode(errors="ignore")  # only at the two ends can a character be broken
        tokens = np.repeat(np.arange(low, high), self._sizes[ids])[leads][: len(text)]
        codes = _codes(text)
        folded = {ord(character): _fold(character) for character in set(text)}
        sizes = np.zeros(max(folded, default=0) + 1, np.int64)
        sizes[list(folded)] = [len(form) for form in folded.values()]
        lines = (codes == ord("\n")).cumsum()
        return _codes(text.translate(folded)), np.repeat(tokens, sizes[codes]), np.repeat(lines, sizes[codes])


def _codes(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), "<u4")


@cache
def _fold(character: str) -> str:
    """Fold a character as in a label. An accent comes apart from its letter, as it may in the other copy."""
    return unicodedata.normalize("NFD", caseless_key(character))
