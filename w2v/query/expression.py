"""Sums of words, such as `king - man + woman`."""

import re
from collections.abc import Container, Sequence

from w2v.query.lexicon import MAX_QUERY
from w2v.query.neighbours import Query

_GLUED = re.compile(r"^[-+]\w|\w\+\w")  # as in "king -man" and "king-man+woman"


def parse(line: str, known: Container[str]) -> Query:
    """Words with no sign between them make one term, such as `new york`. What is `known` is never split."""
    line = line.strip()
    if len(line) > MAX_QUERY or line in known:
        return Query([line], [])
    parts: list[list[str]] = []
    for token in line.split():
        is_glued = token not in known and _GLUED.search(token if parts else token.lstrip("-+"))
        for part in filter(None, re.split(r"([-+])", token)) if is_glued else [token]:
            if parts and not {part, parts[-1][0]} & {"+", "-"}:
                parts[-1].append(part)
            else:
                parts.append([part])
    return from_terms([" ".join(words) for words in parts])


def from_terms(parts: Sequence[str]) -> Query:
    """A `+` or `-` between two terms is a sign. Anywhere else it is a word."""
    plus: list[str] = []
    minus: list[str] = []
    sign = None
    for at, part in enumerate(parts):
        if part in ("+", "-") and sign is None and 0 < at < len(parts) - 1:
            sign = part
        else:
            (minus if sign == "-" else plus).append(part)
            sign = None
    return Query(plus, minus)


def spell(query: Query) -> str:
    return " - ".join([" + ".join(query.plus), *query.minus]).strip()
