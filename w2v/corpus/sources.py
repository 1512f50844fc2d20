"""List the sources to read: files, the files in folders, pipes, or data in memory."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from w2v.corpus.batches import HOW_TO_PASS_SENTENCES, table_of_texts
from w2v.corpus.options import Reading
from w2v.errors import W2VError, inform, plural
from w2v.io.paths import StrPath, can_reread, exists, is_hidden, split_member
from w2v.io.tables.frames import frame_table, is_frame, values_of


@dataclass(frozen=True)
class Source:
    """A source is one file or pipe, or a table or token lists in memory."""

    path: StrPath
    folder: Path | None = None  # the one that the user named, if the file was found in it
    held: Any = None  # a table or token lists in memory. Then `path` is only what messages call it


def sources_of(source: Any, texts: Iterable[str] | None, reading: Reading) -> list[Source]:
    """Return the sources that the arguments of a public function stand for."""
    if texts is not None and source is not None:
        raise W2VError("Give either a source or texts=, not both.")
    if texts is not None:
        return [_source_of_texts(texts, reading)]
    if source is None:
        raise W2VError("There is nothing to train on. Pass paths, a table or token lists, or strings as texts=.")
    if is_frame(source):
        return [Source("The table", held=frame_table(source))]
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise W2VError(f"Cannot train on a {type(source).__name__}. Pass paths, or an iterable of token lists.")
    items = values_of(source)
    head = list(islice(items, 1))
    if head and isinstance(head[0], str | os.PathLike | Source):
        return list_sources(map(_checked_path, chain(head, items)))
    if reading != Reading():
        raise W2VError("Token lists are used as given. Leave out the options that say how to read files.")
    return [Source("token lists", held=chain(head, items))]


def _source_of_texts(texts: Iterable[str], reading: Reading) -> Source:
    if isinstance(texts, str | bytes | os.PathLike) or not (isinstance(texts, Iterable) or is_frame(texts)):
        raise W2VError("texts= takes an iterable of strings, as in texts=[text]. A path goes in the first argument.")
    if reading.format or reading.field or reading.encoding or is_frame(texts):
        raise W2VError("texts= takes strings. A table or a file goes in the first argument, with field= and the like.")
    return Source("texts", held=table_of_texts(texts, are_lists=reading.lists))


def _checked_path(path: Any) -> StrPath | Source:
    if not isinstance(path, str | os.PathLike | Source):
        raise W2VError(f"Paths and token lists cannot be mixed. {HOW_TO_PASS_SENTENCES}")
    if isinstance(path, str) and not exists(path):
        raise W2VError(f"{path[:300]!r} does not exist. Check the path. {HOW_TO_PASS_SENTENCES}")
    return path


def list_sources(paths: Iterable[StrPath | Source]) -> list[Source]:
    """Return every file to read, in order. Raise now if one is missing, and not after the others have been read."""
    sources: list[Source] = []
    for path in paths:
        if isinstance(path, Source):
            sources.append(path)
        elif not exists(path):
            raise W2VError(f"{path} does not exist. Check the path.")
        elif path != "-" and (folder := Path(path)).is_dir():
            hidden: list[str] = []
            found = [Source(file, folder) for file in _walk(folder, hidden, ())]
            if hidden:
                inform(f"Skipped {plural(len(hidden), 'hidden or special file')}: {some_of(hidden)}")
            if not found:
                raise W2VError(f"The folder {path} has no files to read. Check the path.")
            sources += found
        else:
            sources.append(Source(path))
    return sources


def _walk(folder: Path, hidden: list[str], above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: os.path.normcase(entry.name))
    except OSError as error:
        raise W2VError(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from error
    for entry in entries:
        if not is_hidden(entry.name) and entry.is_file():
            yield folder / entry.name
        elif not is_hidden(entry.name) and entry.is_dir():
            yield from _walk(folder / entry.name, hidden, (*above, real))
        else:
            hidden.append(str(folder / entry.name))


def without_repeats(sources: list[Source]) -> list[Source]:
    """Drop each file that was already listed, by any path. A file that the user also named counts as named."""
    kept: dict[object, Source] = {}
    repeats = []
    for source in sources:
        key: object = source.path
        if source.folder or (not source.held and can_reread(source.path)):
            file, member = (source.path, "") if source.folder else split_member(source.path)
            found = os.stat(file)  # noqa: PTH116 (a folder may have a million)
            key = found.st_dev, found.st_ino or os.path.realpath(file), member
        if key in kept:
            repeats.append(str(source.path))
        if key not in kept or (kept[key].folder and not source.folder):
            kept[key] = source
    if repeats:
        inform(f"Read {plural(len(repeats), 'file')} only once, though given more than once: {some_of(repeats)}")
    return list(kept.values())


def some_of(names: list[str]) -> str:
    """Return the first few names, listed for a message."""
    return ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
