"""Compile kernels with numba, and keep them in its cache, safely."""

import sys
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Kernels allocate nothing and raise nothing, so they need no reference counts and no checks.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_OPTIONS["fastmath"] = {"reassoc", "contract", "nsz"}  # lets sums be vectorised; NaN and infinity still count


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls. It releases the GIL."""
    # numba notices edits to a kernel's own file only, so the cache is named after the files that it draws on.
    function.__qualname__ += f"_{_checksum(function):08x}"
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError, AttributeError):  # no writable folder: compile on each run
        compiled._cache = _ForgivingCache(function)
    compiled.compile = partial(_off_the_main_thread, compiled.compile)
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """A compiled function that only kernels call."""
    return njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """A large helper with one caller. It is compiled only there, rather than twice."""
    return njit(**_OPTIONS, inline="always")(function)


def _off_the_main_thread(work: Callable[..., Any], *args: Any) -> Any:
    """Inside the compiler, Ctrl-C is late or lost. A thread that only waits for it hears at once."""
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(work(*args))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return result.result()


class _ForgivingCache(FunctionCache):
    """A full disk or a damaged cache file costs a compilation, not the run."""

    def load_overload(self, *args: Any) -> Any:
        try:
            # The public method first loads all that numba needs to compile, SciPy too: half a second for nothing.
            return self._load_overload(*args)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *args: Any) -> None:
        with suppress(Exception):
            super().save_overload(*args)


def _checksum(function: Callable[..., Any]) -> int:
    homes = {
        getattr(value, "__module__", None) or getattr(value, "__name__", "") for value in function.__globals__.values()
    }
    files = sorted(str(sys.modules[home].__file__) for home in homes if home.startswith("w2v."))
    return zlib.crc32(b"".join(Path(file).read_bytes() for file in files))
