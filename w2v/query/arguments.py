"""What callers pass to `Vectors`, checked and in one form."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.model.model import Model


def as_word(word: object) -> str:
    if not isinstance(word, str | Integral):
        raise W2VError(f"A word must be a string or an integer, not {type(word).__name__}.")
    return str(word)


def as_words(*groups: object) -> list[str]:
    lists = (
        group if isinstance(group, Iterable) and not isinstance(group, str | bytes) else [group] for group in groups
    )
    return [as_word(word) for words in lists for word in words]


def as_model(words: list[str], matrix: Any) -> Model:
    try:
        model = Model(words, np.array(matrix, np.float32, order="C"))
    except (TypeError, ValueError) as error:
        raise W2VError(f"The matrix must hold numbers, in rows of equal length ({error}).") from None
    if model.vectors.ndim != 2 or len(model.vectors) != len(words) or model.vectors.size == 0:
        raise W2VError(f"The matrix needs a row for each of {len(words):,} words, and has shape {model.vectors.shape}.")
    if len(set(words)) < len(words):
        raise W2VError(f"The word {Counter(words).most_common(1)[0][0]!r} is given more than once. Keep one row of it.")
    if not np.isfinite(model.norms).all():
        raise W2VError(f"The vector of {words[np.isfinite(model.norms).argmin()]!r} holds NaN or infinity. Drop it.")
    return model


def are_numbers(query: object) -> bool:
    """Floats are a vector, and integers are ids."""
    return isinstance(query, np.ndarray | np.floating) and query.dtype.kind == "f"


def refuse_a_likely_top(words: Sequence[object], vocabulary: Sequence[str]) -> None:
    """In similar("oil", 5), the number is a word too. That is what is meant only in a model of ids."""
    if len(words) > 1 and type(words[-1]) is int and not any(isinstance(word, Integral) for word in words[:-1]):
        common = vocabulary[:200]
        if 2 * sum(any(map(str.isdigit, word)) for word in common) < len(common):
            number = words[-1]
            raise W2VError(
                f"{number} is ambiguous. For so many answers, pass top={number}. For the word, pass '{number}'."
            )


def as_weights(weights: Any) -> list[float] | None:
    if weights is not None and (isinstance(weights, str | Mapping) or not isinstance(weights, Iterable)):
        raise W2VError(f"Give the weights as a list, with a number for each word, not {weights!r:.60}.")
    return None if weights is None else list(weights)


def for_each(exclude: Any, queries: int) -> tuple[list[str], list[list[str]]]:
    """The words that are left out for all queries, and those for each."""
    given = list(exclude) if isinstance(exclude, Iterable) and not isinstance(exclude, str) else [exclude]
    if all(isinstance(word, str | Integral) for word in given):
        return as_words(given), [[]] * queries
    if len(given) != queries:
        raise W2VError(f"exclude needs a list for each of the {queries:,} queries, and has {len(given):,}.")
    return [], [as_words(words) for words in given]
