"""This module runs the network on a device: it chooses the device and the precision, and takes optimiser steps."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from w2v.errors import W2VError

WEIGHT_DECAY = 0.01  # on matrices, not on biases or gains
MAX_NORM = 1.0


def choose_device(name: str) -> torch.device:
    """Return the named device, or for "auto" a GPU if there is one. Raise if the device does not exist."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    found = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    if torch.cuda.is_available():
        found.append("cuda")
    if torch.backends.mps.is_available():
        found.append("mps")
    if name not in found:
        raise W2VError(f"PyTorch finds no device {name!r} here. Use one of: auto, {', '.join(found)}.")
    return torch.device(name)


def half_type(device: torch.device) -> torch.dtype | None:
    """Return the 16-bit type for mixed precision, if any. Cards before Ampere only emulate bfloat16, slowly."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def cpu_has_bfloat16() -> bool:
    """Return whether the CPU has bfloat16 instructions. An older PyTorch cannot tell, which counts as no."""
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def mixed_precision(device: torch.device, *, tuning_width: int = 0) -> Iterator[None]:
    """Run a forward pass in 16 bits where that is faster.

    A CPU gains only when it fine-tunes a wide network, so fine-tuning gives the network's width as `tuning_width`.
    """
    with ExitStack() as stack, explaining_memory_errors():
        if dtype := half_type(device):
            stack.enter_context(torch.autocast(device.type, dtype))
            # cuDNN's attention is left out, because it makes a new plan for each shape of batch.
            stack.enter_context(
                sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
            )
        elif device.type == "cpu" and tuning_width >= 512 and cpu_has_bfloat16():
            stack.enter_context(torch.autocast("cpu", torch.bfloat16))
        yield


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    """Turn PyTorch's out-of-memory errors into a `W2VError` that names the fix."""
    try:
        yield
    except RuntimeError as error:
        # PyTorch has an exception type only for CUDA. On a CPU and on MPS, its message is the only sign.
        if "can't allocate memory" in str(error):
            raise W2VError("Memory ran out. Lower `batch_size=` or `max_length=`, or use a smaller model.") from error
        if isinstance(error, torch.cuda.OutOfMemoryError) or "out of memory" in str(error):
            raise W2VError('The GPU ran out of memory. Lower `batch_size=`, or use `device="cpu"`.') from error
        raise


def micro_batch_tokens(device: torch.device) -> int:
    """Return the most tokens for one forward pass. A larger batch is split, which bounds the memory used."""
    return 4096 if device.type == "cuda" else 2048


@contextmanager
def seeded_run(device: torch.device, *, seed: int, threads: int | None) -> Iterator[None]:
    """Seed PyTorch and set its number of threads, and restore the caller's own afterwards."""
    before = torch.get_num_threads()
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        torch.set_num_threads(threads or before)
        try:
            with explaining_memory_errors():
                yield
        finally:
            torch.set_num_threads(before)


class Optimizer:
    """Both stages update the weights by Adam, with decoupled weight decay and a clipped gradient."""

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
        """Add the gradient of `loss` to that of the coming step, and return the loss. Raise if it is not finite."""
        self.scaler.scale(loss).backward()
        value = loss.item()
        if not math.isfinite(value):
            raise W2VError("Training diverged: the loss is no longer a number. Try a lower `lr=`.")
        return value

    def step(self, lr: float) -> None:
        """Clip and apply the accumulated gradient, and then clear it."""
        for group in self.adam.param_groups:
            group["lr"] = lr
        self.scaler.unscale_(self.adam)
        nn.utils.clip_grad_norm_(self.weights, MAX_NORM)
        self.scaler.step(self.adam)
        self.scaler.update()
        self.adam.zero_grad()

    def state(self) -> dict[str, Tensor]:
        """Return Adam's moments as named tensors, which can be saved without pickle."""
        moments = self.adam.state_dict()["state"]
        return {f"{number}.{name}": value for number, named in moments.items() for name, value in named.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        """Load the moments that `state` returned."""
        moments: dict[int, dict[str, Tensor]] = {}
        for key, value in state.items():
            number, name = key.split(".")
            moments.setdefault(int(number), {})[name] = value
        self.adam.load_state_dict({**self.adam.state_dict(), "state": moments})
