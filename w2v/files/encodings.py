"""The encoding of a text: the one that it states, or else the one that charset-normalizer finds."""

import codecs
from typing import Any

_MARKS = {  # UTF-32 comes first: its little-endian mark starts with that of UTF-16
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


def encoding_by_mark(head: bytes) -> str | None:
    """Return the encoding that a byte-order mark states."""
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)


def encoding_by_label(label: str | None) -> str | None:
    """Return the codec that a page or a mail means by a label: iso-8859-1 is cp1252, and gb2312 is gb18030."""
    import webencodings

    found = webencodings.lookup(label or "")
    if found is None or found.name in ("replacement", "x-user-defined"):
        return None
    return "gb18030" if found.name == "gbk" else found.codec_info.name  # as the standard decodes it


def is_utf8(data: bytes) -> bool:
    """Return True for UTF-8, also with a few broken bytes. A detector would take that for cp1252, and garble it all."""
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
        """The library's own order takes café for Hebrew. Short ASCII is valid UTF-16, but then has no spaces."""
        place = min(map(names.index, match.could_be_from_charset))
        if b"\0" in data:
            return -sum(map(str(match).count, " \t\n")), match.chaos, place
        return 0, match.chaos - 0.1 * (match.coherence + match.multi_byte_usage) + 0.02 * (place > 0), place

    matches = from_bytes(sample, threshold=1.6, cp_isolation=names, preemptive_behaviour=False, enable_fallback=False)
    return names[min(map(rank, matches))[-1]] if matches else "utf-8"
