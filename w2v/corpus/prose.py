"""Notice a file that is read as prose, and does not look like it. The text is passed on as it is."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from w2v.corpus.settings import MARKUPS, Reading
from w2v.corpus.stamps import stamp_of
from w2v.errors import mention, warn
from w2v.tables.cells import Items, names_in, reach
from w2v.tables.delimited import looks_like_table
from w2v.text.segmenters import LANGUAGES

_HEAD, _SAMPLE, _SAMPLES = 1 << 14, 1 << 11, 16  # bytes of a file's start, bytes of each later sample, and their number
_ALLOWANCE = 1 << 18  # bytes are looked at; after that, one in 200


class Sign(NamedTuple):
    """A text is suspect if it has `pattern` more often than once in `spacing` characters."""

    pattern: str
    spacing: int
    what: str
    fix: str
    tokenizers: str = ""  # those that take no harm


_TAGS = f"Pass {mention('markup', 'html')}, or {mention('markup', 'xml')}, to read its text alone."
_OBJECT = r"""\{\s*["'][^"'\n]{1,60}["']\s*:"""
_FIELD = f"Pass {mention('field', 'NAME')} to read one field."
_COLUMN = (
    f"Pass {mention('field', 'NAME')} to read one column, or {mention('no_header', True)} {mention('field', 'NUMBER')}."
)
_OWN = "Take that out first: w2v would learn it as words."
_STRIP_TAGS = f"Pass {mention('strip', '<[^<>]*>|&#?[a-zA-Z0-9]+;')} too."
_CUES, _LABELS = r"^\d+$|.* --> .*", r"\[/?\w+(=[^]]*)?\]|__label__\S+"
_HEADERS = r"(?:[\w-]+:.*\n|[ \t].*\n){0,200}?"
# The bytes that continue a character in UTF-8, as Latin-1 and cp1252 show them.
_LATER_BYTE = "[\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore") + "]"
_DUMP = Sign(
    r"\A\s*(?:<\?xml[^>]*>\s*)?<mediawiki\b",
    10**6,
    "a MediaWiki dump, such as Wikipedia's, whose articles are in wiki markup",
    f"Run WikiExtractor on it first, and read its output with {mention('markup', 'wikiextractor')}.",
)
# The first that is found is named. A table is looked for between the two lists.
_OF_THE_WHOLE = [
    _DUMP,
    Sign(
        rf"(?i)\A(?:From .*\n)?(?={_HEADERS}From:)(?={_HEADERS}(?:Subject|Date|To):)",
        10**6,
        "mail",
        f"Pass {mention('markup', 'mail')} to read only the subjects and the text bodies.",
    ),
    Sign(
        r"(?m)^<doc id=.* url=",
        10**6,
        "WikiExtractor's output",
        f"Pass {mention('markup', 'wikiextractor')} to read its text alone.",
    ),
    Sign(r"\A\s*(?i:<\?xml\s|<TEI\b)", 10**6, "XML", f"Pass {mention('markup', 'xml')} to read its text alone."),
    Sign(
        r"\A\s*(?i:<!doctype html|<html\b)", 10**6, "HTML", f"Pass {mention('markup', 'html')} to read its text alone."
    ),
    Sign(
        r"《[ぁ-ヿ]+》|［＃",
        500,
        "Aozora Bunko's notation",
        f"Pass {mention('markup', 'aozora')} to leave out readings and notes.",
    ),
    Sign(rf"\A\s*(?:\[\s*)?{_OBJECT}", 10**6, "JSON", _FIELD),
    Sign(rf"(?m)^{_OBJECT}", 2000, "JSON", _FIELD),
    Sign(
        r"""(?m)^[ \t]*(?:c\(|\[\[?)u?["'].{0,80}?["'](?:,? ?u?["']|\]$)|^\[\d+(?:, ?\d+){2}""",
        2000,
        "lists",
        f"Pass {mention('lists', True)} to keep each item as one token.",
    ),
    Sign(
        r"(?m)^\d+\t(?:[^\t\n]*\t){8}|^\S+[ \t](?:\S+[ \t]){0,4}(?:O|[BI]-[A-Z]+)$",
        200,
        "a column format such as CoNLL, with a word on each line",
        "Write each sentence's words on one line first.",
    ),
]
_IN_THE_TEXT = [
    Sign(
        f"[ÂÃÄÅÎÏÐÑ×ØÙ]{_LATER_BYTE}|[à-ð](?![\xa0«»…’“”–—]{{2}}){_LATER_BYTE}{{2}}",
        5000,
        "mojibake: UTF-8 that was once decoded as Latin-1 or cp1252, and saved so",
        'Mend the text first, with the ftfy package, or with text.encode("latin-1").decode() in Python.',
    ),
    Sign(r"""<(?:/(?!s>)[A-Za-z][\w:]{0,30}>|br ?/?>|[A-Za-z][\w:]{0,30} [\w:-]{1,30}=["'])""", 1500, "markup", _TAGS),
    Sign(
        r"[@#](?<![A-Za-z0-9&@#/].)[^\W\d]\w+|https?://|[\U0001f300-\U0001faff\u2764]",
        300,
        "posts, or text with addresses",
        f"Pass {mention('tokenizer', 'social')} to keep emoji, hashtags and mentions, and to drop addresses.",
        "social whitespace",
    ),
    Sign(r"&(?:amp|quot|lt|gt|nbsp|apos|#x?[0-9a-fA-F]+|[a-z](?:acute|uml|grave));", 1000, "markup", _TAGS, "social"),
    Sign(
        r"[/|](?<=[^\s/|].)[A-Za-z][A-Za-z$+-]{0,11}(?![^\s+])",
        25,
        "words with tags",
        f"Pass {mention('tokenizer', 'whitespace')} to keep each word and its tag as one token.",
        "whitespace",
    ),
    Sign(r"\((?:NP|VP|PP|NN|DT)\b", 200, "parse trees", _OWN),
    Sign(
        r"\[\[[^\[\]\n]{1,100}\]\]|\{\{\w",
        400,
        "wiki markup",
        f"Run WikiExtractor, then pass {mention('markup', 'wikiextractor')}.",
    ),
    Sign(r"\d\d:\d\d[,.]\d+ --> ", 500, "subtitles, with their times", f"Pass {mention('strip', _CUES)}."),
    Sign(r"\\(?:[a-z]{2,20}\{|par\b|rtf1)", 300, "LaTeX or RTF", _OWN),
    Sign(
        r"\[/(?:b|i|u|url|quote|img)\]|(?m:^__label__)",
        1000,
        "BBCode, or text with labels",
        f"Pass {mention('strip', _LABELS)}.",
    ),
    Sign(
        r"\\(?:u[0-9a-f]{4}|x[89a-f][0-9a-f]|n(?=[A-Z\\]))",
        400,
        "text with escapes",
        "Decode them first.",
        "whitespace",
    ),
    Sign(
        r"[-\u2010\u00ad](?<=[^\W\d_]{2}.) ?\n[a-zß-ɏά-џ]",
        2000,
        "hard-wrapped text, with words broken at the ends of its lines",
        f"Pass {mention('unit', 'paragraph')} to join them.",
        "whitespace",
    ),
]


class ProseCheck:
    """One warning of each kind is enough for a corpus."""

    def __init__(self, tokenizer: str, reading: Reading, *, has_labels: bool = False) -> None:
        self._has_labels = has_labels  # fastText's, which the reader takes out itself
        self._tokenizer, self._reading, self._allowance = tokenizer, reading, _ALLOWANCE
        self._dump = ""  # the last file that was one
        self._said: set[str] = set()
        self._items = self._broken = self._spaces = 0

    def watch(self, name: str, blocks: Iterable[bytes], *, is_file: bool) -> Iterator[bytes]:
        """Judges at the first block, so that a large corpus is not read in vain, and again from samples of the rest."""
        samples: list[bytes] = []
        every, suspect = 1, False
        for number, block in enumerate(blocks):
            self._allowance += len(block) // 200
            if number == 0:
                spread = range(_HEAD, len(block), max(_SAMPLE, len(block) // _SAMPLES))
                first = [block[:_HEAD], *(block[at : at + _SAMPLE] for at in spread)]
                suspect = self._judge(name, first, is_file)
            elif number % every == 0:
                samples.append(block[:_SAMPLE])
                samples, every = (samples[::2], 2 * every) if len(samples) > 2 * _SAMPLES else (samples, every)
            yield block
        if len(samples) >= _SAMPLES // 2 and not suspect:
            self._judge(name, [b"", *samples], False)

    def watch_for_a_dump(self, name: str, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Before the markup is taken out, since a dump is known by its tags."""
        for number, block in enumerate(blocks):
            if number == 0 and _shows(head := block[:_SAMPLE].decode(errors="ignore"), _DUMP):
                self._dump = name
                self._name(name, _DUMP.what, head, _DUMP.fix)
            yield block

    def items(self, name: str, cell: Items) -> None:
        """A list in a cell is read as text, which may cut its items apart."""
        if self._items > 10_000:
            return
        gap = r"\S\s+\S" if self._tokenizer == "whitespace" else r"\w[^\w'.-]+\w|\d-\w|\w-\d"
        broken = [item for item in cell.values[:1000] if not isinstance(item, str) or re.search(gap, item[:1000])]
        self._items, self._broken = self._items + len(cell.values[:1000]), self._broken + len(broken)
        self._spaces += sum(item.count(" ") for item in broken if isinstance(item, str))
        if broken and self._broken > self._items / 20 and self._spaces < 3 * self._broken:  # or they are sentences
            fix = f"Pass {mention('lists', True)} to keep each as one token."
            if keys := list(names_in(cell.values)):
                key = max(keys, key=lambda key: len(str(reach(cell.values, key))))
                fix = (
                    "Name one of their keys, as in "
                    f"{mention('field', f'{self._reading.field}.{key}' if self._reading.field else key)}."
                )
            self._say("items", f"{name} has lists whose items are cut into words, such as {broken[0]!r:.80}. {fix}")

    def _judge(self, name: str, samples: list[bytes], is_file: bool) -> bool:
        if self._allowance < 0 or name == self._dump:
            return False
        self._allowance -= sum(map(len, samples)) + 256
        head, text = samples[0].decode(errors="ignore"), b"\n".join(samples).decode(errors="ignore")
        text = text.replace("__label__", "") if self._has_labels else text
        signs = (sign for sign in _OF_THE_WHOLE + _IN_THE_TEXT if self._tokenizer not in sign.tokenizers.split())
        sign = next((sign for sign in signs if _shows(text, sign)), None)
        is_cut, are_ids = len(head) > _HEAD // 4, self._tokenizer == "whitespace"
        is_open = sign not in _OF_THE_WHOLE and not (sign and sign.what.startswith("subtitles"))
        if is_open and (stamp := stamp_of(head)):
            fix = f"Pass {mention('strip', stamp[0])} to leave them out."
            self._name(name, "a chat or a log, whose lines start with time stamps", stamp[1], fix)
        elif (
            is_open
            and is_file
            and not self._reading.markup
            and looks_like_table(head, is_cut=is_cut, numbers_are_words=are_ids)
        ):
            self._name(name, "a table", head, _COLUMN)
        elif sign:
            is_lines = sign.what == "JSON" and re.match(r"\s*\{.*(\}\s*$|\Z)", head, re.MULTILINE)
            self._name(name, "JSON lines" if is_lines else sign.what, _example(text, sign), self._fix(sign, head))
        else:
            return False
        return True

    def _fix(self, sign: Sign, head: str) -> str:
        """The sign's own, fitted to the options that were given."""
        reading = self._reading
        if sign.fix == _FIELD and (keys := list(dict.fromkeys(re.findall(r'[{,]\s*"([^"\n]{1,40})"\s*:', head)))):
            return _OWN if reading.field else f"{sign.fix} Its fields are: {', '.join(keys[:30])}."
        if reading.markup and any(mention("markup", kind) in sign.fix for kind in MARKUPS):
            return _STRIP_TAGS if sign.what in ("markup", "HTML", "XML") else _OWN
        if reading.unit == "paragraph" and mention("unit", "paragraph") in sign.fix:
            return "Join them first."
        if self._tokenizer in LANGUAGES:
            social = mention("tokenizer", "social")
            return sign.fix.replace(social, f"{social} {mention('language', self._tokenizer)}")
        return sign.fix

    def _name(self, name: str, what: str, example: str, fix: str) -> None:
        line = example.lstrip().partition("\n")[0]
        self._say(what, f"{name} does not look like prose, but like {what}, as in {line[:60]!r}. {fix}")

    def _say(self, kind: str, message: str) -> None:
        if kind not in self._said:
            self._said.add(kind)
            warn(message)


def _example(text: str, sign: Sign) -> str:
    """From the start of the word in which the sign first shows."""
    start = re.search(sign.pattern, text).start()  # type: ignore[union-attr]
    return re.findall(r"\w*\Z", text[max(0, start - 20) : start])[0] + text[start:]


def _shows(text: str, sign: Sign) -> bool:
    """One address or one slash is nothing, even in a short text."""
    found = len(re.findall(sign.pattern, text))
    return found * sign.spacing > len(text) and found >= 1 + (sign.spacing <= 300)
