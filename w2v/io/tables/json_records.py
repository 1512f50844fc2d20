"""Stream JSON as a table: an object on each line, an array of objects, or objects one after another."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.io import decoding
from w2v.io.tables.cells import cell, paths_in, value_at
from w2v.io.tables.columns import find_columns
from w2v.io.tables.table import Layout, Table, numbered_header, replayed

_HEAD_RECORDS, _HEAD_SIZE = 1000, 1 << 25  # the fields are those of so many records, or fewer if they are long
_START = re.compile(rb'\s*(\{\s*["}]|\[\s*(\{\s*["}]|\[\s*["\d\[{\]-]|"(?:[^"\\]++|\\.)*+"\s*[,\]]|-?[\d.]+\s*,))')
_NOT_STANDARD = re.compile(rb'(?i)\\[\\"]|\\ud[89ab]..\\ud[c-f]..|":\s*(NaN|-?Infinity)\b|(\\ud[89a-f]..)')
_CONTROLS = bytes.maketrans(bytes(range(32)), b" " * 32)
# For `translate`: a quote becomes 0, and a bracket 1 or -1. All else is deleted.
_BRACKETS = bytes.maketrans(b'"[{]}', b"\0\1\1\xff\xff"), bytes(set(range(256)) - set(b'"[{]}'))
_MAX_DEPTH = 500
_Parsed = tuple[int, Any, int]  # its line or number, its value and its length


class _Number(str):
    """This is a number as the file spells it, so that an id such as 1.10 keeps its digits."""

    __slots__ = ()


_DECODER = json.JSONDecoder(parse_int=_Number, parse_float=_Number, parse_constant=_Number, strict=False)


class _RecordCells(Sequence[str]):
    """This shows a record as a row. A cell is looked up only when it is asked for, since the header may be wide."""

    def __init__(self, record: Any, header: list[str]) -> None:
        self._record, self._header = record, header

    @property
    def record(self) -> Any:
        """This is the whole record, to be written out again."""
        try:
            return _with_numbers(self._record)
        except RecursionError:
            raise _too_deep() from None

    def __len__(self) -> int:
        return len(self._header)

    def __getitem__(self, column: Any) -> Any:
        try:
            value = value_at(self._record, self._header[column])
            return "" if isinstance(value, dict) else cell(value)
        except RecursionError:
            raise _too_deep() from None


def _with_numbers(value: Any) -> Any:
    """Return a JSON value with its numbers as int or float. One that is too large for those stays text."""
    if isinstance(value, dict):
        return {key: _with_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_numbers, value))
    if not isinstance(value, _Number | Decimal):
        return value
    if (text := str(value)) == "NaN":
        return None
    with suppress(ValueError):
        if abs(number := json.loads(text)) != math.inf:
            return number
    return text


def is_json(head: bytes) -> bool:
    """Return True if a file starts like a JSON object or array."""
    return _START.match(head) is not None


def json_table(blocks: Iterator[bytes], name: str, layout: Layout) -> Table:
    """Return blocks of JSON as a table, whose header is the keys of its first records."""
    first, blocks = decoding.peek(blocks)
    if re.match(rb"\s*(\{.*\}[ \t]*(\n|\Z)|\[.*\][ \t]*\n\s*\[\s*[^{\s])", first):
        records, unit = _parse_lines(decoding.split_lines(blocks, name), name), "line"
    else:
        records, unit = _parse_stream(blocks, name, is_array=first.lstrip().startswith(b"[")), "record"
    try:
        return _table(records, name, layout, unit)
    except RecursionError:
        raise _too_deep() from None


def _table(records: Iterator[_Parsed], name: str, layout: Layout, unit: str) -> Table:
    head: list[_Parsed] = []
    size = 0
    while size < _HEAD_SIZE and len(head) < _HEAD_RECORDS and (record := next(records, None)):
        head.append(record)
        if len(head) > 1:
            size += record[2]
    if not head:
        raise W2VError(f"{name} is empty. It needs at least one record.")
    header = list(dict.fromkeys(key for _, value, _ in head for key in paths_in(value)))
    first = head[0][1]
    lacks_columns = not any(find_columns(header, column) for column in layout.wanted) and (
        layout.wanted or layout.unwrap
    )
    if len(head) == 1 and isinstance(first, dict) and lacks_columns and (inside := _rows_inside(first, layout.wanted)):
        return _table(((number, row, 0) for number, row in enumerate(inside, 1)), name, layout, "record")
    values = ((line, value) for line, value, _ in replayed(head, records))
    if header or isinstance(first, dict):
        rows = ((line, _require_object(value, name, unit, line)) for line, value in values)
    elif isinstance(first, list) and not layout.header:
        header = numbered_header(len(first))
        rows = (
            (line, dict(zip(header, _require_object(value, name, unit, line), strict=False))) for line, value in values
        )
    else:
        rows = ((line, _RecordCells({"value": value}, ["value"])) for line, value in values)
        return Table(name, ["value"], rows, bare=True, unit=unit)
    return Table(name, header, ((line, _RecordCells(row, header)) for line, row in rows), unit=unit)


def _require_object(value: Any, name: str, unit: str, line: int) -> Any:
    if not isinstance(value, dict | list | None):
        raise _bad_json(f"{name}, {unit} {line}", "it is not an object, as the others are", "Fix that record.")
    return value or {}


def _rows_inside(whole: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    """Return the records of a file that is one object: {"data": [...]}, or one of the ways in which pandas saves."""
    values = list(whole.values())
    if isinstance(whole.get("columns"), list) and isinstance(whole.get("data"), list):
        names = list(map(cell, whole["columns"]))
        return [dict(zip(names, row, strict=False)) for row in whole["data"] if isinstance(row, list)]
    found: list[list[Any]] = [value for value in values if isinstance(value, list)]
    if values and all(isinstance(value, dict) for value in values):
        by_column = any(find_columns(list(whole), column) for column in wanted) or not (wanted or "0" not in values[0])
        keys = dict.fromkeys(chain.from_iterable(values)) if by_column else ()
        found = [[{title: column.get(key) for title, column in whole.items()} for key in keys] or values]
    fitting = [rows for rows in found if _has_columns(rows, wanted)]
    level = [[whole]]
    while wanted and level and not fitting:  # an export may wrap its messages in chats, and those in a list
        level = [inner for rows in level for inner in _objects_by_key(rows)]
        fitting = [rows for rows in level if _has_columns(rows, wanted)]
    return fitting[0] if len(fitting) == 1 and (wanted or len(found) == 1) else []


def _objects_by_key(rows: list[dict[str, Any]]) -> Iterable[list[Any]]:
    """Return, for each key of some objects, all the objects that it holds in them."""
    found: dict[str, list[Any]] = {}
    for key, value in chain.from_iterable(map(dict.items, rows)):
        if inner := [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]:
            found.setdefault(key, []).extend(inner)
    return found.values()


def _has_columns(rows: list[Any], wanted: Sequence[str]) -> bool:
    header = list(dict.fromkeys(key for row in islice(rows, _HEAD_RECORDS) for key in paths_in(row)))
    return bool(header) and all(find_columns(header, column) for column in wanted)


def _parse_lines(lines: Iterable[str], name: str) -> Iterator[_Parsed]:
    for number, line in enumerate(lines, 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                yield number, _DECODER.decode(line), len(line)
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", error)
                raise _bad_json(f"{name}, line {number}", reason, "Each line must be one JSON value.") from None


def _parse_stream(blocks: Iterator[bytes], name: str, *, is_array: bool) -> Iterator[_Parsed]:
    """Yield the values that follow one another, or the items of the arrays that do."""
    import ijson

    values, count, size = ijson.sendable_list(), 0, 0
    block: bytes | None = None
    parser = ijson.items_coro(values, "item" if is_array else "", multiple_values=True)
    try:
        for block in chain(_check_depth(map(_as_standard, decoding.cut_after(b",", blocks))), [None]):
            parser.close() if block is None else parser.send(block or b" ")
            if (size := size + len(block or b"")) > decoding.MAX_LINE_BYTES and not values:
                raise W2VError(
                    f"{name}, record {count + 1}: one JSON value is longer than the limit of "
                    f"{decoding.MAX_LINE_BYTES // 10**6} MB. Save its records as an array, or one on each line."
                )
            for value in values:
                yield (count := count + 1), value, size // len(values)
            size = 0 if values else size
            values.clear()
    except (ijson.JSONError, ValueError, ArithmeticError) as error:
        if block and block.strip() == b"]":  # after a last comma, which a program that writes record by record leaves
            return
        reason = str(error).partition("\n")[0].rstrip(".")
        raise _bad_json(f"{name}, record {count + len(values) + 1}", reason, "Fix it, or get a whole copy.") from None


def _as_standard(block: bytes) -> bytes:
    """Replace what programs write though JSON forbids it: NaN, half an emoji, control characters and inner BOMs."""
    block = block.translate(_CONTROLS).replace(b"\xef\xbb\xbf", b"")
    if b"NaN" in block or b"Infinity" in block or b"\\ud" in block or b"\\uD" in block:
        return _NOT_STANDARD.sub(lambda found: b'": null' if found[1] else b"\\ufffd" if found[2] else found[0], block)
    return block


def _check_depth(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Pass the blocks on, but raise if they nest too deeply: ijson's memory grows with the square of the depth."""
    depth = quotes = 0
    for block in blocks:
        marks = np.frombuffer(block.replace(b"\\\\", b"").replace(b'\\"', b"").translate(*_BRACKETS), np.int8)
        if len(marks):
            seen = quotes + np.cumsum(marks == 0)
            depths = depth + np.cumsum(marks * (seen % 2 == 0))
            depth, quotes = depths[-1], seen[-1]
            if depths.max() > _MAX_DEPTH:
                raise _too_deep()
        yield block


def _bad_json(place: str, reason: object, fix: str) -> W2VError:
    return W2VError(f"{place}: bad JSON ({reason}). {fix}")


def _too_deep() -> W2VError:
    return W2VError("The JSON is nested too deeply to read. Flatten its records.")
