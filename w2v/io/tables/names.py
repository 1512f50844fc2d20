"""One rule for when two ids, or two labels, are the same, whatever file or Python object they came from.

Programs write one value in several ways. pandas saves the id 17 as 17.0 once its column has a gap, a workbook's TRUE is
True in CSV and true in JSON, a web form brings no-break spaces, and macOS decomposes accents. None of that counts.
Letter case counts in an id, since generated ids such as aB3x and Ab3X differ by nothing else, but not in a label.
Leading zeros count in both: 007 is not 7.
"""

import re
import unicodedata
from typing import Any

from w2v.io.tables.cells import cell

_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")
_BOOLEANS = {"True": "true", "TRUE": "true", "False": "false", "FALSE": "false"}
# What databases, analytics tools, pandas and R write in place of a missing id.
FILLERS = frozenset(
    {"NULL", "null", "(null)", "\\N", "NaN", "nan", "None", "NA", "N/A", "n/a", "<NA>", "undefined"}
    | {"(not set)", "(not provided)", "(none)", "(blank)", "(empty)"}
)


def id_key(value: Any) -> str:
    """Return the spelling that all the ways to write this id have in common."""
    text = value if type(value) is str else cell(value)
    if not (text.isascii() and text.isalnum()):  # most ids are, and a log has millions
        text = " ".join(unicodedata.normalize("NFC", text).split())
        if number := _WHOLE_NUMBER.fullmatch(text):
            return number[1]
    return _BOOLEANS.get(text, text)


def label_key(value: Any) -> str:
    """Return the spelling that all the ways to write this label have in common, in any letter case or width."""
    return id_key(unicodedata.normalize("NFKC", id_key(value)).casefold())
