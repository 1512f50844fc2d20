"""These rules say what the text of a cell stands for: a number, an id, an error or a formula."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from w2v.io.tables.cells import cell

# As C and Python print a float. Windows writes -nan(ind).
PRINTED = r"(?i)[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf(?:inity)?|nan(?:\(\w*\))?)"
_PRINTED = re.compile(PRINTED)
_WRAPPING = " \n\"'[]"
# What a spreadsheet shows in a cell whose formula failed.
ERRORS = frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#ERROR!"}
    | {"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#N/D", "#¡VALOR!", "#¡REF!", "#¡DIV/0!"}  # in CSV
)
_FORMULA = re.compile(r" *(=.|[-+@].*[^\w.-])")
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
# What databases, analytics tools, pandas and R write in place of a missing id.
FILLERS = frozenset(
    {"NULL", "null", "(null)", "\\N", "NaN", "nan", "None", "NA", "N/A", "n/a", "<NA>", "undefined"}
    | {"(not set)", "(not provided)", "(none)", "(blank)", "(empty)"}
)


def as_printed(written: str) -> str | None:
    """Return a cell's number as `float` can read it, or None. It may have a decimal comma or wide digits, or be NA."""
    if not written.isascii():
        written = unicodedata.normalize("NFKC", written[:1000]).replace("−", "-")
    text = "nan" if written.lower() == "na" else written.replace(",", ".")
    return text.partition("(")[0] if _PRINTED.fullmatch(text) else None


def number(written: str) -> float | None:
    """Return a cell's number, or None. It must be finite, since "infinity" and "nan" are words too."""
    text = as_printed(written[:1000])
    return float(text) if text and math.isfinite(float(text)) else None


def numbers_in(written: str) -> list[str]:
    """Return a cell's number, or its list of numbers, which may include "...". For anything else, return []."""
    text = written.strip(_WRAPPING).removeprefix("array([").removesuffix("])")
    is_list = written.lstrip('" ').startswith("[") and "]" in written
    if not is_list and (single := as_printed(text)):
        return [single]
    numbers = []
    for part in text.replace(",", " ").split():
        if not (printed := part if part == "..." else as_printed(part)):
            return []
        numbers.append(printed)
    return numbers


def counts_up(cells: Sequence[str]) -> bool:
    """Return True if cells count up from 0 or from 1, as the numbers of rows or columns do."""
    return any(list(cells) == [str(n) for n in range(first, first + len(cells))] for first in (0, 1))


def is_formula(text: str) -> bool:
    """Return True if a spreadsheet would run this text as a formula. Words such as -5, -lrb- and @name are safe."""
    return _FORMULA.match(text) is not None


def id_key(value: Any) -> str:
    """Return one spelling for all the ways in which programs write the same id.

    pandas saves 17 as 17.0 once its column has a gap, a workbook's TRUE is True in CSV and true in JSON, a web form
    brings no-break spaces, and macOS decomposes accents. None of that counts. Leading zeros do, and so does case, since
    generated ids such as aB3x and Ab3X differ in nothing else.
    """
    text = value if type(value) is str else cell(value)
    if not (text.isascii() and text.isalnum()):  # most ids are, and a log has millions
        text = " ".join(unicodedata.normalize("NFC", text).split())
        if number := _WHOLE_NUMBER.fullmatch(text):
            return number[1]
    return _BOOLEANS.get(text, text)


def caseless_key(value: Any) -> str:
    """Return a spelling as `id_key` does, but ignore letter case and width too, as suits names that people type."""
    return id_key(unicodedata.normalize("NFKC", id_key(value)).casefold())
