"""How far an answer depends on the seed: what each run of a model that was trained several times would say."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from w2v.errors import W2VWarning
from w2v.query import nearest as neighbours
from w2v.query.expression import Query
from w2v.query.lexicon import Lexicon, Match
from w2v.query.nearest import Asked, Search
from w2v.query.options import NEAREST, Filter
from w2v.query.ranking import Candidates, Ranking
from w2v.query.search import unit
from w2v.results import Neighbour, PairStability


def judged(lexicon: Lexicon, asked: Sequence[Asked], search: Search) -> Iterator[list[Neighbour]]:
    """Each query's answers. If the model has runs, each has its spread, and the number of runs that list it too."""
    rankings = neighbours.answers(lexicon, asked, search.top, search.pool(lexicon))
    of_runs = []
    if lexicon.runs:
        nothing = Asked([], np.zeros(0, np.float32), set())  # a run has no subwords
        seen = [query if _is_seen(query.matches) else nothing for query in asked]
        of_runs = [
            neighbours.answers(run, seen, search.top, _pool_of_run(lexicon, run, search)) for run in lexicon.runs
        ]
    return (_with_facts(lexicon, *answered) for answered in zip(asked, rankings, *of_runs, strict=True))


def _with_facts(lexicon: Lexicon, query: Asked, ranking: Ranking, *of_runs: Ranking) -> list[Neighbour]:
    found = [Neighbour(word=word, cosine=cosine, count=lexicon.count(word)) for word, cosine in ranking]
    lists = [dict(of_run) for of_run in of_runs]
    for entry, spread in zip(found, spreads(lexicon, query, [word for word, _ in ranking]), strict=False):
        entry["spread"] = spread
        entry["in_runs"] = None if spread is None else sum(entry["word"] in listed for listed in lists)
    return found


def of_pair(lexicon: Lexicon, a: str, b: str) -> PairStability:
    """The spread of their cosine, and in how many runs `b` is among the nearest of `a`."""
    with warnings.catch_warnings(action="ignore", category=W2VWarning):  # they come with the cosine itself
        lexicon.require([a, b])
        (asked,), _ = neighbours.ask_all(lexicon, [Query([a])])
    (spread,) = spreads(lexicon, asked, [b])
    if spread is None or len(words := lexicon.resolve(b)) > 1:
        return {"spread": spread, "in_runs": None}
    search = Search(NEAREST, Filter())
    rankings = (next(neighbours.answers(run, [asked], NEAREST, search.pool(run))) for run in lexicon.runs)
    return {"spread": spread, "in_runs": sum(words[0] in dict(ranking) for ranking in rankings)}


def spreads(lexicon: Lexicon, asked: Asked, words: Sequence[str]) -> list[float | None]:
    """The standard deviation of each word's cosine with the query. None for what no run has a vector of its own for."""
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
    """The words to rank were announced for the model itself."""
    among = search.among and [words[0] for text in search.among if len(words := lexicon.resolve(text)) == 1]
    return search._replace(among=among or (search.among and [lexicon.words[0]])).pool(run)
