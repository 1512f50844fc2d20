"""The pre-training loop: steps on L1, held-out perplexity, checkpoints, and keeping the best weights."""

import math
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from w2v.errors import inform
from w2v.gpt.model import folder
from w2v.gpt.model.decoder import Decoder
from w2v.gpt.model.devices import mixed_precision, tokens_at_once
from w2v.gpt.model.optimizer import Optimizer
from w2v.gpt.model.packing import Batch
from w2v.gpt.pretraining.data import Windows
from w2v.gpt.pretraining.schedule import Schedule
from w2v.support.progress import progress_bar
from w2v.support.signals import Interruption

BAR = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
WORSE = 1.05  # a perplexity this many times the lowest one is more than noise
BEST = "best."  # before the names of the best weights so far, which a checkpoint keeps beside Adam's state


@dataclass(frozen=True)
class PretrainingSettings:
    """What a resumed run must share with the one that it continues."""

    size: str
    vocab_size: int
    batch_size: int
    lr: float
    warm_start: bool
    seed: int


@dataclass(frozen=True)
class Best:
    step: int
    perplexity: float
    weights: dict[str, Tensor]


@dataclass
class Pretrainer:
    decoder: Decoder
    tokenizer: Tokenizer
    windows: Windows
    digest: str  # of the text
    rules: int  # the version of those that it was read by
    settings: PretrainingSettings
    schedule: Schedule
    history: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.optimizer = Optimizer(self.decoder, self.decoder.device)
        self.best: Best | None = None
        self.kept: Best | None = None  # set where the run has gone back to earlier weights

    def restore(self, path: Path, record: dict[str, Any]) -> None:
        """Take up a checkpoint's state. A finished model has none, but is itself the best so far."""
        with folder.reading(path):
            if "schedule" in record:
                state = folder.read_weights(path / folder.OPTIMIZER)
                weights = {name.removeprefix(BEST): state.pop(name) for name in list(state) if name.startswith(BEST)}
                self.optimizer.restore(state)
                if weights:
                    self.best = Best(record["best"]["step"], record["best"]["perplexity"], weights)
            elif self.windows.scored.any():
                self.keep_if_best(record["report"].get("kept_step", self.step), self.perplexity())

    @property
    def step(self) -> int:
        return self.schedule.earlier_steps + self.schedule.steps

    def run(self, checkpoint: Path, checkpoint_every: float, progress: bool) -> None:
        schedule, windows = self.schedule, self.windows
        batches = windows.batches(self.settings.batch_size, self.settings.seed, self.step)
        began, saved = time.monotonic() - schedule.seconds, time.monotonic()
        with (
            Interruption() as interruption,
            progress_bar(progress, total=1.0, initial=schedule.done(), bar_format=BAR, leave=False) as bar,
        ):
            while (before := schedule.done()) < 1:
                loss = self.learn(next(batches), interruption)
                schedule.seconds = time.monotonic() - began
                if interruption.asked:
                    self.save(checkpoint, resumable=True)
                    inform(f"Stopped at step {self.step:,}, and saved in {checkpoint}. Add `resume=True` to go on.")
                    break
                if time.monotonic() - saved >= checkpoint_every:
                    self.save(checkpoint, resumable=True)
                    saved = time.monotonic()
                if int(10 * before) < int(10 * schedule.done()) < 10 and self.worth_measuring():
                    self.measure()
                bar.n = schedule.done()
                bar.set_postfix_str(f"step {self.step:,}, loss {loss:.3f}", refresh=False)
                bar.update(0)
        self.measure()
        if self.best and self.history[-1]["perplexity"] > WORSE * self.best.perplexity:
            self.kept = self.best
            self.decoder.load_state_dict(self.best.weights)
            inform(f"Kept the weights of step {self.best.step:,}, with a perplexity of {self.best.perplexity:,.1f}.")

    def learn(self, rows: Tensor, interruption: Interruption) -> float:
        """Take one step, or none if a signal comes in the middle of it."""
        self.decoder.train()
        torch.manual_seed(hash((self.settings.seed, self.step)))  # dropout, as an unbroken run would draw it
        loss = 0.0
        for piece in self.pieces(rows):
            if interruption.asked:
                return loss
            loss += self.optimizer.backward(self.losses(piece).sum() / rows[:, 1:].numel())
        self.optimizer.step(self.settings.lr * self.schedule.rate())
        self.schedule.steps += 1
        return loss

    def pieces(self, rows: Tensor) -> tuple[Tensor, ...]:
        return rows.to(self.decoder.device).split(max(1, tokens_at_once(self.decoder.device) // self.windows.length))

    def losses(self, rows: Tensor) -> Tensor:
        with mixed_precision(self.decoder.device):
            h = self.decoder(Batch.of_rows(rows[:, :-1]).to(self.decoder.device))
            return self.decoder.next_token_losses(h, rows[:, 1:].flatten())

    def worth_measuring(self) -> bool:
        """Not so often that it takes a large part of a short run."""
        steps = self.step - (self.history[-1]["step"] if self.history else 0)
        return steps * self.settings.batch_size >= 4 * len(self.windows.held_out)

    @torch.no_grad()
    def perplexity(self) -> float:
        self.decoder.eval()
        losses = torch.cat([self.losses(piece) for piece in self.pieces(self.windows.rows(self.windows.held_out))])
        return math.exp(min(losses.cpu()[torch.from_numpy(self.windows.scored).flatten()].mean().item(), 700))

    def measure(self) -> None:
        if not self.windows.scored.any():
            return
        perplexity = self.perplexity()
        self.keep_if_best(self.step, perplexity)
        self.history.append({"step": self.step, "perplexity": perplexity})
        inform(f"step {self.step:,} (epoch {self.epochs():.2f}): held-out perplexity {perplexity:,.1f}")

    def keep_if_best(self, step: int, perplexity: float) -> None:
        if not self.best or perplexity < self.best.perplexity:
            weights = {name: value.to("cpu", copy=True) for name, value in self.decoder.state_dict().items()}
            self.best = Best(step, perplexity, weights)

    def epochs(self) -> float:
        return self.step / self.windows.steps_per_epoch(self.settings.batch_size)

    def report(self) -> dict[str, Any]:
        latest = self.history[-1]["perplexity"] if self.history else None
        return {
            "settings": asdict(self.settings),
            "parameters": sum(weights.numel() for weights in self.decoder.parameters()),
            "tokens": self.windows.tokens,
            "steps": self.step,
            "epochs": self.epochs(),
            "kept_step": self.kept.step if self.kept else self.step,
            "perplexity": self.kept.perplexity if self.kept else latest,
            "held_out": self.windows.summary(),
            "history": self.history,
        }

    def save(self, path: Path, *, resumable: bool = False) -> None:
        record = {
            "kind": folder.PRETRAINED,
            "config": asdict(self.decoder.config),
            "digest": self.digest,
            "rules": self.rules,
            "may_set_aside": self.windows.may_set_aside,
            "report": self.report(),
        }
        tensors = {folder.WEIGHTS: self.decoder.state_dict()}
        if resumable:
            record["schedule"], tensors[folder.OPTIMIZER] = asdict(self.schedule), self.optimizer.state()
            if self.best:
                record["best"] = {"step": self.best.step, "perplexity": self.best.perplexity}
                tensors[folder.OPTIMIZER] |= {BEST + name: value for name, value in self.best.weights.items()}
        folder.write(path, record, self.tokenizer, tensors)
