"""From the parts of a corpus to its sequences: UTF-8 text with one on each line, or lists of ids."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby, islice
from typing import Any

from w2v.corpus.parts import Parts, Text, require_field
from w2v.corpus.prose import ProseCheck
from w2v.corpus.settings import Reading
from w2v.corpus.sources import Source, list_sources
from w2v.corpus.texts import Lines
from w2v.errors import W2VError, warn
from w2v.files.archives import open_one
from w2v.files.decoding import BLOCK_BYTES, decode, split_lines
from w2v.files.encodings import unless_utf8
from w2v.files.paths import StrPath
from w2v.tables.cells import Items, cell, rich_text
from w2v.tables.detect import one_table
from w2v.tables.frames import values_of
from w2v.tables.table import Table
from w2v.text import markup, notations, paragraphs

Sources = Sequence[StrPath | Source]


def read_blocks(
    paths: Sources, reading: Reading, check: ProseCheck | None = None, corpus: Sequence[Source] | None = None
) -> Iterator[bytes]:
    """The text of the sources in blocks, which may end inside a word. Each source ends with a line end."""
    if reading.gives_ids:
        yield from _batched(" ".join(cells) + "\n" for cells in read_ids(paths, reading))
        return
    for part in Parts(list_sources(paths), reading, corpus):
        blocks = blocks_of(part, reading, check)
        if reading.unit == "file" and isinstance(part, Text):
            blocks = (block.replace(b"\n", b" ") for block in blocks)
        yield from blocks
        yield b"\n"


def blocks_of(part: Table | Text, reading: Reading, check: ProseCheck | None) -> Iterator[bytes]:
    if isinstance(part, Table):
        blocks = _batched(_field_texts(part, reading, check))
    elif reading.markup:
        raw = check.watch_for_a_dump(part.name, part.blocks) if check else part.blocks
        blocks = _batched(_without_markup(Text(part.name, raw), reading.markup, reading.encoding))
    else:
        blocks = part.blocks
    if reading.strip:
        blocks = _batched(_stripped(line, reading.strip) + "\n" for line in split_lines(blocks, part.name))
    if reading.unit == "paragraph" and reading.rules >= 3:
        blocks = paragraphs.join_broken_words(blocks)
    blocks = check.watch(part.name, blocks, is_file=isinstance(part, Text)) if check else blocks
    return paragraphs.join_lines(blocks) if reading.unit == "paragraph" else blocks


def read_text(paths: Sources, reading: Reading) -> Iterator[str]:
    """The text of the sources without its blank lines, in parts. A line may be of any length."""
    indent: str | None = ""  # all that a line has had so far, while that is blank
    for block in read_blocks(paths, reading):
        for part in re.findall(r"[^\n]*\n|[^\n]+", block.decode()):
            if indent is None or not part.isspace():
                yield (indent or "") + part
                indent = None
            else:
                indent = (indent + part)[:BLOCK_BYTES]
            if part[-1] == "\n":
                indent = ""


def read_ids(paths: Sources, reading: Reading, progress: bool = False) -> Iterator[Iterable[str]]:
    """One sequence for each group of a log of events, or for each list. Each lasts until the next is taken."""
    parts = Parts(list_sources(paths), reading)
    if reading.group_by:
        from w2v.corpus.events import group_events

        sequences = group_events((part for part in parts if isinstance(part, Table)), reading, progress)
    else:
        sequences = map(iter, chain.from_iterable(_lists(part, reading) for part in parts))
    return map(_without_the_last, sequences) if reading.hold_out else sequences


@contextmanager
def open_rows(path: StrPath, reading: Reading, check: ProseCheck) -> Iterator[Lines | Iterator[str | list[str]]]:
    """One text or list for each line of a file, or with a field, for each row of a table. None is left out."""
    with open_one(path) as part:
        encoding = None if part.kind else unless_utf8(reading.encoding, part.stream.peek())
        if reading.field or part.kind:
            layout = reading.layout._replace(keep_empty=True)
            yield _rows(require_field(one_table(part, layout, encoding, reading.format), reading), reading, check)
        elif reading.lists or reading.markup or reading.strip:
            yield _rows(
                table_of_lines(Text(part.name, decode(part.stream, part.name, encoding=encoding))), reading, check
            )
        else:
            blocks = decode(part.stream, part.name, encoding=encoding)
            yield Lines(check.watch(part.name, blocks, is_file=True), part.name)


def _rows(table: Table, reading: Reading, check: ProseCheck) -> Iterator[str | list[str]]:
    (column,), rows = table.select([reading.field or table.header[0]])
    return (row_text(table, line, cells[column], reading, check) for line, cells in rows)


def row_text(table: Table, line: int, text: str, reading: Reading, check: ProseCheck | None) -> str | list[str]:
    """A cell as one text, or one list."""
    if reading.lists:
        return list(chain.from_iterable(_lists_in(table, line, text, reading)))
    text = _cell_text(table, line, text, reading, check)
    return "\n".join(_stripped(one, reading.strip) for one in text.split("\n")) if reading.strip else text


def held_texts(texts: Iterable[Any], reading: Reading) -> Text | Table:
    """Strings in memory, as a file that has them one under the other."""
    if reading.markup or reading.lists or reading.unit == "file":  # each is then read by itself
        return table_of_texts(texts, reading)
    return Text("texts", _joined(values_of(texts), "\n\n" if reading.unit == "paragraph" else "\n"))


def table_of_texts(texts: Iterable[Any], reading: Reading) -> Table:
    rows = ((number, [_as_text(text, number, reading.lists)]) for number, text in enumerate(values_of(texts), 1))
    return Table("texts", ["text"], rows, bare=True, unit="number")


def _joined(texts: Iterator[Any], end: str) -> Iterator[bytes]:
    count, done, missing = 1, 0, 0
    while some := list(islice(texts, count)):
        try:
            text = end.join([*some, ""])
        except TypeError:
            cells = [_as_text(value, number) for number, value in enumerate(some, done + 1)]
            text, missing = end.join([*cells, ""]), missing + sum(not isinstance(value, str) for value in some)
        done, count = done + len(some), max(1, min(4 * count, count * BLOCK_BYTES // len(text)))
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        yield from (text[at : at + BLOCK_BYTES].encode(errors="replace") for at in range(0, len(text), BLOCK_BYTES))
    if missing:
        warn(f"{missing:,} of the {done:,} texts are missing values, and were left out.")


def _as_text(value: Any, number: int, lists: bool = False) -> str:
    text = cell(value)
    if text and not isinstance(value, str) and not (lists and isinstance(text, Items)):
        raise W2VError(
            f"Text {number} is a {type(value).__name__}, not a string. Token lists go in the first argument."
        )
    return text


def _without_the_last(items: Iterator[str]) -> Iterator[str]:
    """Its repeats go with it, or they would give it away."""
    before: list[str] = []
    for _, run in groupby(items):
        yield from before
        before = list(run)


def table_of_lines(part: Text) -> Table:
    return Table(part.name, ["line"], enumerate(([line] for line in split_lines(part.blocks, part.name)), 1), bare=True)


def _lists(part: Table | Text, reading: Reading) -> Iterator[list[str]]:
    table = table_of_lines(part) if isinstance(part, Text) else part
    (column,), rows = table.select([table.header[0] if table.bare else reading.field or ""])
    for line, cells in rows:
        yield from _lists_in(table, line, cells[column], reading)


def _lists_in(table: Table, line: int, text: str, reading: Reading) -> list[list[str]]:
    lists = table.lists_in(line, "" if _is_error(text, reading) else text, reading.list_separator)
    return lists if reading.rules < 4 else [list(map(reading.spell_id, items)) for items in lists]


def _is_error(text: str, reading: Reading) -> bool:
    return text.startswith("#") and text in reading.empty_cells


def _field_texts(table: Table, reading: Reading, check: ProseCheck | None) -> Iterator[str]:
    (column,), rows = table.select([field := reading.field or table.header[0]])
    empty, end = 0, "\n\n" if reading.unit == "paragraph" else "\n"
    for line, cells in rows:
        text = cells[column]
        empty += not text or text.isspace() or _is_error(text, reading)
        text = _cell_text(table, line, text, reading, check)
        yield text.replace("\n", " ") if reading.unit == "file" else text
        yield end
    if empty:
        warn(f"{table.name}: {empty:,} row(s) have nothing in {field!r}.")


def _cell_text(table: Table, line: int, text: str, reading: Reading, check: ProseCheck | None) -> str:
    if type(text) is Items and reading.rules >= 3:
        text = rich_text(text) or text
    if check and type(text) is Items:
        check.items(table.name, text)
    if _is_error(text, reading):
        return ""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if reading.markup:
        return "".join(_without_markup(Text(table.place(line), iter([text.encode()])), reading.markup))
    return text


def _stripped(line: str, patterns: Iterable[str]) -> str:
    for pattern in patterns:
        line = re.sub(pattern, "", line)
    return line


def _without_markup(part: Text, kind: str, encoding: str | None = None) -> Iterator[str]:
    if kind == "mail":
        from w2v.text.mail import mail_text

        return mail_text(part.blocks, part.name, encoding)
    if kind in ("html", "xml"):
        return (markup.html_text if kind == "html" else markup.xml_text)(map(bytes.decode, part.blocks), part.name)
    text = notations.aozora_text if kind == "aozora" else notations.wikiextractor_text
    return (line + "\n" for line in text(split_lines(part.blocks, part.name)))


def _batched(texts: Iterable[str]) -> Iterator[bytes]:
    """Short texts are joined, and long ones are cut."""
    batch, size = [], 0
    for text in texts:
        for start in range(0, len(text), BLOCK_BYTES):
            batch.append(text[start : start + BLOCK_BYTES])
            size += len(batch[-1])
            if size >= BLOCK_BYTES:
                yield "".join(batch).encode()
                batch, size = [], 0
    yield "".join(batch).encode()
