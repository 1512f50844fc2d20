"""What a new decoder is told before its first step: how common each token is, and perhaps its word2vec vector."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

import w2v
from w2v.errors import inform
from w2v.gpt.model.decoder import INIT_STD, Decoder
from w2v.gpt.pretraining.data import Windows

log = logging.getLogger("w2v")

MAX_TOKENS = 5_000_000  # plenty for a few thousand tokens' vectors, and over in seconds


@torch.no_grad()
def start_from_frequencies(decoder: Decoder, windows: Windows) -> None:
    """Make the first predictions follow the tokens' frequencies.

    The softmax has no bias. Left alone, the blocks supply one by making all states alike, and then take
    hundreds of steps to tell tokens apart again. So the last layer norm's bias becomes a random vector b,
    and each token's row of We gains log(count)·b/|b|², which adds log(count) to its logit.
    """
    counts = torch.bincount(_sample(windows).flatten(), minlength=decoder.config.vocab_size)
    logs = (counts + 1).log()
    b = torch.randn(decoder.config.width).sign() * math.sqrt(0.5)
    decoder.get_parameter(f"blocks.{decoder.config.layers - 1}.norm_2.bias").copy_(b)
    decoder.w_e.add_(torch.outer(logs - logs.mean(), b / b.dot(b)))


@torch.no_grad()
def start_from_word2vec(decoder: Decoder, windows: Windows, *, seed: int, threads: int | None) -> None:
    """Tokens that the training windows lack keep their random rows."""
    inform("Training word2vec on the same tokens, to start the embeddings from.")
    sequences = (row.tolist() for row in _sample(windows))
    # A narrow window learns what can stand in a token's place, which is what predicting the next one needs.
    with _unlogged():
        vectors = w2v.train(
            sequences, dim=decoder.config.width, window=2, epochs=3, min_count=1, seed=seed, threads=threads
        )
    rows = torch.tensor(vectors.matrix)
    # Only the directions are kept: centred, and as long as random rows, which is what the blocks expect.
    rows = torch.nn.functional.normalize(rows - rows.mean(dim=0)) * INIT_STD * math.sqrt(decoder.config.width)
    decoder.w_e[[int(word) for word in vectors.words]] = rows


def _sample(windows: Windows) -> Tensor:
    """Training windows from all over the text."""
    stride = math.ceil(len(windows.training) * windows.length / MAX_TOKENS)
    return windows.rows(windows.training[::stride])[:, :-1]


@contextmanager
def _unlogged() -> Iterator[None]:
    """word2vec's settings and epochs would be taken for the decoder's."""
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)
