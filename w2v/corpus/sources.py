"""From any mix of files, folders and pipes to one stream of UTF-8 text with a sequence on each line."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from w2v.corpus.settings import Reading
from w2v.errors import W2VError, warn
from w2v.files.atomic import StrPath
from w2v.files.compression import BinaryFileError, display_name, is_hidden, open_parts
from w2v.files.decoding import BLOCK_BYTES, decode, split_lines
from w2v.files.tables import Table, kind_of, parse_table

log = logging.getLogger("w2v")


@dataclass(frozen=True)
class Source:
    path: StrPath
    named: bool  # by the user, rather than found in a folder


def list_sources(paths: Iterable[StrPath | Source]) -> list[Source]:
    """Every file to read, in order. A missing one is found now, not after the others have been read."""
    sources: list[Source] = []
    for path in paths:
        if isinstance(path, Source):
            sources.append(path)
        elif path != "-" and not os.path.exists(path):  # noqa: PTH110 (Path takes "" for the current folder)
            raise W2VError(f"{path} does not exist. Check the path.")
        elif path != "-" and Path(path).is_dir():
            skipped: list[str] = []
            found = [Source(file, named=False) for file in _walk(Path(path), skipped, ())]
            _report_skipped("hidden or special", skipped)
            if not found:
                raise W2VError(f"The folder {path} has no files to read. Check the path.")
            sources += found
        else:
            sources.append(Source(path, named=True))
    return sources


def read_blocks(paths: Sequence[StrPath | Source], reading: Reading, *, whole: bool = True) -> Iterator[bytes]:
    """The text of the sources in blocks, which may end inside a word. Each source ends with a line end.

    `whole` says that these are all of the corpus.
    """
    if reading.group_by:
        yield from _batched(" ".join(cells) + "\n" for cells in read_groups(paths, reading))
        return
    are_tables = set()
    for part in _read_parts(paths, reading):
        are_tables.add(isinstance(part, Table))
        blocks = _batched(_field_texts(part, reading)) if isinstance(part, Table) else part
        yield from _join_paragraphs(blocks) if reading.unit == "paragraph" else blocks
        yield b"\n"
    if whole and reading.field and are_tables == {False}:
        raise W2VError("--field was given, but no source is a table. Pass --format csv, tsv or jsonl.")


def read_text(paths: Sequence[StrPath | Source], reading: Reading) -> Iterator[str]:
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


def read_groups(paths: Sequence[StrPath | Source], reading: Reading, progress: bool = False) -> Iterator[Iterator[str]]:
    """One sequence of cells for each group of a log of events. Each lasts until the next is taken."""
    from w2v.corpus.events import group_events

    return group_events((part for part in _read_parts(paths, reading) if isinstance(part, Table)), reading, progress)


def _walk(folder: Path, skipped: list[str], above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise W2VError(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from error
    for entry in entries:
        if is_hidden(entry.name) or not (entry.is_dir() or entry.is_file()):
            skipped.append(str(entry))
        elif entry.is_dir():
            yield from _walk(entry, skipped, (*above, real))
        else:
            yield entry


def _read_parts(paths: Sequence[StrPath | Source], reading: Reading) -> Iterator[Table | Iterator[bytes]]:
    """Each file, or member of an archive, as a table or as blocks of text."""
    binary: list[str] = []
    for source in list_sources(paths):
        try:
            for name, stream in open_parts(source.path):
                blocks = decode(
                    stream, name, encoding=reading.encoding, errors=reading.errors, check_binary=not reading.format
                )
                alone = source.named and name == display_name(source.path)
                try:
                    first = next(blocks, b"")
                except BinaryFileError:
                    if alone:
                        raise
                    binary.append(name)
                else:
                    if first:
                        yield _as_part(chain([first], blocks), name, alone, reading)
        except BinaryFileError:
            if source.named:
                raise
            binary.append(str(source.path))
    _report_skipped("binary", binary)


def _as_part(blocks: Iterator[bytes], name: str, alone: bool, reading: Reading) -> Table | Iterator[bytes]:
    kind = reading.format or kind_of(name) or (kind_of(name.rpartition("/")[0]) if ".zip/" in name else None)
    if kind == "text" or (kind is None and not (reading.group_by and alone)):
        if reading.group_by:
            warn(f"Skipped {name}: --group-by reads only tables. If it is one, pass --format.")
        return blocks
    wanted = [column for column in (reading.field, reading.group_by, reading.order_by) if column]
    table = parse_table(split_lines(blocks, name), name, kind, wanted)
    if not reading.field:
        raise W2VError(
            f"{name} is a table with the fields: {table.fields}. Choose one with --field NAME, "
            "or read the file as plain text with --format text."
        )
    return table


def _field_texts(table: Table, reading: Reading) -> Iterator[str]:
    column, empty = table.column(reading.field or ""), 0
    end = "\n\n" if reading.unit == "paragraph" else "\n"
    for _, cells in table.rows:
        cell = cells[column]
        empty += not cell or cell.isspace()
        yield cell.replace("\r\n", "\n").replace("\r", "\n")
        yield end
    if empty:
        warn(f"{table.name}: {empty:,} row(s) have nothing in {reading.field!r}.")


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


def _join_paragraphs(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Only a blank line ends a sequence. Scripts without spaces are wrapped inside words, so get no space."""
    held = ""
    for block in blocks:
        text = held + block.decode()
        cut = max(0, len(text.rstrip()) - 1)  # what a line end means depends on both of its sides
        joined = _GAP.sub(_gap, text[: cut + 1])
        yield joined[:-1].encode()
        held = text[cut:]
        if len(held) > BLOCK_BYTES:  # of a gap, only its first two line ends matter
            held = held[0] + " " + "\n" * min(held.count("\n"), 2)
    yield held.rstrip().encode()


_GAP = re.compile(r"\n\s*")
_UNSPACED = re.compile("[\u3001-\u30ff\u3400-\u9fff]\n[\u3001-\u30ff\u3400-\u9fff]")


def _gap(match: re.Match[str]) -> str:
    if match[0].count("\n") > 1:
        return "\n"
    return "" if _UNSPACED.match(match.string, max(0, match.start() - 1)) else " "


def _report_skipped(kind: str, names: list[str]) -> None:
    if names:
        log.info(f"Skipped {len(names):,} {kind} file(s): {', '.join(names[:5])}{', ...' * (len(names) > 5)}")
