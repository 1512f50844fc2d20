"""From bytes in any encoding to UTF-8 with LF line ends and no byte-order mark."""

import codecs
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from w2v.errors import W2VError, warn
from w2v.files.atomic import StrPath
from w2v.files.compression import BinaryFileError, display_name, open_bytes

BLOCK_BYTES = 1 << 20
_HEAD_BYTES = 1 << 16
_BOMS = {  # UTF-32 comes first: its little-endian mark starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_NOT_TEXT = {
    "a PDF document": rb"%PDF-\d",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a..[\x00-\x1f\x80-\xff]",
    "a 7z archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb"(?s:.{257})ustar[ \0]",
    "a Parquet file": rb"PAR1\x15",
    "an office document": rb"\xd0\xcf\x11\xe0",
    "a model file": rb"(?s:....)\0\0\0\0\{",
}
_CONTROLS = bytes([*range(9), *range(14, 26), 28, 29, 30, 31])
_BROKEN = "\udfff"  # stands for broken bytes until they are counted: no valid text holds a lone surrogate
codecs.register_error("w2v-mark", lambda error: (_BROKEN, error.end))  # type: ignore[attr-defined]


def read_lines(path: StrPath, *, encoding: str | None = None, errors: str = "strict") -> Iterator[str]:
    """The lines of a text file, compressed or not, without their ends."""
    with open_bytes(path) as stream:
        yield from split_lines(decode(stream, display_name(path), encoding=encoding, errors=errors))


def split_lines(blocks: Iterable[bytes]) -> Iterator[str]:
    start: list[str] = []  # of a line that goes on in the next block
    for block in blocks:
        *whole, rest = block.decode().split("\n")
        if whole:
            whole[0] = "".join([*start, whole[0]])
            start.clear()
            yield from whole
        start.append(rest)
    if last := "".join(start):
        yield last


def check_decoding(encoding: str | None, errors: str) -> None:
    if errors not in ("strict", "replace"):
        raise W2VError(f"--errors must be strict or replace, not {errors!r}.")
    try:
        "a".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise W2VError(f"Unknown --encoding {encoding!r}. Use a name such as utf-8, cp1252 or shift_jis.") from None


def decode(
    stream: BinaryIO, name: str, *, encoding: str | None = None, errors: str = "strict", check_binary: bool = True
) -> Iterator[bytes]:
    """Blocks of valid UTF-8, each ending at the end of a character."""
    check_decoding(encoding, errors)
    data = stream.read(_HEAD_BYTES)
    if bom := next((bom for bom in _BOMS if data.startswith(bom)), None):
        encoding, data = _BOMS[bom], data[len(bom) :]
    encoding = codecs.lookup(encoding or _unmarked_utf16(data) or "utf-8").name
    if check_binary:
        _refuse_binary(data, name, encoding)
    decoder = codecs.getincrementaldecoder(encoding)("strict" if errors == "strict" else "w2v-mark")
    line, broken, after_cr = 1, 0, False
    while True:
        if encoding == "utf-8" and data.isascii() and not decoder.getstate()[0]:
            block = data
        else:
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeDecodeError as error:
                before = error.object[: error.start].decode(encoding, "ignore")
                line += len(re.findall(r"\r\n?|\n", before)) - (after_cr and before.startswith("\n"))
                raise _undecodable(error, name, line, encoding) from None
            except UnicodeError as error:
                raise W2VError(f"{name} is not {encoding} ({error}). Pass another --encoding.") from None
            broken += text.count(_BROKEN)
            block = text.replace(_BROKEN, "\ufffd").encode(errors="replace")
        if block:
            block, after_cr = block.removeprefix(b"\n") if after_cr else block, block.endswith(b"\r")
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            line += len(block) - len(block.replace(b"\n", b""))  # several times as fast as count()
            yield block
        if not data:
            break
        data = stream.read(BLOCK_BYTES)
    if broken:
        warn(f"{name}: replaced {broken:,} broken byte sequence(s) with U+FFFD.")


def _control_share(data: bytes) -> float:
    return 1 - len(data.translate(None, _CONTROLS)) / len(data) if data else 0.0


def _decodes(head: bytes, encoding: str) -> bool:
    try:
        codecs.getincrementaldecoder(encoding)().decode(head)
    except UnicodeError:
        return False
    return True


def _unmarked_utf16(head: bytes) -> str | None:
    """UTF-16 without a mark shows itself by its spaces and line ends."""
    if b"\0" not in head or (_control_share(head) < 0.2 and _decodes(head, "utf-8")):
        return None
    for encoding in ("utf-16-le", "utf-16-be"):
        text = head.decode(encoding, "ignore")
        gaps = sum(map(text.count, " \t\r\n"))
        if gaps > len(text) / 1000 and not _control_share(text.encode()) and _decodes(head, encoding):
            return encoding
    return None


def _refuse_binary(head: bytes, name: str, encoding: str) -> None:
    kind = next((kind for kind, magic in _NOT_TEXT.items() if re.match(magic, head)), None)
    if encoding.startswith(("utf-16", "utf-32")):
        head = head.decode(encoding, "ignore").encode()
    # A stray NUL does not make text binary. Control bytes among bytes that are no UTF-8 do.
    if kind or _control_share(head) > (0.2 if _decodes(head, "utf-8") else 0.02):
        raise BinaryFileError(f"{name} is {kind or 'a binary file'}, not text. Unpack it or export its text first.")


def _undecodable(error: UnicodeDecodeError, name: str, line: int, encoding: str) -> W2VError:
    start = error.object.rfind(b"\n", 0, max(0, error.start - 4096)) + 1
    sample = error.object[max(start, error.start - _HEAD_BYTES) : error.start + _HEAD_BYTES]
    likely = _likely_encoding(sample[: sample.rfind(b"\n") + 1] if len(sample) > _HEAD_BYTES else sample)
    fix = (
        f"It looks like {likely}: pass --encoding {likely}"
        if likely and codecs.lookup(likely).name != encoding
        else "If it has another encoding, name that with --encoding"
    )
    return W2VError(
        f"{name}, line {line}: byte 0x{error.object[error.start]:02x} is not valid {encoding.upper()}. "
        f"{fix}, or pass --errors replace to carry on past broken bytes."
    )


def _likely_encoding(sample: bytes) -> str | None:
    text = sample.decode("utf-8", "replace")
    broken = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", "ignore")) > 4 * broken:
        return "utf-8"  # with a few broken bytes
    import charset_normalizer

    matches = charset_normalizer.from_bytes(sample)
    names = [name for match in matches for name in match.could_be_from_charset]
    lone_accents = len(re.findall(rb"[\x80-\xff]+", sample)) > 0.8 * broken and broken < len(sample) / 4
    if lone_accents and ("cp1252" in names or not names or len(sample) < 200) and _decodes(sample, "cp1252"):
        return "cp1252"  # the detector cannot tell the Latin code pages apart, and this is the commonest
    return names[0] if names else None
