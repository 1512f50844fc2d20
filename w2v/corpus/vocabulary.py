"""Choose the words to train, and give the corpus its final ids."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32

from w2v.corpus.count import MAX_DISTINCT, Numbering, WordCounter
from w2v.corpus.id_file import DROP, IdFile
from w2v.corpus.options import Reading
from w2v.corpus.token_table import TokenTable, pack
from w2v.errors import W2VError, inform, keyword, plural, warn
from w2v.text.rules import LETTERS
from w2v.text.splitting import GAP
from w2v.text.tokenizer import Tokenizer

MAX_WORD_BYTES = 10_000
_COMMON_WORDS = 10_000  # how many are checked for two spellings


class Cutoff(NamedTuple):
    """A cutoff says which words get a vector. The `known` words have one already, and count towards `max_vocab`."""

    min_count: int
    max_vocab: int | None = None
    known: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """A vocabulary holds the words to train, and how often the corpus has each."""

    words: Sequence[str]  # commonest first; equal counts in order of first appearance
    counts: np.ndarray

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())


@dataclass(frozen=True, eq=False)
class Corpus:
    """A corpus is ready to train on: its file of ids refers to the rows of its vocabulary."""

    vocabulary: Vocabulary
    spool: IdFile
    pairs: int  # words that follow another on their line

    def checksum(self) -> int:
        value = crc32(pack(self.vocabulary.words))
        for block in self.spool.blocks():
            value = crc32(block.data, value)
        return value


def choose_words(counter: WordCounter, cutoff: Cutoff) -> Vocabulary:
    """Return the counted words that pass the cutoff, commonest first. Raise if there are none."""
    min_count, known_ids = cutoff.min_count, counter.words.ids_of(cutoff.known)
    counts, overlong = counter.counts, counter.words.lengths() > MAX_WORD_BYTES
    if counts[overlong].any():
        warn(f"Skipped {plural(counts[overlong].sum(), 'token')} longer than the limit of {MAX_WORD_BYTES:,} bytes.")
    if counter.pruned_below:
        warn(
            f"The corpus has over {MAX_DISTINCT:,} distinct words, so those seen under {counter.pruned_below} times "
            "were pruned along the way. The counts of rare words may be too low."
        )
    wanted = counts >= min_count
    wanted[known_ids] = counts[known_ids] > 0
    ids = commonest_first(counter.words, counts, wanted)
    if not len(ids):
        raise _no_words(counter.tokens, int(counts.max(initial=0)), min_count)
    if cutoff.max_vocab:
        ids = _limit_size(ids, counts, known_ids, cutoff.max_vocab)
    return Vocabulary(counter.words.packed(ids), counts[ids])


def commonest_first(words: TokenTable, counts: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the ids of the wanted words that are not overlong, by falling count."""
    ids = np.flatnonzero(wanted & (words.lengths() <= MAX_WORD_BYTES))
    return ids[np.argsort(-counts[ids], kind="stable")]


def _limit_size(ids: np.ndarray, counts: np.ndarray, known_ids: np.ndarray, most: int) -> np.ndarray:
    """Drop the rarest new words, so that the rest and the known words come to at most `most`."""
    extra = np.flatnonzero(~np.isin(ids, known_ids))[max(most - len(known_ids), 0) :]
    if len(extra) == len(ids):
        raise W2VError(f"The model has {len(known_ids):,} words already, and none is in the text. Raise `max_vocab=`.")
    if len(extra):
        times = plural(counts[ids[extra[0]]], "time")
        inform(f"`max_vocab=` leaves out {plural(len(extra), 'word')}, seen up to {times}.")
    return np.delete(ids, extra)


def encode(counter: WordCounter, vocabulary: Vocabulary, spool: IdFile | None = None) -> Corpus:
    """Give the counter's file, or another with its ids, the vocabulary's ids. Other words are removed."""
    spool = counter.spool if spool is None else spool
    provisional = counter.words.ids_of(vocabulary.words)
    mapping = np.full(counter.words.size, DROP, np.int32)
    mapping[provisional] = np.arange(len(provisional))
    return Corpus(vocabulary, spool, spool.renumber(mapping))


def _no_words(tokens: int, top_count: int, min_count: int) -> W2VError:
    if not tokens:
        return W2VError(
            "The input is empty: it has no words. Check the sources, and `tokenizer=` if it is all symbols."
        )
    if top_count >= min_count:
        return W2VError(f"Every frequent token is over {MAX_WORD_BYTES:,} bytes long. Split the text into words first.")
    return W2VError(
        f"No word reaches {keyword('min_count', min_count)}: of {tokens:,} words read, the commonest appears "
        f"{plural(top_count, 'time')}. Lower `min_count=`, or use more text."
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


def check_words(numbering: Numbering, tokens: int, reading: Reading) -> None:
    """Raise if the options have left no word, and warn of ids that differ only in case or spacing."""
    if reading.field and not tokens:
        group = f", and something in {' and '.join(map(repr, reading.group_by))}" if reading.group_by else ""
        fields = " or ".join(map(repr, reading.field))
        raise W2VError(f"No row has a word in {fields}{group}. Choose another column with `field=`.")
    if reading.strip and not tokens:
        raise W2VError("No word is left after `strip=`. Make its pattern match less of each line.")
    if numbering.tokenizer.name == "whitespace":
        warn_of_lookalikes(numbering.words, "ids", in_any_case=reading.gives_ids)


def warn_of_lookalikes(ids: TokenTable, what: str, *, in_any_case: bool) -> None:
    """Warn of ids that look the same. They are not merged, since only the user knows whether they are one thing."""
    look_of = _as_displayed_in_any_case if in_any_case else _as_displayed
    if (everything := ids.since(0).replace(GAP, b"")).isascii() and everything.isupper():
        return  # many catalogues are, which saves examining their millions of ids
    seen: dict[str, str] = {}
    for start in range(0, ids.size, 1 << 16):
        some = np.arange(start, min(start + (1 << 16), ids.size))
        text = ids.since(start, start + len(some)).replace(GAP, b"\n").decode(errors="replace")
        if look_of(text) != text:
            seen |= {token: look for token in ids.tokens(some) if (look := look_of(token).strip()) != token}
    if not (seen := {token: look for token, look in seen.items() if look}):
        return
    first: dict[str, str] = {}
    exist = ids.subset(np.ones(ids.size, bool)).ids_of(seen.values())  # in a copy: looking up adds to the table
    pairs = [
        (token, look if at < ids.size else first[look])
        for (token, look), at in zip(seen.items(), exist.tolist(), strict=True)
        if at < ids.size or first.setdefault(look, token) != token
    ]
    if not pairs:
        return
    one, other = pairs[0]
    if _as_displayed(one).strip() == _as_displayed(other).strip():
        how = f"{one!a:.80} and {other!a:.80}. They differ in a kind of space, or in how an accent is stored"
        fix = "to NFC"
    else:
        how, fix = f"{one!r:.80} and {other!r:.80}. They differ only in case or width", "to NFKC and one case"
    warn(
        f"Found {plural(len(pairs), 'pair')} of {what} that look the same, and kept them apart: {how}. "
        f"If they are one, normalise them first ({fix})."
    )


def warn_of_two_spellings(vocabulary: Vocabulary, tokenizer: Tokenizer) -> None:
    """Warn if many common words are spelled with two forms of a letter, as when they come from different keyboards.

    A few such pairs are really different words, as все and всё are.
    """
    if tokenizer.name == "whitespace" or tokenizer.language or tokenizer.version < 3:
        return
    words = [word for word in vocabulary.words[:_COMMON_WORDS] if not word.isascii()]
    known, found = set(words), {}
    for language in ("fa", "ur", "ar", "ru", "ro"):
        respelt = {word: plain for word in words if (plain := word.translate(LETTERS[language])) != word}
        pairs = [(word, plain) for word, plain in respelt.items() if plain in known]
        if 20 * len(pairs) > len(respelt):
            found[language] = pairs
    if found:
        best, *others = sorted(found, key=lambda language: -len(found[language]))
        one, other = found[best][0]
        rest = f" (or {', '.join(others)})" if others else ""
        warn(
            f"Found {plural(len(found[best]), 'word')} with two spellings that differ in the form of a letter, "
            f"such as {one!r} and {other!r}. To make them one, pass {keyword('language', best)}{rest}."
        )


def _as_displayed(text: str) -> str:
    """Return a text as it looks: without invisible characters, with plain spaces, and with its accents composed."""
    if text.isascii():
        return text
    visible = re.sub("[\u00ad\u200b\u200e\u200f\u2060\ufeff]", "", text)
    return unicodedata.normalize("NFC", re.sub("[\u00a0\u2000-\u200a\u202f\u3000]", " ", visible))


def _as_displayed_in_any_case(text: str) -> str:
    return unicodedata.normalize("NFKC", _as_displayed(text)).lower()
