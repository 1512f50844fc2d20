"""This module keeps a run's state on disk: its weights and its place in the schedule.

All randomness follows from that place.
"""

import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from w2v.engines.settings import Hyperparameters, Settings
from w2v.engines.task import Chunking
from w2v.errors import W2VError, inform, keyword, warn
from w2v.formats.safetensors import read_tensors, starts_with_key, write_tensors
from w2v.io.output import Kind, Output, rescued
from w2v.io.paths import StrPath
from w2v.support.options import Limits, whole
from w2v.text.tokenizer import Tokenizer
from w2v.training.options import Hardware
from w2v.training.presets import check_together

FORMAT_VERSION = 3  # version 2 has no tied weights, and version 1 no context, weight decay or words' rates either
_KEY = "w2v-checkpoint"
_FROM = "--from"
STARTING_MODEL = f"model given by {_FROM}"  # among the inputs. The name is part of the format


@dataclass
class State:
    """The state says what makes this run the one that it is, and how far it has got."""

    given: dict[str, Any]  # the options as the user gave them
    settings: Settings
    inputs: dict[str, Any]  # checksums of the corpus and of any model that the run started from
    pace: Chunking | None = None  # the fields' names are part of the format
    position: int = 0  # chunks done
    tally: list[list[float]] = field(default_factory=list)  # each epoch's summed loss and examples
    subwords: bool = False  # whether they are to be fitted at the end

    def loss(self, epoch: int = -1) -> float:
        """Return the mean loss of an example."""
        return self.tally[epoch][0] / max(self.tally[epoch][1], 1)


class Checkpoint:
    """This is the file beside a run's output. The claim on that output keeps other runs from both."""

    def __init__(self, output: Output, every: float) -> None:
        self.output, self.every = output, every
        self.path = Path(f"{output}.checkpoint")
        self._is_own = False  # whether this run wrote the file there, or carries it on
        self.saved: State | None = None
        self._weights: dict[str, np.ndarray] = {}
        self.finished: dict[str, np.ndarray] = {}  # with --runs, what the earlier ones have left
        self._due = 0.0

    def open(self, *, resume: bool) -> None:
        """Load the checkpoint to resume, or warn that there is one. That happens before the corpus is read."""
        if resume:
            self.saved, self._weights = self._load()
            saved = ((name.partition("finished_")[2], array) for name, array in self._weights.items())
            self.finished = {name: array.copy() for name, array in saved if name}
        elif is_checkpoint(self.path):
            warn(f"Starting from the beginning. To carry on from {self.path} instead, stop and pass `resume=True`.")

    def owns(self, path: StrPath) -> bool:
        """Return whether this is the output, its backup, or one of its checkpoints."""
        file, output = Path(path), Path(self.output)
        is_named_so = re.fullmatch(rf"{re.escape(output.name)}(\.bak|\.checkpoint(\.old\d*)?)?", file.name)
        return bool(is_named_so) and file.parent.samefile(output.parent)

    def due_in(self) -> float:
        """Return the seconds until the next is to be written.

        The clock starts with training, and goes on through several runs.
        """
        self._due = self._due or time.monotonic() + self.every
        return self._due - time.monotonic()

    def adopt(self, now: State, advice: str) -> State:
        """Return the saved state if this run resumes one, or else `now`. Raise if the two are different runs.

        Defaults may have changed since, so the saved settings hold. `advice` is given if the corpus has changed.
        """
        if self.saved is None:
            return now
        if reason := _difference(self.saved, now):
            is_other_text = self.saved.inputs.get("corpus") != now.inputs["corpus"]
            raise W2VError(
                f"Cannot resume {self.path}: {reason}. {advice * is_other_text}"
                f"Repeat the first command, or leave out `resume=True`."
            )
        self._is_own = True
        self.saved.subwords |= now.subwords
        return self.saved

    def restore(self, matrices: Sequence[np.ndarray], per_epoch: int) -> None:
        """Fill in the saved weights, and let go of their file."""
        state = self.saved
        assert state
        saved, self._weights = [self._weights[name] for name in state.settings.matrices], {}
        epochs_begun = -(-state.position // per_epoch)
        if [w.shape for w in saved] != [w.shape for w in matrices] or len(state.tally) != epochs_begun:
            raise self._damaged("it does not fit its own corpus")
        for matrix, values in zip(matrices, saved, strict=True):
            matrix[:] = values

    def save(self, state: State, *matrices: np.ndarray) -> None:
        self._due = 0.0
        if not self._is_own and is_checkpoint(self.path):  # it may hold days of work, and this run only seconds
            self._set_aside()
        self._write(self.path, state, matrices)
        self._is_own = True

    def save_before_stopping(self, state: State, *matrices: np.ndarray) -> tuple[bool, str]:
        """Save, on another disk if need be.

        Return whether the file is in its usual place, and what to tell the user.
        """
        resume = "the command with `resume=True` to carry on."
        try:
            self.save(state, *matrices)
        except W2VError as error:
            if spare := rescued(self.path, lambda path: self._write(path, state, matrices)):
                return False, f"{error} Saved {spare} instead. Move it to {self.path}, and repeat {resume}"
            return False, f"No checkpoint was written. {error}"
        return True, f"Saved {self.path}. Repeat {resume}"

    def _write(self, path: Path, state: State, matrices: Sequence[np.ndarray]) -> None:
        saved = asdict(replace(state, tally=[])) | {"format_version": FORMAT_VERSION}
        del saved["tally"]
        tensors = dict(zip(state.settings.matrices, matrices, strict=True))
        tensors["tally"] = np.array(state.tally, np.float64).reshape(-1, 2)
        tensors |= {f"finished_{name}": array for name, array in self.finished.items()}
        write_tensors(path, tensors, _KEY, saved)

    def discard(self) -> None:
        """Remove the checkpoint of a run whose model has been saved. That of another run stays."""
        if self._is_own:
            with suppress(OSError):
                self.path.unlink()

    def _set_aside(self) -> None:
        names = (f"{self.path}.old{number if number > 1 else ''}" for number in count(1))
        free = next(name for name in names if not os.path.lexists(name))
        try:
            self.path.rename(free)
        except OSError as error:
            raise W2VError(f"Cannot move {self.path} out of the way: {error.strerror}.") from error
        inform(f"Kept the earlier checkpoint as {free}.")

    def _load(self) -> tuple[State, dict[str, np.ndarray]]:
        if not self.path.exists():
            raise W2VError(
                f"There is no checkpoint {self.path} to resume. Check `output=`, or leave out `resume=True`."
            )
        file = read_tensors(self.path, _KEY)
        version = file.metadata.get("format_version") if isinstance(file.metadata, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise W2VError(f"{self.path} has checkpoint format version {version}. Upgrade w2v to resume it.")
        file.verify()
        try:
            return _checked(file.metadata, file.arrays), file.arrays
        except (W2VError, KeyError, TypeError, ValueError) as error:
            raise self._damaged(str(error).rstrip(".")) from error

    def _damaged(self, reason: str) -> W2VError:
        return W2VError(
            f"{self.path} is damaged ({reason}). Copy it again, or leave out `resume=True` to start afresh."
        )


def _checked(saved: dict[str, Any], arrays: dict[str, np.ndarray]) -> State:
    """Check every part of a saved state, since kernels trust what they are given, and old checkpoints have no
    checksums.
    """
    whole("format_version", saved["format_version"], least=1)
    settings = _checked_settings(saved["settings"])
    sizes = {
        name: whole(name, size, least=int(name not in ("chunk", "workers")))
        for name, size in dict(saved["pace"]).items()
    }
    weights, tally = [arrays[name] for name in settings.matrices], arrays["tally"]
    if any(w.shape[1:] != (settings.dim,) for w in weights) or tally.shape[1:] != (2,):
        raise ValueError("its matrices have the wrong shape")
    if len(tally) > settings.epochs or not 1 << 13 <= sizes["block"] < 1 << 40 or sizes["rounds"] > 1 << 24:
        raise ValueError("its schedule is impossible")
    if not all(np.isfinite([part.min(initial=0), part.max(initial=0)]).all() for part in (*weights, tally)):
        raise ValueError("it holds NaN or infinity")
    if tally[:, 1].any() and not weights[-1].any():
        raise ValueError("its end has been overwritten by zeros")
    if "finished_runs" in arrays and not (
        len(arrays["finished_runs"]) < (settings.runs or 1) and arrays["finished_vectors"].shape[1:] == (settings.dim,)
    ):
        raise ValueError("its finished runs do not fit")
    Tokenizer.from_saved({"rules": dict(saved["given"]).get("rules", 1)})
    position = whole("position", saved["position"], least=0)
    given, inputs = dict(saved["given"]), dict(saved["inputs"])
    return State(given, settings, inputs, Chunking(**sizes), position, tally.tolist(), bool(saved.get("subwords")))


def _checked_settings(saved: dict[str, Any]) -> Settings:
    values = vars(Settings(**saved))
    if any(values[name] is None and kind in (int, float, str) for name, kind in Settings.__annotations__.items()):
        raise ValueError("a setting is missing")
    hardware = Hardware(engine=values["engine"], workers=values["workers"])
    is_tree_alone = values["objective"] == "hierarchical"
    options = {name: values[name] for name in vars(Hyperparameters())}
    checked = dict(vars(Hyperparameters(**options | {"negatives": 1} if is_tree_alone else options)))
    if is_tree_alone:
        checked["negatives"] = 0
    for name in ("rate_power", "start_range", "offset", "prior", "context_rate"):
        if values[name] is not None:
            checked[name] = Limits(least=-100 if name == "offset" else 0, most=100).checked(name, values[name], float)
    checked["tied"] = bool(values["tied"])
    settings = Settings(**checked, engine=values["engine"], workers=hardware.workers, anchored=bool(values["anchored"]))
    check_together(settings)
    return settings


def _difference(saved: State, now: State) -> str | None:
    before, after = saved.given | asdict(saved.settings), now.given | asdict(now.settings)
    changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    explicit = [name for name in changed if name in saved.given or name in now.given]
    if saved.given != now.given and explicit:
        changes = ", ".join(f"{keyword(name)} was {before.get(name)} and is now {after.get(name)}" for name in explicit)
        return f"the settings have changed ({changes})"
    for name in saved.inputs | now.inputs:
        if saved.inputs.get(name) != now.inputs.get(name):
            return f"the {name.replace(_FROM, '`start_from=`')} has changed"
    return None


def is_checkpoint(path: Path) -> bool:
    return starts_with_key(path, _KEY)


CHECKPOINT = Kind("a checkpoint", lambda path: "a checkpoint" if is_checkpoint(path) else None)
