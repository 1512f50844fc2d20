"""Strip the markup from HTML, XML, Markdown, WikiExtractor's output and Aozora Bunko's texts.

In the text that is left, a blank line separates paragraphs.
"""

import html
import html.entities
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, groupby, islice
from xml.parsers import expat

from w2v.errors import W2VError, warn
from w2v.text.paragraphs import unwrapped

# fastText's labels, each at the start of a word. People put commas between them, or nothing.
LABELS = re.compile(r"__label__(?<!\S__label__)\S+")

# HTML, which selectolax parses.

MAX_TAG = 1 << 25  # characters of one tag, comment or script
PIECE = 1 << 16  # characters that are parsed at a time, since a tree takes some twenty times the memory of its page
_HTML_UNSEEN = ["script", "style", "template", "rt", "rp", "svg", "iframe", "noembed", "noframes"]
_INLINE = """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp small span
    strike strong time tt u var wbr"""
_SPACED = "br img sub sup td th label input"  # these separate words, but not paragraphs
_LINE_END, _PARAGRAPH_END = "\u2028", "\u2029"  # these mark real breaks, unlike the line ends of the source
# A comment, script or style, up to its end or that of the page. XHTML may close such an element in its own tag.
_RAW = re.compile(
    r"(?is)<(?:!--(?:-?>|.*?(?:--!?>|(?P<comment>\Z)))|!\[[^<>]*>|(?:script|style|title|textarea|iframe)\b[^<>]*/>"
    r"|(script|style)(?=[\s>]).*?(?:</\2\s*>|(?P<script>\Z)))"
)
_BLOCK = re.compile(r"(?i)<(?:p|div|li|tr|h[1-6]|dt|pre|table|section|article)[\s>]")
_SPACE = re.compile(r"\s(?![^<>]{0,1000}>)")  # outside any tag
_BEFORE_SPACED = re.compile(rf"(?i)<(?=/?(?:{_SPACED.replace(' ', '|')})[\s/>])")


def html_text(texts: Iterable[str], name: str) -> Iterator[str]:
    """Yield the text of a page, or of many that were joined, a piece at a time."""
    page = ""
    for text in texts:
        page += text
        while len(page) > PIECE and (
            cut := _safe_cut(page, _BLOCK) or (len(page) > 32 * PIECE and _safe_cut(page, _SPACE))
        ):
            yield snippet_text(page[:cut], name) + "\n\n"
            page = ("<table>" if page[cut : cut + 3].lower() == "<tr" else "") + page[cut:]
        if len(page) > MAX_TAG:
            raise W2VError(f"{name}: a tag, comment or script is not closed within {MAX_TAG >> 20} MB. Fix the page.")
    yield snippet_text(page, name)


def _safe_cut(page: str, edge: re.Pattern[str]) -> int:
    """Return the first match of `edge` after PIECE characters that is in no comment or script, or else 0."""
    start, end = 0, PIECE
    while found := edge.search(page, end):
        raws = list(_RAW.finditer(page, start, found.start()))
        if not raws or raws[-1]["comment"] is raws[-1]["script"] is None:
            return found.start()
        start = end = _RAW.match(page, raws[-1].start()).end()  # type: ignore[union-attr]
    return 0


def stray_html_cleaner(head: str, name: str) -> Callable[[str], str]:
    """Return a function that strips HTML from mostly plain text, but keeps the likes of <hostname> and <a@b.org>."""
    tags = "|".join({*f"{_INLINE} {_SPACED} p li hr".split(), *re.findall(r"</(\w+)", head)})
    placeholder = re.compile(rf"(?i)<(?![/!?]|(?:{tags})\s*/?>|\w+ [\w-]+=)")
    return lambda text: snippet_text(placeholder.sub("&lt;", text), name)


def snippet_text(source: str, name: str) -> str:
    """Return the text of a string of HTML."""
    if "<" not in source and "&" not in source:
        return unwrapped(source)
    from selectolax.lexbor import LexborHTMLParser

    def left_out(raw: re.Match[str]) -> str:
        if raw["comment"] is not None or raw["script"] is not None:
            warn(f"{name}: a <{raw[2] or '!--'}> is never closed, so the rest of its page was left out.")
        return ""

    tags, end, rest = _RAW.sub(left_out, source).rpartition(">")  # after the last tag, x<y is text
    tree = LexborHTMLParser(_BEFORE_SPACED.sub(" <", tags + end) + rest.replace("<", "&lt;"))
    tree.strip_tags(_HTML_UNSEEN)
    tree.unwrap_tags(f"{_INLINE} {_SPACED}".split(), delete_empty=True)
    tree.merge_text_nodes()
    for node in reversed(tree.tags("pre")):
        node.replace_with(node.text(separator="\n\n").replace("\n", _LINE_END))
    paragraphs = unwrapped(tree.root.text(separator=_PARAGRAPH_END) if tree.root else "").split(_PARAGRAPH_END)
    return "\n\n".join(filter(str.strip, paragraphs)).replace(_LINE_END, "\n").replace("\r", "\n")


# XML, which expat streams.

_XML_UNSEEN = {"script", "style", "template", "rt", "rp", "svg", "teiheader", "fw"}
_PARAGRAPHS = {"p", "para", "s", "sentence", "l", "head", "title", "ab", "u", "li", "item"}  # of TEI, JATS and DocBook
_XML_SPACED = {"w", "c", "pc", "tok", "token", "word", "wf", "lb", "br", "note", "sup", "sub"}
_ESCAPED_TAG = re.compile(r"<(?:/(?:p|a|b|i|em|strong|div|span|li|h\d)>|br ?/?>|img )")
_PROLOG = re.compile(
    r"""(?sx) <\?xml\s[^<>]*+> | <!DOCTYPE (?: [^\[<>"'] | "[^"]*+" | '[^']*+' )*+
        (?: \[ (?: <!--.*?--> | [^\]"'] | "[^"]*+" | '[^']*+' )*+ \] \s*+ )? >"""
)


def xml_text(pieces: Iterable[str], name: str, *, with_html: bool = True) -> Iterator[str]:
    """Yield the text of XML. `with_html` also strips the HTML that a feed has escaped inside it.

    The file's own declarations are never read, so none of its entities can be expanded, nor any address opened. The
    whole file is wrapped in one more element, so it may have several roots.
    """
    reader, parser, waiting = _XmlHandler(name, with_html), expat.ParserCreate("utf-8"), 0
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
            yield _flush(reader.out)
        parser.Parse("</all>", True)
    except expat.ExpatError as error:
        raise W2VError(
            f"{name}, line {error.lineno}: bad XML ({expat.ErrorString(error.code)}). If the file is whole, "
            f'pass `markup="html"`, which takes loose markup.'
        ) from None
    yield _flush(reader.out)
    if reader.unknown:
        warn(f"{name}: left out entities such as &{reader.unknown};. Those that a file declares are not expanded.")


def _without_prologs(text: str) -> str:
    """Remove XML declarations and DOCTYPEs. One that is quoted in a CDATA section must end inside that section."""
    return "]]>".join(_PROLOG.sub(lambda found: "\n" * found[0].count("\n"), part) for part in text.split("]]>"))


class _XmlHandler:
    """This collects the text of any XML. An element inside running text is inline, and any other ends a paragraph."""

    def __init__(self, name: str, with_html: bool) -> None:
        self._name, self._with_html = name, with_html
        self.out: list[str] = []
        self.unknown = ""
        self._running = [False]  # for each open element: whether running text has begun in it, or around it
        self._hidden = 0  # the depth inside an element whose text is left out
        self._ended = False  # an element has ended, and no text has come since
        self._glued = False  # the next text continues the last word
        self._paragraphs = 0  # how many are open. Outside them, a line end may be all that separates two texts

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2].lower()
        if self._hidden or tag in _XML_UNSEEN:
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
        """Add the text of an entity if HTML defines it. Otherwise note its name for a warning."""
        self.unknown = self.unknown or ("" if f"{name};" in html.entities.html5 else name[:60])
        self.text(html.entities.html5.get(f"{name};", " "))


def _flush(out: list[str]) -> str:
    text = "".join(out)
    out.clear()
    return text


# Markdown.

_TAGS = f"{_INLINE} {_SPACED} p div hr h[1-6] ul ol li table thead tbody tr pre details summary center picture source"
_MARKDOWN = re.compile(
    rf"""(?x) ` (?P<code> ``(?s:.*?)(?:```|\Z) | [^`\n]++` )
    | \( (?<=\]\() (?:[^()\s]|\([^()\s]*+\))*+ (?:\ "[^"\n]*+")? \)  # the address of a link
    | \[ (?<!.\[) [^\]^\n]++ \]:\ ++ <?(?:https?:|[./\#])\S++.*     # or of a reference
    | <!-- (?s:.*?) (?:-->|(?P<open>\Z))
    | < (?P<tag> /(?:{"|".join(_TAGS.split())}) | (?:br|hr|p|div|details|summary|t[rdh]|li|[uo]l|b|i|em|kbd|su[bp])\ ?/?
               | (?:{"|".join(_TAGS.split())}) \s [^<>=]*+ = [^<>]*+ ) >
    | & (?P<entity> \#?\w{{1,8}}; )"""
)


def markdown_text(text: str) -> str:
    """Return Markdown without HTML and the addresses of its links. Code and <placeholders> stay as they are."""

    def shown(found: re.Match[str]) -> str:
        if found["code"] or found["open"] is not None:
            return found[0]
        return html.unescape(found[0]) if found["entity"] else " " * bool(found["tag"]) + "\n" * found[0].count("\n")

    return _MARKDOWN.sub(shown, text) if any(sign in text for sign in "]<&") else text


# WikiExtractor's output.

_DOC_TAG = re.compile(r"\s*(<doc\s.*>|</doc>)\s*")
_LEFTOVER = re.compile(r"</?(?:(a|b|i|em|span|small)|[a-zA-Z]\w*+)(?:\s[^<>]{0,1000}+|/)?>|__[A-Z]++__")
_PLACEHOLDER = re.compile(r"\b(?:formula|codice)_\d+\b")


def wikiextractor_articles(lines: Iterable[str], *, keep_placeholders: bool) -> Iterator[Iterator[str]]:
    """Yield the lines of each article, without the tags, entities and placeholders that WikiExtractor leaves in it."""

    def cleaned(line: str) -> str:
        if "&" in line and ";" in line:
            line = _unescaped(_unescaped(line))
        if "<" in line or "__" in line:
            line = _LEFTOVER.sub(lambda found: "" if found[1] else " ", line)
        return _PLACEHOLDER.sub("", line) if "_" in line and not keep_placeholders else line

    for is_edge, article in groupby(lines, lambda line: _DOC_TAG.fullmatch(line) is not None):
        if not is_edge:
            yield map(cleaned, article)


def _unescaped(text: str) -> str:
    """Replace HTML's entities. An overlong number is cut to nine digits, since Python refuses to parse thousands."""
    return html.unescape(re.sub(r"&#(?=\d{10})0*(\d{1,9})\d*", r"&#\1", text))


# Aozora Bunko's texts.

_NOTE = re.compile(r"(※)?［＃((?:[^［］]++|［[^［］]*+］)*+)］")
_RUBY = re.compile(r"《[^《》]*+》|｜")
_RULE = re.compile(r"[-－]{20,}\s*")
_MAX_FRONT_LINES, _MAX_CREDIT_LINES = 60, 100


def aozora_text(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines of one or more works, without ruby readings, notes, the title and legend, and the credits."""
    ahead: list[str] = []
    rest, at_start = iter(lines), True
    while True:
        if at_start:
            ahead += islice(rest, _MAX_FRONT_LINES)
            ahead, at_start = ahead[_front_matter_lines(ahead) :], False
        if (line := ahead.pop(0) if ahead else next(rest, None)) is None:
            return
        if re.match("底本[：:]", line):
            ahead += islice(rest, max(0, _MAX_CREDIT_LINES - len(ahead)))
            ahead, at_start = ahead[_credit_lines(ahead) :], True
        else:
            yield _RUBY.sub("", _NOTE.sub(_rare_character, line))


def _front_matter_lines(lines: list[str]) -> int:
    """Return how many lines the title and the legend of marks take at the start of a work."""
    rules = [at for at, line in enumerate(lines[:_MAX_FRONT_LINES]) if _RULE.fullmatch(line)]
    is_key = len(rules) > 1 and re.search("記号について|《》|［＃", "".join(lines[rules[0] : rules[1]]))
    return 0 if not is_key or any(line.startswith("底本") for line in lines[: rules[0]]) else rules[1] + 1


def _credit_lines(lines: list[str]) -> int:
    """Return how many lines the credits take. They end with a fixed sentence, or with the last line that fits them."""
    credit = re.compile(r"\s*$|[\s※]|\d{4}|.{1,16}[：:]")
    for at, line in enumerate(chain(lines, ["end"])):
        if line.startswith("このファイルは、インターネットの図書館"):
            return at + 1
        if not credit.match(line):
            return at
    return len(lines)


def _rare_character(note: re.Match[str]) -> str:
    """Return the character that a note after ※ gives by its code, since Shift_JIS lacks it. Drop any other note."""
    with suppress(ValueError):
        if note[1] and (code := re.search(r"U\+([0-9A-Fa-f]{4,5})", note[2])):
            return chr(int(code[1], 16)).encode().decode()
        if note[1] and (code := re.search(r"(?:水準|、)([12])-(\d\d?)-(\d\d?)(?!\d)", note[2])):
            plane, row, cell = map(int, code.groups())
            return bytes([0x8F] * (plane - 1) + [0xA0 + row, 0xA0 + cell]).decode("euc_jis_2004")
    return note[1] or ""
