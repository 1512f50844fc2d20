"""A machine operation that numba has no name for."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from w2v.native.code import Place


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array.flat[index]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        Place(builder, builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])).prefetch()

    return types.void(array, types.int64), emit
