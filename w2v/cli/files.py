"""info, convert and subwords."""

import sys
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from w2v.cli.model_options import Encoding, Force, Json, Limit, Model, check_model_output, model_path, open_model
from w2v.cli.output import note, print_json, print_table
from w2v.errors import W2VError


def info(
    file: Annotated[str | None, Argument(metavar="FILE", help="The same as --model.")] = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Show a model's size, and how it was trained."""
    if file and model:
        raise BadParameter("give either FILE or --model.")
    path = model_path(file or model)
    vectors = open_model(path, limit, encoding)
    facts = vectors.info()
    if json:
        print_json({"file": path, **facts})
        return
    tokenizer = facts["tokenizer"] or {}
    options = [key.replace("_", " ") for key, value in tokenizer.items() if value is True]
    rows = {
        "file": path,
        "words": facts["words"],
        "dim": facts["dim"],
        "commonest": " ".join(islice(vectors, 8)),
        "tokens": facts["tokens"],
        "tokenizer": ", ".join([str(tokenizer.get("name")), *options]) if tokenizer else None,
        "language": tokenizer.get("language"),
        "phrases": facts["phrases"] or None,
        "subwords": facts["subwords"] or None,
        "rank": facts["rank"],
    }
    rows |= {key.replace("_", "-"): _setting(value) for key, value in facts["settings"].items() if key not in rows}
    losses = [f"{loss:.4f}" for loss in facts["losses"]]
    rows["loss"] = " ".join(losses if len(losses) <= 10 else [*losses[:5], "...", *losses[-4:]]) or None
    print_table(None, ([key, value] for key, value in rows.items() if value is not None), align="<<")


def convert(
    source: Annotated[str, Argument(metavar="IN", help="A model, or another tool's vectors.")],
    target: Annotated[str, Argument(metavar="OUT", help="Its extension chooses the format, unless --to does.")],
    to: Annotated[str | None, Option("--to", metavar="FORMAT", help="The format to write.")] = None,
    from_: Annotated[
        str | None,
        Option(
            "--from",
            metavar="FORMAT",
            help="Read w2v, text, binary, glove, fasttext or gensim, whatever IN looks like.",
        ),
    ] = None,
    normalize: Annotated[bool, Option("--normalize", help="Scale each vector to length 1.")] = False,
    slim: Annotated[bool, Option("--slim", help="Drop what only further training needs.")] = False,
    read_vocab: Annotated[
        str | None, Option(metavar="FILE", help="Take the words' counts from the C tool's vocabulary file.")
    ] = None,
    save_vocab: Annotated[str | None, Option(metavar="FILE", help="Write such a file too.")] = None,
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
    """
    from w2v.formats.writing import WRITABLE, format_of
    from w2v.vectors import load

    format = to or format_of(target)
    if format is None:
        raise W2VError(f"The name {target} does not tell the format. Pass --to with one of: {', '.join(WRITABLE)}.")
    inputs = [source, *filter(None, [read_vocab])]
    files = [str(file) for file in check_model_output(target, format, inputs=inputs, force=force)]
    if save_vocab:
        if Path(save_vocab).resolve() in [Path(file).resolve() for file in files]:
            raise W2VError(f"The vectors go to {save_vocab}. Give --save-vocab another name.")
        files += map(str, check_model_output(save_vocab, "text", inputs=inputs, force=force))
    vectors = load(source, limit=limit, format=from_, vocab=read_vocab, encoding=encoding)
    vectors.save(target, format=format, normalize=normalize, slim=slim, vocab=save_vocab or None)
    if json:
        print_json({"files": files, "format": format, "words": len(vectors), "dim": vectors.dim})
    else:
        note(f"Wrote {len(vectors):,} words of {vectors.dim} dimensions to {' and '.join(files)}, as {format}.")


def subwords(
    source: Annotated[str, Argument(metavar="MODEL", help="A model, or another tool's vectors.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The model to write.")],
    keep_vectors: Annotated[bool, Option("--keep-vectors", help="Leave the known words' vectors as they are.")] = False,
    limit: Limit = None,
    encoding: Encoding = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Add subwords to any vectors, so that unseen words have one too.

    Character n-grams are fitted to the vectors, with no corpus. They also refine the vectors of the known words,
    and those of rare words most.
    """
    from w2v.formats.writing import format_of

    check_model_output(output, "w2v", inputs=[source], force=force)
    vectors = open_model(source, limit, encoding).with_subwords(keep_vectors=keep_vectors, progress=sys.stderr.isatty())
    vectors.save(output, format="w2v")
    note(f"Saved {output}: {len(vectors):,} words, {vectors.dim} dimensions.")
    if format_of(output) not in (None, "w2v"):
        note("It is a w2v model, whatever its extension. For fastText's format, use w2v convert --to fasttext.")
    if json:
        print_json({"file": output, **vectors.info()})


def _setting(value: Any) -> Any:
    return f"{value:g}" if isinstance(value, float) else value
