"""This module fine-tunes a pre-trained decoder on a task's rows, by the objective L3 = L2 + λ·L1."""

import math
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from w2v.errors import W2VError, inform, plural
from w2v.gpt.finetuning.examples import RowHashes, TaskColumns, TaskRows, describe_counts, read_examples
from w2v.gpt.finetuning.targets import count_unknown_labels, learn_target, output_count, selection_score
from w2v.gpt.finetuning.task_model import SPECIAL_TOKENS, Ids, TaskModel, TaskNetwork, TaskPipeline, grid_size
from w2v.gpt.model import folder
from w2v.gpt.model.decoder import copy_weights, micro_batches, set_dropout
from w2v.gpt.model.devices import Optimizer, choose_device, micro_batch_tokens, mixed_precision, seeded_run
from w2v.gpt.settings import Finetuning, Running
from w2v.support.options import grouped, takes
from w2v.support.progress import progress_bar, progress_bars

DROPOUT = 0.1

WARM_UP = 0.002  # the share of all steps
REPORT_EVERY = 30  # seconds between log lines, when no bar is drawn

EncodedRows = tuple[list[list[Ids]], Tensor]  # each example's sequences, and its target


@takes(Finetuning, Running)
def finetune(
    train: TaskRows,
    output: str | os.PathLike[str],
    *,
    base: str | os.PathLike[str],
    dev: TaskRows | None = None,
    text: str | Sequence[str] = (),
    choices: Sequence[str] = (),
    label: str | None = None,
    encoding: str | None = None,
    device: str = "auto",
    progress: bool = False,
    **options: Any,
) -> TaskModel:
    """Fine-tune a pre-trained model on the `task`, save it, and return it.

    Args:
        train: The rows to learn from: the path of a task file, or dictionaries.
        output: The folder to save the model in.
        base: The model to start from: a folder from `pretrain`, or a GPT-1 or GPT-2's folder or Hub name.
        dev: Rows to score after each epoch, apart from those in `train`. The epoch that scores best is kept.
        text: The text's column, or the two columns of a pair, or those of the context and the question.
        choices: The answers' columns, in order, for multiple choice.
        label: The column of labels or scores.
        encoding: The encoding of the task files. By default, it is detected.
        device: Where to train: "cpu", "cuda", "cuda:N" or "mps". "auto" prefers a GPU.
        progress: Draw a progress bar.
        **options: The `task`, which is required, and how to train, as for `w2v gpt finetune`.
    """
    finetuning, running = grouped("finetune", options, Finetuning, Running)
    task, max_length = finetuning.task, finetuning.max_length
    torch_device, output = choose_device(device), Path(output).expanduser()
    checkpoint = folder.checkpoint_of(output)
    folder.check_output(output, folder.FINETUNED)  # fail early, before the rows are read

    given = TaskColumns.named(text, choices, label)
    examples, columns = read_examples(train, task, given, encoding=encoding)
    dev_given = [] if dev is None else read_examples(dev, task, given, known=columns, encoding=encoding)[0]
    target = learn_target(task, examples)
    seen = {"train": RowHashes.of(examples)}
    dev_examples = seen["train"].new_rows(dev_given)
    if dev_examples and finetuning.epochs > 1:
        seen["dev"] = RowHashes.of(dev_examples)
    truth, dev_truth = target.encode(examples).float(), target.encode(dev_examples)
    inform(f"{plural(len(examples), 'row')} to learn from, in the columns {', '.join(map(repr, columns.names()))}")
    dev_counts = {
        "rows": len(dev_examples),
        "copies": len(dev_given) - len(dev_examples),
        "unknown_labels": count_unknown_labels(target, dev_truth),
        "shared_text": sum(map(seen["train"].shares_text, dev_examples)),
    }

    with (
        folder.claim_output(output, folder.FINETUNED) as claimed,
        seeded_run(torch_device, seed=running.seed, threads=running.threads),
    ):
        decoder, tokenizer = folder.read_pretrained(folder.locate(base), os.fspath(base))
        positions = decoder.config.positions
        if max_length and max_length > positions:
            raise W2VError(f"`max_length=` can be at most {positions}, the number of positions that {base} has.")
        decoder.add_tokens(SPECIAL_TOKENS)
        network = TaskNetwork(decoder, task, output_count(task, target)).to(torch_device)
        set_dropout(network, DROPOUT)
        pipeline = TaskPipeline(network, tokenizer, target, columns, max_length or positions, seen)
        inputs, cut = pipeline.encode(examples)
        dev_data = None
        if dev_examples:
            dev_inputs, dev_counts["cut"] = pipeline.encode(dev_examples)
            dev_data = dev_inputs, dev_truth
            inform(" ".join([f"{plural(len(dev_examples), 'dev row')} to score.", *describe_counts(dev_counts)]))
        lr = finetuning.lr or default_lr(decoder.config.width)
        settings = FinetuningSettings(finetuning.epochs, lr, finetuning.batch_size, finetuning.lm_weight, running.seed)
        report: dict[str, Any] = {"task": task, "rows": len(examples), "cut": cut, "settings": asdict(settings)}
        report["dev"] = dev_counts if dev_examples else None
        with progress_bars(progress):
            _fit(pipeline, (inputs, truth), dev_data, settings, report, checkpoint)
        with claimed.writing():
            pipeline.save(output, report)
        folder.remove(checkpoint)
    return TaskModel(pipeline, report)


def default_lr(width: int) -> float:
    """Return the paper's rate at the paper's width, and a higher one for a narrower network, which needs it."""
    return 6.25e-5 * (768 / max(width, 64)) ** 1.5


@dataclass(frozen=True)
class FinetuningSettings:
    """These are the settings that a run used. The field names are keys of its report."""

    epochs: int
    lr: float
    batch_size: int
    lm_weight: float
    seed: int


def rate_at(step: int, steps: int) -> float:
    """Return the share of the peak rate at a step, counted from 0: a linear warm-up, then a linear decay to zero."""
    warm_up = math.ceil(WARM_UP * steps)
    return min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1))


def _fit(
    pipeline: TaskPipeline,
    data: EncodedRows,
    dev: EncodedRows | None,
    settings: FinetuningSettings,
    report: dict[str, Any],
    checkpoint: Path,
) -> None:
    """Train for all epochs, add their results to `report`, and leave the best epoch's weights in the network."""
    network, (inputs, truth) = pipeline.network, data
    optimizer = Optimizer(network, network.decoder.device)
    per_epoch = math.ceil(len(inputs) / settings.batch_size)
    history = report["epochs"] = []
    best_score = -math.inf
    best_weights: dict[str, Tensor] = {}  # empty if the last epoch is the best
    steps, began = settings.epochs * per_epoch, time.monotonic()
    due = began + REPORT_EVERY / 6  # the first estimate comes early
    for epoch in range(1, settings.epochs + 1):
        network.train()
        batches, total = torch.randperm(len(inputs)).split(settings.batch_size), 0.0
        with progress_bar(batches, f"epoch {epoch}/{settings.epochs}", unit="step") as bar:
            for step, batch in enumerate(bar):
                total += _backward(network, optimizer, [inputs[i] for i in batch], truth[batch], settings.lm_weight)
                done, loss = (epoch - 1) * per_epoch + step + 1, f"{total / (step + 1):.3f}"
                optimizer.step(settings.lr * rate_at(done - 1, steps))
                bar.set_postfix(loss=loss, refresh=False)
                if bar.disable and (now := time.monotonic()) >= due:
                    due, left = now + REPORT_EVERY, tqdm.format_interval((steps - done) * (now - began) / done)
                    inform(
                        f"epoch {epoch}/{settings.epochs}, step {step + 1:,}/{per_epoch:,}: loss {loss}, {left} left"
                    )
        scores = pipeline.target.score(pipeline.logits(dev[0]), dev[1])["scores"] if dev else {}
        history.append({"epoch": epoch, "loss": total / per_epoch, "dev": scores})
        shown = "".join(f", dev {name} {value:.4f}" for name, value in scores.items())
        inform(f"epoch {epoch}: loss {total / per_epoch:.3f}{shown}")

        score = selection_score(scores) if scores else epoch  # without dev rows, the latest epoch is the best
        if score > best_score:
            best_score, report["best_epoch"], best_weights = score, epoch, {}
            if epoch < settings.epochs:
                best_weights = copy_weights(network)
                pipeline.save(checkpoint, report)
    if best_weights:
        network.load_state_dict(best_weights)


def _backward(
    network: TaskNetwork, optimizer: Optimizer, batch: list[list[Ids]], truth: Tensor, lm_weight: float
) -> float:
    """Accumulate one batch's gradient over its micro-batches, and return its loss."""
    device, total = network.decoder.device, 0.0
    limit = micro_batch_tokens(device)
    if device.type == "cpu":  # a narrow network spends much of its time in attention, where smaller groups pad less
        limit = min(limit, 4 * network.decoder.config.width)
    for indices in micro_batches([grid_size(example) for example in batch], limit):
        with mixed_precision(device, tuning_width=network.decoder.config.width):
            loss = network.loss([batch[index] for index in indices], truth[indices].to(device), lm_weight, batch)
        total += optimizer.backward(loss)
    return total
