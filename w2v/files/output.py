"""The one way to write an output: take its lock, check what it would replace, write it atomically, and then report.

with claim_file(path, kind) as output:
    ...                              # the work, however long
    with output.writing():
        ...                          # any writer that uses `atomic.replacing`
"""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import NamedTuple

from w2v.errors import W2VError, inform
from w2v.files.atomic import cannot_write
from w2v.files.paths import Stamps, StrPath, split_member, stamp_of
from w2v.system.locks import claimed, workspace
from w2v.system.signals import stopping_as_ctrl_c


class Kind(NamedTuple):
    """An output replaces a file only if `identify` gives that file the same `name`, such as "an index"."""

    name: str
    identify: Callable[[Path], str | None]


ALWAYS_NEW = Kind("", lambda path: None)  # for an output that cannot be told from another program's file


class Output(os.PathLike[str]):
    """This is a path that has been claimed. It can be passed on as any path, and claiming it again keeps the lock."""

    def __init__(self, path: StrPath, check: Callable[[], None], backup: Path | None) -> None:
        self.path, self.check, self._backup = path, check, backup

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__

    @contextmanager
    def writing(self, stamps: Stamps | None = None, *, is_updated_in_place: bool = False) -> Iterator[None]:
        """Surround the write itself. `stamps` are those of what is being saved.

        They learn of the new file if it was loaded from there, or if others may add to it, as to an index.
        """
        self.check()  # again, since a program that takes no lock may have put something there meanwhile
        stamps, before = {} if stamps is None else stamps, stamp_of(self)
        with _keeping(self, self._backup) if before and self._backup else nullcontext():
            yield
        if before and before != stamps.get(os.path.realpath(self)):  # or else it is an update of that very file
            inform(f"Replaced {self}." + (f" The one before is kept as {self._backup}." if self._backup else ""))
        if is_updated_in_place or os.path.realpath(self) in stamps:
            stamps[os.path.realpath(self)] = stamp_of(self)


@contextmanager
def claim(path: StrPath, check: Callable[[], None], backup: Path | None = None) -> Iterator[Output]:
    """Keep other writers from a file or folder that passes `check`. If the work is stopped, say what became of it."""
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
    """Refuse an output that cannot be written, or whose writing would lose something. Nothing is touched.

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
    """Refuse a file or folder that is marked read-only. A rename would replace it all the same."""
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
def _keeping(path: StrPath, backup: Path) -> Iterator[None]:
    """If the block replaces `path`, the old file becomes `backup`. Otherwise an earlier backup stays."""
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
