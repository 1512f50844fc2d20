"""The rules of the `words` and `whitespace` tokenizers."""

import re
import unicodedata
from functools import cache
from typing import Any

# Curly apostrophes are apostrophes. Soft hyphens, word joiners and direction marks are invisible, so they go.
# NFKC would glue ™ to its word as TM, and split a word at ´.
_PLAIN = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "™": " ", "℠": " "}
    | dict.fromkeys("\u00ad\u2060\ufeff\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
)
_WORD = r"""(?x)
    [\p{L}\p{N}] [\p{L}\p{M}\p{N}]*+
    (?:
        (?: _++                                 # new_york
          | ['·״\u200c\u200d] (?=\p{L}|\p{M})   # don't, col·lecció, Hebrew acronyms, Persian and Indic joiners
          | (?<=\d) \. (?=\d)                   # 3.5
          | (?<=\d) , (?=\d\d\d(?!\d))          # 1,000
        )
        [\p{L}\p{M}\p{N}]++
    )*+
"""


@cache
def _word_pattern() -> Any:
    import regex  # the standard module has no class for combining marks

    return regex.compile(_WORD)


def normalize(text: str, *, keep_case: bool) -> str:
    if "\x1b" in text:
        text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)  # a terminal's colour codes, as in saved logs
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_PLAIN))
    return text if keep_case else lower(text)


def lower(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.replace("İ", "i").lower())


def split_words(text: str, *, keep_case: bool = False) -> list[str]:
    if text.isascii() and text.isalnum():
        return [text if keep_case else text.lower()]
    return _word_pattern().findall(normalize(text, keep_case=keep_case))


def split_whitespace(text: str) -> list[str]:
    return text.replace("\ufeff", "").split()  # files joined end to end bring their byte-order marks along
