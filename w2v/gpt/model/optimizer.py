"""One update rule for both stages: Adam with decoupled weight decay and a clipped gradient."""

import math

import torch
from torch import Tensor, nn

from w2v.errors import W2VError
from w2v.gpt.model.devices import half_type

WEIGHT_DECAY = 0.01  # on matrices, not on biases or gains
MAX_NORM = 1.0


class Optimizer:
    def __init__(self, network: nn.Module, device: torch.device) -> None:
        self.weights = list(network.parameters())
        groups = [
            {"params": [w for w in self.weights if w.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [w for w in self.weights if w.ndim == 1], "weight_decay": 0.0},
        ]
        self.adam = torch.optim.AdamW(groups, fused=device.type != "mps")
        # Small gradients vanish in float16 unless the loss is scaled up first.
        self.scaler = torch.amp.GradScaler(device.type, enabled=half_type(device) == torch.float16)

    def backward(self, loss: Tensor) -> float:
        """Add the gradient of `loss` to that of the coming step."""
        self.scaler.scale(loss).backward()
        value = loss.item()
        if not math.isfinite(value):
            raise W2VError("Training diverged: the loss is no longer a number. Try a lower `lr=`.")
        return value

    def step(self, lr: float) -> None:
        for group in self.adam.param_groups:
            group["lr"] = lr
        self.scaler.unscale_(self.adam)
        nn.utils.clip_grad_norm_(self.weights, MAX_NORM)
        self.scaler.step(self.adam)
        self.scaler.update()
        self.adam.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """Adam's moments as plain named tensors, which need no pickle."""
        moments = self.adam.state_dict()["state"]
        return {f"{number}.{name}": value for number, named in moments.items() for name, value in named.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            number, name = key.split(".")
            moments.setdefault(int(number), {})[name] = value
        self.adam.load_state_dict({**self.adam.state_dict(), "state": moments})
