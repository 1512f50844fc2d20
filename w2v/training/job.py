"""A training job, in two steps: preparing the corpus, and fitting a model to it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from w2v.analysis.subwords import add_subwords, require_room
from w2v.corpus.fingerprint import fingerprint_of, joined
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Cutoff, Vocabulary, require_pairs, warn_of_two_spellings
from w2v.engines.task import Task
from w2v.errors import W2VError, inform, keyword, warn
from w2v.formats.native import write_model
from w2v.huffman import huffman
from w2v.io.output import Output, rescued
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.support.machine import release_freed_memory, require_memory
from w2v.support.signals import Interruption
from w2v.text.tokenizer import Tokenizer
from w2v.training import runs as ensemble
from w2v.training import trainer, weights
from w2v.training.checkpoint import STARTING_MODEL, Checkpoint, State
from w2v.training.continuing import StartingModel
from w2v.training.local import LocalRunner
from w2v.training.options import Settings
from w2v.training.presets import look_like_ids, resolve

Refine = Callable[[Model], Model] | None  # what adds subwords to a model, if they are wanted
_SMALL = 2_000_000  # tokens, whose fingerprint takes no time to speak of
_BYTES_PER_WORD, _SLACK = 120, 1 << 24  # for saving, beside the matrices


@dataclass(frozen=True)
class Job:
    """A corpus that has been read, on the runner that holds its ids. It can be fitted any number of times."""

    runner: trainer.Runner
    reading: Reading
    plan: TokenizerPlan  # with the tokenizer that was chosen, and any phrases that were learned
    start: StartingModel | None
    vocabulary: Vocabulary

    @property
    def tokenizer(self) -> Tokenizer:
        return self.plan.tokenizer

    @classmethod
    def prepare(
        cls, runner: trainer.Runner, reader: Reader, plan: TokenizerPlan, cutoff: Cutoff, start: StartingModel | None
    ) -> "Job":
        began = time.monotonic()
        vocabulary, tokenizer = runner.read(reader, plan, cutoff._replace(known=start.words if start else ()))
        require_pairs(runner.pairs, None if reader.gives_tokens else reader.reading.field)
        if not start:  # whose language cannot be changed
            warn_of_two_spellings(vocabulary, tokenizer)
        phrases = f", with {len(tokenizer.phrases):,} phrases" if tokenizer.phrases else ""
        inform(
            f"Read the corpus in {time.monotonic() - began:.1f} s: {vocabulary.total:,} words to train on, "
            f"and a vocabulary of {len(vocabulary.words):,}{phrases}. "
            f"The commonest are: {', '.join(word[:20] for word in vocabulary.words[:8])}."
        )
        if tokenizer.listed and (rare := sorted(set(map(tokenizer.spell, tokenizer.listed)) - set(vocabulary.words))):
            warn(f"{len(rare):,} listed phrase(s) do not reach `min_count=` in this text: {', '.join(rare[:5])}")
        return cls(runner, reader.reading, plan._replace(tokenizer=tokenizer), start, vocabulary)

    def fit(
        self,
        given: dict[str, Any],
        hooks: trainer.Hooks,
        checkpoint: Checkpoint | None = None,
        *,
        subwords: bool = False,
        progress: bool = False,
    ) -> Model:
        """Train with the `given` settings. With a checkpoint, the model is also saved to its output."""
        state = self._first_state(given, checkpoint, subwords or bool(self.start and self.start.model.subwords))
        if self.start and state.settings.anchored:
            job = replace(self, vocabulary=self.start.with_noise_words(self.vocabulary))
            return job._fit(state, hooks, checkpoint, progress)
        return self._fit(state, hooks, checkpoint, progress)

    def _fit(self, state: State, hooks: trainer.Hooks, checkpoint: Checkpoint | None, progress: bool) -> Model:
        at_end = self._require_memory(state.settings, saving=bool(checkpoint), subwords=state.subwords)
        refine = partial(self._with_subwords, progress=progress) if state.subwords else None
        runs, finished = state.settings.runs or 1, checkpoint.finished if checkpoint else {}
        task = self._begin(state, finished, checkpoint, announce=True)
        # Set aside, and never touched: under a cap, what the threads take meanwhile could leave no room to save.
        reserve = np.empty(at_end if runs == 1 else 0, np.uint8)

        # Signals wait until the model is saved: a finished run is never thrown away.
        with Interruption() as interruption:
            while True:
                interruption.notice = ""
                trainer.run(self.runner, task, state, checkpoint, interruption, hooks)
                if refine or runs > 1:
                    self._before_a_long_step(state, checkpoint, interruption)
                if len(finished.get("runs", ())) == runs - 1:
                    break
                finished = self._with_run(finished, self._model(task, state), refine)
                state = replace(state, position=0, tally=[])
                task = self._begin(state, finished)
                if checkpoint:
                    checkpoint.finished = finished
            del reserve
            with self._saving_weights_if_out_of_memory(checkpoint, state):
                model = self._final_model(finished, self._model(task, state), refine)
                if checkpoint:
                    save_or_rescue(checkpoint.output, model)
                    checkpoint.discard()
        if self.start:
            inform(self.start.describe(model))
        return model

    @property
    def _are_ids(self) -> bool:
        return self.reading.gives_ids or look_like_ids(self.vocabulary, self.runner.pairs)

    def _facts_of_ids(self) -> dict[str, bool]:
        """Return what a model of items records: that its words match exactly, and whether last items were held out."""
        start = self.start.model if self.start else None
        if not (self.reading.gives_ids or (start.has_ids if start else self._are_ids and self._is_as_written)):
            return {}
        return {
            "ids": True,
            "hold_out": self.reading.hold_out and (not start or start.settings.get("hold_out", False)),
        }

    @property
    def _is_as_written(self) -> bool:
        return self.tokenizer.name == "whitespace"

    def _fingerprint(self) -> np.ndarray | None:
        """Sample the steps of what may be scored as a log. A cluster's corpus is out of reach, on its workers."""
        may_be_log = self._are_ids or (self._is_as_written and self.vocabulary.total < _SMALL)
        earlier = self.start.model.fingerprint if self.start else np.zeros((0, 2), np.uint64)
        if not may_be_log or earlier is None or not isinstance(self.runner, LocalRunner):
            return None
        return joined(earlier, fingerprint_of(self.runner.corpus.spool.blocks(), self.vocabulary.words))

    def _first_state(self, given: dict[str, Any], checkpoint: Checkpoint | None, subwords: bool) -> State:
        """That of a fresh run, or else the one that is resumed."""
        defaults = self.start.defaults(self.vocabulary.counts) if self.start else {}
        state = State(
            given | self.plan.options(), resolve(defaults | given, self.vocabulary.counts, are_ids=self._are_ids), {}
        )
        state.subwords = subwords
        if not checkpoint:
            return state
        state.inputs = {"corpus": self.runner.checksum(), STARTING_MODEL: self.start.checksum() if self.start else None}
        return checkpoint.adopt(state)

    def _before_a_long_step(self, state: State, checkpoint: Checkpoint | None, interruption: Interruption) -> None:
        """Subwords and the mean of several runs take a while, so the trained weights go to disk first."""
        interruption.notice = "The training is done. Finishing the step after it, unless you ask again."
        if checkpoint and trainer.try_to_save(checkpoint, state, self.runner):
            interruption.notice += f" {checkpoint.path} has the weights, for `resume=True`."

    def _with_run(self, finished: ensemble.Finished, model: Model, refine: Refine) -> ensemble.Finished:
        return ensemble.with_run(finished, model, (refine(model) if refine else model).vectors, rotate=not self.start)

    def _final_model(self, finished: ensemble.Finished, model: Model, refine: Refine) -> Model:
        if finished:  # old words must stay where they were, and subwords refine the mean in their own way
            model = ensemble.mean_of(self._with_run(finished, model, refine), model, sharpen=not (self.start or refine))
        return refine(model) if refine else model

    @contextmanager
    def _saving_weights_if_out_of_memory(self, checkpoint: Checkpoint | None, state: State) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            if not checkpoint:
                raise
            outcome = checkpoint.save_before_stopping(state, *self.runner.weights())
            raise W2VError(
                f"Training is done, but memory ran out while the model was made. Free some. {outcome}"
            ) from None

    def _begin(
        self, state: State, finished: ensemble.Finished, checkpoint: Checkpoint | None = None, *, announce: bool = False
    ) -> Task:
        """Make the weights of the next run, or take them from the checkpoint."""
        runner, run = self.runner, len(finished.get("runs", ()))
        task = self._task(replace(state.settings, seed=ensemble.seed_of(state.settings.seed, run)))
        state.pace = runner.start(task, state.pace)
        if announce:
            settings = " ".join(keyword(name, value) for name, value in self._in_force(state).items())
            inform(f"Settings: {settings}", is_detail=True)
        if (state.settings.runs or 1) > 1:
            inform(f"Run {run + 1} of {state.settings.runs}.")
        release_freed_memory()
        if checkpoint and checkpoint.saved:
            checkpoint.restore(runner.weights(), runner.per_epoch)
            inform(f"Resuming at {state.position / (state.settings.epochs * runner.per_epoch):.0%}.")
        else:
            runner.randomize(task.settings.seed)
            if self.start:
                self.start.fill(self.vocabulary, dict(zip(state.settings.matrices, runner.weights(), strict=True)))
        return task

    def _in_force(self, state: State) -> dict[str, Any]:
        return state.settings.in_force() | {"threads": self.runner.threads}

    def _with_subwords(self, model: Model, progress: bool) -> Model:
        threads = self.runner.threads if model.settings["engine"] == "cpu" else None
        frozen = bool(self.start and self.start.freeze)
        return add_subwords(model, keep_vectors=frozen, threads=threads, progress=progress)

    def _require_memory(self, settings: Settings, *, saving: bool, subwords: bool) -> int:
        """Returns how many bytes of it are needed only at the end, to make the model and save it."""
        words, dim, matrices = len(self.vocabulary.words), settings.dim, len(settings.matrices)
        # A fresh model is saved from its matrices, or else adds its vectors to them.
        # A continued one has one more than that of its own, with all the old words.
        rows = words + (matrices + 1) * self.start.size_with(self.vocabulary.words) if self.start else words
        at_end = _BYTES_PER_WORD * rows + _SLACK
        if settings.anchored:  # the trained rows are pulled back in a copy
            at_end += 4 * dim * words * matrices
        if self.start or not saving:
            at_end += 4 * dim * rows
        if (settings.runs or 1) > 1:  # the means and the runs in 16 bits, before and after one more is added
            at_end += 4 * dim * (rows if self.start else words) * (2 * (matrices + 2) + (settings.runs or 1))
        require_memory(words, dim, matrices=matrices, more=at_end)
        if subwords:
            require_room(Words.of(self.vocabulary.words), dim, matrices=matrices + 1)
        return at_end

    def _model(self, task: Task, state: State) -> Model:
        make = self.start.merged if self.start else weights.trained
        return make(
            self.vocabulary,
            task,
            dict(zip(task.rows, self.runner.weights(), strict=True)),
            losses=np.array([state.loss(epoch) for epoch in range(len(state.tally))]),
            settings=self._in_force(state) | self._facts_of_ids(),
            fingerprint=self._fingerprint(),
            rank=self.start.model.rank if self.start else "reliable",
            phrases=self.tokenizer.phrases,
            tokenizer=self.tokenizer.saved(),
        )

    def _task(self, settings: Settings) -> Task:
        start, vocabulary, tree = self.start, self.vocabulary, None
        frozen = start.frozen(vocabulary.words) if start else np.zeros((2, len(vocabulary.words)), bool)
        if settings.hierarchical:
            tree = start.tree_for(vocabulary) if start else huffman(vocabulary.counts)
        noise_counts = start.counts_with(vocabulary) if start and settings.anchored else None
        return Task(settings, vocabulary.counts, frozen, tree, noise_counts=noise_counts)


def save_or_rescue(output: Output, model: Model) -> None:
    """If the output's disk has filled up during the run, another may still have room for its result."""
    try:
        with output.writing(model.stamps, is_updated_in_place=bool(model.attachment)):
            write_model(output, model)
    except W2VError as error:
        if not (spare := rescued(output, lambda path: write_model(path, model))):
            raise
        raise W2VError(f"{error} The new model was saved as {spare} instead.") from error
