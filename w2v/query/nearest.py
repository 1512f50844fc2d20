"""This module answers the questions about single words: what is near, what completes an analogy, and what is odd.

Every list of neighbours comes from `nearest`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import W2VError, warn
from w2v.model.matrices import row_norms, unit
from w2v.query.expression import Query
from w2v.query.lexicon import Lexicon, Match
from w2v.query.messages import (
    announce,
    note_rare,
    quoted,
    refuse_zeros,
    require_matches,
    unknown_error,
    warn_of_unknown,
)
from w2v.query.options import Filter
from w2v.query.ranking import Candidates, Ranking
from w2v.query.search import Cosine, CosMul
from w2v.support.options import whole

_BATCH_ANSWERS = 1 << 20  # how many neighbours are held at once
_LONGEST_TERM = 5  # words
_LEAST = 1e-5  # the length of a direction that is more than rounding


class Search(NamedTuple):
    """A search says which words may be answers, and how many are wanted."""

    top: int
    filter: Filter
    among: Sequence[str] | None = None
    exclude: Sequence[str] = ()

    def pool(self, lexicon: Lexicon) -> Candidates:
        return candidates(lexicon, self.filter, self.among, self.exclude)


class Asked(NamedTuple):
    """This is a query in the model's terms. With no matches and no vector, it has no answers."""

    matches: list[Match]
    weights: np.ndarray
    left_out: set[str]
    vector: np.ndarray | None = None

    def direction(self, lexicon: Lexicon) -> np.ndarray:
        if self.vector is not None:
            return self.vector / (np.abs(self.vector).max() or 1)
        return self.weights @ unit(lexicon.vectors(self.matches))


class Nearest(NamedTuple):
    """These are the answers to some queries. The rankings are worked out as they are taken."""

    asked: list[Asked]
    rankings: Iterator[Ranking]
    unknown: list[str]  # the words that the model lacks


def nearest(lexicon: Lexicon, queries: Sequence[Query], search: Search, *, skip_unknown: bool = False) -> Nearest:
    """Rank the words for each query. One with an unknown word gets an empty list, unless such words are skipped."""
    pool = search.pool(lexicon)
    asked, unknown = resolve(lexicon, queries, skip_unknown=skip_unknown)
    return Nearest(asked, rankings(lexicon, asked, search.top, pool), unknown)


def nearest_to_one(lexicon: Lexicon, query: Query, search: Search, *, skip_unknown: bool = False) -> Nearest:
    """Rank the words for a query that must have an answer. Raise if it has none."""
    found = nearest(lexicon, [query], search, skip_unknown=skip_unknown)
    require_answer(lexicon, found.asked[0], found.unknown)
    return found


def candidates(
    lexicon: Lexicon, word_filter: Filter, among: Iterable[str] | None = None, exclude: Iterable[str] = ()
) -> Candidates:
    """Return the words that may be answers: the model's by its own rank, or those of `among` by cosine."""
    model, excluded = lexicon.model, _rows_of(lexicon, exclude)
    if among is None and excluded:
        norms = model.norms.copy()
        norms[list(excluded)] = 0
        return pool_of(lexicon, word_filter, lexicon.words, model.verified_matrix(), norms, slice(None))
    if among is None:
        if word_filter not in lexicon.pools:
            lexicon.pools = {
                word_filter: pool_of(
                    lexicon, word_filter, lexicon.words, model.verified_matrix(), model.norms, slice(None)
                )
            }
        return lexicon.pools[word_filter]
    found = {text: lexicon.match(text) for text in among}
    _refuse_documents([text for text in found if text not in lexicon], len(found))
    matches = {lexicon.label(match): match for match in found.values() if match}
    if not matches:
        raise W2VError(f"The model has none of the {len(found):,} words to rank. List its words, one on each line.")
    if missing := [text for text, match in found.items() if not match]:
        examples = ", ".join(map(quoted, missing[:10])) + (", ..." if len(missing) > 10 else "")
        warn(f"{len(missing):,} of the {len(found):,} words to rank are not in the model: {examples}")
    announce(lexicon, matches.values())
    matrix = lexicon.vectors(list(matches.values()))
    rarest = np.array([-1 if match.unseen else max(match.rows) for match in matches.values()])
    wanted = np.array([not (match.is_word and match.rows[0] in excluded) for match in matches.values()])
    word_filter = replace(word_filter, rank=word_filter.rank or "cosine")
    return pool_of(lexicon, word_filter, list(matches), matrix, row_norms(matrix) * wanted, rarest)


def _refuse_documents(others: list[str], total: int) -> None:
    """Raise if most of the texts to rank are long. `others` are those that are no words of the model."""
    long = [text for text in others if len(text.split(None, _LONGEST_TERM)) > _LONGEST_TERM or len(text) > 100]
    if len(long) > total / 2:
        docs = "`w2v.docs`"
        raise W2VError(
            f"`among=` ranks words, but {len(long):,} of its {total:,} lines are longer texts, such as "
            f"{long[0][:60]!r}. Give it one word or phrase on each line. To search texts, use {docs}."
        )


def pool_of(
    lexicon: Lexicon,
    word_filter: Filter,
    labels: Sequence[str],
    matrix: Any,
    norms: np.ndarray,
    rows: np.ndarray | slice,
) -> Candidates:
    """Return candidates that are these `rows` of the model. Row -1 is a word that was never seen."""
    model = lexicon.model
    if word_filter.min_seen and model.counts is None:
        raise W2VError(
            "These vectors have no counts for `min_seen=`. To keep to their commonest words, load them with `limit=`."
        )
    word_filter = replace(word_filter, rank=word_filter.rank or model.rank)
    seen = (
        np.append(model.seen(), 0)[rows][: len(norms)]
        if word_filter.min_seen or word_filter.rank == "reliable"
        else None
    )
    return Candidates(labels, matrix, norms, seen, word_filter)


def resolve(lexicon: Lexicon, queries: Sequence[Query], *, skip_unknown: bool = False) -> tuple[list[Asked], list[str]]:
    """Find the queries' words in the model. Return the queries in its terms, and the words that it lacks."""
    texts = dict.fromkeys(text for query in queries for text in (*query.plus, *query.minus))
    found = {text: lexicon.match(text) for text in texts}
    announce(lexicon, filter(None, found.values()))

    def resolved(query: Query) -> Asked:
        known = [(match, weight) for text, weight in query.terms if (match := found[text])]
        known = known if skip_unknown or len(known) == len(query.plus) + len(query.minus) else []
        matches, weights = [match for match, _ in known], np.array([weight for _, weight in known], np.float64)
        left_out = _inputs(lexicon, matches) | {lexicon.words[row] for row in _rows_of(lexicon, query.exclude)}
        return Asked(
            matches, (weights / (np.abs(weights).max(initial=0) or 1)).astype(np.float32), left_out, query.vector
        )

    return list(map(resolved, queries)), [text for text, match in found.items() if not match]


def require_answer(lexicon: Lexicon, asked: Asked, unknown: list[str]) -> None:
    """Raise if a query points nowhere. Otherwise, say which of its words were skipped, and which are rare."""
    if not asked.matches and asked.vector is None:
        raise unknown_error(lexicon, unknown) if unknown else W2VError("Give at least one word.")
    if unknown:
        warn_of_unknown(unknown, are_skipped=True)
    if np.linalg.norm(asked.direction(lexicon)) < _LEAST:
        raise W2VError("The query adds up to a vector of zeros, which is near nothing. Ask for other words.")
    note_rare(lexicon, asked.matches)


def rankings(lexicon: Lexicon, asked: Sequence[Asked], top: int, pool: Candidates) -> Iterator[Ranking]:
    """Rank the candidates for each query that has been resolved."""
    return in_batches(pool, lambda at: asked[at].direction(lexicon), [query.left_out for query in asked], top)


def in_batches(
    pool: Candidates, direction: Callable[[int], np.ndarray], inputs: Sequence[set[str]], top: int
) -> Iterator[Ranking]:
    """Yield a ranking for each query. One whose direction is all zeros gets an empty one."""
    top = check_top(top)

    def answer(batch: range) -> list[Ranking]:
        directions = np.array(list(map(direction, batch)), np.float32)
        found: dict[int, Ranking] = {}
        usable = [at for at, length in zip(batch, row_norms(directions), strict=True) if length >= _LEAST]
        # A search goes as deep as its longest list of words to leave out, so like is put with like.
        for _, alike in groupby(sorted(usable, key=depth), depth):
            some = list(alike)
            lists = rank(pool, directions[np.array(some) - batch.start], [inputs[at] for at in some], top)
            found |= dict(zip(some, lists, strict=True))
        return [found.get(at, []) for at in batch]

    def depth(at: int) -> int:
        return (len(inputs[at]) // 16).bit_length()

    size = max(1, _BATCH_ANSWERS // max(32, min(top, len(pool.labels))))
    batches = (range(start, min(start + size, len(inputs))) for start in range(0, len(inputs), size))
    return chain.from_iterable(map(answer, batches))


def analogy(lexicon: Lexicon, a: str, b: str, c: str, method: str, search: Search) -> Ranking:
    """Rank the words for a : b :: c : ?, by 3CosAdd or by 3CosMul."""
    if method not in ("add", "mul"):
        raise W2VError(f"Unknown method {method!r}. Choose add or mul.")
    refuse_zeros(lexicon, filter(None, map(lexicon.match, (a, b, c))))
    if method == "add":
        return next(nearest_to_one(lexicon, Query([b, c], [a]), search).rankings)
    pool, top = search.pool(lexicon), check_top(search.top)
    matches = require_matches(lexicon, [b, c, a])
    note_rare(lexicon, matches)
    vectors = unit(lexicon.vectors(matches))
    return pool.rank(CosMul(vectors[:2], vectors[2:]), [_inputs(lexicon, matches)], top)[0]


def similarity(lexicon: Lexicon, a: str, b: str) -> float:
    matches = require_matches(lexicon, [a, b])
    note_rare(lexicon, matches)
    refuse_zeros(lexicon, matches)
    first, second = unit(lexicon.vectors(matches))
    return float((first @ second).clip(-1, 1))


def odd(lexicon: Lexicon, texts: Sequence[str]) -> Ranking:
    """Return each word with its cosine to the mean of them all, the odd one first."""
    if len(texts) < 3:
        raise W2VError(f"It takes at least 3 words for one to be odd, and there are {len(texts)}.")
    matches = require_matches(lexicon, texts)
    refuse_zeros(lexicon, matches)
    vectors = unit(lexicon.vectors(matches))
    cosines = vectors @ unit(vectors.mean(axis=0, keepdims=True))[0]
    return [(texts[at], float(cosines[at])) for at in np.argsort(cosines, kind="stable")]


def rank(pool: Candidates, directions: np.ndarray, inputs: Sequence[set[str]], top: int) -> list[Ranking]:
    """Return the `top` candidates in each direction, leaving out that query's `inputs`."""
    return pool.rank(Cosine(directions), inputs, check_top(top))


def check_top(top: int) -> int:
    return whole("top", top, least=1)


def _rows_of(lexicon: Lexicon, texts: Iterable[str]) -> set[int]:
    """Return the rows of those texts that are words of the model."""
    return {match.rows[0] for match in map(lexicon.match, texts) if match and match.is_word}


def _inputs(lexicon: Lexicon, matches: list[Match]) -> set[str]:
    return {lexicon.words[row] for match in matches for row in match.rows} | set(map(lexicon.label, matches))
