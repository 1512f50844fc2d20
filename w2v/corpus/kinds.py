"""Detect what kind of text a file holds, from its name and its first bytes. `read` acts on the answers."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from w2v.errors import W2VError, keyword
from w2v.io.decoding import encoding_by_label
from w2v.io.paths import suffix_of
from w2v.io.tables.cells import Items
from w2v.io.tables.delimited import looks_like_table

HEAD = 1 << 14  # bytes that are looked at
LABEL = "__label__"  # fastText's mark
_SUFFIXES = {
    suffix: kind
    for kind, suffixes in {
        "html": ".html .htm .xhtml",
        "xml": ".xml .tei .svg",
        "markdown": ".md .markdown .mdx .rmd .qmd",
        "mail": ".eml .mbox .mbx",
        "notebook": ".ipynb",
        "subtitles": ".srt .vtt",
    }.items()
    for suffix in suffixes.split()
}
_MAIL_HEADERS = r"(?:[\w-]+:.*\n|[ \t].*\n){0,200}?"
_STARTS = {
    kind: re.compile(pattern)
    for kind, pattern in {
        "mail": rf"(?i)(?:From .*\n)?(?={_MAIL_HEADERS}From:)(?={_MAIL_HEADERS}(?:Subject|Date|To):)",
        "wikiextractor": r"\s*<doc id=.* url=",
        "html": r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*){0,9}+<(?:!doctype html|(?:html|head|body)[\s>])",
        "xml": r"\s*<(?:\?xml\s|TEI\b|mediawiki\b)",
        "subtitles": r"\s*(?:WEBVTT|\d+ *\n\d\d:\d\d:\d\d[,.]\d+ --> )",
    }.items()
}
_AOZORA = re.compile("《[ぁ-ヿ]+》|［＃")
_DECLARED = re.compile(rb"""(?i)<(?:meta\s[^<>]*charset|\?xml\s[^<>]*encoding)\s*=\s*["']?\s*([\w:.-]+)""")
_TAG = re.compile(r"""<(?:/(?!s>)[A-Za-z][\w:]{0,30}>|br ?/?>|[A-Za-z][\w:]{0,30} [\w:-]{1,30}=["'])""")
_ENTITY = re.compile(r"&(?:amp|quot|lt|gt|nbsp|apos|#x?[0-9a-fA-F]+|[a-z](?:acute|uml|grave));")
_LEFT_OPEN = re.compile(r"(?i)<(?:(?:script|style|!--)(?!.*(?:</s|-->))|\w+ [\w-]+=[^<>\n]*\n)")  # at a line's end
_JSON = re.compile(r"""\s*(?:\[\s*)?\{\s*["'][^"'\n]{1,60}["']\s*:""")
_LIST = re.compile(r"""\s*(?:(?:c\(|\[\[?)u?["'].{0,80}?["'](?:,? ?u?["']|\]\n)|\[\d+(?:, ?\d+){2})""")
# Wiki markup, parse trees, LaTeX and RTF, escapes, BBCode, and CoNLL's word on each line.
_NOTATION = re.compile(
    r"""(?x) \[\[ [^\[\]\n]{1,100} \]\] | \{\{\w | \((?:NP|VP|PP|NN|DT)\b
    | \\ (?: [a-z]{2,20}\{ | par\b | rtf1 | u[0-9a-f]{4} | x[89a-f][0-9a-f] ) | \[/(?:b|i|u|url|quote|img)\]
    | \n \d+ \t (?:[^\t\n]*\t){8} | \n \S+ [ \t] (?:\S+[ \t]){0,4} (?:O|[BI]-[A-Z]+) (?=\n)"""
)
# The bytes that continue a character in UTF-8, as Latin-1 and cp1252 show them.
_LATER_BYTE = "[\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore") + "]"
_MOJIBAKE = re.compile(f"[ÂÃÄÅÎÏÐÑ×ØÙ]{_LATER_BYTE}|[à-ð](?![\xa0«»…’“”–—]{{2}}){_LATER_BYTE}{{2}}")
_EDGE = re.compile(r"\s*[^\W\d]{0,8}[_-]?\d+[\s,;]+[^\W\d]{0,8}[_-]?\d+(?:[\s,;]+(?:\d*\.\d+|\d\d?|\{.*\}))?\s*")
_BBCODE = r"\[/?\w+(=[^]]*)?\]"
_AS_IT_IS = 'To read it as it stands, pass `markup="none"`.'


class AmbiguousFileError(W2VError):
    """A file could be read in several ways, and only the user can say which is meant."""


class Extras(NamedTuple):
    """These are what the lines or cells of a text hold besides their words."""

    tags: bool = False
    stamps: str | None = None  # a pattern
    labels: bool = False


def markup_by_name(name: str) -> str | None:
    """Return the markup that a file's extension implies, or None."""
    return _SUFFIXES.get(suffix_of(name))


def markup_by_start(head: str) -> str | None:
    """Return the markup that the start of a text shows, or None."""
    if kind := next((kind for kind, start in _STARTS.items() if start.match(head)), None):
        return kind
    if ("《" in head or "［" in head) and _is_frequent(_AOZORA, head, 500):
        return "aozora"
    return "html" if head.lstrip()[:1] == "<" and _is_frequent(_TAG, head, 1500) and _LEFT_OPEN.search(head) else None


def declared_encoding(head: bytes) -> str | None:
    """Return the encoding that a meta element or an XML declaration names, unless that is one of Unicode's own."""
    found = _DECLARED.search(head[:HEAD])
    encoding = found and encoding_by_label(found[1].decode())
    return encoding if encoding and not encoding.startswith("utf") else None


def extras_in(head: str) -> Extras:
    """Detect HTML tags, time stamps and fastText's labels in the start of a text."""
    has_labels = 3 * head.count(LABEL) > head.count("\n") - head.count("\n\n")
    return Extras(_is_frequent(_TAG, head, 1500) or _is_frequent(_ENTITY, head, 1000), _stamp_pattern(head), has_labels)


def mojibake_in(head: str) -> str | None:
    """Return an example, if a text is UTF-8 that was once decoded as Latin-1 or cp1252, and saved so."""
    found = not head.isascii() and _is_frequent(_MOJIBAKE, head, 5000) and _MOJIBAKE.search(head)
    return head[max(0, found.start() - 10) : found.end() + 10] if found else None


def refuse_wiki_dump(head: str, name: str) -> None:
    if re.match(r"\s*(?:<\?xml[^>]*>\s*)?<mediawiki\b", head):
        raise AmbiguousFileError(
            f"{name} is a MediaWiki dump, whose articles are in wiki markup. Run WikiExtractor, and read its output."
        )


def refuse_edges(head: str, name: str) -> None:
    """Raise if a text is plainly an edge list: by its name, or since every line is two numbered ids and any weight."""
    lines = [line for line in head.split("\n")[:-1] if line.strip() and line[0] not in "#%"]
    if suffix_of(name) in (".edges", ".edgelist", ".edg") or (len(lines) > 10 and all(map(_EDGE.fullmatch, lines[1:]))):
        raise AmbiguousFileError(
            f"{name} looks like a graph's edge list. For its nodes' vectors, train with `edges=True`. {_AS_IT_IS}"
        )


def refuse_unless_prose(head: str, name: str, *, is_file: bool, as_written: bool) -> None:
    """Raise if a text looks like a table, lists, JSON or a notation such as LaTeX, rather than prose."""
    lines = [f"{line}\n" for line in head.split("\n", 20)[:20] if line.strip()]
    if 2 * len(list(filter(_LIST.match, lines))) > len(lines):
        what, fix, start = "lists", "To keep each item as one token, pass `lists=True`.", 0
    elif 2 * len(list(filter(_JSON.match, lines))) > len(lines):
        what, fix, start = "objects of JSON or Python", "Save their text in a column of its own.", 0
    elif not as_written and _is_frequent(_NOTATION, head, 200, least=3) and (found := _NOTATION.search(head)):
        what, start = "a notation", found.start()
        fix = f"Pass {keyword('strip', _BBCODE)}." if found[0].startswith("[/") else "Convert it to plain text first."
    elif is_file and looks_like_table(head, numbers_are_words=as_written):
        by_number = "`no_header=True` `field=NUMBER`"
        what, fix, start = "a table", f"Choose a column with `field=NAME`, or {by_number}.", 0
        fix += f" {advice_for_lists(head)}"
    else:
        return
    example = head[start:].lstrip().partition("\n")[0][:60]
    raise AmbiguousFileError(f"{name} does not look like prose, but like {what}, as in {example!r}. {fix} {_AS_IT_IS}")


def refuse_lists_of_names(cells: Sequence[str], name: str, *, as_written: bool) -> None:
    """Raise if cells hold lists whose items would be cut into words, and are too short to be sentences."""
    items = [item[:1000] for cell in cells[:1000] if isinstance(cell, Items) for item in cell.values[:100]]
    cut = [item for item in items if re.search(r"\S\s+\S" if as_written else r"\w[^\w'.-]+\w|\d-\w|\w-\d", item)]
    if 20 * len(cut) > len(items) and sum(item.count(" ") for item in cut) < 3 * len(cut):
        raise AmbiguousFileError(
            f"{name} has lists whose items would be cut into words, such as {cut[0][:60]!r}. "
            f"To keep each as one token, pass `lists=True`. {_AS_IT_IS}"
        )


def advice_for_lists(head: str) -> str:
    """Return the sentence that says how to read each row of a file as a list of items."""
    separator = max(",;\t|", key=head.count).replace("\t", "\\t")
    return f"If each row is a list of items, pass {keyword('list_separator', separator)}."


def _is_frequent(sign: re.Pattern[str], text: str, spacing: int, least: int = 1) -> bool:
    """Return True if a pattern matches at `least` so often, and more than once in every `spacing` characters."""
    found = len(sign.findall(text))
    return found >= least and found * spacing > len(text)


# The time stamps that start the lines of a chat or a log.

_DATE = r"(?:\d{4}([-/.]) ?\d\d?\2 ?\d\d?|\d\d?[-/.] ?(?:\d\d?|[A-Za-z]{3})(?:[-/.] ?\d{4}|[-/]\d\d))\b\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|\s?[+-]\d\d:?\d\d\b)?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"
_UNIX_TIME = r"1\d{9}(?:\d{3}|\.\d+)?\b(?=.{0,40}\s[^\W\d]{2,}\s)"  # before words, or it may be an id
# A date or an address, after at most a weekday and a month. It is no cell of a table, and not the start of a sentence.
_BEFORE = r'(?:(?:[^\W\d]{2,9}[.,]{0,2}\s+){0,2}\d(?:[^\t,;"a-z]|,\s|(?<![a-z]{3})[a-z]){0,50}?(?<!\d))??'
_STAMP = re.compile(rf'[^\w"]{{0,4}}((?:{_BEFORE}{_TIME}|{_DATE}|{_UNIX_TIME})[\])]?)(?![\t;|"]|,\S)')
_MAY_BE_STAMPED = re.compile(r"\d(?:[:/.-] ?\w{1,3}[/.-] ?\d|:\d\d|\d{9})")
_SPEAKER = r"(?![^:]*\b(?:ERROR|WARN|WARNING|INFO|DEBUG|FATAL)\b)[^:]{1,40}:\s"
_STAMP_LINES = 60  # how many are examined


def _stamp_pattern(head: str) -> str | None:
    """Return a pattern for the stamp and any speaker, if over a third of the lines start with stamps of one shape."""
    lines = [line[:200] for line in head.split("\n", _STAMP_LINES)[:_STAMP_LINES] if line.strip()]
    if 3 * len(_MAY_BE_STAMPED.findall("\n".join(line[:60] for line in lines))) <= len(lines):
        return None
    found = list(filter(None, map(_STAMP.match, lines)))
    shape, count = Counter(_pattern_like(match[1]) for match in found).most_common(1)[0] if found else ("", 0)
    if count < 2 or 3 * count <= len(lines):
        return None
    speakers = sum(bool(re.match(_SPEAKER, match.string[match.end() :])) for match in found)
    return rf"^\W*{shape}(?:{_SPEAKER})?" if 2 * speakers > len(found) else rf"^\W*{shape}"


def _pattern_like(stamp: str) -> str:
    """Return a pattern for stamps like this one, in which each number matches any number, and each word any word."""
    parts = re.finditer(r"(\d+)|([^\W\d]+)|(\s+)|.", stamp)
    return "".join((re.escape(part[0]), r"\d+", r"[^\W\d]+", r"\s+")[part.lastindex or 0] for part in parts)
