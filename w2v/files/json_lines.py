"""JSON Lines: an object on each line, as flat cells of text."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from w2v.errors import W2VError
from w2v.files.columns import folded


class Cells(Sequence[str]):
    """A record as a row under a header. A cell costs nothing until it is asked for: the header may be very wide."""

    def __init__(self, record: dict[str, Any], header: list[str]) -> None:
        self._record, self._header = record, header

    def __len__(self) -> int:
        return len(self._header)

    def __getitem__(self, column: Any) -> Any:
        if (key := self._header[column]) in self._record:
            return self._record[key]
        wanted = folded(key)
        return next((value for name, value in reversed(self._record.items()) if folded(name) == wanted), "")


def records(lines: Iterable[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False).decode
    for number, line in enumerate(lines, 1):
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        try:
            record = parse(line)
            if not isinstance(record, dict):
                raise ValueError("it is not an object")
            cells = dict(_flatten(record, ""))
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", error)
            raise W2VError(f"{name}, line {number}: bad JSON ({reason}). Each line must be one JSON object.") from None
        yield number, cells


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, _cell(value)


def _cell(value: Any) -> str:
    if isinstance(value, str):  # numbers too, as they were written
        return value if value.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", value)  # half an emoji
    if isinstance(value, list):
        return " ".join(map(_cell, value))
    return "" if value is None else json.dumps(value)
