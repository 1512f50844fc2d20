"""From bytes in any encoding to UTF-8 with LF line ends and no byte-order mark."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

from w2v.errors import W2VError, mention, warn
from w2v.files import encodings
from w2v.files.archives import BinaryFileError, Part, open_one
from w2v.files.paths import StrPath

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 100_000_000  # for every reader that must hold a whole line
# Broken bytes are kept as lone surrogates, which no valid text holds, until they are reported or counted.
_BROKEN = re.compile("\udfff[\udc00-\udcff]*|[\ud800-\udfff]")


def _mark(error: Any) -> tuple[str, int]:
    return "\udfff" + "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("w2v-mark", _mark)


def read_lines(
    path: StrPath, *, encoding: str | None = None, errors: str = "strict", unless_utf8: bool = False
) -> Iterator[str]:
    """The lines of a text file, compressed or not, without their ends.

    `unless_utf8` is for a command whose one --encoding may be meant for another of its files.
    """
    with open_one(path) as part:
        yield from lines_of(part, encoding=encoding, errors=errors, unless_utf8=unless_utf8)


def lines_of(part: Part, *, encoding: str | None, errors: str = "strict", unless_utf8: bool = False) -> Iterator[str]:
    check_encoding(encoding)
    encoding = encodings.unless_utf8(encoding, part.stream.peek()) if unless_utf8 else encoding
    return split_lines(decode(part.stream, part.name, encoding=encoding, errors=errors), part.name)


def split_lines(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    start, number = bytearray(), 1  # of a line that goes on in the next block
    for block in blocks:
        first, end, rest = block.partition(b"\n")
        start += first
        if len(start) > MAX_LINE_BYTES:
            raise too_long(name, number)
        if end:
            whole, end, last = rest.rpartition(b"\n")
            lines, start = [start.decode(), *(whole.decode().split("\n") if end else ())], bytearray(last)
            number += len(lines)
            yield from lines
    if start:
        lines, start = [start.decode()], bytearray()
        yield from lines


def too_long(name: str, line: int, what: str = "the line") -> W2VError:
    return W2VError(
        f"{name}, line {line}: {what} is longer than the limit of {MAX_LINE_BYTES // 10**6} MB. "
        "Check that this is the right file, and split it into shorter lines."
    )


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise W2VError(
            f"Unknown encoding {encoding!r}. Give {mention('encoding')} a name such as utf-8, cp1252 or shift_jis."
        ) from None


def decode(
    stream: io.BufferedReader,
    name: str,
    *,
    encoding: str | None = None,
    errors: str = "strict",
    check_binary: bool = True,
) -> Iterator[bytes]:
    """Blocks of valid UTF-8, each ending at the end of a character."""
    check_encoding(encoding)
    found = encodings.encoding_of(stream.peek(), encoding)
    if found is None and check_binary:
        raise BinaryFileError(f"{name} is a binary file, not text. Unpack it or export its text first.")
    file = io.TextIOWrapper(stream, found or encoding or "utf-8", "w2v-mark")
    line, broken = 1, 0
    try:
        while text := file.read(BLOCK_BYTES):
            try:
                block = text.encode()
            except UnicodeEncodeError as error:
                if errors == "strict":
                    raise _undecodable(text, error.start, name, line, file.encoding) from None
                text, count = _BROKEN.subn("\ufffd", text)
                block, broken = text.encode(), broken + count
            line += len(block) - len(block.replace(b"\n", b""))  # several times as fast as count()
            yield block
    except UnicodeError as error:
        raise W2VError(f"{name} is not {file.encoding} ({error}). Pass another {mention('encoding')}.") from None
    if broken:
        warn(f"{name}: replaced {broken:,} broken byte sequence(s) with U+FFFD.")


def _undecodable(text: str, at: int, name: str, first_line: int, encoding: str) -> W2VError:
    encoding, line = encoding.removesuffix("-sig"), first_line + text.count("\n", 0, at)
    byte = ord(text[at : at + 2][-1]) & 0xFF
    start = max(text.rfind("\n", 0, at) + 1, at - 4096)
    near = text[start : text.rfind("\n", at, at + 65536) + 1 or at + 65536].replace("\udfff", "")
    fix = encodings.hint(near.encode(errors="surrogateescape")) if encoding == "utf-8" else None
    return W2VError(
        f"{name}, line {line}: byte 0x{byte:02x} is not valid {encoding.upper()}. "
        f"{fix or encodings.NO_HINT}. "
        f"To carry on past broken bytes, pass {mention('errors', 'replace')}."
    )
