"""Compile kernels with numba, and keep them in its cache, safely."""

import re
import sys
import threading
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile

from w2v.threads import starting_threads

# Kernels allocate nothing and raise nothing, so they need no reference counts and no checks.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_OPTIONS["fastmath"] = {"reassoc", "contract", "nsz"}  # lets sums be vectorised; NaN and infinity still count


def kernel(function: Callable[..., Any]) -> Any:
    """A compiled function that Python calls. It releases the GIL."""
    # numba notices edits to a kernel's own file only, so the cache is named after the files that it draws on.
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename)):08x}"
    compiled = njit(**_OPTIONS)(function)
    with suppress(RuntimeError, AttributeError):  # no writable folder: compile on each run
        compiled._cache = _ForgivingCache(function)
    compiled.compile = partial(_off_the_main_thread, compiled.compile)
    return compiled


def helper(function: Callable[..., Any]) -> Any:
    """A compiled function that only kernels call."""
    return njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


def _off_the_main_thread(work: Callable[..., Any], *args: Any) -> Any:
    """Inside the compiler, Ctrl-C is late or lost. A thread that only waits for it hears at once."""
    if threading.current_thread() is not threading.main_thread():  # as when one kernel's compiler meets another
        return work(*args)
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(work(*args))
        except BaseException as error:
            result.set_exception(error)

    with starting_threads():
        threading.Thread(target=run, daemon=True).start()
    return result.result()


class _ForgivingCache(FunctionCache):
    """A full disk or a damaged cache file costs a compilation, not the run."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.__class__ = _CheckedFile

    def load_overload(self, *args: Any) -> Any:
        # The public method first loads all that numba needs to compile, SciPy too: half a second for nothing.
        load: Any = getattr(self, "_load_overload", super().load_overload)
        try:
            return load(*args)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, *args: Any) -> None:
        with suppress(Exception):
            super().save_overload(*args)


class _CheckedFile(IndexDataCacheFile):
    """Damaged machine code would crash the process. So a checksum follows it, where numba's reader does not look."""

    def _dump(self, entry: Any) -> bytes:
        data = super()._dump(entry)
        return data + zlib.crc32(data).to_bytes(4)

    def _load_data(self, name: str) -> Any:
        data = Path(self._data_path(name)).read_bytes()
        return super()._load_data(name) if zlib.crc32(data[:-4]).to_bytes(4) == data[-4:] else None


def _checksum(file: Path) -> int:
    """Of this file, and of every file of the package that it imports, however indirectly."""
    seen, waiting = {file}, [file]
    while waiting:
        new = _source(waiting.pop())[1] - seen
        seen |= new
        waiting += new
    return zlib.crc32(repr(sorted(_source(path)[0] for path in seen)).encode())


@cache
def _source(file: Path) -> tuple[int, frozenset[Path]]:
    text = file.read_text("utf-8")
    imported = (sys.modules.get(name) for name in re.findall(r"^from (w2v\S*) import", text, re.MULTILINE))
    return zlib.crc32(text.encode()), frozenset(
        Path(module.__file__) for module in imported if module and module.__file__
    )
