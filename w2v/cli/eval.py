"""w2v eval and w2v eval-next-item"""

from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from w2v.cli.arguments import Json, Limit, Model, expanded, open_model
from w2v.cli.flags import Hidden, warn_of_unused, with_flags
from w2v.cli.output import print_json, print_table, safe
from w2v.corpus.options import Reading
from w2v.query.options import Filter
from w2v.results import AnalogyScores, Correlations, PairScores

Offered = Annotated[int, Option("--top", "-n", "-k", min=1, metavar="N", help="How many items to offer.")]


@with_flags
def eval_(
    *,
    ctx: Context,
    files: Annotated[list[str], Argument(metavar="FILE", help="Analogies or word pairs, told by content.")],
    restrict: Annotated[
        int,
        Option(min=0, metavar="N", help="Use only so many of the commonest words, in questions and answers. 0 is all."),
    ] = 300_000,
    case_sensitive: Annotated[bool, Option("--case-sensitive", help="Tell Paris from paris.")] = False,
    model: Model = None,
    limit: Limit = None,
    json: Json = False,
    # The old spelling of eval-next-item.
    next_item: Annotated[bool, Option("--next-item", hidden=True)] = False,
    top: Annotated[int, Option("--top", "-n", "-k", min=1, hidden=True)] = 10,
    listing: Annotated[Filter, Hidden()],
    reading: Annotated[Reading, Hidden(but=("encoding",))],
) -> None:
    """Score a model on analogies and word pairs.

    Lines with an unknown word are left out of the score, so read each score with its coverage.

    \b
      w2v eval questions-words.txt wordsim353.tsv
    """
    if next_item:
        warn_of_unused(ctx, "restrict", "case_sensitive", where="on a log")
        _score_next_item(files, top, listing, reading, model, limit, json)
        return
    if replace(reading, encoding=None) != Reading() or listing != Filter():
        raise BadParameter("those flags are for a log of events. Use w2v eval-next-item.")
    warn_of_unused(ctx, "top", Reading, but="encoding", where="on analogies and word pairs")
    files, encoding = _files(files), reading.encoding
    vectors = open_model(model, limit)
    results = [
        vectors.evaluate(file, restrict=restrict, case_sensitive=case_sensitive, encoding=encoding) for file in files
    ]
    if json:
        print_json({"results": results})
        return
    for at, result in enumerate(results):
        words = f"{'all' if result['words'] == len(vectors) else 'the commonest'} {result['words']:,} words"
        case = "case matters" if case_sensitive else "case ignored"
        if at:
            print()
        print(f"{safe(result['file'])} ({words}, {case})")
        if "columns" in result:
            print(f"Read from: {safe(', '.join(result['columns']))}")
        if result["kind"] == "analogies":
            _print_analogies(result)
        else:
            _print_pairs(result)


@with_flags
def eval_next_item(
    *,
    files: Annotated[list[str], Argument(metavar="LOG", help="Events or lists of items, as for train.")],
    top: Offered = 10,
    listing: Filter,
    reading: Reading,
    model: Model = None,
    limit: Limit = None,
    json: Json = False,
) -> None:
    """Score a model as a recommender.

    It asks for the last item of each sequence, given the one before. Train the model with --hold-out, so that it has
    not seen the answers.

    \b
      w2v eval-next-item log.csv --field item --group-by user --order-by time
    """
    _score_next_item(files, top, listing, reading, model, limit, json)


def _files(patterns: list[str]) -> list[str]:
    from w2v.formats.native import is_model

    files = expanded(patterns)
    if misplaced := next(filter(is_model, files), None):
        raise BadParameter(f"{misplaced} is a model, not an evaluation file. Name it with --model {misplaced}.")
    return files


def _score_next_item(
    files: list[str], top: int, listing: Filter, reading: Reading, model: str | None, limit: int | None, json: bool
) -> None:
    from w2v.corpus.sources import list_sources

    files = _files(files)
    vectors = open_model(model, limit)
    result = vectors.evaluate_next_item(list_sources(files), top=top, **vars(listing), **vars(reading))
    if json:
        print_json({"results": [{"file": ", ".join(files), **result, "case_sensitive": True}]})
        return
    print(f"{safe(', '.join(files))} (the last item of each sequence, from the one before it)")
    rows = (
        [name, offers["hit_rate"], offers["mrr"], offers["hit_rate_of_answered"], f"{offers['catalogue']:.1%}"]
        for name, offers in (("neighbours", result), ("commonest items", result["popularity"]))
    )
    print_table(["offering", f"hit rate@{top}", f"MRR@{top}", "of the answered", "catalogue"], rows, align="<>>>>")
    answered, share = _coverage(result["answered"], result["total"])
    print(f"The model knows both items of {answered} questions ({share}). Any others count as misses.")


def _print_analogies(result: AnalogyScores) -> None:
    rows = (
        [
            name,
            None if part["accuracy"] is None else f"{part['accuracy']:.1%}",
            part["correct"],
            *_coverage(part["answered"], part["total"]),
        ]
        for name, part in [*((section["name"], section) for section in result["sections"]), ("total", result)]
    )
    print_table(["section", "accuracy", "correct", "answered", "coverage"], rows, align="<>>>>")


def _print_pairs(result: PairScores) -> None:
    def row(name: str, scores: Correlations, answered: int) -> list[Any]:
        # Between unrelated values, a correlation has a variance of 1 / (n - 1), with or without ties.
        chance = None if scores["spearman"] is None else f"{min(1.96 / (answered - 1) ** 0.5, 1):.3f}"
        return [name, scores["spearman"], scores["pearson"], chance, *_coverage(answered, result["total"])]

    whole = result["answered"]
    rows = [row("whole words", result, whole)]
    if segmented := result["segmented"]:
        rows.append(row(f"with {segmented:,} from segments", result["with_segments"], whole + segmented))
    if composed := result.get("composed"):
        rows.append(row(f"with {composed:,} from subwords", result["with_subwords"], whole + segmented + composed))
    print_table(["pairs", "Spearman", "Pearson", "by luck", "answered", "coverage"], rows, align="<>>>>>")


def _coverage(answered: int, total: int) -> tuple[str, str]:
    return f"{answered:,}/{total:,}", f"{answered / max(1, total):.1%}"
