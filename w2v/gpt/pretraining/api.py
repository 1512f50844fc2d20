"""This module pre-trains a language model, from the start or from where an earlier run stopped.

`pretrain` reads the text and prepares the decoder. `Pretrainer` is the training loop.
"""

import logging
import math
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

import w2v
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.corpus.sources import list_sources
from w2v.errors import W2VError, inform, keyword, warn
from w2v.gpt.model import bpe, folder
from w2v.gpt.model.decoder import INIT_STD, Decoder, PackedBatch, copy_weights, set_dropout
from w2v.gpt.model.devices import Optimizer, choose_device, micro_batch_tokens, mixed_precision, seeded_run
from w2v.gpt.model.language_model import LanguageModel
from w2v.gpt.pretraining.data import SpooledText, Windows, running_text
from w2v.gpt.settings import SIZES, Pretraining, Running
from w2v.io.paths import StrPath
from w2v.support.options import grouped, takes
from w2v.support.progress import progress_bar, progress_bars
from w2v.support.signals import Interruption

DEFAULT_EPOCHS = 10
MAX_SAMPLE_TOKENS = 5_000_000  # enough to learn a few thousand tokens' vectors, in seconds

# The warm-up lasts for this share of the run, or for the paper's number of steps if that is sooner.
WARM_UP, WARM_UP_STEPS = 0.05, 2000

BAR_FORMAT = "{percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
WORSE_RATIO = 1.05  # a perplexity this many times the lowest one is more than noise
BEST_PREFIX = "best."  # marks the best weights so far, which a checkpoint keeps beside Adam's state


@takes(Pretraining, Running, Reading)
def pretrain(
    sources: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    device: str = "auto",
    progress: bool = False,
    **options: Any,
) -> LanguageModel:
    """Learn a BPE vocabulary and a decoder from plain text, save them, and return the model.

    Training ends at the first of `minutes`, `epochs` and `steps`.

    Args:
        sources: The files or folders of text to learn from.
        output: The folder to save the model in.
        device: Where to train: "cpu", "cuda", "cuda:N" or "mps". "auto" prefers a GPU.
        progress: Draw a progress bar.
        **options: How to read the text and how to train, as for `w2v gpt pretrain`.
    """
    pretraining, running, reading = grouped("pretrain", options, Pretraining, Running, Reading)
    size, torch_device, output = SIZES[pretraining.size], choose_device(device), Path(output).expanduser()
    settings = PretrainingSettings(
        size=pretraining.size,
        vocab_size=pretraining.vocab_size or size.config.vocab_size,
        batch_size=pretraining.batch_size or size.batch_size,
        lr=pretraining.lr or size.lr,
        warm_start=pretraining.warm_start,
        seed=running.seed,
    )
    paths = list_sources(_as_paths(sources))
    checkpoint = folder.checkpoint_of(output)
    earlier, record = _earlier_run(output, checkpoint, settings, pretraining.resume)
    if earlier:
        reading = reading.under_rules(record.get("rules", 2))

    with (
        folder.claim_output(output, folder.PRETRAINED) as claimed,
        seeded_run(torch_device, seed=running.seed, threads=running.threads),
    ):
        inform("Reading the text.")
        reader = Reader(paths, reading)
        with SpooledText(running_text(reader.read())) as text:
            if not earlier:
                tokenizer = bpe.learn(text.sample(), settings.vocab_size)
                decoder = Decoder(replace(size.config, vocab_size=tokenizer.get_vocab_size()))
            elif text.digest == record.get("digest"):
                decoder, tokenizer = folder.read_pretrained(earlier, str(earlier))
            else:
                raise W2VError(
                    f"{earlier} was trained on other text. {reader.advice_for_resuming()}"
                    "Resume with the same sources, or choose a new `output=`."
                )
            # An old run has already trained on the copies of held-out text, so it is too late to set them aside.
            set_aside = not earlier or record.get("may_set_aside", False)
            windows = Windows(text, tokenizer, decoder.config.positions, set_aside=set_aside)
        vocab_size = decoder.config.vocab_size
        inform(f"{windows.tokens:,} tokens, from a vocabulary of {vocab_size:,}. Training on {torch_device}.")
        _report_copies(windows)

        schedule = _schedule(record, settings, windows, pretraining)
        if not earlier:
            _initialise(decoder, windows, schedule, pretraining, running)
        set_dropout(decoder, size.dropout)
        history = record.get("report", {}).get("history", [])
        if windows.copied and "may_set_aside" not in record:  # an old folder's perplexities include the copies
            history = []
        trainer = Pretrainer(
            decoder.to(torch_device), tokenizer, windows, text.digest, reading.rules, settings, schedule, history
        )
        if earlier:
            trainer.restore(earlier, record)
        with progress_bars(progress):
            trainer.run(checkpoint, pretraining.checkpoint_every)
        with claimed.writing():
            trainer.save(output)
        folder.remove(checkpoint)
    return LanguageModel(decoder, tokenizer, trainer.report())


@dataclass
class PretrainingSchedule:
    """A schedule tracks a run's progress in steps and in time, and derives the learning rate from it.

    The run ends at whichever limit comes first, and the rate reaches zero just then. The field names are part of the
    saved format.
    """

    max_steps: int | None
    max_seconds: float | None
    earlier_steps: int = 0  # the steps of the finished runs that this one continues
    steps: int = 0
    seconds: float = 0.0

    def done(self, ahead: float = 0.0) -> float:
        """Return the share of the run that is done, from 0 to 1, now or some steps `ahead`."""
        if self.max_steps == 0:
            return 1.0
        by_steps = 0.0 if self.max_steps is None else (self.steps + ahead) / self.max_steps
        by_time = 0.0 if self.max_seconds is None else self.seconds / self.max_seconds
        return min(1.0, max(by_steps, by_time))

    def rate(self) -> float:
        """Return the share of the peak rate for the coming step: a linear warm-up, times a cosine decay."""
        done = self.done(ahead=0.5)
        rise = min(1.0, max(done / WARM_UP, (self.steps + 1) / WARM_UP_STEPS))
        return rise * (1 + math.cos(math.pi * done)) / 2


@dataclass(frozen=True)
class PretrainingSettings:
    """A resumed run must keep these settings. The field names are part of the saved format."""

    size: str
    vocab_size: int
    batch_size: int
    lr: float
    warm_start: bool
    seed: int


def _report_copies(windows: Windows) -> None:
    """Tell the user how much of the held-out text also occurs in the training text."""
    held = windows.summary()
    if not held["scored"]:
        warn("All the held-out text is in the training text too, so there is no perplexity. Remove the repeats.")
    elif held["copied"]:
        aside = f"Training leaves out {held['set_aside']:,} tokens that hold copies. " if held["set_aside"] else ""
        inform(
            f"{held['copied']:,} of the {held['tokens']:,} held-out tokens are in passages that the text repeats. "
            f"{aside}Perplexity is measured on the {held['scored']:,} that training never sees."
        )


def _as_paths(sources: StrPath | Sequence[StrPath]) -> list[StrPath]:
    """Return the sources as a list, and raise if any of them is not a path."""
    paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise W2VError("Pre-training reads paths, not token lists: it learns its own tokens. Write the text to a file.")
    return paths


def _earlier_run(
    output: Path, checkpoint: Path, settings: PretrainingSettings, resume: bool
) -> tuple[Path | None, dict[str, Any]]:
    """Return the folder to resume from and its record, or (None, {}) for a new run.

    An unfinished run's checkpoint is preferred to a finished model. Raise if its settings differ from these.
    """
    for path in (output, checkpoint):
        folder.check_output(path, folder.PRETRAINED)
    found = [path for path in (checkpoint, output) if (path / folder.RECORD).exists()]
    if not resume:
        if checkpoint in found:
            raise W2VError(
                f"{checkpoint} holds an unfinished run. Add `resume=True` to go on, or delete it to start again."
            )
        return None, {}
    if not found:
        raise W2VError(
            f"There is nothing to resume: no {checkpoint}, and no model in {output}. Leave out `resume=True`."
        )
    record = folder.read_record(found[0])
    with folder.reading(found[0]):
        before = asdict(folder.from_record(PretrainingSettings, record["report"]["settings"]))
    for name, value in asdict(settings).items():
        if value != before[name]:
            raise W2VError(
                f"{found[0]} was trained with {keyword(name, before[name])}, not {keyword(name, value)}. "
                "Resume with the same settings, or choose a new `output=`."
            )
    return found[0], record


def _schedule(
    record: dict[str, Any], settings: PretrainingSettings, windows: Windows, options: Pretraining
) -> PretrainingSchedule:
    """Return the run's schedule. An unfinished run keeps its limits, unless the options give new ones."""
    minutes, epochs, steps = options.minutes, options.epochs, options.steps
    per_epoch = windows.steps_per_epoch(settings.batch_size)
    if "schedule" in record:
        schedule = folder.from_record(PretrainingSchedule, record["schedule"])
    else:
        usual = min(SIZES[settings.size].steps, DEFAULT_EPOCHS * per_epoch)
        schedule = PretrainingSchedule(usual, None, earlier_steps=record.get("report", {}).get("steps", 0))
    limits = [limit for limit in (steps, epochs and epochs * per_epoch) if limit is not None]
    if limits or minutes:
        schedule.max_steps, schedule.max_seconds = min(limits, default=None), minutes and 60 * minutes
    return schedule


def _initialise(
    decoder: Decoder, windows: Windows, schedule: PretrainingSchedule, pretraining: Pretraining, running: Running
) -> None:
    """Improve a new decoder's random weights with word2vec's vectors and the tokens' frequencies."""
    if pretraining.warm_start:
        began = time.monotonic()
        _start_from_word2vec(decoder, windows, seed=running.seed, threads=running.threads)
        if schedule.max_seconds:  # word2vec's time counts towards the limit, but the decoder keeps at least half
            schedule.max_seconds -= min(time.monotonic() - began, schedule.max_seconds / 2)
    if pretraining.steps != 0:
        _start_from_frequencies(decoder, windows)


@torch.no_grad()
def _start_from_frequencies(decoder: Decoder, windows: Windows) -> None:
    """Make the first predictions follow the tokens' frequencies.

    The softmax has no bias. Left alone, the blocks supply one by making all states alike, and then take
    hundreds of steps to tell tokens apart again. So the last layer norm's bias becomes a random vector b,
    and each token's row of We gains log(count)·b/|b|², which adds log(count) to its logit.
    """
    counts = torch.bincount(_sample_windows(windows).flatten(), minlength=decoder.config.vocab_size)
    logs = (counts + 1).log()
    b = torch.randn(decoder.config.width).sign() * math.sqrt(0.5)
    decoder.get_parameter(f"blocks.{decoder.config.layers - 1}.norm_2.bias").copy_(b)
    decoder.w_e.add_(torch.outer(logs - logs.mean(), b / b.dot(b)))


@torch.no_grad()
def _start_from_word2vec(decoder: Decoder, windows: Windows, *, seed: int, threads: int | None) -> None:
    """Set We from word2vec vectors of the same tokens. Tokens that training lacks keep their random rows."""
    inform("Training word2vec on the same tokens, to start the embeddings from.")
    sequences = (row.tolist() for row in _sample_windows(windows))
    # A narrow window learns which tokens can replace each other, which is what predicting the next one needs.
    with _without_logging():
        vectors = w2v.train(
            sequences, dim=decoder.config.width, window=2, epochs=3, min_count=1, seed=seed, threads=threads
        )
    rows = torch.tensor(vectors.matrix)
    # Keep only the directions: centre the rows, and scale them to the length of random ones, as the blocks expect.
    rows = torch.nn.functional.normalize(rows - rows.mean(dim=0)) * INIT_STD * math.sqrt(decoder.config.width)
    decoder.w_e[[int(word) for word in vectors.words]] = rows


def _sample_windows(windows: Windows) -> Tensor:
    """Return training windows from all over the text, with about `MAX_SAMPLE_TOKENS` tokens at most."""
    stride = math.ceil(len(windows.training) * windows.length / MAX_SAMPLE_TOKENS)
    return windows.rows(windows.training[::stride])[:, :-1]


@contextmanager
def _without_logging() -> Iterator[None]:
    """Hide word2vec's log lines, whose settings and epochs would be mistaken for the decoder's."""
    log = logging.getLogger("w2v")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


@dataclass(frozen=True)
class BestWeights:
    """These are the weights with the lowest held-out perplexity so far."""

    step: int
    perplexity: float
    weights: dict[str, Tensor]


@dataclass
class Pretrainer:
    """A pretrainer takes the training steps, measures held-out perplexity, and saves checkpoints."""

    decoder: Decoder
    tokenizer: Tokenizer
    windows: Windows
    digest: str  # the text's SHA-256
    rules: int  # the version of the reading rules
    settings: PretrainingSettings
    schedule: PretrainingSchedule
    history: list[dict[str, float]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.optimizer = Optimizer(self.decoder, self.decoder.device)
        self.best: BestWeights | None = None
        self.kept: BestWeights | None = None  # set if the run ends by going back to the best weights

    def restore(self, path: Path, record: dict[str, Any]) -> None:
        """Load a checkpoint's optimiser state and best weights. A finished model is itself the best so far."""
        with folder.reading(path):
            if "schedule" in record:
                state = folder.read_weights(path / folder.OPTIMIZER)
                best_names = [name for name in state if name.startswith(BEST_PREFIX)]
                weights = {name.removeprefix(BEST_PREFIX): state.pop(name) for name in best_names}
                self.optimizer.restore(state)
                if weights:
                    self.best = BestWeights(record["best"]["step"], record["best"]["perplexity"], weights)
            elif self.windows.scored.any():
                self.keep_if_best(record["report"].get("kept_step", self.step), self.perplexity())

    @property
    def step(self) -> int:
        return self.schedule.earlier_steps + self.schedule.steps

    def run(self, checkpoint: Path, checkpoint_every: float) -> None:
        """Train until the schedule ends. If perplexity has become clearly worse, go back to the best weights."""
        schedule, windows = self.schedule, self.windows
        batches = windows.batches(self.settings.batch_size, self.settings.seed, self.step)
        began, saved = time.monotonic() - schedule.seconds, time.monotonic()
        with (
            Interruption() as interruption,
            progress_bar(total=1.0, initial=schedule.done(), bar_format=BAR_FORMAT) as bar,
        ):
            while (before := schedule.done()) < 1:
                loss = self.train_step(next(batches), interruption)
                schedule.seconds = time.monotonic() - began
                if interruption.asked:
                    self.save(checkpoint, resumable=True)
                    inform(f"Stopped at step {self.step:,}, and saved in {checkpoint}. Add `resume=True` to go on.")
                    break
                if time.monotonic() - saved >= checkpoint_every:
                    self.save(checkpoint, resumable=True)
                    saved = time.monotonic()
                passed_a_tenth = int(10 * before) < int(10 * schedule.done()) < 10
                if passed_a_tenth and self.worth_measuring():
                    self.measure()
                bar.n = schedule.done()
                bar.set_postfix_str(f"step {self.step:,}, loss {loss:.3f}", refresh=False)
                bar.update(0)
        self.measure()
        if self.best and self.history[-1]["perplexity"] > WORSE_RATIO * self.best.perplexity:
            self.kept = self.best
            self.decoder.load_state_dict(self.best.weights)
            inform(f"Kept the weights of step {self.best.step:,}, with a perplexity of {self.best.perplexity:,.1f}.")

    def train_step(self, rows: Tensor, interruption: Interruption) -> float:
        """Take one step and return its loss. A signal between micro-batches abandons the step."""
        self.decoder.train()
        torch.manual_seed(hash((self.settings.seed, self.step)))  # so that a resumed run draws the same dropout
        loss = 0.0
        for micro_batch in self.micro_batches(rows):
            if interruption.asked:
                return loss
            loss += self.optimizer.backward(self.losses(micro_batch).sum() / rows[:, 1:].numel())
        self.optimizer.step(self.settings.lr * self.schedule.rate())
        self.schedule.steps += 1
        return loss

    def micro_batches(self, rows: Tensor) -> tuple[Tensor, ...]:
        device = self.decoder.device
        return rows.to(device).split(max(1, micro_batch_tokens(device) // self.windows.length))

    def losses(self, rows: Tensor) -> Tensor:
        """Return the next-token loss at every position of these windows."""
        with mixed_precision(self.decoder.device):
            h = self.decoder(PackedBatch.of_rows(rows[:, :-1]).to(self.decoder.device))
            return self.decoder.next_token_losses(h, rows[:, 1:].flatten())

    def worth_measuring(self) -> bool:
        """Return whether training has done enough since the last measurement to justify the time for another."""
        steps = self.step - (self.history[-1]["step"] if self.history else 0)
        return steps * self.settings.batch_size >= 4 * len(self.windows.held_out)

    @torch.no_grad()
    def perplexity(self) -> float:
        """Return the perplexity of the held-out tokens that have no copy in training."""
        self.decoder.eval()
        rows = self.windows.rows(self.windows.held_out)
        losses = torch.cat([self.losses(micro_batch) for micro_batch in self.micro_batches(rows)])
        scored = losses.cpu()[torch.from_numpy(self.windows.scored).flatten()]
        return math.exp(min(scored.mean().item(), 700))  # much more would overflow

    def measure(self) -> None:
        """Add the held-out perplexity to the history and the log, unless no token can be scored."""
        if not self.windows.scored.any():
            return
        perplexity = self.perplexity()
        self.keep_if_best(self.step, perplexity)
        self.history.append({"step": self.step, "perplexity": perplexity})
        inform(f"step {self.step:,} (epoch {self.epochs():.2f}): held-out perplexity {perplexity:,.1f}")

    def keep_if_best(self, step: int, perplexity: float) -> None:
        if not self.best or perplexity < self.best.perplexity:
            self.best = BestWeights(step, perplexity, copy_weights(self.decoder))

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
        """Save the model. A `resumable` folder also holds the schedule, Adam's state and the best weights."""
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
                tensors[folder.OPTIMIZER] |= {BEST_PREFIX + name: value for name, value in self.best.weights.items()}
        folder.write(path, record, self.tokenizer, tensors)
