"""The values that events are ordered by: numbers, times and dates, as people write them."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache

import numpy as np
from dateutil import parser

from w2v.tables.packed import as_lines

Key = int | float | None
# A value's two readings, or NaN where one does not fit; and what a float cannot hold of a large whole number.
KEY = np.dtype([("american", np.float64), ("other", np.float64), ("rest", np.int16)])
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?:\s*([ap])\.?m\b\.?)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d\d?)[-/. ]+\d\d?[-/. ]+\d{2,4}(?![\d:])")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?", re.ASCII)
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_NO_YEAR, _EPOCH = datetime(1, 1, 1), datetime(1970, 1, 1)


def keys_of(values: Sequence[str]) -> np.ndarray:
    with suppress(ValueError):  # most logs have plain numbers or ISO dates throughout
        same = np.fromiter(map(float, values), np.float64) if is_amount(values[0]) else _iso_seconds(values)
        if np.abs(same).max() < 2**53:
            keys = np.zeros(len(values), KEY)
            keys["american"] = keys["other"] = same
            return keys
    pairs = map(_readings, map(str.strip, values))
    return np.array([(a, b, a - int(float(a)) if type(a) is int else 0) for a, b in pairs], KEY)


def per_second(value: str) -> float | None:
    """How many of its key's units make a second. For a number, that is known only if it is a Unix time of our age."""
    if not is_amount(value):
        return 1
    number = _number(value.strip()) or 0
    return next((scale for scale in (1, 1e3, 1e6, 1e9) if 3e8 < number / scale < 4.2e9), None)


def is_amount(value: str) -> bool:
    return _number(value.strip().replace(",", "")) is not None


def _readings(value: str) -> tuple[Key, Key]:
    """The value as Americans write (month first, 1,234.5), and as most others do (day first, 1234,5)."""
    if len(value) > 200:
        return None, None
    if "," in value and re.fullmatch(r"-?[\d,.]+", value):
        grouped = re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", value)
        return _number(value.replace(",", "")) if grouped else None, _number(value.replace(",", "."))
    if ":" not in value and (number := _number(value)) is not None:
        return number, number
    with suppress(ValueError):
        return (_iso(value),) * 2
    if not (clock := _CLOCK.search(value)):
        return _date(value)
    hour = int(clock[1]) % 12 + (12 if clock[4] in "pP" else 0) if clock[4] else int(clock[1])
    seconds = hour * 3600 + int(clock[2]) * 60 + float((clock[3] or "0").replace(",", "."))
    # dateutil is slow, and a log has few distinct days. So it is shown each of them once, at midnight.
    one, other = (0, 0) if clock[0] == value else _date(f"{value[: clock.start()]}00:00:00{value[clock.end() :]}")
    return None if one is None else one + seconds, None if other is None else other + seconds


def _iso_seconds(values: Sequence[str]) -> np.ndarray:
    """Return the times of ISO dates. NumPy parses them if they differ only in their digits, and not in their zone."""
    date, text = _ISO_DATE.match(values[0]), as_lines(values)
    first = text[: text.index(b"\n") + 1]
    if date and text.translate(_ZEROS) == first.translate(_ZEROS) * len(values):
        rows = np.frombuffer(text, [("date", f"S{date.end()}"), ("zone", f"S{len(first) - date.end()}")])
        if (rows["zone"] == rows["zone"][0]).all():
            offset = round(_iso(values[0]) - _iso(date[0]))
            return (rows["date"].astype("datetime64[us]").astype(np.int64) + offset * 10**6) / 1e6
    return np.fromiter(map(_iso, values), np.float64)


def _iso(value: str) -> float:
    return _timestamp(datetime.fromisoformat(value.removesuffix(" UTC")))


def _number(value: str) -> Key:
    with suppress(ValueError):
        if abs(whole := int(value)) < 2**63:  # nanoseconds do not fit a float
            return whole
    with suppress(ValueError):
        if math.isfinite(real := float(value)):
            return real
    return None


@lru_cache(1 << 16)
def _date(text: str) -> tuple[Key, Key]:
    text = re.sub(r"(GMT|UTC)(?=[-+]\d)", "", text)  # dateutil would turn the sign round, as POSIX does
    try:
        month_first, day_first = (
            parser.parse(text, default=_NO_YEAR, dayfirst=d, tzinfos=_zone) for d in (False, True)
        )
        if month_first.year == _NO_YEAR.year:
            return None, None
        one, other = _timestamp(month_first), _timestamp(day_first)
    except (ValueError, ArithmeticError):
        return None, None
    if not (numbers := _DAY_AND_MONTH.search(text)):
        return one, one
    # dateutil swaps day and month where they do not fit, but 13/01 shows how the whole column is written.
    return one if month_first.month == int(numbers[1]) else None, other if day_first.day == int(numbers[1]) else None


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"{name} may be one of several time zones")
    return offset


def _timestamp(moment: datetime) -> float:
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()
