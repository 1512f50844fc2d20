"""Find the stamp that the lines of a chat or a log start with, and write a regular expression for it."""

import re
from collections import Counter

_DATE = r"\d{1,4}[-/.] ?(?:\d{1,2}|[A-Za-z]{3})[-/.] ?\d{1,4}\b\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|\s?[+-]\d\d:?\d\d\b)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
_UNIX_TIME = r"1\d{9}(?:\d{3}|\.\d+)?\b"
_BEFORE = r'(?:[^\t,;"]|,\s){0,50}?(?<!\d)'  # a date, or a few words, but no cell of a table
_STAMP = re.compile(rf'[^\w"]{{0,4}}((?:{_BEFORE}{_TIME}|{_DATE}|{_UNIX_TIME})[\])]?)')
_SPEAKER = r"(?:[^:]{1,40}:\s)?"


def stamp_of(text: str) -> tuple[str, str] | None:
    """A pattern and an example, if over a third of the lines start with stamps of one shape."""
    lines = [line[:200] for line in text.split("\n", 300)[:300] if line.strip()]
    found = [
        match
        for match in map(_STAMP.match, lines)
        if match and not re.match(r'[\t;|"]|,\S', match.string[match.end() :])
    ]
    shapes = [_shape(match[1]) for match in found]
    shape, count = Counter(shapes).most_common(1)[0] if shapes else ("", 0)
    if count < 2 or 3 * count <= len(lines):
        return None
    speakers = sum(bool(re.match(r"[^:]{1,40}:\s", match.string[match.end() :])) for match in found)
    return rf"^\W*{shape}{_SPEAKER if 2 * speakers > len(found) else ''}", found[shapes.index(shape)].string


def _shape(stamp: str) -> str:
    """Any number stands for a number, and any word for a word."""
    parts = re.finditer(r"(\d+)|([^\W\d]+)|(\s+)|.", stamp)
    return "".join((re.escape(part[0]), r"\d+", r"[^\W\d]+", r"\s+")[part.lastindex or 0] for part in parts)
