"""The text of HTML, by selectolax. A blank line separates its paragraphs."""

import re
from collections.abc import Callable, Iterable, Iterator

from w2v.errors import W2VError, warn
from w2v.text.paragraphs import unwrapped

MAX_TAG = 1 << 25  # characters of one tag, comment or script
PIECE = 1 << 16  # characters that are parsed at a time, since a tree takes some twenty times the memory of its page
UNSEEN = ["script", "style", "template", "rt", "rp", "svg", "iframe", "noembed", "noframes"]
INLINE = """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q rb ruby s samp small span
    strike strong time tt u var wbr"""
SPACED = "br img sub sup td th label input"  # these separate words, but not paragraphs
_LINE_END, _BREAK = "\u2028", "\u2029"  # those that count, unlike the line ends of the source
# What is no markup inside, up to its end or to the end of the page. XHTML may close such an element in its own tag.
_RAW = re.compile(
    r"(?is)<(?:!--(?:-?>|.*?(?:--!?>|(?P<comment>\Z)))|!\[[^<>]*>|(?:script|style|title|textarea|iframe)\b[^<>]*/>"
    r"|(script|style)(?=[\s>]).*?(?:</\2\s*>|(?P<script>\Z)))"
)
_BLOCK = re.compile(r"(?i)<(?:p|div|li|tr|h[1-6]|dt|pre|table|section|article)[\s>]")
_SPACE = re.compile(r"\s(?![^<>]{0,1000}>)")  # outside any tag
_BEFORE_SPACED = re.compile(rf"(?i)<(?=/?(?:{SPACED.replace(' ', '|')})[\s/>])")


def html_text(texts: Iterable[str], name: str) -> Iterator[str]:
    """Yield the text of a page, or of many that were joined, a piece at a time."""
    page = ""
    for text in texts:
        page += text
        while len(page) > PIECE and (cut := _cut(page, _BLOCK) or (len(page) > 32 * PIECE and _cut(page, _SPACE))):
            yield snippet_text(page[:cut], name) + "\n\n"
            page = ("<table>" if page[cut : cut + 3].lower() == "<tr" else "") + page[cut:]
        if len(page) > MAX_TAG:
            raise W2VError(f"{name}: a tag, comment or script is not closed within {MAX_TAG >> 20} MB. Fix the page.")
    yield snippet_text(page, name)


def _cut(page: str, edge: re.Pattern[str]) -> int:
    """Return the first edge after a piece's length that lies in no comment or script, or 0."""
    start, end = 0, PIECE
    while found := edge.search(page, end):
        raws = list(_RAW.finditer(page, start, found.start()))
        if not raws or raws[-1]["comment"] is raws[-1]["script"] is None:
            return found.start()
        start = end = _RAW.match(page, raws[-1].start()).end()  # type: ignore[union-attr]
    return 0


def keeping_placeholders(head: str, name: str) -> Callable[[str], str]:
    """Return `snippet_text` for plain text with some tags in it, where <hostname> and <a@b.org> are text."""
    tags = "|".join({*f"{INLINE} {SPACED} p li hr".split(), *re.findall(r"</(\w+)", head)})
    placeholder = re.compile(rf"(?i)<(?![/!?]|(?:{tags})\s*/?>|\w+ [\w-]+=)")
    return lambda text: snippet_text(placeholder.sub("&lt;", text), name)


def snippet_text(html: str, name: str) -> str:
    """Return the text of some HTML that is held whole."""
    if "<" not in html and "&" not in html:
        return unwrapped(html)
    from selectolax.lexbor import LexborHTMLParser

    def left_out(raw: re.Match[str]) -> str:
        if raw["comment"] is not None or raw["script"] is not None:
            warn(f"{name}: a <{raw[2] or '!--'}> is never closed, so the rest of its page was left out.")
        return ""

    tags, end, rest = _RAW.sub(left_out, html).rpartition(">")  # after the last tag, x<y is text
    tree = LexborHTMLParser(_BEFORE_SPACED.sub(" <", tags + end) + rest.replace("<", "&lt;"))
    tree.strip_tags(UNSEEN)
    tree.unwrap_tags(f"{INLINE} {SPACED}".split(), delete_empty=True)
    tree.merge_text_nodes()
    for node in reversed(tree.tags("pre")):
        node.replace_with(node.text(separator="\n\n").replace("\n", _LINE_END))
    paragraphs = unwrapped(tree.root.text(separator=_BREAK) if tree.root else "").split(_BREAK)
    return "\n\n".join(filter(str.strip, paragraphs)).replace(_LINE_END, "\n").replace("\r", "\n")
