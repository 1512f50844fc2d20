"""Sequences of unequal length, laid out so that the decoder spends nothing on padding."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor


@dataclass
class Batch:
    """S sequences of at most L tokens, as a flat list of N tokens.

    Only attention needs the sequences side by side, and `grid` shows it where they are. No position
    sees a later one, so sequences that begin alike, such as the answers to one question, have the
    same states there: a shared beginning is listed once.
    """

    tokens: Tensor  # (N,) ids
    positions: Tensor  # (N,) each token's place in its sequence
    grid: Tensor  # (S, L) indices into the list; 0 after a sequence's end, where nothing looks
    cells: Tensor  # (N,) where each token first stands in the flattened grid
    lengths: Tensor  # (S,)

    @classmethod
    def pack(cls, sequences: Sequence[Sequence[int]]) -> "Batch":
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
    def of_rows(cls, rows: Tensor, *, start: int = 0) -> "Batch":
        """Sequences of one length, (S, L), whose first tokens stand at position `start`."""
        count, length = rows.shape
        cells = torch.arange(count * length)
        return cls(
            rows.flatten(), start + cells % length, cells.view(count, length), cells, torch.full([count], length)
        )

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(getattr(self, field.name).to(device) for field in fields(self)))

    def ends(self) -> Tensor:
        """The index of each sequence's last token, (S,)."""
        return self.grid.gather(1, self.lengths[:, None] - 1)[:, 0]

    def steps(self) -> tuple[Tensor, Tensor, Tensor]:
        """Every step from a token to the next: its index, the next one's id, and how many sequences take it."""
        inside = torch.arange(1, self.grid.shape[1], device=self.grid.device) < self.lengths[:, None]
        after, counts = self.grid[:, 1:][inside].unique(return_counts=True)
        return self.grid.flatten()[self.cells[after] - 1], self.tokens[after], counts


def pieces(sizes: Sequence[int], limit: int) -> Iterator[list[int]]:
    """Group the indices of `sizes`, like with like, so that a group padded to its largest stays within `limit`."""
    piece: list[int] = []
    for index in sorted(range(len(sizes)), key=sizes.__getitem__):
        if piece and (len(piece) + 1) * sizes[index] > limit:
            yield piece
            piece = []
        piece.append(index)
    if piece:
        yield piece
