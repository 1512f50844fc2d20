"""Words on a line between two poles, such as she and he."""

from collections.abc import Sequence

from w2v.errors import W2VError
from w2v.query import nearest as neighbours
from w2v.query.lexicon import Lexicon
from w2v.query.nearest import Search
from w2v.query.search import unit
from w2v.query.stability import spreads
from w2v.results import Placed


def axis(
    lexicon: Lexicon, words: Sequence[str], plus: Sequence[str], minus: Sequence[str], search: Search
) -> list[Placed]:
    """Each word's cosine with the mean of `plus` less that of `minus`, highest first. Without words, both extremes."""
    if not plus or not minus:
        raise W2VError("An axis needs a word at each end. Give both `plus=` and `minus=`, such as she and he.")
    weights = [1 / len(plus)] * len(plus) + [-1 / len(minus)] * len(minus)
    asked = neighbours.ask(lexicon, neighbours.Query([*plus, *minus], weights=weights))
    if words:
        matches = lexicon.require(dict.fromkeys(words))
        scores = unit(lexicon.vectors(matches)) @ unit(asked.direction(lexicon)[None])[0]
        placed = dict(zip(map(lexicon.label, matches), scores.clip(-1, 1).tolist(), strict=True))
    else:
        ends = [asked, asked._replace(weights=-asked.weights)]
        high, low = neighbours.answers(lexicon, ends, search.top, search.pool(lexicon))
        placed = dict(high) | {word: -score for word, score in low}
    order = sorted(placed, key=lambda word: -placed[word])
    deviations = spreads(lexicon, asked, order) or [None] * len(order)
    return [
        {"word": word, "score": placed[word], "count": lexicon.count(word), "spread": spread}
        for word, spread in zip(order, deviations, strict=True)
    ]
