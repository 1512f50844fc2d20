"""This module has the parts of `gensim.utils` that split text into tokens, and the verdicts of a `trim_rule`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from w2v.compat.arguments import in_gensims_terms
from w2v.formats.writing import overwriting

RULE_DEFAULT, RULE_DISCARD, RULE_KEEP = range(3)
_LETTERS = re.compile(r"[^\W\d]+")


def simple_preprocess(doc: str | bytes, deacc: bool = False, min_len: int = 2, max_len: int = 15) -> list[str]:
    """Return the lower-case runs of letters, of `min_len` to `max_len`. `deacc` removes accents."""
    words = tokenize(doc, lowercase=True, deacc=deacc, errors="ignore")
    return [word for word in words if min_len <= len(word) <= max_len and word[0] != "_"]


def tokenize(
    text: str | bytes,
    lowercase: bool = False,
    deacc: bool = False,
    encoding: str = "utf8",
    errors: str = "strict",
    to_lower: bool = False,
    lower: bool = False,
) -> Iterator[str]:
    """Yield the runs of letters. `to_lower` and `lower` are the same as `lowercase`."""
    text = to_unicode(text, encoding, errors)
    if lowercase or to_lower or lower:
        text = text.lower()
    return iter(_LETTERS.findall(deaccent(text) if deacc else text))


def deaccent(text: str | bytes) -> str:
    """Return the text without its accents."""
    bare = (sign for sign in unicodedata.normalize("NFD", to_unicode(text)) if unicodedata.category(sign) != "Mn")
    return unicodedata.normalize("NFC", "".join(bare))


def to_unicode(text: str | bytes, encoding: str = "utf8", errors: str = "strict") -> str:
    """Decode bytes. A string stays as it is."""
    return text if isinstance(text, str) else str(text, encoding, errors)


def save_as_line_sentence(corpus: Iterable[Iterable[str]], filename: Any) -> None:
    """Write a file that `LineSentence` reads."""
    with in_gensims_terms(), overwriting(Path(filename)) as file:
        file.writelines(f"{' '.join(sentence)}\n".encode() for sentence in corpus)
