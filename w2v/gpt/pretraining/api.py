"""Unsupervised pre-training: from sources to a saved language model, afresh or from where a run left off."""

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.corpus.sources import list_sources
from w2v.errors import W2VError, inform, warn
from w2v.gpt.model import bpe, folder
from w2v.gpt.model.decoder import Decoder, set_dropout
from w2v.gpt.model.devices import choose_device, running
from w2v.gpt.model.language_model import LanguageModel, read_pretrained
from w2v.gpt.pretraining.data import SpooledText, Windows, running_text
from w2v.gpt.pretraining.loop import Pretrainer, PretrainingSettings
from w2v.gpt.pretraining.schedule import Schedule
from w2v.gpt.pretraining.warm_start import start_from_frequencies, start_from_word2vec
from w2v.gpt.settings import SIZES, Pretraining, Running
from w2v.io.paths import StrPath
from w2v.support.options import ErrorRule, GptSize, Markup, TextFormat, Unit

DEFAULT_EPOCHS = 10


def pretrain(
    sources: StrPath | Sequence[StrPath],
    output: StrPath,
    *,
    size: GptSize = "tiny",
    minutes: float | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    vocab_size: int | None = None,
    batch_size: int | None = None,
    lr: float | None = None,
    warm_start: bool = True,
    seed: int = 1,
    resume: bool = False,
    checkpoint_every: float = 300,
    format: TextFormat | None = None,
    field: str | int | Sequence[str | int] | None = None,
    no_header: bool = False,
    lists: bool = False,
    list_separator: str | None = None,
    include: str | Sequence[str] | None = None,
    exclude_files: str | Sequence[str] | None = None,
    markup: Markup | None = None,
    strip: str | Sequence[str] | None = None,
    encoding: str | None = None,
    errors: ErrorRule = "strict",
    unit: Unit | None = None,
    group_by: str | int | Sequence[str | int] | None = None,
    order_by: str | int | None = None,
    gap: str | float | timedelta | None = None,
    hold_out: bool = False,
    device: str = "auto",
    threads: int | None = None,
    progress: bool = False,
) -> LanguageModel:
    """Learn a BPE vocabulary and a decoder from files or folders of text, and save them in the folder `output`.

    Training ends at the first of `minutes`, `epochs` and `steps`. The options are those of `w2v gpt pretrain`.

    Args:
        sources: Files or folders of text.
        output: The folder to save the model in.
        progress: Draw a progress bar.
    """
    arguments = locals()
    options, run, reading = Pretraining.among(arguments), Running.among(arguments), Reading.among(arguments)
    preset, where, output = SIZES[options.size], choose_device(device), Path(output).expanduser()
    settings = PretrainingSettings(
        size=options.size,
        vocab_size=options.vocab_size or preset.config.vocab_size,
        batch_size=options.batch_size or preset.batch_size,
        lr=options.lr or preset.lr,
        warm_start=warm_start,
        seed=run.seed,
    )
    paths = list_sources(_paths(sources))
    checkpoint = folder.checkpoint_of(output)
    earlier, record = _earlier_run(output, checkpoint, settings, resume)
    if earlier:
        reading = reading.under_rules(record.get("rules", 2))

    with folder.claim(output, folder.PRETRAINED) as claimed, running(where, seed=run.seed, threads=run.threads):
        inform("Reading the text.")
        reader = Reader(paths, reading)
        with SpooledText(running_text(reader.read())) as text:
            if not earlier:
                tokenizer = bpe.learn(text.sample(), settings.vocab_size)
                decoder = Decoder(replace(preset.config, vocab_size=tokenizer.get_vocab_size()))
            elif text.digest == record.get("digest"):
                decoder, tokenizer = read_pretrained(earlier, str(earlier))
            else:
                raise W2VError(
                    f"{earlier} was trained on other text. {reader.advice_for_resuming()}"
                    f"Resume with the same sources, or choose a new `output=`."
                )
            # A run that has trained on the copies cannot hold them out afterwards.
            set_aside = not earlier or record.get("may_set_aside", False)
            windows = Windows(text, tokenizer, decoder.config.positions, set_aside=set_aside)
        inform(f"{windows.tokens:,} tokens, from a vocabulary of {decoder.config.vocab_size:,}. Training on {where}.")
        _report_copies(windows)

        schedule = _schedule(record, settings, windows, options)
        if warm_start and not earlier:
            began = time.monotonic()
            start_from_word2vec(decoder, windows, seed=run.seed, threads=run.threads)
            if schedule.max_seconds:  # word2vec's time counts, but the decoder is left at least half
                schedule.max_seconds -= min(time.monotonic() - began, schedule.max_seconds / 2)
        if steps != 0 and not earlier:
            start_from_frequencies(decoder, windows)
        set_dropout(decoder, preset.dropout)
        history = record.get("report", {}).get("history", [])
        if windows.copied and "may_set_aside" not in record:  # those figures counted the copies
            history = []
        trainer = Pretrainer(
            decoder.to(where), tokenizer, windows, text.digest, reading.rules, settings, schedule, history
        )
        if earlier:
            trainer.restore(earlier, record)
        trainer.run(checkpoint, options.checkpoint_every, progress)
        with claimed.writing():
            trainer.save(output)
        folder.remove(checkpoint)
    return LanguageModel(decoder, tokenizer, trainer.report())


def _report_copies(windows: Windows) -> None:
    held = windows.summary()
    if not held["scored"]:
        warn("All the held-out text is in the training text too, so there is no perplexity. Remove the repeats.")
    elif held["copied"]:
        aside = f"Training leaves out {held['set_aside']:,} tokens that hold copies. " if held["set_aside"] else ""
        inform(
            f"{held['copied']:,} of the {held['tokens']:,} held-out tokens are in passages that the text repeats. "
            f"{aside}Perplexity is measured on the {held['scored']:,} that training never sees."
        )


def _paths(sources: StrPath | Sequence[StrPath]) -> list[StrPath]:
    paths = [sources] if isinstance(sources, str | os.PathLike) else list(sources)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise W2VError("Pre-training reads paths, not token lists: it learns its own tokens. Write the text to a file.")
    return paths


def _earlier_run(
    output: Path, checkpoint: Path, settings: PretrainingSettings, resume: bool
) -> tuple[Path | None, dict[str, Any]]:
    """The folder to go on from, and its record: an unfinished run's checkpoint, or else the finished model."""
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
        before = asdict(folder.build(PretrainingSettings, record["report"]["settings"]))
    for name, value in asdict(settings).items():
        if value != before[name]:
            raise W2VError(
                f"{found[0]} was trained with {name.replace('_', '-')} {before[name]}, not {value}. "
                f"Resume with the same settings, or choose a new `output=`."
            )
    return found[0], record


def _schedule(
    record: dict[str, Any], settings: PretrainingSettings, windows: Windows, options: Pretraining
) -> Schedule:
    """An unfinished run keeps its limits, unless new ones are given. A finished one gets a whole new run."""
    minutes, epochs, steps = options.minutes, options.epochs, options.steps
    per_epoch = windows.steps_per_epoch(settings.batch_size)
    if "schedule" in record:
        schedule = folder.build(Schedule, record["schedule"])
    else:
        usual = min(SIZES[settings.size].steps, DEFAULT_EPOCHS * per_epoch)
        schedule = Schedule(usual, None, earlier_steps=record.get("report", {}).get("steps", 0))
    limits = [limit for limit in (steps, epochs and epochs * per_epoch) if limit is not None]
    if limits or minutes:
        schedule.max_steps, schedule.max_seconds = min(limits, default=None), minutes and 60 * minutes
    return schedule
