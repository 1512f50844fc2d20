"""Supervised fine-tuning: L3 = L2 + λ·L1, from a pre-trained decoder."""

import logging
import math
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm.auto import tqdm

from w2v.errors import W2VError
from w2v.gpt import folder
from w2v.gpt.columns import Columns
from w2v.gpt.decoder import set_dropout
from w2v.gpt.devices import choose_device, mixed_precision, running, tokens_at_once
from w2v.gpt.examples import Rows, read_examples
from w2v.gpt.inputs import MIN_LENGTH, SPECIAL_TOKENS, Ids
from w2v.gpt.language_model import locate, read_pretrained
from w2v.gpt.network import TaskNetwork, size
from w2v.gpt.optimizer import Optimizer
from w2v.gpt.packing import pieces
from w2v.gpt.settings import TASKS, check_at_least, check_choice, check_positive, check_seed
from w2v.gpt.targets import learn_target, outputs
from w2v.gpt.task_model import Predictor, TaskModel

log = logging.getLogger("w2v")

DROPOUT = 0.1
WARM_UP = 0.002  # of all steps

Data = tuple[list[list[Ids]], Tensor]  # each example's sequences, and its target


@dataclass(frozen=True)
class Settings:
    epochs: int
    lr: float
    batch_size: int
    lm_weight: float
    seed: int


def finetune(
    train: Rows,
    output: str | os.PathLike[str],
    *,
    task: str,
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

    `train` and `dev` are task files, or rows as dictionaries. With `dev`, the best epoch is kept.
    The other options are those of `w2v gpt finetune`.
    """
    check_choice("task", task, TASKS)
    check_at_least(1, epochs=epochs, batch_size=batch_size, threads=threads)
    check_at_least(0, lm_weight=lm_weight)
    check_at_least(MIN_LENGTH, max_length=max_length)
    check_positive(lr=lr)
    check_seed(seed)
    where, output = choose_device(device), Path(output).expanduser()
    checkpoint = folder.checkpoint_of(output)
    for path in (output, checkpoint):
        folder.check_output(path, folder.FINETUNED)

    given = Columns.named(text, choices, label)
    examples, columns = read_examples(train, task, given, encoding=encoding)
    dev_examples = [] if dev is None else read_examples(dev, task, given, known=columns, encoding=encoding)[0]
    target = learn_target(task, examples)
    truth, dev_truth = target.encode(examples).float(), target.encode(dev_examples)
    log.info(f"{len(examples):,} rows to learn from, in the columns {', '.join(map(repr, columns.names()))}")

    with running(where, seed=seed, threads=threads):
        decoder, tokenizer = read_pretrained(locate(base), os.fspath(base))
        positions = decoder.config.positions
        if max_length and max_length > positions:
            raise W2VError(f"max-length can be at most {positions}, the number of positions that {base} has.")
        decoder.add_tokens(SPECIAL_TOKENS)
        network = TaskNetwork(decoder, task, outputs(task, target)).to(where)
        set_dropout(network, DROPOUT)
        predictor = Predictor(network, tokenizer, target, columns, max_length or positions)
        inputs, cut = predictor.encode(examples)
        dev_data = (predictor.encode(dev_examples)[0], dev_truth) if dev_examples else None
        settings = Settings(epochs, lr or default_lr(decoder.config.width), batch_size, lm_weight, seed)
        report = {"task": task, "rows": len(examples), "cut": cut, "settings": asdict(settings)}
        _train(predictor, (inputs, truth), dev_data, settings, report, checkpoint, progress)
    predictor.save(output, report)
    folder.remove(checkpoint)
    return TaskModel(predictor, report)


def default_lr(width: int) -> float:
    """The paper's rate at the paper's width. A narrower network needs larger steps to move as far."""
    return 6.25e-5 * (768 / max(width, 64)) ** 1.5


def rate_at(step: int, steps: int) -> float:
    """The share of the full rate at a step, counted from 0: a linear rise, then a linear fall to nothing."""
    warm_up = math.ceil(WARM_UP * steps)
    return min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1))


def _train(
    predictor: Predictor,
    data: Data,
    dev: Data | None,
    settings: Settings,
    report: dict[str, Any],
    checkpoint: Path,
    progress: bool,
) -> None:
    """Leave the best epoch's weights in the network, and add every epoch's results to `report`."""
    network, (inputs, truth) = predictor.network, data
    optimizer = Optimizer(network, network.decoder.device)
    per_epoch = math.ceil(len(inputs) / settings.batch_size)
    history = report["epochs"] = []
    best_score = -math.inf
    best_weights: dict[str, Tensor] = {}  # empty while the network itself holds them
    for epoch in range(1, settings.epochs + 1):
        network.train()
        batches, total = torch.randperm(len(inputs)).split(settings.batch_size), 0.0
        with tqdm(batches, f"epoch {epoch}/{settings.epochs}", unit="step", leave=False, disable=not progress) as bar:
            for step, batch in enumerate(bar):
                total += _backward(network, optimizer, [inputs[i] for i in batch], truth[batch], settings.lm_weight)
                optimizer.step(settings.lr * rate_at((epoch - 1) * per_epoch + step, settings.epochs * per_epoch))
                bar.set_postfix(loss=f"{total / (step + 1):.3f}", refresh=False)
        scores = predictor.target.score(predictor.logits(dev[0], progress), dev[1])["scores"] if dev else {}
        history.append({"epoch": epoch, "loss": total / per_epoch, "dev": scores})
        shown = "".join(f", dev {name} {value:.4f}" for name, value in scores.items())
        log.info(f"epoch {epoch}: loss {total / per_epoch:.3f}{shown}")

        score = next(iter(scores.values()), epoch)  # without dev rows, the latest epoch is the best
        if score > best_score:
            best_score, report["best_epoch"], best_weights = score, epoch, {}
            if epoch < settings.epochs:
                best_weights = {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}
                predictor.save(checkpoint, report)
    if best_weights:
        network.load_state_dict(best_weights)


def _backward(
    network: TaskNetwork, optimizer: Optimizer, batch: list[list[Ids]], truth: Tensor, lm_weight: float
) -> float:
    """Add up the gradient of one batch's loss, piece by piece."""
    device, total = network.decoder.device, 0.0
    limit = tokens_at_once(device)
    if device.type == "cpu":  # a narrow network spends much of its time in attention, where small pieces pad less
        limit = min(limit, 4 * network.decoder.config.width)
    for piece in pieces([size(example) for example in batch], limit):
        with mixed_precision(device):
            loss = network.loss([batch[index] for index in piece], truth[piece].to(device), lm_weight, batch)
        total += optimizer.backward(loss)
    return total
