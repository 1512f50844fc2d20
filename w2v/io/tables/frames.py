"""Read Parquet files, xlsx workbooks, and the data frames of pandas, Polars and Arrow as tables."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from w2v.errors import W2VError
from w2v.io.open import Part, reading
from w2v.io.tables.cells import Valued, cell, paths_in, value_at
from w2v.io.tables.table import (
    HEAD_ROWS,
    Cells,
    Chunk,
    Layout,
    Record,
    Table,
    data_rows,
    distinct_names,
    is_filled,
    likeliest_header,
)
from w2v.support.importing import require

_BATCH_ROWS = 1 << 10  # rows, each of which may be a whole document
ColumnReader = Callable[[list[int]], Iterable[Sequence[list[Any]]]]  # these columns' values, some rows at a time


class Frame(Table):
    """This table is stored by column, so only the columns that are asked for are read."""

    def __init__(self, name: str, titles: Iterable[Any], batches: ColumnReader, keys: Iterable[Iterable[str]]) -> None:
        """Make a table of the titled columns, and one more for each of the `keys` inside a column's objects."""
        header = list(map(str, titles))
        self._paths = [(at, "") for at in range(len(header))]
        self._paths += [(at, key) for at, inner in enumerate(keys) for key in dict.fromkeys(inner)]
        self._batches = batches
        self.originals: Callable[[], Iterator[Record]] | None = None  # each row as it is stored
        names = [f"{header[at]}.{key}" if key else header[at] for at, key in self._paths]
        rows = (
            zip(chunk.lines, zip(*chunk.columns, strict=True), strict=True) for chunk in self.chunks(range(len(names)))
        )
        super().__init__(name, names, chain.from_iterable(rows), unit="row")

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        paths = [self._paths[column] for column in columns]
        needed, first = sorted({at for at, _ in paths}), 1
        for batch in self._batches(needed):
            lines = range(first, first := first + len(batch[0]))
            yield Chunk(lines, [_cells(batch[needed.index(at)], key) for at, key in paths])

    def records(self, columns: Sequence[int]) -> Iterator[tuple[Chunk, list[Record]]]:
        if not self.originals:
            yield from super().records(columns)
            return
        rows = self.originals()
        for chunk in self.chunks(columns):
            yield chunk, list(islice(rows, len(chunk.lines)))


def is_frame(source: Any) -> bool:
    """Return True for a table of pandas, Polars or Arrow, without importing any of them."""
    library, kind = type(source).__module__.partition(".")[0], type(source)
    marks = {"polars": "collect_schema", "pyarrow": "schema"}
    return hasattr(kind, marks.get(library, "itertuples"))


def frame_table(frame: Any, name: str = "The table") -> Table:
    """Return a data frame as a table. The named levels of a pandas index are columns too."""
    if hasattr(type(frame), "itertuples"):
        named = [level for level in frame.index.names if level is not None and level not in frame.columns]
        series = [frame.iloc[:, at] for at in range(frame.shape[1])]
        series += [frame.index.get_level_values(level).to_series() for level in named]
        keys = (paths_in(column.iloc[:100].tolist()) for column in series)
        return Frame(name, [*frame.columns, *named], lambda at: _zip_slices(series, at), keys)
    if type(frame).__module__.startswith("polars"):
        titles, head = frame.collect_schema().names(), frame.lazy().head(100).collect()

        def batches(columns: list[int]) -> Iterable[Any]:
            chosen = frame.lazy().select(sys.modules["polars"].nth(columns)).collect()
            return _zip_slices(chosen.get_columns(), range(len(columns)))

        return Frame(name, titles, batches, (paths_in(column.to_list()) for column in head.get_columns()))
    parts = frame.to_batches() if hasattr(frame, "to_batches") else [frame] if hasattr(frame, "slice") else frame
    return _arrow_table(
        name, frame.schema, lambda at: chain.from_iterable(_zip_slices(part.columns, at) for part in parts)
    )


def parquet_table(file: Any, name: str) -> Table:
    parquet = require("pyarrow.parquet", "parquet")
    with reading(name, "Parquet"):
        opened = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        schema = opened.schema_arrow

    def batches(columns: list[int]) -> Iterator[Any]:
        wanted = [schema.names[at] for at in columns]
        with reading(name, "Parquet"):
            for batch in opened.iter_batches(_BATCH_ROWS, columns=wanted, use_threads=False):
                yield [_values(batch.column(title)) for title in wanted]

    def originals() -> Iterator[Record]:
        with reading(name, "Parquet"):
            for batch in parquet.ParquetFile(file, metadata=opened.metadata).iter_batches(
                _BATCH_ROWS, use_threads=False
            ):
                for row in zip(*map(_exact_values, batch.columns), strict=True):
                    yield dict(zip(titles, row, strict=True))

    table, titles = _arrow_table(name, schema, batches), distinct_names(schema.names)
    table.originals = originals
    return table


def _exact_values(column: Any) -> list[Any]:
    """Return an Arrow column's values. Times become strings only if they have nanoseconds, which Python's lack."""
    if getattr(column.type, "unit", None) == "ns" and hasattr(column.type, "tz"):
        try:
            column = column.cast(sys.modules["pyarrow"].timestamp("us", column.type.tz))
        except ValueError:
            column = column.cast("string")
    return column.to_pylist()


def values_of(column: Iterable[Any]) -> Iterator[Any]:
    """Iterate over any iterable. A data frame's column gives plain Python values, much faster than its own iterator."""
    if is_frame(column):
        raise W2VError("That is a whole table. Pass one of its columns, or name one with field=.")
    return chain.from_iterable(_slices(column)) if _is_column(column) else iter(column)


def _is_column(column: Any) -> bool:
    return type(column).__module__.startswith(("pandas", "polars", "pyarrow")) and hasattr(column, "__len__")


def _arrow_table(name: str, schema: Any, batches: ColumnReader) -> Frame:
    def keys(kind: Any) -> Iterator[str]:
        if hasattr(kind, "value_type"):
            yield from keys(kind.value_type)
        elif str(kind).startswith("struct"):
            for member in kind:
                yield from [member.name, *(f"{member.name}.{key}" for key in keys(member.type))]

    return Frame(name, schema.names, batches, map(keys, schema.types))


def _zip_slices(columns: Sequence[Any], chosen: Iterable[int]) -> Iterable[Any]:
    return zip(*(_slices(columns[at]) for at in chosen), strict=True)


def _slices(column: Any) -> Iterator[list[Any]]:
    by_place = getattr(column, "iloc", column)
    return (_values(by_place[start : start + 8 * _BATCH_ROWS]) for start in range(0, len(column), 8 * _BATCH_ROWS))


def _values(column: Any) -> list[Any]:
    """Return a column as a list. Its own library writes times as strings, since Python's have no nanoseconds."""
    if hasattr(column, "to_pylist"):
        is_time = str(column.type).startswith(("time", "date"))
        return (column.cast("string") if is_time else column).to_pylist()
    if getattr(column.dtype, "kind", "") == "M":
        column = column.astype("string")
    return column.to_list() if hasattr(column, "to_list") else list(column)


def _cells(values: list[Any], key: str) -> list[str]:
    return [cell(value_at(value, key)) for value in values] if key else list(map(cell, values))


# Workbooks, which openpyxl streams.


def sheet_tables(part: Part, layout: Layout) -> list[Table]:
    """Return the sheet that the path names, or else each visible sheet that has the wanted columns."""
    require("defusedxml", "xlsx")  # with it, openpyxl refuses XML that declares entities
    openpyxl = require("openpyxl", "xlsx")
    with reading(part.name, "xlsx"), warnings.catch_warnings(action="ignore"):  # it warns of styles
        sheets = openpyxl.load_workbook(part.file, read_only=True, data_only=True, keep_links=False).worksheets
    chosen = [sheet for sheet in sheets if sheet.title.casefold() == part.sheet.casefold()]
    if part.sheet and not chosen:
        raise W2VError(
            f"{part.name} has no sheet {part.sheet!r}. It has: {', '.join(sheet.title for sheet in sheets)}."
        )
    tables = []
    for sheet in chosen or [sheet for sheet in sheets if sheet.sheet_state == "visible"]:
        name = f"{part.name}/{sheet.title}"
        rows = _sheet_rows(sheet, name)
        if head := list(islice(rows, HEAD_ROWS)):
            width = max(len(cells) for _, cells in head)
            padded = [(line, cells + [""] * (width - len(cells))) for line, cells in filter(is_filled, head)]
            _, start, header = likeliest_header(padded, layout)
            data = data_rows(_cut(chain(head, rows), width), name, start, header, layout)
            tables.append(Table(name, header, data, guessed=layout.header, unit="row"))
    if not tables:
        raise W2VError(f"{part.name} is empty. It needs a header and at least one row.")
    return [table for table in tables if all(map(table.has, layout.wanted))] or tables[:1]


def _cut(rows: Iterator[Cells], width: int) -> Iterator[Cells]:
    return ((line, cells[:width]) for line, cells in rows)


def _sheet_rows(sheet: Any, name: str) -> Iterator[Cells]:
    """Yield a sheet's rows, without the empty cells and rows at the end, which formatting alone can create."""
    unescape, last = require("openpyxl.utils.escape", "xlsx").unescape, 0  # it decodes the likes of _x000D_
    sheet.reset_dimensions()  # some programs state a wrong size
    with reading(name, "xlsx"):
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [cell(unescape(value)) if isinstance(value, str) else Valued.of(value) for value in values]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield from ((line, [""]) for line in range(last + 1, number) if last)
                yield (last := number), cells
