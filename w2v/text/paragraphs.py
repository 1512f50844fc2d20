"""Detect hard wrapping, and undo it: join the lines of a paragraph, and the words that were broken at their ends."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

from w2v.io.decoding import BLOCK_BYTES, cut_after

_UNSPACED = "[\u3001-\u30ff\u3400-\u9fff]"  # Japanese and Chinese are wrapped inside words
_GAP = re.compile(r"\n\s*")
_GAP_IN_A_WORD = re.compile(f"\n(?<={_UNSPACED}\n)[ \t]*(?={_UNSPACED})")
_BREAK = re.compile(r"([-\u2010\u00ad])[ \t]{0,20}\n[ \t\f]{0,100}(?=([^\W\d_]{1,40}))")
_BREAK_AND_WORD = re.compile(_BREAK.pattern + r"(\S*(?<![-\u2010\u00ad])(?!\S)|) ?")
_BROKEN_WORD = re.compile(r"\n(?:(?<=[^\W\d_]{2}[-\u2010\u00ad]\n)|(?<=[^\W\d_]{2}- \n))\f?[a-zß-ɏά-џ]")
_COMPOUND = re.compile(r"\b[^\W\d_]++-[^\W\d_]++")
_LAST_WORD = re.compile(r"[^\W\d_]+\Z")
_SENTENCE_ENDS = tuple(".!?…\"'”’»)。！？」।؟")
_PUNCTUATION = re.compile(r"[.,;!?،।](?<=\D.) |[。、，].")
_HELD = 256  # characters, which is more than a break and the words on both of its sides


def is_wrapped(head: str) -> bool:
    """Return True if the first lines of a text end at a margin, and not where their sentences do."""
    broken = len(_BROKEN_WORD.findall(head))
    if broken > 1 and 2000 * broken > len(head):
        return True
    lines = [line.rstrip() for line in head.strip().split("\n")]
    pairs = [(line, after.lstrip()) for line, after in pairwise(lines) if line and after]
    margin = _margin(line for line, _ in pairs)
    if len(pairs) < 3 or not (30 if head.isascii() else 15) <= margin <= 130:
        return False
    # How long each line would be with the next word. One of an unspaced script counts for a quarter of the margin.
    lengths = [len(line) + 1 + min(len(after.partition(" ")[0]), margin // 4) for line, after in pairs]
    are_full = sum(length > 0.85 * margin for length in lengths) > 0.6 * len(pairs)
    are_open = sum(not line.endswith(_SENTENCE_ENDS) for line, _ in pairs) > 0.6 * len(pairs)
    if not (are_full and are_open):
        return False
    # Titles, queries and lists of ids may be of even length too. Prose has sentences that run from line to line.
    has_clauses = 4 * len(_PUNCTUATION.findall(head)) > len(pairs)
    if 50 * lines.count("") > len(pairs):
        is_filled_exactly = sum(length > margin for length in lengths) > 0.9 * len(pairs)
        return has_clauses or (is_filled_exactly and len({line.count(" ") for line, _ in pairs}) > 1)
    run_on = sum(not after[0].isupper() for _, after in pairs) > 0.6 * len(pairs)
    return has_clauses and run_on and len(re.findall(r"[.!?] +[A-ZÀ-ÞΑ-Я]|[。।].", head)) > len(pairs) / 8


def with_blank_lines(text: str) -> str:
    """Put a blank line after each line that ends well before the margin, as the last of a paragraph does."""
    lines = text.split("\n")
    margin = _margin(filter(None, lines))

    def is_last(line: str) -> bool:
        line = line.rstrip()
        return len(line) < (0.85 if line.endswith(_SENTENCE_ENDS) else 0.5) * margin and not line.endswith("-")

    return "\n".join(line + "\n" if line and is_last(line) else line for line in lines)


def _margin(lines: Iterable[str]) -> int:
    """Return the width that lines were wrapped to, estimated as the 95th percentile of their lengths."""
    lengths = sorted(map(len, lines))
    return lengths[len(lengths) * 19 // 20] if lengths else 0


def join_broken_words(blocks: Iterable[bytes], *, keep_lines: bool = False) -> Iterator[bytes]:
    """Join words that a hyphen breaks across two lines, such as excel- and lent.

    The hyphen stays if the same block has the word with it, as in well-known. With `keep_lines`, the line ends after
    the joined word, so that the text has as many lines as before.
    """
    held, pattern = "", _BREAK_AND_WORD if keep_lines else _BREAK
    for block in cut_after(b"\n", blocks) if keep_lines else blocks:
        text = held + block.decode()
        if _BREAK.search(text):
            text = pattern.sub(partial(_join_at_hyphen, compounds=set(_COMPOUND.findall(text.lower()))), text)
        yield text[:-_HELD].encode()
        held = text[-_HELD:]
    yield held.encode()


def _join_at_hyphen(match: re.Match[str], compounds: set[str]) -> str:
    before, after = _LAST_WORD.search(match.string, max(0, match.start() - 40), match.start()), match[2]
    if not before or not (after[0].islower() or (before[0] + after).isupper() or match[1] == "\u00ad"):
        return match[0]
    hyphen = "-" if match[1] != "\u00ad" and f"{before[0]}-{after}".lower() in compounds else ""
    return hyphen if match.re is _BREAK else f"{hyphen}{match[3]}\n" + "\f" * match[0].count("\f")


def join_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Join the lines of each paragraph, so that only a blank line ends a sequence."""
    held = ""
    for block in blocks:
        text = held + block.decode()
        cut = max(0, len(text.rstrip()) - 1)  # what a line end means depends on both of its sides
        joined = _GAP.sub(_replace_gap, text[: cut + 1])
        yield joined[:-1].encode()
        held = text[cut:]
        if len(held) > BLOCK_BYTES:  # of a gap, only its first two line ends matter
            held = held[0] + " " + "\n" * min(held.count("\n"), 2)
    yield held.rstrip().encode()


def _replace_gap(match: re.Match[str]) -> str:
    if match[0].count("\n") > 1:
        return "\n"
    return "" if match[0] == "\n" and _GAP_IN_A_WORD.match(match.string, match.start()) else " "


def unwrapped(text: str) -> str:
    """Return a text as one line."""
    return _GAP_IN_A_WORD.sub("", text).replace("\n", " ") if "\n" in text else text
