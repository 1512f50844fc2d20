"""info and convert."""

from itertools import islice
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from w2v.cli.model_options import Force, Json, Limit, Model, check_model_output, model_path, open_model
from w2v.cli.output import note, print_json, print_table
from w2v.errors import W2VError


def info(
    file: Annotated[str | None, Argument(metavar="FILE", help="The same as --model.")] = None,
    model: Model = None,
    limit: Limit = None,
    json: Json = False,
) -> None:
    """Show a model's size, and how it was trained."""
    if file and model:
        raise BadParameter("give either FILE or --model.")
    path = model_path(file or model)
    vectors = open_model(path, limit)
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
        "phrases": facts["phrases"] or None,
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
        str | None, Option("--from", metavar="FORMAT", help="Read w2v, text, binary or glove, whatever IN looks like.")
    ] = None,
    normalize: Annotated[bool, Option("--normalize", help="Scale each vector to length 1.")] = False,
    limit: Limit = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write vectors in another format.

    \b
      w2v        .w2v        a w2v model, which opens fastest
      text       .txt .vec   word2vec text, and fastText's .vec
      binary     .bin        word2vec binary
      glove                  text without the header
      projector  .tsv        for TensorBoard; the labels go to NAME.words.tsv
      npy        .npy        for NumPy; the words go to NAME.words.txt
      parquet    .parquet    for pandas; needs pip install ".[parquet]" in a clone of w2v

    Add .gz, .bz2 or .xz to compress text, binary or glove.
    """
    from w2v.formats.writing import WRITABLE, format_of
    from w2v.vectors import load

    format = to or format_of(target)
    if format is None:
        raise W2VError(f"The name {target} does not tell the format. Pass --to with one of: {', '.join(WRITABLE)}.")
    files = [str(file) for file in check_model_output(target, format, inputs=[source], force=force)]
    vectors = load(source, limit=limit, format=from_)
    vectors.save(target, format=format, normalize=normalize)
    if json:
        print_json({"files": files, "format": format, "words": len(vectors), "dim": vectors.dim})
    else:
        note(f"Wrote {len(vectors):,} words of {vectors.dim} dimensions to {' and '.join(files)}, as {format}.")


def _setting(value: Any) -> Any:
    return f"{value:g}" if isinstance(value, float) else value
