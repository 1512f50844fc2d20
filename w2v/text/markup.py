"""Take the markup out of a text, by its kind. Each kind's library is imported when a file of it is met."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain

from w2v.io.decoding import MAX_LINE_BYTES, cut_after, encoded, split_lines, too_long
from w2v.text import notations
from w2v.text.html import html_text, snippet_text

DOCUMENTS = (
    "html",
    "xml",
    "mail",
    "wikiextractor",
    "notebook",
    "pdf",
    "docx",
)  # whose lines are not texts of their own
# fastText's, at the start of a word. People put commas between them, or nothing.
LABELS = re.compile(r"__label__(?<!\S__label__)\S+")
_CUE = re.compile(r"(?m)^(?:\d+ *|.* --> .*|WEBVTT.*)$")
Documents = Iterable[Iterator[bytes]]


def documents_in(
    kind: str, blocks: Iterator[bytes], name: str, encoding: str | None, rules: int
) -> tuple[str | None, Documents]:
    """Return what a file's documents are called if it may have several, and the text of each."""
    if kind == "mail":
        from w2v.text.mail import mail_texts, mbox_messages

        first = next(blocks, b"")
        is_mbox = first.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"From ") and not name.lower().endswith(
            ".eml"
        )
        blocks = chain([first], blocks)
        messages = mbox_messages(blocks, name) if is_mbox else [_whole(blocks, name)]
        return "message" if is_mbox else None, (encoded([text]) for text in mail_texts(messages, name, encoding))
    if kind == "wikiextractor":
        articles = notations.wikiextractor_articles(split_lines(blocks, name), keep_placeholders=rules < 4)
        return "article", (encoded(chain((line + "\n" for line in lines), ["\n"])) for lines in articles)
    return None, [blocks if kind in ("text", "pdf", "docx") else encoded(_text_of(kind, blocks, name, rules))]


def _text_of(kind: str, blocks: Iterator[bytes], name: str, rules: int) -> Iterator[str]:
    if kind == "html":
        return html_text(map(bytes.decode, blocks), name)
    if kind == "xml":
        from w2v.text.xml import xml_text

        return xml_text(map(bytes.decode, blocks), name, with_html=rules >= 4)
    if kind == "notebook":
        from w2v.text.documents import notebook_text

        return notebook_text(_whole(blocks, name), name)
    if kind == "aozora":
        return (line + "\n" for line in notations.aozora_text(split_lines(blocks, name)))
    clean = notations.markdown_text if kind == "markdown" else partial(_CUE.sub, "")
    return (clean(block.decode()) for block in cut_after(b"\n", blocks))


def line_cleaner(kind: str, name: str, rules: int) -> Callable[[str], str]:
    """Return a function that gives the text of one line or cell that has such markup."""

    def clean(text: str) -> str:
        _, documents = documents_in(kind, iter([text.encode()]), name, None, rules)
        return b"".join(chain.from_iterable(documents)).decode()

    return partial(snippet_text, name=name) if kind == "html" else clean


def _whole(blocks: Iterable[bytes], name: str) -> bytes:
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_LINE_BYTES:
            raise too_long(name, 1, "the file, which must be held whole,")
    return bytes(content)
