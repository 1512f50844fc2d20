"""From what a user typed to rows of the model."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from w2v.errors import W2VError, warn
from w2v.formats.record import Record
from w2v.formats.word_list import Words
from w2v.query.search import finite

if TYPE_CHECKING:
    from w2v.text.tokenizer import Tokenizer

_SUGGEST_AMONG = 200_000  # the commonest words
_SUGGEST_FOR = 5  # the first unknown words
_NAMED = 50  # the first unknown words
MAX_QUERY = 1_000_000  # characters
_TAG = re.compile(r"^/.*/|[_|][A-Z]+$")  # as in /en/cat and cat_NOUN


class UnknownWordError(W2VError, KeyError):
    __str__ = Exception.__str__  # KeyError's would put the message in quotes


class Match(NamedTuple):
    text: str
    rows: tuple[int, ...]  # more than one only for segments
    how: Literal["exact", "normal", "case", "segments"]


class Lexicon:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.words = Words.of(record.words)

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from w2v.text.tokenizer import Tokenizer

        return Tokenizer.from_saved(self.record.tokenizer, self.record.phrases)

    def __contains__(self, word: object) -> bool:
        return word in self.words

    def count(self, word: str) -> int | None:
        """How often the corpus had exactly this word, if that is known."""
        counts = self.record.counts
        return None if counts is None or (row := self.words.find(word)) is None else int(counts[row])

    def resolve(self, text: str) -> list[str]:
        """The words that stand for `text`, or none."""
        match = self.match(text)
        return [self.words[row] for row in match.rows] if match else []

    def match(self, text: str) -> Match | None:
        """The exact word, else its normal form or phrase, else a case variant, else all of its segments."""
        if (row := self.words.find(text)) is not None:
            return Match(text, (row,), "exact")
        if len(text) > MAX_QUERY:
            return None
        tokens = self.tokenizer.split(text)
        normal = self.tokenizer.spell(tokens)
        if tokens and (row := self.words.find(normal)) is not None:
            return Match(text, (row,), "normal")
        for form in (text, normal) if tokens else (text,):
            if (row := self._folded.find(fold(form))) is not None:
                return Match(text, (row,), "case")
        rows = self.rows_of(tokens)
        if len(rows) > 1 and None not in rows:
            return Match(text, tuple(row for row in rows if row is not None), "segments")
        return None

    def require(self, texts: Iterable[str]) -> list[Match]:
        """A match for every text, each announced unless it is exact."""
        found = [(text, self.match(text)) for text in texts]
        if missing := [text for text, match in found if match is None]:
            raise self.unknown(missing)
        matches = [match for _, match in found if match]
        self.announce(matches)
        return matches

    def rows_of(self, tokens: Iterable[str]) -> list[int | None]:
        """Each token's row, in any case. A phrase that is too rare to have one gives those of its words."""
        rows: list[int | None] = []
        for token in tokens:
            row = self._in_any_case(token)
            rows += [row] if row is not None else map(self._in_any_case, self._phrases.get(token, (token,)))
        return rows

    def vectors(self, matches: Sequence[Match]) -> np.ndarray:
        matrix = self.record.vectors
        vectors = matrix[[match.rows[0] for match in matches]]
        for at, match in enumerate(matches):
            if len(match.rows) > 1:
                vectors[at] = matrix[list(match.rows)].mean(axis=0)
        return finite(vectors)

    def label(self, match: Match) -> str:
        return self.words[match.rows[0]] if len(match.rows) == 1 else match.text

    def announce(self, matches: Iterable[Match]) -> None:
        """The normal form is how the corpus was read, so it is only logged. A guess gets a warning."""
        inexact = [match for match in dict.fromkeys(matches) if match.how != "exact"]
        for match in inexact[:5]:
            words = ", ".join(repr(self.words[row]) for row in match.rows[:_NAMED])
            if match.how == "normal":
                logging.getLogger("w2v").info(f"Reading {quoted(match.text)} as {words}.")
            else:
                stand_in = f"the mean of its segments: {words}" if match.how == "segments" else words
                warn(f"{quoted(match.text)} is not in the model. Using {stand_in}.")
        if len(inexact) > 5:
            warn(f"{len(inexact) - 5:,} more words were read as their normal form, another case or their segments.")

    def unknown(self, texts: Sequence[str]) -> UnknownWordError:
        self.record.verify("words", "word_offsets")  # or perhaps the word was there once
        texts = list(dict.fromkeys(texts))
        lines = [self._explain(text) for text in texts[:_SUGGEST_FOR]]
        if rest := texts[_SUGGEST_FOR:]:
            lines.append(
                f"Nor are these {len(rest):,}: {', '.join(map(quoted, rest[:_NAMED]))}{', ..' * (len(rest) > _NAMED)}."
            )
        return UnknownWordError("\n".join(lines))

    def _explain(self, text: str) -> str:
        message = f"{quoted(text)} is not in the model"
        if len(text) > MAX_QUERY:
            return f"{message}, and is past the limit of {MAX_QUERY:,} characters for a query. For texts, use embed."
        tokens = self.tokenizer.split(text)
        missing = [token for token in tokens if None in self.rows_of([token])]
        near = self._near_spellings(text)
        if len(tokens) > 1 and missing:
            message += f", nor is its segment {quoted(missing[0])}"
            near = near or self._near_spellings(missing[0])
        if near:
            return f"{message}. Did you mean {', '.join(map(repr, near))}?"
        if (least := self.record.settings.get("min_count", 1)) != 1:
            return f"{message}, which has only words seen at least {least} times (--min-count)."
        return f"{message}, whose words look like {', '.join(map(repr, self.words[:3]))}."

    def _near_spellings(self, text: str) -> list[str]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA  # edits, of which a swap of neighbours is one

        wanted = fold(text)
        cutoff = 0.6 if wanted.isascii() else 0.5  # in a Japanese word of two characters, one is a good hint
        near = process.extract(wanted, self._spellings, scorer=OSA.normalized_similarity, score_cutoff=cutoff, limit=4)
        return [self.words[row] for _, _, row in near]

    def _in_any_case(self, token: str) -> int | None:
        row = self.words.find(token)
        return self._folded.find(fold(token)) if row is None else row

    @cached_property
    def _folded(self) -> Words:
        return self.words.mapped(fold)

    @cached_property
    def _spellings(self) -> list[str]:
        return [fold(word if word.isalnum() else _TAG.sub("", word)) for word in self.words[:_SUGGEST_AMONG]]

    @cached_property
    def _phrases(self) -> dict[str, tuple[str, ...]]:
        return {self.tokenizer.spell(phrase): phrase for phrase in self.tokenizer.phrases}


def quoted(text: str) -> str:
    """Fit for a message."""
    return repr(text if len(text) <= 200 else text[:200] + "…")


def fold(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def first_rows(keys: Iterable[str]) -> dict[str, int]:
    """Where each key comes first, which is where its commonest spelling is."""
    rows: dict[str, int] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, row)
    return rows
