"""Where a table starts, in rows that may have a title above them. All that guesses a header is here.

A header is told by the names that are wanted of it, or else by the numbers that are under it.
"""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from w2v.errors import W2VError, warn
from w2v.tables.columns import plain
from w2v.tables.numbers import counts_up, number, numbers_in
from w2v.tables.table import Layout, Table, numbered

HEAD_ROWS = 60
Cells = tuple[int, list[str]]  # the line that a row starts on, and its cells
Found = tuple[tuple[int, ...], int, list[str]]  # how likely it is, the header's line, and its names


def is_filled(row: Cells) -> bool:
    return bool(row[1]) and bool(row[1][0].strip() or any(map(str.strip, row[1])))


def trimmed(cells: Sequence[str]) -> list[str]:
    """Without spaces around the cells, and without the empty ones at the end."""
    bare = [cell.strip() for cell in cells]
    while bare and not bare[-1]:
        bare.pop()
    return bare


def with_row_names(header: list[str], width: int) -> list[str]:
    """R leaves out the title of its row names."""
    return ["", *header] if len(header) == width - 1 else header


def names_numbers(cells: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a row has a name where the next one has a number."""
    return any(number(name) is None and number(value) is not None for name, value in zip(cells, below, strict=True))


def first_row_of_numbers(rows: Sequence[Sequence[str]], usual_title: re.Pattern[str]) -> int:
    """Above it may be a title, and a header of names or of the columns' own numbers, beside a `usual_title`."""
    numbers = [[part for cell in cells for part in numbers_in(cell)] for cells in rows]
    usual = statistics.median_high(map(len, numbers)) if rows else 0
    for at, (cells, found) in enumerate(zip(rows, numbers, strict=True)):
        if at + 1 < len(rows) and len(found) > 1 and counts_up(found):
            is_titled = any(usual_title.fullmatch(plain(cell.strip('" '))) for cell in (cells[0], cells[-1]))
            over_fractions = not all(part.lstrip("-").isdigit() for part in numbers[at + 1])
            is_plainly_counted = over_fractions and (len(found) > 3 or len(found) == len(cells))
            if is_titled or len(cells) < len(rows[at + 1]) or is_plainly_counted:
                return at + 1
        if found and (2 * len(found) > usual or any("." in part for part in found)):
            return at
    return len(rows)


def likeliest_header(rows: list[Cells], layout: Layout) -> Found:
    """It has the wanted names, and a width that the next rows share."""
    if not layout.header:
        return _no_header(rows)
    wanted = {plain(name) for name in layout.wanted if not (name.isdigit() and len(name) < 4)}  # not a place
    best: Found = ((), 0, [])
    for at, (line, cells) in enumerate(rows[: HEAD_ROWS // 2]):
        names, below = [cell.strip() for cell in cells], [len(cells) for _, cells in rows[at + 1 :]]
        fits = 2 * below.count(len(names)) >= len(below) > 0 or len(rows) == 1
        filled = len(names) > 1 and 2 * (1 + sum(map(bool, names[1:]))) > len(names)  # pandas leaves [0] empty
        # A wanted name may turn up as a value too, but only the header is as wide as the rows under it.
        best = max(
            best, ((len(wanted & set(map(plain, names))), fits, filled and fits, -line, len(names)), line, names)
        )
    return best


def with_header(
    name: str, rows: Iterable[Cells], start: int, header: list[str], layout: Layout, unit: str = "line"
) -> Table:
    """The table of the rows after line `start`."""
    return Table(name, header, _body(rows, name, start, header, layout), guessed=layout.header, unit=unit)


def _no_header(rows: list[Cells]) -> Found:
    """Nearly all rows have the same width. One with a single cell above them is a title."""
    if not rows:
        return (), 0, []
    alone = [sum(map(bool, cells)) == 1 for _, cells in rows]
    first = alone.index(False) if 2 * sum(alone) <= len(rows) else 0
    width, times = Counter(len(cells) for _, cells in rows[first:]).most_common(1)[0]
    return (width > 1 and times >= 0.7 * len(rows[first:]),), rows[first][0] - 1, numbered(width)


def _body(rows: Iterable[Cells], name: str, start: int, header: list[str], layout: Layout) -> Iterator[Cells]:
    width, repeated = len(header), header if layout.header and len(header) > 1 else None
    for row in rows:
        line, cells = row
        if not cells or not (cells[0].strip() or layout.keep_empty or is_filled(row)):
            continue
        if line <= start or cells == repeated:  # files joined end to end repeat their header
            if not layout.header and is_filled(row):
                warn(f"{name}, line {line}: skipped {' '.join(cells).strip()[:60]!r}, which looks like a title.")
            continue
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                raise W2VError(
                    f"{name}, line {line}: {len(cells)} cells, but the table has "
                    f"{width}. Put quotes around a cell that holds the delimiter."
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells
