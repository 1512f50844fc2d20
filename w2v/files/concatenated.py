"""xz, bzip2 and zstd files of several streams, as parallel compressors and `cat` make them.

The standard library's readers take padding, or a damaged later stream, for the end of the file. The libraries that
do better need to seek, which a pipe cannot. So the standard decompressors are driven from here.
"""

import io
import sys
from typing import Any

from w2v.errors import warn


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
