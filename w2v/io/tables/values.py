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
    """The cell's number as Python would read it, if it has one: also with a decimal comma, wide digits or R's NA."""
    if not written.isascii():
        written = unicodedata.normalize("NFKC", written[:1000]).replace("−", "-")
    text = "nan" if written.lower() == "na" else written.replace(",", ".")
    return text.partition("(")[0] if _PRINTED.fullmatch(text) else None


def number(written: str) -> float | None:
    """Only a finite one counts, since "infinity" and "nan" are words too."""
    text = as_printed(written[:1000])
    return float(text) if text and math.isfinite(float(text)) else None


def numbers_in(written: str) -> list[str]:
    """A cell's one number, or its list of them, in which ... may stand for some. Empty if it holds anything else."""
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
    """Whether these are 0, 1, 2 and so on, or 1, 2, 3: the numbers of rows or of columns."""
    return any(list(cells) == [str(n) for n in range(first, first + len(cells))] for first in (0, 1))


def is_formula(text: str) -> bool:
    """Plain words such as -5, -lrb- and @name are none."""
    return _FORMULA.match(text) is not None


def id_key(value: Any) -> str:
    """Return the spelling that all the ways to write this id have in common."""
    text = value if type(value) is str else cell(value)
    if not (text.isascii() and text.isalnum()):  # most ids are, and a log has millions
        text = " ".join(unicodedata.normalize("NFC", text).split())
        if number := _WHOLE_NUMBER.fullmatch(text):
            return number[1]
    return _BOOLEANS.get(text, text)


def caseless_key(value: Any) -> str:
    """Return the spelling that all the ways to write this label have in common, in any letter case or width."""
    return id_key(unicodedata.normalize("NFKC", id_key(value)).casefold())
