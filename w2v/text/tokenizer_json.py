"""This module describes a tokenizer as a `tokenizer.json`, which Hugging Face's `tokenizers` runs in many languages.

The normalizer does all of `rules`, and leaves each word with a space of its own on both sides. A phrase is then an
*added token*, which that library finds from the left and longest first, as `Tokenizer` does. The patterns keep to what
every regular expression engine has: no backreference, and only lookbehinds of a fixed length.
"""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from w2v.errors import W2VError
from w2v.text.rules import DOTLESS, LETTERS, Rules
from w2v.text.tokenizer import Tokenizer

UNKNOWN = "[ UNK ]"  # no word has a space
Step = dict[str, Any]
_LETTER = r"[\p{L}\p{M}\p{N}]"
# The signs that `rules` lets stand inside a word, or at its end.
_JOINING = (
    rf"(?<={_LETTER})['·״׳՚\x{{180e}}\x{{200c}}\x{{200d}}](?=[\p{{L}}\p{{M}}])"
    r"|(?<=\p{Nd})[.٫](?=\p{Nd})|(?<=\p{Nd})[,٬](?=\p{Nd}{3}(?!\p{Nd}))"
    rf"""|(?<=[א-ת])"(?=[א-ת])|(?<=[א-ת])'|(?<={_LETTER})׳|(?<=\p{{M}})\x{{200d}}"""
)
_SPARE = 0xF0000  # the first of the private characters that stand in for those which NFKC must not change
_NO_LETTER = "\ua7fb"  # which stands for the characters of no word: a reversed F


def check_exportable(tokenizer: Tokenizer) -> None:
    if tokenizer.name not in ("words", "whitespace"):
        how = "a dictionary" if tokenizer.segmenter else "its own rules for emoji, tags and addresses"
        raise W2VError(
            f"This model's {tokenizer.name} tokenizer splits text by {how}, which a tokenizer.json cannot describe, so "
            "other programs would give wrong vectors. Serve it with w2v, or export the words alone, as text or binary."
        )


def tokenizer_json(tokenizer: Tokenizer, tokens: Sequence[str], phrases: Sequence[str]) -> dict[str, Any]:
    """Describe a tokenizer that numbers the tokens, the phrases, whose words have spaces between them, and UNKNOWN."""
    steps = _word_steps(tokenizer.rules, tokens) if tokenizer.name == "words" else []
    steps += [_replace(r"\x{feff}", ""), _replace(r"[\s\x{1c}-\x{1f}]+", " ")]
    if phrases:
        steps += [_replace(r"\A | \z", ""), _replace(" ", "  "), _replace(r"(?<=\S)\z", " ")]
        steps.append({"type": "Prepend", "prepend": " "})
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": True, "special": False}
    vocab = {token: number for number, token in enumerate([*tokens, *phrases, UNKNOWN])}
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": vocab[phrase], "content": phrase, **flags} for phrase in phrases],
        "normalizer": {"type": "Sequence", "normalizers": steps},
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "post_processor": None,
        "decoder": None,
        "model": {"type": "WordLevel", "vocab": vocab, "unk_token": UNKNOWN},
    }


def _word_steps(rules: Rules, tokens: Sequence[str]) -> list[Step]:
    """Return the steps that normalise prose, and turn all that lies between its words into spaces."""
    steps = [_replace(r"\x{1b}\[[0-9;]*[A-Za-z]", ""), {"type": "NFC"}, *_letter_steps(rules, tokens)]
    if rules.version > 1:
        steps.append(_replace(r"(?<=[аеёиіїоуыэєюяАЕЁИІЇОУЫЭЄЮЯ])\x{301}", ""))
        steps.append(_replace(r"(?<=[а-яіїєА-ЯІЇЄ])ʼ|ʼ(?=(?:[stdm]|re|ve|ll)\b)", "'"))
    if rules.version >= 3:
        steps += [_replace(chr(old), chr(new)) for old, new in LETTERS.get(rules.language or "", {}).items()]
    if not rules.keep_case:
        steps += [_replace("I", "ı")] * (rules.language in DOTLESS)
        steps += [_replace("İ", "i"), _replace(r"(?<=\p{L})Σ(?!\p{L})", "ς"), {"type": "Lowercase"}, {"type": "NFC"}]
    return [
        *steps,
        _replace(rf"(?!{_JOINING})[^\p{{L}}\p{{M}}\p{{N}}_]", " "),
        _replace(r"(?<!\S)[\p{M}_]+|_+(?!\S)", " "),
    ]


def _letter_steps(rules: Rules, tokens: Sequence[str]) -> list[Step]:
    """Return NFKC, amid the steps that undo each of its differences from the rules, which are found by trying them."""
    in_words, changes, spared = set("".join(tokens)), dict[str, list[str]](), list[str]()
    for character in map(chr, [*range(0x80, 0xD800), *range(0xE000, 0x20000), *range(0xE0100, 0xE01F0)]):
        own, standard = rules.normalize(character), unicodedata.normalize("NFKC", character)
        if own == standard:
            continue
        if own != character:
            changes.setdefault(own, []).append(character)
        elif character in in_words or rules.cased(character) in in_words:
            spared.append(character)
        elif not (character.isalnum() and standard.isalnum()):  # w2v finds an unknown word by its NFKC too
            changes.setdefault(_NO_LETTER if character.isalnum() else " ", []).append(character)
    stand_ins = [(character, chr(_SPARE + number)) for number, character in enumerate(spared)]
    return [
        *(_replace(f"[{''.join(characters)}]", own) for own, characters in changes.items() if len(own) < 2),
        *(_replace(re.escape(character), stand_in) for character, stand_in in stand_ins),
        {"type": "NFKC"},
        *(_replace(stand_in, character) for character, stand_in in stand_ins),
    ]


def _replace(pattern: str, content: str) -> Step:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}
