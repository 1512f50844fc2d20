"""The questions about single words: what is near, what completes an analogy, and what does not belong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from w2v.errors import W2VError, warn
from w2v.formats.record import row_norms
from w2v.options import whole
from w2v.query.lexicon import Lexicon, Match, quoted
from w2v.query.ranking import Candidates, Ranking
from w2v.query.search import Cosine, CosMul, unit
from w2v.query.settings import Listing

_BATCH_ANSWERS = 1 << 20  # how many neighbours are held at once


class Query(NamedTuple):
    """The sum of the unit vectors of `plus`, less those of `minus`."""

    plus: Sequence[str]
    minus: Sequence[str] = ()


def candidates(lexicon: Lexicon, listing: Listing, among: Iterable[str] | None = None) -> Candidates:
    """The model's words by its own rank, or the user's by cosine, unless `listing` says otherwise."""
    record = lexicon.record
    if among is None:
        if listing not in lexicon.pools:
            lexicon.pools = {
                listing: pool_of(lexicon, listing, lexicon.words, record.vectors, record.norms, slice(None))
            }
        return lexicon.pools[listing]
    found = {text: lexicon.match(text) for text in among}
    matches = {lexicon.label(match): match for match in found.values() if match}
    if not matches:
        raise W2VError(f"The model has none of the {len(found):,} words to rank. List its words, one on each line.")
    if missing := [text for text, match in found.items() if not match]:
        examples = ", ".join(map(quoted, missing[:10])) + (", ..." if len(missing) > 10 else "")
        warn(f"{len(missing):,} of the {len(found):,} words to rank are not in the model: {examples}")
    lexicon.announce(matches.values())
    matrix = lexicon.vectors(list(matches.values()))
    rarest = np.array([-1 if match.unseen else max(match.rows) for match in matches.values()])
    listing = replace(listing, rank=listing.rank or "cosine")
    return pool_of(lexicon, listing, list(matches), matrix, row_norms(matrix), rarest)


def pool_of(
    lexicon: Lexicon,
    listing: Listing,
    labels: Sequence[str],
    matrix: np.ndarray,
    norms: np.ndarray,
    rows: np.ndarray | slice,
) -> Candidates:
    """Candidates that are these `rows` of the model. Row -1 is a word that was never seen."""
    record = lexicon.record
    if listing.min_seen and record.counts is None:
        raise W2VError("These vectors have no counts for --min-seen. To keep to their commonest words, use --limit.")
    listing = replace(listing, rank=listing.rank or record.rank)
    seen = np.append(record.seen(), 0)[rows][: len(norms)] if listing.min_seen or listing.rank == "reliable" else None
    return Candidates(labels, matrix, norms, seen, listing)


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
    vectors = unit(lexicon.vectors(matches))
    return pool.rank(CosMul(vectors[:2], vectors[2:]), [_inputs(lexicon, matches)], top)[0]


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
    return pool.rank(Cosine(directions), inputs, check_top(top))


def check_top(top: int) -> int:
    return whole("top", top, least=1)


def _direction(lexicon: Lexicon, matches: list[Match], positives: int) -> np.ndarray:
    vectors = unit(lexicon.vectors(matches))
    return vectors[:positives].sum(axis=0) - vectors[positives:].sum(axis=0)


def _inputs(lexicon: Lexicon, matches: list[Match]) -> set[str]:
    return {lexicon.words[row] for match in matches for row in match.rows} | set(map(lexicon.label, matches))
