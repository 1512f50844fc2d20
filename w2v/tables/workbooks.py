"""The sheets of an xlsx file, streamed by openpyxl."""

import warnings
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from w2v.errors import W2VError
from w2v.files.archives import Part
from w2v.files.compression import reading
from w2v.system.importing import require
from w2v.tables.cells import cell
from w2v.tables.headers import HEAD_ROWS, Cells, is_filled, likeliest_header, with_header
from w2v.tables.table import Layout, Table


def sheet_tables(part: Part, layout: Layout) -> list[Table]:
    """The sheet that was named, or else each visible one that has the wanted columns."""
    require("defusedxml", "xlsx")  # with it, openpyxl refuses XML that declares entities
    openpyxl = require("openpyxl", "xlsx")
    with reading(part.name, "xlsx"), warnings.catch_warnings(action="ignore"):  # about styles
        sheets = openpyxl.load_workbook(part.file, read_only=True, data_only=True, keep_links=False).worksheets
    chosen = [sheet for sheet in sheets if sheet.title.casefold() == part.sheet.casefold()]
    if part.sheet and not chosen:
        raise W2VError(
            f"{part.name} has no sheet {part.sheet!r}. It has: {', '.join(sheet.title for sheet in sheets)}."
        )
    tables = []
    for sheet in chosen or [sheet for sheet in sheets if sheet.sheet_state == "visible"]:
        name = f"{part.name}/{sheet.title}"
        rows = _rows(sheet, name)
        if head := list(islice(rows, HEAD_ROWS)):
            width = max(len(cells) for _, cells in head)
            padded = [(line, cells + [""] * (width - len(cells))) for line, cells in filter(is_filled, head)]
            _, start, header = likeliest_header(padded, layout)
            tables.append(with_header(name, _cut(chain(head, rows), width), start, header, layout, unit="row"))
    if not tables:
        raise W2VError(f"{part.name} is empty. It needs a header and at least one row.")
    return [table for table in tables if all(map(table.has, layout.wanted))] or tables[:1]


def _cut(rows: Iterator[Cells], width: int) -> Iterator[Cells]:
    return ((line, cells[:width]) for line, cells in rows)


def _rows(sheet: Any, name: str) -> Iterator[Cells]:
    """Formatting alone makes cells and rows, so those that are empty at the end are left out."""
    unescape, last = require("openpyxl.utils.escape", "xlsx").unescape, 0  # of _x000D_
    sheet.reset_dimensions()  # some programs state a wrong size
    with reading(name, "xlsx"):
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [cell(unescape(value) if isinstance(value, str) else value) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield from ((line, [""]) for line in range(last + 1, number) if last)
                yield (last := number), cells
