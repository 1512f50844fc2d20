"""The one pass over the text: count the words and spool their ids."""

import numpy as np

from w2v.corpus.interning import TOKENS, grown
from w2v.corpus.numbering import Numbering
from w2v.corpus.spool import DROP, END, Spool
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced
from w2v.text.tokenizer import Tokenizer

MAX_DISTINCT = 20_000_000  # words held while counting: about 2 GB


class WordCounter(Numbering):
    """Words have provisional ids here, until the vocabulary is chosen."""

    def __init__(self, tokenizer: Tokenizer, threads: int = 1) -> None:
        super().__init__(tokenizer, threads)
        self.spool = Spool()
        self.pruned_below = 0  # words rarer than this were forgotten at some point
        self.tokens = 0
        self._counts = np.zeros(1, np.int64)

    @property
    def counts(self) -> np.ndarray:
        self._counts = grown(self._counts, self.words.size)
        return self._counts[: self.words.size]

    def add(self, blocks: list[bytes], *, are_tokens: bool = False) -> None:
        """Near the limit, blocks are taken one by one, so that what is pruned does not depend on the threads."""
        if len(blocks) > 1 and self.words.size + sum(map(len, blocks)) // 2 > MAX_DISTINCT:
            for half in (blocks[: len(blocks) // 2], blocks[len(blocks) // 2 :]):
                self.add(half, are_tokens=are_tokens)
            return
        for ids in self.of_tokens(blocks) if are_tokens else self.of_texts(blocks):
            self.tokens += _count(ids, self.counts)
            self.spool.append(ids)
        if self.words.size > MAX_DISTINCT:
            self._prune()

    def add_counts(self, words: bytes, counts: np.ndarray, pruned_below: int) -> None:
        """Add what another counter has counted."""
        ids = self.words.intern(words, TOKENS)
        self.counts[ids] += counts
        self.tokens, self.pruned_below = self.tokens + int(counts.sum()), max(self.pruned_below, pruned_below)

    def recount(self) -> None:
        counts = self.counts
        counts[:] = 0
        for block in self.spool.blocks():
            _count(block, counts)

    def _prune(self) -> None:
        """Forget the rarest words, and their places in the text, until half of the room is free."""
        floor = int(np.partition(self.counts, -(MAX_DISTINCT // 2) - 1)[-(MAX_DISTINCT // 2) - 1]) + 1
        keep = self.counts >= floor
        self.spool.renumber(np.where(keep, np.cumsum(keep) - 1, DROP))
        self._counts, self.words = self.counts[keep], self.words.subset(keep)
        self.pruned_below = max(self.pruned_below, floor)
        self._forget_raw()


@traced
def _count(code: Code, ids: Array, counts: Array) -> Value:
    words = code.variable(0)
    with code.loop(0, ids.rows) as at, code.when(ids[at] != END):
        counts[ids[at]].add(1)
        words.add(1)
    return words
