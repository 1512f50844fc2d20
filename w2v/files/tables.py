"""CSV, TSV and JSON Lines as people and spreadsheets save them."""

import importlib.util
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any

from w2v.errors import W2VError
from w2v.files.columns import find_columns, plain
from w2v.files.compression import SUFFIXES
from w2v.files.decoding import MAX_LINE_BYTES, too_long
from w2v.files.json_lines import Cells, records

KINDS = {".csv": "csv", ".tsv": "tsv", ".tab": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
Row = tuple[int, list[str]]  # the line that it starts on, and its cells
_HEAD_LINES = 1000  # how far to look for the header, the delimiter and the style of quoting
_HEAD_SIZE = 1 << 25  # characters: fewer lines are looked at if they are long
_TITLE_ROWS = 30
_QUOTED_CELL = r'(?:"(?:[^"]++|"")*+"|[^"\t\n]*+)'
_QUOTED_ROW = re.compile(rf"{_QUOTED_CELL}(?:\t{_QUOTED_CELL})*")
_BARE_QUOTE = re.compile(r'[^"\t]"[^"\t]')  # a spreadsheet would have doubled it


def _own_csv() -> Any:
    """A second instance of the csv module's core: its limit on a cell is global, and the host program has its own."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_BYTES)
    return module


csv = _own_csv()


@dataclass
class Table:
    name: str
    header: list[str]
    rows: Iterator[tuple[int, Sequence[str]]]  # each as wide as the header; empty rows are left out

    def column(self, name: str) -> int:
        found = find_columns(self.header, name)
        if len(found) > 1:
            raise W2VError(f"{self.name} has {len(found)} columns named {name!r}. Rename all but one.")
        if not found:
            raise W2VError(f"{self.name} has no field {name!r}. Its fields are: {self.fields}.")
        return found[0]

    @property
    def fields(self) -> str:
        return ", ".join(cell[:40] for cell in self.header[:50] if cell) or "(none)"


def kind_of(name: str) -> str | None:
    """csv, tsv or jsonl, by the extension under any compression's."""
    suffixes = [suffix for suffix in PurePath(name.lower()).suffixes if suffix not in SUFFIXES]
    return KINDS.get(suffixes[-1]) if suffixes else None


def parse_table(lines: Iterator[str], name: str, kind: str | None, wanted: Sequence[str] = ()) -> Table:
    """`wanted` names columns that the header should have, which helps to find it under a title."""
    head = list(_head(lines))
    first = next((line for line in head if line and not line.isspace()), None)
    if first is None:
        raise W2VError(f"{name} is empty. It needs a header and at least one row.")
    if kind == "jsonl" or (kind is None and first.lstrip().startswith("{")):
        header = list(dict.fromkeys(key for _, record in records(head, name) for key in record))
        return Table(
            name, header, ((line, Cells(record, header)) for line, record in records(_again(head, lines), name))
        )
    delimiters = "\t,;|" if kind != "csv" else ",;\t|"
    if hint := re.fullmatch(r'"?sep=(.)"?', head[0]):  # Excel's own way to name the delimiter
        delimiters, head[0] = hint[1], ""
    bare = any(map(_BARE_QUOTE.search, head))
    delimiter, start, header = _find_header([line[: 1 << 20] for line in head], delimiters, bare, wanted)
    if len(header) == 1 and kind != "csv":
        delimiter = "\t"
    elif len(header) == 1:
        delimiter = "\x1f"  # one column: a comma in it is text
    rows = _split(_again(head, lines), name, delimiter, bare, len(header))
    return Table(name, header, _body(rows, name, start, header))


def _head(lines: Iterator[str]) -> Iterator[str]:
    size = 0
    for line in islice(lines, _HEAD_LINES):
        yield line
        if (size := size + len(line)) > _HEAD_SIZE:
            break


def _again(head: list[str], rest: Iterator[str]) -> Iterator[str]:
    """All the lines, letting go of the first ones as they are read."""
    head.reverse()
    while head:
        yield head.pop()
    yield from rest


def _find_header(head: list[str], delimiters: str, bare: bool, wanted: Sequence[str]) -> tuple[str, int, list[str]]:
    """The delimiter, line and names of the likeliest header: wanted names, a width that the next rows share."""
    best: tuple[tuple[int, ...], tuple[str, int, list[str]]] = ((), (delimiters[0], 0, []))
    for delimiter in delimiters:
        rows: list[Row] = []
        with suppress(W2VError):  # the wrong delimiter, or a quoted cell that goes on past the head
            for row in islice(_split(head, "", delimiter, bare, 0), 2 * _TITLE_ROWS):
                rows.append(row)
        for at, (line, cells) in enumerate(rows[:_TITLE_ROWS]):
            names, below = [cell.strip() for cell in cells], [len(cells) for _, cells in rows[at + 1 :]]
            found = len(set(map(plain, wanted)) & set(map(plain, names)))
            fits = 2 * below.count(len(names)) >= len(below) > 0 or len(rows) == 1
            filled = len(names) > 1 and 2 * (1 + sum(map(bool, names[1:]))) > len(names)  # pandas leaves [0] empty
            # A wanted name may turn up as a value too, but only the header is as wide as the rows under it.
            score = (found, fits, filled and fits, -line, len(names))
            if score > best[0]:
                best = score, (delimiter, line, names)
    return best[1]


def _split(lines: Iterable[str], name: str, delimiter: str, bare: bool, width: int) -> Iterator[Row]:
    rows = _tab_rows(lines, name, bare, width) if delimiter == "\t" else _csv_rows(lines, name, delimiter)
    return (row for row in rows if row[1] and (row[1][0].strip() or any(map(str.strip, row[1]))))


def _csv_rows(lines: Iterable[str], name: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(name, start, "a quoted cell, which may never be closed,") from None
        raise W2VError(
            f'{name}, line {start}: a quoted cell is not closed properly ({error}). Write a " inside it as "".'
        ) from None


def _tab_rows(lines: Iterable[str], name: str, bare: bool, width: int) -> Iterator[Row]:
    """In most TSV files a quote is an ordinary character. Only a spreadsheet's exact quoting is undone."""
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    while first := (ahead.popleft() if ahead else next(numbered, None)):
        cells = first[1].split("\t")
        bare = bare or ('"' in first[1] and _BARE_QUOTE.search(first[1]) is not None)
        if not bare and '"' in first[1] and any(cell.startswith('"') for cell in cells):
            taken, quotes, size = [first], first[1].count('"'), len(first[1])
            while quotes % 2 and len(taken) < _HEAD_LINES and size < MAX_LINE_BYTES // 2:
                if not (more := ahead.popleft() if ahead else next(numbered, None)):
                    break
                taken.append(more)
                quotes, size = quotes + more[1].count('"'), size + len(more[1])
            text = "\n".join(line for _, line in taken)
            whole_rows = len(taken) > 1 and all(line.count("\t") == width - 1 for _, line in taken if line)
            if _QUOTED_ROW.fullmatch(text) and not whole_rows:
                if len(text) > MAX_LINE_BYTES:
                    raise too_long(name, first[0], "the row")
                cells = next(csv.reader([text], delimiter="\t"))
            else:
                ahead.extendleft(reversed(taken[1:]))
        yield first[0], cells


def _body(rows: Iterator[Row], name: str, start: int, header: list[str]) -> Iterator[Row]:
    width = len(header)
    for line, cells in rows:
        if line <= start or (cells == header and width > 1):  # files joined end to end repeat their header
            continue
        if len(cells) != width:
            if any(map(str.strip, cells[width:])):
                raise W2VError(
                    f"{name}, line {line}: {len(cells)} cells, but the header has {width}. "
                    "Put quotes around a cell that holds the delimiter."
                )
            cells = (cells + [""] * width)[:width]
        yield line, cells
