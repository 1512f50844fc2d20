"""Start We from word2vec vectors, trained on the same BPE ids."""

import math

import torch

import w2v
from w2v.gpt.decoder import INIT_STD, Decoder
from w2v.gpt.windows import Windows

MAX_TOKENS = 5_000_000  # plenty for a few thousand tokens' vectors, and over in seconds


@torch.no_grad()
def start_from_word2vec(decoder: Decoder, windows: Windows, *, seed: int, threads: int | None) -> None:
    """Tokens that the training windows lack keep their random rows."""
    numbers = windows.training[:: math.ceil(len(windows.training) * windows.length / MAX_TOKENS)]
    sequences = (row[:-1].tolist() for row in windows.rows(numbers))
    # A narrow window learns what can stand in a token's place, which is what predicting the next one needs.
    vectors = w2v.train(
        sequences, dim=decoder.config.width, window=2, epochs=3, min_count=1, seed=seed, threads=threads
    )
    rows = torch.tensor(vectors.matrix)
    # Only the directions are kept: centred, and as long as random rows, which is what the blocks expect.
    rows = torch.nn.functional.normalize(rows - rows.mean(dim=0)) * INIT_STD * math.sqrt(decoder.config.width)
    decoder.w_e[[int(word) for word in vectors.words]] = rows
