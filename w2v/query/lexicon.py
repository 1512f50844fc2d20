"""From what a user typed to rows of the model."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from w2v.errors import W2VError, inform, warn
from w2v.io.tables.values import id_key
from w2v.model.matrices import row_norms
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.query.options import TRUSTED
from w2v.query.search import finite, unit
from w2v.query.typos import Typos

if TYPE_CHECKING:
    from w2v.text.tokenizer import Tokenizer

_SUGGEST_AMONG = 200_000  # the commonest words
_SUGGEST_FOR = 5  # the first unknown words
_NAMED = 50  # the first unknown words
MAX_QUERY = 1_000_000  # characters
_LONGEST_COMPOSED = 10_000  # characters
COMMON_SHARE = 1e-3  # of the corpus. A segment as common as this counts half
MEANT_WEIGHT = 1.0  # of the word that a typo stands for, beside its n-grams
# Shares of a word's n-grams that are known. Under the first it is like no word, and under the second it may be a typo.
FAMILIAR, WELL_FORMED = 0.5, 0.88
_RUN = 1 << 12  # words that are composed at a time
_TAG = re.compile(r"^/.*/|[_|][A-Z]+$")  # as in /en/cat and cat_NOUN


class UnknownWordError(W2VError, KeyError):
    __str__ = Exception.__str__  # KeyError's would put the message in quotes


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
        self._composed: dict[str, np.ndarray | None] = {}

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from w2v.text.tokenizer import Tokenizer

        return Tokenizer.from_saved(self.model.tokenizer, self.model.phrases)

    @cached_property
    def runs(self) -> list["Lexicon"]:
        """If the model is the mean of several, each by itself."""
        model = self.model
        model.verify("runs")
        bare = replace(model.slim(), words=self.words, runs=None, subwords=None)
        return [
            Lexicon(replace(bare, matrix=run.astype(np.float32))) for run in ([] if model.runs is None else model.runs)
        ]

    def __contains__(self, word: object) -> bool:
        return word in self.words

    def count(self, word: str) -> int | None:
        """How often the corpus had exactly this word, if that is known."""
        counts = self.model.counts
        return None if counts is None or (row := self.words.find(word)) is None else int(counts[row])

    def resolve(self, text: str) -> list[str]:
        """The words that stand for `text`, or none."""
        match = self.match(text)
        return [self.words[row] for row in match.rows] if match else []

    def composed_among(self, texts: Iterable[str]) -> list[str]:
        """Those that get their vector, or a part of it, from subwords."""
        if not self.model.subwords:
            return []
        return [text for text in texts if (match := self.match(text)) and match.unseen]

    def match(self, text: str) -> Match | None:
        """The exact word, else its normal form or phrase, a case variant, all of its segments, or its subwords.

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
        return self._by_content_words(text) or self._by_segments(text, tokens)

    def _by_content_words(self, text: str) -> Match | None:
        """A Japanese word's endings are words of their own, and far commoner, so they would swamp it."""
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
            is_composed = all(self.compose(word) is not None for word in unseen)
            return Match(text, rows, "subwords", unseen) if is_composed else None
        if len(rows) < 2:
            return None
        return Match(text, rows, "segments", weights=self._rarities(rows) if self.tokenizer.segmenter else None)

    def _rarities(self, rows: Sequence[int]) -> tuple[float, ...]:
        """For a language whose users cannot see where a query is cut: a common segment counts for less."""
        seen = self.model.seen()
        return tuple((COMMON_SHARE / (COMMON_SHARE + seen[list(rows)] / self._tokens)).tolist())

    @cached_property
    def _tokens(self) -> float:
        return float(self.model.seen().sum()) or 1.0

    def by_subwords(self, word: str) -> Match | None:
        return None if self.compose(word) is None else Match(word, (), "subwords", (word,))

    def require(self, texts: Iterable[str]) -> list[Match]:
        """A match for every text, each announced unless it is exact."""
        found = [(text, self.match(text)) for text in texts]
        if missing := [text for text, match in found if match is None]:
            raise self.unknown(missing)
        matches = [match for _, match in found if match]
        self.announce(matches)
        return matches

    def refuse_zeros(self, matches: Iterable[Match]) -> None:
        """Some sets of vectors give zeros to a word that their text lacks. No cosine with it means anything."""
        for match in matches:
            if self.has_zeros(match):
                raise UnknownWordError(f"{quoted(match.text)} has a vector of zeros, so the model knows nothing of it.")

    def has_zeros(self, match: Match) -> bool:
        return not match.unseen and not self.model.matrix[list(match.rows)].any()

    def parts_of(self, tokens: Iterable[str]) -> list[int | str]:
        """Each token's row, in any case, or else the token. A phrase too rare to have a row gives its words'."""
        parts: list[int | str] = []
        for token in tokens:
            part = self._in_any_case(token)
            parts += [part] if isinstance(part, int) else map(self._in_any_case, self._phrases.get(token, (token,)))
        return parts

    def vectors(self, matches: Sequence[Match]) -> np.ndarray:
        vectors = self.model.matrix[[match.rows[0] if match.rows else 0 for match in matches]]
        for at, match in enumerate(matches):
            if not match.is_word:
                parts: list[Any] = [*self.model.matrix[list(match.rows)], *map(self.compose, match.unseen)]
                vectors[at] = np.average(parts, axis=0, weights=match.weights)
        return finite(vectors)

    def compose(self, word: str) -> np.ndarray | None:
        """An unseen word's vector, from the case that has more known n-grams. None if it has none."""
        if not (subwords := self.model.subwords) or len(word) > _LONGEST_COMPOSED:
            return None
        composed = self._composed = self._composed if len(self._composed) < 50_000 else {}
        if word not in composed:
            forms = [word] if subwords.buckets else dict.fromkeys([word, word.lower()])
            vector, known = max(map(subwords.compose, forms), key=lambda found: found[1])
            vector = self._mended([word], vector[None], [known])[0]
            composed[word] = vector if vector.any() else None
        return composed[word]

    def compose_all(self, words: Sequence[str]) -> np.ndarray:
        """`compose`, with zeros for None."""
        vectors, subwords = np.zeros((len(words), self.model.dim), np.float32), self.model.subwords
        if not subwords:
            return vectors
        for start in range(0, len(words), _RUN):
            rows = [row for row in range(start, min(start + _RUN, len(words))) if len(words[row]) <= _LONGEST_COMPOSED]
            vectors[rows], known = subwords.compose_all(Words.of([words[row] for row in rows]))
            if cased := [
                at for at, row in enumerate(rows) if not subwords.buckets and words[row].lower() != words[row]
            ]:
                lower, known_of_lower = subwords.compose_all(Words.of([words[rows[at]].lower() for at in cased]))
                is_better = known_of_lower > known[cased]
                vectors[np.array(rows)[cased][is_better]] = lower[is_better]
                known[cased] = np.maximum(known[cased], known_of_lower)
            vectors[rows] = self._mended([words[row] for row in rows], vectors[rows], known.tolist())
        return vectors

    def _mended(self, words: Sequence[str], composed: np.ndarray, known: Sequence[int]) -> np.ndarray:
        """In place. A typo's n-grams point to other words, so the word that was meant is added.

        A word whose n-grams are nearly all `known` is more likely a real one, and is left alone.
        """
        subwords = self.model.subwords
        if not subwords or not subwords.mends_typos:
            return composed
        odd = (at for at, word in enumerate(words) if known[at] < WELL_FORMED * subwords.count_in(word))
        if meant := {at: row for at in odd if (row := self._typos.meant(words[at])) is not None}:
            right = self.model.matrix[list(meant.values())]
            composed[list(meant)] = (
                unit(MEANT_WEIGHT * unit(right) + unit(composed[list(meant)])) * row_norms(right)[:, None]
            )
        return composed

    @cached_property
    def _typos(self) -> Typos:
        return Typos(self.model)

    def label(self, match: Match) -> str:
        return self.words[match.rows[0]] if match.is_word else match.text

    def announce(self, matches: Iterable[Match]) -> None:
        """The normal form is how the corpus was read, so it is only logged. A guess gets a warning."""
        inexact = [match for match in dict.fromkeys(matches) if match.how != "exact"]
        for match in inexact[:5]:
            words = ", ".join(repr(self.words[row]) for row in match.rows[:_NAMED])
            if match.how in ("normal", "content"):
                inform(f"Reading {quoted(match.text)} as {words}.")
                continue
            stand_in = f"the mean of its segments: {words}" if match.how == "segments" else words
            if match.how == "subwords":
                stand_in = "a vector composed from its subwords"
                if match.rows or len(match.unseen) > 1:
                    stand_in = f"the mean of its segments, with {quoted(match.unseen[0])} composed from its subwords"
            warn(f"{quoted(match.text)} is not in the model. Using {stand_in}.{self._doubt(match)}")
        if len(inexact) > 5:
            composed = sum(match.how == "subwords" for match in inexact[5:])
            if others := len(inexact) - 5 - composed:
                warn(f"{others:,} more words were read as their normal form, another case or their segments.")
            if composed:
                warn(f"{composed:,} more words were composed from their subwords.")

    def note_rare(self, matches: Iterable[Match]) -> None:
        """Of the words that were asked about."""
        if (counts := self.model.counts) is None:
            return
        rows = dict.fromkeys(match.rows[0] for match in matches if len(match.rows) == 1 and not match.unseen)
        for row in [row for row in rows if 0 < counts[row] < TRUSTED][:_SUGGEST_FOR]:
            runs = " Runs may agree on them all the same, since each read the same few sentences."
            inform(
                f"{quoted(self.words[row])} was seen only {counts[row]:,} time(s), so its answers are partly chance."
                + ("" if self.model.runs is None else runs)
            )

    def _doubt(self, match: Match) -> str:
        """What a user should know of a composed word: it may be a typo, or like nothing at all."""
        if not match.unseen or not (subwords := self.model.subwords):
            return ""
        word = match.unseen[0]
        if (row := self._typos.meant(word)) is not None:
            return f" Did you mean {self.words[row]!r}?"
        if subwords.buckets:  # every n-gram falls into one, so only the words can tell
            is_strange = not self.near_spellings(word)
        else:
            is_strange = subwords.compose(word.lower())[1] < FAMILIAR * subwords.count_in(word)
        return " Its spelling is like no known word's, so the answers are only a guess." if is_strange else ""

    def unknown(self, texts: Sequence[str]) -> UnknownWordError:
        self.model.verify("words", "word_offsets")  # or perhaps the word was there once
        texts = list(dict.fromkeys(texts))
        lines = [self._explain(text) for text in texts[:_SUGGEST_FOR]]
        if rest := texts[_SUGGEST_FOR:]:
            end = ", ..." if len(rest) > _NAMED else "."
            lines.append(f"Nor are these {len(rest):,}: {', '.join(map(quoted, rest[:_NAMED]))}{end}")
        if self.model.has_ids and not self.model.subwords:  # the spelling of an id says nothing of it
            return UnknownWordError("\n".join(lines))
        if not self.model.subwords:
            lines.append("To give unseen words a vector, train with `subwords=True`, or use `Vectors.with_subwords`.")
        elif self.compose(texts[0]) is None:
            lines.append("No subword of it is known either.")
        return UnknownWordError("\n".join(lines))

    def _explain(self, text: str) -> str:
        message = f"{quoted(text)} is not in the model"
        if len(text) > MAX_QUERY:
            return f"{message}, and is past the limit of {MAX_QUERY:,} characters for a query. For texts, use embed."
        tokens = [text] if self.model.has_ids else self.tokenizer.split(text)
        missing = [token for token in tokens if str in map(type, self.parts_of([token]))]
        near = self.near_spellings(text)
        if len(tokens) > 1 and missing:
            message += f", nor is its segment {quoted(missing[0])}"
            near = near or self.near_spellings(missing[0])
        if near:
            return f"{message}. Did you mean {', '.join(map(repr, near))}?"
        if (most := self.model.settings.get("max_vocab")) == len(self.words):
            return f"{message}, which has only the {most:,} commonest words (`max_vocab=`)."
        if (least := self.model.settings.get("min_count", 1)) != 1:
            return f"{message}, which has only words seen at least {least} times (`min_count=`)."
        return f"{message}, whose words look like {', '.join(map(repr, self.words[:3]))}."

    def near_spellings(self, text: str) -> list[str]:
        from rapidfuzz import process
        from rapidfuzz.distance import OSA  # edits, of which a swap of neighbours is one

        wanted = fold(text)
        cutoff = 0.6 if wanted.isascii() else 0.5  # in a Japanese word of two characters, one is a good hint
        near = process.extract(wanted, self._spellings, scorer=OSA.normalized_similarity, score_cutoff=cutoff, limit=4)
        return [self.words[row] for _, _, row in near]

    def row_in_any_case(self, token: str) -> int | None:
        """Find a word, or else another case of it. An id may be written in another way, but its case counts."""
        if (row := self.words.find(token)) is not None:
            return row
        return self._id_rows.get(id_key(token)) if self.model.has_ids else self._folded.find(fold(token))

    @cached_property
    def _id_rows(self) -> dict[str, int]:
        return first_rows(map(id_key, self.words))

    def _in_any_case(self, token: str) -> int | str:
        row = self.row_in_any_case(token)
        return token if row is None else row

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
