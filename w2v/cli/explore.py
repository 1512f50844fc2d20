"""These commands give an overview of a model: `w2v info`, `cluster`, `plot` and `map`."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from w2v.cli.files import model_path, open_model
from w2v.cli.flags import Encoding, Force, Json, Limit, Model, Top, warn_of_unused, with_flags
from w2v.cli.output import note, print_json, print_table
from w2v.query.options import Filter


def info(
    file: Annotated[str | None, Argument(metavar="FILE", help="The same as --model.")] = None,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Show a model's size, and how it was trained.

    \b
      w2v info books.w2v
    """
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
        **{key: facts.get(key) for key in ("documents", "labels", "bits")},
        "commonest": " ".join(islice(vectors, 8)),
        "tokens": facts["tokens"],
        "tokenizer": ", ".join([str(tokenizer.get("name")), *options]) if tokenizer else None,
        "language": tokenizer.get("language"),
        "phrases": facts["phrases"] or None,
        "subwords": facts["subwords"] or None,
        "rank": facts["rank"],
    }
    rows |= {
        key.replace("_", "-"): _format_setting(value) for key, value in facts["settings"].items() if key not in rows
    }
    losses = [f"{loss:.4f}" for loss in facts["losses"]]
    rows["loss"] = " ".join(losses if len(losses) <= 10 else [*losses[:5], "...", *losses[-4:]]) or None
    print_table(None, ([key, value] for key, value in rows.items() if value is not None), align="<<")


def _format_setting(value: Any) -> Any:
    return f"{value:g}" if isinstance(value, float) else value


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

    \b
      w2v cluster -k 50
    """
    clusters = open_model(model, limit, encoding).cluster(k, top=top, seed=seed)
    if len(clusters) < k:
        note(f"The vectors have too few distinct directions for {k:,} clusters. There are {len(clusters):,}.")
    if json:
        print_json({"clusters": clusters})
    else:
        rows = ([number, group["size"], ", ".join(group["central"])] for number, group in enumerate(clusters, 1))
        print_table(["cluster", "size", "central words"], rows)


@with_flags(Filter)
def plot(
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="WORD", show_default=False)] = None,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="A .png or .svg file.")] = "plot.png",
    top: Annotated[int, Option("--top", "-n", min=0, metavar="N", help="Neighbours for each word.")] = 8,
    loss: Annotated[bool, Option("--loss", help="Draw the training curve instead.")] = False,
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    **filters: Any,
) -> None:
    """Draw words among their neighbours, or the training curve.

    Needs the plot extra: in a clone of w2v, pip install ".[plot]"

    \b
      w2v plot king paris guitar -o words.png
    """
    from w2v.analysis.plots import PLOT, picture_format
    from w2v.io.output import claim_file

    if bool(words) == loss:
        raise BadParameter("give either words or --loss.")
    if loss:
        warn_of_unused(ctx, "top", *filters, where="with --loss")
    picture_format(output)
    with claim_file(output, PLOT, inputs=[model_path(model)], force=force) as claimed:
        vectors = open_model(model, limit, encoding)
        if words:
            vectors.plot(words, top=top, path=claimed, force=force, **filters)
        else:
            vectors.plot_loss(path=claimed, force=force)
    note(f"Wrote {output}.")


@with_flags(Filter)
def save_map(
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The page to write.")] = "map.html",
    size: Annotated[int, Option(min=1, metavar="N", help="How many of the commonest words to show.")] = 10_000,
    title: Annotated[str | None, Option(metavar="TEXT", help="[default: the model's file name]")] = None,
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    **filters: Any,
) -> None:
    """Write a map of the words, as one offline web page.

    Needs the plot extra: in a clone of w2v, pip install ".[plot]"

    \b
      w2v map -o map.html
    """
    from w2v.analysis.map import MAP
    from w2v.io.output import claim_file

    path = model_path(model)
    with claim_file(output, MAP, inputs=[path], force=force) as claimed:
        vectors = open_model(path, limit, encoding)
        vectors.save_map(claimed, size=size, title=title or Path(path).name, force=force, **filters)
    note(f"Wrote {output}. Open it in a browser.")
