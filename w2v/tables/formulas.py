"""What a spreadsheet computes, and what it leaves in a cell when that fails."""

import re

ERRORS = frozenset(
    {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "#FIELD!", "#ERROR!"}
    | {"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOM?", "#N/D", "#¡VALOR!", "#¡REF!", "#¡DIV/0!"}  # in CSV
)
_FORMULA = re.compile(r" *(=.|[-+@].*[^\w.-])")


def is_formula(text: str) -> bool:
    """Plain words such as -5, -lrb- and @name are none."""
    return _FORMULA.match(text) is not None
