"""Choose the words to train, and give the corpus its final ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32

from w2v.corpus.counting import MAX_DISTINCT, WordCounter
from w2v.corpus.interning import pack
from w2v.corpus.spool import DROP, Spool
from w2v.errors import W2VError, inform, keyword, warn

MAX_WORD_BYTES = 10_000


class Cutoff(NamedTuple):
    """Which words get a vector. The `known` ones have one already: they stay, and count towards `max_vocab`."""

    min_count: int
    max_vocab: int | None = None
    known: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: Sequence[str]  # commonest first; equal counts in order of first appearance
    counts: np.ndarray

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())


@dataclass(frozen=True, eq=False)
class Corpus:
    vocabulary: Vocabulary
    spool: Spool
    pairs: int  # words that follow another on their line

    def checksum(self) -> int:
        value = crc32(pack(self.vocabulary.words))
        for block in self.spool.blocks():
            value = crc32(block.data, value)
        return value


def choose_words(counter: WordCounter, cutoff: Cutoff) -> Vocabulary:
    min_count, known_ids = cutoff.min_count, counter.words.ids_of(cutoff.known)
    counts, overlong = counter.counts, counter.words.lengths() > MAX_WORD_BYTES
    if overlong.any():
        warn(f"Skipped {counts[overlong].sum():,} token(s) longer than the limit of {MAX_WORD_BYTES:,} bytes.")
    if counter.pruned_below:
        warn(
            f"The corpus has over {MAX_DISTINCT:,} distinct words, so those seen under {counter.pruned_below} times "
            "were pruned along the way. The counts of rare words may be too low."
        )
    wanted = counts >= min_count
    wanted[known_ids] = counts[known_ids] > 0
    ids = np.flatnonzero(wanted & ~overlong)
    if not len(ids):
        raise _no_words(counter.tokens, int(counts.max(initial=0)), min_count)
    ids = ids[np.argsort(-counts[ids], kind="stable")]
    if cutoff.max_vocab:
        ids = _within(ids, counts, known_ids, cutoff.max_vocab)
    return Vocabulary(counter.words.packed(ids), counts[ids])


def _within(ids: np.ndarray, counts: np.ndarray, known_ids: np.ndarray, most: int) -> np.ndarray:
    extra = np.flatnonzero(~np.isin(ids, known_ids))[max(most - len(known_ids), 0) :]
    if len(extra) == len(ids):
        raise W2VError(f"The model has {len(known_ids):,} words already, and none is in the text. Raise `max_vocab=`.")
    if len(extra):
        inform(f"`max_vocab=` leaves out {len(extra):,} word(s), seen up to {counts[ids[extra[0]]]:,} times.")
    return np.delete(ids, extra)


def encode(counter: WordCounter, vocabulary: Vocabulary) -> Corpus:
    """Renumber the counter's spool. Words outside the vocabulary are dropped, and the gaps close."""
    provisional = counter.words.ids_of(vocabulary.words)
    mapping = np.full(counter.words.size, DROP, np.int32)
    mapping[provisional] = np.arange(len(provisional))
    return Corpus(vocabulary, counter.spool, counter.spool.renumber(mapping))


def _no_words(tokens: int, top_count: int, min_count: int) -> W2VError:
    if not tokens:
        return W2VError(
            "The input is empty: it has no words. Check the sources, and `tokenizer=` if it is all symbols."
        )
    if top_count >= min_count:
        return W2VError(f"Every frequent token is over {MAX_WORD_BYTES:,} bytes long. Split the text into words first.")
    return W2VError(
        f"No word reaches {keyword('min_count', min_count)}: of {tokens:,} words read, the commonest appears "
        f"{top_count:,} time(s). Lower `min_count=`, or use more text."
    )


def require_pairs(pairs: int, fields: Sequence[str] | None = None) -> None:
    """Raise if no word has a neighbour. `fields` are the columns of the words, if their rows were not grouped."""
    if not pairs and fields:
        raise W2VError(
            f"No cell of {fields[0]!r} has two words that reach `min_count=`, so there is nothing to learn "
            f"from. If each row is one event of a log, pass `group_by=COLUMN` to give each user a "
            f"sequence. If it is text, lower `min_count=`."
        )
    if not pairs:
        raise W2VError(
            "No line has two words that reach `min_count=`, and windows never cross a line, so there is "
            "nothing to learn from. "
            'Put each sentence on one line, pass `unit="paragraph"`, or lower `min_count=`.'
        )
