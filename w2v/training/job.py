"""One training job, from reading the text to saving the model."""

import logging
import os
import tempfile
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from w2v.corpus.reading import Text
from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import W2VError, warn
from w2v.formats.model import write_model
from w2v.formats.record import Record
from w2v.interruption import Interruption
from w2v.text.tokenizer import Tokenizer
from w2v.training import trainer, weights
from w2v.training.checkpoint import Checkpoint, State
from w2v.training.engines import Task
from w2v.training.machine import require_memory
from w2v.training.settings import DEFAULTS, flag, resolve

log = logging.getLogger("w2v")


@dataclass
class Job:
    site: trainer.Site
    text: Text
    given: dict[str, Any]
    base: weights.Base | None
    checkpoint: Checkpoint | None  # there is one when there is an output
    progress: bool

    def run(self, *, resume: bool) -> Record:
        site, base, checkpoint = self.site, self.base, self.checkpoint
        saved, saved_weights = checkpoint.load() if checkpoint and resume else (None, {})
        if checkpoint and not resume:
            checkpoint.start_afresh()
        vocabulary, tokenizer = self._read()
        state = State(self.given | self.text.options(), resolve(self.given, vocabulary.counts), {})
        if checkpoint:
            state.inputs = {"corpus": site.checksum(), "model given by --from": base.checksum() if base else None}
            state = checkpoint.adopt(saved, state) if saved else state
        in_force = self._start(vocabulary, state, saved_weights)

        with Interruption() as interruption:  # until the model is saved: a finished run is never thrown away
            trainer.run(site, state, vocabulary.total, checkpoint, interruption, self.progress)
            record = (base.merged if base else weights.trained)(vocabulary, *site.weights(), state.settings)
            losses = np.array([loss / max(examples, 1) for loss, examples in state.tally])
            record = replace(
                record, losses=losses, settings=in_force, phrases=tokenizer.phrases, tokenizer=tokenizer.saved()
            )
            if checkpoint:
                _save(checkpoint.output, record)
                checkpoint.discard(state)
        return record

    def _read(self) -> tuple[Vocabulary, Tokenizer]:
        began, min_count = time.monotonic(), self.given.get("min_count", DEFAULTS["min_count"])
        vocabulary, tokenizer = self.site.read(self.text, min_count, self.base.words if self.base else ())
        phrases = f", with {len(tokenizer.phrases):,} phrases" if tokenizer.phrases else ""
        log.info(
            f"Read the corpus in {time.monotonic() - began:.1f} s: {vocabulary.total:,} words to train on, "
            f"and a vocabulary of {len(vocabulary.words):,}{phrases}."
        )
        if tokenizer.listed and (rare := sorted(set(map(tokenizer.spell, tokenizer.listed)) - set(vocabulary.words))):
            warn(f"{len(rare):,} listed phrase(s) do not reach --min-count in this text: {', '.join(rare[:5])}")
        return vocabulary, tokenizer

    def _start(self, vocabulary: Vocabulary, state: State, saved_weights: dict[str, np.ndarray]) -> dict[str, Any]:
        """Make and fill the weights. Returns the settings in force."""
        site, base, settings, words = self.site, self.base, state.settings, vocabulary.words
        require_memory(len(words) + (2 * len(base.words) if base else 0), settings.dim, matrices=3)
        frozen = base.frozen(words) if base else np.zeros((2, len(words)), bool)
        state.pace = site.start(Task(settings, vocabulary.counts, frozen), state.pace)
        in_force = {name: value for name, value in asdict(settings).items() if value is not None}
        in_force["threads"] = site.threads
        log.info("Settings: " + " ".join(f"{flag(name)} {value}" for name, value in in_force.items()))

        w_in, w_out = site.weights()
        if saved_weights:
            w_in[:], w_out[:] = saved_weights.pop("w_in"), saved_weights.pop("w_out")  # popped, to unmap the file
            log.info(f"Resuming at {state.position / (settings.epochs * site.per_epoch):.0%}.")
        else:
            weights.randomize(w_in, settings.seed)
            if base:
                base.fill(words, w_in, w_out)
        return in_force


def _save(output: Path, record: Record) -> None:
    """If the output's disk has filled up during the run, another may still have room for its result."""
    try:
        write_model(output, record)
    except W2VError as error:
        spare = Path(tempfile.gettempdir()) / f"rescued-{os.urandom(4).hex()}-{output.name}"
        try:
            write_model(spare, record)
        except W2VError:
            raise error from None
        raise W2VError(f"{error} The new model was saved as {spare} instead.") from error
