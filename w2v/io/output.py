"""Write an output safely: take its lock, check what it would replace, write it atomically, and then report.

A command uses it like this:

    with claim_file(path, kind) as output:
        ...                              # the work, however long
        with output.writing():
            ...                          # any writer that uses `replacing`
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from w2v.errors import W2VError, inform
from w2v.io.paths import Stamps, StrPath, split_member, stamp_of
from w2v.support.locks import claimed, workspace
from w2v.support.signals import Interruption, stopping_as_ctrl_c


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path to write. If the block succeeds, that file atomically replaces `path`.

    However the write is cut short, `path` holds either the old file or the whole new one.
    """
    with _temporary_beside(path) as (target, partial):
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
    """Replace two files that are useful only together, so that the new one never lies beside the old companion.

    Signals wait until both are renamed. If the process is killed in between, the companion is missing, not wrong.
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
    """Write to the temporary folder what could not be written to `path`. Return where, or None if that fails too."""
    spare = Path(tempfile.gettempdir()) / f"rescued-{os.urandom(4).hex()}-{Path(path).name}"
    try:
        write(spare)
    except W2VError:
        return None
    return spare


@contextmanager
def replacing_folder(path: StrPath, disposable: Container[str]) -> Iterator[Path]:
    """Yield a temporary folder that then replaces `path`.

    The old one's files are kept, unless they are `disposable`.
    """
    with _temporary_beside(path) as (target, partial):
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
def _temporary_beside(path: StrPath) -> Iterator[tuple[Path, Path]]:
    """Yield the real target of `path`, following links, and an unused temporary path on the same disk."""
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


class Kind(NamedTuple):
    """A kind of output, such as "a model", replaces a file only if `identify` returns the same `name` for that file."""

    name: str
    identify: Callable[[Path], str | None]


ALWAYS_NEW = Kind("", lambda path: None)  # for an output that looks like any other program's file


class Output(os.PathLike[str]):
    """An output is a path whose lock is held.

    It can be passed on like any path, and claiming it again keeps the lock.
    """

    def __init__(self, path: StrPath, check: Callable[[], None], backup: Path | None) -> None:
        self.path, self.check, self._backup = path, check, backup

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__

    @contextmanager
    def writing(self, stamps: Stamps | None = None, *, is_updated_in_place: bool = False) -> Iterator[None]:
        """Check the output again before the block writes it. Afterwards, keep the backup and report the replacement.

        `stamps` belong to the object that is being saved. They are updated if it was loaded from this file, or if the
        file `is_updated_in_place`, so that a later save can tell whether another program has changed it.
        """
        self.check()  # again, since a program that takes no lock may have put something there meanwhile
        stamps, before = {} if stamps is None else stamps, stamp_of(self)
        with _keeping_backup(self, self._backup) if before and self._backup else nullcontext():
            yield
        if before and before != stamps.get(os.path.realpath(self)):  # updating the file that was loaded is no news
            inform(f"Replaced {self}." + (f" The one before is kept as {self._backup}." if self._backup else ""))
        if is_updated_in_place or os.path.realpath(self) in stamps:
            stamps[os.path.realpath(self)] = stamp_of(self)


@contextmanager
def claim(path: StrPath, check: Callable[[], None], backup: Path | None = None) -> Iterator[Output]:
    """Lock a file or folder that passes `check` against other writers. On Ctrl-C, say whether it was written."""
    check()
    if isinstance(path, Output):
        path.check = check
        yield path
        return
    with stopping_as_ctrl_c(), claimed(path):
        before = stamp_of(path)
        try:
            yield Output(path, check, backup)
        except KeyboardInterrupt:
            outcome = "was saved" if stamp_of(path) != before else "is unchanged" if before else "was not written"
            inform(f"Stopped. {path} {outcome}.")
            raise


@contextmanager
def claim_file(
    path: StrPath,
    kind: Kind,
    *,
    inputs: Iterable[StrPath] = (),
    force: bool = False,
    backup: bool = False,
    stamps: Stamps | None = None,
) -> Iterator[Output]:
    """Claim a file under the rules of `check_file`. With `backup`, the one that it replaces is kept as NAME.bak."""
    inputs, kept = list(inputs), Path(f"{path}.bak") if backup else None
    check = partial(check_file, path, kind, inputs=inputs, force=force, stamps=stamps)
    with claim(path, check, kept) as output:
        if kept and stamp_of(path):
            check_file(kept, kind, inputs=inputs, force=force)
        yield output


def check_file(
    path: StrPath, kind: Kind, *, inputs: Iterable[StrPath] = (), force: bool = False, stamps: Stamps | None = None
) -> None:
    """Raise if an output cannot be written, or if writing it would lose something. This changes no file.

    An input or a read-only file is never replaced. It takes `force` to replace a file of another kind, or one that has
    changed since `stamps` were taken.
    """
    target = Path(os.path.realpath(path))
    if os.fspath(path) == "-":
        raise W2VError("This cannot be written to standard output. Give the name of a file.")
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
            check_writable(path)
            if not force:
                _check_replaceable(path, kind, stamps or {})
        with workspace(target.parent):
            pass
    except OSError as error:
        raise cannot_write(path, error) from error


def check_writable(path: StrPath) -> None:
    """Raise if a file or folder is read-only. A rename would replace it regardless."""
    if not (Path(path).stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise W2VError(f"{path} is read-only, so it is not replaced. Choose another name, or make it writable.")


def _check_replaceable(path: StrPath, kind: Kind, stamps: Stamps) -> None:
    forced = "Or pass `force=True` to replace it."
    if (found := kind.identify(Path(path))) != kind.name and Path(path).stat().st_size:
        what = f"is {found}, not {kind.name}," if found else "exists"
        raise W2VError(f"{path} {what} and would be lost. Choose another name. {forced}")
    if stamps.get(os.path.realpath(path), now := stamp_of(path)) != now:
        raise W2VError(
            f"{path} has changed since it was loaded, and that change would be lost. "
            f"Load it again, or choose another name. {forced}"
        )


@contextmanager
def _keeping_backup(path: StrPath, backup: Path) -> Iterator[None]:
    """Keep the old file as `backup` if the block replaces `path`. Otherwise leave any earlier backup alone."""
    before = stamp_of(path)
    try:
        with workspace(backup.parent) as folder:
            try:
                os.link(os.path.realpath(path), folder / "old")
            except OSError:  # some disks have no links
                shutil.copy2(path, folder / "old")
            try:
                yield
            finally:
                if stamp_of(path) != before:
                    (folder / "old").replace(backup)
    except OSError as error:
        raise cannot_write(backup, error) from error


def _same_file(source: StrPath, target: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(0) if source == "-" else Path(source).stat(), target.stat())
    except OSError:
        return False
