"""This module checks what callers pass to `Vectors`, and puts it into one form."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.model.model import Model
from w2v.query.expression import Query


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


def as_query(words: Sequence[Any], minus: Any, weights: Any, model: Model) -> Query:
    """Return the query that the arguments of `similar` mean: a sum of words, or one vector."""
    if len(words) == 1 and _are_numbers(words[0]) and not minus and weights is None:
        if np.shape(words[0])[1:] == (model.dim,):
            raise W2VError("That is a matrix. For the neighbours of each of its rows, use similar_batch.")
        return Query((), vector=_as_vectors(words, model.dim, allow_zeros=False)[0])
    _refuse_a_likely_top(words, model.words)
    return Query(as_words(*words), as_words(minus), _as_weights(weights))


def as_queries(queries: Any, weights: Any, exclude: Any, dim: int) -> tuple[list[Query], list[str]]:
    """Return the queries that the arguments of `similar_batch` mean, and the words to leave out for all of them."""
    given = queries if _are_numbers(queries) else [queries] if isinstance(queries, str) else list(queries)
    shared, each = _for_each(exclude, len(given))
    if len(given) and _are_numbers(given[0]) and weights is None:
        vectors = _as_vectors(given, dim, allow_zeros=True)
        return [Query((), exclude=words, vector=vector) for vector, words in zip(vectors, each, strict=True)], shared
    lists = [None] * len(given) if weights is None else list(map(_as_weights, weights))
    if len(lists) != len(given):
        raise W2VError(f"weights needs a list for each of the {len(given):,} queries, and has {len(lists):,}.")
    return [Query(as_words(given[at]), (), lists[at], each[at]) for at in range(len(given))], shared


def _as_vectors(rows: Any, dim: int, *, allow_zeros: bool) -> np.ndarray:
    matrix = np.asarray(rows)
    if matrix.shape[1:] != (dim,) or not np.isfinite(matrix).all() or not (allow_zeros or matrix.any()):
        raise W2VError(f"A query vector must have {dim} finite numbers, and not only zeros.")
    return matrix


def _are_numbers(query: object) -> bool:
    """Return whether this is an array of floats, and so a vector. Integers are ids."""
    return isinstance(query, np.ndarray | np.floating) and query.dtype.kind == "f"


def _refuse_a_likely_top(words: Sequence[object], vocabulary: Sequence[str]) -> None:
    """Raise for similar("oil", 5), where the number would be a word too, unless the model is of ids."""
    if len(words) > 1 and type(words[-1]) is int and not any(isinstance(word, Integral) for word in words[:-1]):
        common = vocabulary[:200]
        if 2 * sum(any(map(str.isdigit, word)) for word in common) < len(common):
            number = words[-1]
            raise W2VError(
                f"{number} is ambiguous. For so many answers, pass top={number}. For the word, pass '{number}'."
            )


def _as_weights(weights: Any) -> list[float] | None:
    if weights is not None and (isinstance(weights, str | Mapping) or not isinstance(weights, Iterable)):
        raise W2VError(f"Give the weights as a list, with a number for each word, not {weights!r:.60}.")
    return None if weights is None else list(weights)


def _for_each(exclude: Any, queries: int) -> tuple[list[str], list[list[str]]]:
    """Return the words that are left out for all queries, and those for each."""
    given = list(exclude) if isinstance(exclude, Iterable) and not isinstance(exclude, str) else [exclude]
    if all(isinstance(word, str | Integral) for word in given):
        return as_words(given), [[]] * queries
    if len(given) != queries:
        raise W2VError(f"exclude needs a list for each of the {queries:,} queries, and has {len(given):,}.")
    return [], [as_words(words) for words in given]
