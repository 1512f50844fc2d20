"""embed and cluster."""

from typing import Annotated

from typer import Argument, Option

from w2v.cli.model_options import (
    Encoding,
    Force,
    Json,
    Limit,
    Model,
    Top,
    model_path,
    open_lexicon,
    open_model,
)
from w2v.cli.output import note, print_json, print_table, safe
from w2v.errors import W2VError


def embed(
    file: Annotated[str, Argument(metavar="FILE", help="A text on each line, or a table. - is standard input.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The .npy file to write.")] = "embeddings.npy",
    weighting: Annotated[
        str, Option(metavar="mean|sif", help="sif plays down common words, which helps with other tools' vectors.")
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
