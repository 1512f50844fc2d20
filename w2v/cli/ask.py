"""similar, analogy, similarity, odd and vector."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from w2v.cli.flags import with_flags
from w2v.cli.model_options import Encoding, Json, Limit, Model, Top, open_lexicon
from w2v.cli.output import print_json, print_table, print_tsv, safe
from w2v.errors import W2VError
from w2v.query.settings import Listing

if TYPE_CHECKING:
    from w2v.query.lexicon import Lexicon
    from w2v.query.neighbours import Query
    from w2v.query.ranking import Ranking

Among = Annotated[str | None, Option(metavar="FILE", help="Rank only the words in this file, one on each line.")]
Words = Annotated[list[str], Argument(metavar="WORD", show_default=False)]


@with_flags
def similar(
    *,
    words: Annotated[list[str] | None, Argument(metavar="WORD", help="Several words are added up.")] = None,
    minus: Annotated[list[str] | None, Option(metavar="WORD", help="Subtract this word. May be repeated.")] = None,
    top: Top = 10,
    listing: Listing,
    among: Among = None,
    batch: Annotated[
        str | None, Option(metavar="FILE", help="Answer each line of this file (- for standard input), as TSV.")
    ] = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Show the words nearest to a word, or to a sum of words.

    The count says how often the corpus had each word. A rare word's place is less sure, so most models list one
    only if it is clearly near: see --rank.

    \b
      w2v similar king
      w2v similar king woman --minus man
      w2v similar --batch words.txt > neighbours.tsv
    """
    from w2v.query.expression import from_terms, parse
    from w2v.query.neighbours import Query

    if bool(words) == (batch is not None):
        raise BadParameter("give either words or --batch FILE.")
    if [batch, among, model].count("-") > 1:
        raise BadParameter("only one file can be standard input.")
    lexicon, listed = open_lexicon(model, limit, encoding), _read_list(among, encoding)
    if (lines := _read_list(batch, encoding)) is not None:
        _answer_batch(lexicon, lines, minus or [], top, listing, listed, json)
    elif words:
        query = parse(words[0], lexicon) if len(words) == 1 else from_terms(words)  # a sum may be quoted whole
        show_similar(lexicon, Query(query.plus, [*query.minus, *(minus or [])]), top, listing, json, among=listed)


@with_flags
def analogy(
    *,
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    c: Annotated[str, Argument(metavar="C")],
    method: Annotated[str, Option(metavar="add|mul", help="Rank by 3CosAdd or by 3CosMul.")] = "add",
    top: Top = 10,
    listing: Listing,
    among: Among = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Complete an analogy: A is to B as C is to what?

    \b
      w2v analogy man king woman     (king - man + woman)
    """
    show_analogy(
        open_lexicon(model, limit, encoding),
        a,
        b,
        c,
        top,
        listing,
        json,
        method=method,
        among=_read_list(among, encoding),
    )


def similarity(
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Print the cosine of two words, from -1 to 1."""
    from w2v.query import neighbours

    lexicon = open_lexicon(model, limit, encoding)
    cosine = neighbours.similarity(lexicon, a, b)
    if json:
        print_json({"a": a, "b": b, **_read_as(lexicon, [a, b]), "cosine": round(cosine, 6)})
    else:
        print(f"{cosine:.4f}")


def odd(words: Words, model: Model = None, limit: Limit = None, encoding: Encoding = None, json: Json = False) -> None:
    """Find the word that fits the others least."""
    from w2v.query import neighbours

    lexicon = open_lexicon(model, limit, encoding)
    ranking = neighbours.odd(lexicon, words)
    if json:
        listed = [{"word": word, "cosine": round(cosine, 6)} for word, cosine in ranking]
        print_json({"odd": ranking[0][0], **_read_as(lexicon, words), "words": listed})
    else:
        print(safe(ranking[0][0]), end="\n\n")
        print_table(["word", "cosine with the mean"], ranking)


def vector(
    words: Words, model: Model = None, limit: Limit = None, encoding: Encoding = None, json: Json = False
) -> None:
    """Print each word and its numbers, separated by tabs."""
    lexicon = open_lexicon(model, limit, encoding)
    matrix = lexicon.vectors(lexicon.require(words))
    rows = [[float(str(value)) for value in row] for row in matrix]  # float32's own digits, and no more
    if json:
        listed = [{"word": word, "vector": row} for word, row in zip(words, rows, strict=True)]
        print_json({**_read_as(lexicon, words), "vectors": listed})
    else:
        print_tsv([word, *row] for word, row in zip(words, rows, strict=True))


def show_similar(
    lexicon: "Lexicon", query: "Query", top: int, listing: Listing, json: bool, *, among: list[str] | None = None
) -> None:
    from w2v.query import neighbours
    from w2v.query.expression import spell

    found = _described(
        lexicon, neighbours.similar(lexicon, query, top, neighbours.candidates(lexicon, listing, among)), "cosine"
    )
    asked = [*query.plus, *query.minus]
    if json:
        print_json({"query": spell(query), **_read_as(lexicon, asked), "neighbours": found})
    else:
        if len(asked) > 1:
            print(safe(spell(query)))
        _print_ranking(lexicon, found, "cosine")


def show_analogy(
    lexicon: "Lexicon",
    a: str,
    b: str,
    c: str,
    top: int,
    listing: Listing,
    json: bool,
    *,
    method: str = "add",
    among: list[str] | None = None,
) -> None:
    from w2v.query import neighbours

    pool = neighbours.candidates(lexicon, listing, among)
    found = _described(lexicon, neighbours.analogy(lexicon, a, b, c, top, method, pool), "score")
    reading = f"{a} : {b} :: {c} : ?"
    if json:
        print_json({"query": reading, **_read_as(lexicon, [a, b, c]), "method": method, "answers": found})
    else:
        print(safe(reading))
        _print_ranking(lexicon, found, "cosine" if method == "add" else "score")


def _answer_batch(
    lexicon: "Lexicon",
    lines: list[str],
    minus: list[str],
    top: int,
    listing: Listing,
    among: list[str] | None,
    json: bool,
) -> None:
    """Unknown words are reported at the end, when all the other lines have their answers."""
    from w2v.query.expression import parse
    from w2v.query.neighbours import Query, candidates, similar_batch

    lexicon.require(minus)
    queries = [Query(query.plus, [*query.minus, *minus]) for query in (parse(line, lexicon) for line in lines)]
    rankings, unknown = similar_batch(lexicon, queries, top, candidates(lexicon, listing, among))
    answers = ((line, _described(lexicon, ranking, "cosine")) for line, ranking in zip(lines, rankings, strict=True))
    if json:
        results = [{"query": line, "neighbours": found} for line, found in answers]
        terms = dict.fromkeys(term for query in queries for term in (*query.plus, *query.minus))
        print_json({"results": results, "unknown": unknown, **_composed(lexicon, terms)})
    else:
        print_tsv([["query", "rank", "word", "cosine", "count"]])
        for line, found in answers:
            print_tsv([line, rank, *entry.values()] for rank, entry in enumerate(found, 1))
    if unknown:
        raise lexicon.unknown(unknown)


def _read_list(path: str | None, encoding: str | None) -> list[str] | None:
    if path is None:
        return None
    from w2v.files.decoding import read_lines
    from w2v.files.paths import display_name

    lines = [line for line in map(str.strip, read_lines(path, encoding=encoding, unless_utf8=True)) if line]
    if not lines:
        raise W2VError(f"{display_name(path)} is empty. Write one word on each line.")
    return lines


def _read_as(lexicon: "Lexicon", words: Iterable[str]) -> dict[str, Any]:
    read_as = {word: lexicon.resolve(word) for word in words}
    return {"read_as": read_as, **_composed(lexicon, read_as)}


def _composed(lexicon: "Lexicon", words: Iterable[str]) -> dict[str, list[str]]:
    if not lexicon.record.subwords:
        return {}
    return {"composed": [word for word in words if (match := lexicon.match(word)) and match.unseen]}


def _described(lexicon: "Lexicon", ranking: "Ranking", score: str) -> list[dict[str, Any]]:
    return [{"word": word, score: round(value, 6), "count": lexicon.count(word)} for word, value in ranking]


def _print_ranking(lexicon: "Lexicon", found: list[dict[str, Any]], score: str) -> None:
    header = ["word", score] if lexicon.record.counts is None else ["word", score, "count"]
    print_table(header, ([*entry.values()][: len(header)] for entry in found))
