"""The questions about words: w2v similar, analogy, similarity, odd, axis and vector."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from w2v.cli.arguments import Encoding, Json, Limit, Model, Top, open_model, read_list
from w2v.cli.flags import warn_of_unused, with_flags
from w2v.cli.output import note, print_json, print_table, print_tsv, safe
from w2v.query.options import NEAREST, Filter

Among = Annotated[str | None, Option(metavar="FILE", help="Rank only the words in this file, one on each line.")]
Exclude = Annotated[list[str] | None, Option(metavar="WORD", help="Never answer with this word. May be repeated.")]
ExcludeFrom = Annotated[str | None, Option(metavar="FILE", help="The same, for each line of this file.")]
Words = Annotated[list[str], Argument(metavar="WORD", show_default=False)]


@with_flags
def similar(
    *,
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="WORD", help="Several words are added up.")] = None,
    minus: Annotated[list[str] | None, Option(metavar="WORD", help="Subtract this word. May be repeated.")] = None,
    top: Top = 10,
    listing: Filter,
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
    from w2v.cli.answers import show_batch, show_similar
    from w2v.query.expression import from_terms, parse

    if bool(words) + (batch is not None) + all_ != 1:
        raise BadParameter("give either words or --batch FILE, or --all.")
    if weights is not None and not words:
        raise BadParameter("--weights is for words on the command line.")
    if [batch, among, exclude_from, model].count("-") > 1:
        raise BadParameter("only one file can be standard input.")
    if all_:
        warn_of_unused(ctx, "skip_unknown", where="with --all")
    vectors, minus = open_model(model, limit, None if batch or among or exclude_from else encoding), minus or []
    options = {"top": top, **vars(listing), **_candidates(among, exclude, exclude_from, encoding)}
    if words:
        query = parse(words[0], vectors) if len(words) == 1 else from_terms(words)  # a sum may be quoted whole
        query = query._replace(minus=[*query.minus, *minus])
        show_similar(vectors, query, json, weights=_weights(weights), skip_unknown=skip_unknown, **options)
    else:
        lines = read_list(batch, encoding) or vectors.words
        show_batch(vectors, vectors.neighbours_batch(lines, minus=minus, skip_unknown=skip_unknown, **options), json)


@with_flags
def analogy(
    *,
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    c: Annotated[str, Argument(metavar="C")],
    method: Annotated[str, Option(metavar="add|mul", help="Rank by 3CosAdd (add) or by 3CosMul (mul).")] = "add",
    top: Top = 10,
    listing: Filter,
    among: Among = None,
    exclude: Exclude = None,
    exclude_from: ExcludeFrom = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Complete an analogy: A is to B as C is to what?

    \b
      w2v analogy man king woman     (king - man + woman)
    """
    from w2v.cli.answers import show_analogy

    vectors = open_model(model, limit, None if among or exclude_from else encoding)
    options = {"top": top, **vars(listing), **_candidates(among, exclude, exclude_from, encoding)}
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
    from w2v.cli.answers import NOT_COVERED, is_rare, rounded, runs_of

    vectors = open_model(model, limit, encoding)
    cosine = vectors.similarity(a, b)
    (facts,) = rounded([{"cosine": cosine, **(vectors.pair_stability(a, b) if vectors.runs else {})}])
    if json:
        print_json({"a": a, "b": b, **vectors.read_as(a, b), **runs_of(vectors), **facts})
        return
    print(f"{cosine:.4f}")
    if facts.get("spread") is not None and not is_rare(vectors, [a, b]):
        print(f"Its spread over {len(vectors.runs)} runs is {facts['spread']:.4f}.")
        if facts["in_runs"] is not None:
            print(f"In {facts['in_runs']} of them, {safe(b)} is among the {NEAREST} nearest to {safe(a)}.")
        note(NOT_COVERED)


@with_flags
def axis(
    *,
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="WORD", help="Without any, the extremes are listed.")] = None,
    plus: Annotated[list[str], Option(metavar="WORD", help="A word of the positive end. May be repeated.")],
    minus: Annotated[list[str], Option(metavar="WORD", help="A word of the negative end. May be repeated.")],
    top: Top = 10,
    listing: Filter,
    among: Among = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Place words on the line between two poles.

    Without words, it lists those at its ends. A score is the cosine with the mean of --plus less the mean of --minus.
    It has a spread if the model was trained with --runs.

    \b
      w2v axis nurse soldier --plus she --plus woman --minus he --minus man
    """
    from w2v.cli.answers import print_entries, rounded, runs_of

    words = words or []
    if words:
        warn_of_unused(ctx, "top", "among", Filter, where="when the words are given")
    vectors, candidates = open_model(model, limit, None if among else encoding), read_list(among, encoding)
    found = rounded(vectors.axis(words, plus=plus, minus=minus, top=top, among=candidates, **vars(listing)))
    if json:
        facts = {**vectors.read_as(words, plus, minus), **runs_of(vectors)}
        print_json({"plus": plus, "minus": minus, **facts, "words": found})
        return
    print(safe(f"+ {', '.join(plus)}   - {', '.join(minus)}"))
    print_entries(vectors, found, "score")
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
    return {"among": read_list(among, encoding), "exclude": [*(exclude or []), *(read_list(file, encoding) or [])]}


def _weights(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(number) for number in text.replace(",", " ").split()]
    except ValueError:
        raise BadParameter(f"--weights takes a number for each word, as in 2,1,0.5, not {text!r}.") from None
