"""Open a table of any kind."""

from collections.abc import Iterator
from contextlib import contextmanager

from w2v.errors import W2VError
from w2v.io.decoding import decode, line_runs, peek
from w2v.io.open import Part, open_one
from w2v.io.paths import StrPath, suffix_of
from w2v.io.tables.delimited import Delimited
from w2v.io.tables.frames import parquet_table, sheet_tables
from w2v.io.tables.json_records import is_json, json_table
from w2v.io.tables.table import Layout, Table

KINDS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "json", ".ndjson": "json", ".json": "json"}
BINARY = ("parquet", "xlsx")


def kind_of(name: str) -> str | None:
    """Return csv, tsv or json by a file's extension, or None. A member of all.csv.zip is CSV too."""
    above = name.rpartition("/")[0]
    return KINDS.get(suffix_of(name)) or (kind_of(above) if above.endswith(".zip") else None)


def text_table(blocks: Iterator[bytes], name: str, kind: str | None, layout: Layout) -> Table:
    """Return blocks of UTF-8 as a table of JSON or of delimited text."""
    first, blocks = peek(blocks)
    if kind in ("json", "jsonl") or (kind is None and is_json(first)):
        return json_table(blocks, name, layout)
    return Delimited(line_runs(blocks, name), name, kind, layout)


def binary_tables(part: Part, layout: Layout) -> list[Table]:
    """Return the table of a Parquet file, or those of a workbook's sheets."""
    return [parquet_table(part.file, part.name)] if part.kind == "parquet" else sheet_tables(part, layout)


def one_table(part: Part, layout: Layout, encoding: str | None = None, kind: str | None = None) -> Table:
    """Return the table in an open file. Raise if it is a workbook with several sheets that fit."""
    if part.kind not in BINARY:
        blocks = decode(part.stream, part.name, encoding=encoding)
        return text_table(blocks, part.name, kind or kind_of(part.name), layout)
    first, *others = binary_tables(part, layout)
    if others:
        raise W2VError(f"{part.name} has {len(others) + 1} sheets that could be meant. Name one, as in {first.name}")
    return first


@contextmanager
def open_table(path: StrPath, layout: Layout, encoding: str | None = None) -> Iterator[Table]:
    """Open the one table at a path."""
    with open_one(path) as part:
        yield one_table(part, layout, encoding)
