"""Sizes, tasks and the checks on options. Free of heavy imports, because `--help` reads it."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from w2v.errors import W2VError


@dataclass(frozen=True)
class Config:
    """The shape of a decoder."""

    vocab_size: int
    positions: int
    width: int
    layers: int
    heads: int
    norm_first: bool = False  # GPT-2: normalise before each sublayer, and once more at the end
    epsilon: float = 1e-5


@dataclass(frozen=True)
class Size:
    """A decoder to pre-train, and the settings that suit it."""

    config: Config
    batch_size: int
    lr: float
    dropout: float
    steps: int  # the most that a run without limits of its own takes


SIZES = {
    "tiny": Size(Config(4096, 128, width=128, layers=2, heads=4), batch_size=8, lr=1.5e-3, dropout=0.0, steps=4000),
    "small": Size(Config(16384, 256, width=384, layers=6, heads=6), batch_size=32, lr=6e-4, dropout=0.1, steps=50_000),
    "gpt1": Size(
        Config(40478, 512, width=768, layers=12, heads=12), batch_size=64, lr=2.5e-4, dropout=0.1, steps=10**6
    ),
}

TASKS = ("classify", "entail", "similarity", "choice")


def check_choice(name: str, value: str, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise W2VError(f"{name} must be one of {', '.join(allowed)}, not {value!r}.")


def check_at_least(least: float, **options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not least <= value < math.inf:
            raise W2VError(f"{name.replace('_', '-')} must be {least} or more, not {value}.")


def check_positive(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and not 0 < value < math.inf:
            raise W2VError(f"{name.replace('_', '-')} must be more than 0, not {value}.")


def check_seed(seed: int | None) -> None:
    if seed is not None and not 0 <= seed < 2**63:
        raise W2VError(f"seed must be from 0 to {2**63 - 1}, not {seed}.")
