"""Starting threads, and limiting those of BLAS."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from w2v.errors import W2VError, mention

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

_BLAS = threading.RLock()


def held_across_forks(lock: Any) -> None:
    """A fork waits until no other thread has this lock."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def after_fork(reset: Callable[[], object]) -> None:
    """Call this in each forked child, which has its parent's locks but none of the threads that hold them."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


held_across_forks(_BLAS)


def submit(pool: "Executor", work: Callable[..., Any], *args: Any) -> "Future[Any]":
    try:
        return pool.submit(work, *args)
    except RuntimeError as error:
        raise W2VError(
            f"Cannot start a thread ({error}). Raise the limit on memory or on processes. "
            f"Or use fewer {mention('threads')}."
        ) from error


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Yields how many it had. The limit holds for the whole process, so callers take turns, and each restores it."""
    from threadpoolctl import ThreadpoolController

    with _BLAS:
        blas = ThreadpoolController().select(user_api="blas")
        before = max((library["num_threads"] for library in blas.info()), default=1)
        with blas.limit(limits=1):
            yield before
