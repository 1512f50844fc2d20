"""This module defines the Transformer decoder of Radford et al. 2018, section 3.1, and GPT-2's variant of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from w2v.gpt.settings import DecoderConfig

INIT_STD = 0.02

KeyValueCache = list[Tensor]  # one block's keys and values so far, while text is generated


@dataclass
class PackedBatch:
    """A packed batch holds S sequences of at most L tokens as one flat list of N tokens, with no padding.

    Only attention needs the sequences side by side, and `grid` gives it that layout. No position sees a later one, so
    sequences with a common prefix, such as the answers to one question, have the same states there. A common prefix is
    therefore listed once.
    """

    tokens: Tensor  # (N,) ids
    positions: Tensor  # (N,) each token's position in its sequence
    grid: Tensor  # (S, L) indices into the list; 0 after a sequence's end, where no token attends
    cells: Tensor  # (N,) where each token first appears in the flattened grid
    lengths: Tensor  # (S,)

    @classmethod
    def pack(cls, sequences: Sequence[Sequence[int]]) -> "PackedBatch":
        """Pack sequences of any lengths, listing each common prefix once."""
        longest = max(map(len, sequences))
        listed: dict[tuple[int, int], int] = {}  # (index of the token before, id) -> index
        grid: list[list[int]] = []
        cells: list[int] = []
        for number, sequence in enumerate(sequences):
            row, index = [0] * longest, -1
            for position, token in enumerate(sequence):
                index = row[position] = listed.setdefault((index, token), len(listed))
                if index == len(cells):
                    cells.append(number * longest + position)
            grid.append(row)
        return cls(
            tokens=torch.tensor([token for _, token in listed]),
            positions=torch.tensor(cells) % longest,
            grid=torch.tensor(grid),
            cells=torch.tensor(cells),
            lengths=torch.tensor([len(sequence) for sequence in sequences]),
        )

    @classmethod
    def of_rows(cls, rows: Tensor, *, start: int = 0) -> "PackedBatch":
        """Pack sequences of equal length, (S, L), whose first tokens are at position `start`."""
        count, length = rows.shape
        cells = torch.arange(count * length)
        return cls(
            rows.flatten(), start + cells % length, cells.view(count, length), cells, torch.full([count], length)
        )

    def to(self, device: torch.device) -> "PackedBatch":
        return PackedBatch(*(getattr(self, field.name).to(device) for field in fields(self)))

    def ends(self) -> Tensor:
        """Return the index of each sequence's last token, (S,)."""
        return self.grid.gather(1, self.lengths[:, None] - 1)[:, 0]

    def transitions(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the index of each token that has a next one, that one's id, and how many sequences have the pair."""
        inside = torch.arange(1, self.grid.shape[1], device=self.grid.device) < self.lengths[:, None]
        after, counts = self.grid[:, 1:][inside].unique(return_counts=True)
        return self.grid.flatten()[self.cells[after] - 1], self.tokens[after], counts


class Block(nn.Module):
    """A block applies masked self-attention and a feed-forward layer, each with a residual sum and a layer norm."""

    def __init__(self, config: DecoderConfig) -> None:
        super().__init__()
        self.heads, self.norm_first = config.heads, config.norm_first
        self.qkv = nn.Linear(config.width, 3 * config.width)
        self.merge = nn.Linear(config.width, config.width)
        self.norm_1 = nn.LayerNorm(config.width, config.epsilon)
        self.expand = nn.Linear(config.width, config.inner or 4 * config.width)
        self.shrink = nn.Linear(config.inner or 4 * config.width, config.width)
        self.norm_2 = nn.LayerNorm(config.width, config.epsilon)
        self.dropout = nn.Dropout(0.0)

    def forward(self, h: Tensor, batch: PackedBatch, wanted: Tensor | slice, cache: KeyValueCache | None) -> Tensor:
        if self.norm_first:
            h = h[wanted] + self.attend(self.norm_1(h), batch, wanted, cache)
            return h + self.feed_forward(self.norm_2(h))
        h = self.norm_1(h[wanted] + self.attend(h, batch, wanted, cache))
        return self.norm_2(h + self.feed_forward(h))

    def attend(self, h: Tensor, batch: PackedBatch, wanted: Tensor | slice, cache: KeyValueCache | None) -> Tensor:
        """Return the attention output of the `wanted` tokens, and add all keys and values to the `cache`, if any."""
        qkv = self.qkv(h).index_select(0, batch.grid.flatten())
        qkv = qkv.view(*batch.grid.shape, 3, self.heads, -1)
        q, k, v = (x.transpose(1, 2) for x in qkv.unbind(2))  # each (S, heads, L, width / heads)
        causal = not cache  # with a cache, the one new token comes last and may see everything
        if cache:
            k, v = torch.cat([cache[0], k], dim=2), torch.cat([cache[1], v], dim=2)
        if cache is not None:
            cache[:] = k, v
        rate = self.dropout.p if self.training else 0.0
        mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=rate, is_causal=causal)
        mixed = mixed.transpose(1, 2).reshape(-1, h.shape[1]).index_select(0, batch.cells[wanted])
        return self.dropout(self.merge(mixed))

    def feed_forward(self, h: Tensor) -> Tensor:
        return self.dropout(self.shrink(F.gelu(self.expand(h), approximate="tanh")))


class Decoder(nn.Module):
    """A decoder computes h0 = U·We + Wp, then h_l = block(h_{l-1}), then P(u) = softmax(h_n·Weᵀ)."""

    def __init__(self, config: DecoderConfig) -> None:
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

    def forward(
        self, batch: PackedBatch, wanted: Tensor | None = None, caches: list[KeyValueCache] | None = None
    ) -> Tensor:
        """Return h_n of every token, (N, width), or only of those `wanted`, which saves work in the last block."""
        h = self.dropout(F.embedding(batch.tokens, self.w_e) + F.embedding(batch.positions, self.w_p))
        for number, block in enumerate(self.blocks, 1):
            rows = wanted if wanted is not None and number == len(self.blocks) else slice(None)
            h = block(h, batch, rows, caches[number - 1] if caches else None)
        return self.norm(h)

    def logits(self, h: Tensor) -> Tensor:
        """Return the logits in float32, since GPT-2's lie near -100, where bfloat16 has steps of 0.5."""
        with torch.autocast(h.device.type, enabled=False):
            return F.linear(h.to(self.w_e.dtype), self.w_e)

    def next_token_losses(self, h: Tensor, following: Tensor) -> Tensor:
        """Return -log P(the following token) for each state. These are the terms of the paper's -L1."""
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


def micro_batches(sizes: Sequence[int], limit: int) -> Iterator[list[int]]:
    """Group the indices of similar `sizes`, so that a group padded to its largest size stays within `limit`."""
    group: list[int] = []
    for index in sorted(range(len(sizes)), key=sizes.__getitem__):
        if group and (len(group) + 1) * sizes[index] > limit:
            yield group
            group = []
        group.append(index)
    if group:
        yield group


def set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate


def copy_weights(network: nn.Module) -> dict[str, Tensor]:
    """Return a copy of the network's weights on the CPU, which further training leaves unchanged."""
    return {name: weights.to("cpu", copy=True) for name, weights in network.state_dict().items()}
