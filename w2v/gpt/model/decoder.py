"""The Transformer decoder of Radford et al. 2018, section 3.1, and GPT-2's variant of it."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from w2v.gpt.model.config import Config
from w2v.gpt.model.packing import Batch

INIT_STD = 0.02

Past = list[Tensor]  # one block's keys and values so far, while text is generated


class Block(nn.Module):
    """Masked self-attention, then a feed-forward layer, each with a residual sum and a layer norm."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.heads, self.norm_first = config.heads, config.norm_first
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.merge = nn.Linear(config.width, config.width)
        self.norm_1 = nn.LayerNorm(config.width, config.epsilon)
        self.expand = nn.Linear(config.width, config.inner or 4 * config.width)
        self.shrink = nn.Linear(config.inner or 4 * config.width, config.width)
        self.norm_2 = nn.LayerNorm(config.width, config.epsilon)
        self.dropout = nn.Dropout(0.0)

    def forward(self, h: Tensor, batch: Batch, wanted: Tensor | slice, past: Past | None) -> Tensor:
        if self.norm_first:
            h = h[wanted] + self.attend(self.norm_1(h), batch, wanted, past)
            return h + self.feed_forward(self.norm_2(h))
        h = self.norm_1(h[wanted] + self.attend(h, batch, wanted, past))
        return self.norm_2(h + self.feed_forward(h))

    def attend(self, h: Tensor, batch: Batch, wanted: Tensor | slice, past: Past | None) -> Tensor:
        qkv = self.qkv(h).index_select(0, batch.grid.flatten())
        q, k, v = (
            x.transpose(1, 2) for x in qkv.view(*batch.grid.shape, 3, self.heads, -1).unbind(2)
        )  # (S, heads, L, d)
        causal = not past  # with a past, the one new token comes last and may see everything
        if past:
            k, v = torch.cat([past[0], k], dim=2), torch.cat([past[1], v], dim=2)
        if past is not None:
            past[:] = k, v
        rate = self.dropout.p if self.training else 0.0
        mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=rate, is_causal=causal)
        mixed = mixed.transpose(1, 2).reshape(-1, h.shape[1]).index_select(0, batch.cells[wanted])
        return self.dropout(self.merge(mixed))

    def feed_forward(self, h: Tensor) -> Tensor:
        return self.dropout(self.shrink(F.gelu(self.expand(h), approximate="tanh")))


class Decoder(nn.Module):
    """h0 = U·We + Wp;  h_l = block(h_{l-1});  P(u) = softmax(h_n·Weᵀ)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.config = config
        self.w_e = nn.Parameter(torch.empty(config.vocab_size, config.width))
        self.w_p = nn.Parameter(torch.empty(config.positions, config.width))
        self.blocks = nn.ModuleList(Block(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width, config.epsilon) if config.norm_first else nn.Identity()
        self.dropout = nn.Dropout(0.0)
        for name, weights in self.named_parameters():
            if weights.ndim == 2:
                nn.init.normal_(weights, std=INIT_STD)
            elif name.endswith("bias"):
                nn.init.zeros_(weights)

    def forward(self, batch: Batch, wanted: Tensor | None = None, pasts: list[Past] | None = None) -> Tensor:
        """h_n for every token, (N, width), or only for those `wanted`, which spares most of the last block."""
        h = self.dropout(F.embedding(batch.tokens, self.w_e) + F.embedding(batch.positions, self.w_p))
        for number, block in enumerate(self.blocks, 1):
            rows = wanted if wanted is not None and number == len(self.blocks) else slice(None)
            h = block(h, batch, rows, pasts[number - 1] if pasts else None)
        return self.norm(h)

    def logits(self, h: Tensor) -> Tensor:
        """In float32 whatever the rest is: GPT-2's logits lie near -100, where bfloat16 has steps of 0.5."""
        with torch.autocast(h.device.type, enabled=False):
            return F.linear(h.to(self.w_e.dtype), self.w_e)

    def next_token_losses(self, h: Tensor, following: Tensor) -> Tensor:
        """The terms of -L1: -log P(the token that follows) for each state."""
        return F.cross_entropy(self.logits(h), following, reduction="none")

    def add_tokens(self, count: int) -> None:
        """Give We `count` more rows, close to its mean.

        A trained model's logits may all be far below zero, so rows near zero would take all of the probability.
        A mean row's logit is the mean logit.
        """
        old = self.w_e.detach()
        rows = old.mean(dim=0) + INIT_STD / 20 * torch.randn(count, self.config.width).to(old)
        self.w_e = nn.Parameter(torch.cat([old, rows]))
        self.config = replace(self.config, vocab_size=len(self.w_e))

    @property
    def device(self) -> torch.device:
        return self.w_e.device


def set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
