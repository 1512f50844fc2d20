"""The text of PDFs, Word documents and Jupyter notebooks. A blank line separates its paragraphs."""

import json
import re
import threading
import zipfile
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import IO
from xml.parsers import expat

from w2v.errors import W2VError
from w2v.io.open import reading
from w2v.support.importing import require
from w2v.text.notations import markdown_text
from w2v.text.paragraphs import with_blank_lines

_PDFIUM = threading.Lock()  # it must never be called from two threads at once
_WORD_PARTS = re.compile(r"word/(?:document\d*|(footnotes|endnotes))\.xml")
_WORD_SIGNS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_WORD_UNSEEN = {"Fallback", "moveFrom", "del", "rt", "pPr"}  # second copies, tracked deletions, readings and tab stops


def pdf_text(file: IO[bytes], name: str) -> Iterator[str]:
    """Yield each page, with its lines as they are set, and then a form feed."""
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
                    pages.append(text.get_text_range())
    if not any(map(str.strip, pages)):
        raise W2VError(f"{name} has no text, perhaps because it is a scan. Run OCR on it first.")
    for page in pages:  # pdfium marks a hyphen at the end of a line
        yield with_blank_lines(re.sub("[\x02\ufffe]", "-\n", re.sub("\r\n?", "\n", page))) + "\n\f"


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


def notebook_text(content: bytes, name: str) -> Iterator[str]:
    """Yield the text and the code of each cell, without its outputs."""
    with reading(name, "notebook"):
        notebook = json.loads(content)
        sheets = notebook.get("worksheets", [notebook])  # before version 4
        for cell in (cell for sheet in sheets for cell in sheet["cells"]):
            source = "".join(cell.get("source") or cell.get("input") or "").replace("\r\n", "\n").replace("\r", "\n")
            yield (markdown_text(source) if cell.get("cell_type") == "markdown" else source) + "\n\n"
