"""A job fits one model to a corpus that has been read. Its public methods are the steps, in their order."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from w2v.analysis.subwords import add_subwords, require_room
from w2v.corpus.fingerprint import fingerprint_of, joined
from w2v.engines.task import Task
from w2v.errors import W2VError
from w2v.huffman import huffman
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.support.machine import release_freed_memory, require_memory
from w2v.support.signals import Interruption
from w2v.training import runs, trainer, weights
from w2v.training.checkpoint import STARTING_MODEL, Checkpoint, State
from w2v.training.continuing import StartingModel
from w2v.training.local import LocalRunner
from w2v.training.output import save_or_rescue
from w2v.training.presets import look_like_ids, resolve
from w2v.training.reading import TrainingCorpus

_SMALL = 2_000_000  # tokens, whose fingerprint takes no time to speak of
_BYTES_PER_WORD, _SLACK = 120, 1 << 24  # for saving, beside the matrices


class Job:
    """A job is made by `resolve`. Then come `initialize`, `fit`, `finish` and `save`."""

    def __init__(
        self,
        corpus: TrainingCorpus,
        state: State,
        report: trainer.Report,
        start: StartingModel | None,
        checkpoint: Checkpoint | None,
    ) -> None:
        self._corpus, self._runner, self._state = corpus, corpus.runner, state
        self._report, self._start, self._checkpoint = report, start, checkpoint
        is_anchored = start and state.settings.anchored
        self._vocabulary = start.with_noise_words(corpus.vocabulary) if start and is_anchored else corpus.vocabulary
        self._runs = state.settings.runs or 1
        self._finished = checkpoint.finished if checkpoint else {}  # what the earlier of several runs have left
        self._reserve: np.ndarray | None = None

    @classmethod
    def resolve(
        cls,
        corpus: TrainingCorpus,
        given: dict[str, Any],
        report: trainer.Report,
        start: StartingModel | None = None,
        checkpoint: Checkpoint | None = None,
        *,
        subwords: bool = False,
    ) -> "Job":
        """Fill in the settings that were not `given`, to suit the corpus. A resumed run keeps those that it had."""
        counts = corpus.vocabulary.counts
        defaults = start.defaults(counts) if start else {}
        state = State(given | corpus.plan.options(), resolve(defaults | given, counts, are_ids=_are_ids(corpus)), {})
        state.subwords = subwords or bool(start and start.model.subwords)
        if checkpoint:
            state.inputs = {"corpus": corpus.runner.checksum(), STARTING_MODEL: start.checksum() if start else None}
            state = checkpoint.adopt(state, corpus.reader.advice_for_resuming())
        return cls(corpus, state, report, start, checkpoint)

    def initialize(self) -> None:
        """Make the first weights, or take them from the checkpoint. Raise if the whole job would not fit in memory."""
        at_end = self._require_memory()
        self._begin_run()
        self._report.on_settings(self._settings_in_force())
        if self._checkpoint and self._checkpoint.saved:
            self._checkpoint.restore(self._runner.weights(), self._runner.per_epoch)
            self._report.on_resume(self._state, self._runner.per_epoch)
        else:
            self._randomize()
        # This is never touched. Under a cap on memory, the threads could otherwise leave no room to save the model.
        self._reserve = np.empty(at_end if self._runs == 1 else 0, np.uint8)

    def fit(self, interruption: Interruption) -> None:
        """Train every run to its end. A signal saves a checkpoint, and raises `Stopped`."""
        while True:
            interruption.notice = ""
            self._report.on_run(self._runs_done + 1, self._runs)
            trainer.run(self._runner, self._task, self._state, self._checkpoint, interruption, self._report)
            if self._state.subwords or self._runs > 1:
                self._save_before_a_long_step(interruption)
            if self._runs_done == self._runs - 1:
                return
            self._finished = self._with_run(self._model_of_run())
            self._state = replace(self._state, position=0, tally=[])
            self._begin_run()
            self._randomize()
            if self._checkpoint:
                self._checkpoint.finished = self._finished

    def finish(self) -> Model:
        """Turn the trained weights into a model: the mean of the runs if there are several, with any subwords."""
        self._reserve = None
        with self._saving_weights_if_out_of_memory():
            model = self._model_of_run()
            if self._finished:  # old words must stay where they were, and subwords refine the mean in their own way
                sharpen = not (self._start or self._state.subwords)
                model = runs.mean_of(self._with_run(model), model, sharpen=sharpen)
            return self._with_any_subwords(model)

    def save(self, model: Model) -> None:
        """Write the model to the run's output, if it has one, and remove the checkpoint."""
        if self._checkpoint:
            with self._saving_weights_if_out_of_memory():
                save_or_rescue(self._checkpoint.output, model)
            self._checkpoint.discard()

    # One run.

    @property
    def _runs_done(self) -> int:
        return len(self._finished.get("runs", ()))

    def _begin_run(self) -> None:
        """Give the runner the task of the next run."""
        start, vocabulary, tree = self._start, self._vocabulary, None
        settings = replace(self._state.settings, seed=runs.seed_of(self._state.settings.seed, self._runs_done))
        frozen = start.frozen(vocabulary.words) if start else np.zeros((2, len(vocabulary.words)), bool)
        if settings.hierarchical:
            tree = start.tree_for(vocabulary) if start else huffman(vocabulary.counts)
        noise_counts = start.counts_with(vocabulary) if start and settings.anchored else None
        self._task = Task(settings, vocabulary.counts, frozen, tree, noise_counts=noise_counts)
        self._state.pace = self._runner.start(self._task, self._state.pace)
        release_freed_memory()

    def _randomize(self) -> None:
        """Give the words random weights, or those of the starting model."""
        self._runner.randomize(self._task.settings.seed)
        if self._start:
            self._start.fill(self._vocabulary, self._weights())

    def _weights(self) -> dict[str, np.ndarray]:
        return dict(zip(self._state.settings.matrices, self._runner.weights(), strict=True))

    def _model_of_run(self) -> Model:
        """Make a model from the weights of the run that has just ended."""
        state, tokenizer = self._state, self._corpus.plan.tokenizer
        make = self._start.merged if self._start else weights.trained
        return make(
            self._vocabulary,
            self._task,
            self._weights(),
            losses=np.array([state.loss(epoch) for epoch in range(len(state.tally))]),
            settings=self._settings_in_force() | self._facts_of_ids(),
            fingerprint=self._fingerprint(),
            rank=self._start.model.rank if self._start else "reliable",
            phrases=tokenizer.phrases,
            tokenizer=tokenizer.saved(),
        )

    def _with_run(self, model: Model) -> runs.Finished:
        """Return the mean of the finished runs, with this one added."""
        return runs.with_run(self._finished, model, self._with_any_subwords(model).vectors, rotate=not self._start)

    def _with_any_subwords(self, model: Model) -> Model:
        if not self._state.subwords:
            return model
        threads = self._runner.threads if model.settings["engine"] == "cpu" else None
        return add_subwords(model, keep_vectors=bool(self._start and self._start.freeze), threads=threads)

    # What the model records.

    def _settings_in_force(self) -> dict[str, Any]:
        return self._state.settings.in_force() | {"threads": self._runner.threads}

    @property
    def _is_as_written(self) -> bool:
        return self._corpus.plan.tokenizer.name == "whitespace"

    @property
    def _are_ids(self) -> bool:
        return _are_ids(self._corpus._replace(vocabulary=self._vocabulary))

    def _facts_of_ids(self) -> dict[str, bool]:
        """Return what a model of items records: that its words match exactly, and whether last items were held out."""
        reading, start = self._corpus.reader.reading, self._start.model if self._start else None
        if not (self._corpus.reader.gives_ids or (start.has_ids if start else self._are_ids and self._is_as_written)):
            return {}
        return {"ids": True, "hold_out": reading.hold_out and (not start or start.settings.get("hold_out", False))}

    def _fingerprint(self) -> np.ndarray | None:
        """Sample the steps of what may be scored as a log. A cluster's corpus is out of reach, on its workers."""
        may_be_log = self._are_ids or (self._is_as_written and self._vocabulary.total < _SMALL)
        earlier = self._start.model.fingerprint if self._start else np.zeros((0, 2), np.uint64)
        if not may_be_log or earlier is None or not isinstance(self._runner, LocalRunner):
            return None
        return joined(earlier, fingerprint_of(self._runner.corpus.spool.blocks(), self._vocabulary.words))

    # Keeping trained weights safe.

    def _save_before_a_long_step(self, interruption: Interruption) -> None:
        """Write a checkpoint, since subwords and the mean of several runs take a while."""
        interruption.notice = "The training is done. Finishing the step after it, unless you ask again."
        if self._checkpoint and trainer.try_to_save(self._checkpoint, self._state, self._runner):
            interruption.notice += f" {self._checkpoint.path} has the weights, for `resume=True`."

    @contextmanager
    def _saving_weights_if_out_of_memory(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            if not self._checkpoint:
                raise
            _, outcome = self._checkpoint.save_before_stopping(self._state, *self._runner.weights())
            raise W2VError(
                f"Training is done, but memory ran out while the model was made. Free some. {outcome}"
            ) from None

    def _require_memory(self) -> int:
        """Raise unless the job fits in memory. Return how many bytes of that are needed only to finish and save."""
        settings, start, vocabulary = self._state.settings, self._start, self._vocabulary
        words, dim, matrices = len(vocabulary.words), settings.dim, len(settings.matrices)
        # A fresh model is saved from its matrices, or else adds its vectors to them.
        # A continued one has one more than that of its own, with all the old words.
        rows = words + (matrices + 1) * start.size_with(vocabulary.words) if start else words
        at_end = _BYTES_PER_WORD * rows + _SLACK
        if settings.anchored:  # the trained rows are pulled back in a copy
            at_end += 4 * dim * words * matrices
        if start or not self._checkpoint:
            at_end += 4 * dim * rows
        if self._runs > 1:  # the means and the runs in 16 bits, before and after one more is added
            at_end += 4 * dim * (rows if start else words) * (2 * (matrices + 2) + self._runs)
        require_memory(words, dim, matrices=matrices, more=at_end)
        if self._state.subwords:
            require_room(Words.of(vocabulary.words), dim, matrices=matrices + 1)
        return at_end


def _are_ids(corpus: TrainingCorpus) -> bool:
    """Return whether the corpus is of items, by its options or by its statistics."""
    return corpus.reader.gives_ids or look_like_ids(corpus.vocabulary, corpus.runner.pairs)
