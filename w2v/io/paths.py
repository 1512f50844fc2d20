"""These functions examine the paths that users give, which may be "-" or lead into an archive."""

import os
import re
from pathlib import Path

# The extensions of compressed files.
SUFFIXES = (".gz", ".gzip", ".bz2", ".xz", ".zst", ".zstd", ".zip")
StrPath = str | os.PathLike[str]
Stamp = tuple[int, int, int]
Stamps = dict[str, Stamp | None]  # by real path: how each file was when something was loaded from it, or saved to it


def stamp_of(path: StrPath) -> Stamp | None:
    """Return a file's inode, size and time, which change when it is written or replaced, or None if it is missing."""
    try:
        found = Path(path).stat()
    except (OSError, ValueError):
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns


def display_name(path: StrPath) -> str:
    """Return the name that messages use for a path."""
    return "standard input" if path == "-" else str(path)


def suffix_of(name: str) -> str:
    """Return a file's extension in lower case, ignoring any for compression: a.CSV.gz gives .csv."""
    stem, dot, suffix = name.lower().rpartition(".")
    if not dot or "/" in suffix or "\\" in suffix:
        return ""
    return suffix_of(stem) if dot + suffix in SUFFIXES else dot + suffix


def is_archive_name(name: str) -> bool:
    return name.lower().endswith(".zip") or suffix_of(name) in (".tar", ".tgz", ".epub")


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def is_clutter(name: str) -> bool:
    """Return True for a file that Windows or Office leaves in folders. A copy loses the attribute that hides it."""
    base = re.split(r"[/\\]", name)[-1].lower()
    return base in ("desktop.ini", "thumbs.db") or base.startswith("~$") or base.endswith(":zone.identifier")


def split_member(path: StrPath) -> tuple[StrPath, str]:
    """Split a path such as all.zip/a.txt into the archive or workbook, and the member inside it, which may be ""."""
    if path != "-" and not os.path.lexists(path) and len(os.fspath(path)) < 4096:
        for above in Path(path).parents:
            if os.path.isfile(above):  # noqa: PTH113 (Path raises on a name that is too long)
                return above, Path(path).relative_to(above).as_posix()
    return path, ""


def exists(path: StrPath) -> bool:
    """Return True if there is something to open. For a member of an archive, only the archive is checked."""
    return path == "-" or os.path.exists(split_member(path)[0])  # noqa: PTH110 (Path takes "" for the current folder)


def can_reread(path: StrPath) -> bool:
    """Return True for a regular file or a member of one. A pipe can be read only once."""
    return path != "-" and os.path.isfile(split_member(path)[0])  # noqa: PTH113
