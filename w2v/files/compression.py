"""Undo a stream's compression, which is told by content."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from w2v.errors import DamagedFileError, W2VError, warn
from w2v.system.machine import require_address_space

HEAD_BYTES = 1 << 16  # what `peek` shows of a new stream
MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90|\Z)"),
    "xz": re.compile(rb"\xfd7zXZ"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}


def peekable(raw: Any, name: str, packing: str | None) -> io.BufferedReader:
    """`packing` is what `raw` comes out of, which is blamed if it cannot be read."""
    return io.BufferedReader(_Checked(raw, name, packing), HEAD_BYTES)


def decompressed(stream: io.BufferedReader, kind: str, name: str) -> Any:
    if kind == "gzip":
        import gzip

        return gzip.open(stream)
    return io.BufferedReader(Concatenated(stream, kind, name))


@contextmanager
def reading(name: str, packing: str | None) -> Iterator[None]:
    try:
        yield
    except (W2VError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own kinds
        require_address_space(1 << 27)  # without which a library cannot even start its threads
        if packing is None:
            raise W2VError(f"Cannot read {name}: {error}. Check the file and its disk.") from error
        raise DamagedFileError(
            f"{name} is a cut or damaged {packing} file ({error}). Get a whole copy of it."
        ) from error


class _Checked(io.RawIOBase):
    """A stream whose first bytes can be looked at, even on a pipe, and whose failures are W2VErrors."""

    def __init__(self, stream: Any, name: str, packing: str | None) -> None:
        self._stream, self._name, self._packing = stream, name, packing
        with reading(name, packing):
            self._unread = stream.read(HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._unread:
            size = min(len(buffer), len(self._unread))
            buffer[:size], self._unread = self._unread[:size], self._unread[size:]
            return size
        with reading(self._name, self._packing):
            return self._stream.readinto(buffer)


class Joined(io.RawIOBase):
    """Blocks that were taken from a stream, as a stream again."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class Concatenated(io.RawIOBase):
    def __init__(self, file: io.BufferedReader, kind: str, name: str) -> None:
        self._file, self._kind, self._name = file, kind, name
        self._stream = _decompressor(kind)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._stream:
            if self._stream.eof:
                packed = self._after_padding(self._stream.unused_data)
                self._stream = packed and _decompressor(self._kind)
            elif not self._stream.needs_input:
                packed = b""
            elif not (packed := self._file.read(1 << 16)):
                raise EOFError("it ends in the middle of a stream")
            if self._stream and (data := self._stream.decompress(packed, len(buffer))):
                buffer[: len(data)] = data
                return len(data)
        return 0

    def _after_padding(self, packed: bytes) -> bytes:
        """The start of the next stream, if there is one."""
        zeros = len(packed)
        while not (rest := packed.lstrip(b"\0")) and (packed := self._file.read(1 << 16)):
            zeros += len(packed)
        if (zeros := zeros - len(rest)) and (self._kind != "xz" or zeros % 4):  # only xz has padding
            warn(f"{self._name} has {zeros:,} zero bytes after one of its streams. A part of it may have been lost.")
        return rest


def _decompressor(kind: str) -> Any:
    if kind == "bzip2":
        import bz2

        return bz2.BZ2Decompressor()
    if kind == "xz":
        import lzma

        return lzma.LZMADecompressor(lzma.FORMAT_XZ)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31})  # zstd --long
