"""Scores on analogies and word pairs, by the rules of gensim, and always with their coverage."""

import os
import re
from functools import cache
from itertools import chain
from typing import Any, cast

import numpy as np

from w2v.errors import warn
from w2v.evaluation.testsets import Analogies, Pairs, read_testset
from w2v.options import whole
from w2v.query.lexicon import Lexicon, Match, first_rows
from w2v.query.search import CosMul, nearest, unit
from w2v.results import Accuracy, AnalogyScores, Correlations, PairScores
from w2v.text.rules import DOTLESS

_TAGGED = re.compile(r"(.+?)[-_./|#](?i:[nvjars]|noun|verb|adj|adv|propn|nn[ps]*|vb[dgnpz]?|jj|rb)(?:[.#]\d\d?)?")
_LOOK_AT = 5  # answers, for one that is no other case of an input


def evaluate(
    lexicon: Lexicon, path: str | os.PathLike[str], *, restrict: int, case_sensitive: bool, encoding: str | None
) -> AnalogyScores | PairScores:
    restrict = whole("restrict", restrict, least=0)
    testset = read_testset(path, encoding=encoding)
    lexicon.record.verify("vectors")
    lexicon = lexicon if lexicon.record.is_by_count else Lexicon(lexicon.record.by_count())
    scorer = _Scorer(lexicon, restrict, case_sensitive)
    testset = _without_tags(testset, scorer, path)
    scores = scorer.analogies(testset) if isinstance(testset, Analogies) else scorer.pairs(testset)
    if scorer.zeros:
        warn(
            f"{path}: {len(scorer.zeros):,} word(s) have a vector of zeros, such as {scorer.zeros[0]!r}. "
            "They count as unknown."
        )
    if not scores["answered"] and not scores.get("segmented") and not scores.get("composed"):
        warn(f"{path}: the model knows the words of none of its {scores['total']:,} lines, so there is no score.")
    columns = {"columns": testset.columns} if testset.columns else {}
    result = {"file": str(path), **scores, **columns, "words": scorer.size, "case_sensitive": case_sensitive}
    return cast(AnalogyScores | PairScores, result)


def _without_tags(testset: Analogies | Pairs, scorer: "_Scorer", path: object) -> Analogies | Pairs:
    """Some sets put a part of speech after each word, as in sun-n. It stays only for a model that has it too."""
    rows = testset.pairs if isinstance(testset, Pairs) else list(chain.from_iterable(testset.sections.values()))
    words = {word for row in rows for word in row if isinstance(word, str)}
    bare = {word: found[1] for word in words if (found := _TAGGED.fullmatch(word))}
    known = [sum(scorer.key(word) in scorer.rows for word in forms) for forms in (bare, bare.values())]
    if len(bare) <= 0.9 * len(words) or known[0] >= max(known[1], 1):
        return testset
    warn(f"{path}: its words end in a part of speech, which was dropped, as in {min(bare)!r:.60}.")
    if isinstance(testset, Pairs):
        return testset._replace(pairs=[(bare.get(a, a), bare.get(b, b), score) for a, b, score in testset.pairs])
    sections = {
        name: [[bare.get(w, w) for w in row] for row in questions] for name, questions in testset.sections.items()
    }
    return testset._replace(sections=sections)


class _Scorer:
    def __init__(self, lexicon: Lexicon, restrict: int, case_sensitive: bool) -> None:
        self.lexicon = lexicon
        self.size = min(restrict or len(lexicon.words), len(lexicon.words))
        self.case_sensitive = case_sensitive
        dotless = (lexicon.record.tokenizer or {}).get("language") in DOTLESS  # then i and ı have a capital each
        self._upper = (lambda word: word.replace("i", "İ").upper()) if dotless else str.upper
        self.keys = [self.key(word) for word in lexicon.words[: self.size]]
        self.rows = first_rows(self.keys)
        self.zeros: list[str] = []  # words that were asked for, and have a row of those
        self.match = cache(self._match)

    def key(self, word: str) -> str:
        return word if self.case_sensitive else self._upper(word)

    def _match(self, text: str) -> Match | None:
        match = self._in_the_model(text)
        if match and self.lexicon.has_zeros(match):
            self.zeros.append(text)
            return None
        return match

    def _in_the_model(self, text: str) -> Match | None:
        if (row := self.rows.get(self.key(text))) is not None:
            return Match(text, (row,), "exact")
        if self.case_sensitive:
            return None if text in self.lexicon else self.lexicon.by_subwords(text)
        match = self.lexicon.match(text)
        return match if match and max(match.rows, default=0) < self.size else None

    def analogies(self, testset: Analogies) -> dict[str, Any]:
        asked = [
            (section, [match.rows[0] for match in matches if match])
            for section, questions in enumerate(testset.sections.values())
            for matches in ([self.match(word) for word in question] for question in questions)
            if all(match and match.is_word for match in matches)
        ]
        sections = np.array([section for section, _ in asked], np.int64)
        record = self.lexicon.record
        word_of = np.array([self.rows[key] for key in self.keys])
        rows = np.array([rows for _, rows in asked], np.int64).reshape(-1, 4)
        right = solves_analogies(record.vectors[: self.size], record.norms[: self.size], word_of, rows)
        tallies = [
            {"name": name, **_tally(right[sections == section], len(questions))}
            for section, (name, questions) in enumerate(testset.sections.items())
        ]
        total = sum(map(len, testset.sections.values())) + testset.skipped
        return {"kind": "analogies", **_tally(right, total), "sections": tallies}

    def pairs(self, testset: Pairs) -> dict[str, Any]:
        matched = ((self.match(first), self.match(second), score) for first, second, score in testset.pairs)
        known = [(first, second, score) for first, second, score in matched if first and second]
        firsts = unit(self.lexicon.vectors([first for first, _, _ in known]))
        seconds = unit(self.lexicon.vectors([second for _, second, _ in known]))
        cosines, gold = (firsts * seconds).sum(axis=1), np.array([score for _, _, score in known])
        intact = np.array([first.is_word and second.is_word for first, second, _ in known], bool)
        seen = np.array([not first.unseen and not second.unseen for first, second, _ in known], bool)
        composed = {"composed": int((~seen).sum()), "with_subwords": _agreement(cosines, gold)}
        return {
            "kind": "pairs",
            **_agreement(cosines[intact], gold[intact]),
            "answered": int(intact.sum()),
            "total": len(testset.pairs) + testset.skipped,
            "segmented": int((seen & ~intact).sum()),
            "with_segments": _agreement(cosines[seen], gold[seen]),
            **(composed if self.lexicon.record.subwords else {}),
        }


def solves_analogies(
    matrix: np.ndarray, norms: np.ndarray, word_of: np.ndarray, questions: np.ndarray, *, method: str = "add"
) -> np.ndarray:
    """For each question, the rows of a, b, c and d: whether d is the best answer that is no input.

    `word_of` has, for each row, the first row of the same word in any case.
    """
    a, b, c = (unit(matrix[rows]) for rows in questions.T[:3])
    has_variants = (word_of != np.arange(len(word_of))).any()
    top = min(3 + (_LOOK_AT if has_variants else 1), len(matrix))
    if method == "add":
        found, _ = nearest(matrix, norms, unit(b - a + c), top)
    else:
        measures = map(CosMul, np.stack([b, c], axis=1), a[:, None])
        found = np.array([measure.best(matrix, norms, top)[0] for measure in measures], np.int64).reshape(-1, top)

    inputs = questions[:, None, :3]
    is_other_row = (found[:, :, None] != inputs).all(axis=2)
    is_other_word = (word_of[found][:, :, None] != word_of[inputs]).all(axis=2)
    usable = is_other_word & (is_other_row.cumsum(axis=1) <= _LOOK_AT)
    answers = found[np.arange(len(found)), usable.argmax(axis=1)]
    return usable.any(axis=1) & (word_of[answers] == word_of[questions[:, 3]])


def _tally(right: np.ndarray, total: int) -> Accuracy:
    accuracy = float(right.mean()) if len(right) else None
    return {"accuracy": accuracy, "correct": int(right.sum()), "answered": len(right), "total": total}


def _agreement(cosines: np.ndarray, gold: np.ndarray) -> Correlations:
    """Correlate, unless the cosines differ only by rounding."""
    if not len(cosines) or np.ptp(cosines) < 1e-6:
        return {"spearman": None, "pearson": None}
    return correlations(cosines, gold)


def correlations(x: np.ndarray, y: np.ndarray) -> Correlations:
    """None where there is nothing to correlate."""
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return {"spearman": None, "pearson": None}
    return {"spearman": float(np.corrcoef(_ranks(x), _ranks(y))[0, 1]), "pearson": float(np.corrcoef(x, y)[0, 1])}


def _ranks(values: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[group]
