"""A tokenizer with its options. It is saved with a model, so that a query is read as the corpus was."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

from w2v.errors import W2VError
from w2v.text.rules import split_whitespace, split_words

NAMES = ("words", "whitespace", "ja")
Phrases = tuple[tuple[str, ...], ...]
RULES = 1  # a change to what any tokenizer returns needs a new number, and the old rules kept for old models
_PART = 1 << 16  # characters of a long text that are split at a time


@dataclass(frozen=True)
class Tokenizer:
    name: str = "words"
    keep_case: bool = False
    base_forms: bool = False
    listed: Phrases = ()  # the user's phrases, which are joined first
    learned: Phrases = ()

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise W2VError(f"Unknown tokenizer {self.name!r}. Choose from: {', '.join(NAMES)}.")
        if self.base_forms and self.name != "ja":
            raise W2VError("--base-forms works only with --tokenizer ja.")

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any] | None, phrases: Iterable[Sequence[str]] = ()) -> "Tokenizer":
        """Other tools' vectors have no saved tokenizer: their words are taken as written."""
        saved = saved or {"name": "whitespace"}
        if saved.get("rules", RULES) != RULES:
            raise W2VError(f"This model's tokenizer follows rules version {saved['rules']}. Upgrade w2v to use it.")
        options = (bool(saved.get("keep_case")), bool(saved.get("base_forms")))
        saved_phrases, listed = tuple(map(tuple, phrases)), saved.get("listed_phrases", 0)
        return cls(saved.get("name", "whitespace"), *options, saved_phrases[:listed], saved_phrases[listed:])

    @property
    def phrases(self) -> Phrases:
        return self.listed + self.learned

    def saved(self) -> dict[str, Any]:
        options = {"keep_case": self.keep_case, "base_forms": self.base_forms, "listed_phrases": len(self.listed)}
        return {"name": self.name, "rules": RULES, **options}

    def segments(self, text: str) -> list[str]:
        """The words of `text`, before phrases are joined."""
        if self.name == "words":
            return split_words(text, keep_case=self.keep_case)
        if self.name == "whitespace":
            return split_whitespace(text)
        from w2v.text.japanese import split_japanese

        return split_japanese(text, keep_case=self.keep_case, base_forms=self.base_forms)

    def split(self, text: str) -> list[str]:
        """The words of `text`. Phrases are joined from the left, the longest first."""
        return list(self.stream(text))

    def stream(self, text: str) -> Iterator[str]:
        """As `split`, without holding all the words of a long text."""
        parts = [text] if len(text) <= _PART else self._parts(text)
        words: Iterator[str] = chain.from_iterable(map(self.segments, parts))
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
        marks = [c for c in set(text).difference(unsure) if self.segments(f"a{c}a1{c}111") == ["a", "a1", "111"]]
        text = text.translate(dict.fromkeys(map(ord, marks), " "))
        return re.sub(r"(?<=\D)[.,]|\.(?=\D)|,(?=\d?\d?\D|\d{4})", " ", text)  # but not inside a number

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
        """A phrase as one word. Japanese is written without gaps, so it needs no mark."""
        return ("" if self.name == "ja" and not all(map(str.isascii, phrase)) else "_").join(phrase)

    @cached_property
    def _passes(self) -> list[tuple[set[tuple[str, ...]], dict[str, int]]]:
        """Each list of phrases as a set, with the length of the longest that each word begins."""
        lists = filter(None, (self.listed, self.learned))
        return [(set(phrases), {phrase[0]: len(phrase) for phrase in sorted(phrases, key=len)}) for phrases in lists]
