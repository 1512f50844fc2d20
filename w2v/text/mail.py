"""The subjects and text bodies of mail: an mbox file, or one message."""

import io
import re
from collections.abc import Iterable, Iterator
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from typing import Any

from w2v.errors import W2VError, mention, warn
from w2v.files.compression import Joined
from w2v.files.decoding import MAX_LINE_BYTES, too_long
from w2v.text.markup import html_text

_HEADER = re.compile(rb"[\w-]+:")


def mail_text(blocks: Iterable[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """A blank line ends each subject and body. `encoding` is for the parts that name none."""
    broken = 0
    for line, content in _messages(blocks, name):
        try:
            message = message_from_bytes(content)
            texts = [_subject(message, encoding), *_bodies(message, encoding, f"{name}, line {line}")]
        except RecursionError:
            raise W2VError(f"{name}, line {line}: the message is nested too deeply to read. Remove it.") from None
        text = "\n\n".join([*texts, ""]).replace("\r\n", "\n").replace("\r", "\n")
        broken += "\ufffd" in text
        yield text
    if broken:
        warn(
            f"{name}: {broken:,} message(s) have broken bytes, which were left out. "
            f"If they name no encoding, give theirs with {mention('encoding')}."
        )


def _messages(blocks: Iterable[bytes], name: str) -> Iterator[tuple[int, bytes]]:
    """Each with the line that it starts on. In an mbox, that is a line of "From ..." which a header follows."""
    file = io.BufferedReader(Joined(filter(None, blocks)))
    content, last, start, number = bytearray(), file.readline(MAX_LINE_BYTES).removeprefix(b"\xef\xbb\xbf"), 1, 1
    while line := file.readline(MAX_LINE_BYTES):
        if content and last.startswith(b"From ") and _HEADER.match(line):
            yield start, bytes(content)
            content, start = bytearray(), number
        content += last
        last, number = line, number + 1
        if len(content) >= MAX_LINE_BYTES:
            raise too_long(name, start, "one message")
    yield start, bytes(content + last)


def _subject(message: Message, encoding: str | None) -> str:
    subject = message.get("Subject", "")
    try:
        pieces = decode_header(subject)
    except HeaderParseError:
        pieces = [(subject, None)]
    texts = (piece if isinstance(piece, str) else _decoded(piece, charset, encoding) for piece, charset in pieces)
    return " ".join("".join(texts).split())


def _bodies(part: Any, encoding: str | None, place: str) -> Iterator[str]:
    if part.get_content_disposition() == "attachment":
        return
    if part.is_multipart():
        inner = part.get_payload()
        if part.get_content_subtype() == "alternative":  # the same text in several forms
            inner = [one for one in inner if one.get_content_type() == "text/plain" and one.get_payload()] or inner[-1:]
        for one in inner:
            yield from _bodies(one, encoding, place)
    elif part.get_content_type() in ("text/plain", "text/html"):
        text = _decoded(part.get_payload(decode=True) or b"", part.get_content_charset(), encoding)
        yield "".join(html_text([text], place)) if part.get_content_subtype() == "html" else text


def _decoded(content: bytes, charset: str | None, encoding: str | None) -> str:
    """Programs write us-ascii, or a name of their own, when they do not know."""
    try:
        text = content.decode(charset if charset not in (None, "us-ascii") else encoding or "utf-8", "replace")
    except (LookupError, ValueError):
        text = content.decode(encoding or "utf-8", "replace")
    return text.encode(errors="replace").decode()  # UTF-7 can give half a character
