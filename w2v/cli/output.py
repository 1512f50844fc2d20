"""These functions print notes, tables, TSV and JSON. Users' text is escaped, so no terminal or spreadsheet runs it."""

import ast
import json
import logging
import os
import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from w2v.io.tables.values import is_formula
from w2v.support.progress import bars_cleared

# Control characters, line separators, overrides of the writing direction, and lone surrogates.
_UNSAFE = "\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_TEXT = re.compile(f"[\x00-\x1f{_UNSAFE}]")
_UNSAFE_IN_JSON = re.compile(f"[{_UNSAFE}]")
_QUOTES = "\"'"
_IN_BACKTICKS = re.compile(
    r"""(?x) ` (?: (?P<function> w2v\.[a-z.]+ | Vectors\.\w+ )
                 | (?P<name> [a-z_]+ ) = (?P<value> r"[^"\n]*" | "(?:[^"\\\n]|\\[\\nrt])*"
                                                  | '(?:[^'\\\n]|\\[\\'nrt])*' | [\w.+-]* ) ) `"""
)
# What the command line does not simply spell with dashes for underscores, or spaces for dots.
_OWN_SPELLINGS = {
    "start_from": "--from",
    "tied=False": "--untied",
    'format="glove"': "w2v convert --from glove",
    "Vectors.save": "w2v convert",
    "Vectors.save_map": "w2v map",
    "Vectors.with_subwords": "w2v subwords",
    "w2v.classify.load": "w2v classify predict",
}

log = logging.getLogger("w2v")


class NoteHandler(logging.Handler):
    """This handler prints the library's log, without its details unless they are asked for."""

    shows_details = False

    def emit(self, record: logging.LogRecord) -> None:
        if self.shows_details or not getattr(record, "is_detail", False):
            note(record.getMessage())


note_handler = NoteHandler()


def apply_quiet(quiet: bool) -> bool:
    """Silence the notes if asked to. Return whether to draw progress bars."""
    if quiet:
        log.setLevel(logging.WARNING)
    return sys.stderr.isatty() and not quiet


def flag_name(name: str) -> str:
    """Return the flag for a keyword: --min-count for min_count."""
    return "--" + name.replace("_", "-")


def in_flags(message: str) -> str:
    """Spell the options and functions in a message of the library as flags and commands."""
    return _IN_BACKTICKS.sub(_as_typed, message)


def _as_typed(found: re.Match[str]) -> str:
    if found["function"]:
        return _OWN_SPELLINGS.get(found["function"], found["function"].replace(".", " "))
    name, value = found["name"], found["value"]
    if whole := _OWN_SPELLINGS.get(f"{name}={value}"):
        return whole
    spelled = _OWN_SPELLINGS.get(name, flag_name(name))
    if value in ("", "True"):
        return spelled
    return f"{spelled} {shlex.quote(ast.literal_eval(value) if value[-1] in _QUOTES else value)}"


def safe(text: str) -> str:
    r"""Return the text on one line, with each control character escaped, as in `\x1b`."""
    return _UNSAFE_IN_TEXT.sub(lambda match: ascii(match[0])[1:-1], text)


def note(message: str) -> None:
    """Print to stderr, above any progress bar."""
    text = "\n".join(map(safe, in_flags(message).split("\n")))
    with bars_cleared():
        print(text, file=sys.stderr)


def print_json(value: Any) -> None:
    """Print one JSON document on one line."""
    print(to_json(value))


def print_json_list(key: str, values: Iterable[Any]) -> None:
    """Print one JSON object with a list, piece by piece, so that it is never held in memory."""
    sys.stdout.write(f'{{"{key}": [')
    sys.stdout.writelines((", " if number else "") + to_json(value) for number, value in enumerate(values))
    print("]}")


def to_json(value: Any) -> str:
    """Return JSON in which control characters are escaped, and other characters are not."""
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def print_tsv(rows: Iterable[Sequence[Any]]) -> None:
    """Print TSV as spreadsheets and pandas read it. A word that would be a formula gets an apostrophe in front."""
    sys.stdout.writelines("\t".join(map(_tsv_cell, row)) + "\n" for row in rows)


def _tsv_cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    text = safe(value)
    if is_formula(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[Any]], *, align: str = "") -> None:
    """Print aligned columns, uncut. Numbers go to the right, unless `align` has a `<` or `>` for each column."""
    values = list(rows)
    lines = [[_cell(value) for value in row] for row in ([header, *values] if header else values)]
    if not lines:
        return
    if not align:
        columns = zip(*(values or lines), strict=True)
        align = "".join("<" if any(isinstance(value, str) for value in column) else ">" for column in columns)
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for number, line in enumerate(lines):
        text = "  ".join(map(_pad, line, widths, align)).rstrip(" ")
        print(f"\x1b[1m{text}\x1b[0m" if header and number == 0 and _may_use_bold() else text)


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:.3f}"
    return f"{value:,}" if type(value) is int else safe(str(value))


def _pad(text: str, width: int, side: str) -> str:
    padding = " " * (width - _width(text))
    return text + padding if side == "<" else padding + text


def _width(text: str) -> int:
    """Return how many columns of a terminal the text takes. A Chinese character takes two."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _may_use_bold() -> bool:
    return sys.stdout.isatty() and "NO_COLOR" not in os.environ and os.environ.get("TERM", "dumb") != "dumb"
