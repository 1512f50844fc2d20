"""Where the network runs, and in what precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from w2v.errors import W2VError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    found = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    found += [
        kind for kind, backend in {"cuda": torch.cuda, "mps": torch.backends.mps}.items() if backend.is_available()
    ]
    if name not in found:
        raise W2VError(f"PyTorch finds no device {name!r} here. Use one of: auto, {', '.join(found)}.")
    return torch.device(name)


def half_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type for mixed precision, if any. Cards before Ampere only emulate bfloat16, slowly."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def cpu_has_bfloat16() -> bool:
    """In hardware. An older PyTorch cannot tell."""
    return hasattr(torch.cpu, "get_capabilities") and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def mixed_precision(device: torch.device, *, tuning_width: int = 0) -> Iterator[None]:
    """For a pass through the network. On a CPU, only the fine-tuning of a wide one gains enough from 16 bits."""
    with ExitStack() as stack, within_memory():
        if dtype := half_type(device):
            stack.enter_context(torch.autocast(device.type, dtype))
            # Not cuDNN's attention, which plans anew for each shape of batch.
            stack.enter_context(
                sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
            )
        elif device.type == "cpu" and tuning_width >= 512 and cpu_has_bfloat16():
            stack.enter_context(torch.autocast("cpu", torch.bfloat16))
        yield


@contextmanager
def within_memory() -> Iterator[None]:
    """Only CUDA has an error of its own for this."""
    try:
        yield
    except RuntimeError as error:
        if "can't allocate memory" in str(error):
            raise W2VError("Memory ran out. Lower `batch_size=` or `max_length=`, or use a smaller model.") from error
        if isinstance(error, torch.cuda.OutOfMemoryError) or "out of memory" in str(error):
            raise W2VError('The GPU ran out of memory. Lower `batch_size=`, or use `device="cpu"`.') from error
        raise


def tokens_at_once(device: torch.device) -> int:
    """A larger batch goes through the network in pieces, so that memory does not follow the batch size."""
    return 4096 if device.type == "cuda" else 2048


@contextmanager
def running(device: torch.device, *, seed: int, threads: int | None) -> Iterator[None]:
    """Seed PyTorch and set its threads, and give the caller's own back afterwards."""
    before = torch.get_num_threads()
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        torch.set_num_threads(threads or before)
        try:
            with within_memory():
                yield
        finally:
            torch.set_num_threads(before)
