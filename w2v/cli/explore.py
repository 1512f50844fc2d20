"""embed, cluster and compare."""

from typing import Annotated, Any

from typer import Argument, Option

from w2v.cli.flags import with_flags
from w2v.cli.model_options import (
    Encoding,
    Force,
    Json,
    Limit,
    Model,
    Top,
    check_model_output,
    model_path,
    open_lexicon,
    open_model,
)
from w2v.cli.output import note, print_json, print_table, safe
from w2v.errors import W2VError
from w2v.query.settings import Listing


def embed(
    file: Annotated[str, Argument(metavar="FILE", help="A text on each line, or a table. - is standard input.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The .npy file to write.")] = "embeddings.npy",
    weighting: Annotated[
        str, Option(metavar="mean|sif", help="sif plays down common words, which usually compares texts better.")
    ] = "mean",
    tokenizer: Annotated[
        str | None,
        Option(metavar="NAME", help="For other tools' vectors.  [default: the model's own, or words]"),
    ] = None,
    field: Annotated[str | None, Option(metavar="NAME", help="FILE is a table: embed this column of it.")] = None,
    no_header: Annotated[bool, Option("--no-header", help="The table's first row is data.")] = False,
    lists: Annotated[bool, Option("--lists", help="Each text is a list of tokens, as for train.")] = False,
    list_separator: Annotated[str | None, Option(metavar="TEXT", help="For lists without brackets.")] = None,
    markup: Annotated[str | None, Option(metavar="KIND", help="Leave out markup, as for train.")] = None,
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Write one vector for each line of a file, or each row of a table.

    Row N is always line N, or the table's row N. A line with no known word gets a row of zeros.
    """
    from w2v.corpus.prose import ProseCheck
    from w2v.corpus.sequences import read_rows
    from w2v.corpus.settings import Reading
    from w2v.files.atomic import check_output
    from w2v.files.paths import display_name
    from w2v.formats.writing import write_array
    from w2v.query import texts

    if not output.lower().endswith(".npy"):
        raise W2VError(f"The output is a NumPy array, so its name must end in .npy, and {output} does not.")
    check_output(output, inputs=[file, model_path(model)], force=force)
    lexicon = open_lexicon(model, limit, encoding)
    reading = Reading(
        field=field, no_header=no_header, lists=lists, list_separator=list_separator, markup=markup, encoding=encoding
    )
    rows = read_rows(file, reading, ProseCheck(texts.tokenizer_for(lexicon, tokenizer).name))
    matrix, coverage = texts.embed(lexicon, rows, weighting=weighting, tokenizer=tokenizer)
    if not coverage["lines"]:
        raise W2VError(f"{display_name(file)} is empty. Write one text on each line.")
    write_array(output, matrix)
    if json:
        print_json({"file": output, "dim": matrix.shape[1], **coverage})
    else:
        print(f"Wrote {len(matrix):,} rows of {matrix.shape[1]} dimensions to {safe(output)}.")
        print(texts.describe_coverage(coverage))


def cluster(
    k: Annotated[int, Option("-k", "--clusters", min=1, metavar="N", help="How many clusters to make.")] = 20,
    top: Top = 10,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed gives other clusters.")] = 1,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Group the words by spherical k-means.

    Each cluster is shown by its most central words. --json lists all of its words.
    """
    clusters = open_model(model, limit, encoding).cluster(k, top=top, seed=seed)
    if len(clusters) < k:
        note(f"The vectors have too few distinct directions for {k:,} clusters. There are {len(clusters):,}.")
    if json:
        print_json({"clusters": clusters})
    else:
        rows = ([number, group["size"], ", ".join(group["central"])] for number, group in enumerate(clusters, 1))
        print_table(["cluster", "size", "central words"], rows)


@with_flags
def compare(
    *,
    a: Annotated[str, Argument(metavar="A", help="A model, or another tool's vectors.")],
    b: Annotated[str, Argument(metavar="B", help="The one to align with it.")],
    word: Annotated[str | None, Option("--word", metavar="WORD", help="Show only this word.")] = None,
    top: Top = 20,
    listing: Listing,
    output: Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Save B, rotated onto A.")] = None,
    force: Force = False,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Find the words whose use differs between two models.

    Chance alone moves words, and rare words most. So each word's change is scored against words of like
    frequency, and marked if it is within that noise.
    """
    from w2v.formats.writing import format_of, write_vectors
    from w2v.query.comparison import Comparison

    format = format_of(output or "") or "w2v"
    if output is not None:
        check_model_output(output, format, inputs=[a, b], force=force)
    comparison = Comparison(open_lexicon(a, limit, encoding), open_lexicon(b, limit, encoding))
    report = comparison.report(top=top, word=word, listing=listing)
    if output is not None:
        write_vectors(output, comparison.aligned(), format)
        note(f"Wrote {b}, rotated onto {a}, to {output}.")
    if json:
        print_json(report)
    else:
        _print_comparison(report, a, b, shown=10 if word else 5)


def _print_comparison(report: dict[str, Any], a: str, b: str, *, shown: int) -> None:
    neighbours = min(10, report["compared"] - 1)
    print(
        f"A is {safe(a)}, and B is {safe(b)}. They share {report['shared']:,} words.\n"
        f"The commonest {report['compared']:,} keep {report['overlap']:.1f} of {neighbours} neighbours on average.\n"
        f"{report['changed']:,} of them changed beyond noise: "
        f"a score over {report['threshold']:.1f}, and at most half of the neighbours kept.\n"
    )
    rows: list[list[Any]] = []
    for entry in report["words"]:
        verdict = "noise" if entry["within_noise"] else "changed"
        facts = [entry["word"], verdict, f"{entry['score']:.1f}", entry["change"], f"{entry['overlap']}/{neighbours}"]
        rows.append([*facts, "A: " + ", ".join(entry["neighbours_a"][:shown])])
        rows.append([*[""] * len(facts), "B: " + ", ".join(entry["neighbours_b"][:shown])])
    print_table(["word", "verdict", "score", "change", "kept", "neighbours"], rows, align="<<>>><")
