"""The commands of `w2v classify` train a classifier, label texts with it, score it, and check its rows."""

import sys
from contextlib import nullcontext
from itertools import chain, islice
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Context, Option

from w2v import classify
from w2v.cli.files import claim_trained, find_sources, model_flag, name_and_size, require_default
from w2v.cli.flags import EVENT_OPTIONS, Force, Json, Quiet, Sources, warn_of_unused, with_flags
from w2v.cli.output import apply_quiet, log, note, print_json, print_json_list, print_table, print_tsv
from w2v.cli.parsing import Command
from w2v.corpus.options import Reading, Tokenizing
from w2v.errors import plural
from w2v.results import ClassifierScores, Prediction
from w2v.training.options import WordVectors

DEFAULT_CLASSIFIER = "classifier.w2v"
WEAKEST = 5  # how many of the weakest labels are shown after training
app = typer.Typer(
    help="Learn to label texts, and label them.\n\n\b\n  w2v classify train tickets.csv --field text --label team\n  "
    "w2v classify predict new.csv --field text",
    rich_markup_mode=None,
    no_args_is_help=True,
)

Model = Annotated[
    str, Option("--model", "-m", metavar="FILE", help="A classifier of w2v's, or fastText's .bin or .ftz.")
]
LabelColumn = Annotated[
    str | None, Option("--label", metavar="COLUMN", help="The column of labels. Of nested folders, their level.")
]
Separator = Annotated[
    str | None, Option(metavar="TEXT", help="What separates several labels in one cell, such as ','.")
]


@app.command(cls=Command)
@with_flags(WordVectors, Tokenizing, Reading, without=EVENT_OPTIONS)
def train(
    ctx: Context,
    sources: Sources,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to save it.")] = DEFAULT_CLASSIFIER,
    label: LabelColumn = None,
    label_separator: Separator = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Treat every label as equally likely, however few rows it has.")
    ] = False,
    force: Force = False,
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a classifier on labelled texts.

    They are a table's rows, lines that begin with fastText's __label__x, or files in a folder for each label. Texts
    without a label help too. It ends with a score on rows that were held out.

    \b
      w2v classify train tickets.csv --field text --label team
      w2v classify train reviews/
    """
    from w2v.classify.training import CLASSIFIER

    files = find_sources(sources)
    progress = apply_quiet(quiet)
    with claim_trained(ctx, output, CLASSIFIER, sources, force) as claimed:
        model = classify.train(
            files,
            label=label,
            label_separator=label_separator,
            balanced=balanced,
            output=claimed,
            force=force,
            progress=progress,
            **options,
        )
    if json:
        print_json({"file": output, "labels": model.labels, "held_out": model.report})
    elif model.report and not quiet:
        report = model.report
        verdict = "is right" if report["micro_f1"] is None else "is one of the row's own"
        print(f"On {report['rows']:,} held-out rows, the first label {verdict} for {report['accuracy']:.1%}.")
        _print_details(report)
        _print_thresholds(report)
        print("The weakest labels are:")
        _print_labels(report, WEAKEST)
    elif not quiet:
        note("There are too few distinct texts to hold any out, so there is no score.")
    example = f'w2v classify predict{model_flag(output, DEFAULT_CLASSIFIER)} --text "a few words" --explain'
    log.info(f"Saved {name_and_size(output)}. Next, try: {example}")


@app.command(cls=Command)
@with_flags(Reading, without=EVENT_OPTIONS)
def predict(
    ctx: Context,
    file: Annotated[
        str | None,
        Argument(metavar="FILE", help="A text on each line, a table, or a folder.  [default: standard input]"),
    ] = None,
    text: Annotated[list[str] | None, Option("--text", metavar="TEXT", help="Label this. May be repeated.")] = None,
    output: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="FILE", help="Write the rows with their labels: csv, tsv, jsonl, parquet, xlsx."
        ),
    ] = None,
    top: Annotated[
        int | None,
        Option(
            "-k", "--top", "-n", min=1, metavar="N", help="The most labels for each text.  [default: those it gives]"
        ),
    ] = None,
    threshold: Annotated[float, Option(metavar="P", help="Leave out labels that are less likely.")] = 0.0,
    fallback: Annotated[
        str | None, Option(metavar="LABEL", help="With --threshold: the label of a text that gets no other.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show each word's weight, for and against.")] = False,
    model: Model = DEFAULT_CLASSIFIER,
    force: Force = False,
    json: Json = False,
    **reading: Any,
) -> None:
    """Label each line of a file, row of a table, or file of a folder.

    It prints TSV with a header, and then one line for each text, in their order. With -o, it writes the input's own
    columns too.

    \b
      w2v classify predict new.csv --field text -o routed.xlsx --threshold 0.7 --fallback other
      w2v classify predict --text "my card has not come" -k 3 --explain
    """
    from w2v.classify.tables import Columns

    if text and (file or output):
        raise BadParameter("give either --text, or FILE and any -o.")
    if not text and not file and sys.stdin and sys.stdin.isatty():
        raise BadParameter("give a FILE, or --text, or pipe some lines in.")
    classifier = _open(model)
    asked: dict[str, Any] = {"top": top, "threshold": threshold, "fallback": fallback, "explain": explain}
    if output:
        rows = classifier.label_file(file or "-", output, force=force, **asked, **reading)
        note(f"Wrote {plural(rows, 'row')} to {output}.")
        if json:
            print_json({"file": output, "rows": rows})
        return
    if text:
        warn_of_unused(ctx, *reading, where="with --text")
    found = classifier.predictions(text, **asked) if text else classifier.predict_file(file or "-", **asked, **reading)
    first = list(islice(found, 1))  # so that an error comes before the header
    if json:
        print_json_list("predictions", map(_rounded, chain(first, found)))
        return
    columns = Columns(top and min(top, len(classifier.labels)), classifier.separator, explain)
    has_sources = any("source" in one for one in first)
    print_tsv([columns.header + ["source"] * has_sources])
    print_tsv(columns.cells(one) + [one.get("source")] * has_sources for one in chain(first, found))


@app.command(cls=Command)
@with_flags(WordVectors, Tokenizing, Reading, without=EVENT_OPTIONS)
def check(
    sources: Sources,
    label: LabelColumn = None,
    label_separator: Separator = None,
    top: Annotated[int | None, Option("--top", "-n", min=1, metavar="N", help="Only the N likeliest mistakes.")] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write them as csv, tsv, jsonl, parquet or xlsx.")
    ] = None,
    force: Force = False,
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """List the rows that are most likely mislabelled.

    Each row gets the label that a classifier of the other rows suggests. It prints TSV, with the likeliest mistake
    first. Rows count from 1, without the header.

    \b
      w2v classify check tickets.csv --field text --label team -n 20
    """
    from w2v.io.tables.writing import table_output

    files, progress = find_sources(sources), apply_quiet(quiet)
    with table_output(output, inputs=[file.path for file in files], force=force) if output else nullcontext() as write:
        found = classify.check(files, label=label, label_separator=label_separator, progress=progress, **options)
        log.info(f"The label of {plural(len(found), 'row')} is in doubt.")
        header = ["row", "label", "suggested", "probability", "text"]
        header = header if len({one["source"] for one in found}) < 2 and len(files) < 2 else ["source", *header]
        rows: list[dict[str, Any]] = [{**one, "probability": round(one["probability"], 6)} for one in found[:top]]
        if write:
            write(({name: row[name] for name in header} for row in rows), header)
    if json:
        print_json({"suspects": rows})
    elif not output:
        print_tsv([header, *([row[name] for name in header] for row in rows)])


@app.command("eval", cls=Command)
@with_flags(Reading, without=EVENT_OPTIONS)
def evaluate(
    sources: Sources,
    label: LabelColumn = None,
    label_separator: Separator = None,
    model: Model = DEFAULT_CLASSIFIER,
    json: Json = False,
    **reading: Any,
) -> None:
    """Score a classifier on labelled texts.

    Texts that it was trained on are left out. Where rows have several labels, it scores the whole set too. The weakest
    label comes first.

    \b
      w2v classify eval test.csv --field text --label team
    """
    files = find_sources(sources)
    scores = _open(model).evaluate(files, label=label, label_separator=label_separator, **reading)
    if json:
        print_json(scores)
        return
    measure = "Accuracy:" if scores["micro_f1"] is None else "The first label is one of the row's own for"
    print(f"{measure} {scores['accuracy']:.1%} of {scores['rows']:,} rows.")
    _print_details(scores)
    if scores["copies"]:
        print(f"Rows left out, because the classifier was trained on their text: {scores['copies']:,}.")
    elif scores["copies"] is None:
        note("This classifier has no record of its training texts. Any that are among these raise the score.")
    _print_thresholds(scores)
    print()
    _print_labels(scores, None)
    if scores["confusions"]:
        print()
        print_table(["label", "taken for", "rows"], (list(entry.values()) for entry in scores["confusions"]))


def _open(path: str) -> "classify.Classifier":
    if path == DEFAULT_CLASSIFIER:
        require_default(path, made_by="w2v classify train")
    return classify.load(path, mmap=True)


def _print_details(scores: ClassifierScores) -> None:
    """Print macro-F1 and the scores of rows with several labels, and count the rows with unknown labels or words."""
    print(f"Macro-F1, in which every label counts alike, is {scores['macro_f1']:.1%}.")
    if scores["micro_f1"] is not None:
        print(
            f"With all the labels that are given, micro-F1 is {scores['micro_f1']:.1%}, "
            f"and {scores['exact_match']:.1%} of the rows are wholly right."
        )
    if scores["unknown_labels"]:
        print(f"Rows with a label that the classifier lacks, which counts as missed: {scores['unknown_labels']:,}.")
    if scores["unknown_texts"]:
        print(f"Rows with no word that the classifier knows, where its guess is scored: {scores['unknown_texts']:,}.")


def _print_thresholds(scores: ClassifierScores) -> None:
    """Print what each threshold keeps, and how much of that is right, with a column for each."""
    found = scores["thresholds"] or []
    rows = [
        ["rows kept", *(f"{one['kept']:.1%}" for one in found)],
        ["of those, right", *("-" if one["accuracy"] is None else f"{one['accuracy']:.1%}" for one in found)],
    ]
    print_table(["threshold", *(f"{one['threshold']:g}" for one in found)], rows, align="<" + ">" * len(found))


def _print_labels(scores: ClassifierScores, most: int | None) -> None:
    rows = ([entry["label"], entry["rows"], entry["precision"], entry["recall"]] for entry in scores["labels"][:most])
    print_table(["label", "rows", "precision", "recall"], rows)


def _rounded(prediction: Prediction) -> Prediction:
    for answer in prediction["labels"]:
        answer["probability"] = round(answer["probability"], 6)
    for word in prediction.get("weights", ()):
        word["weight"] = round(word["weight"], 6)
    return prediction
