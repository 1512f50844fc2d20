"""A run's state on disk: both matrices and its place in the schedule. All randomness follows from that place."""

import logging
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from w2v.engines import Chunking
from w2v.errors import W2VError, warn
from w2v.files.atomic import StrPath
from w2v.formats.tensors import read_tensors, starts_with_key, write_tensors
from w2v.options import flag
from w2v.training.settings import Settings

FORMAT_VERSION = 1
_KEY = "w2v-checkpoint"
log = logging.getLogger("w2v")


@dataclass
class State:
    """What makes this run the one that it is, and how far it has got."""

    given: dict[str, Any]  # the options as the user gave them
    settings: Settings
    inputs: dict[str, Any]  # checksums of the corpus and of any model that the run started from
    pace: Chunking | None = None  # the fields' names are part of the format
    position: int = 0  # chunks done
    tally: list[list[float]] = field(default_factory=list)  # each epoch's summed loss and examples

    def loss(self, epoch: int = -1) -> float:
        """The mean loss of an example."""
        return self.tally[epoch][0] / max(self.tally[epoch][1], 1)


class Checkpoint:
    def __init__(self, output: StrPath, every: float) -> None:
        self.output, self.every = Path(output), every
        self.path = Path(f"{output}.checkpoint")
        self._inherited = is_checkpoint(self.path)  # from a run that this one is not carrying on
        self._saved: State | None = None
        self._weights: dict[str, np.ndarray] = {}

    def open(self, *, resume: bool) -> None:
        """Before the corpus is read, so that a checkpoint that cannot be resumed is found at once."""
        if resume:
            self._saved, self._weights = self._load()
        elif self._inherited:
            warn(f"Starting from the beginning. To carry on from {self.path} instead, stop and pass --resume.")

    def _load(self) -> tuple[State, dict[str, np.ndarray]]:
        if not self.path.exists():
            raise W2VError(f"There is no checkpoint {self.path} to resume. Check --output, or leave out --resume.")
        tensors, saved = read_tensors(self.path, _KEY)
        try:
            if (version := saved["format_version"]) > FORMAT_VERSION:
                raise W2VError(f"{self.path} has checkpoint format version {version}. Upgrade w2v to resume it.")
            settings, pace = Settings(**saved["settings"]), Chunking(**saved["pace"])
            state = State(saved["given"], settings, saved["inputs"], pace, saved["position"], tensors["tally"].tolist())
            if {tensors[name].shape[1:] for name in ("w_in", "w_out")} != {(settings.dim,)}:
                raise TypeError("its matrices have the wrong shape")
            return state, {name: tensors[name] for name in ("w_in", "w_out")}
        except (KeyError, TypeError) as error:
            raise W2VError(f"{self.path} is damaged. Leave out --resume to start again.") from error

    def adopt(self, now: State) -> State:
        """The saved state, if this run resumes one. Defaults may have changed since: the saved settings hold."""
        if self._saved is None:
            return now
        if reason := _difference(self._saved, now):
            raise W2VError(f"Cannot resume {self.path}: {reason}. Repeat the first command, or leave out --resume.")
        self._inherited = False
        return self._saved

    def restore(self, w_in: np.ndarray, w_out: np.ndarray) -> bool:
        """Fill in the saved weights, if this run resumes, and let go of their file."""
        weights, self._weights = self._weights, {}
        if weights:
            w_in[:], w_out[:] = weights["w_in"], weights["w_out"]
        return bool(weights)

    def save(self, state: State, w_in: np.ndarray, w_out: np.ndarray) -> None:
        saved = asdict(state) | {"format_version": FORMAT_VERSION}
        tensors = {"w_in": w_in, "w_out": w_out, "tally": np.array(saved.pop("tally"), np.float64).reshape(-1, 2)}
        if self._inherited and self.path.exists():  # it may hold days of work, and this run only seconds
            log.info(f"Kept the earlier checkpoint as {self.path.replace(f'{self.path}.old')}.")
        self._inherited = False
        write_tensors(self.path, tensors, _KEY, saved)

    def discard(self, finished: State) -> None:
        """Remove the checkpoint of a run whose model has been saved. That of another run stays."""
        try:
            if not self._inherited or not _difference(self._load()[0], finished):
                self.path.unlink(missing_ok=True)
        except (W2VError, OSError):
            return


def _difference(saved: State, now: State) -> str | None:
    before, after = saved.given | asdict(saved.settings), now.given | asdict(now.settings)
    changed = sorted(name for name in before | after if before.get(name) != after.get(name))
    explicit = [name for name in changed if name in saved.given or name in now.given]
    if saved.given != now.given and explicit:
        changes = ", ".join(f"{flag(name)} was {before.get(name)} and is now {after.get(name)}" for name in explicit)
        return f"the settings have changed ({changes})"
    for name in saved.inputs | now.inputs:
        if saved.inputs.get(name) != now.inputs.get(name):
            return f"the {name} has changed"
    return None


def is_checkpoint(path: Path) -> bool:
    return starts_with_key(path, _KEY)
