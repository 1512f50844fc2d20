"""Open a file, a pipe or standard input, and undo its compression, which is told by content."""

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import Any

from w2v.errors import W2VError
from w2v.files.atomic import StrPath
from w2v.files.concatenated import Concatenated

SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip")
MAX_LAYERS = 4
HEAD_BYTES = 1 << 16  # what `peek` shows of a new stream
_MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90|\Z)"),
    "xz": re.compile(rb"\xfd7zXZ"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
    "zip": re.compile(rb"PK(\x03\x04|\x05\x06)"),
}


@contextmanager
def open_bytes(path: StrPath) -> Iterator[io.BufferedReader]:
    """The uncompressed bytes of `path`. "-" is standard input. A zip archive must hold one file."""
    with ExitStack() as stack:
        parts = open_parts(path, single=True)
        stack.callback(parts.close)  # type: ignore[attr-defined]
        for _, stream in parts:
            yield stream
            return


def open_parts(path: StrPath, *, single: bool = False) -> Iterator[tuple[str, io.BufferedReader]]:
    """The name and uncompressed bytes of `path`, or of each visible file in it if it is a zip archive."""
    name = display_name(path)
    if path == "-" and sys.stdin is None:
        raise W2VError("Standard input is closed. Give the name of a file.")
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        except FileNotFoundError:
            raise W2VError(f"{name} does not exist. Check the path.") from None
        except IsADirectoryError:
            raise W2VError(f"{name} is a folder. Give the name of a file.") from None
        except (OSError, ValueError) as error:
            raise W2VError(f"Cannot read {name}: {getattr(error, 'strerror', error)}. Check the path.") from error
        yield from _unpack(raw, name, None, single, MAX_LAYERS)


def display_name(path: StrPath) -> str:
    return "standard input" if path == "-" else str(path)


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def _unpack(
    raw: Any, name: str, packing: str | None, single: bool, layers: int
) -> Iterator[tuple[str, io.BufferedReader]]:
    checked = _Checked(raw, name, packing)
    stream: Any = io.BufferedReader(checked, HEAD_BYTES)
    kind = next((kind for kind, magic in _MAGIC.items() if magic.match(checked.head)), None)
    if kind is None:
        yield name, stream
    elif layers == 0:
        raise W2VError(f"{name} is compressed more than {MAX_LAYERS} times over. Unpack it first.")
    elif kind != "zip":
        yield from _unpack(_decompressed(stream, kind, name), name, kind, single, layers - 1)
    elif packing is None and raw.seekable():
        yield from _members(raw, name, single, layers - 1)
    else:
        with tempfile.TemporaryFile() as copy:  # a zip archive's index is at its end
            shutil.copyfileobj(stream, copy)
            yield from _members(copy, name, single, layers - 1)


def _members(file: Any, name: str, single: bool, layers: int) -> Iterator[tuple[str, io.BufferedReader]]:
    import logging
    import zipfile

    with _reading(name, "zip"):
        archive = zipfile.ZipFile(file)
        files = sorted((m for m in archive.infolist() if not m.is_dir()), key=lambda m: m.filename.split("/"))
    members = [m for m in files if not any(map(is_hidden, PurePosixPath(m.filename).parts))]
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & {m.filename for m in members}:
        raise BinaryFileError(f"{name} is an office document, not text. Save it as plain text or CSV.")
    if single and len(members) != 1:
        listed = ", ".join(m.filename for m in members[:8]) or "nothing"
        raise W2VError(f"{name} is a zip archive of {len(members)} files ({listed}). Unpack the one that you need.")
    if len(members) < len(files):
        logging.getLogger("w2v").info(f"Skipped {len(files) - len(members)} hidden file(s) in {name}.")
    for member in members:
        if reason := _unreadable(member):
            raise W2VError(f"{name} {reason}, which w2v cannot read. Unpack it first, with Explorer, unzip or 7-Zip.")
        with _reading(name, "zip"):
            stream = archive.open(member)
        with stream:
            yield from _unpack(stream, f"{name}/{member.filename}", "zip", single, layers)


def _unreadable(member: Any) -> str | None:
    if member.flag_bits & 1:
        return "is locked by a password"
    if member.compress_type == 9:
        return "is packed by Deflate64 (as Windows does above 2 GB)"
    known = (0, 8, 12, 14, *[93] * (sys.version_info >= (3, 14)))  # stored, Deflate, bzip2, LZMA and Zstandard
    return None if member.compress_type in known else f"is packed by zip method {member.compress_type}"


class BinaryFileError(W2VError):
    """A file that should hold text does not."""


def _decompressed(stream: io.BufferedReader, kind: str, name: str) -> Any:
    if kind == "gzip":
        import gzip

        return gzip.open(stream)
    return io.BufferedReader(Concatenated(stream, kind, name))


@contextmanager
def _reading(name: str, packing: str | None) -> Iterator[None]:
    try:
        yield
    except W2VError:
        raise
    except Exception as error:  # each decompressor has its own kinds
        if packing is None:
            raise W2VError(f"Cannot read {name}: {error}. Check the file and its disk.") from error
        raise W2VError(f"{name} is a cut or damaged {packing} file ({error}). Get a whole copy of it.") from error


class _Checked(io.RawIOBase):
    """A stream whose first bytes can be looked at, even on a pipe, and whose failures are W2VErrors."""

    def __init__(self, stream: Any, name: str, packing: str | None) -> None:
        self._stream, self._name, self._packing = stream, name, packing
        with _reading(name, packing):
            self.head = self._unread = stream.read(HEAD_BYTES)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._unread:
            size = min(len(buffer), len(self._unread))
            buffer[:size], self._unread = self._unread[:size], self._unread[size:]
            return size
        with _reading(self._name, self._packing):
            return self._stream.readinto(buffer)
