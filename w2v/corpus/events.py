"""Turn a log of events into sequences: one for each group, in order of time.

The events go to disk as numbers, and are sorted a bucket of groups at a time. So memory follows the distinct
groups and items, and not the rows.
"""

import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

import numpy as np

from w2v.corpus.checks import warn_of_twins
from w2v.corpus.interning import Interner, grown
from w2v.corpus.ordering import KEY, keys_of
from w2v.corpus.settings import Reading
from w2v.errors import W2VError, warn
from w2v.progress import progress_bar
from w2v.tables.cells import Items
from w2v.tables.table import Row, Table

EVENT = np.dtype([("group", np.int32), ("item", np.int32), ("key", KEY)])
BATCH = 1 << 13  # rows that are parsed together
BUCKET = 1 << 19  # events that are sorted together, unless one group has more


def group_events(tables: Iterable[Table], reading: Reading, progress: bool) -> Iterator[Iterator[str]]:
    """Groups come in order of first appearance. Events at the same time keep the order of the log."""
    try:
        with tempfile.TemporaryFile() as log, tempfile.TemporaryFile() as buckets:
            items = Interner()
            sizes, readings = _write_log(tables, reading, items, log, progress)
            edges = _fill_buckets(log, sizes, buckets)
            with progress_bar(
                progress, desc="grouping", total=int(sizes.sum()), unit=" rows", unit_scale=True, leave=False
            ) as bar:
                for count in np.diff(edges).tolist():
                    events = _in_order(np.frombuffer(buckets.read(count * EVENT.itemsize), EVENT), readings, reading)
                    yield from _sequences(events, items)
                    bar.update(count)
    except OSError as error:
        raise W2VError(f"Cannot sort the events: {error.strerror}. Set TMPDIR to a folder with more room.") from error


def _write_log(
    tables: Iterable[Table], reading: Reading, items: Interner, log: IO[bytes], progress: bool
) -> tuple[np.ndarray, list[str]]:
    """Returns the number of events in each group, and the readings of the order that fit every value."""
    groups, sizes, readings = Interner(), np.zeros(1, np.int64), ["american", "other"]
    with progress_bar(progress, desc="reading", unit=" rows", unit_scale=True, leave=False) as bar:
        for events in chain.from_iterable(_events(table, reading, groups, items) for table in tables):
            log.write(events.tobytes())
            sizes = grown(sizes, groups.size)
            np.add.at(sizes, events["group"], 1)
            readings = [name for name in readings if not np.isnan(events["key"][name]).any()]
            if not readings:
                raise _ambiguous(reading)
            bar.update(len(events))
    warn_of_twins(groups, f"values of {reading.group_by!r}")
    return sizes[: groups.size], readings


def _events(table: Table, reading: Reading, groups: Interner, items: Interner) -> Iterator[np.ndarray]:
    columns, rows = table.select(reading.layout.wanted)
    if reading.lists:
        columns, rows = list(range(len(columns))), _one_for_each_item(table, columns, rows, reading)
    item, group, order, incomplete = columns[0], columns[1], columns[-1], 0
    while True:
        lines, names, ids, times, size = [], [], [], [], 0
        for line, cells in rows:
            if (name := cells[group].strip()) and (value := cells[item].strip()):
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
            keys = events["key"] = keys_of(times)
            for bad in np.flatnonzero(np.isnan(keys["american"]) & np.isnan(keys["other"])):
                raise W2VError(
                    f"{table.place(lines[bad])}: cannot order by {times[bad][:100]!r}. "
                    f"Write {reading.order_by!r} as numbers, or as dates such as 2024-01-31 09:30."
                )
        yield events
    if incomplete:
        warn(f"{table.name}: skipped {incomplete:,} row(s) with nothing in {reading.field!r} or {reading.group_by!r}.")


def _one_for_each_item(table: Table, columns: list[int], rows: Iterator[Row], reading: Reading) -> Iterator[Row]:
    """A row whose field is a list is several events. Another column may have a list too, with a value for each."""
    for line, cells in rows:
        field, *others = (cells[column] for column in columns)
        items = list(chain.from_iterable(table.lists_in(line, field, reading.list_separator)))
        if sizes := {len(own.values) for own in others if isinstance(own, Items)}:
            items = field.values if isinstance(field, Items) else items  # with any that are empty
            if sizes != {len(items)}:
                raise W2VError(f"{table.place(line)}: its lists are of unequal length. Mend that row.")
        values = (own.values if isinstance(own, Items) else [own] * len(items) for own in others)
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


def _sequences(events: np.ndarray, items: Interner) -> Iterator[Iterator[str]]:
    parts = (items.tokens(events["item"][start : start + BATCH]) for start in range(0, len(events), BATCH))
    cells = chain.from_iterable(parts)
    for size in np.bincount(events["group"] - events["group"][0]).tolist():
        yield (sequence := islice(cells, size))
        deque(sequence, 0)  # if the reader passed it over


def _ambiguous(reading: Reading) -> W2VError:
    return W2VError(
        f"The order of {reading.order_by!r} is ambiguous: values such as 01/02/2024 or 1,234 can be read in two ways. "
        "Write dates as 2024-01-31, and numbers as 1234.5."
    )
