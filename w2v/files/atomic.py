"""Writing that leaves either the old file or the whole new one, whenever it is cut short."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from w2v.errors import W2VError
from w2v.files.paths import StrPath
from w2v.system.locks import workspace
from w2v.system.signals import Interruption


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path to write. When the block ends well, that file takes the place of `path`."""
    with _beside(path) as (target, partial):
        if target.exists() and not target.is_file():
            raise W2VError(f"The output {path} is not a regular file. Give the name of a file.")
        partial.touch()
        mode = (target if target.exists() else partial).stat().st_mode  # some writers ignore the umask
        yield partial
        _sync(partial)
        partial.chmod(mode & 0o777)
        partial.replace(target)


@contextmanager
def replacing_pair(path: StrPath, companion: StrPath) -> Iterator[tuple[Path, Path]]:
    """As `replacing`, for two files that are of use only together. The new one never lies beside the old companion.

    Signals wait for the renames. If the process is killed among them, the companion is missing, and not wrong.
    """
    with ExitStack() as second, ExitStack() as first:
        new_companion = second.enter_context(replacing(companion))
        yield first.enter_context(replacing(path)), new_companion
        target, aside = Path(os.path.realpath(companion)), new_companion.with_name(f"old-{new_companion.name}")
        with Interruption():
            if target.exists():
                target.rename(aside)
            try:
                first.close()
            except BaseException:
                if aside.exists():
                    aside.rename(target)
                raise
            second.close()


def rescued(path: StrPath, write: Callable[[Path], object]) -> Path | None:
    """Write elsewhere what could not be written to `path`: another disk may still have room. Returns where."""
    spare = Path(tempfile.gettempdir()) / f"rescued-{os.urandom(4).hex()}-{Path(path).name}"
    try:
        write(spare)
    except W2VError:
        return None
    return spare


@contextmanager
def replacing_folder(path: StrPath, disposable: Container[str]) -> Iterator[Path]:
    """As `replacing`, for a folder of files. Whatever the old one holds that is not `disposable` is carried over."""
    with _beside(path) as (target, partial):
        partial.mkdir()
        yield partial
        for file in partial.iterdir():
            _sync(file)
        old = partial.with_name("old" if partial.name != "old" else "older")
        try:
            if target.exists():
                for kept in (entry for entry in target.iterdir() if entry.name not in disposable):
                    (shutil.copytree if kept.is_dir() else shutil.copy2)(kept, partial / kept.name)
                target.rename(old)
            partial.rename(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


@contextmanager
def _beside(path: StrPath) -> Iterator[tuple[Path, Path]]:
    """What `path` really names, through any link, and a free path on the same disk."""
    target = Path(os.path.realpath(path))
    try:
        with workspace(target.parent) as folder:
            yield target, folder / target.name
        _sync_folder(target.parent)
    except OSError as error:
        raise cannot_write(path, error) from error


def _sync(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def cannot_write(path: StrPath, error: OSError) -> W2VError:
    """Turn a failed write into a message with its cause and its fix."""
    fix = "Check the folder's permissions and free space, or write elsewhere."
    if sys.platform == "win32" and isinstance(error, PermissionError) and Path(path).is_file():
        fix = "Close any program that has it open, and check that it is not read-only."
    return W2VError(f"Cannot write {path}: {error.strerror or error}. Whatever had that name is unchanged. {fix}")
