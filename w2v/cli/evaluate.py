"""eval."""

from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from w2v.cli.corpus_options import expanded
from w2v.cli.model_options import Encoding, Json, Limit, Model, open_model
from w2v.cli.output import print_json, print_table, safe


def eval_(
    files: Annotated[list[str], Argument(metavar="FILE", help="Analogies or word pairs, told by content.")],
    restrict: Annotated[
        int, Option(min=0, metavar="N", help="Use only the N commonest words, in questions and answers. 0 is all.")
    ] = 300_000,
    case_sensitive: Annotated[bool, Option("--case-sensitive", help="Tell Paris from paris.")] = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Score a model on analogies and word pairs.

    Lines with an unknown word are left out of the score, so read each score with its coverage.
    """
    from w2v.formats.model import is_model

    files = expanded(files)
    if misplaced := next(filter(is_model, files), None):
        raise BadParameter(f"{misplaced} is a model, not an evaluation file. Name it with --model {misplaced}.")
    vectors = open_model(model, limit, encoding)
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
