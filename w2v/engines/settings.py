"""This module declares the hyperparameters of training, and the settings that they resolve to.

To add an option, give `Hyperparameters` a field. It is then a flag and a keyword, is saved with the model, and reaches
the engines as `task.settings`. `--help` loads this module, so it must import little.
"""

from dataclasses import dataclass
from typing import Any, get_args

from w2v.support.options import Algorithm, ContextKind, Objective, Options, Preset, VectorKind, option

MOST_DECAY = 100


@dataclass(frozen=True, kw_only=True)
class Hyperparameters(Options):
    """These options say what to learn. Those left at None follow the preset."""

    preset: str | None = option(
        None,
        "NAME",
        "fast, default, best, or classic for word2vec as published. Other flags win over it.  [default: default]",
        choices=get_args(Preset),
    )
    algorithm: str | None = option(None, "NAME", "cbow (the default) or skipgram.", choices=get_args(Algorithm))
    objective: str | None = option(
        None,
        "NAME",
        "negative sampling (the default), hierarchical softmax, or both.",
        choices=get_args(Objective),
    )
    dim: int | None = option(None, "N", "Numbers in each vector.  [default: 100]", least=1, most=4096)
    context: str | None = option(
        None,
        "KIND",
        "In CBOW: ordered, where a word's place counts (the default for text), or flat (for item ids).",
        choices=get_args(ContextKind),
    )
    tied: bool | None = option(
        None,
        "",
        "Train one matrix as both the input and the output vectors, which is faster, or two. "
        " [default: tied with an ordered context]",
        flags=("--tied/--untied",),
    )
    window: int | None = option(
        None,
        "N",
        "The furthest word on each side of a flat context. An ordered one sees as far on average. "
        " [default: the preset's]",
        least=1,
        most=10_000,
    )
    negatives: int | None = option(
        None, "N", "Noise words for each example.  [default: the preset's]", least=1, most=1000
    )
    sample: float | None = option(
        None, "SHARE", "Thin out words commoner than this; 0 keeps all.  [default: the preset's]", most=1
    )
    noise_power: float | None = option(
        None, "X", "Noise words are drawn by count to this power.  [default: the preset's]", least=-2, most=2
    )
    min_count: int | None = option(None, "N", "Leave out words seen fewer times.  [default: 5]", least=1, most=2**62)
    max_vocab: int | None = option(None, "N", "Keep only the N commonest words.", least=1, most=2**31)
    epochs: int | None = option(
        None, "N", "Passes over the corpus. By default, more for a small one.", least=1, most=1_000_000
    )
    lr: float | None = option(
        None,
        "RATE",
        "The learning rate at the start. It falls to nearly 0.  [default: the preset's]",
        positive=True,
        most=1e38,
    )
    weight_decay: float | None = option(
        None,
        "X",
        "Over the run, weights shrink by exp(-X), unless training pushes back. 0 turns it off. "
        " [default: the preset's]",
        most=MOST_DECAY,
    )
    vectors: str | None = option(
        None,
        "KIND",
        "Answer from the input vectors, or combined: the centred sum of input and output.  [default: the preset's]",
        choices=get_args(VectorKind),
    )
    seed: int | None = option(
        None,
        "N",
        "With --threads 1, the same seed gives the same bytes; more threads race.  [default: 1]",
        most=2**64 - 1,
    )
    runs: int | None = option(
        None, "N", "Train N times and save the mean: steadier neighbours, each with its spread.", least=1, most=1000
    )


@dataclass(frozen=True, kw_only=True)
class Settings(Hyperparameters):
    """The settings are everything that decides the vectors: all the hyperparameters, and what follows from them.

    A hyperparameter needs no line here. Those that have one are never None, once they are resolved. Settings are saved
    in models and checkpoints, so never rename a field, and give a new one a default.
    """

    algorithm: str
    dim: int
    window: int
    negatives: int  # 0 with hierarchical softmax alone
    sample: float
    noise_power: float
    min_count: int
    epochs: int
    lr: float
    vectors: str
    seed: int
    preset: str
    engine: str
    workers: int | None = None  # on a cluster, if it was given
    objective: str = "negative"
    # These default to word2vec as published, which is what checkpoints of version 1 were trained with.
    context: str = "flat"
    weight_decay: float = 0.0
    rate_power: float = 0.0  # a word's own rate is its share of the corpus to minus this power
    start_range: float | None = None  # w_in starts uniform in plus or minus this, or else 1/dim
    tied: bool = False
    offset: float = 0.0  # with tied weights, what is added to the score of a typical target
    prior: float = 0.0  # and how much of each word's own log-odds: see Task.offsets
    context_rate: float = 1.0  # what the steps of the context's rows are multiplied by
    anchored: bool = False  # in a continued run: whether old vectors are held near their start

    def __post_init__(self) -> None:
        """Skip the checks: the user's values have passed them, and a derived one, such as 0 negatives, need not."""

    @property
    def ordered(self) -> bool:
        return self.context == "ordered"

    @property
    def skipgram(self) -> bool:
        return self.algorithm == "skipgram"

    @property
    def hierarchical(self) -> bool:
        return self.objective != "negative"

    @property
    def matrices(self) -> list[str]:
        """Return the names of the weight matrices that are trained."""
        is_used = {"w_in": True, "w_out": self.negatives > 0 and not self.tied, "w_tree": self.hierarchical}
        return [name for name in is_used if is_used[name]]

    def in_force(self) -> dict[str, Any]:
        """Return the options that would repeat the run. The derived settings follow from them, and are left out."""
        unused = ["rate_power", "start_range", "offset", "prior", "context_rate", "anchored"]
        if not self.negatives:
            unused += ["negatives", "noise_power"]
        return {name: value for name, value in vars(self).items() if value is not None and name not in unused}
