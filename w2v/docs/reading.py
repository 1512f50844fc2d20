"""This module reads sources into a collection: it gives each document its id, and stamps it with its file's state."""

import hashlib
import os
import re
import time
from array import array
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from itertools import islice
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from w2v.corpus.batches import Text, texts_in
from w2v.corpus.id_file import StringFile
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader, Wanted
from w2v.corpus.sources import Source
from w2v.corpus.token_table import TokenTable
from w2v.docs.documents import NO_STAMP, Collection
from w2v.errors import W2VError, plural, warn
from w2v.io.paths import can_reread, display_name, split_member, stamp_of
from w2v.io.tables.cells import folded
from w2v.io.tables.values import id_key

TOKEN_END = "\t"  # follows each token of a list in which some token has a space
_RUN = 256  # documents that are held as Python objects


class Collector:
    """A collector reads the documents of some sources once. `earlier` is the collection that they will join or replace.

    With `is_addition`, they come after its documents, and may not have their ids.
    """

    def __init__(
        self, reader: Reader, id: Any, keep: Any, earlier: Collection | None = None, *, is_addition: bool = False
    ) -> None:
        self.reader, self._id = reader, reader.column_for("id", id)
        self._kept = _kept_columns(reader, keep)
        self._before = earlier if is_addition else None
        self._roots: dict[str, str] = dict(earlier.source.get("roots", {})) if earlier else {}
        self._folders: list[str] = list(earlier.source.get("folders", [])) if earlier else []
        self._as_files = bool(self._before and not self._before.numbered and not _is_numbered(self._before.ids[0]))
        is_alone = len(reader.sources) == 1 and not self._as_files
        self._alone = display_name(reader.sources[0].path) if is_alone else None
        self._numbered = self._last_number = self._before.numbered if self._before else 0
        self._options = {"reading": chosen(reader.reading), "id": id if isinstance(id, str | int) else None}
        self._spelt_roots: dict[str, str] = {}
        self._files = {display_name(one.path): self._described(one) for one in reader.sources if not one.held}

    def pass_over(self, earlier: Collection) -> np.ndarray:
        """Leave the files unread that have not changed, and return which of the earlier documents are theirs."""
        known = set(np.unique(earlier.stamps).tolist()) - {NO_STAMP}
        stamps = {one.path: self._files[display_name(one.path)][1] for one in self.reader.sources if not one.held}
        if not self.reader.reading.group_by:  # a group may have rows in several files
            self.reader.passed_over = {path for path, stamp in stamps.items() if stamp in known}
        return np.isin(earlier.stamps, [stamps[path] for path in stamps if path in self.reader.passed_over])

    def folder_above(self) -> str | None:
        """Return an indexed folder of which the sources are only a part, if there is one."""
        named = {os.path.realpath(one.folder or one.path) for one in self.reader.sources if not one.held}
        above = {_digest(parent) for path in named for parent in Path(path).parents} - set(map(_digest, named))
        return next((self._roots[digest] for digest in self._folders if digest in above), None)

    def collect(self, taken: Sequence[str] = ()) -> Collection:
        """Read the documents. None may have an id that is `taken`, or that of another."""
        before = self._before
        columns = list(dict.fromkeys([*(before.columns if before else ()), *self._kept]))
        ids, names, texts, cells, stamps = StringFile(), StringFile(), StringFile(), StringFile(), array("q")
        keys = TokenTable()
        keys.ids_of(taken)
        keys.ids_of(map(id_key, taken) if self._id else ())
        taken_keys, documents = keys.size, self._documents()
        while run := list(islice(documents, _RUN)):
            places = [self._file_of(text.origin.name) for text in run]
            own = [self._id_of(text, name) for text, (name, _) in zip(run, places, strict=True)]
            self._refuse_repeats(run, own, keys, taken_keys)
            ids.extend(own)
            names.extend(_words_of_name(text.origin.name) if text.origin.unit == "file" else "" for text in run)
            texts.extend(map(_stored, run))
            cells.extend(text.columns.get(column, "") for text in run for column in columns)
            stamps.extend(stamp for _, stamp in places)
        options = before.source if before else self._options
        source = options | {"roots": self._roots, "folders": self._folders}
        strings = ids.words(), names.words(), texts.words()
        return Collection(*strings, columns, cells.words(), np.array(stamps, np.int64), self._last_number, source)

    def _documents(self) -> Iterator[Text]:
        """Yield the texts that are not empty, and warn of those that are."""
        reader, columns = self.reader, list(dict.fromkeys([*filter(None, [self._id]), *self._kept]))
        empty, first_empty, has_columns = 0, "", bool(reader.passed_over)
        for text in texts_in(reader.read(Wanted(whole=True, columns=columns, as_files=self._as_files))):
            if columns and not text.columns and len(reader.sources) == 1 and text.origin.is_alone:
                break
            has_columns |= bool(text.columns)
            if text.string.strip():
                yield text
            elif text.origin.unit != "line" and (text.columns or not reader.sources[0].held or reader.reading.field):
                empty, first_empty = empty + 1, first_empty or text.columns.get(self._id or "") or text.place
        if columns and not has_columns:
            option = "`id=`" if self._id else "`keep=`"
            raise W2VError(f"{option} names a column, and no source is a table with rows. Leave it out.")
        if empty:
            warn(f"Left out {plural(empty, 'empty document')}. The first is {first_empty[:200]!r}.")

    def _id_of(self, text: Text, file: str) -> str:
        if self._id and text.columns:
            if not (given := text.columns[self._id].strip()):
                raise W2VError(f"{text.place} has nothing in {self._id!r}. Give each document an id.")
            return given
        if text.origin.unit != "file" and text.origin.name in (self._alone, "the input", "The table", "texts"):
            self._last_number = self._numbered + text.number
            return str(self._last_number)
        return text.origin._replace(name=file).id_of(text.number).encode(errors="backslashreplace").decode()

    def _refuse_repeats(self, run: list[Text], ids: list[str], keys: TokenTable, taken: int) -> None:
        """Raise if an id was met before. Paths are compared as they are, since two may differ by only a space."""
        known = keys.size
        numbers = keys.ids_of(map(id_key, ids) if self._id else ids)
        if len(repeats := np.flatnonzero(numbers != known + np.arange(len(run)))):
            at = repeats[0]
            if numbers[at] < taken and self._before:
                cause = "is in the index already. To replace documents, update the index from its whole source."
            else:
                fix = " Choose a column whose values differ with `id=`, or leave that out." if self._id else ""
                cause = f"is that of an earlier document too.{fix}"
            raise W2VError(f"{run[at].place}: the id {ids[at][:200]!r} {cause}")

    # Files.

    def _described(self, source: Source) -> tuple[str, int]:
        """Return the path by which a file's documents are named, and its stamp."""
        if not (source.folder or can_reread(source.path)):
            return display_name(source.path), NO_STAMP
        path = Path(source.path)
        root = source.folder or path.parent
        if str(root) not in self._spelt_roots:
            self._spelt_roots[str(root)] = self._spelling_of(root, is_indexed=bool(source.folder))
        name = _normalised(self._spelt_roots[str(root)], path.relative_to(root))
        _, size, nanoseconds = stamp_of(path if source.folder else split_member(path)[0]) or (0, 0, 0)
        if nanoseconds % 10**9 == 0 and abs(time.time_ns() - nanoseconds) < 3 * 10**9:
            return name, NO_STAMP  # this disk counts whole seconds, so a further change now would not show
        how = self._options, self._kept, bool(source.folder), self._alone == display_name(source.path)
        return name, int(_digest(repr((name, size, nanoseconds, how))), 16) >> 1

    def _spelling_of(self, folder: Path, *, is_indexed: bool) -> str:
        """Return a folder's path as it was first given to this index, however it is reached now."""
        real = Path(os.path.realpath(folder))
        known = next((above for above in (real, *real.parents) if _digest(above) in self._roots), None)
        spelling = _normalised(self._roots[_digest(known)], real.relative_to(known)) if known else _normalised(folder)
        self._roots[_digest(real)] = spelling  # by a digest, so that the index does not tell where it was made
        if is_indexed and _digest(real) not in self._folders:
            self._folders.append(_digest(real))
        return spelling

    def _file_of(self, name: str) -> tuple[str, int]:
        """Return what `_described` says of a file, or of the archive or workbook that holds it."""
        if name not in self._files:
            holder = next((str(above) for above in PurePath(name).parents if str(above) in self._files), None)
            path, stamp = self._files[holder] if holder else ("", NO_STAMP)
            self._files[name] = path + name[len(holder or "") :], stamp
        return self._files[name]


def chosen(options: Reading) -> dict[str, Any]:
    """Return the options that differ from their defaults, as JSON holds them."""
    values = {field.name: getattr(options, field.name) for field in fields(options)}
    changed = {field.name: values[field.name] for field in fields(options) if values[field.name] != field.default}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in changed.items()}


def _kept_columns(reader: Reader, keep: Any) -> list[str]:
    """Return the columns to keep. With texts=, `keep` has a list of values for each, which becomes a column."""
    if isinstance(keep, Mapping):
        return [reader.column_for(str(name), values) or "" for name, values in keep.items()]
    names = [keep] if isinstance(keep, str | int) else list(keep or ())
    if names and getattr(reader.sources[0].held, "bare", False):
        raise W2VError('With texts=, keep= takes a list of values for each name, as in {"team": teams}.')
    columns = {folded(part): part.strip() for name in names for part in str(name).split(",") if part.strip()}
    return list(columns.values())


def _stored(text: Text) -> str:
    """Return a document's text. A file keeps its first empty lines, so that its lines keep their numbers."""
    if isinstance(text.content, list):
        has_spaces = any(" " in token for token in text.content)
        return TOKEN_END.join([*text.content, ""]) if has_spaces else text.string
    return text.content.rstrip("\n" + TOKEN_END) if text.origin.unit == "file" else text.content.strip("\n" + TOKEN_END)


def _words_of_name(path: str) -> str:
    """Return a file's name as words, without its extensions: ParentalLeave_2024.md gives Parental Leave 2024."""
    name = re.sub(r"(\.[A-Za-z]\w{0,7}){1,2}$", "", PurePath(path).name)
    return re.sub(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name)


def _normalised(*parts: Any) -> str:
    return os.path.normpath(PurePath(*parts)).replace(os.sep, "/")


def _digest(value: object) -> str:
    return hashlib.blake2b(str(value).encode(errors="backslashreplace"), digest_size=8).hexdigest()


def _is_numbered(name: str) -> bool:
    return name.rpartition(":")[2].isdigit()
