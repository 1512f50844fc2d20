"""Supervised fine-tuning: from a pre-trained decoder and a task's rows to a saved model."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from w2v.errors import W2VError, inform
from w2v.gpt.finetuning.columns import Columns
from w2v.gpt.finetuning.examples import Rows, read_examples
from w2v.gpt.finetuning.head import TaskNetwork
from w2v.gpt.finetuning.loop import FinetuningSettings, fit
from w2v.gpt.finetuning.overlap import Seen
from w2v.gpt.finetuning.remarks import remarks
from w2v.gpt.finetuning.targets import learn_target, outputs, unknown_labels
from w2v.gpt.finetuning.task_model import Predictor, TaskModel
from w2v.gpt.finetuning.transformations import SPECIAL_TOKENS
from w2v.gpt.model import folder
from w2v.gpt.model.decoder import set_dropout
from w2v.gpt.model.devices import choose_device, running
from w2v.gpt.model.language_model import locate, read_pretrained
from w2v.gpt.settings import Finetuning, Running
from w2v.support.options import GptTask

DROPOUT = 0.1


def finetune(
    train: Rows,
    output: str | os.PathLike[str],
    *,
    task: GptTask,
    base: str | os.PathLike[str],
    dev: Rows | None = None,
    text: str | Sequence[str] = (),
    choices: Sequence[str] = (),
    label: str | None = None,
    encoding: str | None = None,
    epochs: int = 3,
    lr: float | None = None,
    batch_size: int = 32,
    lm_weight: float = 0.5,
    max_length: int | None = None,
    seed: int = 1,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> TaskModel:
    """Fine-tune the pre-trained model `base` on a task, and save it in the folder `output`.

    `train` and `dev` are task files, or rows as dictionaries. With `dev`, the best epoch is kept,
    as scored on those of its rows that are not in `train`.
    The other options are those of `w2v gpt finetune`.

    Args:
        train: The rows to learn from: a path, or dictionaries.
        output: The folder to save the model in.
        task: classify, entail, similarity or choice.
        base: A pre-trained model, or a GPT-1 or GPT-2's folder or Hub name.
        dev: Keep the epoch that scores best here.
        text: The text's column, or two for a pair, or for context and question.
        choices: The answers' columns, in order.
        label: The column of labels or scores.
        encoding: That of the text files, or if there are none, of another tool's vectors. By default, it is detected.
        epochs: Passes over TRAIN.
        lr: By default 6.25e-5 at width 768, and more for a narrower model.
        batch_size: Rows a step.
        lm_weight: The weight of the language-model loss; 0 is faster.
        max_length: Cut longer rows to this many tokens. By default, all that fit.
        seed: Fixes the first weights, the order of the data, and dropout.
        device: cpu, cuda, cuda:N or mps; auto prefers a GPU.
        threads: CPU threads. By default, one for each core.
        progress: Draw a progress bar.
    """
    options, run = Finetuning.among(locals()), Running.among(locals())
    max_length = options.max_length
    where, output = choose_device(device), Path(output).expanduser()
    checkpoint = folder.checkpoint_of(output)
    folder.check_output(output, folder.FINETUNED)  # before the rows are read

    given = Columns.named(text, choices, label)
    examples, columns = read_examples(train, task, given, encoding=encoding)
    dev_given = [] if dev is None else read_examples(dev, task, given, known=columns, encoding=encoding)[0]
    target = learn_target(task, examples)
    seen = {"train": Seen.of(examples)}
    dev_examples = seen["train"].new_rows(dev_given)
    if dev_examples and options.epochs > 1:
        seen["dev"] = Seen.of(dev_examples)
    truth, dev_truth = target.encode(examples).float(), target.encode(dev_examples)
    inform(f"{len(examples):,} rows to learn from, in the columns {', '.join(map(repr, columns.names()))}")
    dev_counts = {
        "rows": len(dev_examples),
        "copies": len(dev_given) - len(dev_examples),
        "unknown_labels": unknown_labels(target, dev_truth),
        "shared_text": sum(map(seen["train"].has_a_text, dev_examples)),
    }

    with folder.claim(output, folder.FINETUNED) as claimed, running(where, seed=run.seed, threads=run.threads):
        decoder, tokenizer = read_pretrained(locate(base), os.fspath(base))
        positions = decoder.config.positions
        if max_length and max_length > positions:
            raise W2VError(f"max-length can be at most {positions}, the number of positions that {base} has.")
        decoder.add_tokens(SPECIAL_TOKENS)
        network = TaskNetwork(decoder, task, outputs(task, target)).to(where)
        set_dropout(network, DROPOUT)
        predictor = Predictor(network, tokenizer, target, columns, max_length or positions, seen)
        inputs, cut = predictor.encode(examples)
        dev_data = None
        if dev_examples:
            dev_inputs, dev_counts["cut"] = predictor.encode(dev_examples)
            dev_data = dev_inputs, dev_truth
            inform(" ".join([f"{len(dev_examples):,} dev rows to score.", *remarks(dev_counts)]))
        lr = options.lr or default_lr(decoder.config.width)
        settings = FinetuningSettings(options.epochs, lr, options.batch_size, options.lm_weight, run.seed)
        report: dict[str, Any] = {"task": task, "rows": len(examples), "cut": cut, "settings": asdict(settings)}
        report["dev"] = dev_counts if dev_examples else None
        fit(predictor, (inputs, truth), dev_data, settings, report, checkpoint, progress)
        with claimed.writing():
            predictor.save(output, report)
        folder.remove(checkpoint)
    return TaskModel(predictor, report)


def default_lr(width: int) -> float:
    """The paper's rate at the paper's width. A narrower network needs larger steps to move as far."""
    return 6.25e-5 * (768 / max(width, 64)) ** 1.5
