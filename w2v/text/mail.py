"""Extract the subjects and text bodies from mail: an mbox file, or one message."""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import EmailMessage
from typing import Any

from w2v.errors import W2VError, plural, warn
from w2v.io.decoding import MAX_LINE_BYTES, detect_encoding, encoding_by_label, is_utf8, too_long, with_lf
from w2v.text.markup import html_text

# A line of "From", a sender and perhaps a time, which a header follows. `mailbox` would split at "From here on" too.
_SEPARATOR = re.compile(rb"\n(?=From (?:\S*|\S*@.*|.*\d:\d\d.*)\r?\n[\w-]+:(?!//))")


class _Message(EmailMessage):
    """This adds `get_body` to the compat32 policy, which is five times as fast, and takes broken headers."""

    def is_attachment(self) -> bool:
        return self.get_content_disposition() == "attachment"


def mbox_messages(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """Yield each message of an mbox file."""
    held, line = bytearray(), 1
    for block in blocks:
        searched = max(0, len(held) - 1000)
        held += block
        start = 0
        for end in [found.end() for found in _SEPARATOR.finditer(held, searched)]:
            yield bytes(held[start:end])
            start = end
        line += held.count(b"\n", 0, start)
        del held[:start]
        if len(held) > MAX_LINE_BYTES:
            raise too_long(name, line, "one message")
    yield bytes(held)


def mail_texts(messages: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """Yield each message's subject and bodies, with blank lines between. `encoding` is for the parts that name none."""
    broken = 0
    for number, content in enumerate(messages, 1):
        try:
            message = message_from_bytes(content.removeprefix(codecs.BOM_UTF8).lstrip(), _Message)
            texts = [_subject(message, encoding), *_bodies(message, encoding, f"{name}, message {number}")]
        except RecursionError:
            raise W2VError(f"{name}, message {number}: it is nested too deeply to read. Remove it.") from None
        text = with_lf("\n\n".join(texts))
        broken += "\ufffd" in text
        yield text + "\n\n"
    if broken:
        warn(
            f"{name}: left out broken bytes in {plural(broken, 'message')}. "
            "If they name no encoding, give theirs with `encoding=`."
        )


def _subject(message: Any, encoding: str | None) -> str:
    subject = message.get("Subject", "")
    try:
        pieces = decode_header(subject)
    except HeaderParseError:
        pieces = [(subject, None)]
    texts = (piece if isinstance(piece, str) else _decoded(piece, charset, encoding) for piece, charset in pieces)
    return " ".join("".join(texts).split())


def _bodies(part: Any, encoding: str | None, place: str) -> Iterator[str]:
    """Yield the text of each part of a message that is no attachment. Of alternatives, prefer plain text."""
    if part is None or part.is_attachment():
        return
    if part.is_multipart() and part.get_content_subtype() == "alternative":  # the same text in several forms
        forms = ("".join(_bodies(part.get_body([form]), encoding, place)) for form in ("plain", "html"))
        yield next(filter(str.strip, forms), "")
    elif part.is_multipart():
        for inner in part.get_payload():
            yield from _bodies(inner, encoding, place)
    elif part.get_content_type() in ("text/plain", "text/html"):
        text = _decoded(part.get_payload(decode=True) or b"", part.get_content_charset(), encoding)
        yield "".join(html_text([text], place)) if part.get_content_subtype() == "html" else text


def _decoded(content: bytes, charset: str | None, encoding: str | None) -> str:
    """Decode a part by its charset. Detect it if that is us-ascii or unknown, which programs write when in doubt."""
    if charset and charset != "us-ascii":
        with suppress(LookupError, ValueError):
            text = content.decode(encoding_by_label(charset) or charset, "replace")
            return text.encode(errors="replace").decode()  # UTF-7 can give half a character
    return content.decode(encoding or ("utf-8" if is_utf8(content) else detect_encoding(content)), "replace")
