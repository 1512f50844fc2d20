"""Turn bytes in any encoding into UTF-8 with LF line ends and no byte-order mark."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, repeat
from typing import Any

from w2v.errors import W2VError, inform, plural, warn
from w2v.io.open import BinaryFileError, Part, open_one
from w2v.io.paths import StrPath

BLOCK_BYTES = 1 << 20
MAX_LINE_BYTES = 100_000_000  # for every reader that must hold a whole line
OWN_FILE = re.compile(rb"(?s)....\0\0\0\0\{")  # a model or a checkpoint, whose long JSON header looks like text
# Broken bytes are kept as lone surrogates, which no valid text holds, until they are reported or counted.
_BROKEN = re.compile("\udfff[\udc00-\udcff]*|[\ud800-\udfff]")
_NOT_WESTERN = re.compile("[ýþðìõû³¹]".encode("cp1252"))  # what cp1252 makes of ı, ş, ğ, ě, ő, ű, ł and ą
_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1a\ufffd]")
_BYTE_ORDER_MARKS = {  # UTF-32 comes first: its little-endian mark starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# The commonest comes first, and wins a tie.
_LEGACY = "cp1252 cp1250 cp1251 cp932 gb18030 cp949 cp950 euc_jp cp1254 cp1253 cp1255 cp1256 cp874 koi8_r"
_UNICODE = "utf_8 utf_16_le utf_16_be"
_SAMPLE = 1 << 12  # bytes


class UndecodableError(W2VError):
    """A text has a byte that is not valid in its encoding."""


def encoding_by_mark(head: bytes) -> str | None:
    """Return the encoding that a byte-order mark states."""
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)


def encoding_by_label(label: str | None) -> str | None:
    """Return the codec that a page or a mail means by a label: iso-8859-1 is cp1252, and gb2312 is gb18030."""
    import webencodings

    found = webencodings.lookup(label or "")
    if found is None or found.name in ("replacement", "x-user-defined"):
        return None
    return "gb18030" if found.name == "gbk" else found.codec_info.name  # as the standard decodes it


def is_utf8(data: bytes) -> bool:
    """Return True if bytes are UTF-8, even with a few broken ones.

    A detector would take such text for cp1252, and garble all of it.
    """
    text = data.decode(errors="ignore")
    return len(text) - len(text.encode("ascii", "ignore")) >= len(data) - len(text.encode())


def detect_encoding(data: bytes) -> str:
    """Return the likeliest encoding of bytes that are not plainly UTF-8."""
    from charset_normalizer import from_bytes

    if b"\0" in data:
        names, sample = _UNICODE.split(), data[: 2 * data[: 2 * _SAMPLE : 2].rfind(b"\0")] if data[_SAMPLE:] else data
    else:  # only the lines beyond ASCII tell encodings apart
        names, sample = _LEGACY.split(), b"\n".join(line for line in data.split(b"\n") if not line.isascii())
        sample = sample[: sample.rfind(b" ", _SAMPLE, 16 * _SAMPLE) + 1 or sample.rfind(b"\n") + 1 or None]

    def rank(match: Any) -> tuple[int, float, int]:
        """Return a sort key for a candidate encoding, lowest for the best.

        The library's own order takes café for Hebrew. Short ASCII text is valid UTF-16, but then it has no spaces.
        """
        place = min(map(names.index, match.could_be_from_charset))
        if b"\0" in data:
            return -sum(map(str(match).count, " \t\n")), match.chaos, place
        return 0, match.chaos - 0.1 * (match.coherence + match.multi_byte_usage) + 0.02 * (place > 0), place

    matches = from_bytes(sample, threshold=1.6, cp_isolation=names, preemptive_behaviour=False, enable_fallback=False)
    return names[min(map(rank, matches))[-1]] if matches else "utf-8"


def _mark_broken_bytes(error: Any) -> tuple[str, int]:
    """Handle a decoding error by keeping the broken bytes as lone surrogates, which `_BROKEN` matches."""
    return "\udfff" + "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("w2v-mark", _mark_broken_bytes)


def read_lines(path: StrPath, *, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """Yield the lines of a text file, compressed or not, without their ends."""
    with open_one(path) as part:
        yield from lines_of(part, encoding=encoding, errors=errors)


def lines_of(part: Part, *, encoding: str | None, errors: str = "strict") -> Iterator[str]:
    """Yield the lines of an open text file, without their ends."""
    return split_lines(decode(part.stream, part.name, encoding=encoding, errors=errors), part.name)


def split_lines(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Yield the lines in blocks of UTF-8, without their ends."""
    return chain.from_iterable(line_runs(blocks, name))


def line_runs(blocks: Iterable[bytes], name: str) -> Iterator[list[str]]:
    """Yield a list of the lines that end in each block. Raise if a line is longer than the limit."""
    start, number = bytearray(), 1  # the start and the number of the unfinished line
    for block in blocks:
        first, end, rest = block.partition(b"\n")
        start += first
        if len(start) > MAX_LINE_BYTES:
            raise too_long(name, number)
        if end:
            whole, end, last = rest.rpartition(b"\n")
            lines, start = [start.decode(), *(whole.decode().split("\n") if end else ())], bytearray(last)
            number += len(lines)
            yield lines
    if start:
        yield [start.decode()]


def encoded(texts: Iterable[str]) -> Iterator[bytes]:
    """Encode texts as UTF-8 in blocks of about BLOCK_BYTES, joining short texts and cutting long ones."""
    block, size = [], 0
    for text in texts:
        for start in range(0, len(text), BLOCK_BYTES) if len(text) > BLOCK_BYTES else (0,):
            block.append(part := text[start : start + BLOCK_BYTES])
            if (size := size + len(part)) >= BLOCK_BYTES:
                yield "".join(block).encode(errors="replace")
                block, size = [], 0
    if size:
        yield "".join(block).encode(errors="replace")


def cut_after(end: bytes, blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Move the edge of each block back to just after its last `end`, if it has one."""
    held = b""
    for block in blocks:
        cut = block.rfind(end) + 1 or len(block)
        yield held + block[:cut]
        held = block[cut:]
    yield held


def peek(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first block, and an iterator that still yields them all."""
    first = next(blocks, b"")
    return first, chain([first], blocks)


def with_lf(text: str) -> str:
    """Return a text with each CRLF or CR turned into LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def too_long(name: str, line: int, what: str = "the line") -> W2VError:
    """Return the error for a line, or anything else that is held whole, that is over MAX_LINE_BYTES."""
    return W2VError(
        f"{name}, line {line}: {what} is longer than the limit of {MAX_LINE_BYTES // 10**6} MB. "
        "Check that this is the right file, and split it into shorter lines."
    )


def check_encoding(encoding: str | None) -> None:
    """Raise if Python has no text codec of this name."""
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise W2VError(
            f"Unknown encoding {encoding!r}. Give `encoding=` a name such as utf-8, cp1252 or shift_jis."
        ) from None


def decode(
    stream: io.BufferedReader,
    name: str,
    *,
    encoding: str | None = None,
    errors: str = "strict",
    check_binary: bool = True,
    declared: str | None = None,
    report: Callable[[str], object] | None = None,
) -> Iterator[bytes]:
    """Yield a stream's text in blocks of valid UTF-8, each ending at the end of a character.

    Without an `encoding`, text that is not UTF-8 is read in the encoding that the file has `declared`, or else in the
    one that is detected. That choice is passed to `report`, or by default to the log.
    """
    check_encoding(encoding)
    head = stream.peek()
    encoding = encoding_by_mark(head) or encoding or (detect_encoding(head) if b"\0" in head else None)
    if check_binary and _is_binary(head, encoding or "utf-8"):
        raise BinaryFileError(f"{name} is a binary file, not text. Unpack it or export its text first.")
    must_detect = not encoding and errors == "strict"
    file = io.TextIOWrapper(stream, encoding or "utf-8", "surrogateescape" if must_detect else "w2v-mark")
    texts: Iterator[tuple[str, str]] = ((text, file.encoding) for text in iter(partial(file.read, BLOCK_BYTES), ""))
    if must_detect:
        texts = _redecoded(texts, name, declared, report or (lambda found: inform(f"Read {name} as {found}.")))
    line, broken = 1, 0
    try:
        for text, used in texts:
            try:
                block = text.encode()
            except UnicodeEncodeError as error:
                if errors == "strict":
                    raise _undecodable(text, error.start, name, line, used) from None
                text, count = _BROKEN.subn("\ufffd", text)
                block, broken = text.encode(), broken + count
            line += len(block) - len(block.replace(b"\n", b""))  # several times as fast as count()
            yield block
    except UnicodeError as error:
        raise W2VError(f"{name} is not {file.encoding} ({error}). Pass another `encoding=`.") from None
    if broken:
        warn(f"{name}: replaced {plural(broken, 'broken byte sequence')} with U+FFFD.")


def _redecoded(
    texts: Iterator[tuple[str, str]], name: str, declared: str | None, report: Callable[[str], object]
) -> Iterator[tuple[str, str]]:
    """Yield each block of text with its encoding, decoding it again if it turns out not to be UTF-8.

    The choice is made at the first block that is not ASCII, since all the candidates agree up to there.
    """
    for text, encoding in texts:
        if text.isascii():
            yield text, encoding
        elif is_utf8(first := text.encode(errors="surrogateescape")):
            yield from chain([(text, encoding)], texts)
        else:
            encoding = declared or detect_encoding(first)
            if not declared and encoding == "cp1252" and len(_NOT_WESTERN.findall(first)) > 4 + len(first) / 200:
                raise W2VError(
                    f"{name} is in an old encoding that cannot be detected for sure. Save it as UTF-8. Or name it with "
                    f"`encoding=`: cp1250 for Central European languages, cp1254 for Turkish, cp1257 for "
                    "Baltic ones, or cp1252 for Western ones."
                )
            report(encoding)
            blocks = chain([first], (text.encode(errors="surrogateescape") for text, _ in texts))
            yield from zip(codecs.iterdecode(blocks, encoding, "w2v-mark"), repeat(encoding))


def _is_binary(head: bytes, encoding: str) -> bool:
    """Return True if a file has NULs among many unprintable characters. A log file may have a stray NUL."""
    if b"\0" not in head:
        return False
    text = head.decode(encoding, "replace")
    is_unspaced = len(text) > 200 * max(1, sum(map(text.count, " \t\n")))
    return "\0" in text and bool(OWN_FILE.match(head) or is_unspaced or 7 * len(_UNPRINTABLE.findall(text)) > len(text))


def _undecodable(text: str, at: int, name: str, first_line: int, encoding: str) -> W2VError:
    line, byte = first_line + text.count("\n", 0, at), ord(text[at : at + 2].removeprefix("\udfff")[0]) & 0xFF
    return UndecodableError(
        f"{name}, line {line}: byte 0x{byte:02x} is not valid {encoding.removesuffix('-sig').upper()}. "
        f"If it has another encoding, name that with `encoding=`."
    )
