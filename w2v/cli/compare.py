"""w2v compare"""

import sys
from dataclasses import replace
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from w2v.cli.corpus_options import expanded
from w2v.cli.flags import with_flags
from w2v.cli.model_options import Force, Json, Limit, Top, check_model_output, open_lexicon
from w2v.cli.output import note, print_json, print_table, safe
from w2v.corpus.settings import Reading, Tokenizing
from w2v.query.settings import RESPLITS, Listing
from w2v.training.settings import Hyperparameters


@with_flags
def compare(
    *,
    a: Annotated[str, Argument(metavar="A", help="A model, or another tool's vectors; or a corpus.")],
    b: Annotated[str, Argument(metavar="B", help="The one to align with it.")],
    word: Annotated[str | None, Option("--word", metavar="WORD", help="Show only this word.")] = None,
    top: Top = 20,
    corpora: Annotated[bool, Option("--corpora", help="A and B are texts: train on them, and on re-splits.")] = False,
    resplits: Annotated[int, Option(min=2, metavar="N", help="With --corpora: how many random re-splits.")] = RESPLITS,
    listing: Listing,
    output: Annotated[str | None, Option("--output", "-o", metavar="FILE", help="Save B, rotated onto A.")] = None,
    force: Force = False,
    limit: Limit = None,
    hyperparameters: Hyperparameters,
    tokenizing: Tokenizing,
    reading: Reading,
    threads: Annotated[int | None, Option(min=1, metavar="N", help="By default, one for each usable core.")] = None,
    json: Json = False,
) -> None:
    """Find the words whose use differs between two models, or two corpora.

    Chance alone moves words, and rare words most. So each word's change is scored against words of like
    frequency. --corpora finds much more, since it gives each word a baseline of its own. It takes the flags of train.
    """
    from w2v.comparison.models import Comparison
    from w2v.formats.writing import format_of, write_vectors

    format = format_of(output or "") or "w2v"
    if output is not None:
        check_model_output(output, format, inputs=[a, b], force=force)
    if corpora and limit:
        raise BadParameter("--limit is for models. With --corpora, use --max-vocab.")
    if corpora:
        from w2v.corpus.sources import list_sources
        from w2v.training.compare_corpora import contrast

        first, second = (list_sources(expanded([own])) for own in (a, b))
        run = {"resplits": resplits, "word": word, "threads": threads, "progress": sys.stderr.isatty()}
        comparison = contrast(first, second, reading, tokenizing, hyperparameters, **run)  # type: ignore[arg-type]
    elif hyperparameters.given() or tokenizing != Tokenizing() or replace(reading, encoding=None) != Reading():
        raise BadParameter("the flags of training are for two texts. Pass --corpora too.")
    else:
        comparison = Comparison(open_lexicon(a, limit, reading.encoding), open_lexicon(b, limit, reading.encoding))
    report = comparison.report(top=top, word=word, listing=listing)
    if output is not None:
        write_vectors(output, comparison.aligned(), format)
        note(f"Wrote {b}, rotated onto {a}, to {output}.")
    if json:
        print_json(report)
    else:
        _print_comparison(report, a, b, shown=10 if word else 5)


def _print_comparison(report: dict[str, Any], a: str, b: str, *, shown: int) -> None:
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
        facts[4:4] = [entry["baseline"]] if "baseline" in entry else []
        rows.append([*facts, "A: " + ", ".join(entry["neighbours_a"][:shown])])
        rows.append([*[""] * len(facts), "B: " + ", ".join(entry["neighbours_b"][:shown])])
    print_table(
        ["word", "verdict", "score", "change", *["by chance"] * ("resplits" in report), "kept", "neighbours"],
        rows,
        align="<<>>>" + ">" * ("resplits" in report) + "<",
    )
    if "resplits" not in report:
        note("Undecided words may have changed too. If you have the texts, w2v compare --corpora can tell more.")
