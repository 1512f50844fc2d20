"""The text of two well-known kinds of corpus that have marks of their own, a line at a time."""

import html
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from w2v.text.markup import with_short_numbers

_DOCUMENT = re.compile(r"\s*(<doc\s.*>|</doc>)\s*")
_LEFTOVER = re.compile(r"</?(?:(a|b|i|em|span|small)|[a-zA-Z]\w*+)(?:\s[^<>]{0,1000}+|/)?>|__[A-Z]++__")
_NOTE = re.compile(r"(※)?［＃((?:[^［］]++|［[^［］]*+］)*+)］")
_RUBY = re.compile(r"《[^《》]*+》|｜")
_RULE = re.compile(r"[-－]{20,}\s*")
_FRONT, _BACK = 60, 100  # lines, at most


def wikiextractor_text(lines: Iterable[str]) -> Iterator[str]:
    """Without the <doc> lines, and the tags and entities that WikiExtractor leaves in the articles."""
    for line in lines:
        if _DOCUMENT.fullmatch(line):
            yield ""
        else:
            if "&" in line and ";" in line:
                line = html.unescape(with_short_numbers(html.unescape(with_short_numbers(line))))
            yield _LEFTOVER.sub(lambda found: "" if found[1] else " ", line) if "<" in line or "__" in line else line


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
