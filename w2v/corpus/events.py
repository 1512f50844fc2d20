"""Turn a log of events into sequences: one for each group, in order of time.

The events go to disk as numbers, and are sorted a bucket of groups at a time. So memory follows the distinct
groups and items, and not the rows.
"""

import re
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import numpy as np

from w2v.corpus.checks import warn_of_twins
from w2v.corpus.interning import Interner, grown
from w2v.corpus.ordering import KEY, is_amount, keys_of, per_second
from w2v.corpus.settings import Reading
from w2v.errors import W2VError, inform, mention, warn
from w2v.system.progress import progress_bar
from w2v.tables.cells import Items
from w2v.tables.table import Row, Table

EVENT = np.dtype([("group", np.int32), ("item", np.int32), ("key", KEY)])
BATCH = 1 << 13  # rows that are parsed together
_TIME = re.compile(
    r"(?i:time|(?<![a-z])date|date$|datum|fecha|zeit|дата|время|日時|日付|時刻|时间|^(ts|day|when|created)$|_(at|ts|on)$)|[a-z]At$"
)
BUCKET = 1 << 19  # events that are sorted together, unless one group has more


def group_events(tables: Iterable[Table], reading: Reading, progress: bool) -> Iterator[Iterator[str]]:
    """Groups come in order of first appearance. Events at the same time keep the order of the log."""
    try:
        with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as buckets:
            items = Interner()
            sizes, readings, gap = _write_log(tables, reading, items, log, progress)
            edges = _fill_buckets(log, sizes, buckets)
            with progress_bar(
                progress, desc="grouping", total=int(sizes.sum()), unit=" rows", unit_scale=True, leave=False
            ) as bar:
                for count in np.diff(edges).tolist():
                    events = _in_order(np.frombuffer(buckets.read(count * EVENT.itemsize), EVENT), readings, reading)
                    yield from _sequences(events["item"], _starts(events, readings, gap, reading), items)
                    bar.update(count)
    except OSError as error:
        raise W2VError(f"Cannot sort the events: {error.strerror}. Set TMPDIR to a folder with more room.") from error


def _write_log(
    tables: Iterable[Table], reading: Reading, items: Interner, log: IO[bytes], progress: bool
) -> tuple[np.ndarray, list[str], float]:
    """Returns the number of events in each group, the readings of the order that fit every value, and the gap."""
    gaps: set[float] = set()
    groups, sizes, readings = Interner(), np.zeros(1, np.int64), ["american", "other"]
    with progress_bar(progress, desc="reading", unit=" rows", unit_scale=True, leave=False) as bar:
        for events, times in chain.from_iterable(_events(table, reading, groups, items) for table in tables):
            if reading.gap:
                gaps |= {_gap_for(time, reading) for time in _one_of_each_kind(times, events["key"])}
            log.write(events.tobytes())
            sizes = grown(sizes, groups.size)
            np.add.at(sizes, events["group"], 1)
            readings = [name for name in readings if not np.isnan(events["key"][name]).any()]
            if not readings:
                raise _ambiguous(reading)
            bar.update(len(events))
    if len(gaps) > 1:
        raise W2VError(f"The times in {reading.order_by!r} are in several units. Write them all in one.")
    warn_of_twins(groups, f"values of {_named(reading.group_by or (), 'and')}", in_any_case=True)
    return sizes[: groups.size], readings, max(gaps, default=np.inf)


def _one_of_each_kind(times: list[str], keys: np.ndarray) -> list[str]:
    """The least and the greatest, and one of each length. Times in different units cannot all agree in those."""
    values = np.fmin(keys["american"], keys["other"])
    return [times[values.argmin()], times[values.argmax()], *{len(time): time for time in times}.values()]


def _gap_for(time: str, reading: Reading) -> float:
    """In the units of this time's key."""
    size, in_seconds = reading.pause
    if not in_seconds and not is_amount(time):
        raise W2VError(f"{reading.order_by!r} holds dates, so {mention('gap')} needs a unit, as in {reading.gap}m.")
    if in_seconds and not per_second(time):
        raise W2VError(
            f"{reading.order_by!r} holds numbers such as {time[:30]}, which are no Unix times. "
            f"Give {mention('gap')} as a plain number, in that column's own units."
        )
    return size * (per_second(time) or 1) if in_seconds else size


def _named(columns: Iterable[str], word: str) -> str:
    return f" {word} ".join(map(repr, columns))


def _events(
    table: Table, reading: Reading, groups: Interner, items: Interner
) -> Iterator[tuple[np.ndarray, list[str]]]:
    """Batches of events, each with its times as they are written."""
    keys = [
        column.strip() for name in reading.group_by or () for column in ([name] if table.has(name) else name.split(","))
    ]
    columns, rows = table.select([reading.field or table.header[0], *keys, *filter(None, [reading.order_by])])
    _say_which_order(table, columns, reading)
    if reading.lists:
        columns, rows = list(range(len(columns))), _one_for_each_item(table, columns, rows, reading)
    if len(keys) > 1:
        columns, rows = [0, 1, 2], _with_one_key(columns, len(keys), rows, reading)
    item, group, order, incomplete = columns[0], columns[1], columns[-1], 0
    nothing, spell = reading.empty_cells, reading.spell_id
    while True:
        lines, names, ids, times, size = [], [], [], [], 0
        for line, cells in rows:
            name, value = cells[group] if len(keys) > 1 else spell(cells[group]), spell(cells[item])
            if name not in nothing and value not in nothing:
                lines.append(line)
                names.append(name)
                ids.append(value)
                times.append(cells[order])
                if (size := size + 256 + len(name) + len(value) + len(times[-1])) > 256 * BATCH:
                    break
            else:
                incomplete += 1
        if not lines:
            break
        events = np.zeros(len(lines), EVENT)
        events["group"], events["item"] = groups.ids_of(names), items.ids_of(ids)
        if reading.order_by:
            events["key"] = _keys(times, lines, table, reading.order_by)
        yield events, times
    if incomplete:
        warn(
            f"{table.name}: skipped {incomplete:,} row(s) with nothing in {_named([reading.field or '', *keys], 'or')}."
        )


def _say_which_order(table: Table, used: list[int], reading: Reading) -> None:
    """Say if the rows' own order is taken, and name a column that is not `used` and looks like time."""
    if reading.order_by:
        return
    others = (name for at, name in enumerate(table.header) if at not in used)
    said = f"{table.name}: each group's events are taken in the order of the rows."
    if column := next(filter(_TIME.search, others), None):
        warn(f"{said} If they are not sorted by {column!r}, pass {mention('order_by', column)}.")
    else:
        inform(f"{said} If a column has their times, pass {mention('order_by', 'COLUMN')}.")


def _keys(times: list[str], lines: list[int], table: Table, column: str) -> np.ndarray:
    keys = keys_of(times)
    if len(bad := np.flatnonzero(np.isnan(keys["american"]) & np.isnan(keys["other"]))):
        raise W2VError(
            f"{table.place(lines[bad[0]])}: cannot order by {times[bad[0]][:100]!r}. "
            f"Write {column!r} as numbers, or as dates such as 2024-01-31 09:30."
        )
    return keys


def _with_one_key(columns: list[int], count: int, rows: Iterator[Row], reading: Reading) -> Iterator[Row]:
    """Rows of an item, a group and a time, from those whose group takes several columns."""
    nothing, spell = reading.empty_cells, reading.spell_id
    for line, cells in rows:
        parts = [spell(cells[column]) for column in columns[1 : 1 + count]]
        yield line, (cells[columns[0]], "\x1f".join(parts) if nothing.isdisjoint(parts) else "", cells[columns[-1]])


def _one_for_each_item(table: Table, columns: list[int], rows: Iterator[Row], reading: Reading) -> Iterator[Row]:
    """A row whose field is a list is several events. Another column may have a list too, with a value for each."""
    nothing = reading.empty_cells
    for line, cells in rows:
        field, *others = (cells[column] for column in columns)
        field = "" if field in nothing and not isinstance(field, Items) else field
        items = list(chain.from_iterable(table.lists_in(line, field, reading.list_separator)))
        if sizes := {len(other.values) for other in others if isinstance(other, Items)}:
            items = field.values if isinstance(field, Items) else items  # with any that are empty
            if sizes != {len(items)}:
                raise W2VError(f"{table.place(line)}: its lists are of unequal length. Mend that row.")
        values = (other.values if isinstance(other, Items) else [other] * len(items) for other in others)
        yield from ((line, list(map(str, event))) for event in zip(items, *values, strict=True))


def _fill_buckets(log: IO[bytes], sizes: np.ndarray, buckets: IO[bytes]) -> np.ndarray:
    """Copy each event to the bucket of its group. Returns where the buckets start, and where the last ends."""
    starts = np.cumsum(sizes) - sizes
    _, firsts, bucket_of = np.unique(starts // BUCKET, return_index=True, return_inverse=True)
    filled = starts[firsts]
    log.seek(0)
    while len(events := np.frombuffer(log.read(BUCKET * EVENT.itemsize), EVENT)):
        homes = bucket_of[events["group"]]
        counts = np.bincount(homes, minlength=len(firsts))
        for place, part in zip(
            filled, np.split(events[np.argsort(homes, kind="stable")], counts.cumsum()), strict=False
        ):
            buckets.seek(place * EVENT.itemsize)
            buckets.write(part.tobytes())
        filled += counts
    log.truncate(0)
    buckets.seek(0)
    return np.append(starts[firsts], sizes.sum())


def _in_order(events: np.ndarray, readings: list[str], reading: Reading) -> np.ndarray:
    """Where both readings fit, they must give the same order."""
    events = events[np.lexsort((events["key"]["rest"], events["key"][readings[0]], events["group"]))]
    if ((np.diff(events["key"][readings[-1]]) < 0) & (np.diff(events["group"]) == 0)).any():
        raise _ambiguous(reading)
    return events


def _starts(events: np.ndarray, readings: list[str], gap: float, reading: Reading) -> np.ndarray:
    """Where sequences begin, after the first: at a new group, or after a pause."""
    cuts = [(np.diff(events["group"]) != 0) | (np.diff(events["key"][order]) > gap) for order in readings]
    if (cuts[0] != cuts[-1]).any():
        raise _ambiguous(reading)
    return np.flatnonzero(cuts[0]) + 1


def _sequences(ids: np.ndarray, starts: np.ndarray, items: Interner) -> Iterator[Iterator[str]]:
    cells = chain.from_iterable(items.tokens(ids[start : start + BATCH]) for start in range(0, len(ids), BATCH))
    for size in np.diff(starts, prepend=0, append=len(ids)).tolist():
        yield (sequence := islice(cells, size))
        deque(sequence, 0)  # if the reader passed it over


def _ambiguous(reading: Reading) -> W2VError:
    return W2VError(
        f"The order of {reading.order_by!r} is ambiguous: values such as 01/02/2024 or 1,234 can be read in two ways. "
        "Write dates as 2024-01-31, and numbers as 1234.5."
    )
