"""A matrix in fewer bits: each row's direction in whole steps, and its length apart."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from w2v.support.options import Bits

BITS = get_args(Bits)
RUN = 1 << 12  # rows that are unpacked at a time
_STEP_OF_FOUR = 0.335  # standard deviations: with 16 even steps, this loses least of normal values


@dataclass(frozen=True, eq=False)
class Quantized:
    """It is indexed by rows as a float32 matrix is, and only those rows are unpacked."""

    codes: np.ndarray  # float16, or uint8 with one number or two in each byte
    norms: np.ndarray
    bits: int
    dim: int
    dtype = np.dtype(np.float32)

    @classmethod
    def of(cls, matrix: Any, bits: int) -> "Quantized":
        runs = [_packed(np.asarray(matrix[at : at + RUN], np.float32), bits) for at in range(0, len(matrix) or 1, RUN)]
        codes, norms = map(np.concatenate, zip(*runs, strict=True))
        return cls(codes, norms, bits, matrix.shape[1])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.codes), self.dim

    @property
    def size(self) -> int:
        return len(self.codes) * self.dim

    def is_sound(self) -> bool:
        width, kind = -(-self.dim // 2) if self.bits == 4 else self.dim, np.float16 if self.bits == 16 else np.uint8
        return (
            self.bits in BITS
            and (self.codes.shape[1:], self.codes.dtype) == ((width,), kind)
            and (self.norms.shape, self.norms.dtype) == (self.codes.shape[:1], np.float32)
        )

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> np.ndarray:
        codes = self.codes[rows]
        if self.bits == 4:
            codes = np.stack([codes & 15, codes >> 4], axis=-1).reshape(*codes.shape[:-1], 2 * codes.shape[-1])
        values = codes[..., : self.dim].astype(np.float32)
        values -= {16: 0, 8: 127, 4: 7.5}[self.bits]
        values *= (self.norms[rows] / np.sqrt(np.einsum("...i,...i", values, values)).clip(1e-9))[..., None]
        return values

    def part(self, rows: Any) -> "Quantized":
        """These rows, still packed."""
        return Quantized(self.codes[rows], self.norms[rows], self.bits, self.dim)

    def runs(self) -> list[slice]:
        return [slice(start, start + RUN) for start in range(0, len(self), RUN)]


def part_of(matrix: Any, rows: Any) -> Any:
    """matrix[rows], without unpacking them."""
    return matrix.part(rows) if isinstance(matrix, Quantized) else matrix[rows]


def products(matrix: Any, other: np.ndarray) -> np.ndarray:
    """matrix @ other, without unpacking the matrix whole."""
    if isinstance(matrix, Quantized) and len(matrix):
        return np.concatenate([matrix[run] @ other for run in matrix.runs()])
    return matrix[:] @ other


def _packed(rows: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray]:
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
