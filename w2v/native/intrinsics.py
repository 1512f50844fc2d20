"""Single machine operations that numba has no name for."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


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
