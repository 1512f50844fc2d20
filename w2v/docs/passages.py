"""This module cuts a long document into stretches, and a stretch into the short passages that hits show."""

import re
from collections.abc import Iterator
from itertools import pairwise

LONG, STRETCH = 3000, 1200  # characters: a text over the first is cut into stretches of about the second
PASSAGE = 160  # characters
# Where a stretch may end, best first: before a heading, a paragraph, a line or a sentence, or between two words.
_EDGES = [
    re.compile(edge)
    for edge in (
        r"\n(?=#{1,6} )|\f",
        r"[.!?。！？:)\"”]\s*\n\s*\n",
        r"[.!?。！？]\s*\n",
        r"[.!?]\s|[。！？]",
        r"\n",
        r"\s",
    )
]
_SENTENCE = re.compile(r".{1,160}?(?:[.!?](?=\s)|[。！？]|$)|.{40,160}(?=\s)|.{1,160}")
_LINE_END = re.compile(r"\n\s*\n\s*|\n\s*+(?![a-zß-ÿа-я])")  # but not that of a wrapped line


def stretches_of(text: str) -> list[str]:
    """Cut a text into stretches, which together are the whole of it."""
    edges = [0]
    while len(text) > LONG and len(text) - edges[-1] > 3 * STRETCH // 2:
        low, aim, high = (edges[-1] + share * STRETCH // 2 for share in (1, 2, 3))
        found = ([edge.end() for edge in pattern.finditer(text, low, high)] for pattern in _EDGES)
        edges.append(min(next(filter(None, found), [aim]), key=lambda edge: abs(edge - aim)))
    return [text[start:stop] for start, stop in pairwise([*edges, len(text)])]


def passages_of(text: str, *, by_line: bool) -> list[tuple[int, str]]:
    """Return runs of whole sentences, each with where it starts. With `by_line`, a heading or a line starts a run."""
    edges = [0, *(found.end() for found in _LINE_END.finditer(text) if by_line), len(text)]
    return [(start + at, run) for start, stop in pairwise(edges) for at, run in _runs(text[start:stop])] or [(0, "")]


def _runs(text: str) -> Iterator[tuple[int, str]]:
    runs = [""]
    for sentence in _SENTENCE.findall(" ".join(text.split())):
        if len(runs[-1]) + len(sentence) > PASSAGE:
            runs.append("")
        runs[-1] += sentence
    places, done = [letter.start() for letter in re.finditer(r"\S", text)], 0
    for run in filter(None, map(str.strip, runs)):
        yield places[done], run
        done += len(run) - run.count(" ")


def opening(text: str) -> str:
    """Return the start of a text, as one line."""
    text = " ".join(text.lstrip()[: 8 * PASSAGE].split())
    return text if len(text) <= PASSAGE else text[: PASSAGE - 1] + "…"
