"""Where a table starts, in rows that may have a title above them. Its header has the names that are wanted."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from w2v.errors import W2VError, warn
from w2v.tables.columns import plain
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
    return Table(name, header, body(rows, name, start, header, layout), guessed=layout.header, unit=unit)


def _no_header(rows: list[Cells]) -> Found:
    """Nearly all rows have the same width. One with a single cell above them is a title."""
    if not rows:
        return (), 0, []
    alone = [sum(map(bool, cells)) == 1 for _, cells in rows]
    first = alone.index(False) if 2 * sum(alone) <= len(rows) else 0
    width, times = Counter(len(cells) for _, cells in rows[first:]).most_common(1)[0]
    return (width > 1 and times >= 0.7 * len(rows[first:]),), rows[first][0] - 1, numbered(width)


def body(rows: Iterable[Cells], name: str, start: int, header: list[str], layout: Layout) -> Iterator[Cells]:
    """Yield the rows after line `start` that hold data, each as wide as the header."""
    width, repeated = len(header), header if layout.header and len(header) > 1 else None
    blanks, last = [], 0
    for row in rows:
        line, cells = row
        if not cells and layout.keep_empty and width == 1 and line > start:
            blanks.append(line)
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
        yield (last := line), cells
    if blanks := [line for line in blanks if line < last]:  # Excel writes an empty cell so, and pandas skips it
        warn(
            f"{name}, line {blanks[0]}: skipped a blank line ({len(blanks):,} in all). If that is an empty cell, the "
            'answers after it are one row too high. Write "" there to keep its place.'
        )
