"""This module declares the options of a run other than its hyperparameters. `--help` reads it, so it imports little."""

from dataclasses import dataclass
from typing import Any, get_args

from w2v.errors import W2VError
from w2v.support.options import EngineName, Options, option, switch

DEFAULTS: dict[str, Any] = {
    "algorithm": "cbow",
    "objective": "negative",
    "dim": 100,
    "min_count": 5,
    "seed": 1,
    "preset": "default",
    "engine": "cpu",
}


@dataclass(frozen=True, kw_only=True)
class Continuing(Options):
    """These options say where a run starts, and how it can be taken up again."""

    start_from: Any = option(
        None, "MODEL", "Continue from a model or another tool's vectors, adding new words.", flags=("--from",)
    )
    freeze: bool = switch("With --from: keep the old words' vectors exactly.")
    keep_order: bool = switch("With --from: keep each old word in its row, and put the new ones after them.")
    resume: bool = switch("Carry on from the checkpoint beside the output.")
    checkpoint_every: float = option(300, "SECONDS", "Time between checkpoints.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.freeze and self.start_from is None:
            raise W2VError("`freeze=True` keeps the vectors of an earlier model. Name that model with `start_from=`.")
        if self.keep_order and self.start_from is None:
            raise W2VError("`keep_order=True` keeps the rows of an earlier model. Name that model with `start_from=`.")


@dataclass(frozen=True, kw_only=True)
class Hardware(Options):
    """These options say what does the work."""

    engine: str | None = option(
        None,
        "NAME",
        "cpu (the default), reference (NumPy), or with their extras, cuda or ray.",
        choices=get_args(EngineName),
    )
    threads: int | None = option(None, "N", "By default, one for each usable core.", least=1, most=1024)
    workers: int | None = option(
        None, "N", "With ray: how many workers.  [default: one for each node, or 2]", least=1, most=1024
    )
    address: str | None = option(None, "HOST:PORT", "With ray: the cluster. Without it, a local one is started.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.workers or self.address) and self.engine != "ray":
            raise W2VError('`workers=` and `address=` are for `engine="ray"`. On one machine, use `threads=`.')


@dataclass(frozen=True, kw_only=True)
class JobVectors(Options):
    """These options are for the vectors of a job such as an index, a classifier or a recommender."""

    dim: int | None = option(None, "N", "Numbers in each vector. By default, chosen for the job.", least=2, most=4096)
    seed: int = option(1, "N", "With --threads 1, the same seed gives the same bytes.", most=2**63)
    threads: int | None = option(None, "N", "By default, one for each usable core.", least=1, most=1024)


@dataclass(frozen=True, kw_only=True)
class WordVectors(JobVectors):
    """These options are for the word vectors that an index or a classifier begins with."""

    start_from: Any = option(None, "MODEL", "Start from a model or another tool's vectors.", flags=("--from",))
