"""The text of XML, streamed. A blank line separates its paragraphs."""

import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from itertools import chain
from xml.parsers import expat

from w2v.errors import W2VError, warn
from w2v.text.html import MAX_TAG, snippet_text
from w2v.text.paragraphs import unwrapped

_UNSEEN = {"script", "style", "template", "rt", "rp", "svg", "teiheader", "fw"}
_PARAGRAPHS = {"p", "para", "s", "sentence", "l", "head", "title", "ab", "u", "li", "item"}  # of TEI, JATS and DocBook
_XML_SPACED = {"w", "c", "pc", "tok", "token", "word", "wf", "lb", "br", "note", "sup", "sub"}
_ESCAPED_TAG = re.compile(r"<(?:/(?:p|a|b|i|em|strong|div|span|li|h\d)>|br ?/?>|img )")
_PROLOG = re.compile(
    r"""(?sx) <\?xml\s[^<>]*+> | <!DOCTYPE (?: [^\[<>"'] | "[^"]*+" | '[^']*+' )*+
        (?: \[ (?: <!--.*?--> | [^\]"'] | "[^"]*+" | '[^']*+' )*+ \] \s*+ )? >"""
)


def xml_text(pieces: Iterable[str], name: str, *, with_html: bool = True) -> Iterator[str]:
    """Yield the text of XML, and `with_html`, also take out the HTML that a feed has escaped in it.

    The file's own declarations are never read, so none of its entities can be expanded, nor any address opened.
    All is put inside one more element, which lets a file have several documents.
    """
    reader, parser, waiting = _Xml(name, with_html), expat.ParserCreate("utf-8"), 0
    parser.UseForeignDTD(True)  # then an unknown entity is no error
    parser.buffer_text, parser.buffer_size = True, 1 << 20
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler, parser.SkippedEntityHandler = reader.text, reader.entity
    try:
        for piece in chain(["<all>"], pieces):
            before = parser.CurrentByteIndex
            parser.Parse(_without_prologs(piece.replace("\ufeff", "")))
            if (waiting := waiting + len(piece) if parser.CurrentByteIndex == before else 0) > MAX_TAG:
                line = parser.CurrentLineNumber
                raise W2VError(
                    f"{name}, line {line}: a tag or comment is not closed within {MAX_TAG >> 20} MB. Fix it."
                )
            yield _taken(reader.out)
        parser.Parse("</all>", True)
    except expat.ExpatError as error:
        raise W2VError(
            f"{name}, line {error.lineno}: bad XML ({expat.ErrorString(error.code)}). If the file is whole, "
            f'pass `markup="html"`, which takes loose markup.'
        ) from None
    yield _taken(reader.out)
    if reader.unknown:
        warn(f"{name}: left out entities such as &{reader.unknown};. Those that a file declares are not expanded.")


def _without_prologs(text: str) -> str:
    """One that is only quoted, in a CDATA section, must not reach past that section's end."""
    return "]]>".join(_PROLOG.sub(lambda found: "\n" * found[0].count("\n"), part) for part in text.split("]]>"))


class _Xml:
    """Any vocabulary of elements. One that stands in running text is inline, and any other ends a sequence."""

    def __init__(self, name: str, with_html: bool) -> None:
        self._name, self._with_html = name, with_html
        self.out: list[str] = []
        self.unknown = ""
        self._running = [False]  # for each open element: whether running text has begun in it, or around it
        self._hidden = 0
        self._ended = False  # an element has, and no text has come since
        self._glued = False
        self._paragraphs = 0  # that are open. Elsewhere, a line end may be all that parts two texts

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if self._hidden or tag in _UNSEEN:
            self._hidden += 1
            return
        if attributes.get("break") == "no":  # TEI's line end inside a word
            self.out[-1:], self._glued = [text.rstrip() for text in self.out[-1:]], True
        elif tag in _PARAGRAPHS or not (self._running[-1] or tag in _XML_SPACED):
            self.out.append("\n\n")
        elif self._ended or tag in _XML_SPACED:
            self.out.append(" ")
        self._running.append(self._running[-1] or tag in _PARAGRAPHS)
        self._paragraphs += tag in _PARAGRAPHS
        self._ended = False

    def end(self, tag: str) -> None:
        if self._hidden:
            self._hidden -= 1
            return
        tag = tag.rpartition(":")[2].lower()
        self._running.pop()
        self._paragraphs -= tag in _PARAGRAPHS
        if not self._glued:
            self.out.append("\n\n" if tag in _PARAGRAPHS else " " if tag in _XML_SPACED else "")
            self._ended = True

    def text(self, data: str) -> None:
        if self._hidden or not (data := data.lstrip() if self._glued else data):
            return
        if self._with_html and _ESCAPED_TAG.search(data):
            data = snippet_text(data, self._name)
        self.out.append(unwrapped(data) if self._paragraphs or data.isspace() else data)
        self._ended = self._glued = False
        if not data.isspace():
            self._running[-1] = True

    def entity(self, name: str, is_parameter: bool) -> None:
        """HTML's names mean the same everywhere."""
        self.unknown = self.unknown or ("" if f"{name};" in html5 else name[:60])
        self.text(html5.get(f"{name};", " "))


def _taken(out: list[str]) -> str:
    text = "".join(out)
    out.clear()
    return text
