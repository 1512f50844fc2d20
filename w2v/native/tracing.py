"""Compile what a function writes with `code.py`, for this processor.

That takes a tenth of numba's time, or less. So it needs no cache on disk, and the code can be
written for the sizes of one run.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import cache, wraps
from typing import Any

import numpy as np
from llvmlite import binding, ir

from w2v.native.code import F32, I64, Array, Code, Value


def traced(write: Callable[..., Value | None]) -> Callable[..., int]:
    """Make `write(code, *arguments)` a function of the arguments, which releases the GIL and returns an int.

    They may be arrays, numbers, bools and named tuples of those. Bools and arrays' numbers of columns are constants:
    the function is compiled anew when they change.
    """
    compiled: dict[tuple[Any, ...], tuple[Any, Any]] = {}
    compiling = threading.Lock()

    @wraps(write)
    def call(*arguments: Any) -> int:
        leaves = list(_leaves(arguments))
        key = tuple(_constant_part(leaf) for leaf in leaves)
        values = [value for leaf in leaves for value in _as_c(leaf)]
        with compiling if key not in compiled else nullcontext():
            if key not in compiled:
                engine = _compile(_module(write, arguments, values))
                function = ctypes.CFUNCTYPE(ctypes.c_int64, *map(type, values))(engine.get_function_address("main"))
                compiled[key] = function, engine  # the engine owns the code
        return int(compiled[key][0](*values))

    return call


def has_feature(name: str) -> bool:
    return f"+{name}" in _processor()[1].split(",")


def _leaves(argument: Any) -> Iterator[Any]:
    if isinstance(argument, tuple):
        for part in argument:
            yield from _leaves(part)
    else:
        yield argument


def _constant_part(leaf: Any) -> Any:
    if isinstance(leaf, np.ndarray):
        return leaf.dtype, leaf.shape[1:]
    return leaf if isinstance(leaf, bool) else type(_as_c(leaf)[0])


def _as_c(leaf: Any) -> list[Any]:
    if isinstance(leaf, np.ndarray):
        if not leaf.flags.c_contiguous:
            raise TypeError("Traced code takes arrays in C order.")
        return [ctypes.c_void_p(leaf.ctypes.data), ctypes.c_int64(len(leaf))]
    return [] if isinstance(leaf, bool) else [ctypes.c_float(leaf) if isinstance(leaf, float) else ctypes.c_int64(leaf)]


def _module(write: Callable[..., Value | None], arguments: tuple[Any, ...], values: list[Any]) -> Any:
    kinds = {ctypes.c_void_p: F32.as_pointer(), ctypes.c_int64: I64, ctypes.c_float: F32}
    function = ir.Function(ir.Module(), ir.FunctionType(I64, [kinds[type(value)] for value in values]), "main")
    function.attributes.add("nounwind")
    b, parameters = ir.IRBuilder(function.append_basic_block()), iter(function.args)
    b.branch(body := function.append_basic_block())  # the first block is kept for variables
    b.position_at_end(body)

    def stand_in(argument: Any) -> Any:
        if isinstance(argument, tuple):
            return type(argument)(*map(stand_in, argument))
        if isinstance(argument, np.ndarray):
            element = F32 if argument.dtype == np.float32 else ir.IntType(8 * argument.itemsize)
            data, columns = b.bitcast(next(parameters), element.as_pointer()), (*argument.shape, 1)[1]
            return Array(b, data, Value(b, next(parameters)), columns, signed=argument.dtype.kind == "i")
        return argument if isinstance(argument, bool) else Value(b, next(parameters))

    result = write(Code(b), *map(stand_in, arguments))
    b.ret(I64(0) if result is None else result.ir)
    return function.module


def _compile(code: Any) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(*_processor(), opt=2, jit=True)
    module = binding.parse_assembly(str(code), binding.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    tuning = binding.create_pipeline_tuning_options(speed_level=1)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.loop_interleaving = False
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine


@cache
def _processor() -> tuple[str, str]:
    """Its name and features, unless numba has been told to compile for another."""
    if name := os.environ.get("NUMBA_CPU_NAME"):
        return name, os.environ.get("NUMBA_CPU_FEATURES", "")
    try:
        return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on this system, and goes by the name
        return binding.get_host_cpu_name(), ""
