"""The text of Markdown, and of two well-known kinds of corpus that have marks of their own."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, islice

from w2v.text.html import INLINE, SPACED

_DOCUMENT = re.compile(r"\s*(<doc\s.*>|</doc>)\s*")
_LEFTOVER = re.compile(r"</?(?:(a|b|i|em|span|small)|[a-zA-Z]\w*+)(?:\s[^<>]{0,1000}+|/)?>|__[A-Z]++__")
_PLACEHOLDER = re.compile(r"\b(?:formula|codice)_\d+\b")
_TAGS = f"{INLINE} {SPACED} p div hr h[1-6] ul ol li table thead tbody tr pre details summary center picture source"
_MARKDOWN = re.compile(
    rf"""(?x) ` (?P<code> ``(?s:.*?)(?:```|\Z) | [^`\n]++` )
    | \( (?<=\]\() (?:[^()\s]|\([^()\s]*+\))*+ (?:\ "[^"\n]*+")? \)  # the address of a link
    | \[ (?<!.\[) [^\]^\n]++ \]:\ ++ <?(?:https?:|[./\#])\S++.*     # or of a reference
    | <!-- (?s:.*?) (?:-->|(?P<open>\Z))
    | < (?P<tag> /(?:{"|".join(_TAGS.split())}) | (?:br|hr|p|div|details|summary|t[rdh]|li|[uo]l|b|i|em|kbd|su[bp])\ ?/?
               | (?:{"|".join(_TAGS.split())}) \s [^<>=]*+ = [^<>]*+ ) >
    | & (?P<entity> \#?\w{{1,8}}; )"""
)
_NOTE = re.compile(r"(※)?［＃((?:[^［］]++|［[^［］]*+］)*+)］")
_RUBY = re.compile(r"《[^《》]*+》|｜")
_RULE = re.compile(r"[-－]{20,}\s*")
_FRONT, _BACK = 60, 100  # lines, at most


def markdown_text(text: str) -> str:
    """Return Markdown without HTML and the addresses of its links. Code and <placeholders> stay as they are."""

    def shown(found: re.Match[str]) -> str:
        if found["code"] or found["open"] is not None:
            return found[0]
        return html.unescape(found[0]) if found["entity"] else " " * bool(found["tag"]) + "\n" * found[0].count("\n")

    return _MARKDOWN.sub(shown, text) if any(sign in text for sign in "]<&") else text


def wikiextractor_articles(lines: Iterable[str], *, keep_placeholders: bool) -> Iterator[Iterator[str]]:
    """Yield the lines of each article, without the tags, entities and placeholders that WikiExtractor leaves in it."""

    def cleaned(line: str) -> str:
        if "&" in line and ";" in line:
            line = _unescaped(_unescaped(line))
        if "<" in line or "__" in line:
            line = _LEFTOVER.sub(lambda found: "" if found[1] else " ", line)
        return _PLACEHOLDER.sub("", line) if "_" in line and not keep_placeholders else line

    for is_edge, article in groupby(lines, lambda line: _DOCUMENT.fullmatch(line) is not None):
        if not is_edge:
            yield map(cleaned, article)


def _unescaped(text: str) -> str:
    """Python refuses to read a reference of thousands of digits. Nine are as much beyond Unicode as those."""
    return html.unescape(re.sub(r"&#(?=\d{10})0*(\d{1,9})\d*", r"&#\1", text))


def aozora_text(lines: Iterable[str]) -> Iterator[str]:
    """Without readings, notes, their key with the title above it, and the credits. There may be many works."""
    ahead: list[str] = []
    rest, at_start = iter(lines), True
    while True:
        if at_start:
            ahead += islice(rest, _FRONT)
            ahead, at_start = ahead[_front_matter(ahead) :], False
        if (line := ahead.pop(0) if ahead else next(rest, None)) is None:
            return
        if re.match("底本[：:]", line):
            ahead += islice(rest, max(0, _BACK - len(ahead)))
            ahead, at_start = ahead[_credits(ahead) :], True
        else:
            yield _RUBY.sub("", _NOTE.sub(_rare_character, line))


def _front_matter(lines: list[str]) -> int:
    rules = [at for at, line in enumerate(lines[:_FRONT]) if _RULE.fullmatch(line)]
    is_key = len(rules) > 1 and re.search("記号について|《》|［＃", "".join(lines[rules[0] : rules[1]]))
    return 0 if not is_key or any(line.startswith("底本") for line in lines[: rules[0]]) else rules[1] + 1


def _credits(lines: list[str]) -> int:
    """They end with a fixed sentence, or else with the last line that looks like one of theirs."""
    credit = re.compile(r"\s*$|[\s※]|\d{4}|.{1,16}[：:]")
    for at, line in enumerate(chain(lines, ["end"])):
        if line.startswith("このファイルは、インターネットの図書館"):
            return at + 1
        if not credit.match(line):
            return at
    return len(lines)


def _rare_character(note: re.Match[str]) -> str:
    """After ※, a note stands for a character that Shift_JIS lacks, and gives its code."""
    with suppress(ValueError):
        if note[1] and (code := re.search(r"U\+([0-9A-Fa-f]{4,5})", note[2])):
            return chr(int(code[1], 16)).encode().decode()
        if note[1] and (code := re.search(r"(?:水準|、)([12])-(\d\d?)-(\d\d?)(?!\d)", note[2])):
            plane, row, cell = map(int, code.groups())
            return bytes([0x8F] * (plane - 1) + [0xA0 + row, 0xA0 + cell]).decode("euc_jis_2004")
    return note[1] or ""


# Find the stamp that the lines of a chat or a log start with, and write a regular expression for it.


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
