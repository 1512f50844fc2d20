"""The shape of a decoder. Its fields are saved with it."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    vocab_size: int
    positions: int
    width: int
    layers: int
    heads: int
    norm_first: bool = False  # GPT-2: normalise before each sublayer, and once more at the end
    epsilon: float = 1e-5
    inner: int | None = None  # the feed-forward layer's width, if not four times the decoder's
    ends: Sequence[int] = ()  # the tokens that end a text, where a published model names them
