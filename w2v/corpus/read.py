"""Read sources of any kind as batches of text. Every job reads through `Reader`."""

import re
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, groupby, islice, repeat
from typing import Any, NamedTuple

from w2v.corpus import kinds
from w2v.corpus.batches import INNER_END, Batch, Origin, one_on_each_line, packed, with_column
from w2v.corpus.files import File, Files, wraps_one_file
from w2v.corpus.kinds import AmbiguousFileError
from w2v.corpus.options import Reading
from w2v.corpus.sources import Source, sources_of, without_repeats
from w2v.errors import W2VError, keyword, plural, warn
from w2v.io.decoding import MAX_LINE_BYTES, UndecodableError, cut_after, encoded, split_lines, with_lf
from w2v.io.paths import StrPath, suffix_of
from w2v.io.tables.cells import Items, lists_in, rich_text
from w2v.io.tables.delimited import split_line
from w2v.io.tables.detect import kind_of
from w2v.io.tables.frames import values_of
from w2v.io.tables.table import Chunk, Table
from w2v.text import paragraphs
from w2v.text.documents import DOCUMENTS, documents_in, line_cleaner
from w2v.text.markup import LABELS, stray_html_cleaner
from w2v.text.splitting import BREAK
from w2v.text.tokenizer import Tokenizer

Cleaner = Callable[[str], str]
Others = dict[str, Any]  # what a batch has beside its texts: its `columns`, or its `records`


class Wanted(NamedTuple):
    """This says how a job wants its texts. The defaults suit training, which takes each line as a sequence."""

    whole: bool = False  # a row, a message or a document is one text, though it has document_unit lines
    line_up: bool = False  # the answers must line up with the input, so a file's lines and empty rows all count
    columns: Sequence[str] = ()  # a table's other columns to return with each text
    records: bool = False  # return each text's whole row instead
    groups: bool = False  # of a log, return each sequence's user or other group, as its columns
    as_files: bool = False  # a text file is one text even if it is named, as it would be in a folder
    labels: bool = False  # keep fastText's __label__ marks in the text


@dataclass
class Reader:
    """A reader turns some sources into batches. It can be read once, since a source may be a pipe."""

    sources: list[Source]
    reading: Reading
    as_written: bool = False  # the words are ready-made tokens, so they may look like anything
    is_share: bool = False  # these are only one worker's sources, so it is no error if none can be used
    passed_over: Container[StrPath] = ()  # the paths of sources that the job has read before

    def __post_init__(self) -> None:
        self.files = Files(self.sources, self.reading)

    @classmethod
    def of(cls, source: Any, reading: Reading, texts: Iterable[str] | None = None) -> "Reader":
        """Return a reader for the `source` or `texts` argument of a public function."""
        return cls(sources_of(source, texts, reading), reading)

    @classmethod
    def of_lists(cls, lists: Iterable[Any]) -> "Reader":
        """Return a reader for lists of tokens, of which none can be taken for a path."""
        return cls([Source("token lists", held=iter(values_of(lists)))], Reading())

    def for_tokenizer(self, tokenizer: Tokenizer) -> "Reader":
        """Return a reader that follows the rules of the release that made a tokenizer."""
        reading = self.reading.under_rules(tokenizer.version)
        return replace(self, reading=reading, as_written=tokenizer.name == "whitespace")

    @property
    def has_token_lists(self) -> bool:
        return any(source.held and not isinstance(source.held, Table) for source in self.sources)

    @property
    def gives_ids(self) -> bool:
        return self.reading.gives_ids

    @property
    def gives_tokens(self) -> bool:
        return self.gives_ids or self.has_token_lists

    def column_for(self, name: str, values: Any) -> str | None:
        """Return the column that an argument such as id= names.

        With texts=, its list of values becomes a new column.
        """
        table = self.sources[0].held
        has_texts = isinstance(table, Table) and table.bare
        if values is None or (isinstance(values, str | int) and not has_texts):
            return None if values is None else str(values)
        if isinstance(values, str | int):
            raise W2VError(f"With texts=, {name}= takes a list that has a value for each text.")
        if not has_texts:
            raise W2VError(f"A list for {name}= goes with texts=. For a table or a file, name a column.")
        self.sources = [replace(self.sources[0], held=with_column(table, name, values))]
        return name

    def distinct_sources(self) -> list[Source]:
        return without_repeats(self.sources) if self.reading.rules >= 4 else self.sources

    def read(self, wanted: Wanted = Wanted()) -> Iterator[Batch]:  # noqa: B008
        """Yield the batches of all the sources."""
        try:
            yield from self._batches(wanted)
        except UndecodableError as error:
            raise W2VError(f'{error} To carry on past broken bytes, pass `errors="replace"`.') from error

    def _batches(self, wanted: Wanted) -> Iterator[Batch]:
        if self.has_token_lists:
            yield from (Batch(data, Origin("the input"), True) for data in packed(self.sources[0].held))
            return
        sources = [source for source in self.distinct_sources() if source.path not in self.passed_over]
        self.files = Files(sources, self.reading, wanted.line_up, is_share=self.is_share or bool(self.passed_over))
        if self.reading.group_by:
            from w2v.corpus.events import group_events

            yield from group_events(self._tables(), self.reading, named=wanted.groups)
            return
        first = self.sources[0] if len(self.sources) == 1 else None
        is_wrapper = wanted.whole and first and not (first.folder or first.held) and wraps_one_file(first)
        for file in self.files:
            file = file._replace(is_alone=True) if is_wrapper else file
            if self.reading.lists:
                batches = self._read_lists(file, wanted)
            elif isinstance(file.content, Table):
                batches = self._read_cells(file, file.content, wanted)
            else:
                batches = self._read_text(file, file.content, wanted)
            try:
                start = list(islice(batches, 1))
            except W2VError as error:  # none of its text has been given yet, so it can still be left out
                if not (isinstance(error, AmbiguousFileError) or file.kind in DOCUMENTS):
                    raise
                self.files.skip(file, error, is_alone=file.is_alone)
            else:
                yield from chain(start, batches)

    def advice_for_resuming(self) -> str:
        """Return a sentence with the options that read these sources as an earlier version did.

        Call it after `read`.
        """
        names = {name: kind for (kind, _), some in self.files.read.items() for name in some}
        skipped_then = {"pdf", "docx"} & set(names.values())
        if any(kind_of(name) if self.reading.field else kind != "table" for name, kind in names.items()):
            found = (suffix_of(str(source.path))[1:] for source in self.sources if source.folder)
            skipped_then |= {"tar", "tgz", "parquet", "xlsx"}.intersection(found)
        flags = [keyword("exclude_files", f"*.{suffix}*") for suffix in sorted(skipped_then)]
        flags += ['`markup="none"`'] if self.reading.guesses else []
        if self.reading.rules >= 4 or not flags:
            return ""
        return f"An earlier version began this run. To read the text as that did, add {' '.join(flags)}. "

    def _tables(self) -> Iterator[Table]:
        for file in self.files:
            if isinstance(file.content, Table):
                yield file.content
            else:
                self.files.skip(file, AmbiguousFileError(f"{file.name} is no table of events."), is_alone=False)

    def _chunks(self, table: Table, wanted: Wanted) -> Iterator[tuple[Chunk, Others]]:
        """Yield chunks of the text columns, each with its other wanted columns by name. Error cells become empty."""
        fields = table.split_names(self.reading.field or table.header[:1])
        errors = self.reading.error_cells

        def without_errors(cells: Sequence[str]) -> Sequence[str]:
            return cells if errors.isdisjoint(cells) else ["" if cell in errors else cell for cell in cells]

        if wanted.records:
            for (lines, texts), records in table.records(list(map(table.column, fields))):
                yield Chunk(lines, list(map(without_errors, texts))), {"records": records}
            return
        for lines, columns in table.select([*fields, *wanted.columns]):
            cells = list(map(without_errors, columns))
            others = dict(zip(wanted.columns, cells[len(fields) :], strict=True))
            yield Chunk(lines, cells[: len(fields)]), {"columns": others}

    def _read_cells(self, file: File, table: Table, wanted: Wanted) -> Iterator[Batch]:
        """Read a table of texts."""
        unit, origin = self.reading.unit, Origin(table.name, "row", file.is_alone)
        chunks = self._cell_texts(file, table, wanted)
        if wanted.whole:
            for texts, others in chunks:
                for at, data in enumerate(encoded([one_on_each_line(texts)])):
                    yield Batch(data, origin, **{} if at else others)
            return
        cells: Iterator[str] = chain.from_iterable(texts for texts, _ in chunks)
        if unit == "file":
            cells = (text.replace("\n", " ") for text in cells)
        blocks = encoded(chain.from_iterable(zip(cells, repeat("\n\n" if unit == "paragraph" else "\n"))))
        for data in chain(self._as_paragraphs(blocks) if unit == "paragraph" else blocks, [b"\n"]):
            yield Batch(data, origin)

    def _cell_texts(self, file: File, table: Table, wanted: Wanted) -> Iterator[tuple[Sequence[str], Others]]:
        """Yield the texts of each chunk, with its other columns. A row's fields are joined by line ends."""
        fields, cleaners, empty = self.reading.field, None, 0
        for chunk, others in self._chunks(table, wanted):
            texts, *more = (self._as_text(table, chunk.lines, cells) for cells in chunk.columns)
            if more:
                texts = ["\n".join(filter(None, row)) for row in zip(texts, *more, strict=True)]
            empty += len(texts) - sum(map(bool, map(str.strip, texts)))
            if cleaners is None:
                if self.reading.guesses and self.reading.rules >= 3 and not more:
                    kinds.refuse_lists_of_names(texts, table.name, as_written=self.as_written)
                cleaners = self._cleaners(file, "\n".join(texts)[: kinds.HEAD], self.reading.markup, wanted)
            for clean in cleaners:
                texts = list(map(clean, texts))
            yield texts, others
        if empty and fields and not wanted.whole:
            warn(f"{table.name}: found {plural(empty, 'row')} with nothing in {' and '.join(map(repr, fields))}.")

    def _as_text(self, table: Table, lines: Sequence[int], cells: Sequence[str]) -> Sequence[str]:
        """Return cells as text with LF line ends."""
        if Items in set(map(type, cells)) and self.reading.rules >= 3:
            pairs, field = zip(lines, cells, strict=True), (self.reading.field or ["NAME"])[0]
            cells = [table.parse(line, cell, rich_text, field) if type(cell) is Items else cell for line, cell in pairs]
        if any("\r" in cell for cell in cells):
            return list(map(with_lf, cells))
        return cells

    def _cleaners(self, file: File, head: str, markup: str | None, wanted: Wanted) -> list[Cleaner]:
        """Return the functions that clean each line or cell: first by the options, then by what `head` shows."""
        reading, cleaners = self.reading, list[Cleaner]()

        def add(cleaner: Cleaner, note: str = "") -> None:
            nonlocal head
            cleaners.append(cleaner)
            head = "\n".join(map(cleaner, head.split("\n")[:-1] or [head])) if reading.guesses else head
            file.notes.extend([note] if note else [])

        if markup not in (None, "none"):
            add(line_cleaner(markup, file.name, reading.rules))
        for pattern in reading.strip or ():
            add(partial(_remove_matches, re.compile(pattern)))
        if not reading.guesses or file.kind in DOCUMENTS or file.kind == "markdown":
            return cleaners
        extras = kinds.extras_in(head)
        if extras.stamps:
            add(partial(_remove_matches, re.compile(extras.stamps)), "without time stamps")
        if extras.labels and not wanted.labels:
            add(partial(LABELS.sub, ""), "without labels")
        if extras.tags:
            add(stray_html_cleaner(head, file.name), "without HTML")
        is_file = file.kind == "text" and not extras.labels
        if reading.rules >= 3:
            kinds.refuse_unless_prose(head, file.name, is_file=is_file, as_written=self.as_written)
        if example := kinds.mojibake_in(head):
            warn(
                f"{file.name} has letters that were garbled before it was saved, as in {example!r}. ftfy can fix them."
            )
        return cleaners

    def _read_text(self, file: File, blocks: Iterator[bytes], wanted: Wanted) -> Iterator[Batch]:
        """Read a file that is not a table: strip its markup, and then cut it into texts."""
        reading, markup = self.reading, None
        if self._has_markup_by_line(file, wanted):
            file, markup = file._replace(kind="text"), file.kind
        document_unit, documents = documents_in(file.kind, blocks, file.name, reading.encoding, reading.rules)
        if file.kind == "text" and reading.guesses and reading.rules >= 4 and not wanted.whole:
            kinds.refuse_edges(file.head, file.name)
        cleaners = self._cleaners(file, file.head, markup, wanted)
        has_labels = file.kind == "text" and kinds.LABEL in file.head and (reading.guesses or wanted.labels)
        is_wrapped = self._is_wrapped(file) and not has_labels and len(cleaners) == len(reading.strip or ())
        is_document = wanted.as_files or file.kind in DOCUMENTS or (file.kind == "markdown" and len(self.sources) > 1)
        if reading.unit:
            unit = reading.unit
        elif wanted.whole and not has_labels and (is_document or not file.is_alone):
            unit = document_unit or "file"
        else:
            unit = "paragraph" if is_wrapped and not wanted.line_up else "line"
        origin = Origin(file.name, unit, file.is_alone)
        for blocks in documents if unit == document_unit else [chain.from_iterable(documents)]:
            if cleaners:
                inner_end = INNER_END if wanted.whole else "\n"
                blocks = encoded(_cleaned(split_lines(blocks, file.name), cleaners, inner_end))
            if unit == "paragraph":
                blocks = self._as_paragraphs(blocks if reading.unit else _with_paragraph_ends(blocks, file))
            elif is_wrapped:
                blocks = paragraphs.join_broken_words(blocks, keep_lines=True)
            if unit not in ("line", "paragraph"):
                blocks = _as_one_text(blocks, file.name, wanted)
            yield from (Batch(data, origin) for data in _with_final_line_end(blocks, always=not wanted.whole))

    def _is_wrapped(self, file: File) -> bool:
        may_be = self.reading.guesses and not self.as_written and file.kind in ("text", "markdown")
        return self.reading.unit != "line" and (file.kind == "pdf" or (may_be and paragraphs.is_wrapped(file.head)))

    def _has_markup_by_line(self, file: File, wanted: Wanted) -> bool:
        """Return True if `markup=` applies to each line on its own, as in a file of reviews."""
        if file.kind != self.reading.markup or file.kind in (kinds.markup_by_name(file.name), "mail"):
            return False
        if not (wanted.line_up or (file.kind == "html" and self.reading.rules >= 4)):
            return False
        return kinds.markup_by_start(file.head) is None

    def _as_paragraphs(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        return paragraphs.join_lines(paragraphs.join_broken_words(blocks) if self.reading.rules >= 3 else blocks)

    def _read_lists(self, file: File, wanted: Wanted) -> Iterator[Batch]:
        """Read each cell or line as a list of ids."""
        reading, table = self.reading, file.content
        origin = Origin(file.name, "row" if isinstance(table, Table) else "line", file.is_alone)
        if not isinstance(table, Table):
            if reading.field or file.kind != "text":
                raise AmbiguousFileError(f"{file.name} has no lists.")
            lines = enumerate(([line] for line in split_lines(table, file.name)), 1)
            table = Table(file.name, ["line"], lines, bare=True)
        has_quotes = origin.unit == "line" and bool(kind_of(file.name))

        def lists_of(line: int, cell: str) -> list[list[str]]:
            if has_quotes and reading.list_separator and '"' in cell:
                lists = [split_line(cell, reading.list_separator)]
            else:
                lists = table.parse(line, "" if cell in reading.fillers else cell, lists_in, reading.list_separator)
            return lists if reading.rules < 4 else [list(filter(None, map(reading.spell_id, items))) for items in lists]

        for chunk, others in self._chunks(table, wanted):
            rows = (
                [items for cell in cells for items in lists_of(line, cell)]
                for line, *cells in zip(chunk.lines, *chunk.columns, strict=True)
            )
            as_one = wanted.whole or len(chunk.columns) > 1
            lists = (list(chain.from_iterable(row)) for row in rows) if as_one else chain.from_iterable(rows)
            for at, data in enumerate(packed(map(_drop_last_item, lists) if reading.hold_out else lists)):
                yield Batch(data, origin, True, **{} if at else others)


def with_places(batches: Iterable[Batch], places: deque[str]) -> Iterator[Batch]:
    """Pass batches on, and add each text's name to `places`, unless they are the lines or rows of one file."""
    for origin, alike in groupby(batches, lambda batch: batch.origin):
        count = 0
        for batch in alike:
            if not origin.is_alone or origin.unit not in ("line", "row"):
                ended = batch.data.count(BREAK if batch.are_tokens else b"\n")
                places.extend(map(origin.id_of, range(count + 1, count + ended + 1)))
                count += ended
            yield batch


def _remove_matches(pattern: re.Pattern[str], text: str) -> str:
    """Remove what a pattern matches from each line."""
    return "\n".join([pattern.sub("", line) for line in text.split("\n")]) if "\n" in text else pattern.sub("", text)


def _cleaned(lines: Iterator[str], cleaners: list[Cleaner], inner_end: str) -> Iterator[str]:
    for cleaner in cleaners:
        lines = map(cleaner, lines)
    return (line.replace("\n", inner_end) + "\n" for line in lines)


def _with_paragraph_ends(blocks: Iterator[bytes], file: File) -> Iterator[bytes]:
    """Give wrapped text a blank line after each paragraph, if it has none."""
    if file.kind != "pdf":
        file.notes.append("with wrapped lines joined")
    if file.kind == "pdf" or re.search(r"\S\s*\n\s*\n\s*\S", file.head):
        return blocks
    return (paragraphs.with_blank_lines(block.decode()).encode() for block in cut_after(b"\n", blocks))


def _as_one_text(blocks: Iterable[bytes], name: str, wanted: Wanted) -> Iterator[bytes]:
    """Join all the lines into one text, by turning their ends into INNER_END."""
    size = 0
    for block in blocks:
        if (size := size + len(block)) > MAX_LINE_BYTES and wanted.whole and not wanted.line_up:
            raise W2VError(
                f"{name} is longer than the limit of {MAX_LINE_BYTES // 10**6} MB for one text. "
                f'To take each of its lines for one, pass `unit="line"`.'
            )
        yield block.replace(b"\n", INNER_END.encode())
    yield b"\n"


def _with_final_line_end(blocks: Iterable[bytes], *, always: bool) -> Iterator[bytes]:
    """Pass blocks on, and add a line end if the last line has none."""
    last = b"\n"
    for last in filter(None, blocks):
        yield last
    if always or not last.endswith(b"\n"):
        yield b"\n"


def _drop_last_item(items: list[str]) -> list[str]:
    """Drop the last item and its consecutive repeats, so that evaluation can predict it."""
    size = len(items)
    while size and items[size - 1] == items[-1]:
        size -= 1
    return items[:size]
