"""Open a file, a pipe or standard input, and unpack any compression or archive, which is detected by content.

An archive's members are read as streams. Their names are only shown and compared, and never used to write a file.
"""

import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from w2v.errors import DamagedFileError, W2VError, warn
from w2v.io.paths import StrPath, can_reread, display_name, is_hidden, split_member
from w2v.support.machine import require_address_space

HEAD_BYTES = 1 << 16  # what `peek` shows of a new stream
_COMPRESSIONS = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90|\Z)"),
    "xz": re.compile(rb"\xfd7zXZ"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
MAX_LAYERS = 4  # of compression and archives, one inside another
_MAGIC = {
    "tar": re.compile(rb"(?s).{257}ustar(\0|  \0)"),  # first: a tar starts with a name, which may be anything
    **_COMPRESSIONS,
    "zip": re.compile(rb"PK(\x03\x04|\x05\x06)"),
    "parquet": re.compile(rb"PAR1\x15"),
    "pdf": re.compile(rb"\s*%PDF-\d"),
}
_NOT_TEXT = {
    "parquet": "a Parquet file, not text. Export its text first.",
    "xlsx": "an office document, not text. Save it as plain text or CSV.",
    "pdf": "a PDF, not text. Export its text first.",
    "docx": "a Word document, not text. Save it as plain text.",
    "office": "an office document of a kind that w2v cannot read. Save it as docx, PDF, xlsx or plain text.",
}
_Entry = tuple[str, Callable[[], Any] | None]  # a member's name, and what opens it if it is a plain file
MemberFilter = Callable[[str, bool], bool]  # takes a member's full name, and whether it is a plain, visible file


class BinaryFileError(W2VError):
    """A file that should hold text does not."""


class Part(NamedTuple):
    """A part is an open file, or an open member of an archive. It can be read until the next part is opened."""

    name: str
    file: Any
    kind: str | None = None  # a key of _NOT_TEXT, or None for text. If it is set, `file` can seek
    sheet: str = ""  # of a workbook, if the path named one

    @property
    def stream(self) -> io.BufferedReader:
        """Return the bytes of a part that should be text. Raise if it is a PDF, a workbook or the like."""
        if self.kind:
            raise BinaryFileError(f"{self.name} is {_NOT_TEXT[self.kind]}")
        return self.file


def open_parts(path: StrPath, wanted: MemberFilter = lambda _, is_plain: is_plain) -> Generator[Part, None, None]:
    """Yield `path`, or if it is an archive, each of its files that is `wanted`. "-" is standard input."""
    path, member = split_member(path)
    name = display_name(path)
    if path == "-" and sys.stdin is None:
        raise W2VError("Standard input is closed. Give the name of a file.")
    with ExitStack() as stack:
        try:
            raw = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
        except FileNotFoundError:
            raise W2VError(f"{name} does not exist. Check the path.") from None
        except (OSError, ValueError) as error:
            if os.path.isdir(path):  # noqa: PTH112 (Path raises on a name that is too long)
                raise W2VError(f"{name} is a folder. Give the name of a file.") from None
            raise W2VError(f"Cannot read {name}: {getattr(error, 'strerror', error)}. Check the path.") from error
        yield from _unpack(raw, name, None, member, MAX_LAYERS, wanted)


@contextmanager
def open_one(path: StrPath, fits: Callable[[Part], bool] = bool) -> Iterator[Part]:
    """Open a file, or the only file in an archive. If an archive has several, open the only one that `fits`."""
    with closing(open_parts(path)) as parts:
        first = next(parts, None)
        if first and (first.name == display_name(split_member(path)[0]) or not can_reread(path)):
            yield first
            if second := next(parts, None):
                raise _not_one_file(path, [first.name, second.name, *(part.name for part in parts)])
            return
        found = [(part.name, fits(part)) for part in chain([first], parts)] if first else []
    names = [name for name, fit in found if fit] or [name for name, _ in found]
    if len(names) != 1:
        raise _not_one_file(path, names)
    with closing(open_parts(path)) as parts:
        yield next(part for part in parts if part.name == names[0])


@contextmanager
def open_bytes(path: StrPath) -> Iterator[io.BufferedReader]:
    """Open the uncompressed bytes of a file, or of the only file in an archive."""
    with open_one(path) as part:
        yield part.stream


def _not_one_file(path: StrPath, names: list[str]) -> W2VError:
    name = display_name(split_member(path)[0])
    listed = ", ".join(member_name.removeprefix(f"{name}/") for member_name in names[:8]) or "nothing"
    fix = f"Name the one that you need, as in {names[0]}" if names and can_reread(path) else "Give one file."
    return W2VError(f"{name} is an archive of {len(names)} files that could be meant ({listed}). {fix}")


def _unpack(raw: Any, name: str, packing: str | None, member: str, layers: int, wanted: MemberFilter) -> Iterator[Part]:
    """Yield the parts of a stream, taking off one layer of compression or archive in each call."""
    stream = peekable(raw, name, packing)
    head = stream.peek()
    kind = next((kind for kind, magic in _MAGIC.items() if magic.match(head)), None)
    if member and kind in (None, "parquet", "pdf"):
        raise W2VError(f"{name}/{member} does not exist: {name} is neither a folder nor an archive. Check the path.")
    if kind is None:
        yield Part(name, stream)
    elif layers == 0:
        raise W2VError(f"{name} is compressed more than {MAX_LAYERS} times over. Unpack it first.")
    elif kind in _COMPRESSIONS:
        yield from _unpack(_decompressed(stream, kind, name), name, kind, member, layers - 1, wanted)
    elif kind == "tar":
        yield from _unpack_members(_tar_entries(stream, name), name, kind, member, layers - 1, wanted)
    else:
        with ExitStack() as stack:
            file = raw
            if packing or not raw.seekable():  # the index of these kinds is at their end
                shutil.copyfileobj(stream, file := stack.enter_context(tempfile.TemporaryFile()))
            yield from (
                _unpack_zip(file, name, member, layers - 1, wanted) if kind == "zip" else [Part(name, file, kind)]
            )


def _unpack_members(
    entries: Iterator[_Entry], name: str, kind: str, member: str, layers: int, wanted: MemberFilter
) -> Iterator[Part]:
    """Unpack each wanted entry of an archive, or only those under `member`.

    `member` may name a file or a folder, with or without the folders above it.
    """
    found = False
    others: list[str] = []
    for entry, open_member in entries:
        inner = PurePosixPath(entry).as_posix().lstrip("/")
        rest = member.removeprefix(f"{inner}/") if member.startswith(f"{inner}/") else ""
        if member and not rest and f"/{member}/" not in f"/{inner}/":
            if len(others) < 8:
                others.append(inner)
            continue
        is_plain = open_member is not None and not any(map(is_hidden, inner.split("/")))
        found |= is_plain
        if wanted(f"{name}/{inner}", is_plain) and open_member:
            with reading(name, kind):
                stream = open_member()
            with stream:
                yield from _unpack(stream, f"{name}/{inner}", kind, rest, layers, wanted)
    if member and not found:
        raise W2VError(f"{name} has no file {member!r}. Among its files are: {', '.join(others) or '(none)'}.")


def _unpack_zip(file: Any, name: str, member: str, layers: int, wanted: MemberFilter) -> Iterator[Part]:
    """Yield the members of a zip archive. An office document is a zip file too, but is yielded whole."""
    import zipfile

    def open_member(info: Any) -> Any:
        if reason := _why_unreadable(info):
            raise W2VError(f"{name} {reason}, which w2v cannot read. Unpack it first, with Explorer, unzip or 7-Zip.")
        return archive.open(info)

    with reading(name, "zip"):
        archive = zipfile.ZipFile(file)
        files = sorted((m for m in archive.infolist() if not m.is_dir()), key=lambda m: m.filename.split("/"))
    names = {info.filename for info in files}
    if "xl/workbook.xml" in names:
        yield Part(name, file, "xlsx", member)
    elif names & {"[Content_Types].xml", "META-INF/manifest.xml"}:
        yield Part(name, file, "docx" if any(inner.startswith("word/document") for inner in names) else "office")
    else:
        yield from _unpack_members(
            ((m.filename, partial(open_member, m)) for m in files), name, "zip", member, layers, wanted
        )


def _why_unreadable(member: Any) -> str | None:
    """Return the reason that Python cannot read a member of a zip archive, or None if it can."""
    if member.flag_bits & 1:
        return "is locked by a password"
    if member.compress_type == 9:
        return "is packed by Deflate64 (as Windows does above 2 GB)"
    known = [0, 8, 12, 14]  # stored, Deflate, bzip2 and LZMA
    if sys.version_info >= (3, 14):
        known.append(93)  # Zstandard
    return None if member.compress_type in known else f"is packed by zip method {member.compress_type}"


def _tar_entries(stream: io.BufferedReader, name: str) -> Iterator[_Entry]:
    """Yield the entries of a tar archive in its own order. Read past its end, since several may have been joined."""
    import tarfile

    errors: Any = tarfile
    ended = False  # whether the last block was one of the zeros that end an archive

    class StrictTarInfo(tarfile.TarInfo):
        """This header raises if it is damaged or missing, which tarfile would take for the end of the archive."""

        @classmethod
        def fromtarfile(cls, archive: Any) -> Any:
            nonlocal ended
            was_ended, ended = ended, False
            try:
                return super().fromtarfile(archive)
            except errors.HeaderError as error:
                ended = isinstance(error, errors.EOFHeaderError)
                if ended or (was_ended and isinstance(error, errors.EmptyHeaderError)):
                    raise
                raise OSError(error) from None

    with (
        reading(name, "tar"),
        tarfile.open(fileobj=stream, mode="r|", tarinfo=StrictTarInfo, ignore_zeros=True) as archive,
    ):
        while info := archive.next():
            vars(archive)["members"].clear()  # tarfile would keep every header in memory
            if not info.isdir():
                yield info.name, partial(archive.extractfile, info) if info.isfile() else None


def peekable(raw: Any, name: str, packing: str | None) -> io.BufferedReader:
    """Wrap a stream so that `peek` shows its first HEAD_BYTES. A failed read blames its `packing`, such as gzip."""
    return io.BufferedReader(_CheckedStream(raw, name, packing), HEAD_BYTES)


def _decompressed(stream: io.BufferedReader, kind: str, name: str) -> Any:
    if kind == "gzip":
        import gzip

        return gzip.open(stream)
    return io.BufferedReader(_MultiStream(stream, kind, name))


@contextmanager
def reading(name: str, packing: str | None) -> Iterator[None]:
    """Turn any failure to read a file into a W2VError. With a `packing`, such as gzip, the file is called damaged."""
    try:
        yield
    except (W2VError, MemoryError):
        raise
    except Exception as error:  # each decompressor has its own types of error
        require_address_space(1 << 27)  # without which a library cannot even start its threads
        if packing is None:
            raise W2VError(f"Cannot read {name}: {error}. Check the file and its disk.") from error
        raise DamagedFileError(
            f"{name} is a cut or damaged {packing} file ({error}). Get a whole copy of it."
        ) from error


class _CheckedStream(io.RawIOBase):
    """This stream returns a full head in its first read, even from a pipe, and raises only W2VErrors."""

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
    """This stream reads from an iterator of blocks."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


class _MultiStream(io.RawIOBase):
    """This decompresses all the streams of a bzip2, xz or zstd file, even if zeros lie between them."""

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
        """Skip the zeros after a stream, and return the start of the next one, or nothing at the end of the file."""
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
