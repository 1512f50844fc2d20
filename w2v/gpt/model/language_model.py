"""This module generates text from a pre-trained model."""

import secrets
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from w2v.errors import warn
from w2v.gpt.model import bpe
from w2v.gpt.model.decoder import Decoder, KeyValueCache, PackedBatch
from w2v.gpt.model.devices import mixed_precision
from w2v.gpt.settings import Sampling
from w2v.support.options import grouped, takes


class LanguageModel:
    """A language model continues text. `pretrain` returns one, and `load` opens a saved or a published one.

    Its `report` says how training went.
    """

    def __init__(self, decoder: Decoder, tokenizer: Tokenizer, report: dict[str, Any]) -> None:
        self._decoder, self._tokenizer = decoder.eval(), tokenizer
        self.report = report

    def __repr__(self) -> str:
        return f"<LanguageModel: {self._decoder.config.layers} blocks of width {self._decoder.config.width}>"

    @takes(Sampling)
    @torch.no_grad()
    def generate(self, prompt: str = "", **options: Any) -> str:
        """Return the prompt, followed by text that is sampled from the model one token at a time.

        Args:
            prompt: The text to continue. If it is empty, the model starts a new text.
            **options: How to sample, as for `w2v gpt generate`.
        """
        [sampling] = grouped("generate", options, Sampling)
        decoder, positions = self._decoder, self._decoder.config.positions
        random = torch.Generator().manual_seed(secrets.randbits(63) if sampling.seed is None else sampling.seed)
        ends = self._end_tokens()
        ids = bpe.encode(self._tokenizer, [prompt])[0] or ends[:1] or bpe.start_ids(self._tokenizer)
        if len(ids) > positions:
            warn(f"The prompt has {len(ids):,} tokens, and the model sees only the last {positions}.")
        prompt_length = len(ids)
        pending, cached = ids[-positions:], 0  # the tokens still to feed in, and how many the caches hold
        caches: list[KeyValueCache] = [[] for _ in decoder.blocks]
        while len(ids) < prompt_length + sampling.tokens:
            if cached + len(pending) > positions:  # out of positions: start again from the latest half
                pending, cached, caches = ids[-positions // 2 :], 0, [[] for _ in decoder.blocks]
            batch = PackedBatch.of_rows(torch.tensor([pending]), start=cached).to(decoder.device)
            with mixed_precision(decoder.device):
                logits = decoder.logits(decoder(batch, batch.ends(), caches))[0, : self._tokenizer.get_vocab_size()]
            token = _sample_token(logits.cpu().double(), sampling.temperature, sampling.top_k, random)
            if token in ends:
                break
            ids.append(token)
            pending, cached = [token], cached + len(pending)
        return bpe.continue_text(self._tokenizer, prompt, ids[prompt_length:])

    def _end_tokens(self) -> list[int]:
        """Return the ids that end a text: those that the config names, or else GPT-2's, if the vocabulary has it."""
        config = self._decoder.config
        if ends := [end for end in config.ends if 0 <= end < config.vocab_size]:
            return ends
        end = self._tokenizer.token_to_id("<|endoftext|>")
        return [] if end is None else [end]


def _sample_token(logits: Tensor, temperature: float, top_k: int, random: torch.Generator) -> int:
    """Draw one of the `top_k` likeliest tokens (of all, for 0). A temperature of 0 takes the likeliest."""
    if not temperature:
        return int(logits.argmax())
    best, ids = logits.topk(min(top_k or len(logits), len(logits)))
    return int(ids[torch.multinomial(((best - best[0]) / temperature).softmax(dim=0), 1, generator=random)])
