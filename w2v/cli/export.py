"""These commands write vectors for other programs: `w2v convert` and `embed`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import w2v
from w2v.cli.files import claim_vectors, model_path, open_model
from w2v.cli.flags import EVENT_OPTIONS, Encoding, Force, Json, Limit, Model, warn_of_unused, with_flags
from w2v.cli.output import note, print_json, safe
from w2v.corpus.options import Reading
from w2v.errors import W2VError, plural


def convert(
    ctx: Context,
    source: Annotated[str, Argument(metavar="IN", help="A model, or another tool's vectors.")],
    target: Annotated[str, Argument(metavar="OUT", help="Its extension chooses the format, unless --to does.")],
    to: Annotated[
        str | None, Option("--to", metavar="FORMAT", help="The format to write. By default, the extension chooses it.")
    ] = None,
    from_: Annotated[
        str | None, Option("--from", metavar="FORMAT", help="Read this format, whatever the file looks like.")
    ] = None,
    min_count: Annotated[
        int | None, Option(min=1, metavar="N", help="Drop the words that were seen fewer times than this.")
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
      model2vec              a folder with the tokenizer, for sentence-transformers too
      glove                  text without the header
      fasttext               fastText's own .bin, which keeps subwords
      projector  .tsv        for TensorBoard; the labels go to NAME.words.tsv
      npy        .npy        for NumPy; the words go to NAME.words.txt
      parquet    .parquet    for pandas; needs pip install ".[parquet]" in a clone of w2v

    Add .gz, .bz2 or .xz to compress text, binary, glove or fasttext.

    \b
      w2v convert model.w2v vectors.bin
      w2v convert model.w2v small.w2v --bits 8
      w2v convert model.w2v folder --to model2vec
    """
    from w2v.formats.kinds import identify
    from w2v.formats.writing import WRITABLE, files_of, format_of
    from w2v.io.output import ALWAYS_NEW, check_file

    format = to or format_of(target)
    if format is None:
        raise W2VError(f"The name {target} does not tell the format. Pass --to with one of: {', '.join(WRITABLE)}.")
    if format != "w2v":
        warn_of_unused(ctx, "slim", where=f"on the {format} format, which has only the vectors")
    inputs = [source, *filter(None, [read_vocab])]
    files = [*map(str, files_of(target, format)), *filter(None, [save_vocab])]
    reading: dict[str, Any] = {"format": from_, "vocab": read_vocab, "encoding": encoding}  # the library checks them
    writing: dict[str, Any] = {"format": format, "vocab": save_vocab or None, "bits": bits, "min_count": min_count}
    is_folder = format == "model2vec"  # which `save` claims
    with nullcontext(target) if is_folder else claim_vectors(target, format, inputs=inputs, force=force) as output:
        if save_vocab:
            check_file(save_vocab, ALWAYS_NEW, inputs=inputs, force=force)
        if format == "w2v" and not (normalize or read_vocab or save_vocab or min_count) and _is_classifier(source):
            from w2v import classify

            classify.load(source).save(output, bits=writing["bits"], limit=limit, force=force)
            vectors = w2v.load(target)
        else:
            vectors = w2v.load(source, limit=limit, **reading)
            vectors.save(output, normalize=normalize, slim=slim, force=force, **writing)
    words = int((vectors.counts >= min_count).sum()) if min_count and vectors.counts is not None else len(vectors)
    if json:
        print_json({"files": files, "format": format, "words": words, "dim": vectors.dim})
    else:
        shape = f"{plural(words, 'word')} of {plural(vectors.dim, 'dimension')}"
        note(f"Wrote {shape} to {' and '.join(files)}, as {format}.")
    if format == "w2v" and identify(Path(target)) == "an index":
        note(f"{target} is an index, and holds the whole text of its documents. For the words alone, add --slim.")


def _is_classifier(path: str) -> bool:
    """Return whether this is a classifier of w2v's own, which is cut down by the use of its features."""
    from w2v.formats.kinds import identify
    from w2v.formats.native import is_model

    return is_model(path) and identify(Path(path)) == "a classifier"


@with_flags(Reading, without=EVENT_OPTIONS)
def embed(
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
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    json: Json = False,
    **options: Any,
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
    if options["lists"] or options["list_separator"]:
        warn_of_unused(ctx, "tokenizer", where="on lists, whose items are kept as written")
    options |= {"weighting": weighting, "tokenizer": tokenizer}
    inputs = [file, model_path(model)]
    names = f"{output[:-4]}.words.tsv"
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
        print(f"Wrote {plural(len(matrix), 'row')} of {plural(matrix.shape[1], 'dimension')} to {safe(output)}.")
        if sources:
            print(f"Each line of {safe(names)} names the text of that row.")
        print(describe_coverage(coverage))
