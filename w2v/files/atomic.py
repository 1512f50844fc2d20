"""Writing that leaves either the old file or the whole new one, whenever it is cut short."""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from w2v.errors import W2VError, mention
from w2v.files.paths import StrPath, split_member
from w2v.system.locks import workspace
from w2v.system.signals import Interruption


def check_output(
    path: StrPath,
    *,
    inputs: Iterable[StrPath] = (),
    force: bool = False,
    is_ours: Callable[[Path], bool] = lambda path: False,
) -> None:
    """Refuse an output that cannot or must not be written, without touching it."""
    target = Path(os.path.realpath(path))
    try:
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise W2VError(f"The output {path} is a folder. Give the name of a file.")
        if not target.parent.is_dir():
            raise W2VError(f"Cannot write {path}: the folder {target.parent} does not exist. Create it first.")
        if Path(path).exists():
            if any(_same_file(split_member(source)[0], target) for source in inputs):
                raise W2VError(f"The output {path} is also an input. Choose another name for the output.")
            if not target.is_file():
                raise W2VError(f"The output {path} is not a regular file. Give the name of a file.")
            if not force and not is_ours(target):
                raise W2VError(
                    f"{path} exists and would be lost. "
                    f"Choose another name, or pass {mention('force', True)} to replace it."
                )
        with workspace(target.parent):
            pass
    except OSError as error:
        raise _cannot_write(path, error) from error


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
        raise _cannot_write(path, error) from error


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


def _same_file(source: StrPath, target: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(0) if source == "-" else Path(source).stat(), target.stat())
    except OSError:
        return False


def _cannot_write(path: StrPath, error: OSError) -> W2VError:
    fix = "Check the folder's permissions and free space, or write elsewhere."
    if sys.platform == "win32" and isinstance(error, PermissionError) and Path(path).is_file():
        fix = "Close any program that has it open, and check that it is not read-only."
    return W2VError(f"Cannot write {path}: {error.strerror or error}. Whatever had that name is unchanged. {fix}")
