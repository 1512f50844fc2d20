"""Analogies and word pairs, with gensim's rules and in the shapes that it returns."""

import math
from typing import Any, NamedTuple

import numpy as np

from w2v.compat.arguments import in_gensims_terms
from w2v.compat.queries import Queries
from w2v.evaluation.scores import correlations
from w2v.evaluation.testsets import Analogies, Pairs, read_testset
from w2v.query.lexicon import first_rows
from w2v.query.search import nearest, unit

_LOOK_AT = 5  # answers, for one that is no other case of an input


class Correlation(NamedTuple):
    statistic: float
    pvalue: float

    @property
    def correlation(self) -> float:
        return self.statistic


def analogies(
    wv: Queries, path: Any, restrict: int, case_insensitive: bool, count_unknown: bool, *, cosmul: bool
) -> tuple[float, list[dict[str, Any]]]:
    fold, keys = _folded(wv, restrict, case_insensitive)
    rows, sections = first_rows(keys), []
    for name, lines in _read(path, Analogies, None).sections.items():
        questions = [tuple(map(fold, line)) for line in lines]
        known = [question for question in questions if all(word in rows for word in question)]
        asked = np.array([[rows[word] for word in question[:3]] for question in known], np.int64).reshape(-1, 3)
        right = {}
        for question, inputs, found in zip(known, asked.tolist(), _answers(wv, asked, len(keys), cosmul), strict=True):
            answers = [keys[row] for row in found if row not in inputs][:_LOOK_AT]
            right[question] = next((word for word in answers if word not in question[:3]), None) == question[3]
        wrong = [question for question in (questions if count_unknown else known) if not right.get(question)]
        sections.append({"section": name, "correct": [own for own in known if right[own]], "incorrect": wrong})
    total = {kind: [own for section in sections for own in section[kind]] for kind in ("correct", "incorrect")}
    return len(total["correct"]) / max(sum(map(len, total.values())), 1), [
        *sections,
        {"section": "Total accuracy"} | total,
    ]


def _answers(wv: Queries, asked: np.ndarray, size: int, cosmul: bool) -> list[list[int]]:
    if not len(asked):
        return []
    a, b, c = (unit(wv.vectors[rows].astype(np.float32)) for rows in asked.T)
    if not cosmul:
        return nearest(wv.vectors[:size], wv._lengths()[:size], unit(b - a + c), _LOOK_AT + 3)[0].tolist()
    lists = (wv.most_similar_cosmul([y, z], [x], _LOOK_AT + 3, size) for x, y, z in zip(a, b, c, strict=True))
    return [[wv.key_to_index[key] for key, _ in own] for own in lists]


def word_pairs(
    wv: Queries, path: Any, encoding: str, restrict: int, case_insensitive: bool, count_unknown: bool
) -> tuple[Correlation, Correlation, float]:
    fold, keys = _folded(wv, restrict, case_insensitive)
    rows, pairs = first_rows(keys), _read(path, Pairs, encoding).pairs
    scored, unknown = [], []
    for *words, gold in pairs:
        if all(fold(word) in rows for word in words):
            scored.append((gold, wv.similarity(*(wv.index_to_key[rows[fold(word)]] for word in words))))
        else:
            unknown.append((gold, np.float32(0)))
    scored += unknown if count_unknown else []
    if not scored:
        raise ValueError(f"{path}: the model knows both words of none of its pairs.")
    found = correlations(*np.array(scored).T)
    pearson, spearman = (_with_pvalue(found[kind], len(scored)) for kind in ("pearson", "spearman"))
    return pearson, spearman, 100 * len(unknown) / len(pairs)


def _with_pvalue(r: float | None, size: int) -> Correlation:
    """Between unrelated samples, the angle acos(r) has a density of sin^(size - 3). That is Student's test."""
    if r is None or size < 3:
        return Correlation(math.nan if r is None else r, math.nan)
    steps = (np.arange(20_000) + 0.5) / 20_000
    tail, whole = (end * (np.sin(steps * end) ** (size - 3)).sum() for end in (math.acos(min(abs(r), 1)), math.pi / 2))
    return Correlation(r, float(tail / whole))


def _folded(wv: Queries, restrict: int, case_insensitive: bool) -> tuple[Any, list[str]]:
    fold = str.upper if case_insensitive else str
    return fold, [fold(str(key)) for key in wv.index_to_key[:restrict]]


def _read(path: Any, kind: type, encoding: str | None) -> Any:
    with in_gensims_terms():
        testset = read_testset(path, encoding=encoding)
    if not isinstance(testset, kind):
        raise ValueError(f"{path} holds {type(testset).__name__.lower()}. Use the other evaluate_word method.")
    return testset
