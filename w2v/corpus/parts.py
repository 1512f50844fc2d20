"""Each file of a corpus, or member of an archive, as a table or as text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from w2v.corpus.settings import Reading
from w2v.corpus.sources import Source, report_skipped, some_of
from w2v.errors import W2VError, mention, warn
from w2v.files.archives import BinaryFileError, Part, open_parts
from w2v.files.decoding import BLOCK_BYTES, decode
from w2v.files.encodings import declared_encoding, encoding_of
from w2v.files.paths import can_reread, display_name, is_clutter
from w2v.tables.detect import BINARY, binary_tables, kind_of, text_table
from w2v.tables.json_records import is_json
from w2v.tables.table import Table


class Text(NamedTuple):
    name: str
    blocks: Iterator[bytes]


class Parts:
    """`corpus` is all of the sources, if these are only a share of them."""

    def __init__(self, sources: Sequence[Source], reading: Reading, corpus: Sequence[Source] | None = None) -> None:
        self._sources, self._reading, self._corpus = sources, reading, corpus or sources
        self._skipped: dict[str, list[str]] = defaultdict(list)
        self._tables, self._lack = 0, ""

    def __iter__(self) -> Iterator[Table | Text]:
        for source in self._sources:
            for part in [source.held] if source.held else self._of_source(source):
                if isinstance(part, Table):
                    self._tables += 1
                    require_field(part, self._reading)
                yield part
        if self._reading.field and self._lack and not self._tables and len(self._sources) == len(self._corpus):
            raise W2VError(self._lack)
        self._report()

    def _of_source(self, source: Source) -> Iterator[Table | Text]:
        def is_alone(name: str) -> bool:
            return source.named and name == display_name(source.path)

        def enter(name: str) -> bool:
            wanted = is_alone(name) or bool(self._reading.format) or not self._has_ordinary_parts
            if not wanted:
                self._skipped["packed"].append(name)
            return wanted or (source.named and display_name(source.path).startswith(f"{name}/"))

        for part in open_parts(source.path, enter):
            if self._is_clutter(part) and not is_alone(part.name):
                self._skipped["system"].append(part.name)
                continue
            try:
                yield from self._of_part(part, is_alone(part.name) or bool(part.sheet))
            except BinaryFileError:
                if is_alone(part.name):
                    raise
                self._skipped["binary"].append(part.name)

    def _is_clutter(self, part: Part) -> bool:
        return self._reading.rules >= 3 and is_clutter(part.name)

    def _of_part(self, part: Part, alone: bool) -> Sequence[Table | Text]:
        reading, name = self._reading, part.name
        if reading.format in BINARY and part.kind != reading.format:
            if alone:
                raise W2VError(
                    f"{name} is not in {reading.format} format. Check the file, or leave out {mention('format')}."
                )
            self._skipped["other"].append(name)
            return []
        if part.kind in BINARY and (alone or reading.format != "text"):
            tables = binary_tables(part, reading.layout)
            if len(tables) > 1 and reading.field:
                warn(f"Reading {len(tables)} sheets of {name}. For one alone, name it, as in {tables[0].name}")
            return tables
        if reading.markup == "html" and not alone and name.lower().endswith((".css", ".js")):
            self._skipped["other"].append(name)
            return []
        if reading.markup == "mail" and not reading.field and encoding_of(part.stream.peek(), "latin-1"):
            return [Text(name, iter(partial(part.stream.read, BLOCK_BYTES), b""))]  # a message names its own encodings
        encoding = reading.encoding or (declared_encoding(part.stream.peek()) if reading.has_tags else None)
        blocks = decode(part.stream, name, encoding=encoding, errors=reading.errors, check_binary=not reading.format)
        first = next(blocks, b"")
        return self._of_text(first, chain([first], blocks), name, alone) if first else []

    def _of_text(self, first: bytes, blocks: Iterator[bytes], name: str, alone: bool) -> list[Table | Text]:
        reading = self._reading
        kind = reading.format or kind_of(name)
        if kind is None and reading.field:
            if (reading.group_by and alone) or (not self._has_ordinary_parts and self._has_fields(first, name)):
                return [text_table(blocks, name, None, reading.layout)]
            self._lack = (
                self._lack
                or f"{mention('field')} was given, but no source is a table. "
                f"Pass {mention('format', 'csv')}, or tsv or json."
            )
            if reading.group_by or not (alone or self._has_ordinary_parts):
                self._skipped["fieldless"].append(name)
                return []
            if len(self._corpus) == 1 and alone:
                raise W2VError(self._lack)
        return [Text(name, blocks) if kind in (None, "text") else text_table(blocks, name, kind, reading.layout)]

    def _has_fields(self, first: bytes, name: str) -> bool:
        if is_json(first):
            return True
        try:
            table = text_table(iter([first]), name, None, self._reading.layout)
            for column in self._reading.layout.wanted:
                table.column(column)
        except W2VError as error:
            self._lack = self._lack or f"{error.template} If it is plain text, leave out {mention('field')}."
            return False
        return True

    @cached_property
    def _has_ordinary_parts(self) -> bool:
        """Whether the corpus has text or, with --field, a table that its name gives away.

        Then a tar archive, Parquet file or workbook that lies among those is most likely a copy, and a file with no
        telling name is prose. So a corpus reads the same whatever kinds of file w2v learns to open.
        """
        reading = self._reading
        for source in self._corpus:
            if not can_reread(source.path):
                if not reading.field:
                    return True
                continue
            with suppress(W2VError), closing(open_parts(source.path, lambda name: False)) as parts:
                for part in parts:
                    if part.kind or self._is_clutter(part) or not part.stream.peek().strip():
                        continue
                    if kind_of(part.name) if reading.field else encoding_of(part.stream.peek(), reading.encoding):
                        return True
        return False

    def _report(self) -> None:
        for kind in ("binary", "system", "other"):
            report_skipped(kind, self._skipped[kind])
        if names := self._skipped["packed"]:
            warn(
                f"Skipped {len(names):,} tar, Parquet or xlsx file(s) among the others: {some_of(names)}. "
                "To read them, name them as sources."
            )
        if names := self._skipped["fieldless"]:
            warn(
                f"Skipped {len(names):,} file(s) that are no tables with {self._reading.field!r}: {some_of(names)}. "
                f"If they are, pass {mention('format')}."
            )


def require_field(table: Table, reading: Reading) -> Table:
    if not reading.field and not table.bare:
        as_text = f", or read the file as plain text with {mention('format', 'text')}" if table.unit == "line" else ""
        raise W2VError(
            f"{table.name} is a table with the fields: {table.fields}. "
            f"Choose one with {mention('field', 'NAME')}{as_text}."
        )
    return table
