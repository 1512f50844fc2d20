"""Lock outputs and temporary folders, with locks that the system releases when their process ends.

A process id cannot tell whether a writer is alive, since it may be in another container or on another machine. The
filelock package is not used, because on Unix it leaves its lock files in the user's folder.
"""

import os
import shutil
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from w2v.errors import W2VError

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


@contextmanager
def claimed(output: str | os.PathLike[str]) -> Iterator[None]:
    """Lock an output, and so its checkpoint, against every other run. Raise if another run holds the lock."""
    target = Path(os.path.realpath(output))
    with _locked(
        target.with_name(f".w2v-o{zlib.crc32(os.fsencode(os.path.normcase(target.name))):08x}.lock"), 1
    ) as held:
        if held is False:
            raise W2VError(f"Another run is writing {output}. Wait for it, stop it, or choose another output.")
        yield


@contextmanager
def workspace(parent: Path) -> Iterator[Path]:
    """Yield a hidden temporary folder in `parent`. If this process is killed, the next to make one there removes it."""
    _sweep(parent)
    folder = parent / f".w2v-t{os.urandom(6).hex()}.partial"
    with _locked(folder.with_suffix(".lock"), 10):
        # Not mkdtemp. On Windows that hangs in an unwritable folder, and its owner-only rights follow the files.
        folder.mkdir(0o700 if os.name == "posix" else 0o777)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _sweep(parent: Path) -> None:
    """Remove the temporary folders and lock files that no process holds.

    A folder may have outlived its lock file, since Windows cannot remove a file that is in use.
    """
    for lock in {
        path.with_suffix(".lock") for kind in ("*.lock", "t*.partial") for path in parent.glob(f".w2v-{kind}")
    }:
        with _locked(lock, 0) as held:
            if held:
                shutil.rmtree(lock.with_suffix(".partial"), ignore_errors=True)


@contextmanager
def _locked(path: Path, seconds: float) -> Iterator[bool | None]:
    """Yield whether the lock was taken within `seconds`, or None if the disk has no locks, as on some networks."""
    with ExitStack() as stack:
        deadline, held = time.monotonic() + seconds, _try_lock(path, stack)
        while held is False and time.monotonic() < deadline:  # perhaps a sweeper has it for a moment
            time.sleep(0.02)
            held = _try_lock(path, stack)
        yield held


def _try_lock(path: Path, stack: ExitStack) -> bool | None:
    try:
        file = stack.enter_context(path.open("ab"))
    except OSError:
        return None
    try:
        if sys.platform == "win32":
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if not os.path.samestat(os.fstat(file.fileno()), path.stat()):  # its last holder has just removed it
            return False
    except (BlockingIOError, PermissionError, FileNotFoundError):
        return False
    except OSError:
        stack.callback(_release, path, file)
        return None
    stack.callback(_release, path, file)
    return True


def _release(path: Path, file: IO[bytes]) -> None:
    if sys.platform == "win32":  # it cannot remove an open file, so one that another process has just locked is safe
        file.close()
    with suppress(OSError):
        path.unlink()
