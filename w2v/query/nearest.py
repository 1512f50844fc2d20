"""The questions about single words: what is near, what completes an analogy, and what does not belong."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import W2VError, warn
from w2v.model.matrices import row_norms
from w2v.query.expression import Query
from w2v.query.lexicon import Lexicon, Match, quoted
from w2v.query.options import Filter
from w2v.query.ranking import Candidates, Ranking
from w2v.query.search import Cosine, CosMul, unit
from w2v.support.options import whole

_BATCH_ANSWERS = 1 << 20  # how many neighbours are held at once
_LONGEST_TERM = 5  # words
_LEAST = 1e-5  # the length of a direction that is more than rounding


class Asked(NamedTuple):
    """A query in the model's terms. With no matches, it has no answers."""

    matches: list[Match]
    weights: np.ndarray
    left_out: set[str]

    def direction(self, lexicon: Lexicon) -> np.ndarray:
        return self.weights @ unit(lexicon.vectors(self.matches))


def candidates(
    lexicon: Lexicon, listing: Filter, among: Iterable[str] | None = None, exclude: Iterable[str] = ()
) -> Candidates:
    """The model's words by its own rank, or the user's by cosine, unless `listing` says otherwise."""
    model, excluded = lexicon.model, _rows_of(lexicon, exclude)
    if among is None and excluded:
        norms = model.norms.copy()
        norms[list(excluded)] = 0
        return pool_of(lexicon, listing, lexicon.words, model.verified_matrix(), norms, slice(None))
    if among is None:
        if listing not in lexicon.pools:
            lexicon.pools = {
                listing: pool_of(lexicon, listing, lexicon.words, model.verified_matrix(), model.norms, slice(None))
            }
        return lexicon.pools[listing]
    found = {text: lexicon.match(text) for text in among}
    _refuse_documents([text for text in found if text not in lexicon], len(found))
    matches = {lexicon.label(match): match for match in found.values() if match}
    if not matches:
        raise W2VError(f"The model has none of the {len(found):,} words to rank. List its words, one on each line.")
    if missing := [text for text, match in found.items() if not match]:
        examples = ", ".join(map(quoted, missing[:10])) + (", ..." if len(missing) > 10 else "")
        warn(f"{len(missing):,} of the {len(found):,} words to rank are not in the model: {examples}")
    lexicon.announce(matches.values())
    matrix = lexicon.vectors(list(matches.values()))
    rarest = np.array([-1 if match.unseen else max(match.rows) for match in matches.values()])
    wanted = np.array([not (match.is_word and match.rows[0] in excluded) for match in matches.values()])
    listing = replace(listing, rank=listing.rank or "cosine")
    return pool_of(lexicon, listing, list(matches), matrix, row_norms(matrix) * wanted, rarest)


def _refuse_documents(others: list[str], total: int) -> None:
    """`others` are the texts to rank that are no words of the model."""
    long = [text for text in others if len(text.split(None, _LONGEST_TERM)) > _LONGEST_TERM or len(text) > 100]
    if len(long) > total / 2:
        docs = "`w2v.docs`"
        raise W2VError(
            f"`among=` ranks words, but {len(long):,} of its {total:,} lines are longer texts, such as "
            f"{long[0][:60]!r}. Give it one word or phrase on each line. To search texts, use {docs}."
        )


def pool_of(
    lexicon: Lexicon,
    listing: Filter,
    labels: Sequence[str],
    matrix: Any,
    norms: np.ndarray,
    rows: np.ndarray | slice,
) -> Candidates:
    """Candidates that are these `rows` of the model. Row -1 is a word that was never seen."""
    model = lexicon.model
    if listing.min_seen and model.counts is None:
        raise W2VError(
            "These vectors have no counts for `min_seen=`. To keep to their commonest words, load them with `limit=`."
        )
    listing = replace(listing, rank=listing.rank or model.rank)
    seen = np.append(model.seen(), 0)[rows][: len(norms)] if listing.min_seen or listing.rank == "reliable" else None
    return Candidates(labels, matrix, norms, seen, listing)


def ask(lexicon: Lexicon, query: Query, *, skip_unknown: bool = False) -> Asked:
    """One query, which must have an answer."""
    if not query.terms:
        raise W2VError("Give at least one word.")
    (asked,), unknown = ask_all(lexicon, [query], skip_unknown=skip_unknown)
    if not asked.matches:
        raise lexicon.unknown(unknown)
    if unknown:
        warn_of_skipped(unknown)
    if np.linalg.norm(asked.direction(lexicon)) < _LEAST:
        raise W2VError("The query adds up to a vector of zeros, which is near nothing. Ask for other words.")
    lexicon.note_rare(asked.matches)
    return asked


def ask_all(lexicon: Lexicon, queries: Sequence[Query], *, skip_unknown: bool = False) -> tuple[list[Asked], list[str]]:
    """And the unknown words. One of those empties its query, unless they are to be skipped."""
    found = {
        text: lexicon.match(text) for text in dict.fromkeys(t for query in queries for t in (*query.plus, *query.minus))
    }
    lexicon.announce(filter(None, found.values()))

    def resolved(query: Query) -> Asked:
        known = [(match, weight) for text, weight in query.terms if (match := found[text])]
        known = known if skip_unknown or len(known) == len(query.plus) + len(query.minus) else []
        matches, weights = [match for match, _ in known], np.array([weight for _, weight in known], np.float64)
        left_out = _inputs(lexicon, matches) | {lexicon.words[row] for row in _rows_of(lexicon, query.exclude)}
        return Asked(matches, (weights / (np.abs(weights).max(initial=0) or 1)).astype(np.float32), left_out)

    return list(map(resolved, queries)), [text for text, match in found.items() if not match]


def warn_of_skipped(unknown: list[str]) -> None:
    warn(f"Skipped {len(unknown):,} word(s) that are not in the model, such as {quoted(unknown[0])}.")


def similar(lexicon: Lexicon, query: Query, top: int, pool: Candidates) -> Ranking:
    return next(answers(lexicon, [ask(lexicon, query)], top, pool))


def answers(lexicon: Lexicon, asked: Sequence[Asked], top: int, pool: Candidates) -> Iterator[Ranking]:
    return in_batches(pool, lambda at: asked[at].direction(lexicon), [query.left_out for query in asked], top)


def in_batches(
    pool: Candidates, direction: Callable[[int], np.ndarray], inputs: Sequence[set[str]], top: int
) -> Iterator[Ranking]:
    """A ranking for each query. One whose direction is all zeros gets an empty one."""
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


def near_vectors(
    lexicon: Lexicon, matrix: np.ndarray, exclude: Sequence[Iterable[str]], top: int, pool: Candidates
) -> Iterator[Ranking]:
    if matrix.shape[1:] != (lexicon.model.dim,) or not np.isfinite(matrix).all():
        raise W2VError(f"A query vector must have {lexicon.model.dim} finite numbers, and not only zeros.")
    inputs = [{lexicon.words[row] for row in _rows_of(lexicon, words)} for words in exclude]
    return in_batches(pool, lambda at: matrix[at] / (np.abs(matrix[at]).max() or 1), inputs, top)


def analogy(lexicon: Lexicon, a: str, b: str, c: str, top: int, method: str, pool: Candidates) -> Ranking:
    if method not in ("add", "mul"):
        raise W2VError(f"Unknown method {method!r}. Choose add or mul.")
    lexicon.refuse_zeros(filter(None, map(lexicon.match, (a, b, c))))
    if method == "add":
        return similar(lexicon, Query([b, c], [a]), top, pool)
    top = check_top(top)
    matches = lexicon.require([b, c, a])
    lexicon.note_rare(matches)
    vectors = unit(lexicon.vectors(matches))
    return pool.rank(CosMul(vectors[:2], vectors[2:]), [_inputs(lexicon, matches)], top)[0]


def similarity(lexicon: Lexicon, a: str, b: str) -> float:
    matches = lexicon.require([a, b])
    lexicon.note_rare(matches)
    lexicon.refuse_zeros(matches)
    first, second = unit(lexicon.vectors(matches))
    return float((first @ second).clip(-1, 1))


def odd(lexicon: Lexicon, texts: Sequence[str]) -> Ranking:
    """Each word with its cosine to the mean of them all, the odd one first."""
    if len(texts) < 3:
        raise W2VError(f"It takes at least 3 words for one to be odd, and there are {len(texts)}.")
    matches = lexicon.require(texts)
    lexicon.refuse_zeros(matches)
    vectors = unit(lexicon.vectors(matches))
    cosines = vectors @ unit(vectors.mean(axis=0, keepdims=True))[0]
    return [(texts[at], float(cosines[at])) for at in np.argsort(cosines, kind="stable")]


def rank(pool: Candidates, directions: np.ndarray, inputs: Sequence[set[str]], top: int) -> list[Ranking]:
    """The `top` candidates in each direction, leaving out that query's `inputs`."""
    return pool.rank(Cosine(directions), inputs, check_top(top))


def check_top(top: int) -> int:
    return whole("top", top, least=1)


def _rows_of(lexicon: Lexicon, texts: Iterable[str]) -> set[int]:
    """Words that the model lacks need no leaving out."""
    return {match.rows[0] for match in map(lexicon.match, texts) if match and match.is_word}


def _inputs(lexicon: Lexicon, matches: list[Match]) -> set[str]:
    return {lexicon.words[row] for match in matches for row in match.rows} | set(map(lexicon.label, matches))


class Search(NamedTuple):
    """Which words may be answers, and how many are wanted."""

    top: int
    listing: Filter
    among: Sequence[str] | None = None
    exclude: Sequence[str] = ()

    def pool(self, lexicon: Lexicon) -> Candidates:
        return candidates(lexicon, self.listing, self.among, self.exclude)
