"""Find the documents in a file of any kind, such as a mailbox, a PDF or a notebook, and yield the text of each.

In that text, a blank line separates paragraphs. A kind's library is imported only when a file of that kind is read.
"""

import codecs
import json
import re
import threading
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import IO
from xml.parsers import expat

from w2v.errors import W2VError
from w2v.io.decoding import MAX_LINE_BYTES, cut_after, encoded, peek, split_lines, too_long, with_lf
from w2v.io.open import reading
from w2v.support.importing import require
from w2v.text import markup
from w2v.text.paragraphs import with_blank_lines

# In these kinds of file, a line is only a piece of a longer text.
DOCUMENTS = ("html", "xml", "mail", "wikiextractor", "notebook", "pdf", "docx")
Documents = Iterable[Iterator[bytes]]  # for each document, its blocks of UTF-8
_CUE = re.compile(r"(?m)^(?:\d+ *|.* --> .*|WEBVTT.*)$")  # the number or the times of a subtitle
_PDFIUM = threading.Lock()  # it must never be called from two threads at once
_WORD_PARTS = re.compile(r"word/(?:document\d*|(footnotes|endnotes))\.xml")
_WORD_SIGNS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WORD_UNSEEN = {"Fallback", "moveFrom", "del", "rt", "pPr"}  # second copies, tracked deletions, readings and tab stops


def documents_in(
    kind: str, blocks: Iterator[bytes], name: str, encoding: str | None, rules: int
) -> tuple[str | None, Documents]:
    """Return the name for one of a file's documents, such as "message", and the text of each.

    The name is None if this kind of file is a single document. `rules` is the version of the reading rules.
    """
    if kind == "mail":
        from w2v.text.mail import mail_texts, mbox_messages

        first, blocks = peek(blocks)
        has_from_line = first.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"From ")
        is_mbox = has_from_line and not name.lower().endswith(".eml")
        messages = mbox_messages(blocks, name) if is_mbox else [_read_whole(blocks, name)]
        return "message" if is_mbox else None, (encoded([text]) for text in mail_texts(messages, name, encoding))
    if kind == "wikiextractor":
        articles = markup.wikiextractor_articles(split_lines(blocks, name), keep_placeholders=rules < 4)
        return "article", (encoded(chain((line + "\n" for line in lines), ["\n"])) for lines in articles)
    return None, [blocks if kind in ("text", "pdf", "docx") else encoded(_text_of(kind, blocks, name, rules))]


def _text_of(kind: str, blocks: Iterator[bytes], name: str, rules: int) -> Iterator[str]:
    """Yield the text of a file that is a single document, without its markup."""
    if kind == "html":
        return markup.html_text(map(bytes.decode, blocks), name)
    if kind == "xml":
        return markup.xml_text(map(bytes.decode, blocks), name, with_html=rules >= 4)
    if kind == "notebook":
        return _notebook_text(_read_whole(blocks, name), name)
    if kind == "aozora":
        return (line + "\n" for line in markup.aozora_text(split_lines(blocks, name)))
    clean = markup.markdown_text if kind == "markdown" else partial(_CUE.sub, "")
    return (clean(block.decode()) for block in cut_after(b"\n", blocks))


def line_cleaner(kind: str, name: str, rules: int) -> Callable[[str], str]:
    """Return a function that strips this kind of markup from one line or cell."""

    def clean(text: str) -> str:
        _, documents = documents_in(kind, iter([text.encode()]), name, None, rules)
        return b"".join(chain.from_iterable(documents)).decode()

    return partial(markup.snippet_text, name=name) if kind == "html" else clean


def _read_whole(blocks: Iterable[bytes], name: str) -> bytes:
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_LINE_BYTES:
            raise too_long(name, 1, "the file, which must be held whole,")
    return bytes(content)


def pdf_text(file: IO[bytes], name: str) -> Iterator[str]:
    """Yield the text of each page, with its line breaks, and then a form feed."""
    pdfium = require("pypdfium2", "pdf")
    with reading(name, "PDF"), _PDFIUM:
        try:
            document = pdfium.PdfDocument(file)
        except pdfium.PdfiumError as error:
            if getattr(error, "err_code", None) == pdfium.raw.FPDF_ERR_PASSWORD:
                raise W2VError(f"{name} is locked by a password. Save a copy without it.") from None
            raise
        pages = []
        with closing(document):
            for page in document:
                with closing(page), closing(page.get_textpage()) as text:
                    pages.append(text.get_text_range(0, text.count_chars()))  # pypdfium2 4 warns at the defaults
    if not any(map(str.strip, pages)):
        raise W2VError(f"{name} has no text, perhaps because it is a scan. Run OCR on it first.")
    for page in pages:  # pdfium marks a hyphen at the end of a line
        yield with_blank_lines(re.sub("[\x02\ufffe]", "-\n", with_lf(page))) + "\n\f"


def docx_text(file: IO[bytes], name: str) -> Iterator[str]:
    """Yield the body, with its tables and text boxes, and then the notes. A table's row is a paragraph."""
    texts: list[str] = []
    inside: list[str] = []  # the open elements

    def start(tag: str, attributes: object) -> None:
        inside.append(tag := tag.rpartition(":")[2])
        if tag in _WORD_SIGNS and _WORD_UNSEEN.isdisjoint(inside):
            texts.append(_WORD_SIGNS[tag])
        elif tag == "txbxContent":
            texts.append("\n\n")

    def end(tag: str) -> None:
        if inside.pop() in ("p", "tr"):
            texts.append(" " if "tr" in inside else "\n\n")

    def add(text: str) -> None:
        if inside[-1] == "t" and _WORD_UNSEEN.isdisjoint(inside):
            texts.append(text)

    with reading(name, "docx"), zipfile.ZipFile(file) as archive:
        for part in sorted(filter(_WORD_PARTS.fullmatch, archive.namelist())):
            parser = expat.ParserCreate()
            parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, add
            with archive.open(part) as xml:
                for block in iter(partial(xml.read, 1 << 20), b""):
                    parser.Parse(block)
                    yield "".join(texts).replace("\r", "\n")
                    texts.clear()
            parser.Parse(b"", True)


def _notebook_text(content: bytes, name: str) -> Iterator[str]:
    """Yield the text and the code of each cell, without its outputs."""
    with reading(name, "notebook"):
        notebook = json.loads(content)
        sheets = notebook.get("worksheets", [notebook])  # before version 4
        for cell in (cell for sheet in sheets for cell in sheet["cells"]):
            source = with_lf("".join(cell.get("source") or cell.get("input") or ""))
            yield (markup.markdown_text(source) if cell.get("cell_type") == "markdown" else source) + "\n\n"
