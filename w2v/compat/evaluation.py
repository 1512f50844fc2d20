"""Analogies and word pairs, with gensim's rules and in the shapes that it returns."""

import math
from collections.abc import Iterable
from itertools import chain, starmap
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from w2v.analysis.evaluate import Analogies, Pairs, correlations, read_testset, solves_analogies
from w2v.compat.arguments import in_gensims_terms
from w2v.query.lexicon import first_rows

if TYPE_CHECKING:
    from w2v.compat.keyed_vectors import KeyedVectors


class Correlation(NamedTuple):
    statistic: float
    pvalue: float

    @property
    def correlation(self) -> float:
        return self.statistic


def analogies(
    wv: "KeyedVectors", path: Any, restrict: int, case_insensitive: bool, count_unknown: bool, *, method: str
) -> tuple[float, list[dict[str, Any]]]:
    fold, keys = _folded(wv, restrict, case_insensitive)
    rows = first_rows(keys)
    asked = {
        name: [tuple(map(fold, line)) for line in lines]
        for name, lines in _read(path, Analogies, None).sections.items()
    }
    known = [question for question in chain.from_iterable(asked.values()) if all(word in rows for word in question)]
    is_right: dict[tuple[str, ...], bool] = {}
    if known:
        matrix, norms = wv.vectors[: len(keys)].astype(np.float32, copy=False), wv._lengths()[: len(keys)]
        word_of = np.array([rows[key] for key in keys])
        questions = np.array([[rows[word] for word in question] for question in known])
        is_right = dict(zip(known, solves_analogies(matrix, norms, word_of, questions, method=method), strict=True))

    def section(name: str, questions: Iterable[tuple[str, ...]]) -> dict[str, Any]:
        counted = [question for question in questions if count_unknown or question in is_right]
        correct = [question for question in counted if is_right.get(question)]
        incorrect = [question for question in counted if not is_right.get(question)]
        return {"section": name, "correct": correct, "incorrect": incorrect}

    total = section("Total accuracy", chain.from_iterable(asked.values()))
    accuracy = len(total["correct"]) / max(len(total["correct"]) + len(total["incorrect"]), 1)
    return accuracy, [*starmap(section, asked.items()), total]


def word_pairs(
    wv: "KeyedVectors", path: Any, encoding: str, restrict: int, case_insensitive: bool, count_unknown: bool
) -> tuple[Correlation, Correlation, float]:
    fold, keys = _folded(wv, restrict, case_insensitive)
    rows, pairs = first_rows(keys), _read(path, Pairs, encoding).pairs
    scored, unknown = [], []
    for *words, gold in pairs:
        if all(fold(word) in rows for word in words):
            scored.append((gold, wv.similarity(*(wv.index_to_key[rows[fold(word)]] for word in words))))
        else:
            unknown.append((gold, np.float32(0)))
    if count_unknown:
        scored += unknown
    if not scored:
        raise ValueError(f"{path}: the model knows both words of none of its pairs.")
    found = correlations(*np.array(scored).T)
    pearson, spearman = _with_pvalue(found["pearson"], len(scored)), _with_pvalue(found["spearman"], len(scored))
    return pearson, spearman, 100 * len(unknown) / len(pairs)


def _with_pvalue(r: float | None, size: int) -> Correlation:
    """Between unrelated samples, the angle acos(r) has a density of sin^(size - 3). That is Student's test."""
    if r is None or size < 3:
        return Correlation(math.nan if r is None else r, math.nan)
    steps = (np.arange(20_000) + 0.5) / 20_000
    tail, whole = (end * (np.sin(steps * end) ** (size - 3)).sum() for end in (math.acos(min(abs(r), 1)), math.pi / 2))
    return Correlation(r, float(tail / whole))


def _folded(wv: "KeyedVectors", restrict: int, case_insensitive: bool) -> tuple[Any, list[str]]:
    fold = str.upper if case_insensitive else str
    return fold, [fold(str(key)) for key in wv.index_to_key[:restrict]]


def _read(path: Any, kind: type, encoding: str | None) -> Any:
    with in_gensims_terms():
        testset = read_testset(path, encoding=encoding)
    if not isinstance(testset, kind):
        raise ValueError(f"{path} holds {type(testset).__name__.lower()}. Use the other evaluate_word method.")
    return testset
