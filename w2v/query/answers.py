"""This module adds to a ranking what the commands show beside it: each word's count, and its spread over the runs."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2v.errors import W2VError, W2VWarning
from w2v.model.matrices import unit
from w2v.query.expression import Query, parse
from w2v.query.lexicon import Lexicon, Match
from w2v.query.messages import require_matches, unknown_error, warn_of_unknown
from w2v.query.nearest import Asked, Nearest, Search, nearest, rankings, require_answer, resolve
from w2v.query.options import NEAREST, Filter
from w2v.query.ranking import Candidates, Ranking
from w2v.results import Answer, Neighbour, PairStability, Placed


def with_facts(lexicon: Lexicon, found: Nearest, search: Search) -> Iterator[list[Neighbour]]:
    """Yield each query's neighbours.

    If the model has runs, each has its spread, and the number of runs that list it.
    """
    of_runs = []
    if lexicon.runs:
        nothing = Asked([], np.zeros(0, np.float32), set())  # a run has no subwords
        seen = [query if _is_seen(query.matches) else nothing for query in found.asked]
        of_runs = [rankings(run, seen, search.top, _pool_of_run(lexicon, run, search)) for run in lexicon.runs]
    return (_neighbours(lexicon, *answered) for answered in zip(found.asked, found.rankings, *of_runs, strict=True))


def answer_lines(
    lexicon: Lexicon, lines: Sequence[str], minus: Sequence[str], search: Search, *, skip_unknown: bool
) -> Iterator[Answer]:
    """Yield the answer to each line, which is a word or a sum. Unknown words are reported after the last answer."""
    require_matches(lexicon, minus)
    has_baskets = skip_unknown and ord(" ") not in lexicon.words.data  # or a space may be part of an id
    queries = []
    for line in lines:
        query = parse(line, lexicon)
        queries.append(Query(_basket(query.plus, lexicon) if has_baskets else query.plus, [*query.minus, *minus]))
    found = nearest(lexicon, queries, search, skip_unknown=skip_unknown)
    lists, unknown, missing = with_facts(lexicon, found, search), found.unknown, set(found.unknown)

    def answers() -> Iterator[Answer]:
        for line, query, neighbours in zip(lines, queries, lists, strict=True):
            terms = list(dict.fromkeys([*query.plus, *query.minus]))
            lacking = [term for term in terms if term in missing]
            yield Answer(query=line, neighbours=neighbours, unknown=lacking, composed=lexicon.composed_among(terms))
        if unknown and not skip_unknown:
            raise unknown_error(lexicon, unknown)
        if unknown:
            warn_of_unknown(unknown, are_skipped=True)

    return answers()


def _basket(terms: Sequence[str], lexicon: Lexicon) -> list[str]:
    """Split at its spaces each term that the model lacks, since a line may list items of which some are unknown."""
    return [item for term in terms for item in ([term] if lexicon.match(term) else term.split())]


def axis(
    lexicon: Lexicon, words: Sequence[str], plus: Sequence[str], minus: Sequence[str], search: Search
) -> list[Placed]:
    """Place words by their cosine with the mean of `plus` less that of `minus`. Without words, list both extremes."""
    if not plus or not minus:
        raise W2VError("An axis needs a word at each end. Give both `plus=` and `minus=`, such as she and he.")
    weights = [1 / len(plus)] * len(plus) + [-1 / len(minus)] * len(minus)
    (asked,), unknown = resolve(lexicon, [Query([*plus, *minus], weights=weights)])
    require_answer(lexicon, asked, unknown)
    if words:
        matches = require_matches(lexicon, dict.fromkeys(words))
        scores = unit(lexicon.vectors(matches)) @ unit(asked.direction(lexicon)[None])[0]
        placed = dict(zip(map(lexicon.label, matches), scores.clip(-1, 1).tolist(), strict=True))
    else:
        ends = [asked, asked._replace(weights=-asked.weights)]
        high, low = rankings(lexicon, ends, search.top, search.pool(lexicon))
        placed = dict(high) | {word: -score for word, score in low}
    order = sorted(placed, key=lambda word: -placed[word])
    deviations = spreads(lexicon, asked, order) or [None] * len(order)
    return [
        {"word": word, "score": placed[word], "count": lexicon.count(word), "spread": spread}
        for word, spread in zip(order, deviations, strict=True)
    ]


def require_runs(lexicon: Lexicon) -> None:
    """Raise unless the model is the mean of several runs."""
    if not lexicon.runs:
        raise W2VError("This model is of one run, so nothing can be said of its spread. Train with `runs=5`.")


def _neighbours(lexicon: Lexicon, query: Asked, ranking: Ranking, *of_runs: Ranking) -> list[Neighbour]:
    found = [Neighbour(word=word, cosine=cosine, count=lexicon.count(word)) for word, cosine in ranking]
    lists = [dict(of_run) for of_run in of_runs]
    for entry, spread in zip(found, spreads(lexicon, query, [word for word, _ in ranking]), strict=False):
        entry["spread"] = spread
        entry["in_runs"] = None if spread is None else sum(entry["word"] in listed for listed in lists)
    return found


def pair_stability(lexicon: Lexicon, a: str, b: str) -> PairStability:
    """Return the spread of their cosine, and in how many runs `b` is among the nearest of `a`."""
    with warnings.catch_warnings(action="ignore", category=W2VWarning):  # they come with the cosine itself
        require_matches(lexicon, [a, b])
        (asked,), _ = resolve(lexicon, [Query([a])])
    (spread,) = spreads(lexicon, asked, [b])
    if spread is None or len(words := lexicon.resolve(b)) > 1:
        return {"spread": spread, "in_runs": None}
    search = Search(NEAREST, Filter())
    lists = (next(rankings(run, [asked], NEAREST, search.pool(run))) for run in lexicon.runs)
    return {"spread": spread, "in_runs": sum(words[0] in dict(ranking) for ranking in lists)}


def spreads(lexicon: Lexicon, asked: Asked, words: Sequence[str]) -> list[float | None]:
    """Return the standard deviation of each word's cosine with the query over the runs, or None for a composed word."""
    if not lexicon.runs or not words:
        return []
    seen = {
        at: match for at, match in enumerate(map(lexicon.match, words)) if match and _is_seen([match, *asked.matches])
    }
    if not seen:
        return [None] * len(words)
    matches = [*asked.matches, *seen.values()]
    runs: Any = lexicon.model.runs
    vectors = runs[:, [match.rows[0] for match in matches]].astype(np.float32)  # (runs, matches, dim)
    for at, match in enumerate(matches):
        if not match.is_word:
            vectors[:, at] = np.average(runs[:, match.rows].astype(np.float32), axis=1, weights=match.weights)
    vectors = unit(vectors.reshape(-1, vectors.shape[2])).reshape(vectors.shape)
    directions = unit(asked.weights @ vectors[:, : len(asked.matches)])
    cosines = (vectors[:, len(asked.matches) :] @ directions[:, :, None])[:, :, 0]
    deviations = dict(zip(seen, np.std(cosines, axis=0, ddof=1).tolist(), strict=True))
    return list(map(deviations.get, range(len(words))))


def _is_seen(matches: Sequence[Match]) -> bool:
    return not any(match.unseen for match in matches)


def _pool_of_run(lexicon: Lexicon, run: Lexicon, search: Search) -> Candidates:
    """Return one run's candidates, without announcing the words to rank a second time."""
    among = search.among and [words[0] for text in search.among if len(words := lexicon.resolve(text)) == 1]
    return search._replace(among=among or (search.among and [lexicon.words[0]])).pool(run)
