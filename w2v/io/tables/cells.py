"""Turn values of any type into cells of text, look into nested objects, and parse cells that hold lists."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from numbers import Real
from typing import Any

from w2v.errors import keyword

_BRACKETS = re.compile(r"(?s)(?:\[(.*)\]|\{(.*)\}|c?\((.*)\))")
_QUOTED = r""" "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+' """
# An item, in quotes or bare, and what separates it from the next.
_ITEM = re.compile(rf"""(?sx) \s*+ (?: u?({_QUOTED}) \s*+ (?:,|(?=["']|$)) | ([^,"'\[{{(][^,]*+) (?:,|$) )""")
_TEXT_KEYS = ("text", "content", "insert", "children")  # of Telegram, Notion, Quill and Slate, among others


class Items(str):
    """This cell holds a list, in `values`. As a string, it is the items with spaces between them."""

    values: list[Any]


class Valued(str):
    """This cell is the text of a number, a date or a truth value, which it keeps in `value`."""

    value: Any

    @classmethod
    def of(cls, value: Any) -> "Valued":
        text = cls(cell(value))
        text.value = value
        return text


class _Collected(list[Any]):
    """This list holds the values that one key has in a list of objects."""


def cell(value: Any) -> str:
    """Return any value as the text of a cell. A missing value is empty.

    A whole number loses its decimals, since pandas and spreadsheets keep ids as floats.
    """
    if isinstance(value, str):
        return value if value.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", value)  # half an emoji
    if type(value) is int:
        return str(value)
    if isinstance(value, list | tuple):
        cells = list(map(cell, value))
        apart = isinstance(value, _Collected) and any(" " in text for text in cells)
        items = Items(("\n" if apart else " ").join(cells))
        items.values = [item if isinstance(item, dict) else text for item, text in zip(value, cells, strict=True)]
        return items
    if isinstance(value, bool | dict):
        return json.dumps(value, default=cell)
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(value, timedelta):
        return cell(value.total_seconds())
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Real):
        return "" if value != value else str(int(value) if abs(value) < 2**63 and value % 1 == 0 else value)  # type: ignore[call-overload,operator]
    return cell(value.tolist()) if _is_list(value) else str(value)


def folded(name: str) -> str:
    """Return the name in lower case, with a space for each underscore."""
    return " ".join(name[:1000].casefold().replace("_", " ").split())


def value_at(value: Any, name: str) -> Any:
    """Return the value at a path such as `a.b` in an object, or in each of a list of objects, ignoring case."""
    if _is_list(value):
        found = _Collected(value_at(item, name) for item in value)
        return found if any(item is not None for item in found) else None
    if not isinstance(value, Mapping):
        return None
    if name in value:
        return value[name]
    first, _, rest = name.partition(".")
    if rest and (found := value_at(value.get(first), rest)) is not None:
        return found
    wanted = folded(name)
    for key in reversed(list(value)):
        if (spelled := folded(str(key))) == wanted:
            return value[key]
        if (
            wanted.startswith(f"{spelled}.")
            and key != first
            and (found := value_at(value[key], wanted[len(spelled) + 1 :]))
        ):
            return found
    return None


def paths_in(value: Any, prefix: str = "") -> Iterator[str]:
    """Yield each path at which `value_at` would find a value."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            if not isinstance(inner, Mapping):
                yield f"{prefix}{key}"
            if not isinstance(inner, str):
                yield from paths_in(inner, f"{prefix}{key}.")
    elif _is_list(value):
        for inner in value[:100]:
            yield from () if isinstance(inner, str) else paths_in(inner, prefix)


def rich_text(items: Items, field: str) -> str:
    """Return the text of a list that may have objects, such as ["a ", {"type": "bold", "text": "heron"}].

    Raise a ValueError that names the fix if its objects have no key for text.
    """
    objects = [item for item in items.values if isinstance(item, dict)]
    if not objects:
        texts = [rich_text(item, field) if isinstance(item, Items) else item for item in items.values]
        return items if texts == items.values else "\n".join(texts)
    runs = [_text_in(item) for item in items.values]
    if len(objects) == len(runs) and not any(key in item for item in objects for key in _TEXT_KEYS):
        raise _objects_error(items, field)
    is_one_text = len(objects) < len(runs) or any(run != run.strip() for run in runs)
    return cell(("" if is_one_text else "\n").join(runs))


def _objects_error(items: Items, field: str) -> ValueError:
    keys = list(dict.fromkeys(paths_in(items.values)))[:20] or ["KEY"]
    longest = max(keys, key=lambda key: len(str(value_at(items.values, key))))
    example = keyword("field", f"{field}.{longest}")
    return ValueError(f"its items are objects, with the keys {', '.join(keys)}. Name one, as in {example}.")


def _text_in(value: Any, depth: int = 50) -> str:
    if isinstance(value, Mapping) and depth:
        return _text_in(next((value[key] for key in _TEXT_KEYS if value.get(key) is not None), ""), depth - 1)
    if _is_list(value) and depth:
        return "".join(_text_in(inner, depth - 1) for inner in value)
    return value if isinstance(value, str) else ""


def lists_in(text: str, separator: str | None) -> list[list[str]]:
    """Return the list that a cell holds, or each of its nested lists. Otherwise raise a ValueError with the fix."""
    if isinstance(text, Items):
        if any(isinstance(item, dict) for item in text.values):
            raise _objects_error(text, "NAME")
        if any(isinstance(item, Items) for item in text.values):
            return [
                inner for item in text.values for inner in (lists_in(item, None) if type(item) is Items else [[item]])
            ]
        return [list(filter(None, map(str.strip, text.values)))]
    if separator or not text.strip():
        return [list(filter(None, map(str.strip, text.split(separator))))]
    return _parse_printed_lists(text.strip())


def _parse_printed_lists(text: str) -> list[list[str]]:
    """Parse lists as JSON, Python, NumPy, R, Spark or PostgreSQL prints them."""
    if not (found := _BRACKETS.fullmatch(text)):
        raise ValueError('it is not a list in brackets. Name what separates its items, as in `list_separator="|"`.')
    with suppress(ValueError, RecursionError):
        if isinstance(values := json.loads(text, parse_int=str, parse_float=str), list):
            return lists_in(cell(values), None)
    inside, at, items = found[found.lastindex or 0].strip(), 0, []
    if re.fullmatch(r"[\d\s.-]+", inside):
        inside = ",".join(inside.split())
    while item := _ITEM.match(inside, at):
        items.append(_unquoted(item[1]) if item[1] else item[2].strip())
        at = item.end()
    if "..." in re.sub(f"(?sx){_QUOTED}|,", " ", inside).split():
        raise ValueError("the list was cut short with ... when it was printed. Save it as JSON or Parquet.")
    if at < len(inside):
        raise ValueError("its items are not plain strings or numbers. Save the table as JSON or Parquet.")
    return [list(filter(None, map(str.strip, items)))]


def _unquoted(text: str) -> str:
    with suppress(SyntaxError, ValueError):
        return cell(ast.literal_eval(text)) if "\\" in text else text[1:-1]
    return text[1:-1]


def _is_list(value: Any) -> bool:
    return isinstance(value, list) or getattr(value, "ndim", 0) > 0
