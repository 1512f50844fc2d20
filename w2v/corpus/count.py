"""Turn blocks of text into word ids, count the words, and write the ids to disk, all in one pass."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from w2v.corpus.batches import Batch
from w2v.corpus.id_file import DROP, END, IdFile
from w2v.corpus.token_table import TEXT, TOKENS, TokenTable, grown
from w2v.errors import W2VError
from w2v.io.decoding import BLOCK_BYTES
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced
from w2v.support.threads import in_parallel
from w2v.text.splitting import BREAK, GAP, Splitter
from w2v.text.tokenizer import Tokenizer

MAX_DISTINCT = 20_000_000  # words held while counting: about 2 GB
MAX_RAW, MAX_RAW_BYTES = 4_000_000, 1 << 26  # raw tokens whose words are remembered
MAX_RUN_BYTES = 1 << 28  # the longest text with no whitespace at all
_PLAIN = re.compile(rb"[a-z0-9\xff]*")


class Numbering:
    """A numbering gives words their ids in order of first appearance, for any number of threads.

    Text is first split at ASCII whitespace into *raw tokens*, in compiled code. The tokenizer's Unicode rules then run
    once for each distinct raw token, and the words that it gave are remembered. Text with no spaces must be segmented
    in full, since its raw tokens do not repeat.
    """

    _first: np.ndarray  # a raw token's word, if it has exactly one
    _starts: np.ndarray  # else, where its words are in _expansions
    _expansions: np.ndarray

    def __init__(self, tokenizer: Tokenizer, threads: int = 1) -> None:
        self.words, self.tokenizer, self.threads = TokenTable(), tokenizer, threads
        self._split = Splitter(tokenizer, threads)
        self._forget_raw()

    def of_texts(self, blocks: list[bytes]) -> list[np.ndarray]:
        """Return the word ids of each block, with END for a line end. Each block must end between two words."""
        if self.tokenizer.segmenter:
            return self.of_tokens(self._split(blocks))
        known = self._raw.size
        raw_ids = self._raw.intern_all(blocks, TEXT)
        self._tokenize_new(known)
        ids = in_parallel(self._expanded, raw_ids, self.threads)
        if self._raw.size > MAX_RAW or self._raw.bytes_held > MAX_RAW_BYTES:
            self._forget_raw()
        return ids

    def of_tokens(self, blocks: list[bytes]) -> list[np.ndarray]:
        """Return the ids of each block of ready-made tokens, which GAP and BREAK separate."""
        return self.words.intern_all(blocks, TOKENS)

    def close(self) -> None:
        """Stop any helper processes. They start again if they are needed."""
        self._split.close()

    def _expanded(self, raw_ids: np.ndarray) -> np.ndarray:
        ids = np.empty(len(raw_ids) + len(raw_ids) // 4, np.int32)
        while (size := _expand(raw_ids, self._first, self._starts, self._expansions, ids)) < 0:
            ids = np.empty(2 * len(ids) + 1, np.int32)
        return ids[:size]

    def _tokenize_new(self, known: int) -> None:
        """Tokenize the raw tokens from id `known` on, and remember their words."""
        new = self._raw.size - known
        if not new:
            return
        raws = self._raw.since(known)
        if _PLAIN.fullmatch(raws):  # no tokenizer changes these
            lines = raws.replace(GAP, BREAK)
        else:
            (lines,) = self._split([raws.replace(GAP, b"\n")])
        ids = self.words.intern(lines, TOKENS)  # each raw token's words, then END
        used, stops = self._starts[known], np.flatnonzero(ids == END) + 1
        self._expansions, self._starts = grown(self._expansions, used + len(ids)), grown(self._starts, known + new + 1)
        self._expansions[used : used + len(ids)] = ids
        self._starts[known + 1 : known + new + 1] = used + stops
        starts = np.append(0, stops[:-1])
        self._first = grown(self._first, known + new)
        self._first[known : known + new] = np.where(stops - starts == 2, ids[starts], DROP)

    def _forget_raw(self) -> None:
        self._raw = TokenTable()
        self._first = np.zeros(1, np.int32)
        self._starts = np.zeros(1, np.int64)
        self._expansions = np.zeros(1, np.int32)


def whole_tokens(batches: Iterable[Batch], tokenizer: Tokenizer) -> Iterator[bytes]:
    """Yield the same text in blocks of about BLOCK_BYTES, each cut at a line end, or else between two words."""
    ends = (b"\n", "。".encode(), b" ") if tokenizer.segmenter else (b"\n", b" ", b"\t")
    held: list[bytes] = []
    size, in_long_word = 0, False
    for block, origin, *_ in batches:
        size += len(block)
        cut = _cut(block, ends) if size >= BLOCK_BYTES // 2 else 0
        if size > BLOCK_BYTES // 2 and not cut:  # perhaps something else separates its words
            block = tokenizer.spaced(block.decode()).encode()
            cut = _cut(block, ends)
        if cut:
            yield b"".join([*held, memoryview(block)[:cut]])
            held, size, in_long_word = [block[cut:]], len(block) - cut, False
        elif size > MAX_RUN_BYTES:
            raise W2VError(
                f"{origin.name} has no space or line end in {MAX_RUN_BYTES >> 20} MB. Split it into words first."
            )
        else:
            # A word this long will be skipped and counted, and its beginning is enough for that.
            was_in_long_word, in_long_word = in_long_word, size > BLOCK_BYTES and _is_one_word(block, tokenizer)
            held += [] if was_in_long_word and in_long_word else [block]
    yield b"".join(held)


def _is_one_word(block: bytes, tokenizer: Tokenizer) -> bool:
    if tokenizer.segmenter or len(block) < BLOCK_BYTES // 2:
        return False
    text = block.decode()
    words = [text] if text.isalnum() else tokenizer.segments(text)
    return len(words) == 1 and 2 * len(words[0]) > len(text)


def _cut(block: bytes, ends: tuple[bytes, ...]) -> int:
    return next((at + len(end) for end in ends if (at := block.rfind(end)) >= 0), 0)


@traced
def _expand(code: Code, raw_ids: Array, first: Array, starts: Array, expansions: Array, ids: Array) -> Value:
    """Replace raw tokens by their words. Return how many words there are, or -1 if `ids` is too short."""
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


class WordCounter(Numbering):
    """A counter numbers and counts words, and writes their ids to `spool`. `encode` later gives the final ids."""

    def __init__(self, tokenizer: Tokenizer, threads: int = 1) -> None:
        super().__init__(tokenizer, threads)
        self.spool = IdFile()
        self.pruned_below = 0  # words rarer than this were forgotten at some point
        self.tokens = 0
        self._counts = np.zeros(1, np.int64)

    @property
    def counts(self) -> np.ndarray:
        self._counts = grown(self._counts, self.words.size)
        return self._counts[: self.words.size]

    def add(self, blocks: list[bytes], *, are_tokens: bool = False) -> None:
        """Count the words of some blocks, and append their ids to the file.

        Near MAX_DISTINCT, blocks are taken one by one, so that what is pruned does not depend on the threads.
        """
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
        """Count the words again from the file of ids, after it has been rewritten."""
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
