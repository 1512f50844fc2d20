"""eval."""

from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from w2v.cli.corpus_options import expanded
from w2v.cli.flags import with_flags
from w2v.cli.model_options import Json, Limit, Model, open_model
from w2v.cli.output import print_json, print_table, safe
from w2v.corpus.settings import Reading
from w2v.query.settings import Listing


@with_flags
def eval_(
    *,
    files: Annotated[list[str], Argument(metavar="FILE", help="Analogies or word pairs, told by content; or a log.")],
    restrict: Annotated[
        int, Option(min=0, metavar="N", help="Use only the N commonest words, in questions and answers. 0 is all.")
    ] = 300_000,
    case_sensitive: Annotated[bool, Option("--case-sensitive", help="Tell Paris from paris.")] = False,
    next_item: Annotated[
        bool, Option("--next-item", help="FILE is a log: ask for the last item of each sequence from the one before.")
    ] = False,
    top: Annotated[int, Option("--top", "-n", "-k", min=1, metavar="N", help="With --next-item: items to offer.")] = 10,
    listing: Listing,
    reading: Reading,
    model: Model = None,
    limit: Limit = None,
    json: Json = False,
) -> None:
    """Score a model on analogies and word pairs, or as a recommender.

    Lines with an unknown word are left out of the score, so read each score with its coverage.
    --next-item takes the flags by which train reads a log.
    """
    from w2v.corpus.sources import list_sources
    from w2v.formats.model import is_model

    files = expanded(files)
    if misplaced := next(filter(is_model, files), None):
        raise BadParameter(f"{misplaced} is a model, not an evaluation file. Name it with --model {misplaced}.")
    if not next_item and (replace(reading, encoding=None) != Reading() or listing != Listing()):
        raise BadParameter("those flags are for a log of events. Pass --next-item too.")
    vectors = open_model(model, limit, encoding := reading.encoding)
    if next_item:
        result = vectors.evaluate_next_item(list_sources(files), top=top, **vars(listing), **vars(reading))
        result = {"file": ", ".join(files), **result, "case_sensitive": True}
        return print_json({"results": [result]}) if json else _print_next_item(result)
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
        (_print_analogies if result["kind"] == "analogies" else _print_pairs)(result)


def _print_next_item(result: dict[str, Any]) -> None:
    print(f"{safe(result['file'])} (the last item of each sequence, from the one before it)")
    rows = (
        [name, own["hit_rate"], own["mrr"], f"{own['catalogue']:.1%}", *_coverage(result["answered"], result["total"])]
        for name, own in (("neighbours", result), ("commonest items", result["popularity"]))
    )
    top = result["top"]
    print_table(
        ["offering", f"hit rate@{top}", f"MRR@{top}", "catalogue", "answered", "coverage"], rows, align="<>>>>>"
    )


def _print_analogies(result: dict[str, Any]) -> None:
    rows = (
        [
            part["name"],
            None if part["accuracy"] is None else f"{part['accuracy']:.1%}",
            part["correct"],
            *_coverage(part["answered"], part["total"]),
        ]
        for part in [*result["sections"], {**result, "name": "total"}]
    )
    print_table(["section", "accuracy", "correct", "answered", "coverage"], rows, align="<>>>>")


def _print_pairs(result: dict[str, Any]) -> None:
    rows = [["whole words", result["spearman"], result["pearson"], *_coverage(result["answered"], result["total"])]]
    if segmented := result["segmented"]:
        coverage = _coverage(result["answered"] + segmented, result["total"])
        rows.append([f"with {segmented:,} from segments", *result["with_segments"].values(), *coverage])
    if composed := result.get("composed"):
        coverage = _coverage(result["answered"] + segmented + composed, result["total"])
        rows.append([f"with {composed:,} from subwords", *result["with_subwords"].values(), *coverage])
    print_table(["pairs", "Spearman", "Pearson", "answered", "coverage"], rows, align="<>>>>")


def _coverage(answered: int, total: int) -> tuple[str, str]:
    return f"{answered:,}/{total:,}", f"{answered / max(1, total):.1%}"
