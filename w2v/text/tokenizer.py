"""A tokenizer with its options. It is saved with a model, so that a query is read as the corpus was."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from w2v.errors import W2VError
from w2v.text.words import split_whitespace, split_words

NAMES = ("words", "whitespace", "ja")
RULES = 1  # a change to what any tokenizer returns needs a new number, and the old rules kept for old models


@dataclass(frozen=True)
class Tokenizer:
    name: str = "words"
    keep_case: bool = False
    base_forms: bool = False
    phrases: tuple[tuple[str, ...], ...] = ()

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
        return cls(saved.get("name", "whitespace"), *options, tuple(map(tuple, phrases)))

    def saved(self) -> dict[str, Any]:
        return {"name": self.name, "keep_case": self.keep_case, "base_forms": self.base_forms, "rules": RULES}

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
        words = self.segments(text)
        if not self.phrases:
            return words
        joined, at = [], 0
        while at < len(words):
            sizes = range(min(self._longest.get(words[at], 1), len(words) - at), 1, -1)
            size = next((n for n in sizes if tuple(words[at : at + n]) in self._phrase_set), 1)
            joined.append(self.spell(words[at : at + size]))
            at += size
        return joined

    def spell(self, phrase: Sequence[str]) -> str:
        """A phrase as one word. Japanese is written without gaps, so it needs no mark."""
        return ("" if self.name == "ja" and not all(map(str.isascii, phrase)) else "_").join(phrase)

    @cached_property
    def _phrase_set(self) -> frozenset[tuple[str, ...]]:
        return frozenset(self.phrases)

    @cached_property
    def _longest(self) -> dict[str, int]:
        return {phrase[0]: len(phrase) for phrase in sorted(self.phrases, key=len)}
