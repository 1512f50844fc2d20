"""The commands of `w2v recommend` train a recommender on a log, and offer items with it."""

import os
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Context, Option

from w2v import recommend
from w2v.cli.files import (
    DEFAULT_MODEL,
    claim_trained,
    find_sources,
    model_flag,
    model_path,
    name_and_size,
    read_list,
    require_default,
)
from w2v.cli.flags import Force, Json, Quiet, Sources, warn_of_unused, with_flags
from w2v.cli.output import apply_quiet, log, note, print_json, print_json_list, print_table, print_tsv
from w2v.cli.parsing import Command
from w2v.corpus.options import Reading
from w2v.errors import plural
from w2v.results import NextItemScores
from w2v.training.options import JobVectors

DEFAULT_RECOMMENDER = "recommender.w2v"
_FOR_TEXT = ("markup", "strip", "unit", "hold_out")
app = typer.Typer(
    help="Learn from a log which items to offer, and offer them.\n\n\b\n"
    "  w2v recommend train log.csv --field item --group-by user --order-by time\n"
    "  w2v recommend predict log.csv -o offers.csv",
    rich_markup_mode=None,
    no_args_is_help=True,
)


@app.command(cls=Command)
@with_flags(JobVectors, Reading, without=_FOR_TEXT)
def train(
    ctx: Context,
    sources: Sources,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to save it.")] = DEFAULT_RECOMMENDER,
    in_order: Annotated[
        bool, Option("--in-order", help="Without --order-by: the rows or lists are in order already, and no baskets.")
    ] = False,
    force: Force = False,
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a recommender on a log of events, or on baskets.

    With --order-by, it learns which item comes next. Without it, it learns to complete baskets. It ends with a score on
    the last items, which a trial held out.

    \b
      w2v recommend train log.csv --field item --group-by user --order-by time
      w2v recommend train baskets.csv --list-separator ,
    """
    from w2v.recommend.training import RECOMMENDER

    files, progress = find_sources(sources), apply_quiet(quiet)
    with claim_trained(ctx, output, RECOMMENDER, sources, force) as claimed:
        model = recommend.train(
            files, in_order=in_order or None, output=claimed, force=force, progress=progress, **options
        )
    if json:
        print_json({"file": output, "items": len(model.items), "repeats": model.repeats, "held_out": model.report})
    elif model.report and not quiet:
        print(f"On the last items of {model.report['total']:,} sequences, which were held out:")
        print_next_item_scores(model.report, "recommender")
    elif not quiet:
        note("There are too few sequences to hold any out, so there is no score.")
    if model.repeats:
        log.info("People take items again in this log, so a user's own items are offered too.")
    example = f"w2v recommend predict{model_flag(output, DEFAULT_RECOMMENDER)} LOG -o offers.csv"
    log.info(f"Saved {name_and_size(output)}. Next, try: {example}")


@app.command(cls=Command)
@with_flags(Reading, without=(*_FOR_TEXT, "gap"))
def predict(
    ctx: Context,
    sources: Annotated[
        list[str] | None, Argument(metavar="LOG", help="The users' events. Its columns are as in training.")
    ] = None,
    history: Annotated[
        list[str] | None,
        Option(metavar="ITEM", help="In place of a log: an item of one history, with the latest last."),
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write them as csv, tsv, jsonl, parquet or xlsx.")
    ] = None,
    top: Annotated[int, Option("--top", "-n", min=1, metavar="N", help="How many items to offer.")] = 10,
    repeats: Annotated[
        bool | None,
        Option("--repeats/--no-repeats", help="Offer what the user has had.  [default: if people take items again]"),
    ] = None,
    exclude_from: Annotated[
        str | None, Option(metavar="FILE", help="Never offer these items, one on each line.")
    ] = None,
    among: Annotated[str | None, Option(metavar="FILE", help="Offer only these items, one on each line.")] = None,
    model: Annotated[str, Option("--model", "-m", metavar="FILE", help="A recommender.")] = DEFAULT_RECOMMENDER,
    force: Force = False,
    json: Json = False,
    **reading: Any,
) -> None:
    """Offer items to every user of a log, or for one history.

    It prints TSV, with a row for each offer. A score is the item's chance of coming next.

    \b
      w2v recommend predict log.csv -o offers.csv
      w2v recommend predict --history sku1 --history sku7
    """
    if bool(sources) == bool(history):
        raise BadParameter("give either a LOG, or --history.")
    if model == DEFAULT_RECOMMENDER:
        require_default(model, made_by="w2v recommend train")
    barred, allowed = (read_list(path, None, "item") for path in (exclude_from, among))
    asked: dict[str, Any] = {"top": top, "repeats": repeats, "exclude": barred, "among": allowed}
    if history:
        warn_of_unused(ctx, *reading, where="with --history")
    source, asked = ([history], asked) if history else (find_sources(sources or []), asked | reading)
    recommender = recommend.load(model, mmap=True)
    if output:
        rows = recommender.write_offers(source, output, force=force, **asked)
        note(f"Wrote {plural(rows, 'offer')} to {output}.")
        if json:
            print_json({"file": output, "rows": rows})
        return
    found = recommender.predict_file(source, **asked)
    if history:
        found = ({name: value for name, value in one.items() if name != "row"} for one in found)
    first = list(islice(found, 1))  # so that an error comes before the header
    if json:
        print_json_list("offers", chain(first, found))
    else:
        print_tsv(chain(map(list, first), (list(one.values()) for one in chain(first, found))))


def chosen_model(model: str | None) -> str:
    """Return the file that `eval-next-item` scores: by default the model here, or else the recommender."""
    has_other = model or os.environ.get("W2V_MODEL") or Path(DEFAULT_MODEL).exists()
    return DEFAULT_RECOMMENDER if not has_other and Path(DEFAULT_RECOMMENDER).exists() else model_path(model)


def print_next_item_scores(scores: NextItemScores, name: str) -> None:
    ways = ((name, scores), ("item-kNN", scores["item_knn"]), ("commonest items", scores["popularity"]))
    rows = (
        [way, one["hit_rate"], one["ndcg"], one["mrr"], one["hit_rate_of_answered"], f"{one['catalogue']:.1%}"]
        for way, one in ways
    )
    measures = [f"{measure}@{scores['top']}" for measure in ("hit rate", "nDCG", "MRR")]
    print_table(["offering", *measures, "of the answered", "catalogue"], rows, align="<>>>>>")
