"""Where the network runs, and in what precision."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from w2v.errors import W2VError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    found = ["cpu", *(f"cuda:{number}" for number in range(torch.cuda.device_count()))]
    found += ["cuda"] * torch.cuda.is_available() + ["mps"] * torch.backends.mps.is_available()
    if name not in found:
        raise W2VError(f"PyTorch finds no device {name!r} here. Use one of: auto, {', '.join(found)}.")
    return torch.device(name)


def half_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type for mixed precision, if any. Cards before Ampere only emulate bfloat16, slowly."""
    if device.type != "cuda":
        return None
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16


def mixed_precision(device: torch.device) -> AbstractContextManager:
    dtype = half_type(device)
    return torch.autocast(device.type, dtype) if dtype else nullcontext()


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
            yield
        except torch.cuda.OutOfMemoryError as error:
            raise W2VError("The GPU ran out of memory. Lower --batch-size, or use --device cpu.") from error
        finally:
            torch.set_num_threads(before)
