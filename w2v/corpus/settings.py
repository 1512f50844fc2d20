"""The options of everything that reads a corpus."""

from dataclasses import dataclass

from w2v.errors import W2VError
from w2v.files.atomic import StrPath
from w2v.files.decoding import check_encoding
from w2v.options import Options, option, switch
from w2v.text.tokenizer import NAMES

PHRASE_THRESHOLD = 0.55


@dataclass(frozen=True, kw_only=True)
class Reading(Options):
    """How files become sequences of text."""

    format: str | None = option(
        None,
        "KIND",
        "text, csv, tsv or jsonl. By default, told by the extension.",
        choices=("text", "csv", "tsv", "jsonl"),
    )
    field: str | None = option(None, "NAME", "The column or JSON key to read.")
    encoding: str | None = option(None, "NAME", "Such as cp1252 or shift_jis. UTF-8 and UTF-16 need no flag.")
    errors: str = option(
        "strict",
        "RULE",
        "strict stops at broken bytes; replace counts them and goes on.",
        choices=("strict", "replace"),
    )
    unit: str = option(
        "line",
        "UNIT",
        "line, or paragraph to join hard-wrapped lines up to a blank one.",
        choices=("line", "paragraph"),
    )
    group_by: str | None = option(None, "COLUMN", "Make one sequence of each group's --field cells, each one id.")
    order_by: str | None = option(None, "COLUMN", "Order each group by these numbers or dates.")

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)
        if self.order_by and not self.group_by:
            raise W2VError("--order-by sorts within groups. Pass --group-by too.")
        if self.format == "text" and (self.field or self.group_by):
            raise W2VError("Plain text has no fields. Leave out --format text, or --field and --group-by.")


@dataclass(frozen=True, kw_only=True)
class Tokenizing(Options):
    """How text becomes words."""

    tokenizer: str | None = option(
        None,
        "NAME",
        "words (the default) for prose, whitespace for ids and ready-made tokens, ja for Japanese (the ja extra).",
        choices=NAMES,
    )
    keep_case: bool = switch("Do not turn words to lower case.")
    base_forms: bool = switch("With ja: use each word's dictionary form.")
    phrases: bool = switch("Join pairs that belong together, such as new_york.")
    phrase_threshold: float | None = option(
        None, "NPMI", "Turns on --phrases. From 0 to 1; higher joins fewer pairs.", most=1
    )
    phrase_list: StrPath | None = option(None, "FILE", "Your own phrases to join, one on each line.")

    @property
    def threshold(self) -> float | None:
        """The one in force, if phrases are to be learned."""
        return PHRASE_THRESHOLD if self.phrases and self.phrase_threshold is None else self.phrase_threshold
