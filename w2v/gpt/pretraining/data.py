"""From sources to windows of ids, by way of temporary files, so that memory does not follow the corpus."""

import hashlib
import math
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

from w2v.corpus.batches import Batch, texts_in
from w2v.errors import W2VError
from w2v.gpt.model import bpe
from w2v.gpt.pretraining.copies import Copies
from w2v.io.decoding import BLOCK_BYTES

BATCH_CHARACTERS = 1 << 14  # characters handed to the tokenizer at once
SAMPLE = 4096  # pieces, at most, that the vocabulary is learned from
HELD_OUT = 1 << 15  # tokens, at most
SET_ASIDE = (0.1, 0.3)  # of the training windows, at most; the second only if the first leaves nothing to score


def running_text(batches: Iterable[Batch]) -> Iterator[str]:
    """Yield a corpus's text without its blank lines, in parts. A line may be of any length."""
    indent: str | None = ""  # all that a line has had so far, while that is blank
    for are_tokens, alike in groupby(batches, lambda batch: batch.are_tokens):
        for block in (
            (f"{text.string}\n" for text in texts_in(alike)) if are_tokens else (b.data.decode() for b in alike)
        ):
            for part in re.findall(r"[^\n]*\n|[^\n]+", block.replace("\r", " ")):
                if indent is None or not part.isspace():
                    yield (indent or "") + part
                    indent = None
                else:
                    indent = (indent + part)[:BLOCK_BYTES]
                if part[-1] == "\n":
                    indent = ""


class SpooledText:
    """The corpus, read once and kept for as long as the `with` block lasts."""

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

    def pieces(self) -> Iterator[str]:
        """Cut before a space where there is one, because BPE joins a space to the word after it."""
        self._file.seek(0)
        held = ""
        while block := self._file.read(BATCH_CHARACTERS):
            text = held + block
            cut = text.rfind(" ") if " " in block[1:] else len(text)
            yield text[:cut]
            held = text[cut:]
        yield held

    def sample(self) -> Iterator[str]:
        return islice(self.pieces(), 0, None, max(1, math.ceil(self.characters / BATCH_CHARACTERS / SAMPLE)))


class Windows:
    """The corpus in runs of `length` tokens, each with the token after it. A few, evenly spread, are held out.

    A held-out token is `scored` only if its passage is in no training window. Where most of them would be lost to that,
    training does without the copies, provided that it may `set_aside` any.
    """

    def __init__(self, text: SpooledText, tokenizer: Tokenizer, length: int, *, set_aside: bool = True) -> None:
        with tempfile.TemporaryFile() as file:
            pieces = text.pieces()
            while group := list(islice(pieces, 64)):
                for ids in bpe.encode(tokenizer, group):
                    file.write(np.array(ids, np.uint16).tobytes())
            self.tokens = file.tell() // 2
            count = (self.tokens - 1) // length
            if count < 2:
                raise W2VError(
                    f"The text has only {self.tokens} tokens, and this size needs over {2 * length}. "
                    "Pre-training wants megabytes of text."
                )
            file.flush()
            self._ids = np.memmap(file, np.uint16, "r")
        self.length = length
        held = max(1, min(count // 20, HELD_OUT // length))
        self.held_out = (2 * np.arange(held) + 1) * count // (2 * held)
        self.training = np.delete(np.arange(count), self.held_out)

        copies = Copies(self._ids, tokenizer, length, self.held_out)
        counts = copies.count(self.training)
        self.scored = copies.unseen(counts)  # (held-out windows, length)
        self.copied = int((~self.scored).sum())
        if set_aside and self.scored.mean() < 0.5:
            for share in SET_ASIDE:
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
        """(windows, length + 1)"""
        cells = numbers[:, None] * self.length + np.arange(self.length + 1)
        return torch.from_numpy(np.array(self._ids[cells], np.int64))

    def steps_per_epoch(self, batch_size: int) -> int:
        return math.ceil(len(self.training) / batch_size)

    def batches(self, batch_size: int, seed: int, first: int) -> Iterator[Tensor]:
        """The batch of each step from `first` on. The order follows from (seed, epoch), so resuming is exact."""
        epoch, done = divmod(first, self.steps_per_epoch(batch_size))
        while True:
            order = np.random.default_rng([seed, epoch]).permutation(self.training)
            for start in range(done * batch_size, len(order), batch_size):
                yield self.rows(order[start : start + batch_size])
            epoch, done = epoch + 1, 0
