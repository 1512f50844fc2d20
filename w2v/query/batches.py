"""Many queries at once, each a line as it would be typed: a word, or a sum such as `king - man + woman`."""

from collections.abc import Iterator, Sequence

from w2v.query import nearest as neighbours
from w2v.query.expression import Query, parse
from w2v.query.lexicon import Lexicon
from w2v.query.nearest import Search
from w2v.query.stability import judged
from w2v.results import Answer


def answer_lines(
    lexicon: Lexicon, lines: Sequence[str], minus: Sequence[str], search: Search, *, skip_unknown: bool
) -> Iterator[Answer]:
    """Unknown words are reported at the end, when all the other lines have their answers."""
    lexicon.require(minus)
    has_baskets = skip_unknown and ord(" ") not in lexicon.words.data  # or a space may be part of an id
    queries = []
    for line in lines:
        query = parse(line, lexicon)
        queries.append(Query(_basket(query.plus, lexicon) if has_baskets else query.plus, [*query.minus, *minus]))
    asked, unknown = neighbours.ask_all(lexicon, queries, skip_unknown=skip_unknown)
    lists, missing = judged(lexicon, asked, search), set(unknown)

    def answers() -> Iterator[Answer]:
        for line, query, found in zip(lines, queries, lists, strict=True):
            terms = list(dict.fromkeys([*query.plus, *query.minus]))
            lacking = [term for term in terms if term in missing]
            yield Answer(query=line, neighbours=found, unknown=lacking, composed=lexicon.composed_among(terms))
        if unknown and not skip_unknown:
            raise lexicon.unknown(unknown)
        if unknown:
            neighbours.warn_of_skipped(unknown)

    return answers()


def _basket(terms: Sequence[str], lexicon: Lexicon) -> list[str]:
    """A line may have items with only spaces between them, of which some are unknown."""
    return [item for term in terms for item in ([term] if lexicon.match(term) else term.split())]
