"""The text of Markdown, and of two well-known kinds of corpus that have marks of their own."""

import html
import re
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
