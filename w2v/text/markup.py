"""The text of HTML and XML, streamed. A blank line parts its paragraphs."""

import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from html.parser import HTMLParser
from itertools import chain
from xml.parsers import expat

from w2v.errors import W2VError, mention, warn

MAX_TAG = 1 << 25  # characters of one tag, comment or script
_UNSEEN = {"script", "style", "template", "rt", "rp", "svg", "teiheader", "fw"}
_HTML_INLINE = """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp small
    span strike strong time tt u var wbr"""
_HTML_SPACED = {"br", "img", "sub", "sup", "td", "th", "label", "input"}
_PARAGRAPHS = {"p", "para", "s", "sentence", "l", "head", "title", "ab", "u", "li", "item"}  # of TEI, JATS and DocBook
_XML_SPACED = {"w", "c", "pc", "tok", "token", "word", "wf", "lb", "br", "note", "sup", "sub"}
_PROLOG = re.compile(
    r"""(?sx) <\?xml\s[^<>]*+> | <!DOCTYPE (?: [^\[<>"'] | "[^"]*+" | '[^']*+' )*+
        (?: \[ (?: <!--.*?--> | [^\]"'] | "[^"]*+" | '[^']*+' )*+ \] \s*+ )? >"""
)
# Where a tag does not end, these are text. The parser would search to the end again from each of them.
_LONE_BRACKET = re.compile("<(?![^<>]*>)")
_UNSPACED = "\u3001-\u30ff\u3400-\u9fff"


def html_text(pieces: Iterable[str], name: str) -> Iterator[str]:
    parser = _Html()
    for piece in pieces:
        held, parser.rawdata = parser.rawdata, ""
        parser.feed(with_short_numbers(held + piece))
        if not parser.hidden and parser.rawdata.count("<") > 1000 and not parser.rawdata.startswith("<!--"):
            parser.rawdata = _LONE_BRACKET.sub("&lt;", parser.rawdata)
        if len(parser.rawdata) > MAX_TAG:
            raise _unclosed(name, parser.getpos()[0])
        yield _taken(parser.out)
    is_comment = parser.rawdata.startswith("<!--")
    if unclosed := parser.unclosed or parser.hidden or ("!--" if is_comment else ""):
        warn(f"{name}: a <{unclosed}> is never closed, so the rest of its page was left out.")
    parser.rawdata = "" if is_comment else _LONE_BRACKET.sub("&lt;", parser.rawdata)
    parser.close()
    yield _taken(parser.out)


def with_short_numbers(text: str) -> str:
    """Python refuses to read a reference of thousands of digits. Nine are as much beyond Unicode as those."""
    return re.sub(r"&#(?=\d{10})0*(\d{1,9})\d*", r"&#\1", text) if "&#" in text else text


def xml_text(pieces: Iterable[str], name: str) -> Iterator[str]:
    """The file's own declarations are never read, so none of its entities can be expanded, nor any address opened.

    All is put inside one more element, which lets a file have several documents.
    """
    reader, parser, waiting = _Xml(), expat.ParserCreate("utf-8"), 0
    parser.UseForeignDTD(True)  # then an unknown entity is no error
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = reader.start, reader.end
    parser.CharacterDataHandler, parser.SkippedEntityHandler = reader.text, reader.entity
    try:
        for piece in chain(["<all>"], pieces):
            before = parser.CurrentByteIndex
            parser.Parse(_without_prologs(piece.replace("\ufeff", "")))
            if (waiting := waiting + len(piece) if parser.CurrentByteIndex == before else 0) > MAX_TAG:
                raise _unclosed(name, parser.CurrentLineNumber)
            yield _taken(reader.out)
        parser.Parse("</all>", True)
    except expat.ExpatError as error:
        raise W2VError(
            f"{name}, line {error.lineno}: bad XML ({expat.ErrorString(error.code)}). If the file is whole, "
            f"pass {mention('markup', 'html')}, which takes loose markup."
        ) from None
    yield _taken(reader.out)
    if reader.unknown:
        warn(f"{name}: left out entities such as &{reader.unknown};. Those that a file declares are not expanded.")


def _without_prologs(text: str) -> str:
    """One that is only quoted, in a CDATA section, must not reach past that section's end."""
    return "]]>".join(_PROLOG.sub(lambda found: "\n" * found[0].count("\n"), part) for part in text.split("]]>"))


class _Html(HTMLParser):
    _inline = frozenset(_HTML_INLINE.split())

    def __init__(self) -> None:
        super().__init__()
        self.out: list[str] = []
        self.hidden: str | None = None
        self.unclosed: str | None = None  # a hidden element that only the end of its page ended
        self._depth, self._verbatim = 0, False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if self.hidden in ("rt", "rp") and tag in ("rt", "rp", "rb"):  # their end tags may be left out
            self.hidden = None
        if not self.hidden and tag in _UNSEEN:
            self.hidden, self._depth = tag, 0
        self._depth += tag == self.hidden
        self._verbatim |= tag == "pre"
        self._part(tag)

    def handle_endtag(self, tag: str) -> None:
        self._depth -= tag == self.hidden
        if tag == "html":
            self.unclosed = self.unclosed or self.hidden
        if self._depth <= 0 or tag in ("ruby", "html"):
            self.hidden = None
        self._verbatim &= tag != "pre"
        self._part(tag)

    def handle_data(self, data: str) -> None:
        if not self.hidden:
            self.out.append(data if self._verbatim else _unwrapped(data))

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """Before Python 3.13, an odd <![ raises an AssertionError."""
        return self.parse_bogus_comment(i)

    def _part(self, tag: str) -> None:
        if not self.hidden and tag not in self._inline and tag not in _UNSEEN:
            self.out.append(" " if tag in _HTML_SPACED else "\n\n")


class _Xml:
    """Any vocabulary of elements. One that stands in running text is inline, and any other ends a sequence."""

    def __init__(self) -> None:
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
        self.out.append(_unwrapped(data) if self._paragraphs or data.isspace() else data)
        self._ended = self._glued = False
        if not data.isspace():
            self._running[-1] = True

    def entity(self, name: str, is_parameter: bool) -> None:
        """HTML's names mean the same everywhere."""
        self.unknown = self.unknown or ("" if f"{name};" in html5 else name[:60])
        self.text(html5.get(f"{name};", " "))


def _unwrapped(text: str) -> str:
    if "\n" not in text:
        return text
    return re.sub(f"\n(?<=[{_UNSPACED}]\n)[ \t]*(?=[{_UNSPACED}])", "", text).replace("\n", " ")


def _taken(out: list[str]) -> str:
    text = "".join(out)
    out.clear()
    return text


def _unclosed(name: str, line: int) -> W2VError:
    return W2VError(f"{name}, line {line}: a tag, comment or script is not closed within {MAX_TAG >> 20} MB. Mend it.")
