"""These commands ask about words: `w2v similar`, `analogy`, `similarity`, `axis`, `odd` and `vector`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Context, Option

from w2v.cli.files import open_model, read_list
from w2v.cli.flags import Encoding, Json, Limit, Model, Top, warn_of_unused, with_flags
from w2v.cli.output import note, print_json, print_table, print_tsv, safe
from w2v.errors import W2VError
from w2v.query.options import NEAREST, TRUSTED, Filter

if TYPE_CHECKING:
    from w2v.query.expression import Query
    from w2v.results import Answer
    from w2v.vectors import Vectors

_SPREAD_CAVEAT = "The spread is over seeds. It does not cover the choice of texts."
Entries = Sequence[Mapping[str, Any]]

Among = Annotated[str | None, Option(metavar="FILE", help="Rank only the words in this file, one on each line.")]
Exclude = Annotated[list[str] | None, Option(metavar="WORD", help="Never answer with this word. May be repeated.")]
ExcludeFrom = Annotated[str | None, Option(metavar="FILE", help="Never answer with a word of this file.")]
Words = Annotated[list[str], Argument(metavar="WORD", show_default=False)]


@with_flags(Filter)
def similar(
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="WORD", help="Several words are added up.")] = None,
    minus: Annotated[list[str] | None, Option(metavar="WORD", help="Subtract this word. May be repeated.")] = None,
    top: Top = 10,
    among: Among = None,
    exclude: Exclude = None,
    exclude_from: ExcludeFrom = None,
    batch: Annotated[
        str | None, Option(metavar="FILE", help="Answer each line of this file (- for standard input), as TSV.")
    ] = None,
    all_: Annotated[bool, Option("--all", help="Answer every word of the model, as TSV.")] = False,
    weights: Annotated[str | None, Option(metavar="N,N", help="A weight for each word that is added.")] = None,
    skip_unknown: Annotated[bool, Option("--skip-unknown", help="Answer from the words that the model has.")] = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
    **filters: Any,
) -> None:
    """Show the words nearest to a word, or to a sum of words.

    The count says how often the corpus had each word. A rare word's place is less sure, so most models list one
    only if it is clearly near: see --rank. A model that was trained with --runs also gives the spread of each cosine,
    and the number of runs that list the word.

    \b
      w2v similar king
      w2v similar king woman --minus man
      w2v similar --batch words.txt > neighbours.tsv
    """
    from w2v.query.expression import from_terms, parse

    if bool(words) + (batch is not None) + all_ != 1:
        raise BadParameter("give either words or --batch FILE, or --all.")
    if weights is not None and not words:
        raise BadParameter("--weights is for words on the command line.")
    if [batch, among, exclude_from, model].count("-") > 1:
        raise BadParameter("only one file can be standard input.")
    if all_:
        warn_of_unused(ctx, "skip_unknown", where="with --all")
    # --encoding is for the lists of words. Only if there are none is it for the model.
    vectors = open_model(model, limit, None if batch or among or exclude_from else encoding)
    minus = minus or []
    options = {"top": top, **filters, **_candidates(among, exclude, exclude_from, encoding)}
    if words:
        query = parse(words[0], vectors) if len(words) == 1 else from_terms(words)  # a sum may be quoted whole
        query = query._replace(minus=[*query.minus, *minus])
        show_similar(vectors, query, json, weights=_parse_weights(weights), skip_unknown=skip_unknown, **options)
    else:
        lines = read_list(batch, encoding) or vectors.words
        _show_batch(vectors, vectors.neighbours_batch(lines, minus=minus, skip_unknown=skip_unknown, **options), json)


@with_flags(Filter)
def analogy(
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    c: Annotated[str, Argument(metavar="C")],
    method: Annotated[str, Option(metavar="add|mul", help="Rank by 3CosAdd (add) or by 3CosMul (mul).")] = "add",
    top: Top = 10,
    among: Among = None,
    exclude: Exclude = None,
    exclude_from: ExcludeFrom = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
    **filters: Any,
) -> None:
    """Complete an analogy: A is to B as C is to what?

    \b
      w2v analogy man king woman     (king - man + woman)
    """
    vectors = open_model(model, limit, None if among or exclude_from else encoding)
    options = {"top": top, **filters, **_candidates(among, exclude, exclude_from, encoding)}
    show_analogy(vectors, a, b, c, json, method=method, **options)


def similarity(
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Print the cosine of two words, from -1 to 1.

    A model that was trained with --runs also gives its spread.

    \b
      w2v similarity cat dog
    """
    vectors = open_model(model, limit, encoding)
    cosine = vectors.similarity(a, b)
    (facts,) = _rounded([{"cosine": cosine, **(vectors.pair_stability(a, b) if vectors.runs else {})}])
    if json:
        print_json({"a": a, "b": b, **vectors.read_as(a, b), **_runs_key(vectors), **facts})
        return
    print(f"{cosine:.4f}")
    if facts.get("spread") is not None and not _any_is_rare(vectors, [a, b]):
        print(f"Its spread over {len(vectors.runs)} runs is {facts['spread']:.4f}.")
        if facts["in_runs"] is not None:
            print(f"In {facts['in_runs']} of them, {safe(b)} is among the {NEAREST} nearest to {safe(a)}.")
        note(_SPREAD_CAVEAT)


@with_flags(Filter)
def axis(
    *,
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="WORD", help="Without any, the extremes are listed.")] = None,
    plus: Annotated[list[str], Option(metavar="WORD", help="A word of the positive end. May be repeated.")],
    minus: Annotated[list[str], Option(metavar="WORD", help="A word of the negative end. May be repeated.")],
    top: Top = 10,
    among: Among = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
    **filters: Any,
) -> None:
    """Place words on the line between two poles.

    Without words, it lists those at its ends. A score is the cosine with the mean of --plus less the mean of --minus.
    It has a spread if the model was trained with --runs.

    \b
      w2v axis nurse soldier --plus she --plus woman --minus he --minus man
    """
    words = words or []
    if words:
        warn_of_unused(ctx, "top", "among", *filters, where="when the words are given")
    vectors = open_model(model, limit, None if among else encoding)
    candidates = read_list(among, encoding)
    found = _rounded(vectors.axis(words, plus=plus, minus=minus, top=top, among=candidates, **filters))
    if json:
        facts = {**vectors.read_as(words, plus, minus), **_runs_key(vectors)}
        print_json({"plus": plus, "minus": minus, **facts, "words": found})
        return
    print(safe(f"+ {', '.join(plus)}   - {', '.join(minus)}"))
    _print_entries(vectors, found, "score")
    if not vectors.runs:
        note("These scores are of one run. To see their spread, train with --runs 5.")


def odd(words: Words, model: Model = None, limit: Limit = None, encoding: Encoding = None, json: Json = False) -> None:
    """Find the word that fits the others least.

    \b
      w2v odd breakfast lunch dinner cereal
    """
    vectors = open_model(model, limit, encoding)
    ranking = vectors.centrality(words)
    if json:
        listed = [{"word": word, "cosine": round(cosine, 6)} for word, cosine in ranking]
        print_json({"odd": ranking[0][0], **vectors.read_as(words), "words": listed})
    else:
        print(safe(ranking[0][0]), end="\n\n")
        print_table(["word", "cosine with the mean"], ranking)


def vector(
    words: Words, model: Model = None, limit: Limit = None, encoding: Encoding = None, json: Json = False
) -> None:
    """Print each word and its numbers, separated by tabs.

    \b
      w2v vector king queen
    """
    vectors = open_model(model, limit, encoding)
    rows = [[float(str(value)) for value in row] for row in vectors.vector(words)]  # float32's own digits, and no more
    if json:
        listed = [{"word": word, "vector": row} for word, row in zip(words, rows, strict=True)]
        print_json({**vectors.read_as(words), "vectors": listed})
    else:
        print_tsv([word, *row] for word, row in zip(words, rows, strict=True))


def _candidates(among: str | None, exclude: list[str] | None, file: str | None, encoding: str | None) -> dict[str, Any]:
    """Return the keywords `among` and `exclude`, with the words of any files read."""
    return {"among": read_list(among, encoding), "exclude": [*(exclude or []), *(read_list(file, encoding) or [])]}


def _parse_weights(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise BadParameter(f"--weights takes a number for each word, as in 2,1,0.5, not {text!r}.") from None


def show_similar(vectors: "Vectors", query: "Query", json: bool, **options: Any) -> None:
    """Find and print the neighbours of a word or a sum."""
    from w2v.query.expression import spell

    found = _rounded(vectors.neighbours(query.plus, minus=query.minus, **options))
    asked = [*query.plus, *query.minus]
    if json:
        print_json({"query": spell(query), **vectors.read_as(asked), **_runs_key(vectors), "neighbours": found})
    else:
        if len(asked) > 1:
            print(safe(spell(query)))
        if vectors.runs and _any_is_rare(vectors, asked):  # the seeds' agreement would read as confidence
            found = [{key: entry[key] for key in ("word", "cosine", "count")} for entry in found]
        _print_entries(vectors, found, "cosine")


def show_analogy(
    vectors: "Vectors", a: str, b: str, c: str, json: bool, *, method: Any = "add", **options: Any
) -> None:
    """Find and print the answers to "a is to b as c is to what?"."""
    ranking = vectors.analogy(a, b, c, method=method, **options)
    found = _rounded([{"word": word, "score": score, "count": vectors.count(word)} for word, score in ranking])
    reading = f"{a} : {b} :: {c} : ?"
    if json:
        print_json({"query": reading, **vectors.read_as(a, b, c), "method": method, "answers": found})
    else:
        print(safe(reading))
        _print_entries(vectors, found, "cosine" if method == "add" else "score")


def _show_batch(vectors: "Vectors", answers: Iterator["Answer"], json: bool) -> None:
    """Print the answers to many queries: as TSV while they come, or as one JSON document at the end."""
    if not json:
        print_tsv([["query", "rank", "word", "cosine", "count", *(["spread", "in_runs"] if vectors.runs else [])]])
        for answer in answers:
            ranked = enumerate(_rounded(answer["neighbours"]), 1)
            print_tsv([answer["query"], rank, *entry.values()] for rank, entry in ranked)
        return
    found: list[Answer] = []
    try:
        found.extend(answers)
    except W2VError as error:
        if isinstance(error, KeyError):  # unknown words are reported after the last answer, so none is missing
            _print_batch_as_json(vectors, found)
        raise
    _print_batch_as_json(vectors, found)


def _print_batch_as_json(vectors: "Vectors", answers: list["Answer"]) -> None:
    document: dict[str, Any] = {
        "results": [{"query": answer["query"], "neighbours": _rounded(answer["neighbours"])} for answer in answers],
        "unknown": list(dict.fromkeys(chain.from_iterable(answer["unknown"] for answer in answers))),
    }
    if "composed" in vectors.read_as():  # then the model has subwords
        document["composed"] = list(dict.fromkeys(chain.from_iterable(answer["composed"] for answer in answers)))
    print_json(document | _runs_key(vectors))


def _print_entries(vectors: "Vectors", found: Entries, score: str) -> None:
    """Print a table of entries, each a word, a score and a count in that order. Several runs add the spread."""
    header = ["word", score] if vectors.counts is None else ["word", score, "count"]
    rows = [list(entry.values())[: len(header)] for entry in found]
    has_spread = bool(vectors.runs and found and "spread" in found[0])
    if has_spread:
        header.append("spread")
        for row, entry in zip(rows, found, strict=True):
            row.append(entry["spread"])
    if has_spread and "in_runs" in found[0]:
        header.append("in runs")
        for row, entry in zip(rows, found, strict=True):
            row.append(None if entry["in_runs"] is None else f"{entry['in_runs']}/{len(vectors.runs)}")
    print_table(header, rows, align="<".ljust(len(header), ">"))
    if has_spread:
        note(_SPREAD_CAVEAT)


def _any_is_rare(vectors: "Vectors", asked: Sequence[str]) -> bool:
    """Return whether any of these words was seen too seldom for its vector to be trusted."""
    counts = (vectors.count(words[0]) for words in map(vectors.resolve, asked) if len(words) == 1)
    return any(count and count < TRUSTED for count in counts)


def _rounded(found: Entries) -> Entries:
    return [
        {key: round(value, 6) if isinstance(value, float) else value for key, value in entry.items()} for entry in found
    ]


def _runs_key(vectors: "Vectors") -> dict[str, int]:
    """Return the JSON key `runs`, which only a model of several runs has."""
    return {"runs": len(vectors.runs)} if vectors.runs else {}
