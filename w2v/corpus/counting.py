"""The one pass over the text: count the words and spool their ids."""

import re
from collections.abc import Callable

import numpy as np

from w2v.corpus.interning import BREAK, GAP, TEXT, TOKENS, Interner, grown
from w2v.corpus.spool import DROP, END, Spool
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced

MAX_DISTINCT = 20_000_000  # words held while counting: about 2 GB
MAX_RAW, MAX_RAW_BYTES = 4_000_000, 1 << 26  # raw tokens whose words are remembered
_PLAIN = re.compile(rb"[a-z0-9\xff]*")


class WordCounter:
    """Words have provisional ids here, in order of first appearance.

    Text is first split at ASCII whitespace, in compiled code. The tokenizer's Unicode rules then run once
    for each distinct raw token, and the words that it gave are remembered.
    """

    _first: np.ndarray  # a raw token's word, if it has exactly one
    _starts: np.ndarray  # else, where its words are in _expansions
    _expansions: np.ndarray

    def __init__(self, split: Callable[[str], list[str]]) -> None:
        self.words, self.spool = Interner(), Spool()
        self.pruned_below = 0  # words rarer than this were forgotten at some point
        self.tokens = 0
        self._counts = np.zeros(1, np.int64)
        self._split = split
        self._forget_raw()

    @property
    def counts(self) -> np.ndarray:
        self._counts = grown(self._counts, self.words.size)
        return self._counts[: self.words.size]

    def add_text(self, text: bytes) -> None:
        """`text` must end with whitespace."""
        known = self._raw.size
        raw_ids = self._raw.intern(text, TEXT)
        self._learn(known)
        ids = np.empty(len(raw_ids) + len(raw_ids) // 4, np.int32)
        while (size := _expand(raw_ids, self._first, self._starts, self._expansions, ids)) < 0:
            ids = np.empty(2 * len(ids) + 1, np.int32)
        self._add(ids[:size])
        if self._raw.size > MAX_RAW or self._raw.bytes_held > MAX_RAW_BYTES:
            self._forget_raw()

    def add_tokens(self, tokens: bytes) -> None:
        """`tokens` are parted by GAP and BREAK, and taken as they are."""
        self._add(self.words.intern(tokens, TOKENS))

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

    def _add(self, ids: np.ndarray) -> None:
        self.tokens += _count(ids, self.counts)
        self.spool.append(ids)
        if self.words.size > MAX_DISTINCT:
            self._prune()

    def _learn(self, known: int) -> None:
        """Tokenise the raw tokens that are new."""
        new = self._raw.size - known
        if not new:
            return
        raws = self._raw.since(known)
        if _PLAIN.fullmatch(raws):  # no tokenizer changes these
            lines = raws.replace(GAP, BREAK)
        else:
            words = map(" ".join, map(self._split, raws.replace(GAP, b"\n").decode().split("\n")))
            lines = "\n".join(words).encode().replace(b" ", GAP).replace(b"\n", BREAK)
        ids = self.words.intern(lines, TOKENS)  # each raw token's words, then END
        used, stops = self._starts[known], np.flatnonzero(ids == END) + 1
        self._expansions, self._starts = grown(self._expansions, used + len(ids)), grown(self._starts, known + new + 1)
        self._expansions[used : used + len(ids)] = ids
        self._starts[known + 1 : known + new + 1] = used + stops
        starts = np.append(0, stops[:-1])
        self._first = grown(self._first, known + new)
        self._first[known : known + new] = np.where(stops - starts == 2, ids[starts], DROP)

    def _forget_raw(self) -> None:
        self._raw = Interner()
        self._first = np.zeros(1, np.int32)
        self._starts = np.zeros(1, np.int64)
        self._expansions = np.zeros(1, np.int32)

    def _prune(self) -> None:
        """Forget the rarest words, and their places in the text, until half of the room is free."""
        floor = int(np.partition(self.counts, -(MAX_DISTINCT // 2) - 1)[-(MAX_DISTINCT // 2) - 1]) + 1
        keep = self.counts >= floor
        self.spool.renumber(np.where(keep, np.cumsum(keep) - 1, DROP))
        self._counts, self.words = self.counts[keep], self.words.subset(keep)
        self.pruned_below = max(self.pruned_below, floor)
        self._forget_raw()


@traced
def _expand(code: Code, raw_ids: Array, first: Array, starts: Array, expansions: Array, ids: Array) -> Value:
    """Replace raw tokens by their words. Returns how many there are, or -1 if `ids` is too short."""
    size = code.variable(0)
    with code.loop(0, raw_ids.rows) as at:
        raw = raw_ids[at].get()
        ids[size] = word = code.choose(raw == END, END, first[code.max(raw, 0)])
        size.add(word != DROP)
        with code.when(word == DROP):
            fits = size + starts[raw + 1] - starts[raw] + raw_ids.rows - at <= ids.rows
            size.set(code.choose(fits, size, -1))
            code.break_if(size < 0)
            with code.loop(starts[raw], starts[raw + 1] - 1) as k:
                ids[size] = expansions[k]
                size.add(1)
    return size


@traced
def _count(code: Code, ids: Array, counts: Array) -> Value:
    words = code.variable(0)
    with code.loop(0, ids.rows) as at, code.when(ids[at] != END):
        counts[ids[at]].add(1)
        words.add(1)
    return words
