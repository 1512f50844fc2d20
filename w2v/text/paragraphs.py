"""Undo hard wrapping: join the lines of a paragraph, and the words that were broken at their ends."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from w2v.files.decoding import BLOCK_BYTES

_GAP = re.compile(r"\n\s*")
_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff]\n[\u3001-\u30ff\u3400-\u9fff]")
_BREAK = re.compile(r"([-\u2010\u00ad])[ \t]{0,20}\n[ \t\f]{0,100}(?=([^\W\d_]{1,40}))")
_COMPOUND = re.compile(r"\b[^\W\d_]++-[^\W\d_]++")
_LAST_WORD = re.compile(r"[^\W\d_]+\Z")
_HELD = 256  # characters, which is more than a break and the words on both of its sides


def join_broken_words(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """excel- and lent become excellent. well- and known keep their hyphen if the text nearby has well-known."""
    held = ""
    for block in blocks:
        text = held + block.decode()
        if _BREAK.search(text):
            text = _BREAK.sub(partial(_mended, compounds=set(_COMPOUND.findall(text.lower()))), text)
        yield text[:-_HELD].encode()
        held = text[-_HELD:]
    yield held.encode()


def _mended(match: re.Match[str], compounds: set[str]) -> str:
    before, after = _LAST_WORD.search(match.string, max(0, match.start() - 40), match.start()), match[2]
    if not before or not (after[0].islower() or (before[0] + after).isupper() or match[1] == "\u00ad"):
        return match[0]
    return "-" if match[1] != "\u00ad" and f"{before[0]}-{after}".lower() in compounds else ""


def join_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Only a blank line ends a sequence. Scripts without spaces are wrapped inside words, so get no space."""
    held = ""
    for block in blocks:
        text = held + block.decode()
        cut = max(0, len(text.rstrip()) - 1)  # what a line end means depends on both of its sides
        joined = _GAP.sub(_gap, text[: cut + 1])
        yield joined[:-1].encode()
        held = text[cut:]
        if len(held) > BLOCK_BYTES:  # of a gap, only its first two line ends matter
            held = held[0] + " " + "\n" * min(held.count("\n"), 2)
    yield held.rstrip().encode()


def _gap(match: re.Match[str]) -> str:
    if match[0].count("\n") > 1:
        return "\n"
    return "" if _UNSPACED.match(match.string, max(0, match.start() - 1)) else " "
