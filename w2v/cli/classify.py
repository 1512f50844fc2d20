"""The commands of `w2v classify` train a classifier, label texts with it, and score it."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Context, Option

from w2v import classify
from w2v.cli.files import claim_trained, find_sources, model_flag, name_and_size, require_default
from w2v.cli.flags import EVENT_OPTIONS, Force, Json, Quiet, Sources, warn_of_unused, with_flags
from w2v.cli.output import apply_quiet, log, note, print_json, print_table, print_tsv, to_json
from w2v.cli.parsing import Command
from w2v.corpus.options import Reading, Tokenizing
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
    top: Annotated[int, Option("-k", "--top", "-n", min=1, metavar="N", help="The most labels for each text.")] = 1,
    threshold: Annotated[float, Option(metavar="P", help="Leave out labels that are less likely.")] = 0.0,
    explain: Annotated[bool, Option("--explain", help="Show the words that decided.")] = False,
    model: Model = DEFAULT_CLASSIFIER,
    json: Json = False,
    **reading: Any,
) -> None:
    """Label each line of a file, row of a table, or file of a folder.

    It prints TSV with a header, and then one line for each text, in their order.

    \b
      w2v classify predict new.csv --field text
      w2v classify predict --text "my card has not come" -k 3 --explain
    """
    if text and file:
        raise BadParameter("give either FILE or --text.")
    if not text and not file and sys.stdin and sys.stdin.isatty():
        raise BadParameter("give a FILE, or --text, or pipe some lines in.")
    classifier = _open(model)
    if text:
        warn_of_unused(ctx, *reading, where="with --text")
        found = classifier.predictions(text, top=top, threshold=threshold, explain=explain)
    else:
        found = classifier.predict_file(file or "-", top=top, threshold=threshold, explain=explain, **reading)
    first = list(islice(found, 1))  # so that an error comes before the header
    found = map(_rounded, chain(first, found))
    if json:
        _print_as_json(found)
    else:
        print_tsv(_as_rows(found, min(top, len(classifier.labels)), explain, any("source" in one for one in first)))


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
    """Print the scores of rows with several labels, and count the rows with unknown labels or words."""
    if scores["micro_f1"] is not None:
        print(
            f"With every label of probability 0.5 or more, micro-F1 is {scores['micro_f1']:.1%}, "
            f"and {scores['exact_match']:.1%} of the rows are wholly right."
        )
    if scores["unknown_labels"]:
        print(f"Rows with a label that the classifier lacks, which counts as missed: {scores['unknown_labels']:,}.")
    if scores["unknown_texts"]:
        print(f"Rows with no word that the classifier knows, where its guess is scored: {scores['unknown_texts']:,}.")


def _print_labels(scores: ClassifierScores, most: int | None) -> None:
    rows = ([entry["label"], entry["rows"], entry["precision"], entry["recall"]] for entry in scores["labels"][:most])
    print_table(["label", "rows", "precision", "recall"], rows)


def _rounded(prediction: Prediction) -> Prediction:
    for answer in prediction["labels"]:
        answer["probability"] = round(answer["probability"], 6)
    return prediction


def _as_rows(found: Iterable[Prediction], top: int, explain: bool, has_sources: bool) -> Iterator[list[Any]]:
    """Yield a header, and then a row for each prediction, with room for `top` labels."""
    header = [f"{name}_{n}" if n > 1 else name for n in range(1, top + 1) for name in ("label", "probability")]
    yield header + ["words"] * explain + ["source"] * has_sources
    for prediction in found:
        row: list[Any] = [value for answer in prediction["labels"] for value in answer.values()]
        row += [None] * (len(header) - len(row))
        row += [", ".join(prediction["words"])] if explain else []
        yield [*row, prediction.get("source")] if has_sources else row


def _print_as_json(found: Iterable[Prediction]) -> None:
    """Print one JSON document piece by piece, so that it is never held in memory."""
    sys.stdout.write('{"predictions": [')
    sys.stdout.writelines((", " if number else "") + to_json(prediction) for number, prediction in enumerate(found))
    print("]}")
