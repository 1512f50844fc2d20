"""A pre-trained model, w2v's own or a published one: it continues text."""

import os
import re
import secrets
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from w2v.errors import W2VError, warn
from w2v.gpt.model import bpe, folder, published
from w2v.gpt.model.config import Config
from w2v.gpt.model.decoder import Decoder, Past
from w2v.gpt.model.devices import mixed_precision
from w2v.gpt.model.packing import Batch
from w2v.gpt.settings import Sampling


class LanguageModel:
    """What `pretrain` returns, and `load` for its folder or a published one. `report` tells how training went."""

    def __init__(self, decoder: Decoder, tokenizer: Tokenizer, report: dict[str, Any]) -> None:
        self._decoder, self._tokenizer = decoder.eval(), tokenizer
        self.report = report

    def __repr__(self) -> str:
        return f"<LanguageModel: {self._decoder.config.layers} blocks of width {self._decoder.config.width}>"

    @torch.no_grad()
    def generate(
        self, prompt: str = "", *, tokens: int = 100, temperature: float = 0.8, top_k: int = 40, seed: int | None = None
    ) -> str:
        """The prompt and up to `tokens` more, each drawn from the `top_k` likeliest (0: from all).

        Args:
            prompt: The text to continue.
            tokens: How many tokens to add.
            temperature: Higher is more varied; 0 always takes the likeliest token.
            top_k: Draw from this many likeliest tokens; 0 draws from all.
            seed: Makes the sample repeatable.
        """
        options = Sampling.among(locals())
        decoder, positions = self._decoder, self._decoder.config.positions
        random = torch.Generator().manual_seed(secrets.randbits(63) if options.seed is None else options.seed)
        ends = [end for end in decoder.config.ends if 0 <= end < decoder.config.vocab_size]
        ends = ends or [end for end in [self._tokenizer.token_to_id("<|endoftext|>")] if end is not None]
        ids = bpe.encode(self._tokenizer, [prompt])[0] or ends[:1] or bpe.opening(self._tokenizer)
        if len(ids) > positions:
            warn(f"The prompt has {len(ids):,} tokens, and the model sees only the last {positions}.")
        given, unseen, seen = len(ids), ids[-positions:], 0
        pasts: list[Past] = [[] for _ in decoder.blocks]
        while len(ids) < given + options.tokens:
            if seen + len(unseen) > positions:  # out of positions: start again from the latest half
                unseen, seen, pasts = ids[-positions // 2 :], 0, [[] for _ in decoder.blocks]
            batch = Batch.of_rows(torch.tensor([unseen]), start=seen).to(decoder.device)
            with mixed_precision(decoder.device):
                logits = decoder.logits(decoder(batch, batch.ends(), pasts))[0, : self._tokenizer.get_vocab_size()]
            token = _draw(logits.cpu().double(), options.temperature, options.top_k, random)
            if token in ends:
                break
            ids.append(token)
            unseen, seen = [token], seen + len(unseen)
        return bpe.continuation(self._tokenizer, prompt, ids[given:])


def _draw(logits: Tensor, temperature: float, top_k: int, random: torch.Generator) -> int:
    if not temperature:
        return int(logits.argmax())
    best, ids = logits.topk(min(top_k or len(logits), len(logits)))
    return int(ids[torch.multinomial(((best - best[0]) / temperature).softmax(dim=0), 1, generator=random)])


def locate(model: str | os.PathLike[str]) -> Path:
    """A model's folder. A string like owner/name that is no path here is looked up on the Hugging Face Hub."""
    path = Path(model).expanduser()
    on_hub = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model) and not path.parent.exists()
    if on_hub:
        return published.download(str(model))
    if not path.exists():
        unfinished = folder.checkpoint_of(path)
        if unfinished.is_dir():
            raise W2VError(f"{model} was not finished. Finish its training, or use what there is: {unfinished}")
        raise W2VError(
            f"There is no folder {model}. Give one made by w2v gpt, or a GPT-1 or GPT-2 checkpoint: "
            "its folder, or its full name on the Hugging Face Hub, such as openai-community/openai-gpt."
        )
    return path


def is_published(path: Path) -> bool:
    return (path / "config.json").exists() and not (path / folder.RECORD).exists()


def read_pretrained(path: Path, name: str) -> tuple[Decoder, Tokenizer]:
    if is_published(path):
        decoder = published.read_decoder(path, name)
    else:
        record = folder.read_record(path)
        if record["kind"] != folder.PRETRAINED:
            raise W2VError(f"{name} is already fine-tuned for a task. Give the pre-trained model that it came from.")
        with folder.reading(path):
            with torch.device("meta"):
                decoder = Decoder(folder.build(Config, record["config"]))
            decoder.load_state_dict(folder.read_weights(path / folder.WEIGHTS), assign=True)
    tokenizer = bpe.read(path)
    if tokenizer.get_vocab_size() > decoder.config.vocab_size:
        raise W2VError(f"The tokenizer of {name} has more tokens than its weights. Use the one they were trained with.")
    return decoder, tokenizer
