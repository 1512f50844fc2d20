"""Version 1 of the rules, which the models that were made with it keep. Never change what it returns."""

import unicodedata

# Curly apostrophes are apostrophes. Soft hyphens, word joiners and direction marks are invisible, so they go.
# NFKC would glue ™ to its word as TM, and split a word at ´.
_PLAIN = str.maketrans(
    {"’": "'", "‘": "'", "ʼ": "'", "´": "'", "™": " ", "℠": " "}
    | dict.fromkeys("\u00ad\u2060\ufeff\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")
)
WORD = (
    r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*+"
    r"(?:(?:_++|['·״\u200c\u200d](?=\p{L}|\p{M})|(?<=\d)\.(?=\d)|(?<=\d),(?=\d\d\d(?!\d)))[\p{L}\p{M}\p{N}]++)*+"
)


def normalize(text: str) -> str:
    return unicodedata.normalize("NFKC", text.translate(_PLAIN))
