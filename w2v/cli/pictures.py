"""w2v plot and w2v map"""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from w2v.cli.arguments import Encoding, Force, Limit, Model, model_path, open_model
from w2v.cli.flags import warn_of_unused, with_flags
from w2v.cli.output import note
from w2v.query.options import Filter


@with_flags
def plot(
    *,
    ctx: Context,
    words: Annotated[list[str] | None, Argument(metavar="WORD", show_default=False)] = None,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="A .png or .svg file.")] = "plot.png",
    top: Annotated[int, Option("--top", "-n", min=0, metavar="N", help="Neighbours for each word.")] = 8,
    loss: Annotated[bool, Option("--loss", help="Draw the training curve instead.")] = False,
    listing: Filter,
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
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
        warn_of_unused(ctx, "top", Filter, where="with --loss")
    picture_format(output)
    with claim_file(output, PLOT, inputs=[model_path(model)], force=force) as claimed:
        vectors = open_model(model, limit, encoding)
        if words:
            vectors.plot(words, top=top, path=claimed, force=force, **vars(listing))
        else:
            vectors.plot_loss(path=claimed, force=force)
    note(f"Wrote {output}.")


@with_flags
def map_(
    *,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The page to write.")] = "map.html",
    size: Annotated[int, Option(min=1, metavar="N", help="How many of the commonest words to show.")] = 10_000,
    title: Annotated[str | None, Option(metavar="TEXT", help="[default: the model's file name]")] = None,
    listing: Filter,
    force: Force = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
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
        vectors.save_map(claimed, size=size, title=title or Path(path).name, force=force, **vars(listing))
    note(f"Wrote {output}. Open it in a browser.")
