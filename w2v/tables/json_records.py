"""JSON as a table: an object on each line, an array of them, or objects one after another. All are streamed."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from w2v.errors import W2VError
from w2v.files import decoding
from w2v.tables.cells import cell, names_in, reach
from w2v.tables.columns import find_columns
from w2v.tables.table import Layout, Table, again, numbered

_HEAD_RECORDS, _HEAD_SIZE = 1000, 1 << 25  # the fields are those of so many records, or fewer if they are long
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)  # numbers as written
_START = re.compile(rb'\s*(\{\s*["}]|\[\s*(\{\s*["}]|\[\s*["\d\[{\]-]|"(?:[^"\\]++|\\.)*+"\s*[,\]]|-?[\d.]+\s*,))')
_SPACE = re.compile(r"[\s\ufeff]*")
_Record = tuple[int, Any, int]  # its line, its value and its length


class Cells(Sequence[str]):
    """A record as a row under a header. A cell costs nothing until it is asked for: the header may be very wide."""

    def __init__(self, record: Any, header: list[str]) -> None:
        self._record, self._header = record, header

    def __len__(self) -> int:
        return len(self._header)

    def __getitem__(self, column: Any) -> Any:
        try:
            value = reach(self._record, self._header[column])
            return "" if isinstance(value, dict) else cell(value)
        except RecursionError:
            raise _too_deep() from None


def is_json(head: bytes) -> bool:
    return _START.match(head) is not None


def json_table(blocks: Iterator[bytes], name: str, layout: Layout) -> Table:
    first = next(blocks, b"")
    blocks = chain([first], blocks)
    if re.match(rb"\s*(\{.*\}[ \t]*(\n|\Z)|\[.*\][ \t]*\n\s*\[)", first):
        records = _of_lines(decoding.split_lines(blocks, name), name)
    else:
        records = _Stream(blocks, name).records()
    try:
        return _table(records, name, layout)
    except RecursionError:
        raise _too_deep() from None


def _table(records: Iterator[_Record], name: str, layout: Layout) -> Table:
    head: list[_Record] = []
    size = 0
    while size < _HEAD_SIZE and len(head) < _HEAD_RECORDS and (record := next(records, None)):
        head.append(record)
        if len(head) > 1:
            size += record[2]
    if not head:
        raise W2VError(f"{name} is empty. It needs at least one record.")
    header = list(dict.fromkeys(key for _, value, _ in head for key in names_in(value)))
    line, first, _ = head[0]
    lacks = not any(find_columns(header, column) for column in layout.wanted)
    if len(head) == 1 and isinstance(first, dict) and lacks and (inside := _rows_inside(first, layout.wanted)):
        return _table(((line, row, 0) for row in inside), name, layout)
    values = ((line, value) for line, value, _ in again(head, records))
    if header or isinstance(first, dict):
        return Table(name, header, ((line, Cells(_object(value, name, line), header)) for line, value in values))
    if isinstance(first, list) and not layout.header:
        header = numbered(len(first))
        as_rows = ((line, dict(zip(header, _object(value, name, line), strict=False))) for line, value in values)
        return Table(name, header, ((line, Cells(row, header)) for line, row in as_rows))
    header = ["value"]
    return Table(name, header, ((line, Cells({"value": value}, header)) for line, value in values), bare=True)


def _object(value: Any, name: str, line: int) -> Any:
    if isinstance(value, str | bool):
        raise W2VError(f"{name}, line {line}: bad JSON (it is not an object, as the others are). Mend that record.")
    return value or {}


def _rows_inside(whole: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    """The records of a file that is one object: {"data": [...]}, or one of the ways in which pandas saves."""
    values = list(whole.values())
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        names = list(map(cell, whole["columns"]))
        return [dict(zip(names, row, strict=False)) for row in whole["data"] if isinstance(row, list)]
    found: list[list[Any]] = [value for value in values if isinstance(value, list)]
    if values and all(isinstance(value, dict) for value in values):
        by_column = any(find_columns(list(whole), column) for column in wanted) or not (wanted or "0" not in values[0])
        keys = dict.fromkeys(chain.from_iterable(values)) if by_column else ()
        found = [[{title: column.get(key) for title, column in whole.items()} for key in keys] or values]
    fitting = [rows for rows in found if _has(rows, wanted)]
    return fitting[0] if len(fitting) == 1 and (wanted or len(found) == 1) else []


def _has(rows: list[Any], wanted: Sequence[str]) -> bool:
    header = list(dict.fromkeys(key for row in islice(rows, _HEAD_RECORDS) for key in names_in(row)))
    return bool(header) and all(find_columns(header, column) for column in wanted)


def _of_lines(lines: Iterable[str], name: str) -> Iterator[_Record]:
    for number, line in enumerate(lines, 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                yield number, _DECODER.decode(line), len(line)
            except (ValueError, RecursionError) as error:
                raise _bad(name, number, getattr(error, "msg", error), "Each line must be one JSON value.") from None


class _Stream:
    """Hands the standard decoder one value at a time. The items of an outermost array are values too."""

    def __init__(self, blocks: Iterator[bytes], name: str) -> None:
        self._blocks, self._name = blocks, name
        self._text, self._at, self._line = "", 0, 1

    def records(self) -> Iterator[_Record]:
        while mark := self._peek():
            if mark != "[":
                yield self._value()
                continue
            self._at += 1
            while (mark := self._peek()) != "]":
                if not mark:
                    raise _bad(self._name, self._line, "the array is never closed", "Get a whole copy of the file.")
                yield self._value()
                self._at += self._peek() == ","
            self._at += 1

    def _peek(self) -> str:
        while True:
            self._move(_SPACE.match(self._text, self._at).end())  # type: ignore[union-attr]
            if self._at < len(self._text) or not self._read():
                return self._text[self._at : self._at + 1]

    def _value(self) -> _Record:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
                if end < len(self._text) - 2 or not self._read():  # a number may go on in the next block
                    record = self._line, value, end - self._at
                    self._move(end)
                    return record
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or error.pos > len(self._text) - 16
                if not unfinished or not self._read():
                    self._move(error.pos)
                    raise _bad(self._name, self._line, error.msg, "Mend it, or get a whole copy of the file.") from None
            except RecursionError:
                raise _too_deep() from None

    def _move(self, to: int) -> None:
        self._line += self._text.count("\n", self._at, to)
        self._at = to

    def _read(self) -> bool:
        """As much again as is held, so that a long value is not parsed too often."""
        held, more, size = len(self._text) - self._at, [], 0
        if held > decoding.MAX_LINE_BYTES:
            raise decoding.too_long(self._name, self._line, "one JSON value")
        while size <= min(held, decoding.MAX_LINE_BYTES - held) and (block := next(self._blocks, None)) is not None:
            more.append(block.decode())
            size += len(block)
        if size:
            self._text, self._at = "".join([self._text[self._at :], *more]), 0
        return size > 0


def _bad(name: str, line: int, reason: object, fix: str) -> W2VError:
    return W2VError(f"{name}, line {line}: bad JSON ({reason}). {fix}")


def _too_deep() -> W2VError:
    return W2VError("The JSON is nested too deeply to read. Flatten its records.")
