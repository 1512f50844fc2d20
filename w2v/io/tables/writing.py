"""This module writes a table as CSV, TSV, JSON lines, Parquet or xlsx, by its file's extension. Text stays text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from w2v.errors import W2VError, plural, warn
from w2v.io.output import ALWAYS_NEW, claim_file, replacing
from w2v.io.paths import StrPath
from w2v.io.tables.values import is_formula
from w2v.support.importing import require

Rows = Iterable[Sequence[Any]]  # of strings, numbers and None
Writer = Callable[[Sequence[str], Rows], int]
MOST_SHEET_ROWS, MOST_CELL = 1_048_576, 32_767  # Excel's limits on a sheet's rows, and on a cell's characters
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_RUN = 1 << 14  # rows


@contextmanager
def table_output(path: StrPath, *, inputs: Iterable[StrPath] = (), force: bool = False) -> Iterator[Writer]:
    """Claim a table's file before the work is done. Yield a function that writes a header and rows, and counts those.

    People edit such a file, so it takes `force` to replace one.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise W2VError(f"The name {path} does not tell the kind of table. End it in one of: {', '.join(_WRITERS)}.")
    if suffix in (".parquet", ".xlsx"):
        require("pyarrow" if suffix == ".parquet" else "openpyxl", suffix[1:])
    with claim_file(path, ALWAYS_NEW, inputs=inputs, force=force) as output:

        def write(header: Sequence[str], rows: Rows) -> int:
            written = 0

            def counted() -> Iterator[Sequence[Any]]:
                nonlocal written
                for row in rows:
                    written += 1
                    yield row

            with output.writing(), replacing(output) as temporary:
                _WRITERS[suffix](temporary, header, counted())
            return written

        yield write


def distinct_names(names: Iterable[str]) -> list[str]:
    """Return the names of columns, with a number after each that an earlier one has."""
    found: dict[str, None] = {}
    for name in names:
        numbered = chain([name], (f"{name}_{number}" for number in range(2, len(found) + 3)))
        found[next(one for one in numbered if one not in found)] = None
    return list(found)


def _write_delimited(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Write CSV or TSV. A text that a spreadsheet would run as a formula gets an apostrophe before it."""
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter="," if path.suffix.lower() == ".csv" else "\t")
        writer.writerows(
            [f"'{value}" if isinstance(value, str) and is_formula(value) else value for value in row]
            for row in chain([header], rows)
        )


def _write_json_lines(path: Path, header: Sequence[str], rows: Rows) -> None:
    names = distinct_names(header)
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False) + "\n" for row in rows)


def _write_parquet(path: Path, header: Sequence[str], rows: Rows) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    rest, names = iter(rows), distinct_names(header)
    runs = iter(lambda: list(zip(*islice(rest, _RUN), strict=True)), [])
    tables = [arrow.table(columns, names) for columns in runs] or [arrow.table([[]] * len(names), names)]
    parquet.write_table(arrow.concat_tables(tables, promote_options="permissive"), path)


def _write_workbook(path: Path, header: Sequence[str], rows: Rows) -> None:
    """Write xlsx, in which every string is a cell of text."""
    openpyxl, cut = require("openpyxl", "xlsx"), 0
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_cell(value: Any) -> Any:
        nonlocal cut
        if not isinstance(value, str):
            return value
        text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
        cut += len(text) > MOST_CELL
        cell = openpyxl.cell.WriteOnlyCell(sheet, text[:MOST_CELL] or None)
        cell.data_type = "s"  # or =1+1 would be a formula, and #N/A an error
        return cell

    try:
        for number, row in enumerate(chain([header], rows)):
            if number == MOST_SHEET_ROWS:
                raise W2VError(f"A sheet cannot have over {MOST_SHEET_ROWS:,} rows. Write CSV or Parquet instead.")
            sheet.append(list(map(as_cell, row)))
    finally:
        book.save(path)  # which also removes its own temporary file
    if cut:
        warn(f"Cut {plural(cut, 'cell')} at Excel's limit of {MOST_CELL:,} characters. CSV and Parquet have no limit.")


_WRITERS = {
    ".csv": _write_delimited,
    ".tsv": _write_delimited,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
