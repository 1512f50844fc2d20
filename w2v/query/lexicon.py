"""This module finds the rows of the model that stand for what a user typed."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from w2v.io.tables.values import id_key
from w2v.model.matrices import finite
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.query.composing import Composer
from w2v.text.stems import stems_of

if TYPE_CHECKING:
    from w2v.text.tokenizer import Tokenizer

MAX_QUERY = 1_000_000  # characters
_SUGGEST_AMONG = 200_000  # the commonest words
_TAG = re.compile(r"^/.*/|[_|][A-Z]+$")  # as in /en/cat and cat_NOUN
COMMON_SHARE = 1e-3  # of the corpus. A segment as common as this counts half


class Match(NamedTuple):
    """A text stands for the mean of these rows and of these composed words, which may be weighted."""

    text: str
    rows: tuple[int, ...]
    how: Literal["exact", "normal", "case", "content", "segments", "subwords"]
    unseen: tuple[str, ...] = ()
    weights: tuple[float, ...] | None = None  # of the rows, where nothing is unseen

    @property
    def is_word(self) -> bool:
        return len(self.rows) == 1 and not self.unseen and self.how != "content"


class Lexicon:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.words = Words.of(model.words)
        self.pools: dict[Any, Any] = {}  # the last candidates that were made of all the words
        self.composer = Composer(model)

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from w2v.text.tokenizer import Tokenizer

        return Tokenizer.from_saved(self.model.tokenizer, self.model.phrases)

    @cached_property
    def runs(self) -> list["Lexicon"]:
        """Return a lexicon for each run, if the model is the mean of several."""
        model = self.model
        model.verify("runs")
        bare = replace(model.slim(), words=self.words, runs=None, subwords=None)
        return [
            Lexicon(replace(bare, matrix=run.astype(np.float32))) for run in ([] if model.runs is None else model.runs)
        ]

    def __contains__(self, word: object) -> bool:
        return word in self.words

    def count(self, word: str) -> int | None:
        """Return how often the corpus had exactly this word, if that is known."""
        counts = self.model.counts
        return None if counts is None or (row := self.words.find(word)) is None else int(counts[row])

    def resolve(self, text: str) -> list[str]:
        """Return the words that stand for `text`, or none."""
        match = self.match(text)
        return [self.words[row] for row in match.rows] if match else []

    def composed_among(self, texts: Iterable[str]) -> list[str]:
        """Return the texts that get their vector, or a part of it, from subwords."""
        if not self.model.subwords:
            return []
        return [text for text in texts if (match := self.match(text)) and match.unseen]

    def match(self, text: str) -> Match | None:
        """Find the exact word, else its normal form or phrase, another case of it, all of its segments, or its
        subwords.

        An id has no other case, and no segments.
        """
        if (row := self.words.find(text)) is not None:
            return Match(text, (row,), "exact")
        if len(text) > MAX_QUERY:
            return None
        if self.model.has_ids:
            row = self.row_in_any_case(text)
            return self.by_subwords(text) if row is None else Match(text, (row,), "normal")
        subwords = self.model.subwords
        if subwords and subwords.buckets and len(text.split()) == 1 and (match := self.by_subwords(text)):
            return match  # fastText's own answer
        tokens = self.tokenizer.split(text)
        normal = self.tokenizer.spell(tokens)
        if tokens and (row := self.words.find(normal)) is not None:
            return Match(text, (row,), "normal")
        for form in (text, normal) if tokens else (text,):
            if (row := self._folded.find(fold(form))) is not None:
                return Match(text, (row,), "case")
        if len(tokens) == 1 and self.stemmer and (row := self.rows_in_text([normal])[0]) is not None:
            return Match(text, (row,), "normal")
        return self._by_content_words(text) or self._by_segments(text, tokens)

    def _by_content_words(self, text: str) -> Match | None:
        """Match a Japanese word without its endings, which are far commoner words of their own, and would swamp it."""
        if self.tokenizer.segmenter != "ja" or text.isascii():
            return None
        from w2v.text.segmenters import content_words

        rows = []
        for forms in content_words(text, self.tokenizer.rules):
            if not (found := [row for row in map(self.row_in_any_case, forms) if row is not None]):
                return None
            rows.append(found[0])
        if not rows:
            return None
        return Match(text, tuple(rows), "content" if len(rows) == 1 else "segments", weights=self._rarities(rows))

    def _by_segments(self, text: str, tokens: list[str]) -> Match | None:
        parts = self.parts_of(tokens)
        rows, unseen = tuple(p for p in parts if isinstance(p, int)), tuple(p for p in parts if isinstance(p, str))
        if unseen:
            is_composed = all(self.composer.compose(word) is not None for word in unseen)
            return Match(text, rows, "subwords", unseen) if is_composed else None
        if len(rows) < 2:
            return None
        return Match(text, rows, "segments", weights=self._rarities(rows) if self.tokenizer.segmenter else None)

    def _rarities(self, rows: Sequence[int]) -> tuple[float, ...]:
        """Weigh segments so that a common one counts for less, in a language whose users cannot see where a query is
        cut.
        """
        seen = self.model.seen()
        return tuple((COMMON_SHARE / (COMMON_SHARE + seen[list(rows)] / self._tokens)).tolist())

    @cached_property
    def _tokens(self) -> float:
        return float(self.model.seen().sum()) or 1.0

    def by_subwords(self, word: str) -> Match | None:
        return None if self.composer.compose(word) is None else Match(word, (), "subwords", (word,))

    def has_zeros(self, match: Match) -> bool:
        return not match.unseen and not self.model.matrix[list(match.rows)].any()

    def parts_of(self, tokens: Iterable[str]) -> list[int | str]:
        """Return each token's row, in any case, or else the token. A phrase too rare to have a row gives its words'."""
        parts: list[int | str] = []
        for token in tokens:
            part = self._in_any_case(token)
            parts += [part] if isinstance(part, int) else map(self._in_any_case, self._phrases.get(token, (token,)))
        return parts

    def vectors(self, matches: Sequence[Match]) -> np.ndarray:
        vectors = self.model.matrix[[match.rows[0] if match.rows else 0 for match in matches]]
        for at, match in enumerate(matches):
            if not match.is_word:
                parts: list[Any] = [*self.model.matrix[list(match.rows)], *map(self.composer.compose, match.unseen)]
                vectors[at] = np.average(parts, axis=0, weights=match.weights)
        return finite(vectors)

    def label(self, match: Match) -> str:
        return self.words[match.rows[0]] if match.is_word else match.text

    def row_in_any_case(self, token: str) -> int | None:
        """Find a word, or else another case of it. An id may be written in another way, but its case counts."""
        if (row := self.words.find(token)) is not None:
            return row
        return self._id_rows.get(id_key(token)) if self.model.has_ids else self._folded.find(fold(token))

    @property
    def stemmer(self) -> str | None:
        """Return the stemmer's name, if the model has one row for all the forms of a word."""
        return self.model.settings.get("stemmer")

    def rows_in_text(self, tokens: Sequence[str]) -> list[int | None]:
        """Find the row that each word of a text counts as: that of its stem if the model has stems, or else its own."""
        if not self.stemmer or not tokens:
            return list(map(self.row_in_any_case, tokens))
        return list(map(self._stem_rows.get, stems_of([token.lower() for token in tokens], self.stemmer)))

    @cached_property
    def _stem_rows(self) -> dict[str, int]:
        return first_rows(stems_of([word.lower() for word in self.words], self.stemmer))

    @cached_property
    def _id_rows(self) -> dict[str, int]:
        return first_rows(map(id_key, self.words))

    def _in_any_case(self, token: str) -> int | str:
        row = self.row_in_any_case(token)
        return token if row is None else row

    @cached_property
    def spellings(self) -> list[str]:
        """These are the commonest words, folded and without tags, among which a misspelt word is looked for."""
        return [fold(word if word.isalnum() else _TAG.sub("", word)) for word in self.words[:_SUGGEST_AMONG]]

    @cached_property
    def _folded(self) -> Words:
        return self.words.mapped(fold)

    @cached_property
    def _phrases(self) -> dict[str, tuple[str, ...]]:
        return {self.tokenizer.spell(phrase): phrase for phrase in self.tokenizer.phrases}


def fold(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def first_rows(keys: Iterable[str]) -> dict[str, int]:
    """Return where each key comes first, which is where its commonest spelling is."""
    rows: dict[str, int] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, row)
    return rows
