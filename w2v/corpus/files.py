"""Open each file of a corpus as a table or as a text of some kind, and keep account of what was read and skipped."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import PurePath
from typing import NamedTuple

from w2v.corpus import kinds
from w2v.corpus.kinds import AmbiguousFileError
from w2v.corpus.options import Reading
from w2v.corpus.sources import Source, some_of
from w2v.errors import MissingExtraError, W2VError, inform, keyword, plural, warn
from w2v.io.decoding import BLOCK_BYTES, OWN_FILE, decode, encoded, peek
from w2v.io.open import BinaryFileError, Part, open_parts
from w2v.io.paths import can_reread, display_name, is_archive_name, is_clutter, split_member, suffix_of
from w2v.io.tables.cells import folded
from w2v.io.tables.detect import BINARY, binary_tables, kind_of, text_table
from w2v.io.tables.json_records import is_json
from w2v.io.tables.table import Table
from w2v.text.documents import docx_text, pdf_text

_NOUNS = {
    "text": "text file",
    "markdown": "Markdown file",
    "html": "HTML page",
    "xml": "XML file",
    "mail": "mail file",
    "pdf": "PDF",
    "docx": "Word document",
    "notebook": "notebook",
    "subtitles": "subtitle file",
    "wikiextractor": "WikiExtractor file",
    "aozora": "Aozora Bunko file",
    "table": "table",
}
_WEB_ASSETS = (".css", ".js", ".map")
_README = re.compile(r"(?i)(readme|licen[cs]e)\b")


class File(NamedTuple):
    """A file's content is a table, or else blocks of UTF-8. Mail stays raw bytes, since each part has its encoding."""

    name: str
    kind: str
    content: Table | Iterator[bytes]
    is_alone: bool  # the user named this file, and not a folder or an archive that holds it
    notes: list[str]  # how it was read, such as "as cp1252". Whoever reads it adds to them
    head: str = ""  # the start of its text


class Files:
    """This opens the files of some sources in turn, and then reports what was read and what was skipped.

    With `is_share`, the sources are only one worker's share, so it is no error if none of them can be used.
    """

    def __init__(
        self, sources: Sequence[Source], reading: Reading, keep_empty: bool = False, *, is_share: bool = False
    ) -> None:
        self._sources, self._reading, self._is_share = sources, reading, is_share
        self._layout = reading.layout._replace(keep_empty=keep_empty)
        self.read: dict[tuple[str, str], list[str]] = defaultdict(list)  # names, by kind and notes
        self._skipped: dict[str, list[str]] = defaultdict(list)
        self._failures: list[W2VError] = []
        self._why_no_table = ""

    def __iter__(self) -> Iterator[File]:
        for source in self._sources:
            for file in self._open(source):
                failures = len(self._failures)
                yield file
                if len(self._failures) == failures:
                    self.read[file.kind, " and ".join(dict.fromkeys(file.notes))].append(file.name)
        if not self._is_share:
            self._check()
        self._report()

    def skip(self, file: File | Part, error: W2VError, *, is_alone: bool) -> None:
        """Record that a file cannot be read. Raise if the user named that very file."""
        if isinstance(error, MissingExtraError):
            error = MissingExtraError(f"Cannot read {file.name}. {error}")
        if is_alone:
            raise error
        if isinstance(error, BinaryFileError) and not file.kind:
            self._skipped["binary"].append(file.name)
        else:
            self._failures.append(error)

    def names(self) -> Iterator[tuple[Source, str]]:
        """Yield the name of each file with its source, without reading it. Pipes are left out."""
        for source in self._sources:
            name = display_name(source.path)
            if source.held or not can_reread(source.path) or not self._passes_globs(source, name, may_hold_files=True):
                continue
            if source.folder and not is_archive_name(name):
                yield source, name
                continue
            with closing(open_parts(source.path, partial(self._is_wanted, source, defaultdict(list)))) as parts:
                yield from ((source, part.name) for part in parts)

    def _open(self, source: Source) -> Iterator[File]:
        name = display_name(source.path)
        if source.held:
            yield File(name, "table", self._require_field(source.held), True, [])
            return
        if source.folder and not self._is_wanted(source, self._skipped, name, True):
            return
        for part in open_parts(source.path, partial(self._is_wanted, source, self._skipped)):
            is_alone = not source.folder and (part.name == name or bool(part.sheet))
            if not is_alone and not self._passes_globs(source, part.name):
                continue
            try:
                files = self._files_in(part, is_alone)
            except (BinaryFileError, AmbiguousFileError, MissingExtraError) as error:
                self.skip(part, error, is_alone=is_alone)
            else:
                yield from files

    def _is_wanted(self, source: Source, skipped: dict[str, list[str]], name: str, is_plain: bool) -> bool:
        """Return whether to open a file of a folder or an archive."""
        reading = self._reading
        if name == display_name(source.path) and not source.folder:
            return True
        if not self._passes_globs(source, name, may_hold_files=True):
            return False
        if not is_plain or (is_clutter(name) and reading.rules >= 3):
            skipped["hidden or system"].append(name)
        elif reading.include or reading.format or reading.markup == "none":
            return True
        elif suffix_of(name) in _WEB_ASSETS:
            skipped["script or style"].append(name)
        elif reading.field and _README.match(PurePath(name).name) and not kind_of(name):
            skipped["readme or licence"].append(name)
        else:
            return True
        return False

    def _passes_globs(self, source: Source, name: str, *, may_hold_files: bool = False) -> bool:
        """Return True if `include=` and `exclude_files=` allow a file, or an archive that may hold such files."""
        include, exclude = self._reading.include, self._reading.exclude_files
        if not (include or exclude) or not (parts := path_inside(source, name)):
            return True
        if exclude and _matches(parts, exclude):
            return False
        return not include or _matches(parts, include) or (may_hold_files and is_archive_name(name))

    def _files_in(self, part: Part, is_alone: bool) -> list[File]:
        """Return an open file as a table or a text. A workbook may give several tables."""
        reading, name = self._reading, part.name
        if (reading.format in BINARY or part.kind) and reading.format not in (None, "text", part.kind):
            raise BinaryFileError(f"{name} is not in {reading.format} format. Check the file, or leave out `format=`.")
        if part.kind in BINARY:
            tables = binary_tables(part, self._layout)
            if len(tables) > 1 and reading.field:
                warn(f"Reading {len(tables)} sheets of {name}. For one alone, name it, as in {tables[0].name}")
            return [File(table.name, "table", self._require_field(table, is_alone), is_alone, []) for table in tables]
        if part.kind in ("pdf", "docx"):
            text = (pdf_text if part.kind == "pdf" else docx_text)(part.file, name)
            return [File(name, part.kind, encoded(text), is_alone, [])]
        if OWN_FILE.match(part.stream.peek()) and not is_alone:
            self._skipped["model"].append(name)
            return []
        if not part.stream.peek().strip() and (reading.field or kind_of(name)):
            return []
        return [self._text_file(part, is_alone)]

    def _text_file(self, part: Part, is_alone: bool) -> File:
        """Decode a text file, and detect whether it is a table or has markup."""
        reading, name, raw, notes = self._reading, part.name, part.stream.peek(), list[str]()
        table_kind = reading.format or kind_of(name)
        markup = self._markup_of(name, is_alone, raw[: kinds.HEAD].decode("utf-8-sig", "ignore").replace("\r", ""))
        is_named_as_table = table_kind not in (None, "text") or (reading.field and is_alone)
        if markup == "mail" and not is_named_as_table and b"\0" not in raw[:4]:  # each part names its own encoding
            return File(name, "mail", iter(partial(part.stream.read, BLOCK_BYTES), b""), is_alone, notes)
        declared = kinds.declared_encoding(raw) if markup in ("html", "xml") else None
        blocks = decode(
            part.stream,
            name,
            encoding=reading.encoding or (declared if declared and "2022" in declared else None),  # it is all ASCII
            errors=reading.errors,
            check_binary=not reading.format,
            declared=declared,
            report=lambda encoding: notes.append(f"as {encoding}"),
        )
        first, blocks = peek(blocks)
        head = first[: kinds.HEAD].decode(errors="ignore")
        markup = self._markup_of(name, is_alone, head)
        if head.strip() and self._is_table(name, table_kind, first, is_alone):
            layout = self._layout._replace(unwrap=is_alone)
            table = self._require_field(text_table(blocks, name, table_kind, layout), is_alone, head)
            return File(name, "table", table, is_alone, notes)
        if reading.guesses:
            kinds.refuse_wiki_dump(head, name)
        return File(name, markup or "text", blocks, is_alone, notes, head)

    def _markup_of(self, name: str, is_alone: bool, head: str) -> str | None:
        """Return the markup of a file. In a folder, `markup=` applies only to files whose names imply no other."""
        reading, by_name = self._reading, kinds.markup_by_name(name)
        if reading.markup == "none" or (reading.format and not reading.markup) or reading.gives_ids:
            return None
        if reading.markup and (is_alone or reading.format or {by_name, reading.markup} <= {"html", "xml"}):
            return reading.markup
        return by_name or reading.markup or kinds.markup_by_start(head)

    def _is_table(self, name: str, kind: str | None, first: bytes, is_alone: bool) -> bool:
        """Return True if a text file is a table, by its extension, its first block, or the fields asked for."""
        reading = self._reading
        if not reading.field:
            if reading.list_separator and kind in ("csv", "tsv") and reading.list_separator in ",;\t":
                return False  # each row is a list
            return kind != "text" if kind else reading.guesses and not reading.lists and _is_json_records(name, first)
        if kind or _is_json_records(name, first) or (reading.group_by and is_alone):
            return True
        if kinds.markup_by_name(name) not in (None, "notebook") and not is_alone:
            return False
        try:
            table = text_table(iter([first]), name, None, reading.layout)
            for column in table.split_names(reading.layout.wanted):
                table.column(column)
        except W2VError as error:
            self._why_no_table = self._why_no_table or f"{error} If it is plain text, leave out `field=`."
            if is_alone and len(self._sources) == 1 and not self._is_share:
                raise W2VError(self._why_no_table) from None
            return is_json(first) and kinds.markup_by_name(name) == "notebook" and is_alone
        has_title = folded(first.partition(b"\n")[0].decode()) in map(folded, reading.field)
        return len(table.header) > 1 or has_title or (is_alone and len(self._sources) == 1)

    def _require_field(self, table: Table, is_alone: bool = True, head: str = "") -> Table:
        """Return a table, or raise if the user must still choose its field."""
        if not self._reading.field and not table.bare:
            fix = "Choose one with `field=NAME`."
            if {"source", "target"} <= set(map(folded, table.header)) or re.search(r"\n\d+[,;\t]\d+\r?\n", head):
                fix += f" If it is a graph's edge list, train with {keyword('edges', True)}."
            if head:
                fix += ' To read the file as plain text, pass `format="text"`.' if is_alone else ""
                fix += f" {kinds.advice_for_lists(head)}" if table.guessed else ""
            raise AmbiguousFileError(f"{table.name} is a table with the fields: {table.fields}. {fix}")
        return table

    def _check(self) -> None:
        """Raise if what was read cannot be what the user meant."""
        reading, names = self._reading, [name for some in self.read.values() for name in some]
        causes = [error for error in self._failures if isinstance(error, AmbiguousFileError) or not names]
        if causes and len(causes) >= sum(not _README.match(PurePath(name).name) for name in names):
            others = " To leave such files out, pass `exclude_files=GLOB`." if names else ""
            raise W2VError(str(causes[0]) + others)
        if reading.field and names and not any(kind == "table" for kind, _ in self.read):
            raise W2VError(self._why_no_table or "No source is a table. Leave out `field=`.")
        if not names and (reading.include or reading.exclude_files) and not (self._skipped or self._failures):
            raise W2VError(
                f"No file is left to read. Check {keyword('include' if reading.include else 'exclude_files')}."
            )

    def _report(self) -> None:
        for kind, names in self._skipped.items():
            message = f"Skipped {plural(len(names), kind + ' file')}: {some_of(names)}"
            if kind in ("hidden or system", "model"):
                inform(message)
            else:
                warn(message if kind == "binary" else f'{message}. To read them too, pass `include="*"`.')
        for error in self._failures[:10]:
            warn(f"Skipped a file. {error}")
        if self._failures[10:]:
            warn(f"Skipped {plural(len(self._failures) - 10, 'more file')} that cannot be read.")
        groups = sorted(self.read.items(), key=lambda group: -len(group[1]))
        is_notable = any(notes or kind not in ("text", "table") for kind, notes in self.read)
        if is_notable or sum(map(len, self.read.values())) > 1:
            *most, last = (_described(kind, notes, names) for (kind, notes), names in groups)
            inform(f"Read {', '.join(most)}{',' * (len(most) > 1)}{' and ' * bool(most)}{last}.")


def path_inside(source: Source, name: str) -> tuple[str, ...]:
    """Return the parts of a file's path below the folder or archive that the user named."""
    return PurePath(name).parts[len(PurePath(source.folder or display_name(split_member(source.path)[0])).parts) :]


def wraps_one_file(source: Source) -> bool:
    """Return True unless a source is an archive of several files, or of none. A pipe counts as one file."""
    if not can_reread(source.path):
        return True
    with closing(open_parts(source.path)) as parts:
        return len(list(islice(parts, 2))) == 1


def _matches(parts: Sequence[str], patterns: Sequence[str]) -> bool:
    """Return True if a glob matches one name in a path, or several consecutive names, ignoring case."""
    path = "/" + "/".join(parts).lower() + "/"
    globs = (
        pattern.lower().replace("\\", "/").replace("**/", "*").removeprefix("./").strip("/") for pattern in patterns
    )
    return any(fnmatchcase(path, f"*/{glob}/*") for glob in globs)


def _is_json_records(name: str, first: bytes) -> bool:
    return not kinds.markup_by_name(name) and is_json(first[: kinds.HEAD]) and first.lstrip()[:2] != b'["'


def _described(kind: str, notes: str, names: list[str]) -> str:
    counted = plural(len(names), _NOUNS[kind])
    return f"{counted} {notes} ({some_of(names[:3])}{', ...' * (len(names) > 3)})" if notes else counted
