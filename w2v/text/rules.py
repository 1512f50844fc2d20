"""These rules normalise text and split it into words, for the `words` and `whitespace` tokenizers.

Two ways to write the same letters become one, and marks that only decorate a word are removed. No word is respelt, so
NFKC is applied only to typographic variants: it would also change ㅋㅋ, น้ำ, և, 1º and m².
"""

import re
import unicodedata
from functools import cache
from typing import Any, NamedTuple

from w2v.errors import W2VError
from w2v.text.stems import STEMMERS

# A change to what is read, or to what a tokenizer returns, needs a new number, and the old rules kept for old models.
VERSION = 4
# From version 3 on, each language keeps one form of the letters that are typed in two ways.
LETTERS = {
    language: str.maketrans(*pair)
    for languages, pair in {
        "fa fas per ur urd": ("\u064a\u0649\u0643", "\u06cc\u06cc\u06a9"),  # Arabic's yeh and kaf
        "ar ara": ("\u06cc\u06a9\u0622\u0623\u0625", "\u064a\u0643\u0627\u0627\u0627"),  # Persian's, and alef's signs
        "ru rus": ("ёЁ", "еЕ"),
        "ro ron rum": ("şţŞŢ", "șțȘȚ"),  # a cedilla for the comma below
    }.items()
    for language in languages.split()
}
DOTLESS = ("tr", "az", "crh", "gag", "tt")  # their I is the capital of ı
_POINTED = ("yi", "ks")  # their vowel marks are part of the spelling
_CODES = {
    name: code
    for code, names in {
        "tr": "tur turkish türkçe",
        "az": "aze azeri azerbaijani",
        "yi": "yid yiddish",
        "fa": "persian farsi",
        "ur": "urdu",
        "ar": "arabic",
        "ru": "russian",
        "ro": "romanian",
        "ja": "jp jpn japanese",
        "zh": "cn zho chi cmn chinese",
        "th": "tha thai",
        "ko": "kor korean",
    }.items()
    for name in names.split()
}

_QUOTES = {"’": "'", "‘": "'", "´": "'", "”": '"', "™": " ", "℠": " "}
_TYPOGRAPHIC = (
    "ĲĳĿŀſǄ-ǌǱ-ǳ\ufb00-\ufb4f"  # ligatures, and the long s
    "\ufb50-\ufdf9\ufdfc\ufe70-\ufefc"  # the joined shapes of Arabic letters, as PDFs have them
    "\ufe10-\ufe19\ufe30-\ufe6b\uff01-\uff9f\uffe0-\uffee"  # vertical, wide and narrow forms
    "\u2e80-\u2fdf"  # radicals, which PDFs put for the characters that look the same
    "\u2100-\u214f\u2460-\u24ff\u3200-\u33ff\U0001d400-\U0001d7ff\U0001f100-\U0001f2ff"  # bold, circled, squared
)
_DECORATION = (
    "\u00ad\u034f\u2060\ufeff\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069"  # invisible
    "\ufe00-\ufe0f\U000e0100-\U000e01ef\u20e3\u0332\u0336"  # the choice of a glyph; keycaps, and lines through or under
    "\u0640\u07fa\u055b\u055c\u055e"  # Arabic's and N'Ko's stretching; the Armenian ! and ?, set inside a word
    "\u0591-\u05af\u0610-\u061a\u06d6-\u06dc\u06df-\u06e4\u06ea-\u06ed\u0951\u0952"  # signs for chanting
)
_POINTS = "\u05b0-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652\u0670"  # the optional vowels of Hebrew and Arabic
_WORD = r"""(?x)
    [\p{L}\p{N}] [\p{L}\p{M}\p{N}]*+
    (?:
        (?: _++                                       # new_york
          | ['·״׳՚\u180e\u200c\u200d] (?=\p{L}|\p{M})  # don't, col·lecció, ג׳ירפה, Persian and Indic joiners
          | (?<=\d) \. (?=\d)                         # 3.5
          | (?<=\d) [,٬] (?=\d\d\d(?!\d))             # 1,000
          | (?<=\d) ٫ (?=\d)
          | " (?<=[א-ת]") (?=[א-ת])                   # צה"ל, but not a quotation after a prefix
              (?! (?<=\b[ובכלמשה]{1,3}") [א-ת]{2} )
        )
        [\p{L}\p{M}\p{N}]++
    )*+
    (?: ׳ | \u200d (?<=\p{ccc=9}\u200d)               # פרופ׳, and Malayalam's final consonants
      | ' (?<=[א-ת]') (?<!(?<![א-ת])'[א-ת]{1,30}')    # the same with an apostrophe, unless one opened the word
    )?
"""

# Version 1 of the rules, which models that were made with it still use. Never change these two.
# Curly apostrophes are apostrophes. Soft hyphens, word joiners and direction marks are invisible, so they go.
# NFKC would glue ™ to its word as TM, and split a word at ´.
_V1_REPLACEMENTS = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "™": " ", "℠": " "}
    | dict.fromkeys("\u00ad\u2060\ufeff\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
)
_V1_WORD = (
    r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+"
    r"(?:(?:_++|['·״\u200c\u200d](?=\p{L}|\p{M})|(?<=\d)\.(?=\d)|(?<=\d),(?=\d\d\d(?!\d)))[\p{L}\p{M}\p{N}]++)*+"
)


class Rules(NamedTuple):
    """Rules split prose into words, for one language and one version."""

    keep_case: bool = False
    language: str | None = None
    version: int = VERSION

    def split(self, text: str) -> list[str]:
        if text.isascii() and text.isalnum():
            return [self.cased(text)]
        return _word_pattern(self.version).findall(self.cased(self.normalize(text)))

    def normalize(self, text: str) -> str:
        """Return a text with one way to write each letter, and without decoration. Its case is kept."""
        if "\x1b" in text:
            text = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", text)  # a terminal's colour codes, as in saved logs
        if text.isascii():
            return text
        if self.version == 1:
            return unicodedata.normalize("NFKC", text.translate(_V1_REPLACEMENTS))
        text, (special, steps) = unicodedata.normalize("NFC", text), _replacements(self.language in _POINTED)
        if special.search(text):
            for pattern, replacement in steps:
                text = pattern.sub(replacement, text)
            text = unicodedata.normalize("NFC", text)
        return text.translate(LETTERS[self.language]) if self.version >= 3 and self.language in LETTERS else text

    def cased(self, text: str) -> str:
        """Return a text in lower case, unless the case is to be kept."""
        if self.keep_case:
            return text
        if self.language in DOTLESS:
            text = text.replace("I", "ı")
        return text.lower() if text.isascii() else unicodedata.normalize("NFC", text.replace("İ", "i").lower())


def split_whitespace(text: str) -> list[str]:
    return text.replace("\ufeff", "").split()  # files joined end to end bring their byte-order marks along


def language_code(language: str) -> str:
    """Return a language's ISO 639 code, such as tr for TR, tr-TR or Turkish."""
    name = re.split("[-_]", language.strip().lower())[0]
    by_name = {stemmer: code for code, stemmer in reversed(STEMMERS.items())} | _CODES
    if not re.fullmatch("[a-z]{2,3}", code := by_name.get(name, name)):
        raise W2VError(f"Unknown language {language!r}. Give `language=` its ISO 639 code, such as tr or de.")
    return code


@cache
def _word_pattern(version: int) -> Any:
    import regex  # the standard module has no class for combining marks

    return regex.compile(_V1_WORD if version == 1 else _WORD)


@cache
def _replacements(pointed: bool) -> tuple[re.Pattern[str], list[tuple[re.Pattern[str], Any]]]:
    """Return a quick test for whether a text needs normalising, and the replacements to make, in order."""
    quotes, dropped = "".join(_QUOTES), _DECORATION if pointed else _DECORATION + _POINTS
    steps: dict[str, Any] = {
        f"[{quotes}]": lambda found: _QUOTES[found[0]],
        f"[{_TYPOGRAPHIC}]+": lambda found: unicodedata.normalize("NFKC", found[0]),
        f"[{dropped}]+|\u0301(?<=[аеёиіїоуыэєюяАЕЁИІЇОУЫЭЄЮЯ].)": "",  # and the stress of Росси́я
        r"ʼ(?:(?<=[а-яіїєА-ЯІЇЄ].)|(?=(?:[stdm]|re|ve|ll)\b))": "'",  # elsewhere it is a letter, as in Navajo
        "\u0e4d([\u0e48-\u0e4b]?)\u0e32": "\\1\u0e33",  # Thai's ำ, typed as its two parts
    }
    special = re.compile(f"[{quotes}{_TYPOGRAPHIC}{dropped}\u0301ʼ\u0e4d]")
    return special, [(re.compile(pattern), replacement) for pattern, replacement in steps.items()]
