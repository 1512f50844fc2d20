"""The commands of `w2v gpt` pre-train a decoder, sample from it, fine-tune it, and use the result."""

import sys
from typing import Annotated, Any

import typer
from typer import Argument, Option

from w2v import gpt
from w2v.cli.files import expand_patterns
from w2v.cli.flags import Encoding, Json, Quiet, Sources, with_flags
from w2v.cli.output import apply_quiet, log, print_json, print_table, print_tsv, safe
from w2v.cli.parsing import Command
from w2v.corpus.options import Reading
from w2v.errors import W2VError
from w2v.gpt.settings import Finetuning, Pretraining, Running, Sampling

app = typer.Typer(
    help="Pre-train a GPT-1 decoder, and fine-tune it on a task.\n\nIt needs the gpt extra.\n\n\b\n  w2v gpt pretrain "
    "corpus.txt -o lm --minutes 5",
    rich_markup_mode=None,
    no_args_is_help=True,
)


_TASK_FILE = "TSV, CSV or JSON Lines, with named columns; - is standard input."
TaskFile = Annotated[str, Argument(metavar="FILE", help=_TASK_FILE)]
Output = Annotated[str, Option("-o", "--output", metavar="DIR", help="The folder to save the model in.")]
FineTuned = Annotated[str, Option("-m", "--model", metavar="DIR", help="A folder saved by w2v gpt finetune.")]
Text = Annotated[
    list[str] | None,
    Option("--text", metavar="COLUMN", help="The text's column. Give it twice for a pair, or context and question."),
]
Choices = Annotated[
    list[str] | None, Option("--choice", metavar="COLUMN", help="An answer's column. Give it once for each, in order.")
]
Label = Annotated[str | None, Option("--label", metavar="COLUMN", help="The column of labels or scores.")]
Device = Annotated[str, Option("--device", metavar="NAME", help="cpu, cuda, cuda:N or mps; auto prefers a GPU.")]


@app.command(cls=Command)
@with_flags(Pretraining, Running, Reading)
def pretrain(
    sources: Sources,
    output: Output,
    device: Device = "auto",
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Learn a vocabulary and a language model from plain text.

    Training ends at the first of --minutes, --epochs and --steps. With none of them it takes 10 epochs,
    or fewer if the text is large. Ctrl-C saves a checkpoint.

    \b
      w2v gpt pretrain corpus.txt -o lm --minutes 5
    """
    model = gpt.pretrain(expand_patterns(sources), output, device=device, progress=apply_quiet(quiet), **options)
    log.info(f"Saved {output}. Try it with w2v gpt generate, or give it to w2v gpt finetune as --from.")
    if json:
        print_json(model.report)


@app.command(cls=Command)
@with_flags(Sampling)
def generate(
    model: Annotated[
        str,
        Option("-m", "--model", metavar="DIR", help="A pre-trained model, or a GPT-1 or GPT-2's folder or Hub name."),
    ],
    prompt: Annotated[str, Argument(metavar="PROMPT", help="The text to continue.", show_default=False)] = "",
    device: Device = "auto",
    json: Json = False,
    **options: Any,
) -> None:
    """Sample text, to see what a model has learned.

    \b
      w2v gpt generate -m lm "The history of"
    """
    loaded = gpt.load(model, device=device)
    if not isinstance(loaded, gpt.LanguageModel):
        raise W2VError(f"{model} is fine-tuned for a task. Use it with w2v gpt predict, or give a pre-trained model.")
    text = loaded.generate(prompt, **options)
    if json:
        print_json({"text": text})
    else:
        print("\n".join(safe(line.expandtabs()) for line in text.split("\n")))


@app.command(cls=Command)
@with_flags(Finetuning, Running)
def finetune(
    train: Annotated[str, Argument(metavar="TRAIN", help=_TASK_FILE)],
    base: Annotated[
        str,
        Option(
            "--from",
            metavar="DIR",
            help="A pre-trained model, or a GPT-1 or GPT-2's folder or Hub name, such as openai-community/openai-gpt.",
        ),
    ],
    output: Output,
    dev: Annotated[str | None, Option("--dev", metavar="FILE", help="Keep the epoch that scores best here.")] = None,
    text: Text = None,
    choices: Choices = None,
    label: Label = None,
    encoding: Encoding = None,
    device: Device = "auto",
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Teach a pre-trained model a task.

    \b
    These columns need no flags:
      classify    text, label
      entail      premise, hypothesis, label
      similarity  text_a, text_b, and score (or a label with two values)
      choice      context (optional), question, choice_1, choice_2, ..., label

    \b
      w2v gpt finetune train.tsv --task classify --from lm -o sentiment
    """
    options |= {"text": text or (), "choices": choices or (), "label": label, "encoding": encoding}
    model = gpt.finetune(train, output, base=base, dev=dev, device=device, progress=apply_quiet(quiet), **options)
    log.info(f"Saved epoch {model.report['best_epoch']} in {output}. Use it with w2v gpt predict or w2v gpt eval.")
    if json:
        print_json(model.report)


@app.command(cls=Command)
def predict(
    file: TaskFile,
    model: FineTuned,
    text: Text = None,
    choices: Choices = None,
    encoding: Encoding = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Predict a label or a score for each row.

    It prints one tab-separated line for each: the label and its probability, or the score alone.

    \b
      w2v gpt predict new.tsv -m sentiment
    """
    predictions = _open_fine_tuned(model, device).predict(
        file, text=text or (), choices=choices or (), encoding=encoding, progress=sys.stderr.isatty()
    )
    if json:
        print_json([{"prediction": value, "probability": probability} for value, probability in predictions])
    else:
        print_tsv([float(f"{value:.5g}")] if p is None else [value, f"{p:.4f}"] for value, p in predictions)


@app.command("eval", cls=Command)
def evaluate(
    file: TaskFile,
    model: FineTuned,
    text: Text = None,
    choices: Choices = None,
    label: Label = None,
    encoding: Encoding = None,
    device: Device = "auto",
    json: Json = False,
) -> None:
    """Score a model on labelled rows.

    Each score stands beside that of always giving the commonest label. Copies of training rows are left out.

    \b
      w2v gpt eval test.tsv -m sentiment
    """
    from w2v.gpt.finetuning.examples import describe_counts

    result = _open_fine_tuned(model, device).evaluate(
        file, text=text or (), choices=choices or (), label=label, encoding=encoding, progress=sys.stderr.isatty()
    )
    if json:
        print_json(result)
        return
    columns = {"model": result["scores"], "baseline": result["baseline"]}
    if result["new_texts"]:
        columns[f"model on the {result['rows'] - result['shared_text']:,} with no shared text"] = result["new_texts"]
    rows = ([name, *(scores.get(name) for scores in columns.values())] for name in result["scores"])
    print_table(["score", *columns], rows)
    always = result["baseline_prediction"]
    shown = f"{always:.4g}" if isinstance(always, float) else safe(always)
    print(f"\n{result['rows']:,} rows. The baseline always predicts {shown}.", *describe_counts(result), sep="\n")


def _open_fine_tuned(model: str, device: str) -> "gpt.TaskModel":
    loaded = gpt.load(model, device=device)
    if not isinstance(loaded, gpt.TaskModel):
        raise W2VError(f"{model} is pre-trained, but has learned no task yet. Give it to w2v gpt finetune as --from.")
    return loaded
