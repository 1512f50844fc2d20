"""A tokenizer splits text into words. It is saved with a model, so that a query is split as the corpus was."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain, islice
from typing import Any, get_args

from w2v.errors import W2VError
from w2v.support.options import TokenizerName
from w2v.text.rules import VERSION, Rules, split_whitespace
from w2v.text.segmenters import LANGUAGES, segment

NAMES = get_args(TokenizerName)
Phrases = tuple[tuple[str, ...], ...]
_PART = 1 << 16  # characters of a long text that are split at a time


@dataclass(frozen=True)
class Tokenizer:
    """A tokenizer has a name, its options, and the phrases that it joins into single words."""

    name: str = "words"
    keep_case: bool = False
    base_forms: bool = False
    listed: Phrases = ()  # the user's phrases, which are joined first
    learned: Phrases = ()
    language: str | None = None
    version: int = VERSION  # the version of the rules

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise W2VError(f"Unknown tokenizer {self.name!r}. Choose from: {', '.join(NAMES)}.")
        if self.base_forms and self.segmenter != "ja":
            raise W2VError('`base_forms=True` works only with `tokenizer="ja"`.')
        if self.language and self.name == "whitespace":
            raise W2VError("Ids and ready-made tokens are kept as written. Leave out `language=`.")

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any] | None, phrases: Iterable[Sequence[str]] = ()) -> "Tokenizer":
        """Rebuild a tokenizer from `saved()` and its phrases.

        Other tools' vectors have none, and split at whitespace.
        """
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
        """Return the language whose dictionary is used, or None."""
        language = self.language if self.name == "social" else self.name
        return language if language in LANGUAGES else None

    def saved(self) -> dict[str, Any]:
        """Return the options as a model file stores them."""
        options = {"keep_case": self.keep_case, "base_forms": self.base_forms, "listed_phrases": len(self.listed)}
        language = {"language": self.language} if self.language else {}
        return {"name": self.name, "rules": self.version, **options, **language}

    def segments(self, text: str) -> list[str]:
        """Return the words of a text, before phrases are joined."""
        if self.name == "words":
            return self.rules.split(text)
        if self.name == "whitespace":
            return split_whitespace(text)
        if self.name == "social":
            return _split_post(text, self.rules, self._split_prose)
        return self._split_prose(text)

    def split(self, text: str) -> list[str]:
        """Return the words of a text. Phrases are joined from the left, the longest first."""
        return list(self.stream(text))

    def stream(self, text: str) -> Iterator[str]:
        """Yield the words that `split` returns, without holding all those of a long text."""
        parts = [text] if len(text) <= _PART else self._pieces(text)
        return self.join_phrases(chain.from_iterable(map(self.segments, parts)))

    def join_phrases(self, words: Iterator[str]) -> Iterator[str]:
        for phrases, longest in self._passes:
            words = self._joined(words, phrases, longest)
        return words

    def spaced(self, text: str) -> str:
        """Replace each character that always separates words by a space, so that a long text can be cut there."""
        if text.isalnum():
            return text
        if self.name != "words":
            return re.sub(r"[^\S\n]", " ", text)
        unsure = "\n\x1b[;" if "\x1b" in text else "\n"  # a colour code must stay whole
        probe = ["a", "a1", "111אא", "א"]
        marks = [c for c in set(text).difference(unsure) if self.segments(c.join(probe)) == probe]
        text = text.translate(dict.fromkeys(map(ord, marks), " "))
        return re.sub(r"(?<=\D)[.,]|\.(?=\D)|,(?=\d?\d?\D|\d{4})", " ", text)  # but not inside a number

    def _split_prose(self, text: str) -> list[str]:
        if self.segmenter:
            return segment(text, self.segmenter, self.rules, base_forms=self.base_forms)
        return self.rules.split(text)

    def _pieces(self, text: str) -> Iterator[str]:
        """Cut a long text between words, into pieces of about _PART characters."""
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
        """Return a phrase as one word, joined by underscores unless its language is written without spaces."""
        return ("" if self.segmenter in ("ja", "zh", "th") and not all(map(str.isascii, phrase)) else "_").join(phrase)

    @cached_property
    def _passes(self) -> list[tuple[set[tuple[str, ...]], dict[str, int]]]:
        """Return each list of phrases as a set, with the length of the longest phrase that each word begins."""
        lists = filter(None, (self.listed, self.learned))
        return [(set(phrases), {phrase[0]: len(phrase) for phrase in sorted(phrases, key=len)}) for phrases in lists]


# The `social` tokenizer keeps emoji, emoticons, hashtags and mentions as words, and drops addresses.

_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,30};)")
_SPECIAL = r"""(?x)
    (?: (?i: https?:// | (?<![A-Za-z0-9]) www\. )
      | (?<![A-Za-z0-9.-]) (?:[A-Za-z0-9-]{1,63}+\.){1,4} [a-z]{2,6} /(?=\w)             # bit.ly/x
    ) [^\s<>"，。\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Extended_Pictographic}]*+
  | (?<![A-Za-z0-9._+@-]) [A-Za-z0-9._+-]{1,64}+ @ [A-Za-z0-9-]++ (?:\.[A-Za-z0-9-]++)++  # e-mail
  | (?P<emoji> (?= [^\P{Extended_Pictographic}©®™] | \p{Regional_Indicator} | [0-9\#*]\ufe0f?\u20e3 ) \X )
  | (?<![A-Za-z0-9]) (?P<tag>
        [@＠] [A-Za-z0-9_]++ (?![\p{Latin}\p{M}]) (?:[@.][A-Za-z0-9_]++)*+
      | [@＠] \w++
      | [\#＃] (?=\d*+[^\W\d]) \w++
    )
  | (?P<emoticon> (?: [:;=] ['-]? [()DPp] | (?<!\w) <3 | \^_?\^ | -_- ) (?![\w]) )
"""
# The selector that keyboards put after a character which is not an emoji by default, as in ❤️.
_NEEDS_SELECTOR = r"(?V1)([[\p{Emoji}--\p{Emoji_Presentation}]])(?!\p{Emoji_Modifier})"


def _split_post(text: str, rules: Rules, split: Callable[[str], list[str]]) -> list[str]:
    """Return the words of a post. `split` is for the plain text between its emoji, tags and addresses."""
    if text.isalnum():
        return split(text)
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape("&" + found[1]), text)
    (special, needs_selector), start = _patterns(), 0
    words: list[str] = []
    for found in special.finditer(text):
        words += split(text[start : found.start()])
        start = found.end()
        if found["emoji"]:
            words.append(needs_selector.sub("\\1\ufe0f", re.sub("[\ufe0e\ufe0f]", "", found[0]).rstrip("\u200d")))
        elif found["tag"]:
            words += rules.cased(rules.normalize(found[0])).split()
        elif found["emoticon"]:
            words.append(found[0])
    return words + split(text[start:])


@cache
def _patterns() -> tuple[Any, Any]:
    import regex

    return regex.compile(_SPECIAL), regex.compile(_NEEDS_SELECTOR)
