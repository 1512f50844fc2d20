"""A corpus as separate texts, each of which may have an id or a label: rows, lines, paragraphs or whole files."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.bags import whole_texts
from w2v.corpus.ingest import Ingested, ingest
from w2v.corpus.parts import Parts, Text
from w2v.corpus.prose import ProseCheck
from w2v.corpus.sequences import blocks_of, read_ids, row_text, table_of_lines, table_of_texts
from w2v.corpus.settings import Reading, Tokenizing
from w2v.corpus.spec import CorpusSpec, make_spec
from w2v.corpus.spool import END, Blocks, Spool
from w2v.corpus.texts import as_lines
from w2v.corpus.vocabulary import Cutoff
from w2v.errors import W2VError
from w2v.files.decoding import MAX_LINE_BYTES, split_lines, too_long
from w2v.tables.cells import cell
from w2v.tables.frames import values_of
from w2v.tables.table import Table

UnitOf = Callable[[str, bytes], str]  # from the name and the start of a file that is no table


class Entry(NamedTuple):
    text: str | list[str]  # a list is of ready-made tokens
    source: str  # the name of its file
    number: int  # of its row, line or paragraph, from 1. A whole file has 0
    cell: str | None = None  # in a table, that of the column that was asked for

    @property
    def place(self) -> str:
        return f"{self.source}, number {self.number}" if self.number else self.source

    @property
    def whole_text(self) -> str:
        return self.text if isinstance(self.text, str) else " ".join(self.text)


def spec_of_entries(
    source: Any, texts: Iterable[str] | None, values: Any, reading: Reading, tokenizing: Tokenizing, **start: Any
) -> tuple[CorpusSpec, Any]:
    """As `make_spec`. With `texts`, `values` may have an id or a label for each. Returns their column, too."""
    spec = make_spec(source, reading, tokenizing, texts=texts, **start)
    is_name = values is None or isinstance(values, str | int)
    if texts is None:
        if not is_name:
            raise W2VError("A list of ids or labels goes with texts=. For a table or a file, name their column.")
        return spec, None if values is None else str(values)
    table = table_of_texts(texts, reading)
    if values is not None:
        if is_name:
            raise W2VError("With texts=, give a list that has an id or a label for each text.")
        table = replace(table, header=["text", "value"], rows=_beside(table, values_of(values)))
    return replace(spec, files=[replace(spec.files[0], held=table)]), None if values is None else "value"


def _beside(table: Table, values: Iterator[Any]) -> Iterator[tuple[int, list[str]]]:
    nothing = object()
    for (number, cells), value in zip(table.rows, chain(values, [nothing]), strict=False):
        if value is nothing:
            raise W2VError(f"There are more texts than the {number - 1:,} ids or labels. Give one for each.")
        yield number, [*cells, cell(value)]
    if next(values, nothing) is not nothing:
        raise W2VError("There are more ids or labels than texts. Give one for each.")


def read_entries(spec: CorpusSpec, column: str | None, unit_of: UnitOf) -> Iterator[Entry]:
    reading = spec.reading
    if spec.sentences is not None or reading.group_by:
        lists = read_ids(spec.files, reading) if spec.sentences is None else spec.sentences
        yield from (Entry(list(map(str, tokens)), "the input", number) for number, tokens in enumerate(lists, 1))
        return
    check = ProseCheck(spec.tokenizer.name, reading)
    for part in Parts(spec.files, reading):
        if isinstance(part, Table):
            yield from _of_table(part, column, reading, check)
        elif reading.lists:
            yield from _of_table(table_of_lines(part), None, reading, check)
        else:
            first = next(part.blocks, b"")
            whole = Text(part.name, chain([first], part.blocks))
            yield from _of_text(whole, replace(reading, unit=unit_of(part.name, first)))


def _of_table(table: Table, column: str | None, reading: Reading, check: ProseCheck) -> Iterator[Entry]:
    (text, *other), rows = table.select([reading.field or table.header[0], *filter(None, [column])])
    for number, (line, cells) in enumerate(rows, 1):
        value = cells[other[0]] if other else None
        value = "" if value and value.strip() in reading.empty_cells else value
        yield Entry(row_text(table, line, cells[text], reading, check), table.name, number, value)


def _of_text(part: Text, reading: Reading) -> Iterator[Entry]:
    blocks = blocks_of(part, reading, None)
    if reading.unit != "file":
        yield from (Entry(line, part.name, number) for number, line in enumerate(split_lines(blocks, part.name), 1))
        return
    content = bytearray()
    for block in blocks:
        content += block
        if len(content) > MAX_LINE_BYTES:
            raise too_long(part.name, 1, "the file, as one text,")
    yield Entry(content.decode().strip(), part.name, 0)


class Texts(NamedTuple):
    """Texts as the provisional ids of their words, on disk, with an END after each."""

    ingested: Ingested
    spool: Spool

    def blocks(self) -> Blocks:
        return whole_texts(self.spool.blocks())


def ingest_texts(texts: Iterator[Any], spec: CorpusSpec, cutoff: Cutoff, *, threads: int, progress: bool) -> Texts:
    """As `ingest`, but each text keeps its place, even if it has no word."""
    count = 0

    def counted() -> Iterator[Any]:
        nonlocal count
        for count, text in enumerate(texts, 1):  # noqa: B007
            yield text

    are_lists = spec.sentences is not None or spec.reading.gives_ids
    spec = replace(spec, sentences=counted()) if are_lists else replace(spec, lines=as_lines(counted()))
    ingested, spool = ingest(spec, cutoff, threads=threads, progress=progress), Spool()
    if ingested.counter.pruned_below:
        raise W2VError("The texts have too many distinct words to keep track of. Split them into several sets.")
    for block in ingested.counter.spool.blocks():  # a copy, since training drops rare words and empty lines
        ends = np.flatnonzero(block == END)
        spool.append(block if len(ends) < count else block[: ends[count - 1] + 1 if count else 0])
        count = max(count - len(ends), 0)
    return Texts(ingested, spool)
