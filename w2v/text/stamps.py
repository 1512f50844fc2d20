"""Find the stamp that the lines of a chat or a log start with, and write a regular expression for it."""

import re
from collections import Counter

_DATE = r"(?:\d{4}([-/.]) ?\d\d?\2 ?\d\d?|\d\d?[-/.] ?(?:\d\d?|[A-Za-z]{3})(?:[-/.] ?\d{4}|[-/]\d\d))\b\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|\s?[+-]\d\d:?\d\d\b)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
_UNIX_TIME = r"1\d{9}(?:\d{3}|\.\d+)?\b(?=.{0,40}\s[^\W\d]{2,}\s)"  # before words, or it may be an id
# A date or an address, after at most a weekday and a month. It is no cell of a table, and not the start of a sentence.
_BEFORE = r'(?:(?:[^\W\d]{2,9}[.,]{0,2}\s+){0,2}\d(?:[^\t,;"a-z]|,\s|(?<![a-z]{3})[a-z]){0,50}?(?<!\d))??'
_STAMP = re.compile(rf'[^\w"]{{0,4}}((?:{_BEFORE}{_TIME}|{_DATE}|{_UNIX_TIME})[\])]?)(?![\t;|"]|,\S)')
_MAY_BE_STAMPED = re.compile(r"\d(?:[:/.-] ?\w{1,3}[/.-] ?\d|:\d\d|\d{9})")
_SPEAKER = r"(?![^:]*\b(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b)[^:]{1,40}:\s"
_LINES = 60  # that are looked at


def stamp_pattern(head: str) -> str | None:
    """Return a pattern for the stamp and any speaker, if over a third of the lines start with stamps of one shape."""
    lines = [line[:200] for line in head.split("\n", _LINES)[:_LINES] if line.strip()]
    if 3 * len(_MAY_BE_STAMPED.findall("\n".join(line[:60] for line in lines))) <= len(lines):
        return None
    found = list(filter(None, map(_STAMP.match, lines)))
    shape, count = Counter(_shape(match[1]) for match in found).most_common(1)[0] if found else ("", 0)
    if count < 2 or 3 * count <= len(lines):
        return None
    speakers = sum(bool(re.match(_SPEAKER, match.string[match.end() :])) for match in found)
    return rf"^\W*{shape}(?:{_SPEAKER})?" if 2 * speakers > len(found) else rf"^\W*{shape}"


def _shape(stamp: str) -> str:
    """Any number stands for a number, and any word for a word."""
    parts = re.finditer(r"(\d+)|([^\W\d]+)|(\s+)|.", stamp)
    return "".join((re.escape(part[0]), r"\d+", r"[^\W\d]+", r"\s+")[part.lastindex or 0] for part in parts)
