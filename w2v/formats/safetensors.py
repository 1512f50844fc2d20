"""This module keeps named arrays and one JSON document in a safetensors file.

The layout is an 8-byte length, a JSON header of that length, and the arrays' bytes. It is handled here
because the safetensors package copies every array that it loads, and saves through a temporary file of
its own, which a killed process leaves behind. The tests check these files against that package.
"""

import json
import math
import mmap
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from zlib_ng.zlib_ng import crc32, crc32_combine  # the same sums as zlib's, several times as fast

from w2v.errors import W2VError

MAX_HEADER_BYTES = 100_000_000  # the format's own limit
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "U64": "<u8", "I32": "<i4", "U32": "<u4"}
_TYPES |= {"U16": "<u2", "U8": "|u1"}
_TYPE_NAMES = {dtype: name for name, dtype in _TYPES.items()}
_SLICE_BYTES = 1 << 20
_SHARED_BYTES = 1 << 27
_METADATA = "__metadata__"
_BAD_HEADER = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
MOST_READ = 500_000_000  # bytes of a file that is read into memory, and not mapped
Content = bytes | bytearray | mmap.mmap


class Tensors(NamedTuple):
    arrays: dict[str, np.ndarray]  # read-only
    metadata: Any
    name: str
    checksums: dict[str, str]  # none in the files of the first release
    verified: set[str]

    def verify(self, *parts: str) -> None:
        """Read these arrays through, or else the whole file, and refuse it if they are not as they were written."""
        for part in sorted((self.checksums.keys() & (parts or self.checksums)) - self.verified):
            if part == _METADATA:
                found = _checksum(json.dumps(self.metadata, sort_keys=True), ())
            else:
                found = _checksum_of(self.arrays[part]) if part in self.arrays else ""
            if found != self.checksums[part]:
                raise W2VError(
                    f"{self.name} is damaged: the checksum of its {part.strip('_')} is wrong. "
                    "Copy it again, or make it anew."
                )
            self.verified.add(part)


def write_tensors(path: str | os.PathLike[str], tensors: Mapping[str, np.ndarray], key: str, metadata: Any) -> None:
    """Replace `path` atomically, with `metadata` as JSON under `key`. Equal arguments give equal bytes."""
    from w2v.io.output import replacing

    names = sorted(tensors, key=lambda name: (-tensors[name].dtype.itemsize, name))  # widest first keeps all aligned
    document = json.dumps(metadata, sort_keys=True)
    checksums = {name: _checksum(_layout(tensors[name]), _slices(tensors[name])) for name in names}
    checksums[_METADATA] = _checksum(document, ())
    header: dict[str, Any] = {_METADATA: {key: document, "crc32": json.dumps(checksums)}}
    end = 0
    for name in names:
        array = tensors[name]
        start, end = end, end + math.prod(array.shape) * array.dtype.itemsize
        header[name] = {"dtype": _TYPE_NAMES[array.dtype.str], "shape": array.shape, "data_offsets": (start, end)}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-(8 + len(text)) % 64)

    with replacing(Path(path)) as temporary, temporary.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for name in names:
            file.writelines(_slices(tensors[name]))


def _slices(array: np.ndarray) -> Iterator[Any]:
    """Yield an array's bytes. A view is copied a slice at a time."""
    array = array if array.shape else array.reshape(1)
    step = max(1, _SLICE_BYTES // max(1, array[:1].nbytes))
    return (np.ascontiguousarray(array[start : start + step]).data for start in range(0, len(array), step))


def _layout(array: np.ndarray) -> str:
    return f"{_TYPE_NAMES[array.dtype.str]}{list(array.shape)}"


def _checksum(text: str, slices: Iterable[Any]) -> str:
    return f"{reduce(lambda value, data: crc32(data, value), slices, crc32(text.encode())):08x}"


def _checksum_of(array: np.ndarray) -> str:
    """Sum an array of a file. A large one is shared among the cores, so that it adds little to a query's time."""
    if array.nbytes < _SHARED_BYTES:
        return _checksum(_layout(array), _slices(array))
    from w2v.support.threads import in_parallel

    parts, value = np.array_split(array, min(os.cpu_count() or 1, 8)), crc32(_layout(array).encode())
    for part, own in zip(parts, in_parallel(crc32, parts, len(parts)), strict=True):
        value = crc32_combine(value, own, part.nbytes)
    return f"{value:08x}"


def has_key(head: bytes, key: str) -> bool:
    """Return whether a file that starts with `head` is one of these files, whole or not, with metadata under `key`."""
    return head[8:9] == b"{" and b'"__metadata__"' in head and f'"{key}":'.encode() in head


def starts_with_key(path: str | os.PathLike[str], key: str) -> bool:
    """Do what `has_key` does for a path, which need not exist."""
    try:
        if not Path(path).is_file():
            return False
        with Path(path).open("rb") as file:
            return has_key(file.read(1 << 16), key)
    except OSError:
        return False


def read_metadata(path: str | os.PathLike[str], key: str) -> Any:
    """Return the metadata under `key`, even if the rest of the file is cut short. Return None if there is none."""
    with suppress(OSError, *_BAD_HEADER), Path(path).open("rb") as file:
        if (length := int.from_bytes(file.read(8), "little")) <= MAX_HEADER_BYTES:
            return json.loads(json.loads(file.read(length))[_METADATA][key])
    return None


def read_tensors(path: str | os.PathLike[str], key: str, *, mapped: bool = True) -> Tensors:
    """Return the file's arrays, and the metadata under `key`."""
    with Path(path).open("rb") as file:
        content = map_file(file.fileno()) if mapped and os.fstat(file.fileno()).st_size else file.read()
    return parse_tensors(content, key, name=str(path))


def gather_tensors(head: bytes, blocks: Iterator[bytes], name: str) -> bytearray:
    """Read the file that a stream holds. No more is taken than its header describes."""
    content, size = bytearray(head), 8 + int.from_bytes(head[:8], "little")
    with suppress(*_BAD_HEADER):  # which the parser reports
        if size <= MAX_HEADER_BYTES:
            while len(content) < size and (block := next(blocks, b"")):
                content += block
            size += _data_size(json.loads(content[8:size]))
            while len(content) <= size + len(head) and (block := next(blocks, b"")):
                content += block
            if len(content) > size + len(head):
                raise W2VError(f"{name} is damaged: it goes on far past the end of its model. Copy it again.")
    return content


def parse_tensors(content: Content, key: str, *, name: str, or_foreign: bool = False) -> Tensors:
    """Do what `read_tensors` does for a file that is in memory. With `or_foreign`, it need not have the key."""
    length = int.from_bytes(content[:8], "little")
    if content[8:9] != b"{" or length > MAX_HEADER_BYTES:
        raise W2VError(f"{name} is not a {key} file.")
    start = 8 + length
    _require_size(content, start, name)
    try:
        header = json.loads(content[8:start])
        if key not in header.get(_METADATA, ()) and not or_foreign:
            raise W2VError(f"{name} is a safetensors file from another program, not a {key} file.")
        _require_size(content, start + _data_size(header), name)
        documents = header.pop(_METADATA, {})
        arrays = {label: _view(content, start, entry) for label, entry in header.items() if entry["dtype"] in _TYPES}
        checksums = dict(json.loads(documents.get("crc32", "{}")).items())
        for label in header.keys() - arrays.keys():  # of a type that a later w2v has added
            checksums.pop(label, None)
        return Tensors(arrays, json.loads(documents.get(key, "null")), name, checksums, set())
    except _BAD_HEADER as error:
        raise W2VError(f"{name} is damaged: its header cannot be read. Copy it again, or make it anew.") from error


def _data_size(header: dict[str, Any]) -> int:
    return max((entry["data_offsets"][1] for label, entry in header.items() if label != _METADATA), default=0)


def should_map(path: str | os.PathLike[str], wanted: bool | None) -> bool:
    """Decide whether to map a file. A mapped one opens at once, but kills the process if it is cut short.

    Windows also cannot replace a file that is mapped.
    """
    return Path(path).stat().st_size > MOST_READ if wanted is None else wanted


def map_file(descriptor: int) -> mmap.mmap:
    """Map a file as copy-on-write, since libraries such as PyTorch write to an array even if it is marked read-only."""
    try:
        return mmap.mmap(descriptor, 0, access=mmap.ACCESS_COPY)
    except OSError:  # the file is larger than the memory that the system will promise
        return mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)


def _require_size(content: Content, size: int, name: str) -> None:
    if len(content) < size:
        raise W2VError(
            f"{name} is cut short: it has {len(content):,} bytes, and its header describes at least {size:,}. "
            "Copy or download it again."
        )


def _view(content: Content, start: int, entry: dict[str, Any]) -> np.ndarray:
    dtype, shape, (first, last) = np.dtype(_TYPES[entry["dtype"]]), entry["shape"], entry["data_offsets"]
    if min(first, *shape, 0) < 0 or math.prod(shape) * dtype.itemsize != last - first:
        raise ValueError("the shape and the offsets disagree")
    array = np.frombuffer(content, dtype, math.prod(shape), start + first).reshape(shape)
    array.flags.writeable = False
    return array
