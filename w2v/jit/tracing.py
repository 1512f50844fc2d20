"""Compile what a function writes with `code.py`, for this processor.

That takes from a few hundredths of a second to half of one. So it needs no cache on disk, and the code can be written
for the sizes of one run.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from functools import cache, wraps
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from w2v.jit.code import F32, I64, Array, Code, Value
from w2v.support.machine import require_address_space
from w2v.support.threads import held_across_forks

_MOST_RESULTS = 4
_ROOM = 32 << 20  # bytes of address space. LLVM aborts the process if it runs out
_COMPILING = threading.RLock()
held_across_forks(_COMPILING)  # or a child could inherit a compiler that is in the middle of its work


class _Compiled(NamedTuple):
    function: Any
    results: int  # how many it gives
    engine: Any  # it owns the code


def traced(write: Callable[..., Any]) -> Callable[..., Any]:
    """Make `write(code, *arguments)` a function of the arguments, which releases the GIL.

    They may be numbers, bools, arrays of integers or float32, and named tuples of those. Bools and arrays' numbers of
    columns are constants: the function is compiled anew when they change. It may return an integer, or a few.
    """
    compiled: dict[tuple[Any, ...], _Compiled] = {}

    @wraps(write)
    def call(*arguments: Any) -> Any:
        leaves = list(_leaves(arguments))
        key = tuple(_constant_part(leaf) for leaf in leaves)
        values = [value for leaf in leaves for value in _as_c(leaf)]
        if key not in compiled:
            with _COMPILING:
                if key not in compiled:
                    compiled[key] = _trace_and_compile(write, arguments, values)
        function, count, _ = compiled[key]
        results = (ctypes.c_int64 * _MOST_RESULTS)()
        function(results, *values)
        return tuple(results[:count]) if count > 1 else results[0]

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
        if leaf.dtype != np.float32 and leaf.dtype.kind not in "iub":
            raise TypeError(f"Traced code takes arrays of integers or float32, not {leaf.dtype}.")
        return [ctypes.c_void_p(leaf.ctypes.data), ctypes.c_int64(len(leaf))]
    if isinstance(leaf, bool):
        return []
    return [ctypes.c_float(leaf) if isinstance(leaf, float) else ctypes.c_int64(leaf)]


def _trace_and_compile(write: Callable[..., Any], arguments: tuple[Any, ...], values: list[Any]) -> _Compiled:
    """Trace `write` and compile it. The C function's first parameter points to where its results go."""
    require_address_space(_ROOM)
    kinds = {ctypes.c_void_p: F32.as_pointer(), ctypes.c_int64: I64, ctypes.c_float: F32}
    signature = ir.FunctionType(ir.VoidType(), [I64.as_pointer(), *(kinds[type(value)] for value in values)])
    function = ir.Function(ir.Module(), signature, "main")
    function.attributes.add("nounwind")
    b, parameters = ir.IRBuilder(function.append_basic_block()), iter(function.args)
    b.branch(body := function.append_basic_block())  # the first block is kept for variables
    b.position_at_end(body)
    out = Array(b, next(parameters), Value(b, I64(_MOST_RESULTS)), 1)

    def stand_in(argument: Any) -> Any:
        if isinstance(argument, tuple):
            return type(argument)(*map(stand_in, argument))
        if isinstance(argument, np.ndarray):
            element = F32 if argument.dtype == np.float32 else ir.IntType(8 * argument.itemsize)
            data, columns = b.bitcast(next(parameters), element.as_pointer()), (*argument.shape, 1)[1]
            return Array(b, data, Value(b, next(parameters)), columns, signed=argument.dtype.kind == "i")
        return argument if isinstance(argument, bool) else Value(b, next(parameters))

    result = write(Code(b), *map(stand_in, arguments))
    results = result if isinstance(result, tuple) else [0 if result is None else result]
    assert len(results) <= _MOST_RESULTS
    for number, value in enumerate(results):
        out[number] = value
    b.ret_void()
    engine = _compile(function.module)
    prototype = ctypes.CFUNCTYPE(None, ctypes.c_void_p, *map(type, values))
    return _Compiled(prototype(engine.get_function_address("main")), len(results), engine)


def _llvm() -> Any:
    try:
        from llvmlite import binding
    except OSError:
        require_address_space(400 << 20)
        raise
    return binding


def _compile(code: Any) -> Any:
    binding = _llvm()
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
    """Return this processor's name and features, unless the environment names another, as the tests do."""
    if name := os.environ.get("W2V_CPU_NAME"):
        return name, os.environ.get("W2V_CPU_FEATURES", "")
    binding = _llvm()
    try:
        return binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on this system, and goes by the name
        return binding.get_host_cpu_name(), ""
