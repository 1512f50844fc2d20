"""The values that events are ordered by: numbers, times and dates, as people write them."""

import math
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from dateutil import parser

Key = int | float | None
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?:\s*([ap])\.?m\b\.?)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d\d?)[-/. ]+\d\d?[-/. ]+\d{2,4}(?![\d:])")
_NO_YEAR = datetime(1, 1, 1)


def readings(value: str) -> tuple[Key, Key]:
    """The value as Americans write (month first, 1,234.5), and as most others do (day first, 1234,5)."""
    if "," in value and re.fullmatch(r"-?[\d,.]+", value):
        grouped = re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", value)
        return _number(value.replace(",", "")) if grouped else None, _number(value.replace(",", "."))
    if (number := _number(value)) is not None:
        return number, number
    with suppress(ValueError):
        moment = _timestamp(datetime.fromisoformat(value.removesuffix(" UTC")))
        return moment, moment
    if not (clock := _CLOCK.search(value)):
        return _date(value)
    hour = int(clock[1]) % 12 + 12 * (clock[4] in "pP") if clock[4] else int(clock[1])
    seconds = hour * 3600 + int(clock[2]) * 60 + float((clock[3] or "0").replace(",", "."))
    # dateutil is slow, and a log has few distinct days. So it is shown each of them once, at midnight.
    one, other = (0, 0) if clock[0] == value else _date(f"{value[: clock.start()]}00:00:00{value[clock.end() :]}")
    return None if one is None else one + seconds, None if other is None else other + seconds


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
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
