"""Find the cores and memory that this process may really use, also in a container."""

import ctypes
import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from w2v.errors import W2VError

CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Return how many cores this process may use, given its affinity and the quotas of all its control groups."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for folder in _groups("cpu"):
        with suppress(ValueError):  # no quota
            quota, period = map(
                int, _read_words(folder, "cpu.max") or _read_words(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us")
            )
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def usable_memory() -> int:
    """Return how many more bytes this process may use, given its control groups and its limit on address space."""
    limits, used = [psutil.virtual_memory().available], psutil.Process().memory_info()
    for folder in _groups("memory"):
        limit = _read_words(folder, "memory.max") or _read_words(folder, "memory.limit_in_bytes")
        limits += [int(word) - used.rss for word in limit if word.isdigit()]
    return max(int(min(*limits, _free_address_space())), 0)


def require_address_space(size: int) -> None:
    """Raise if `ulimit -v` leaves under `size` bytes. A library would then fail to load, or abort the process."""
    if (free := _free_address_space()) < size:
        raise W2VError(
            f"Memory is short: the limit on this process leaves {max(free, 0) / 1e6:,.0f} MB of address space. "
            "Raise that limit, which ulimit -v shows, to a gigabyte or more."
        )


def spare_address_space() -> None:
    """Under a tight `ulimit -v`, stop glibc from reserving 64 MB for each thread. Call this before any starts."""
    require_address_space(64 << 20)  # with less, any import may fail, and each does so in its own way
    if _free_address_space() < 1 << 30:
        with suppress(OSError, AttributeError):
            ctypes.CDLL(None).mallopt(-8, 1)  # M_ARENA_MAX


def _free_address_space() -> float:
    process = psutil.Process()
    limit = process.rlimit(psutil.RLIMIT_AS)[0] if hasattr(psutil, "RLIMIT_AS") else 0
    return limit - process.memory_info().vms if limit > 0 else math.inf


def require_memory(words: int, dim: int, *, matrices: int, more: int = 0) -> None:
    """Raise if so many float32 matrices of words × dim, and `more` bytes besides, would not fit in memory."""
    needed, free = 4 * words * (dim + 15) * matrices + more, usable_memory()
    if needed > free:
        raise W2VError(
            f"A model of {words:,} words and {dim:,} dimensions needs {needed / 1e9:,.1f} GB of memory, and "
            f"{free / 1e9:,.1f} GB is free. "
            f"Raise `min_count=` or lower `dim=`, or set `max_vocab=`."
        )


def release_freed_memory() -> None:
    """Give freed memory back to the system.

    After a large corpus is read, glibc keeps hundreds of MB for its threads.
    """
    if sys.platform == "linux":
        with suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)


def _groups(controller: str) -> Iterator[Path]:
    """Yield the folders of this process's control groups and of all their parents, for cgroups v1 and v2."""
    for line in _read_words(Path("/proc/self"), "cgroup") or ["0::/"]:
        _, _, rest = line.partition(":")
        controllers, _, path = rest.partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            yield from (CGROUPS / controllers / folder for folder in (group, *group.parents))


def _read_words(folder: Path, *names: str) -> list[str]:
    try:
        return [word for name in names for word in (folder / name).read_text().split()]
    except OSError:
        return []
