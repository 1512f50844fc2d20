"""`w2v gpt`: pre-train a decoder, sample from it, fine-tune it, and use the result."""

import logging
import sys
from typing import Annotated, Any

import typer

from w2v import gpt
from w2v.cli import reading
from w2v.cli.output import print_json, print_table, print_tsv, safe
from w2v.errors import W2VError

log = logging.getLogger("w2v")
app = typer.Typer(
    help="Pre-train a GPT-1 decoder, and fine-tune it on a task (w2v[gpt]).",
    rich_markup_mode=None,
    no_args_is_help=True,
)


def _option(*flags: str, metavar: str = "N", help: str) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help)


_TASK_FILE = "TSV, CSV or JSON Lines, with named columns; - is standard input."
TaskFile = Annotated[str, typer.Argument(metavar="FILE", help=_TASK_FILE)]
Output = Annotated[str, _option("-o", "--output", metavar="DIR", help="The folder to save the model in.")]
FineTuned = Annotated[str, _option("-m", "--model", metavar="DIR", help="A folder saved by w2v gpt finetune.")]
Text = Annotated[
    list[str] | None,
    _option("--text", metavar="COLUMN", help="The text's column. Give it twice for a pair, or context and question."),
]
Choices = Annotated[
    list[str] | None, _option("--choice", metavar="COLUMN", help="An answer's column. Give it once for each, in order.")
]
Label = Annotated[str | None, _option("--label", metavar="COLUMN", help="The column of labels or scores.")]
Seed = Annotated[int, _option("--seed", help="Fixes the first weights, the order of the data, and dropout.")]
Device = Annotated[str, _option("--device", metavar="NAME", help="cpu, cuda, cuda:N or mps; auto prefers a GPU.")]
Threads = Annotated[int | None, _option("--threads", help="CPU threads. By default, one for each core.")]
Quiet = Annotated[bool, typer.Option("-q", "--quiet", help="Show only warnings and errors.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


@app.command()
def pretrain(
    sources: reading.Sources,
    output: Output,
    size: Annotated[
        str, _option("--size", metavar="NAME", help="tiny for minutes on a CPU; small or gpt1 (the paper's) for a GPU.")
    ] = "tiny",
    minutes: Annotated[float | None, _option("--minutes", help="Train for this long, once the text is read.")] = None,
    epochs: Annotated[int | None, _option("--epochs", help="Train for this many passes over the text.")] = None,
    steps: Annotated[
        int | None, _option("--steps", help="Train for this many batches; 0 saves random weights.")
    ] = None,
    vocab_size: Annotated[int | None, _option("--vocab-size", help="BPE tokens. By default, set by --size.")] = None,
    batch_size: Annotated[
        int | None, _option("--batch-size", help="Sequences a step. By default, set by --size.")
    ] = None,
    lr: Annotated[
        float | None, _option("--lr", metavar="RATE", help="The peak rate. By default, set by --size.")
    ] = None,
    warm_start: Annotated[
        bool, typer.Option("--warm-start/--no-warm-start", help="Start the embeddings from word2vec vectors.")
    ] = True,
    seed: Seed = 1,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on from DIR.checkpoint, or else train the model in DIR further.")
    ] = False,
    checkpoint_every: Annotated[
        float, _option("--checkpoint-every", metavar="SECONDS", help="Time between checkpoints.")
    ] = 300,
    format: reading.Format = None,
    field: reading.Field = None,
    encoding: reading.Encoding = None,
    errors: reading.Errors = "strict",
    unit: reading.Unit = "line",
    group_by: reading.GroupBy = None,
    order_by: reading.OrderBy = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Learn a vocabulary and a language model from plain text.

    Training ends at the first of --minutes, --epochs and --steps. With none of them it takes 10 epochs,
    or fewer if the text is large. Ctrl-C saves a checkpoint.
    """
    model = gpt.pretrain(**_training_options(locals()))
    log.info(f"Saved {output}. Try it with w2v gpt generate, or give it to w2v gpt finetune as --from.")
    if as_json:
        print_json(model.report)


@app.command()
def generate(
    model: Annotated[
        str,
        _option("-m", "--model", metavar="DIR", help="A pre-trained model, or a GPT-2 checkpoint's folder or name."),
    ],
    prompt: Annotated[str, typer.Argument(metavar="[PROMPT]", help="The text to continue.", show_default=False)] = "",
    tokens: Annotated[int, _option("-n", "--tokens", help="How many tokens to add.")] = 100,
    temperature: Annotated[
        float, _option("--temperature", metavar="T", help="Higher is more varied; 0 always takes the likeliest token.")
    ] = 0.8,
    top_k: Annotated[int, _option("--top-k", help="Draw from this many likeliest tokens; 0 draws from all.")] = 40,
    seed: Annotated[int | None, _option("--seed", help="Makes the sample repeatable.")] = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Sample text, to see what a model has learned."""
    loaded = gpt.load(model, device=device)
    if not isinstance(loaded, gpt.LanguageModel):
        raise W2VError(f"{model} is fine-tuned for a task. Use it with w2v gpt predict, or give a pre-trained model.")
    text = loaded.generate(prompt, tokens=tokens, temperature=temperature, top_k=top_k, seed=seed)
    if as_json:
        print_json({"text": text})
    else:
        print("\n".join(safe(line.expandtabs()) for line in text.split("\n")))


@app.command()
def finetune(
    train: Annotated[str, typer.Argument(metavar="TRAIN", help=_TASK_FILE)],
    task: Annotated[str, _option("--task", metavar="KIND", help="classify, entail, similarity or choice.")],
    base: Annotated[
        str,
        _option(
            "--from",
            metavar="DIR",
            help="A pre-trained model, or a GPT-2 checkpoint's folder or name, such as distilbert/distilgpt2.",
        ),
    ],
    output: Output,
    dev: Annotated[str | None, _option("--dev", metavar="FILE", help="Keep the epoch that scores best here.")] = None,
    text: Text = None,
    choices: Choices = None,
    label: Label = None,
    encoding: reading.Encoding = None,
    epochs: Annotated[int, _option("--epochs", help="Passes over TRAIN.")] = 3,
    lr: Annotated[
        float | None,
        _option("--lr", metavar="RATE", help="By default 6.25e-5 at width 768, and more for a narrower model."),
    ] = None,
    batch_size: Annotated[int, _option("--batch-size", help="Rows a step.")] = 32,
    lm_weight: Annotated[
        float, _option("--lm-weight", metavar="W", help="The weight of the language-model loss; 0 is faster.")
    ] = 0.5,
    max_length: Annotated[
        int | None, _option("--max-length", help="Cut longer rows to this many tokens. By default, all that fit.")
    ] = None,
    seed: Seed = 1,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    as_json: Json = False,
) -> None:
    """Teach a pre-trained model a task.

    \b
    These columns need no flags:
      classify    text, label
      entail      premise, hypothesis, label
      similarity  text_a, text_b, and score (or a label with two values)
      choice      context (optional), question, choice_1, choice_2, ..., label
    """
    model = gpt.finetune(**_training_options(locals()))
    log.info(f"Saved epoch {model.report['best_epoch']} in {output}. Use it with w2v gpt predict or w2v gpt eval.")
    if as_json:
        print_json(model.report)


@app.command()
def predict(
    file: TaskFile,
    model: FineTuned,
    text: Text = None,
    choices: Choices = None,
    encoding: reading.Encoding = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Predict a label or a score for each row.

    Prints one tab-separated line for each: the label and its probability, or the score alone.
    """
    predictions = _fine_tuned(model, device).predict(
        file, text=text or (), choices=choices or (), encoding=encoding, progress=sys.stderr.isatty()
    )
    if as_json:
        print_json([{"prediction": value, "probability": probability} for value, probability in predictions])
    else:
        print_tsv([float(f"{value:.5g}")] if p is None else [value, f"{p:.4f}"] for value, p in predictions)


@app.command("eval")
def eval_(
    file: TaskFile,
    model: FineTuned,
    text: Text = None,
    choices: Choices = None,
    label: Label = None,
    encoding: reading.Encoding = None,
    device: Device = "auto",
    as_json: Json = False,
) -> None:
    """Score a model on labelled rows, beside the majority baseline."""
    result = _fine_tuned(model, device).evaluate(
        file, text=text or (), choices=choices or (), label=label, encoding=encoding, progress=sys.stderr.isatty()
    )
    if as_json:
        print_json(result)
        return
    rows = ([name, score, result["baseline"][name]] for name, score in result["scores"].items())
    print_table(["score", "model", "baseline"], rows)
    always = result["baseline_prediction"]
    shown = f"{always:.4g}" if isinstance(always, float) else safe(always)
    print(f"\n{result['rows']:,} rows. The baseline always predicts {shown}.")


def _training_options(flags: dict[str, Any]) -> dict[str, Any]:
    """A training command's flags as the arguments of its function, which has the same names and defaults."""
    if flags["quiet"]:
        log.setLevel(logging.WARNING)
    options = {name: value for name, value in flags.items() if name not in ("quiet", "as_json") and value is not None}
    return options | {"progress": sys.stderr.isatty() and not flags["quiet"]}


def _fine_tuned(model: str, device: str) -> "gpt.TaskModel":
    loaded = gpt.load(model, device=device)
    if not isinstance(loaded, gpt.TaskModel):
        raise W2VError(f"{model} is pre-trained, but has learned no task yet. Give it to w2v gpt finetune as --from.")
    return loaded
