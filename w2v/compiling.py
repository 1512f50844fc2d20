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

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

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


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    """For intrinsics: a pointer to an element of a C-ordered array, counted as if it were flat."""
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def emit_prefetch(builder: Any, pointer: Any, for_writing: bool = False) -> None:
    byte, i32 = ir.IntType(8).as_pointer(), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [byte, i32, i32, i32])
    function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(function, [builder.bitcast(pointer, byte), i32(int(for_writing)), i32(3), i32(1)])


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array.flat[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit_prefetch(builder, address(context, builder, array, *args))

    return types.void(array, types.int64), emit


@intrinsic
def eight_bytes(_: Any, array: Any, index: Any) -> Any:
    """The bytes from `array[index]` on, as a little-endian number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = address(context, builder, array, *args)
        return builder.load(builder.bitcast(pointer, ir.IntType(64).as_pointer()), align=1)

    return types.uint64(array, types.int64), emit
