"""similar, analogy, similarity, odd, axis and vector."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from w2v.cli.flags import with_flags
from w2v.cli.model_options import Encoding, Json, Limit, Model, Top, open_lexicon
from w2v.cli.output import note, print_json, print_table, print_tsv, safe
from w2v.errors import W2VError
from w2v.query.settings import Listing

if TYPE_CHECKING:
    from w2v.query.lexicon import Lexicon
    from w2v.query.neighbours import Search

Among = Annotated[str | None, Option(metavar="FILE", help="Rank only the words in this file, one on each line.")]
Exclude = Annotated[list[str] | None, Option(metavar="WORD", help="Never answer with this word. May be repeated.")]
ExcludeFrom = Annotated[str | None, Option(metavar="FILE", help="The same, for each line of this file.")]
Words = Annotated[list[str], Argument(metavar="WORD", show_default=False)]


@with_flags
def similar(
    *,
    words: Annotated[list[str] | None, Argument(metavar="WORD", help="Several words are added up.")] = None,
    minus: Annotated[list[str] | None, Option(metavar="WORD", help="Subtract this word. May be repeated.")] = None,
    top: Top = 10,
    listing: Listing,
    among: Among = None,
    exclude: Exclude = None,
    exclude_from: ExcludeFrom = None,
    batch: Annotated[
        str | None, Option(metavar="FILE", help="Answer each line of this file (- for standard input), as TSV.")
    ] = None,
    all_: Annotated[bool, Option("--all", help="Answer every word of the model, as TSV.")] = False,
    weights: Annotated[str | None, Option(metavar="N,N", help="A weight for each WORD that is added.")] = None,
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
    from w2v.query.neighbours import Query

    if bool(words) + (batch is not None) + all_ != 1:
        raise BadParameter("give either words or --batch FILE, or --all.")
    if weights is not None and not words:
        raise BadParameter("--weights is for words on the command line.")
    if [batch, among, exclude_from, model].count("-") > 1:
        raise BadParameter("only one file can be standard input.")
    lexicon, minus = open_lexicon(model, limit, encoding), minus or []
    search = _search(top, listing, among, exclude or [], exclude_from, encoding)
    if words:
        query = parse(words[0], lexicon) if len(words) == 1 else from_terms(words)  # a sum may be quoted whole
        query = Query(query.plus, [*query.minus, *minus], _weights(weights))
        show_similar(lexicon, query, search, json, skip_unknown=skip_unknown)
        return
    lexicon.require(minus)
    lines = _read_list(batch, encoding) or list(lexicon.words)
    queries = [Query([line]) if all_ else parse(line, lexicon) for line in lines]
    if skip_unknown and ord(" ") not in lexicon.words.data:  # or a space may be part of an id
        queries = [Query(_basket(query.plus, lexicon), query.minus) for query in queries]
    show_batch(lexicon, lines, [Query(own.plus, [*own.minus, *minus]) for own in queries], search, json, skip_unknown)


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

    lexicon = open_lexicon(model, limit, encoding)
    show_analogy(
        lexicon, a, b, c, _search(top, listing, among, exclude or [], exclude_from, encoding), json, method=method
    )


def similarity(
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Print the cosine of two words, from -1 to 1. A model that was trained with --runs also gives its spread."""
    from w2v.cli.answers import read_as, rounded, runs_of
    from w2v.query import neighbours, stability

    lexicon = open_lexicon(model, limit, encoding)
    cosine = neighbours.similarity(lexicon, a, b)
    (facts,) = rounded([{"cosine": cosine} | (stability.of_pair(lexicon, a, b) if lexicon.runs else {})])
    if json:
        print_json({"a": a, "b": b, **read_as(lexicon, [a, b]), **runs_of(lexicon), **facts})
        return
    print(f"{cosine:.4f}")
    if facts.get("spread") is not None:
        print(f"Its spread over {len(lexicon.runs)} runs is {facts['spread']:.4f}.")
        if facts["in_runs"] is not None:
            print(f"In {facts['in_runs']} of them, {safe(b)} is among the {stability.NEAREST} nearest to {safe(a)}.")
        note(stability.NOT_COVERED)


@with_flags
def axis(
    *,
    words: Annotated[list[str] | None, Argument(metavar="WORD", help="Without any, the extremes are listed.")] = None,
    plus: Annotated[list[str], Option(metavar="WORD", help="A word of the positive end. May be repeated.")],
    minus: Annotated[list[str], Option(metavar="WORD", help="A word of the negative end. May be repeated.")],
    top: Top = 10,
    listing: Listing,
    among: Among = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Place words on the line between two poles, or list those at its ends.

    A score is the cosine with the mean of --plus less the mean of --minus. It has a spread if the model was trained
    with --runs.

    \b
      w2v axis nurse soldier --plus she --plus woman --minus he --minus man
    """
    from w2v.cli.answers import print_entries, read_as, rounded, runs_of
    from w2v.query import axis

    lexicon, words = open_lexicon(model, limit, encoding), words or []
    found = rounded(axis.axis(lexicon, words, plus, minus, _search(top, listing, among, [], None, encoding)))
    if json:
        facts = {**read_as(lexicon, [*words, *plus, *minus]), **runs_of(lexicon)}
        print_json({"plus": plus, "minus": minus, **facts, "words": found})
        return
    print(safe(f"+ {', '.join(plus)}   - {', '.join(minus)}"))
    print_entries(lexicon, found, "score")
    if not lexicon.runs:
        note("These scores are of one run. To see their spread, train with --runs 5.")


def odd(words: Words, model: Model = None, limit: Limit = None, encoding: Encoding = None, json: Json = False) -> None:
    """Find the word that fits the others least."""
    from w2v.cli.answers import read_as
    from w2v.query import neighbours

    lexicon = open_lexicon(model, limit, encoding)
    ranking = neighbours.odd(lexicon, words)
    if json:
        listed = [{"word": word, "cosine": round(cosine, 6)} for word, cosine in ranking]
        print_json({"odd": ranking[0][0], **read_as(lexicon, words), "words": listed})
    else:
        print(safe(ranking[0][0]), end="\n\n")
        print_table(["word", "cosine with the mean"], ranking)


def vector(
    words: Words, model: Model = None, limit: Limit = None, encoding: Encoding = None, json: Json = False
) -> None:
    """Print each word and its numbers, separated by tabs."""
    from w2v.cli.answers import read_as

    lexicon = open_lexicon(model, limit, encoding)
    matrix = lexicon.vectors(lexicon.require(words))
    rows = [[float(str(value)) for value in row] for row in matrix]  # float32's own digits, and no more
    if json:
        listed = [{"word": word, "vector": row} for word, row in zip(words, rows, strict=True)]
        print_json({**read_as(lexicon, words), "vectors": listed})
    else:
        print_tsv([word, *row] for word, row in zip(words, rows, strict=True))


def _search(
    top: int, listing: Listing, among: str | None, exclude: list[str], file: str | None, encoding: str | None
) -> "Search":
    from w2v.query.neighbours import Search

    return Search(top, listing, _read_list(among, encoding), [*exclude, *(_read_list(file, encoding) or [])])


def _weights(text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(own) for own in text.replace(",", " ").split()]
    except ValueError:
        raise BadParameter(f"--weights takes a number for each word, as in 2,1,0.5, not {text!r}.") from None


def _basket(terms: Sequence[str], lexicon: "Lexicon") -> list[str]:
    """A line may have items with only spaces between them, of which some are unknown."""
    return [own for term in terms for own in ([term] if lexicon.match(term) else term.split())]


def _read_list(path: str | None, encoding: str | None) -> list[str] | None:
    if path is None:
        return None
    from w2v.files.decoding import read_lines
    from w2v.files.paths import display_name

    lines = [line for line in map(str.strip, read_lines(path, encoding=encoding, unless_utf8=True)) if line]
    if not lines:
        raise W2VError(f"{display_name(path)} is empty. Write one word on each line.")
    return lines
