"""Write LLVM code with Python's operators.

A function that takes a `Code` does not compute: it writes code that does. So a Python `for` is unrolled and a Python
`if` is settled once, while `code.loop` and `code.when` act at run time. Whole numbers are int64, and others float32.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partialmethod
from typing import Any

from llvmlite import ir

BOOL, I32, I64, F32 = ir.IntType(1), ir.IntType(32), ir.IntType(64), ir.FloatType()
Operand = Any  # a Value, or a Python number


def _element(kind: Any) -> Any:
    return kind.element if isinstance(kind, ir.VectorType) else kind


class Value:
    """A value stands for a number, a truth value or a vector of either, as it will be at run time."""

    def __init__(self, b: Any, value: Any) -> None:
        self.b, self._value = b, value

    @property
    def ir(self) -> Any:
        return self._value

    def to(self, kind: Any) -> "Value":
        value = self.ir
        source, target = _element(value.type), _element(kind)
        if source == target:
            return Value(self.b, value)
        if F32 in (source, target):
            return Value(self.b, (self.b.sitofp if target == F32 else self.b.fptosi)(value, kind))
        change = self.b.zext if source == BOOL else self.b.sext if source.width < target.width else self.b.trunc
        return Value(self.b, change(value, kind))

    def paired(self, other: Operand) -> tuple[Any, Any]:
        """Return this value and the other, both in the wider of their types."""
        this, other = Value(self.b, self.ir), Value(self.b, other.ir) if isinstance(other, Value) else other
        if isinstance(other, Value):
            kinds = this.ir.type, other.ir.type
            kind = max(kinds, key=lambda kind: getattr(_element(kind), "width", math.inf))
            return this.to(kind).ir, other.to(kind).ir
        kind = I64 if this.ir.type == BOOL else this.ir.type
        return this.to(kind).ir, kind(float(other) if _element(kind) == F32 else other)

    def _apply(self, whole: str, real: str, other: Operand, *, swap: bool = False) -> "Value":
        x, y = self.paired(other)[:: -1 if swap else 1]
        if _element(x.type) == F32:
            return Value(self.b, getattr(self.b, real)(x, y, flags=["contract"]))  # a * b + c may be one instruction
        return Value(self.b, getattr(self.b, whole)(x, y))

    def _compare(self, sign: str, other: Operand) -> "Value":
        x, y = self.paired(other)
        return Value(self.b, (self.b.fcmp_ordered if _element(x.type) == F32 else self.b.icmp_signed)(sign, x, y))

    __add__ = __radd__ = partialmethod(_apply, "add", "fadd")
    __mul__ = __rmul__ = partialmethod(_apply, "mul", "fmul")
    __sub__, __rsub__ = partialmethod(_apply, "sub", "fsub"), partialmethod(_apply, "sub", "fsub", swap=True)
    __truediv__, __rtruediv__ = partialmethod(_apply, "", "fdiv"), partialmethod(_apply, "", "fdiv", swap=True)
    __floordiv__, __mod__ = partialmethod(_apply, "udiv", ""), partialmethod(_apply, "urem", "")  # of no negatives
    __lshift__, __rshift__ = partialmethod(_apply, "shl", ""), partialmethod(_apply, "lshr", "")
    __and__, __or__, __xor__ = (
        partialmethod(_apply, "and_", ""),
        partialmethod(_apply, "or_", ""),
        partialmethod(_apply, "xor", ""),
    )
    __lt__, __le__ = partialmethod(_compare, "<"), partialmethod(_compare, "<=")
    __gt__, __ge__ = partialmethod(_compare, ">"), partialmethod(_compare, ">=")
    __eq__: Any = partialmethod(_compare, "==")
    __ne__: Any = partialmethod(_compare, "!=")

    def __bool__(self) -> bool:
        raise TypeError("This is not known until run time. Use code.when, code.choose, & or |.")


class Place(Value):
    """A place is a variable, or an element of an array. It is read anew wherever it is used."""

    def __init__(self, b: Any, pointer: Any, *, signed: bool = True, align: int | None = None) -> None:
        self.b, self.pointer, self._widen, self._align = b, pointer, b.sext if signed else b.zext, align

    @property
    def ir(self) -> Any:
        value = self.b.load(self.pointer, align=self._align)
        return self._widen(value, I64) if isinstance(value.type, ir.IntType) and value.type != I64 else value

    def get(self) -> Value:
        """Return what it holds now."""
        return Value(self.b, self.ir)

    def set(self, value: Operand) -> None:
        kind = self.pointer.type.pointee
        self.b.store(value.to(kind).ir if isinstance(value, Value) else kind(value or None), self.pointer, self._align)

    def add(self, value: Operand) -> None:
        self.set(self + value)

    def as_type(self, kind: Any, *, is_aligned: bool = True) -> "Place":
        """View the memory from here on as another type."""
        return Place(self.b, self.b.bitcast(self.pointer, kind.as_pointer()), align=None if is_aligned else 1)

    def eight_bytes(self) -> Value:
        """Read eight bytes from here on, as a little-endian number."""
        return self.as_type(I64, is_aligned=False).get()

    def prefetch(self, *, to_write: bool = True) -> None:
        """Start to fetch it into the cache. Any address will do. To write it, other cores must give up their copies."""
        byte, module = ir.IntType(8).as_pointer(), self.b.module
        name, signature = "llvm.prefetch.p0", ir.FunctionType(ir.VoidType(), [byte, I32, I32, I32])
        function = module.globals.get(name) or ir.Function(module, signature, name)
        self.b.call(function, [self.b.bitcast(self.pointer, byte), I32(int(to_write)), I32(3), I32(1)])


class Array:
    """An array has one or two dimensions, in C order, and no bounds checks. Its number of columns is a constant."""

    def __init__(self, b: Any, data: Any, rows: Value, columns: int, *, signed: bool = True) -> None:
        self.b, self.data, self.rows, self.columns, self._signed = b, data, rows, columns, signed

    def __getitem__(self, index: Operand) -> Place:
        at = index[0] * self.columns + index[1] if isinstance(index, tuple) else index
        return Place(self.b, self.b.gep(self.data, [at.ir if isinstance(at, Value) else I64(at)]), signed=self._signed)

    def __setitem__(self, index: Operand, value: Operand) -> None:
        self[index].set(value)


class Code:
    """This class writes the variables, branches and loops of one function."""

    def __init__(self, builder: Any) -> None:
        self.b = builder
        self._exits: list[Any] = []  # of the loops that are being written

    def value(self, x: Operand) -> Value:
        return Value(self.b, x.ir if isinstance(x, Value) else F32(x) if isinstance(x, float) else I64(x))

    def variable(self, first: Operand) -> Place:
        value = self.value(first)
        with self.b.goto_entry_block():  # from where the compiler turns it into a register
            place = Place(self.b, self.b.alloca(I64 if value.ir.type == BOOL else value.ir.type))
        place.set(value)
        return place

    def choose(self, condition: Value, yes: Operand, no: Operand) -> Value:
        return Value(self.b, self.b.select(condition.ir, *self.value(yes).paired(no)))

    def min(self, x: Value, y: Operand) -> Value:
        return self.choose(x < y, x, y)

    def max(self, x: Value, y: Operand) -> Value:
        return self.choose(x > y, x, y)

    def sqrt(self, x: Value) -> Value:
        """Return the square root of one number, not of a vector."""
        return Value(self.b, self.b.call(self.b.module.declare_intrinsic("llvm.sqrt", [F32]), [x.to(F32).ir]))

    def when(self, condition: Value) -> Any:
        return self.b.if_then(condition.ir)

    @contextmanager
    def as_long_as(self, condition: Callable[[], Value]) -> Iterator[None]:
        test, body, after = (self.b.append_basic_block() for _ in range(3))
        self.b.branch(test)
        self.b.position_at_end(test)
        self.b.cbranch(condition().ir, body, after)
        self.b.position_at_end(body)
        self._exits.append(after)
        yield
        self._exits.pop()
        self.b.branch(test)
        self.b.position_at_end(after)

    def forever(self) -> Any:
        """Write a loop that only `break_if` ends."""
        return self.as_long_as(lambda: Value(self.b, BOOL(1)))

    def break_if(self, condition: Value) -> None:
        """Leave the innermost loop."""
        rest = self.b.append_basic_block()
        self.b.cbranch(condition.ir, self._exits[-1], rest)
        self.b.position_at_end(rest)

    @contextmanager
    def loop(self, start: Operand, stop: Operand, step: Operand = 1) -> Iterator[Value]:
        """Write a loop like `range`, with a step above zero."""
        counter, stop = self.variable(start), self.value(stop)
        with self.as_long_as(lambda: counter < stop):
            yield counter.get()
            counter.add(step)


def random_bits(seed: Value, n: Operand) -> Value:
    """Return a stream's nth random number. None depends on the one before, so the processor makes several at once."""
    z = seed + n * -0x61C8864680B583EB
    for _ in range(2):
        z = (z ^ z >> 32) * -0x2917014799A6026D
    return z ^ z >> 32
