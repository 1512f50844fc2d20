"""Turn a log of events into sequences: one for each group, in order of time.

SQLite does the sorting, on disk, so a log may be larger than memory.
"""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby

from w2v.corpus.ordering import Key, readings
from w2v.errors import W2VError, warn
from w2v.files.tables import Table


def group_events(tables: Iterable[Table], field: str, group_by: str, order_by: str | None) -> Iterator[list[str]]:
    """Groups come in order of first appearance. Events at the same time keep the order of the log."""
    with closing(sqlite3.connect("", check_same_thread=False)) as db:  # "" is a file that deletes itself
        try:
            db.execute("CREATE TABLE events (grp TEXT, item TEXT, one, other)")
            for table in tables:
                db.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", _events(table, field, group_by, order_by))
            rows = db.execute(
                "SELECT grp, item FROM events JOIN (SELECT grp, min(rowid) AS first FROM events GROUP BY grp) "
                f"USING (grp) ORDER BY first, {_settle(db, order_by)}, events.rowid"
            )
            for _, group in groupby(rows, key=lambda row: row[0]):
                yield [item for _, item in group]
        except sqlite3.OperationalError as error:
            raise W2VError(f"Cannot sort the events: {error}. Set TMPDIR to a folder with more room.") from error


def _events(table: Table, field: str, group_by: str, order_by: str | None) -> Iterator[tuple[str, str, Key, Key]]:
    item, group, order = table.column(field), table.column(group_by), table.column(order_by) if order_by else None
    incomplete = 0
    for line, cells in table.rows:
        if not cells[item].strip() or not cells[group].strip():
            incomplete += 1
            continue
        keys = (0, 0) if order is None else readings(cells[order].strip())
        if keys == (None, None):
            raise W2VError(
                f"{table.name}, line {line}: cannot order by {cells[order or 0]!r}. "
                f"Write {order_by!r} as numbers, or as dates such as 2024-01-31 09:30."
            )
        yield cells[group].strip(), cells[item].strip(), *keys
    if incomplete:
        warn(f"{table.name}: skipped {incomplete:,} row(s) with nothing in {field!r} or {group_by!r}.")


def _settle(db: sqlite3.Connection, order_by: str | None) -> str:
    """The reading that fits every value. Where both do, they must give the same order."""
    total, *fitting = db.execute("SELECT count(*), count(one), count(other) FROM events").fetchone()
    columns = [column for column, count in zip(("one", "other"), fitting, strict=True) if count == total]
    if len(columns) == 2 and db.execute("SELECT 1 FROM events WHERE one != other LIMIT 1").fetchone():
        steps = "SELECT other - lag(other) OVER (PARTITION BY grp ORDER BY one) AS step FROM events"
        if db.execute(f"SELECT 1 FROM ({steps}) WHERE step < 0 LIMIT 1").fetchone():
            columns = []
    if not columns:
        raise W2VError(
            f"The order of {order_by!r} is ambiguous: values such as 01/02/2024 or 1,234 can be read in two ways. "
            "Write dates as 2024-01-31, and numbers as 1234.5."
        )
    return columns[0]
