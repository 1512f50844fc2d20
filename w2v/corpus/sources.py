"""What is to be read: files, the files in folders, pipes, or something in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from w2v.errors import W2VError, inform
from w2v.files.paths import StrPath, exists, is_hidden


@dataclass(frozen=True)
class Source:
    path: StrPath
    named: bool  # by the user, rather than found in a folder
    held: Any = None  # a table or texts in memory. Then `path` is only what messages call it


def list_sources(paths: Iterable[StrPath | Source]) -> list[Source]:
    """Every file to read, in order. A missing one is found now, not after the others have been read."""
    sources: list[Source] = []
    for path in paths:
        if isinstance(path, Source):
            sources.append(path)
        elif not exists(path):
            raise W2VError(f"{path} does not exist. Check the path.")
        elif path != "-" and Path(path).is_dir():
            skipped: list[str] = []
            found = [Source(file, named=False) for file in _walk(Path(path), skipped, ())]
            report_skipped("hidden or special", skipped)
            if not found:
                raise W2VError(f"The folder {path} has no files to read. Check the path.")
            sources += found
        else:
            sources.append(Source(path, named=True))
    return sources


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


def report_skipped(kind: str, names: list[str]) -> None:
    if names:
        inform(f"Skipped {len(names):,} {kind} file(s): {some_of(names)}")


def some_of(names: list[str]) -> str:
    return ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
