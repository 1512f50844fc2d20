"""This module writes a table as CSV, TSV, JSON lines, Parquet or xlsx, by its file's extension. Text stays text."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from w2v.errors import W2VError, plural, warn
from w2v.io.output import ALWAYS_NEW, claim_file, replacing
from w2v.io.paths import StrPath
from w2v.io.tables.cells import cell
from w2v.io.tables.table import Record
from w2v.io.tables.values import is_formula
from w2v.support.importing import require

Writer = Callable[[Iterable[Record], Sequence[str]], int]
MOST_SHEET_ROWS, MOST_CELL = 1_048_576, 32_767  # Excel's limits on a sheet's rows, and on a cell's characters
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_RUN = 1 << 14  # rows


@contextmanager
def table_output(path: StrPath, *, inputs: Iterable[StrPath] = (), force: bool = False) -> Iterator[Writer]:
    """Claim a table's file before the work is done. Yield a function that writes records, and counts them.

    That function also takes the names of the last columns, which even a table with no rows has. People edit
    such a file, so it takes `force` to replace one.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise W2VError(f"The name {path} does not tell the kind of table. End it in one of: {', '.join(_WRITERS)}.")
    if suffix in (".parquet", ".xlsx"):
        require("pyarrow" if suffix == ".parquet" else "openpyxl", suffix[1:])
    with claim_file(path, ALWAYS_NEW, inputs=inputs, force=force) as output:

        def write(records: Iterable[Record], last: Sequence[str]) -> int:
            table = _Rows(records, last)
            with output.writing(), replacing(output) as temporary:
                _WRITERS[suffix](temporary, table)
            if table.left_out:
                names = ", ".join(map(repr, sorted(table.left_out)[:5]))
                warn(
                    f"{path} lacks columns that its first {_RUN:,} rows do not have: {names}. JSON lines keep them all."
                )
            return table.count

        yield write


class _Rows:
    """These are records as the rows of a table. Its header has the keys of the first records, and then the `last`."""

    def __init__(self, records: Iterable[Record], last: Sequence[str]) -> None:
        self._rest = iter(records)
        self._head = list(islice(self._rest, _RUN))
        self.header = [*dict.fromkeys(key for record in self._head for key in record if key not in last), *last]
        self.count, self.left_out = 0, set[str]()

    def records(self) -> Iterator[Record]:
        for record in chain(self._head, self._rest):
            self.count += 1
            yield record

    def __iter__(self) -> Iterator[list[Any]]:
        known = set(self.header)
        for record in self.records():
            if not known.issuperset(record):
                self.left_out |= record.keys() - known
            yield list(map(record.get, self.header))


def _as_text(value: Any) -> str:
    """Spell a value that a format has no type for. A list or an object is written as JSON."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_as_text)
    return value.isoformat() if hasattr(value, "isoformat") else cell(value)


def _write_delimited(path: Path, table: _Rows) -> None:
    """Write CSV or TSV. A text that a spreadsheet would run as a formula gets an apostrophe before it."""

    def as_cell(value: Any) -> Any:
        if isinstance(value, str):
            return f"'{value}" if is_formula(value) else value
        return value if value is None or isinstance(value, int | float) else as_cell(_as_text(value))

    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter="," if path.suffix.lower() == ".csv" else "\t")
        writer.writerows(map(as_cell, row) for row in chain([table.header], table))


def _write_json_lines(path: Path, table: _Rows) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        for record in table.records():
            known = {key: None if value != value else value for key, value in record.items()}  # JSON has no NaN
            file.write(_as_text(known) + "\n")


def _write_parquet(path: Path, table: _Rows) -> None:
    """Write Parquet. A column whose values are of several types is written as text."""
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")

    def as_texts(values: Iterable[Any]) -> Any:
        return arrow.array([None if value is None else _as_text(value) for value in values], arrow.string())

    def as_array(values: Sequence[Any]) -> Any:
        try:
            return arrow.array(values)
        except (ValueError, TypeError, OverflowError):
            return as_texts(values)

    def joined(parts: Sequence[Any]) -> Any:
        try:
            return arrow.concat_tables([arrow.table({"": part}) for part in parts], promote_options="permissive")[0]
        except (ValueError, TypeError):
            return arrow.chunked_array([as_texts(part.to_pylist()) for part in parts])

    rows = iter(table)
    runs = list(iter(lambda: [as_array(column) for column in zip(*islice(rows, _RUN), strict=True)], []))
    columns = [joined(parts) for parts in zip(*runs, strict=True)] or [as_texts([])] * len(table.header)
    try:
        parquet.write_table(arrow.table(columns, table.header), path)
    except arrow.ArrowException as error:
        raise W2VError(f"These rows cannot be written as Parquet ({error}). Write JSON lines instead.") from error


def _write_workbook(path: Path, table: _Rows) -> None:
    """Write xlsx, in which every string is a cell of text."""
    openpyxl, cut = require("openpyxl", "xlsx"), 0
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_cell(value: Any) -> Any:
        nonlocal cut
        is_number = isinstance(value, int | float) and abs(value) < 10**15  # Excel keeps 15 digits
        if value is None or is_number or (isinstance(value, date | time) and not getattr(value, "tzinfo", None)):
            return value
        text = _NOT_IN_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", _as_text(value))
        cut += len(text) > MOST_CELL
        written = openpyxl.cell.WriteOnlyCell(sheet, text[:MOST_CELL] or None)
        written.data_type = "s"  # or =1+1 would be a formula, and #N/A an error
        return written

    try:
        for number, row in enumerate(chain([table.header], table)):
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
