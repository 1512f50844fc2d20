"""The questions about single words: what is near, what completes an analogy, and what does not belong."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from w2v.errors import W2VError, warn
from w2v.formats.record import row_norms
from w2v.options import whole
from w2v.query.lexicon import Lexicon, Match, quoted
from w2v.query.search import cosmul, is_zero, nearest, unit

Ranking = list[tuple[str, float]]
_BATCH_ANSWERS = 1 << 20  # how many neighbours are held at once


class Query(NamedTuple):
    """The sum of the unit vectors of `plus`, less those of `minus`."""

    plus: Sequence[str]
    minus: Sequence[str] = ()


class Candidates(NamedTuple):
    """What may be given as an answer."""

    labels: Sequence[str]
    matrix: np.ndarray
    norms: np.ndarray


def candidates(lexicon: Lexicon, among: Iterable[str] | None) -> Candidates:
    if among is None:
        return Candidates(lexicon.words, lexicon.record.vectors, lexicon.record.norms)
    found = {text: lexicon.match(text) for text in among}
    matches = {lexicon.label(match): match for match in found.values() if match}
    if not matches:
        raise W2VError(f"The model has none of the {len(found):,} words to rank. List its words, one on each line.")
    if missing := [text for text, match in found.items() if not match]:
        examples = ", ".join(map(quoted, missing[:10])) + (", ..." if len(missing) > 10 else "")
        warn(f"{len(missing):,} of the {len(found):,} words to rank are not in the model: {examples}")
    lexicon.announce(matches.values())
    matrix = lexicon.vectors(list(matches.values()))
    return Candidates(list(matches), matrix, row_norms(matrix))


def similar(lexicon: Lexicon, query: Query, top: int, pool: Candidates) -> Ranking:
    if not query.plus and not query.minus:
        raise W2VError("Give at least one word.")
    matches = lexicon.require([*query.plus, *query.minus])
    direction = _direction(lexicon, matches, len(query.plus))
    if np.linalg.norm(direction) < 1e-5:
        raise W2VError("The query adds up to a vector of zeros, which is near nothing. Ask for other words.")
    return rank(pool, direction[None], [_inputs(lexicon, matches)], top)[0]


def similar_batch(
    lexicon: Lexicon, queries: Sequence[Query], top: int, pool: Candidates
) -> tuple[Iterator[Ranking], list[str]]:
    """A ranking for each query, and the unknown words. A query with one of those gets an empty ranking."""
    top = check_top(top)
    found = {text: lexicon.match(text) for query in queries for text in (*query.plus, *query.minus)}
    known = {text: match for text, match in found.items() if match}
    lexicon.announce(known.values())

    def answer(batch: Sequence[Query]) -> list[Ranking]:
        directions = np.zeros((len(batch), pool.matrix.shape[1]), np.float32)
        inputs: list[set[str]] = [set() for _ in batch]
        for at, (plus, minus) in enumerate(batch):
            if (plus or minus) and all(text in known for text in (*plus, *minus)):
                matches = [known[text] for text in (*plus, *minus)]
                directions[at], inputs[at] = _direction(lexicon, matches, len(plus)), _inputs(lexicon, matches)
        usable = row_norms(directions) >= 1e-5
        rankings = iter(rank(pool, directions[usable], [inputs[at] for at in np.flatnonzero(usable)], top))
        return [next(rankings) if is_usable else [] for is_usable in usable]

    size = max(1, _BATCH_ANSWERS // max(32, min(top, len(pool.labels))))
    answers = (ranking for start in range(0, len(queries), size) for ranking in answer(queries[start : start + size]))
    return answers, [text for text in found if text not in known]


def analogy(lexicon: Lexicon, a: str, b: str, c: str, top: int, method: str, pool: Candidates) -> Ranking:
    if method not in ("add", "mul"):
        raise W2VError(f"Unknown method {method!r}. Choose add or mul.")
    if method == "add":
        return similar(lexicon, Query([b, c], [a]), top, pool)
    top = check_top(top)
    matches = lexicon.require([b, c, a])
    vectors, inputs = unit(lexicon.vectors(matches)), _inputs(lexicon, matches)
    scores = cosmul(pool.matrix, pool.norms, vectors[:2], vectors[2:])
    rows = np.argsort(-scores, kind="stable")[: top + len(inputs)]
    return _ranking(pool, rows, scores[rows], inputs, top)


def similarity(lexicon: Lexicon, a: str, b: str) -> float:
    first, second = unit(lexicon.vectors(lexicon.require([a, b])))
    return float((first @ second).clip(-1, 1))


def odd(lexicon: Lexicon, texts: Sequence[str]) -> Ranking:
    """Each word with its cosine to the mean of them all, the odd one first."""
    if len(texts) < 3:
        raise W2VError(f"It takes at least 3 words for one to be odd, and there are {len(texts)}.")
    vectors = unit(lexicon.vectors(lexicon.require(texts)))
    cosines = vectors @ unit(vectors.mean(axis=0, keepdims=True))[0]
    return [(texts[at], float(cosines[at])) for at in np.argsort(cosines, kind="stable")]


def rank(pool: Candidates, directions: np.ndarray, inputs: Sequence[set[str]], top: int) -> list[Ranking]:
    """The `top` candidates in each direction, leaving out that query's `inputs`."""
    top = check_top(top)
    rows, cosines = nearest(pool.matrix, pool.norms, unit(directions), top + max(map(len, inputs), default=0))
    return [_ranking(pool, rows[at], cosines[at], inputs[at], top) for at in range(len(directions))]


def check_top(top: int) -> int:
    return whole("top", top, least=1)


def _direction(lexicon: Lexicon, matches: list[Match], positives: int) -> np.ndarray:
    vectors = unit(lexicon.vectors(matches))
    return vectors[:positives].sum(axis=0) - vectors[positives:].sum(axis=0)


def _inputs(lexicon: Lexicon, matches: list[Match]) -> set[str]:
    return {lexicon.words[row] for match in matches for row in match.rows} | set(map(lexicon.label, matches))


def _ranking(pool: Candidates, rows: np.ndarray, scores: np.ndarray, inputs: set[str], top: int) -> Ranking:
    usable = ~is_zero(pool.norms[rows])
    labels = (pool.labels[row] for row in rows[usable].tolist())
    return [pair for pair in zip(labels, scores[usable].tolist(), strict=True) if pair[0] not in inputs][:top]
