"""w2v embed"""

from typing import Annotated, Any

from typer import Argument, Context, Option

from w2v.cli.arguments import (
    Force,
    Json,
    Limit,
    Model,
    model_path,
    open_model,
)
from w2v.cli.flags import Hidden, warn_of_unused, with_flags
from w2v.cli.output import print_json, safe
from w2v.corpus.options import FOR_ROWS, Reading
from w2v.errors import W2VError


@with_flags
def embed(
    *,
    ctx: Context,
    file: Annotated[
        str, Argument(metavar="FILE", help="A text on each line, a table, or a folder. - is standard input.")
    ],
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
    reading: Annotated[Reading, Hidden(but=FOR_ROWS)],
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    json: Json = False,
) -> None:
    """Write a vector for each line, row of a table, or file.

    Row N is always line N, or the table's row N. A line with no known word gets a row of zeros. The names of
    files, messages or paragraphs go into a list beside the output.

    \b
      w2v embed reviews.csv --field text -o reviews.npy
    """
    from w2v.formats.writing import write_array
    from w2v.io.output import ALWAYS_NEW, check_file, claim_file, replacing_pair
    from w2v.query.embed import describe_coverage

    if not output.lower().endswith(".npy"):
        raise W2VError(f"The output is a NumPy array, so its name must end in .npy, and {output} does not.")
    if reading.lists:
        warn_of_unused(ctx, "tokenizer", where="on lists, whose items are kept as written")
    warn_of_unused(ctx, *vars(reading).keys() - FOR_ROWS, where="here, where each line or row is one text")
    options: dict[str, Any] = {"weighting": weighting, "tokenizer": tokenizer}  # the library checks them
    options |= {name: getattr(reading, name) for name in FOR_ROWS}
    inputs, names = [file, model_path(model)], f"{output[:-4]}.words.tsv"
    with claim_file(output, ALWAYS_NEW, inputs=inputs, force=force) as claimed:
        matrix, coverage = open_model(model, limit).embed_file(file, **options)
        if sources := coverage.get("sources"):
            check_file(names, ALWAYS_NEW, inputs=inputs, force=force)
            with claimed.writing(), replacing_pair(claimed, names) as (array, listed):
                write_array(array, matrix)
                listed.write_text("".join(f"{safe(source)}\n" for source in sources), "utf-8")
        else:
            with claimed.writing():
                write_array(claimed, matrix)
    if json:
        print_json({"file": output, "dim": matrix.shape[1], **coverage})
    else:
        print(f"Wrote {len(matrix):,} rows of {matrix.shape[1]} dimensions to {safe(output)}.")
        if sources:
            print(f"Each line of {safe(names)} names the text of that row.")
        print(describe_coverage(coverage))
