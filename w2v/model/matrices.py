"""A model's matrix is a NumPy array, or one of the two classes here, which take less memory.

All three have a `shape`, give float32 rows when they are indexed, and turn into an array with `np.asarray`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias, get_args

import numpy as np

from w2v.errors import W2VError
from w2v.support.options import Bits

BITS = get_args(Bits)
_ZERO = {16: 0, 8: 127, 4: 7.5}  # the code that stands for 0
FEW_VECTORS = 8  # for which a quantized matrix is not worth unpacking
_WORTH_COMPILING = 1 << 15  # codes
_PLAIN_PRODUCTS, _products = 5, count()  # so that a command which asks once does not load the compiler
_STEP_OF_FOUR = 0.335  # standard deviations: with 16 even steps, this loses least of normal values
Matrix: TypeAlias = "np.ndarray | Computed | Quantized"


class _LazyMatrix:
    """A lazy matrix makes its rows when they are asked for."""

    BLOCK: int  # rows that are made at a time
    dtype = np.dtype(np.float32)

    @property
    def shape(self) -> tuple[int, int]:
        raise NotImplementedError

    def __getitem__(self, rows: Any) -> np.ndarray:
        raise NotImplementedError

    def __len__(self) -> int:
        return self.shape[0]

    def blocks(self) -> list[slice]:
        """Return slices that cover the matrix, each small enough to make at once."""
        return [slice(start, start + self.BLOCK) for start in range(0, len(self), self.BLOCK)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = np.empty(self.shape, np.float32)
        for block in self.blocks():
            array[block] = self[block]
        return array


class Computed(_LazyMatrix):
    """A computed matrix makes its rows from other weights, so that saving a model needs no second matrix.

    `compute` returns the rows from a start up to a stop. Once the whole array has been made, it is kept.
    """

    BLOCK = 1 << 10

    def __init__(self, shape: tuple[int, int], compute: Callable[[int, int], np.ndarray]) -> None:
        self._shape, self._compute = shape, compute
        self._array: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    def __getitem__(self, rows: Any) -> np.ndarray:
        if self._array is None and isinstance(rows, slice):
            return self._compute(*rows.indices(len(self))[:2])
        if self._array is None and len(rows) <= 100 + len(self) // 20:
            return np.array([self._compute(row, row + 1)[0] for row in rows], np.float32).reshape(-1, self.shape[1])
        return np.asarray(self)[rows]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self._array is None:
            self._array = super().__array__()
        return self._array.copy() if copy else self._array


@dataclass(frozen=True, eq=False)
class Quantized(_LazyMatrix):
    """A quantized matrix keeps each row's direction in 16, 8 or 4 bits a number, and its length apart."""

    BLOCK = 1 << 12

    codes: np.ndarray  # float16, or uint8 with one number or two in each byte
    norms: np.ndarray
    bits: int
    dim: int

    @classmethod
    def of(cls, matrix: Any, bits: int) -> "Quantized":
        """Quantize a matrix, a block at a time. One that has no more bits than that already stays as it is."""
        if isinstance(matrix, Quantized) and matrix.bits <= bits:
            return matrix
        blocks = (matrix[start : start + cls.BLOCK] for start in range(0, len(matrix) or 1, cls.BLOCK))
        codes, norms = zip(*(_packed(np.asarray(block, np.float32), bits) for block in blocks), strict=True)
        return cls(np.concatenate(codes), np.concatenate(norms), bits, matrix.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.dim

    def is_valid(self) -> bool:
        """Return whether the arrays, as read from a file, have the shapes and types that `bits` and `dim` promise."""
        width = -(-self.dim // 2) if self.bits == 4 else self.dim
        dtype = np.float16 if self.bits == 16 else np.uint8
        return (
            self.bits in BITS
            and (self.codes.shape[1:], self.codes.dtype) == ((width,), dtype)
            and (self.norms.shape, self.norms.dtype) == (self.codes.shape[:1], np.float32)
        )

    def __getitem__(self, rows: Any) -> np.ndarray:
        codes = self.codes[rows]
        if self.bits == 4:
            codes = np.stack([codes & 15, codes >> 4], axis=-1).reshape(*codes.shape[:-1], 2 * codes.shape[-1])
        values = codes[..., : self.dim].astype(np.float32)
        values -= _ZERO[self.bits]
        values *= (self.norms[rows] / np.sqrt(np.einsum("...i,...i", values, values)).clip(1e-9))[..., None]
        return values

    def times(self, other: np.ndarray) -> np.ndarray:
        """Return matrix @ other. Once a process has asked several times, it is worth compiling a kernel for that."""
        vectors = other.reshape(self.dim, -1).T
        if len(vectors) > FEW_VECTORS or self.codes.size < _WORTH_COMPILING or next(_products) < _PLAIN_PRODUCTS:
            return np.concatenate([self[block] @ other for block in self.blocks()])
        from w2v.model.packed_products import unit_products

        found = unit_products(self.codes, self.bits, _ZERO[self.bits], vectors)
        found *= self.norms[:, None]
        return found.reshape(len(self), *other.shape[1:])


def stored(matrix: Matrix) -> np.ndarray | Quantized:
    """Return the matrix for a job that reads it many times. Computed rows are made once, and codes stay packed."""
    return np.asarray(matrix) if isinstance(matrix, Computed) else matrix


def part_of(matrix: Any, rows: Any) -> Any:
    """Return matrix[rows], without unpacking a quantized matrix."""
    if isinstance(matrix, Quantized):
        return Quantized(matrix.codes[rows], matrix.norms[rows], matrix.bits, matrix.dim)
    return stored(matrix)[rows]


def products(matrix: Any, other: np.ndarray) -> np.ndarray:
    """Return matrix @ other, without unpacking a quantized matrix whole."""
    if isinstance(matrix, Quantized) and len(matrix):
        return matrix.times(other)
    return stored(matrix)[:] @ other


def row_norms(matrix: Matrix) -> np.ndarray:
    """Return each row's length as float32, without a temporary the size of the matrix."""
    if isinstance(matrix, Quantized):
        return matrix.norms
    if isinstance(matrix, Computed):
        return np.concatenate([row_norms(matrix[block]) for block in matrix.blocks()])
    with np.errstate(over="ignore", invalid="ignore"):
        return np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64)).astype(np.float32)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to length 1. A row of zeros stays so, which gives it a cosine of 0 with everything."""
    if vectors.ndim == 1:
        return vectors / (float(np.linalg.norm(vectors.astype(np.float64))) or 1)
    return vectors * inverse_norms(finite(row_norms(vectors)))[:, None]


def finite(values: np.ndarray) -> np.ndarray:
    """Return the values, or raise if any is NaN or infinite.

    That is how damage shows in a file that is not read through.
    """
    if not np.isfinite(values).all():
        raise W2VError("The vectors are damaged: some hold NaN or infinity. Copy the model again.")
    return values


def is_zero(norms: np.ndarray) -> np.ndarray:
    """Return which rows have no length. Such a row has no direction, so it is near nothing."""
    return norms <= 1e-30


def inverse_norms(norms: np.ndarray) -> np.ndarray:
    return np.divide(1, norms, out=np.zeros_like(norms), where=~is_zero(norms))


def _packed(rows: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows' codes and their lengths."""
    largest = np.abs(rows).max(axis=1, keepdims=True)
    scaled = rows / largest.clip(1e-37)
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    if bits == 16:
        codes = scaled.astype(np.float16)
    elif bits == 8:
        codes = np.round(127 * scaled + 127).astype(np.uint8)
    else:
        steps = np.floor(scaled / (_STEP_OF_FOUR * lengths.clip(1) / rows.shape[1] ** 0.5) + 8).clip(0, 15)
        steps = np.pad(steps.astype(np.uint8), ((0, 0), (0, rows.shape[1] % 2)))
        codes = steps[:, ::2] | steps[:, 1::2] << 4
    return codes, (largest * lengths)[:, 0]
