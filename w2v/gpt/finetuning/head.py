"""The decoder with a task's linear layer on top, and the fine-tuning objective (section 3.2 of the paper)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from w2v.gpt.finetuning.transformations import Ids
from w2v.gpt.model.decoder import INIT_STD, Decoder
from w2v.gpt.model.packing import Batch


class TaskNetwork(nn.Module):
    """P(y|x) = softmax(h·Wy), where h is the last block's state at the extract token."""

    def __init__(self, decoder: Decoder, task: str, outputs: int) -> None:
        super().__init__()
        self.decoder, self.task = decoder, task
        self.dropout = nn.Dropout(0.0)
        self.w_y = nn.Linear(decoder.config.width, outputs)
        nn.init.normal_(self.w_y.weight, std=INIT_STD)
        nn.init.zeros_(self.w_y.bias)

    def forward(self, examples: list[list[Ids]]) -> Tensor:
        """Logits, (examples, classes or answers); a single column stands for a sigmoid."""
        batch = self._pack(examples)
        return self._logits(self.decoder(batch, batch.ends()), examples)

    def loss(self, examples: list[list[Ids]], targets: Tensor, lm_weight: float, whole: list[list[Ids]]) -> Tensor:
        """The share of `examples` in -L3 = -(L2 + λ·L1) of the `whole` batch.

        L2 is a mean over the batch's examples, and L1 a mean over its predicted tokens.
        """
        if not lm_weight:
            return self._task_loss(self(examples), targets) / len(whole)
        batch = self._pack(examples)
        h = self.decoder(batch)
        l2 = self._task_loss(self._logits(h[batch.ends()], examples), targets) / len(whole)
        before, following, counts = batch.steps()
        l1 = (self.decoder.next_token_losses(h.index_select(0, before), following) * counts).sum()
        return l2 + lm_weight * l1 / sum(len(sequence) - 1 for example in whole for sequence in example)

    def _pack(self, examples: list[list[Ids]]) -> Batch:
        return Batch.pack([sequence for example in examples for sequence in example]).to(self.decoder.device)

    def _logits(self, h: Tensor, examples: list[list[Ids]]) -> Tensor:
        if self.task == "similarity":
            h = h[0::2] + h[1::2]
        with torch.autocast(h.device.type, enabled=False):  # 16 bits are too coarse for a score
            logits = self.w_y(self.dropout(h.float()))
        if self.task == "choice":
            scores = logits[:, 0].split([len(example) for example in examples])
            return nn.utils.rnn.pad_sequence(list(scores), batch_first=True, padding_value=-torch.inf)
        return logits

    @staticmethod
    def _task_loss(logits: Tensor, targets: Tensor) -> Tensor:
        if logits.shape[1] == 1:
            return F.binary_cross_entropy_with_logits(logits[:, 0], targets.float(), reduction="sum")
        return F.cross_entropy(logits, targets.long(), reduction="sum")


def size(example: list[Ids]) -> int:
    """How many cells the example takes in a batch's grid."""
    return len(example) * max(map(len, example))
