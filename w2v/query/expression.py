"""This module reads and writes sums of words, such as `king - man + woman`."""

import math
import re
from collections.abc import Container, Sequence
from numbers import Real
from typing import NamedTuple

import numpy as np

from w2v.errors import W2VError
from w2v.query.lexicon import MAX_QUERY

_GLUED = re.compile(r"^[-+]\w|\w\+\w")  # as in "king -man" and "king-man+woman"


class Query(NamedTuple):
    """A query is the sum of the unit vectors of `plus`, less those of `minus`."""

    plus: Sequence[str]
    minus: Sequence[str] = ()
    weights: Sequence[float] | None = None  # one for each of `plus`
    exclude: Sequence[str] = ()  # words that are no answers to it
    vector: np.ndarray | None = None  # in place of any words

    @property
    def terms(self) -> list[tuple[str, float]]:
        weights = [1.0] * len(self.plus) if self.weights is None else self.weights
        if len(weights) != len(self.plus) or not all(isinstance(w, Real) and math.isfinite(w) for w in weights):
            raise W2VError(f"Give a number as the weight of each of the {len(self.plus):,} words, not {weights!r:.80}.")
        return [*zip(self.plus, weights, strict=True), *((text, -1.0) for text in self.minus)]


def parse(line: str, known: Container[str]) -> Query:
    """Read a sum. Words with no sign between them make one term, such as `new york`. What is `known` is never split."""
    line = line if line in known else line.strip()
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
    """Read a sum that is split already. A `+` or `-` between two terms is a sign, and anywhere else it is a word."""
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
