"""What a file is, by charset-normalizer: text in some encoding, or no text at all."""

import codecs
import re
from typing import Any

from w2v.errors import mention

_MARKS = {  # UTF-32 comes first: its little-endian mark starts with that of UTF-16
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# Containers that may hold so much plain text that they would pass for it: tar, PDF, and a model or checkpoint.
_CONTAINER = re.compile(rb"(?s).{257}ustar(\0|  \0)|%PDF-\d|....\0\0\0\0\{")
_UTF8, _UTF16 = ["ascii", "utf_8"], ["utf_16_le", "utf_16_be"]
# The encodings that are worth suggesting. Of those that fit equally well, the first here is named.
_LEGACY = "cp1252 cp1250 cp1251 koi8_r cp1253 cp1254 cp1255 cp1256 cp1257 cp874 cp932 euc_jp gb18030 cp950 cp949"
NO_HINT = f"If it has another encoding, name that with {mention('encoding')}"


def encoding_of(head: bytes, given: str | None) -> str | None:
    """How to decode a file that starts so: by its mark, else as `given`, else as Unicode. None if it is not text."""
    stated = next((name for mark, name in _MARKS.items() if head.startswith(mark)), given)
    encoding = codecs.lookup(stated or "utf-8").name
    text = head.decode(encoding, "ignore")
    if _CONTAINER.match(head):
        return None
    if "\0" not in text:  # UTF-16 and binary files have that byte
        return encoding
    if not stated:
        whole = head[: 2 * max(map(head[::2].rfind, b"\0\n "))] if len(head) > 4096 else head  # no half character
        best = max(_matches(whole, _UTF8 + _UTF16, mess=1.6), key=_gaps, default=None)
        if best and best.encoding in _UTF16 and _gaps(best):
            return best.encoding
    return encoding if _matches(text.encode(errors="ignore"), _UTF8, mess=1.0) else None


def declared_encoding(head: bytes) -> str | None:
    """The one that an XML declaration or a meta element names, unless the file was saved as UTF-8 since."""
    from charset_normalizer.utils import any_specified_encoding

    found = unless_utf8(any_specified_encoding(head), head)
    return None if found and found.startswith("utf") else {"latin_1": "cp1252", "ascii": None}.get(found or "", found)


def unless_utf8(encoding: str | None, head: bytes) -> str | None:
    """`encoding`, or None if the text is plainly UTF-8. A few Chinese characters in GBK can be that by chance."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(head) if encoding else ""
    except UnicodeDecodeError:
        return encoding
    if text.isascii():
        return encoding
    has_pairs = len(head.decode(encoding or "", "replace")) < len(head)
    return encoding if has_pairs and max(text) < "\u0800" and len(head) - len(text) < 16 else None


def hint(sample: bytes) -> str | None:
    """What to tell the user about these bytes, which are not UTF-8."""
    order = _LEGACY.split()
    matches = _matches(sample, order, mess=0.2)
    ranked = sorted((-m.coherence, order.index(name)) for m in matches for name in m.could_be_from_charset)
    if not ranked:
        return None
    best, *others = (order[place] for _, place in ranked[:3])
    return f"It looks like {best}: pass {mention('encoding', best)}" + (f" (or {', '.join(others)})" if others else "")


def _matches(sample: bytes, encodings: list[str], mess: float) -> list[Any]:
    """The library allows a `mess` of 0.2, which suits prose. A corpus may be ids, or a log with control characters."""
    from charset_normalizer import from_bytes

    return list(from_bytes(sample, threshold=mess, cp_isolation=encodings, enable_fallback=False))


def _gaps(match: Any) -> int:
    """Short ASCII is also valid UTF-16, but then has no spaces or line ends."""
    return sum(map(str(match).count, " \t\r\n"))
