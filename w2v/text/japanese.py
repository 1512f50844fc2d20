"""The `ja` tokenizer: MeCab with UniDic, through fugashi."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from w2v.importing import require
from w2v.text.rules import lower, normalize

PIECE = 2000  # characters: fugashi crashes on very long input
_CLEAN = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")  # and it drops whatever follows a NUL
_ORTH_BASE = 10  # the dictionary form as it is spelt; `lemma` would turn 東京 into トウキョウ
_LOCK = threading.Lock()  # a tagger's nodes last only until its next call


@cache
def tagger() -> Any:
    dictionary = Path(require("unidic_lite", "ja").DICDIR)  # always this one, so that queries split as the corpus did
    return require("fugashi", "ja").GenericTagger(f'-r "{dictionary / "mecabrc"}" -d "{dictionary}"')


def split_japanese(text: str, *, keep_case: bool = False, base_forms: bool = False) -> list[str]:
    words = []
    for piece in pieces(_CLEAN.sub(" ", normalize(text, keep_case=True))):
        with _LOCK:
            words += [_base_form(node) if base_forms else node.surface for node in tagger()(piece)]
    return [word if keep_case else lower(word) for word in words if word.isalnum() or any(map(str.isalnum, word))]


def _base_form(node: Any) -> str:
    features = node.feature
    return features[_ORTH_BASE] if len(features) > _ORTH_BASE and features[_ORTH_BASE] != "*" else node.surface


def pieces(text: str) -> Iterator[str]:
    """Short pieces, cut after a sentence where there is one."""
    start = 0
    while len(text) - start > PIECE:
        ends = (text.rfind(mark, start, start + PIECE) + 1 for mark in "。!? 、")
        end = next(filter(None, ends), start + PIECE)
        yield text[start:end]
        start = end
    yield text[start:]
