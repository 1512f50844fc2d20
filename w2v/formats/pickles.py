"""This module reads a pickle as plain data, without running it.

A pickle is a program for a small stack machine, in which some steps import a name and call it. Here those steps only
write down what was asked for, as a `Thing`. Nothing is imported, called or hashed, and each step takes a bounded
amount of time and memory. A file that does not make sense raises ValueError, or another of `MALFORMED`.
"""

import io
import math
import pickletools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
_PUSH = {"INT", "BININT", "BININT1", "BININT2", "LONG", "LONG1", "LONG4", "FLOAT", "BINFLOAT", "BYTEARRAY8"}
_PUSH |= {"UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINBYTES", "BINBYTES", "BINBYTES8"}
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_TAKES = {"TUPLE1": 1, "TUPLE2": 2, "TUPLE3": 3, "APPEND": 1, "SETITEM": 2, "POP": 1}  # others take all since a mark
_PLAIN_TYPE = re.compile(r"b1|[iu][1248]|f[248]|U\d{1,5}")


class Thing:
    """A thing is what would have been made by calling `name` with `args`. A dict or a set is one too."""

    __slots__ = ("args", "items", "name", "state")

    def __init__(self, name: str, args: Any = (), items: list[Any] | None = None) -> None:
        self.name, self.args, self.items = name, args, items or []
        self.state: Any = None

    def extend(self, items: list[Any]) -> None:
        """Add items. For a dict, they are keys and values in turn."""
        self.items += items


def parse(content: Any, *, is_inner: bool = False) -> Any:
    """Parse a pickle, from bytes or from a file in memory."""
    file = content if hasattr(content, "read") else io.BytesIO(content)
    stack: list[Any] = []
    marks: list[int] = []
    memo: dict[int, Any] = {}
    arg: Any
    for opcode, arg, _ in pickletools.genops(file):
        step = opcode.name
        if step in _PUSH:
            stack.append(arg)
        elif step in ("MEMOIZE", "BINPUT", "LONG_BINPUT", "PUT"):
            memo[len(memo) if arg is None else arg % 2**32] = stack[-1]
        elif step in ("BINGET", "LONG_BINGET", "GET"):
            stack.append(memo[arg])
        elif step == "MARK":
            marks.append(len(stack))
        elif step in _CONSTANTS:
            stack.append(_CONSTANTS[step])
        elif step == "STOP":
            break
        elif step not in ("PROTO", "FRAME"):
            _build(step, arg, stack, marks)
            if step == "BUILD" and stack[-1].name == "NumpyArrayWrapper" and not is_inner:
                stack[-1] = _joblibs_array(entries(stack[-1].state), file)
    return stack.pop()


def _joblibs_array(facts: dict[str, Any], file: Any) -> Any:
    """Read an array that joblib wrote straight after its description. One of objects is a pickle of its own."""
    dtype, shape = facts["dtype"], facts["shape"]
    if dtype.args[0].startswith("O"):
        return parse(file, is_inner=True)
    if facts.get("numpy_array_alignment_bytes") is not None:
        file.read(file.read(1)[0])
    size = math.prod(_checked(shape)) * _kind(dtype).itemsize
    return _array(dtype, file.read(size), shape, facts["order"] == "F")


def _build(step: str, arg: Any, stack: list[Any], marks: list[int]) -> None:  # noqa: C901 (a case for each step)
    def taken() -> list[Any]:
        first = len(stack) - _TAKES[step] if step in _TAKES else marks.pop()
        items, stack[first:] = stack[first:], []
        return items

    match step:
        case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
            stack.append(tuple(taken()))
        case "REDUCE" | "NEWOBJ":
            args = stack.pop()
            stack[-1] = Thing(stack[-1].name, args)
        case "BUILD":
            state = stack.pop()
            stack[-1].state = state
        case "APPEND" | "APPENDS" | "SETITEM" | "SETITEMS" | "ADDITEMS":
            items = taken()
            (Thing if isinstance(stack[-1], Thing) else list).extend(stack[-1], items)  # type: ignore[arg-type]
        case "STRING" | "BINSTRING" | "SHORT_BINSTRING":  # Python 2's, which are bytes
            stack.append(arg.encode("latin-1"))
        case "EMPTY_LIST" | "LIST":
            stack.append(taken() if step == "LIST" else [])
        case "EMPTY_DICT" | "EMPTY_SET" | "DICT" | "FROZENSET":
            stack.append(Thing("builtin", items=[] if step.startswith("EMPTY") else taken()))
        case "GLOBAL":
            stack.append(Thing(arg.rpartition(" ")[2]))
        case "STACK_GLOBAL":
            name = stack.pop()
            stack[-1] = Thing(name if isinstance(name, str) else "")
        case "POP" | "POP_MARK":
            taken()
        case _:
            raise ValueError(f"it uses the pickle step {step}")


def pairs(thing: Thing) -> Iterator[tuple[Any, Any]]:
    """Return a dict's keys and values."""
    return zip(thing.items[::2], thing.items[1::2], strict=True)


def attributes(thing: Any) -> dict[str, Any]:
    """Return an object's attributes, if it has any."""
    if not isinstance(thing, Thing) or not isinstance(thing.state, Thing):
        return {}
    return entries(thing.state)


def entries(thing: Thing) -> dict[str, Any]:
    """Return the entries of a dict whose keys are names."""
    named = ((key, value) for key, value in pairs(thing) if isinstance(key, str | bytes) and len(key) < 100)
    return {key.decode("latin-1") if isinstance(key, bytes) else key: value for key, value in named}


def plain(value: Any) -> Any:
    """Return the bytes, the number, the string or the array that a Thing stands for.

    An array of objects becomes a list.
    """
    if not isinstance(value, Thing):
        return value
    if value.name == "scalar":
        return _array(value.args[0], value.args[1], ()).item()
    if value.name == "_reconstruct":
        _, shape, dtype, fortran, data = value.state
        return data if isinstance(data, list) else _array(dtype, data, shape, fortran is True)
    if value.name == "_frombuffer":
        return _array(value.args[1], value.args[0], value.args[2], value.args[3] == "F")
    return _bytes(value)


def _bytes(value: Any) -> Any:
    """Return the bytes of a value. Protocol 2 spells them as a call that encodes a string."""
    if isinstance(value, Thing) and value.name in ("encode", "bytes"):
        return str.encode(value.args[0], "latin-1") if value.args else b""
    return value


def _array(dtype: Thing, data: Any, shape: Any, fortran: bool = False) -> np.ndarray:
    kind, data = _kind(dtype), _bytes(data)
    if not isinstance(data, bytes | bytearray) or len(data) != math.prod(_checked(shape)) * kind.itemsize:
        raise ValueError("an array is not as long as it says")
    return np.frombuffer(data, kind).reshape(shape, order="F" if fortran else "C")


def _kind(dtype: Thing) -> np.dtype:
    code, order = (text.decode() if isinstance(text, bytes) else text for text in (dtype.args[0], dtype.state[1]))
    if not _PLAIN_TYPE.fullmatch(code):
        raise ValueError("an array is not of plain numbers")
    return np.dtype((">" if order == ">" else "<") + code)


def _checked(shape: Any) -> Any:
    if len(shape) > 2 or not all(type(n) is int and 0 <= n < 2**40 for n in shape):
        raise ValueError("an array is not of plain numbers")
    return shape
