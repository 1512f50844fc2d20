"""w2v embed"""

from typing import Annotated, Any

from typer import Argument, Context, Option

from w2v.cli.arguments import (
    Encoding,
    Force,
    Json,
    Limit,
    Model,
    model_path,
    open_model,
)
from w2v.cli.flags import warn_of_unused
from w2v.cli.output import print_json, safe
from w2v.errors import W2VError


def embed(
    ctx: Context,
    file: Annotated[str, Argument(metavar="FILE", help="A text on each line, or a table. - is standard input.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The .npy file to write.")] = "embeddings.npy",
    weighting: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="mean; sif, which plays down common words; or idf, for an index. "
            " [default: idf for an index, or mean]",
        ),
    ] = None,
    tokenizer: Annotated[
        str | None,
        Option(metavar="NAME", help="For other tools' vectors.  [default: the model's own, or words]"),
    ] = None,
    field: Annotated[str | None, Option(metavar="NAME", help="FILE is a table: embed this column of it.")] = None,
    no_header: Annotated[bool, Option("--no-header", help="The table's first row is data.")] = False,
    lists: Annotated[bool, Option("--lists", help="Each text is a list of tokens, as for train.")] = False,
    list_separator: Annotated[str | None, Option(metavar="TEXT", help="For lists without brackets.")] = None,
    markup: Annotated[str | None, Option(metavar="KIND", help="Leave out markup, as for train.")] = None,
    strip: Annotated[list[str] | None, Option(metavar="REGEX", help="Remove this from each line.")] = None,
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Write a vector for each line of a file, or row of a table.

    Row N is always line N, or the table's row N. A line with no known word gets a row of zeros.

    \b
      w2v embed reviews.csv --field text -o reviews.npy
    """
    from w2v.files.output import ALWAYS_NEW, claim_file
    from w2v.formats.writing import write_array
    from w2v.query.texts import describe_coverage

    if not output.lower().endswith(".npy"):
        raise W2VError(f"The output is a NumPy array, so its name must end in .npy, and {output} does not.")
    if lists or list_separator:
        warn_of_unused(ctx, "tokenizer", where="on lists, whose items are kept as written")
    chosen: dict[str, Any] = {"weighting": weighting, "tokenizer": tokenizer}  # the library checks them
    reading: dict[str, Any] = {"field": field, "no_header": no_header, "lists": lists, "list_separator": list_separator}
    reading |= {"markup": markup, "strip": strip, "encoding": encoding}
    with claim_file(output, ALWAYS_NEW, inputs=[file, model_path(model)], force=force) as claimed:
        matrix, coverage = open_model(model, limit, encoding).embed_file(file, **chosen, **reading)
        with claimed.writing():
            write_array(claimed, matrix)
    if json:
        print_json({"file": output, "dim": matrix.shape[1], **coverage})
    else:
        print(f"Wrote {len(matrix):,} rows of {matrix.shape[1]} dimensions to {safe(output)}.")
        print(describe_coverage(coverage))
