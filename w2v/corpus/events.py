"""Turn a log of events into sequences: one for each group, in order of time.

The events go to disk as numbers, and are sorted a bucket of groups at a time. So memory grows with the distinct groups
and items, and not with the rows.

A time such as 01/02/2024 or 1,234 is parsed under two *conventions*, the American one and the other. A convention that
fails on any value is ruled out. If both are left, they must give the same sequences.
"""

import math
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, compress
from typing import IO

import numpy as np
from dateutil import parser

from w2v.corpus.batches import Batch, Origin
from w2v.corpus.id_file import DROP, END
from w2v.corpus.options import Reading
from w2v.corpus.token_table import TEXT, TokenTable, grown
from w2v.corpus.vocabulary import warn_of_lookalikes
from w2v.errors import W2VError, inform, keyword, plural, warn
from w2v.io.tables.cells import Items, lists_in
from w2v.io.tables.packed import as_lines
from w2v.io.tables.table import Chunk, Row, Table, chunks_of
from w2v.support.progress import progress_bar
from w2v.support.threads import ahead

# A time under each convention, or NaN where one does not fit. `rest` is what a float rounds off a large integer.
KEY = np.dtype([("american", np.float64), ("other", np.float64), ("rest", np.int16)])
EVENT = np.dtype([("group", np.int32), ("item", np.int32), ("key", KEY)])
BUCKET = 1 << 19  # events that are sorted together, unless one group has more
_INPUT = Origin("the input")
_TIME_COLUMN = re.compile(
    r"(?i:time|(?<![a-z])date|date$|datum|fecha|zeit|дата|время|日時|日付|時刻|时间|^(ts|day|when|created)$|_(at|ts|on)$)|[a-z]At$"
)


def group_events(tables: Iterable[Table], reading: Reading, *, named: bool = False) -> Iterator[Batch]:
    """Yield the sequences as batches of tokens. If they are `named`, the batches have the columns of their groups.

    Groups come in order of first appearance, and ties keep the log's order.
    """
    try:
        with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as buckets:
            columns, groups = defaultdict[int, _IdColumn](partial(_IdColumn, reading)), TokenTable()
            sizes, conventions, gap = _write_log(tables, reading, columns, groups, log)
            edges = _fill_buckets(log, sizes, buckets)
            with progress_bar(desc="grouping", total=int(sizes.sum()), unit=" rows", unit_scale=True) as bar:
                unsorted = (buckets.read(count * EVENT.itemsize) for count in np.diff(edges).tolist() if count)
                for ids, owners in ahead(partial(_sequences, conventions, gap, reading), unsorted, 2, most=2):
                    if named:
                        yield Batch(b"", _INPUT, True, _names_of(owners, columns, groups, reading))
                    for data in columns[0].table.spelled(_drop_last_items(ids) if reading.hold_out else ids):
                        yield Batch(data, _INPUT, True)
                    bar.update(np.count_nonzero(ids != END))
    except OSError as error:
        raise W2VError(f"Cannot sort the events: {error.strerror}. Set TMPDIR to a folder with more room.") from error


class _IdColumn:
    """This numbers the ids of a column. Each distinct spelling is normalised only once."""

    def __init__(self, reading: Reading) -> None:
        self.table, self._reading = TokenTable(), reading
        self._numbers = np.zeros(1, np.int32)  # for each entry of the table, the id of its usual spelling, or DROP
        self._has_codes = False  # such as FR. Among those, NA is Namibia
        self.fillers = Counter[str]()

    def of(self, cells: Sequence[str]) -> np.ndarray:
        """Return the number of each cell's id, or DROP where it is missing."""
        known = self.table.size
        if len(entries := self.table.ids_of(cells)) < len(cells):  # an empty cell has none
            entries = self.table.ids_of([cell or " " for cell in cells])
        if self.table.size > known:
            ids = list(map(self._reading.spell_id, self.table.tokens(np.arange(known, self.table.size))))
            self._has_codes = self._has_codes or any(re.fullmatch("(?!NA)[A-Z]{2}", id) for id in ids if len(id) == 2)
            missing = {"", *self._reading.fillers} - {"NA" if self._has_codes else None}
            is_there = np.array([id not in missing for id in ids])
            usual = self.table.ids_of(compress(ids, is_there))
            self._numbers = grown(self._numbers, self.table.size)
            self._numbers[known : self.table.size] = DROP
            self._numbers[usual] = self._numbers[known + np.flatnonzero(is_there)] = usual
        numbers = self._numbers[entries]
        self.fillers.update(filter(None, (cells[at].strip() for at in np.flatnonzero(numbers == DROP).tolist())))
        return numbers

    def usual_spellings(self) -> TokenTable:
        """Return a table of only the normalised spellings."""
        is_usual = self._numbers[: self.table.size] == np.arange(self.table.size)
        return self.table if is_usual.all() else self.table.subset(is_usual)


def _names_of(
    owners: np.ndarray, ids: dict[int, _IdColumn], groups: TokenTable, reading: Reading
) -> dict[str, list[str]]:
    """Return the cells of some groups, by column."""
    given, numbers = reading.group_by or (), owners[:, None]
    if len(ids) > 2:
        numbers = np.frombuffer(bytes.fromhex("".join(groups.tokens(owners))), np.int32).reshape(len(owners), -1)
    names = given if len(given) == len(ids) - 1 else [part.strip() for name in given for part in name.split(",")]
    return {
        name: ids[at].table.tokens(column) for at, (name, column) in enumerate(zip(names, numbers.T, strict=False), 1)
    }


def _write_log(
    tables: Iterable[Table], reading: Reading, ids: dict[int, _IdColumn], groups: TokenTable, log: IO[bytes]
) -> tuple[np.ndarray, list[str], float]:
    """Write all events to `log`. Return the size of each group, the conventions that fit every time, and the gap.

    `ids` numbers the items, and then each column of the groups.
    """
    gaps: set[float] = set()
    sizes, conventions = np.zeros(1, np.int64), ["american", "other"]
    with progress_bar(desc="events", unit=" rows", unit_scale=True) as bar:
        for events, times in chain.from_iterable(_events(table, reading, ids, groups) for table in tables):
            if reading.gap:
                gaps |= {_gap_for(time, reading) for time in _sample_times(times, events["key"])}
            log.write(events.tobytes())
            sizes = grown(sizes, events["group"].max() + 1)
            np.add.at(sizes, events["group"], 1)
            conventions = [name for name in conventions if not np.isnan(events["key"][name]).any()]
            if not conventions:
                raise _ambiguous(reading)
            bar.update(len(events))
    if len(gaps) > 1:
        raise W2VError(f"The times in {reading.order_by!r} are in several units. Write them all in one.")
    for column in list(ids.values())[1:]:
        warn_of_lookalikes(
            column.usual_spellings(), f"values of {_quoted(reading.group_by or (), 'or')}", in_any_case=True
        )
    return np.trim_zeros(sizes, "b"), conventions, max(gaps, default=np.inf)


def _sample_times(times: Sequence[str], keys: np.ndarray) -> list[str]:
    """Return the least time, the greatest, and one of each length. If units are mixed, these will show it."""
    values = np.fmin(keys["american"], keys["other"])
    return [times[values.argmin()], times[values.argmax()], *{len(time): time for time in times}.values()]


def _gap_for(time: str, reading: Reading) -> float:
    """Return `gap=` in the units of this time's sort key."""
    size, in_seconds = reading.pause
    if not in_seconds and not _is_number(time):
        raise W2VError(f"{reading.order_by!r} holds dates, so `gap=` needs a unit, as in {reading.gap}m.")
    if in_seconds and not _units_per_second(time):
        raise W2VError(
            f"{reading.order_by!r} holds numbers such as {time[:30]}, which are no Unix times. "
            f"Give `gap=` as a plain number, in that column's own units."
        )
    return size * (_units_per_second(time) or 1) if in_seconds else size


def _quoted(columns: Iterable[str], word: str) -> str:
    return f" {word} ".join(map(repr, columns))


def _events(
    table: Table, reading: Reading, ids: dict[int, _IdColumn], groups: TokenTable
) -> Iterator[tuple[np.ndarray, Sequence[str]]]:
    """Yield arrays of events, each with its times as written. `groups` numbers the groups that span several columns."""
    names = table.split_names([*(reading.field or table.header[:1]), *(reading.group_by or ())])
    selected = [*names, *filter(None, [reading.order_by])]
    chunks, incomplete = table.select(selected), 0
    _say_which_order(table, list(map(table.column, selected)), reading)
    if reading.lists:
        chunks = chunks_of(_one_row_for_each_item(table, chunks, reading), range(len(selected)))
    for lines, columns in chunks:
        numbers: list[np.ndarray] = []
        for at in range(len(names)):
            numbers.append(ids[at].of(columns[at]))
            if not (is_there := numbers[-1] != DROP).all():
                numbers, incomplete = [some[is_there] for some in numbers], incomplete + int((~is_there).sum())
                kept = is_there.tolist()
                lines, columns = list(compress(lines, kept)), [list(compress(cells, kept)) for cells in columns]
        if lines:
            events = np.zeros(len(lines), EVENT)
            events["item"], events["group"] = numbers[:2]
            if len(numbers) > 2:  # a group of several columns is numbered by their numbers, as one hexadecimal token
                keys = np.stack(numbers[1:], axis=1).tobytes().hex(" ", 4 * len(numbers[1:]))
                events["group"] = groups.intern(f"{keys} ".encode(), TEXT)
            if reading.order_by:
                events["key"] = _checked_keys(columns[-1], lines, table, reading.order_by)
            yield events, columns[-1]
    if incomplete:
        fillers = sum((column.fillers for column in ids.values()), Counter[str]())
        found = ", ".join(f"{filler} ({count:,})" for filler, count in fillers.most_common())
        counted = f" These count as nothing: {found}." if found else ""
        warn(f"{table.name}: skipped {plural(incomplete, 'row')} with nothing in {_quoted(names, 'or')}.{counted}")
        for column in ids.values():
            column.fillers.clear()


def _say_which_order(table: Table, used: list[int], reading: Reading) -> None:
    """Say if events are taken in the order of the rows. Warn if a column that is not `used` seems to hold times."""
    if reading.order_by:
        return
    others = (name for at, name in enumerate(table.header) if at not in used)
    said = f"{table.name}: each group's events are taken in the order of the rows."
    if column := next(filter(_TIME_COLUMN.search, others), None):
        warn(f"{said} If they are not sorted by {column!r}, pass {keyword('order_by', column)}.")
    else:
        inform(f"{said} If a column has their times, pass `order_by=COLUMN`.")


def _checked_keys(times: Sequence[str], lines: Sequence[int], table: Table, column: str) -> np.ndarray:
    keys = _sort_keys(times)
    if len(bad := np.flatnonzero(np.isnan(keys["american"]) & np.isnan(keys["other"]))):
        raise W2VError(
            f"{table.place(lines[bad[0]])}: cannot order by {times[bad[0]][:100]!r}. "
            f"Write {column!r} as numbers, or as dates such as 2024-01-31 09:30."
        )
    return keys


def _one_row_for_each_item(table: Table, chunks: Iterator[Chunk], reading: Reading) -> Iterator[Row]:
    """Yield an event for each item of a row's list. Another column may have a list too, with a value for each."""
    for line, field, *others in chain.from_iterable(zip(chunk.lines, *chunk.columns, strict=True) for chunk in chunks):
        field = "" if field in reading.fillers and not isinstance(field, Items) else field
        items = list(chain.from_iterable(table.parse(line, field, lists_in, reading.list_separator)))
        if sizes := {len(other.values) for other in others if isinstance(other, Items)}:
            items = field.values if isinstance(field, Items) else items  # with any that are empty
            if sizes != {len(items)}:
                raise W2VError(f"{table.place(line)}: its lists are of unequal length. Fix that row.")
        values = (other.values if isinstance(other, Items) else [other] * len(items) for other in others)
        yield from ((line, list(map(str, event))) for event in zip(items, *values, strict=True))


def _fill_buckets(log: IO[bytes], sizes: np.ndarray, buckets: IO[bytes]) -> np.ndarray:
    """Copy each event to the bucket of its group. Return where the buckets start, and where the last ends."""
    starts = np.cumsum(sizes) - sizes
    _, firsts, bucket_of = np.unique(starts // BUCKET, return_index=True, return_inverse=True)
    filled = starts[firsts]
    log.seek(0)
    while len(events := np.frombuffer(log.read(BUCKET * EVENT.itemsize), EVENT)):
        bucket_numbers = bucket_of[events["group"]]
        counts = np.bincount(bucket_numbers, minlength=len(firsts))
        order = np.argsort(bucket_numbers.astype(np.min_scalar_type(len(firsts))), kind="stable")
        for place, part in zip(filled, np.split(events.take(order), counts.cumsum()), strict=False):
            buckets.seek(place * EVENT.itemsize)
            buckets.write(part.tobytes())
        filled += counts
    log.truncate(0)
    buckets.seek(0)
    return np.append(starts[firsts], sizes.sum())


def _sequences(conventions: list[str], gap: float, reading: Reading, bucket: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the items of a bucket in order, with END after each sequence, and the group of each sequence."""
    events = _in_order(np.frombuffer(bucket, EVENT), conventions, reading)
    ends = _sequence_ends(events, conventions, gap, reading)
    return np.insert(events["item"], ends, END), events["group"][ends - 1]


def _in_order(events: np.ndarray, conventions: list[str], reading: Reading) -> np.ndarray:
    """Sort events by group and time. Raise if both conventions fit, and give different orders."""
    order = np.arange(len(events))
    for values in (events["key"]["rest"], events["key"][conventions[0]], events["group"]):
        order = order[_stable_argsort(values[order])] if values.any() else order
    events = events.take(order)
    if ((np.diff(events["key"][conventions[-1]]) < 0) & (np.diff(events["group"]) == 0)).any():
        raise _ambiguous(reading)
    return events


def _stable_argsort(values: np.ndarray) -> np.ndarray:
    """Return a stable argsort by two unstable sorts, which use SIMD and so beat NumPy's own stable sort."""
    order = np.argsort(values)
    ties = np.append(0, np.cumsum(np.diff(values[order]) != 0))
    return np.sort(ties << 32 | order) & 0xFFFFFFFF


def _sequence_ends(events: np.ndarray, conventions: list[str], gap: float, reading: Reading) -> np.ndarray:
    """Return where sequences end: at a new group, before a pause, and after the last event."""
    cuts = [(np.diff(events["group"]) != 0) | (np.diff(events["key"][order]) > gap) for order in conventions]
    if (cuts[0] != cuts[-1]).any():
        raise _ambiguous(reading)
    return np.append(np.flatnonzero(cuts[0]) + 1, len(events))


def _drop_last_items(ids: np.ndarray) -> np.ndarray:
    """Drop the last item of each sequence and its consecutive repeats, so that evaluation can predict it."""
    runs = np.cumsum(np.diff(ids, prepend=END) != 0)
    return ids[~np.isin(runs, runs[ids == END] - 1)]


def _ambiguous(reading: Reading) -> W2VError:
    return W2VError(
        f"The order of {reading.order_by!r} is ambiguous: values such as 01/02/2024 or 1,234 can be read in two ways. "
        "Write dates as 2024-01-31, and numbers as 1234.5."
    )


# Parse the values that events are ordered by: numbers, times and dates, as people write them.


Key = int | float | None
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))?(?:\s*([ap])\.?m\b\.?)?", re.IGNORECASE)
_DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d\d?)[-/. ]+\d\d?[-/. ]+\d{2,4}(?![\d:])")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?", re.ASCII)
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_NO_YEAR, _EPOCH = datetime(1, 1, 1), datetime(1970, 1, 1)


def _sort_keys(values: Sequence[str]) -> np.ndarray:
    """Parse numbers, times or dates into an array of KEY."""
    with suppress(ValueError):  # most logs have plain numbers or ISO dates throughout
        same = np.fromiter(map(float, values), np.float64) if _is_number(values[0]) else _iso_seconds(values)
        if np.abs(same).max() < 2**53:
            keys = np.zeros(len(values), KEY)
            keys["american"] = keys["other"] = same
            return keys
    pairs = map(_both_keys, map(str.strip, values))
    return np.array([(a, b, a - int(float(a)) if type(a) is int else 0) for a, b in pairs], KEY)


def _units_per_second(value: str) -> float | None:
    """Return how many units of a value's key make a second, or None for a number that is no recent Unix time."""
    if not _is_number(value):
        return 1
    number = _number(value.strip()) or 0
    return next((scale for scale in (1, 1e3, 1e6, 1e9) if 3e8 < number / scale < 4.2e9), None)


def _is_number(value: str) -> bool:
    return _number(value.strip().replace(",", "")) is not None


def _both_keys(value: str) -> tuple[Key, Key]:
    """Parse a value as Americans write (month first, 1,234.5), and as most others do (day first, 1234,5)."""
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
    """Return a date's Unix time with the month first, and with the day first. Either is None if it does not fit."""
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
