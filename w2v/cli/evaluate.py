"""These commands score and compare vectors: `w2v eval`, `eval-next-item`, `compare` and `compare-corpora`."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

import w2v
from w2v.cli.files import claim_vectors, expand_patterns, find_sources, open_model
from w2v.cli.flags import Encoding, Force, Json, Limit, Model, Threads, Top, warn_of_unused, with_flags
from w2v.cli.output import note, print_json, print_table, safe
from w2v.corpus.options import Reading, Tokenizing
from w2v.engines.settings import Hyperparameters
from w2v.query.options import RESPLITS, Filter
from w2v.results import AnalogyScores, Correlations, Differences, PairScores

Word = Annotated[str | None, Option("--word", metavar="WORD", help="Show only this word.")]
Output = Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Save B, rotated onto A.")]


def evaluate(
    files: Annotated[list[str], Argument(metavar="FILE", help="Analogies or word pairs. The kind is detected.")],
    restrict: Annotated[
        int,
        Option(min=0, metavar="N", help="Use only so many of the commonest words, in questions and answers. 0 is all."),
    ] = 300_000,
    case_sensitive: Annotated[bool, Option("--case-sensitive", help="Tell Paris from paris.")] = False,
    model: Model = None,
    limit: Limit = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The encoding of the files. By default, it is detected.")
    ] = None,
    json: Json = False,
) -> None:
    """Score a model on analogies and word pairs.

    Lines with an unknown word are left out of the score, so read each score with its coverage.

    \b
      w2v eval questions-words.txt wordsim353.tsv
    """
    files = _evaluation_files(files)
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


@with_flags(Filter, Reading, without=["hold_out"])
def evaluate_next_item(
    files: Annotated[list[str], Argument(metavar="LOG", help="Events or lists of items, as for train.")],
    top: Annotated[int, Option("--top", "-n", "-k", min=1, metavar="N", help="How many items to offer.")] = 10,
    model: Model = None,
    limit: Limit = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Score a recommender, or any model as one.

    It asks for the last item of each sequence. A recommender answers from the whole history, and needs a later log
    than its own. Any other model answers from the item before, so train it with --hold-out.

    \b
      w2v eval-next-item later.csv -m recommender.w2v
      w2v eval-next-item log.csv --field item --group-by user --order-by time
    """
    from w2v.cli.recommend import chosen_model, print_next_item_scores
    from w2v.formats.kinds import identify
    from w2v.formats.native import is_model

    files, path = _evaluation_files(files), chosen_model(model)
    if is_model(path) and identify(Path(path)) == "a recommender" and limit is None:
        name, given = "recommender", "those before it"
        options = {name: value for name, value in options.items() if name not in ("rank", "min_seen")}
        result = w2v.recommend.load(path, mmap=True).evaluate(find_sources(files), top=top, **options)
    else:
        name, given = "neighbours", "the one before it"
        result = open_model(path, limit).evaluate_next_item(find_sources(files), top=top, **options)
    if json:
        print_json({"results": [{"file": ", ".join(files), **result}]})
        return
    print(f"{safe(', '.join(files))} (the last item of each sequence, from {given})")
    print_next_item_scores(result, name)
    answered, share = _coverage(result["answered"], result["total"])
    print(f"The model knows the items of {answered} questions ({share}). It is scored on the others too.")


def _evaluation_files(patterns: list[str]) -> list[str]:
    """Return the files to score on, and raise if one is a model."""
    from w2v.formats.native import is_model

    files = expand_patterns(patterns)
    if misplaced := next(filter(is_model, files), None):
        raise BadParameter(f"{misplaced} is a model, not an evaluation file. Name it with --model {misplaced}.")
    return files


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
    """Return how many were answered, as a fraction and as a percentage."""
    return f"{answered:,}/{total:,}", f"{answered / max(1, total):.1%}"


@with_flags(Filter)
def compare(
    ctx: Context,
    a: Annotated[str, Argument(metavar="A", help="A model, or another tool's vectors.")],
    b: Annotated[str, Argument(metavar="B", help="The one to align with it.")],
    word: Word = None,
    top: Top = 20,
    output: Output = None,
    force: Force = False,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
    **filters: Any,
) -> None:
    """Find the words whose use differs between two models.

    Chance alone moves words, and rare words most. So each word's change is scored against words of like
    frequency. If you have the texts, compare-corpora finds much more.

    \b
      w2v compare 1900.w2v 2000.w2v
    """
    if word is not None:
        warn_of_unused(ctx, "top", where="with --word")
    with _claim_aligned(ctx, output, [a, b], force) as claimed:
        first, second = open_model(a, limit, encoding), open_model(b, limit, encoding)
        report = first.compare(second, top=top, word=word, **filters)
        if claimed:
            second.aligned_to(first).save(claimed, force=force)
    _show_comparison(report, a, b, word, output, json)


@with_flags(Filter, Hyperparameters, Tokenizing, Reading, without=["hold_out"])
def compare_corpora(
    ctx: Context,
    a: Annotated[str, Argument(metavar="A", help="A corpus, as for train.")],
    b: Annotated[str, Argument(metavar="B", help="The other corpus.")],
    word: Word = None,
    top: Top = 20,
    resplits: Annotated[int, Option(min=2, metavar="N", help="How many random re-splits to train on.")] = RESPLITS,
    output: Output = None,
    force: Force = False,
    threads: Threads = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the words whose use differs between two corpora.

    It trains on both, and on random re-splits of their text, which show how far each word moves by chance.

    \b
      w2v compare-corpora austen/ others/
    """
    if word is not None:
        warn_of_unused(ctx, "top", where="with --word")
    with _claim_aligned(ctx, output, [a, b], force) as claimed:
        report = w2v.compare_corpora(
            find_sources([a]),
            find_sources([b]),
            top=top,
            word=word,
            resplits=resplits,
            threads=threads,
            output=claimed,
            force=force,
            progress=sys.stderr.isatty(),
            **options,
        )
    _show_comparison(report, a, b, word, output, json)


def _claim_aligned(ctx: Context, output: str | None, inputs: list[str], force: bool) -> AbstractContextManager[Any]:
    """Claim the file for the aligned vectors, if the user asked for one."""
    from w2v.formats.writing import format_of

    if output is None:
        warn_of_unused(ctx, "force", where="without --output")
        return nullcontext()
    return claim_vectors(output, format_of(output) or "w2v", inputs=inputs, force=force)


def _show_comparison(report: Differences, a: str, b: str, word: str | None, output: str | None, json: bool) -> None:
    if output is not None:
        note(f"Wrote {b}, rotated onto {a}, to {output}.")
    if json:
        print_json(report)
    else:
        _print_differences(report, a, b, shown=10 if word else 5)


def _print_differences(report: Differences, a: str, b: str, *, shown: int) -> None:
    """Print a summary, and then each word with its first `shown` neighbours in A and in B."""
    neighbours = min(10, report["compared"] - 1)
    print(
        f"A is {safe(a)}, and B is {safe(b)}. They share {report['shared']:,} words.\n"
        f"The commonest {report['compared']:,} keep {report['overlap']:.1f} of {neighbours} neighbours on average.\n"
        f"{report['changed']:,} of them changed beyond noise: "
        f"a score over {report['threshold']:.1f}, and at most half of the neighbours kept.\n"
    )
    rows: list[list[Any]] = []
    for entry in report["words"]:
        verdict = "undecided" if entry["within_noise"] else "changed"
        facts = [entry["word"], verdict, f"{entry['score']:.1f}", entry["change"], f"{entry['overlap']}/{neighbours}"]
        if "baseline" in entry:
            facts.insert(4, entry["baseline"])
        rows.append([*facts, "A: " + ", ".join(entry["neighbours_a"][:shown])])
        rows.append([*[""] * len(facts), "B: " + ", ".join(entry["neighbours_b"][:shown])])
    numbers = ["score", "change", "by chance", "kept"] if "resplits" in report else ["score", "change", "kept"]
    print_table(["word", "verdict", *numbers, "neighbours"], rows, align="<<" + ">" * len(numbers) + "<")
    if "resplits" not in report:
        note("Undecided words may have changed too. If you have the texts, w2v compare-corpora can tell more.")
