"""w2v compare and w2v compare-corpora"""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, BadParameter, Context, Option

from w2v.cli.arguments import Force, Json, Limit, Top, claim_vectors, expanded, open_model
from w2v.cli.flags import Hidden, warn_of_unused, with_flags
from w2v.cli.output import note, print_json, print_table, safe
from w2v.corpus.options import Reading, Tokenizing
from w2v.query.options import RESPLITS, Filter
from w2v.results import Differences
from w2v.training.options import Hyperparameters

Word = Annotated[str | None, Option("--word", metavar="WORD", help="Show only this word.")]
Output = Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Save B, rotated onto A.")]


@with_flags
def compare(
    *,
    ctx: Context,
    a: Annotated[str, Argument(metavar="A", help="A model, or another tool's vectors.")],
    b: Annotated[str, Argument(metavar="B", help="The one to align with it.")],
    word: Word = None,
    top: Top = 20,
    listing: Filter,
    output: Output = None,
    force: Force = False,
    limit: Limit = None,
    json: Json = False,
    # The old spelling of compare-corpora.
    corpora: Annotated[bool, Option("--corpora", hidden=True)] = False,
    resplits: Annotated[int, Option(min=2, hidden=True)] = RESPLITS,
    threads: Annotated[int | None, Option(min=1, hidden=True)] = None,
    hyperparameters: Annotated[Hyperparameters, Hidden()],
    tokenizing: Annotated[Tokenizing, Hidden()],
    reading: Annotated[Reading, Hidden(but=("encoding",))],
) -> None:
    """Find the words whose use differs between two models.

    Chance alone moves words, and rare words most. So each word's change is scored against words of like
    frequency. If you have the texts, compare-corpora finds much more.

    \b
      w2v compare 1900.w2v 2000.w2v
    """
    if corpora:
        if limit:
            raise BadParameter("--limit is for models. With --corpora, use --max-vocab.")
        options = vars(listing) | vars(hyperparameters) | vars(tokenizing) | vars(reading)
        _compare_texts(ctx, a, b, word, output, force, json, top=top, resplits=resplits, threads=threads, **options)
        return
    if hyperparameters.given() or tokenizing != Tokenizing() or replace(reading, encoding=None) != Reading():
        raise BadParameter("the flags of training are for two texts. Use w2v compare-corpora.")
    warn_of_unused(ctx, "resplits", "threads", Reading, but="encoding", where="on two models")
    with _claimed(ctx, a, b, word, output, force) as claimed:
        first, second = (open_model(path, limit, reading.encoding) for path in (a, b))
        report = first.compare(second, top=top, word=word, **vars(listing))
        if claimed:
            second.aligned_to(first).save(claimed, force=force)
    _show(report, a, b, word, output, json)


@with_flags
def compare_corpora(
    *,
    ctx: Context,
    a: Annotated[str, Argument(metavar="A", help="A corpus, as for train.")],
    b: Annotated[str, Argument(metavar="B", help="The other corpus.")],
    word: Word = None,
    top: Top = 20,
    resplits: Annotated[int, Option(min=2, metavar="N", help="How many random re-splits to train on.")] = RESPLITS,
    listing: Filter,
    output: Output = None,
    force: Force = False,
    hyperparameters: Hyperparameters,
    tokenizing: Tokenizing,
    reading: Reading,
    threads: Annotated[int | None, Option(min=1, metavar="N", help="By default, one for each usable core.")] = None,
    json: Json = False,
) -> None:
    """Find the words whose use differs between two corpora.

    It trains on both, and on random re-splits of their text, which show how far each word moves by chance.

    \b
      w2v compare-corpora austen/ others/
    """
    options = vars(listing) | vars(hyperparameters) | vars(tokenizing) | vars(reading)
    _compare_texts(ctx, a, b, word, output, force, json, top=top, resplits=resplits, threads=threads, **options)


def _claimed(
    ctx: Context, a: str, b: str, word: str | None, output: str | None, force: bool
) -> AbstractContextManager[Any]:
    """Check the flags, and claim the output if there is one."""
    from w2v.formats.writing import format_of

    if word is not None:
        warn_of_unused(ctx, "top", where="with --word")
    if output is None:
        warn_of_unused(ctx, "force", where="without --output")
        return nullcontext()
    return claim_vectors(output, format_of(output) or "w2v", inputs=[a, b], force=force)


def _compare_texts(
    ctx: Context, a: str, b: str, word: str | None, output: str | None, force: bool, json: bool, **options: Any
) -> None:
    from w2v.corpus.sources import list_sources
    from w2v.training.compare_corpora import compare_corpora

    with _claimed(ctx, a, b, word, output, force) as claimed:
        first, second = (list_sources(expanded([path])) for path in (a, b))
        report = compare_corpora(
            first, second, word=word, output=claimed, force=force, progress=sys.stderr.isatty(), **options
        )
    _show(report, a, b, word, output, json)


def _show(report: Differences, a: str, b: str, word: str | None, output: str | None, json: bool) -> None:
    if output is not None:
        note(f"Wrote {b}, rotated onto {a}, to {output}.")
    if json:
        print_json(report)
    else:
        _print_differences(report, a, b, shown=10 if word else 5)


def _print_differences(report: Differences, a: str, b: str, *, shown: int) -> None:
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
