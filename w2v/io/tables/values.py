"""These rules say what a cell stands for: a number, an id, a label or a formula."""

import math
import re
import unicodedata
from collections.abc import Sequence

# What counts as a number, in a cell of any table.


# As C and Python print a float. Windows writes -nan(ind).
PRINTED = r"(?i)[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf(?:inity)?|nan(?:\(\w*\))?)"
_PRINTED = re.compile(PRINTED)
_WRAPPING = " \n\"'[]"


def as_printed(cell: str) -> str | None:
    """The cell's number as Python would read it, if it has one: also with a decimal comma, wide digits or R's NA."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell[:1000]).replace("−", "-")
    text = "nan" if cell.lower() == "na" else cell.replace(",", ".")
    return text.partition("(")[0] if _PRINTED.fullmatch(text) else None


def number(cell: str) -> float | None:
    """Only a finite one counts, since "infinity" and "nan" are words too."""
    text = as_printed(cell[:1000])
    return float(text) if text and math.isfinite(float(text)) else None


def numbers_in(cell: str) -> list[str]:
    """A cell's one number, or its list of them, in which ... may stand for some. Empty if it holds anything else."""
    text = cell.strip(_WRAPPING).removeprefix("array([").removesuffix("])")
    is_list = cell.lstrip('" ').startswith("[") and "]" in cell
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


ERRORS = frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#ERROR!"}
    | {"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#N/D", "#¡VALOR!", "#¡REF!", "#¡DIV/0!"}  # in CSV
)
_FORMULA = re.compile(r" *(=.|[-+@].*[^\w.-])")


def is_formula(text: str) -> bool:
    """Plain words such as -5, -lrb- and @name are none."""
    return _FORMULA.match(text) is not None
