"""w2v convert"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from w2v.cli.arguments import Encoding, Force, Json, Limit, claim_vectors
from w2v.cli.flags import warn_of_unused
from w2v.cli.output import note, print_json
from w2v.errors import W2VError


def convert(
    ctx: Context,
    source: Annotated[str, Argument(metavar="IN", help="A model, or another tool's vectors.")],
    target: Annotated[str, Argument(metavar="OUT", help="Its extension chooses the format, unless --to does.")],
    to: Annotated[
        str | None, Option("--to", metavar="FORMAT", help="The format to write. By default, the extension chooses it.")
    ] = None,
    from_: Annotated[
        str | None,
        Option(
            "--from",
            metavar="FORMAT",
            help="Read this format, whatever the file looks like.",
        ),
    ] = None,
    normalize: Annotated[bool, Option("--normalize", help="Scale each vector to length 1.")] = False,
    slim: Annotated[
        bool, Option("--slim", help="Drop what only further training needs, and an index's documents.")
    ] = False,
    bits: Annotated[
        int | None, Option(metavar="16|8|4", help="Keep 16, 8 or 4 bits of each number, in a slim w2v model.")
    ] = None,
    read_vocab: Annotated[
        str | None, Option(metavar="FILE", help="Take the words' counts from the C tool's vocabulary file.")
    ] = None,
    save_vocab: Annotated[
        str | None, Option(metavar="FILE", help="Write the words' counts to this file, as the C tool does.")
    ] = None,
    limit: Limit = None,
    encoding: Encoding = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write vectors in another format.

    \b
      w2v        .w2v        a w2v model, which opens fastest
      text       .txt .vec   word2vec text, and fastText's .vec
      binary     .bin        word2vec binary
      glove                  text without the header
      fasttext               fastText's own .bin, which keeps subwords
      projector  .tsv        for TensorBoard; the labels go to NAME.words.tsv
      npy        .npy        for NumPy; the words go to NAME.words.txt
      parquet    .parquet    for pandas; needs pip install ".[parquet]" in a clone of w2v

    Add .gz, .bz2 or .xz to compress text, binary, glove or fasttext.

    \b
      w2v convert model.w2v vectors.bin
      w2v convert model.w2v small.w2v --bits 8
    """
    from w2v.formats.kinds import identify
    from w2v.formats.writing import WRITABLE, files_of, format_of
    from w2v.io.output import ALWAYS_NEW, check_file
    from w2v.vectors import load

    format = to or format_of(target)
    if format is None:
        raise W2VError(f"The name {target} does not tell the format. Pass --to with one of: {', '.join(WRITABLE)}.")
    if format != "w2v":
        warn_of_unused(ctx, "slim", where=f"on the {format} format, which has only the vectors")
    inputs = [source, *filter(None, [read_vocab])]
    files = [*map(str, files_of(target, format)), *filter(None, [save_vocab])]
    reading: dict[str, Any] = {"format": from_, "vocab": read_vocab, "encoding": encoding}  # the library checks them
    writing: dict[str, Any] = {"format": format, "vocab": save_vocab or None, "bits": bits}
    with claim_vectors(target, format, inputs=inputs, force=force) as output:
        if save_vocab:
            check_file(save_vocab, ALWAYS_NEW, inputs=inputs, force=force)
        vectors = load(source, limit=limit, **reading)
        vectors.save(output, normalize=normalize, slim=slim, force=force, **writing)
    if json:
        print_json({"files": files, "format": format, "words": len(vectors), "dim": vectors.dim})
    else:
        note(f"Wrote {len(vectors):,} words of {vectors.dim} dimensions to {' and '.join(files)}, as {format}.")
    if format == "w2v" and identify(Path(target)) == "an index":
        note(f"{target} is an index, and holds the whole text of its documents. For the words alone, add --slim.")
