"""A tokenizer with its options. It is saved with a model, so that a query is read as the corpus was."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any, get_args

from w2v.choices import TokenizerName
from w2v.errors import W2VError
from w2v.text.rules import VERSION, Rules, split_whitespace
from w2v.text.segmenters import LANGUAGES, segment

NAMES = get_args(TokenizerName)
Phrases = tuple[tuple[str, ...], ...]
_PART = 1 << 16  # characters of a long text that are split at a time


@dataclass(frozen=True)
class Tokenizer:
    name: str = "words"
    keep_case: bool = False
    base_forms: bool = False
    listed: Phrases = ()  # the user's phrases, which are joined first
    learned: Phrases = ()
    language: str | None = None
    version: int = VERSION  # of the rules

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise W2VError(f"Unknown tokenizer {self.name!r}. Choose from: {', '.join(NAMES)}.")
        if self.base_forms and self.segmenter != "ja":
            raise W2VError('`base_forms=True` works only with `tokenizer="ja"`.')
        if self.language and self.name == "whitespace":
            raise W2VError("Ids and ready-made tokens are kept as written. Leave out `language=`.")

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any] | None, phrases: Iterable[Sequence[str]] = ()) -> "Tokenizer":
        """Other tools' vectors have no saved tokenizer: their words are taken as written."""
        saved = saved or {"name": "whitespace"}
        if (version := saved.get("rules", 1)) not in range(1, VERSION + 1):
            raise W2VError(f"This model's tokenizer follows rules version {version}. Upgrade w2v to use it.")
        options = (bool(saved.get("keep_case")), bool(saved.get("base_forms")))
        known, listed = tuple(map(tuple, phrases)), saved.get("listed_phrases", 0)
        language = str(saved["language"]) if saved.get("language") else None
        return cls(saved.get("name", "whitespace"), *options, known[:listed], known[listed:], language, version)

    @property
    def phrases(self) -> Phrases:
        return self.listed + self.learned

    @cached_property
    def rules(self) -> Rules:
        return Rules(self.keep_case, self.language, self.version)

    @cached_property
    def segmenter(self) -> str | None:
        """The language whose dictionary is used, if any."""
        language = self.language if self.name == "social" else self.name
        return language if language in LANGUAGES else None

    def saved(self) -> dict[str, Any]:
        options = {"keep_case": self.keep_case, "base_forms": self.base_forms, "listed_phrases": len(self.listed)}
        language = {"language": self.language} if self.language else {}
        return {"name": self.name, "rules": self.version, **options, **language}

    def segments(self, text: str) -> list[str]:
        """The words of `text`, before phrases are joined."""
        if self.name == "words":
            return self.rules.split(text)
        if self.name == "whitespace":
            return split_whitespace(text)
        if self.name == "social":
            from w2v.text.social import split_post

            return split_post(text, self.rules, self._prose)
        return self._prose(text)

    def split(self, text: str) -> list[str]:
        """The words of `text`. Phrases are joined from the left, the longest first."""
        return list(self.stream(text))

    def stream(self, text: str) -> Iterator[str]:
        """As `split`, without holding all the words of a long text."""
        parts = [text] if len(text) <= _PART else self._parts(text)
        return self.join_phrases(chain.from_iterable(map(self.segments, parts)))

    def join_phrases(self, words: Iterator[str]) -> Iterator[str]:
        for phrases, longest in self._passes:
            words = self._joined(words, phrases, longest)
        return words

    def spaced(self, text: str) -> str:
        """A stretch from the middle of a text, with a space for each character that surely parts two words."""
        if text.isalnum():
            return text
        if self.name != "words":
            return re.sub(r"[^\S\n]", " ", text)
        unsure = "\n\x1b[;" if "\x1b" in text else "\n"  # a colour code must stay whole
        parted = ["a", "a1", "111אא", "א"]
        marks = [c for c in set(text).difference(unsure) if self.segments(c.join(parted)) == parted]
        text = text.translate(dict.fromkeys(map(ord, marks), " "))
        return re.sub(r"(?<=\D)[.,]|\.(?=\D)|,(?=\d?\d?\D|\d{4})", " ", text)  # but not inside a number

    def _prose(self, text: str) -> list[str]:
        if self.segmenter:
            return segment(text, self.segmenter, self.rules, base_forms=self.base_forms)
        return self.rules.split(text)

    def _parts(self, text: str) -> Iterator[str]:
        held: list[str] = []
        for start in range(0, len(text), _PART):
            part = text[start : start + _PART]
            before, gap, after = (part if " " in part else self.spaced(part)).rpartition(" ")
            if gap:
                yield "".join([*held, before])
                held.clear()
            held.append(after)
        yield "".join(held)

    def _joined(self, words: Iterator[str], phrases: set[tuple[str, ...]], longest: dict[str, int]) -> Iterator[str]:
        ahead: list[str] = []
        while (word := ahead.pop(0) if ahead else next(words, None)) is not None:
            if (most := longest.get(word, 1)) > 1:
                ahead += islice(words, max(0, most - 1 - len(ahead)))
                size = next((n for n in range(min(most - 1, len(ahead)), 0, -1) if (word, *ahead[:n]) in phrases), 0)
                word, ahead = self.spell([word, *ahead[:size]]), ahead[size:]
            yield word

    def spell(self, phrase: Sequence[str]) -> str:
        """A phrase as one word. A language that is written without gaps needs no mark."""
        return ("" if self.segmenter in ("ja", "zh", "th") and not all(map(str.isascii, phrase)) else "_").join(phrase)

    @cached_property
    def _passes(self) -> list[tuple[set[tuple[str, ...]], dict[str, int]]]:
        """Each list of phrases as a set, with the length of the longest that each word begins."""
        lists = filter(None, (self.listed, self.learned))
        return [(set(phrases), {phrase[0]: len(phrase) for phrase in sorted(phrases, key=len)}) for phrases in lists]
