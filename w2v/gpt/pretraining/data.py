"""This module cuts a corpus into windows of token ids, and holds some of them out to measure perplexity.

The text and its ids are kept in temporary files, so that a large corpus needs no more memory than a small one.
"""

import hashlib
import math
import re
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from w2v.corpus.batches import Batch, texts_in
from w2v.errors import W2VError, plural
from w2v.gpt.model import bpe
from w2v.io.decoding import BLOCK_BYTES
from w2v.io.tables.values import caseless_key

CHUNK_CHARACTERS = 1 << 14  # the tokenizer is given the text in chunks of about this size
SAMPLE_CHUNKS = 4096  # the vocabulary is learned from at most this many chunks
MAX_HELD_OUT = 1 << 15  # tokens
# Training may leave out this share of its windows as copies: the second only if the first leaves nothing to score.
SET_ASIDE_SHARES = (0.1, 0.3)

PASSAGE_LENGTH = 64  # characters: about 13 English words, which seldom come together twice by chance
SEARCH_TOKENS = 1 << 16  # the text is searched for copies in blocks of this size
MARGIN = 1 << 10  # tokens read on either side of a block, for the passages that cross its edge

_BASE = 0x9E3779B97F4A7C15  # the hash's base is odd, so that it has an inverse modulo 2^64
_BUCKET_SHIFT = np.uint64(40)  # a hash's top 24 bits rule out most passages without a search


def running_text(batches: Iterable[Batch]) -> Iterator[str]:
    """Yield a corpus's text without its blank lines. A very long line comes in several pieces."""
    indent: str | None = ""  # the current line so far, while it is blank; None once it has text
    for block in _blocks(batches):
        for piece in re.findall(r"[^\n]*\n|[^\n]+", block.replace("\r", " ")):
            if indent is None or not piece.isspace():
                yield (indent or "") + piece
                indent = None
            else:
                indent = (indent + piece)[:BLOCK_BYTES]
            if piece[-1] == "\n":
                indent = ""


def _blocks(batches: Iterable[Batch]) -> Iterator[str]:
    """Yield the batches as strings. A list of tokens becomes one line."""
    for are_tokens, group in groupby(batches, lambda batch: batch.are_tokens):
        if are_tokens:
            yield from (f"{text.string}\n" for text in texts_in(group))
        else:
            yield from (batch.data.decode() for batch in group)


class SpooledText:
    """This keeps the corpus in a temporary file during a `with` block, so that its sources are read only once."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = texts

    def __enter__(self) -> "SpooledText":
        self._file = tempfile.TemporaryFile("w+", encoding="utf-8", newline="")
        self.characters, digest = 0, hashlib.sha256()
        try:
            for text in self._texts:
                self.characters += self._file.write(text)
                digest.update(text.encode())
        except BaseException:
            self._file.close()
            raise
        self.digest = digest.hexdigest()
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def chunks(self) -> Iterator[str]:
        """Yield the text in chunks, cut before a space if possible, because BPE joins a space to the next word."""
        self._file.seek(0)
        held = ""
        while block := self._file.read(CHUNK_CHARACTERS):
            text = held + block
            cut = text.rfind(" ") if " " in block[1:] else len(text)
            yield text[:cut]
            held = text[cut:]
        yield held

    def sample(self) -> Iterator[str]:
        """Yield chunks from all over the text, to learn the vocabulary from."""
        return islice(self.chunks(), 0, None, max(1, math.ceil(self.characters / CHUNK_CHARACTERS / SAMPLE_CHUNKS)))


class Windows:
    """This cuts the corpus into windows of `length` tokens, and holds out a few that are evenly spread.

    A held-out token is `scored` only if its passage is in no training window. If that would leave most of them
    unscored, and `set_aside` allows it, training leaves out windows that hold the copies.
    """

    def __init__(self, text: SpooledText, tokenizer: Tokenizer, length: int, *, set_aside: bool = True) -> None:
        with tempfile.TemporaryFile() as file:
            chunks = text.chunks()
            while group := list(islice(chunks, 64)):
                for ids in bpe.encode(tokenizer, group):
                    file.write(np.array(ids, np.uint16).tobytes())
            self.tokens = file.tell() // 2
            count = (self.tokens - 1) // length
            if count < 2:
                raise W2VError(
                    f"The text has only {plural(self.tokens, 'token')}, and this size needs over {2 * length}. "
                    "Pre-training needs megabytes of text."
                )
            file.flush()
            self._ids = np.memmap(file, np.uint16, "r")
        self.length = length
        held = max(1, min(count // 20, MAX_HELD_OUT // length))
        self.held_out = (2 * np.arange(held) + 1) * count // (2 * held)
        self.training = np.delete(np.arange(count), self.held_out)

        copies = CopyFinder(self._ids, tokenizer, length, self.held_out)
        counts = copies.count(self.training)
        self.scored = copies.unseen(counts)  # (held-out windows, length)
        self.copied = int((~self.scored).sum())
        if set_aside and self.scored.mean() < 0.5:
            for share in SET_ASIDE_SHARES:
                training = copies.without_copies(self.training, counts, share)
                if (scored := copies.unseen(copies.count(training))).sum() > self.scored.sum():
                    self.training, self.scored = training, scored
                if self.scored.any():
                    break
        self.may_set_aside, self.set_aside = set_aside, (count - held - len(self.training)) * length

    def summary(self) -> dict[str, int]:
        """Count the tokens that are held out, have a copy, are scored, and are kept from training as copies."""
        scored = int(self.scored.sum())
        return {"tokens": self.scored.size, "copied": self.copied, "scored": scored, "set_aside": self.set_aside}

    def rows(self, numbers: np.ndarray) -> Tensor:
        """Return the ids of these windows, each with the token that follows it, (windows, length + 1)."""
        cells = numbers[:, None] * self.length + np.arange(self.length + 1)
        return torch.from_numpy(np.array(self._ids[cells], np.int64))

    def steps_per_epoch(self, batch_size: int) -> int:
        return math.ceil(len(self.training) / batch_size)

    def batches(self, batch_size: int, seed: int, first: int) -> Iterator[Tensor]:
        """Yield the batch of each step from `first` on. The seed and the epoch fix the order, so resuming is exact."""
        epoch, done = divmod(first, self.steps_per_epoch(batch_size))
        while True:
            order = np.random.default_rng([seed, epoch]).permutation(self.training)
            for start in range(done * batch_size, len(order), batch_size):
                yield self.rows(order[start : start + batch_size])
            epoch, done = epoch + 1, 0


class Passages(NamedTuple):
    """These arrays give the hash and the extent of some passages."""

    hashes: np.ndarray
    first: np.ndarray  # the index of each passage's first token
    last: np.ndarray  # the index of its last token, counting the spaces that follow it


class CopyFinder:
    """This finds held-out text that is also in the training windows, where a model could memorise it.

    Text is compared in passages: every run of `PASSAGE_LENGTH` characters, and every whole line that is shorter. Spaces
    and letter case are ignored, so a copy is found wherever it begins and however it is wrapped.
    """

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
        self._buckets[self._hashes >> _BUCKET_SHIFT] = True

    def count(self, training: np.ndarray) -> np.ndarray:
        """Count the copies of each held-out passage that overlap the `training` windows."""
        counts = np.zeros(len(self._hashes), np.int64)
        for numbers, found in self._matches():
            counts += np.bincount(numbers[self._overlaps(found, training)], minlength=len(counts))
        # A held-out passage that reaches into a training window is not a copy of itself.
        return counts[self._number] - self._overlaps(self._held, training)

    def unseen(self, counts: np.ndarray) -> np.ndarray:
        """Return whether each held-out token, (windows, length), lies outside every passage that has a copy."""
        tokens = self._held_out[:, None] * self._length + np.arange(1, self._length + 1)
        begun = np.searchsorted(np.sort(self._held.first[counts > 0]), tokens, "right")
        return begun == np.searchsorted(np.sort(self._held.last[counts > 0]), tokens, "left")

    def without_copies(self, training: np.ndarray, counts: np.ndarray, share: float) -> np.ndarray:
        """Return the training windows without those that hold copies, dropping at most a `share` of them.

        Passages with few copies go first. A footer that is on every page would use up the allowance for nothing.
        """
        # Each passage gets a turn, in order of rarity, and a window takes the earliest turn of the copies in it.
        never = len(counts)
        # With rounded counts over the whole text, neighbouring passages tie, so a stretch of text is freed together.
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

    def _overlaps(self, passages: Passages, windows: np.ndarray) -> np.ndarray:
        """Return whether each passage overlaps any of these windows."""
        before = np.searchsorted(windows, self._window(passages.first), "left")
        return before < np.searchsorted(windows, self._window(passages.last), "right")

    def _matches(self) -> Iterator[tuple[np.ndarray, Passages]]:
        """Yield, block by block, the passages that equal a held-out one, with the number of the hash they match."""
        for start in range(0, len(self._ids), SEARCH_TOKENS):
            found = self._passages(start, start + SEARCH_TOKENS)
            at = np.flatnonzero(self._buckets[found.hashes >> _BUCKET_SHIFT])
            numbers = np.searchsorted(self._hashes, found.hashes[at]).clip(max=len(self._hashes) - 1)
            equal = self._hashes[numbers] == found.hashes[at]
            yield numbers[equal], Passages(*(values[at[equal]] for values in found))

    def _passages(self, start: int, stop: int) -> Passages:
        """Hash the passages that begin in the tokens from `start` to `stop`."""
        low, high = max(0, start - MARGIN), min(len(self._ids), stop + MARGIN)
        codes, tokens, lines = self._characters(low, high)
        edges = np.flatnonzero(np.diff(lines, prepend=-1, append=-1))
        short = np.diff(edges) < PASSAGE_LENGTH
        runs = np.arange(len(codes) - PASSAGE_LENGTH + 1)
        begins, ends = (
            np.concatenate([runs, edges[:-1][short]]),
            np.concatenate([runs + PASSAGE_LENGTH, edges[1:][short]]),
        )
        inside = (start <= tokens[begins]) & (tokens[begins] < stop)
        begins, ends = begins[inside], ends[inside]

        # With sums[n] = Σ code[i]·B^(i+1) over i < n, a passage's hash is (sums[end] - sums[begin]) / B^begin.
        powers, inverses = (np.full(len(codes), base, np.uint64).cumprod() for base in (_BASE, pow(_BASE, -1, 1 << 64)))
        sums = np.concatenate([np.zeros(1, np.uint64), (codes * powers).cumsum()])
        hashes = (sums[ends] - sums[begins]) * inverses[begins] * np.uint64(_BASE)
        return Passages(hashes, tokens[begins], np.maximum(tokens[ends - 1], np.append(tokens, high)[ends] - 1))

    def _characters(self, low: int, high: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Decode some tokens, drop spaces and case, and return each character's code point, token and line."""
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
    """Drop a character's case, or the character if it is a space. Split off accents, since a copy may have done so."""
    return unicodedata.normalize("NFD", caseless_key(character))
