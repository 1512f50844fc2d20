"""Declare the options of everything that reads a corpus."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import timedelta
from typing import ClassVar, get_args

from w2v.errors import W2VError, keyword
from w2v.io.decoding import check_encoding
from w2v.io.paths import StrPath
from w2v.io.tables.table import Layout
from w2v.io.tables.values import ERRORS, FILLERS, id_key
from w2v.support.options import ErrorRule, Markup, Options, TextFormat, Unit, option, switch
from w2v.text.rules import VERSION, language_code
from w2v.text.tokenizer import NAMES

PHRASE_THRESHOLD = 0.55
MARKUPS = get_args(Markup)
# The options of a job that gives an answer for each text.
FOR_ROWS = (
    *("format", "field", "no_header", "lists", "list_separator", "include", "exclude_files"),
    *("markup", "strip", "encoding", "errors", "unit"),
)


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """These options say how files become sequences of text."""

    rules: ClassVar[int] = VERSION

    format: str | None = option(
        None,
        "KIND",
        "text, csv, tsv, json, parquet or xlsx. By default, detected from the extension or the content.",
        choices=get_args(TextFormat),
    )
    field: tuple[str, ...] | None = option(
        None, "NAME", "The column or JSON key to read, by name or number. May be given several times."
    )
    no_header: bool = switch("A table's first row is data. Give its columns by number, from 1.")
    lists: bool = switch("Each cell of --field, or each line, is a list. Keep each item as one token.")
    list_separator: str | None = option(None, "TEXT", "Turns on --lists, for lists without brackets, such as a|b|c.")
    include: tuple[str, ...] | None = option(
        None, "GLOB", "Of a folder or an archive, read only such files, as in '*.md'. May be given several times."
    )
    exclude_files: tuple[str, ...] | None = option(
        None, "GLOB", "Of a folder or an archive, leave out such files or folders. May be given several times."
    )
    markup: str | None = option(
        None,
        "KIND",
        "html, xml, markdown, mail, subtitles, wikiextractor or aozora; or none, to read text as it stands. "
        "By default, detected from the extension or the content.",
        choices=MARKUPS,
    )
    strip: tuple[str, ...] | None = option(
        None, "REGEX", "Remove what this matches from each line, such as a time stamp. May be given several times."
    )
    encoding: str | None = option(
        None, "NAME", "Such as cp1252 or shift_jis. By default, it is detected for each file."
    )
    errors: str = option(
        "strict",
        "RULE",
        "strict stops at broken bytes; replace counts them and goes on.",
        choices=get_args(ErrorRule),
    )
    unit: str | None = option(
        None,
        "UNIT",
        "What one text is: a line; a paragraph, up to a blank line; or a file. By default, detected from the content.",
        choices=get_args(Unit),
    )
    group_by: tuple[str, ...] | None = option(
        None, "COLUMN", "Make one sequence of each group's --field cells, each one id. May be several: user,day."
    )
    order_by: str | None = option(None, "COLUMN", "Order each group by these numbers or dates.")
    gap: str | None = option(None, "TIME", "Cut a group into sessions at pauses longer than this, such as 30m or 2h.")
    hold_out: bool = switch("Leave out the last item of each sequence, for eval-next-item to ask for.")

    def __post_init__(self) -> None:
        if type(self.order_by) is int:
            object.__setattr__(self, "order_by", str(self.order_by))
        if isinstance(self.gap, timedelta):
            object.__setattr__(self, "gap", f"{self.gap.total_seconds()}s")
        elif isinstance(self.gap, int | float):
            object.__setattr__(self, "gap", str(self.gap))
        if self.format in MARKUPS:
            raise W2VError(
                f"{self.format} is a kind of markup, which a cell may have too. Pass {keyword('markup', self.format)}."
            )
        super().__post_init__()
        check_encoding(self.encoding)
        if self.list_separator:
            object.__setattr__(self, "lists", True)
            object.__setattr__(self, "list_separator", self.list_separator.replace("\\t", "\t"))
        for pattern in self.strip or ():
            try:
                re.compile(pattern)
            except (re.error, OverflowError, RecursionError) as error:
                raise W2VError(
                    f"{keyword('strip', pattern)} is no regular expression ({error}). "
                    "Put a backslash before each bracket or other sign that stands for itself."
                ) from None
        self._check_together()

    def under_rules(self, version: int) -> "Reading":
        """Return these options with the rules of an earlier version, for a model or a checkpoint that it made."""
        return self if version >= 4 else (_ReadingV3 if version == 3 else _ReadingV2)(**vars(self))

    def _check_together(self) -> None:
        if self.no_header and not self.field:
            raise W2VError("`no_header=True` is for tables. Give a column by its number too, as in `field=2`.")
        if (self.markup not in (None, "none") or self.strip) and self.gives_ids:
            raise W2VError(
                f"With `group_by=` or `lists=True`, each item is kept as written. "
                f"Leave out {keyword('markup' if self.markup else 'strip')}."
            )
        if self.group_by and len(self.field or ()) > 1:
            raise W2VError("With `group_by=`, each row is one item. Give `field=` one column.")
        if self.order_by and not self.group_by:
            raise W2VError("`order_by=` sorts within groups. Pass `group_by=` too.")
        if self.gap is not None and not (self.pause and self.order_by):
            raise W2VError("`gap=` cuts groups by their times. Pass `group_by=` and `order_by=` too.")
        if self.hold_out and not self.gives_ids:
            raise W2VError(
                "`hold_out=True` is for sequences of items. Pass `group_by=`, `lists=True` or `list_separator=` too."
            )
        if self.format == "text" and (self.field or self.group_by):
            raise W2VError('Plain text has no fields. Leave out `format="text"`, or `field=` and `group_by=`.')

    @property
    def gives_ids(self) -> bool:
        """Return True if the sequences are lists of ids, which no tokenizer touches."""
        return bool(self.group_by or self.lists)

    @property
    def guesses(self) -> bool:
        """Return True if the reader may detect markup and notations, since no option has settled them."""
        return not self.markup and self.format != "text"

    @property
    def error_cells(self) -> frozenset[str]:
        """Return the spreadsheet errors, such as #N/A, that count as empty cells."""
        return ERRORS if self.rules >= 3 else frozenset()

    @property
    def fillers(self) -> frozenset[str]:
        """Return the values, such as NULL, that stand for a missing id."""
        return self.error_cells | FILLERS if self.rules >= 4 else self.error_cells

    @property
    def spell_id(self) -> Callable[[str], str]:
        """Return the function that gives each id its one spelling."""
        return id_key if self.rules >= 4 else str.strip

    @property
    def layout(self) -> Layout:
        """Return what these options say of a table: which columns it has, and whether it has a header."""
        groups = [part.strip() for name in (self.field or ()) + (self.group_by or ()) for part in name.split(",")]
        return Layout([name for name in (*groups, self.order_by) if name], not self.no_header)

    @property
    def pause(self) -> tuple[float, bool]:
        """Return `gap` as a number, and whether it is in seconds. Otherwise it is in the column's own units."""
        text = str(self.gap).lower().replace(" ", "")
        if re.fullmatch(r"\d+(\.\d+)?", text):
            return float(text), False
        import pytimeparse2

        has_units = text[-1:].isalpha()  # 1:30 could be minutes or hours
        seconds = pytimeparse2.parse(text) if has_units else None
        if not isinstance(seconds, int | float) or seconds <= 0:
            raise W2VError(f"Cannot read {keyword('gap', self.gap)}. Write a time such as 90s, 30m, 1h30m or 2d.")
        return seconds, True


class _ReadingV3(Reading):
    """Version 3 keeps 17 and 17.0 apart, takes NULL for an id, reads a repeated file again, and keeps formula_1."""

    rules = 3


class _ReadingV2(Reading):
    """Versions 1 and 2 also read error cells, system files and the keys of rich text, and join no hyphenated word."""

    rules = 2


@dataclass(frozen=True, kw_only=True)
class Tokenizing(Options):
    """These options say how text becomes words."""

    tokenizer: str | None = option(
        None,
        "NAME",
        "words (the default) for prose, whitespace for ids and ready-made tokens, social for posts; and with their "
        "extras, ja, zh, th or ko for Japanese, Chinese, Thai or Korean.",
        choices=NAMES,
    )
    language: str | None = option(
        None,
        "CODE",
        "Such as tr, whose I is the capital of ı, or ru, whose ё may be written е. "
        "ja, zh, th and ko choose that tokenizer.",
    )
    keep_case: bool = switch("Do not turn words to lower case.")
    base_forms: bool = switch("With ja: use each word's dictionary form.")
    phrases: bool = switch("Join pairs that belong together, such as new_york.")
    phrase_threshold: float | None = option(
        None, "NPMI", "Turns on --phrases. From 0 to 1; higher joins fewer pairs.", most=1
    )
    phrase_list: StrPath | None = option(None, "FILE", "Your own phrases to join, one on each line.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.language is not None:
            object.__setattr__(self, "language", language_code(self.language))

    @property
    def threshold(self) -> float | None:
        """Return the score above which pairs become phrases, or None if no phrases are to be learned."""
        return PHRASE_THRESHOLD if self.phrases and self.phrase_threshold is None else self.phrase_threshold


@dataclass(frozen=True, kw_only=True)
class Walking(Options):
    """These options say how a graph becomes sequences of its nodes."""

    edges: bool = switch("The source is a graph: two nodes on each row, and any weight. Train on random walks.")
    directed: bool = switch("Walk along each edge only from its first node to its second.")
    walks: int = option(10, "N", "How many walks start at each node.", least=1, most=10_000)
    walk_length: int = option(80, "N", "How many nodes a walk has.", least=2, most=100_000)
    return_p: float = option(1.0, "P", "node2vec's p. Above 1, a walk seldom steps back.", least=0.01, most=100)
    inout_q: float = option(1.0, "Q", "node2vec's q. Below 1, a walk moves outward.", least=0.01, most=100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.edges and (given := [one.name for one in fields(self) if getattr(self, one.name) != one.default]):
            raise W2VError(f"{keyword(given[0])} is for a graph. Pass `edges=True` too.")
