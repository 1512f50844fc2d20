"""Named arrays and one JSON document in a safetensors file.

The layout is an 8-byte length, a JSON header of that length, and the arrays' bytes. It is handled here
because the safetensors package copies every array that it loads, and saves through a temporary file of
its own, which a killed process leaves behind. The tests check these files against that package.
"""

import json
import math
import mmap
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from w2v.errors import W2VError

MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_TYPES = {"F64": "<f8", "F32": "<f4", "I64": "<i8", "U64": "<u8", "I32": "<i4", "U32": "<u4", "U8": "|u1"}
_TYPE_NAMES = {dtype: name for name, dtype in _TYPES.items()}
_SLICE_BYTES = 1 << 24


def write_tensors(path: str | os.PathLike[str], tensors: Mapping[str, np.ndarray], key: str, metadata: Any) -> None:
    """Replace `path` atomically, with `metadata` as JSON under `key`. Equal arguments give equal bytes."""
    from w2v.files.atomic import replacing

    names = sorted(tensors, key=lambda name: (-tensors[name].itemsize, name))  # widest first keeps all aligned
    header: dict[str, Any] = {"__metadata__": {key: json.dumps(metadata, sort_keys=True)}}
    end = 0
    for name in names:
        array = tensors[name]
        start, end = end, end + array.nbytes
        header[name] = {"dtype": _TYPE_NAMES[array.dtype.str], "shape": array.shape, "data_offsets": (start, end)}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % 64)

    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for name in names:
            array = np.atleast_1d(tensors[name])
            step = max(1, _SLICE_BYTES // max(1, array[:1].nbytes))  # a view is copied a slice at a time
            for start in range(0, len(array), step):
                file.write(array[start : start + step].tobytes())


def has_key(head: bytes, key: str) -> bool:
    """Whether a file that starts with `head` is one of these files, whole or not, with metadata under `key`."""
    return head[8:9] == b"{" and b'"__metadata__"' in head and f'"{key}":'.encode() in head


def starts_with_key(path: str | os.PathLike[str], key: str) -> bool:
    """As `has_key`, for a path, which need not exist."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return has_key(file.read(1 << 16), key)
    except OSError:
        return False


def read_tensors(path: str | os.PathLike[str], key: str) -> tuple[dict[str, np.ndarray], Any]:
    """The file's arrays, memory-mapped and read-only, and the metadata under `key`."""
    with Path(path).open("rb") as file:
        empty = os.fstat(file.fileno()).st_size == 0
        content = b"" if empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return parse_tensors(content, key, name=str(path))


def parse_tensors(content: bytes | mmap.mmap, key: str, *, name: str) -> tuple[dict[str, np.ndarray], Any]:
    """As `read_tensors`, for a file that is already in memory."""
    length = int.from_bytes(content[:8], "little")
    if content[8:9] != b"{" or length > MAX_HEADER_BYTES:
        raise W2VError(f"{name} is not a {key} file.")
    start = 8 + length
    _require_size(content, start, name)
    try:
        header = json.loads(content[8:start])
        if key not in header.get("__metadata__", ()):
            raise W2VError(f"{name} is a safetensors file from another program, not a {key} file.")
        metadata = json.loads(header.pop("__metadata__")[key])
        _require_size(content, start + max((entry["data_offsets"][1] for entry in header.values()), default=0), name)
        known = {label: entry for label, entry in header.items() if entry["dtype"] in _TYPES}
        return {label: _view(content, start, entry) for label, entry in known.items()}, metadata
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError) as error:
        raise W2VError(f"{name} is damaged: its header cannot be read. Copy it again, or make it anew.") from error


def _require_size(content: bytes | mmap.mmap, size: int, name: str) -> None:
    if len(content) < size:
        raise W2VError(
            f"{name} is cut short: it has {len(content):,} bytes, and its header describes at least {size:,}. "
            "Copy or download it again."
        )


def _view(content: bytes | mmap.mmap, start: int, entry: dict[str, Any]) -> np.ndarray:
    dtype, shape, (first, last) = np.dtype(_TYPES[entry["dtype"]]), entry["shape"], entry["data_offsets"]
    if min(first, *shape, 0) < 0 or math.prod(shape) * dtype.itemsize != last - first:
        raise ValueError("the shape and the offsets disagree")
    return np.frombuffer(content, dtype, math.prod(shape), start + first).reshape(shape)
