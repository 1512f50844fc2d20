"""The fine-tuning loop: steps on L3 = L2 + λ·L1, and keeping the best epoch."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from w2v.errors import inform
from w2v.gpt.finetuning.head import TaskNetwork, size
from w2v.gpt.finetuning.metrics import merit
from w2v.gpt.finetuning.task_model import Predictor
from w2v.gpt.finetuning.transformations import Ids
from w2v.gpt.model.devices import mixed_precision, tokens_at_once
from w2v.gpt.model.optimizer import Optimizer
from w2v.gpt.model.packing import pieces
from w2v.support.progress import progress_bar

WARM_UP = 0.002  # of all steps
REPORT_EVERY = 30  # seconds, where no bar is drawn

Data = tuple[list[list[Ids]], Tensor]  # each example's sequences, and its target


@dataclass(frozen=True)
class FinetuningSettings:
    epochs: int
    lr: float
    batch_size: int
    lm_weight: float
    seed: int


def rate_at(step: int, steps: int) -> float:
    """The share of the full rate at a step, counted from 0: a linear rise, then a linear fall to nothing."""
    warm_up = math.ceil(WARM_UP * steps)
    return min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1))


def fit(
    predictor: Predictor,
    data: Data,
    dev: Data | None,
    settings: FinetuningSettings,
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
    steps, began = settings.epochs * per_epoch, time.monotonic()
    due = began + REPORT_EVERY / 6  # the first estimate comes early
    for epoch in range(1, settings.epochs + 1):
        network.train()
        batches, total = torch.randperm(len(inputs)).split(settings.batch_size), 0.0
        with progress_bar(progress, batches, f"epoch {epoch}/{settings.epochs}", unit="step", leave=False) as bar:
            for step, batch in enumerate(bar):
                total += _backward(network, optimizer, [inputs[i] for i in batch], truth[batch], settings.lm_weight)
                done, loss = (epoch - 1) * per_epoch + step + 1, f"{total / (step + 1):.3f}"
                optimizer.step(settings.lr * rate_at(done - 1, steps))
                bar.set_postfix(loss=loss, refresh=False)
                if not progress and (now := time.monotonic()) >= due:
                    due, left = now + REPORT_EVERY, tqdm.format_interval((steps - done) * (now - began) / done)
                    inform(
                        f"epoch {epoch}/{settings.epochs}, step {step + 1:,}/{per_epoch:,}: loss {loss}, {left} left"
                    )
        scores = predictor.target.score(predictor.logits(dev[0], progress), dev[1])["scores"] if dev else {}
        history.append({"epoch": epoch, "loss": total / per_epoch, "dev": scores})
        shown = "".join(f", dev {name} {value:.4f}" for name, value in scores.items())
        inform(f"epoch {epoch}: loss {total / per_epoch:.3f}{shown}")

        score = merit(scores) if scores else epoch  # without dev rows, the latest epoch is the best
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
        with mixed_precision(device, tuning_width=network.decoder.config.width):
            loss = network.loss([batch[index] for index in piece], truth[piece].to(device), lm_weight, batch)
        total += optimizer.backward(loss)
    return total
