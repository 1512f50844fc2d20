"""Run work on threads, keep locks safe across forks, and limit the threads of BLAS."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from w2v.errors import W2VError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
_BLAS = threading.RLock()


def held_across_forks(lock: Any) -> None:
    """Make each fork wait for this lock, so that the child never inherits it locked."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


def after_fork(reset: Callable[[], object]) -> None:
    """Call `reset` in each forked child, which has its parent's locks but none of the threads that hold them."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


held_across_forks(_BLAS)


def submit(pool: "Executor", work: Callable[..., Any], *args: Any) -> "Future[Any]":
    """Submit work to a pool, and raise a W2VError if no thread can be started."""
    try:
        return pool.submit(work, *args)
    except RuntimeError as error:
        raise W2VError(
            f"Cannot start a thread ({error}). Raise the limit on memory or on processes. Or use fewer `threads=`."
        ) from error


def result_of(future: "Future[T]") -> T:
    """Wait for a result in short steps. On Windows, before Python 3.14, Ctrl-C cannot break an endless wait."""
    from concurrent.futures import wait

    while not future.done():
        wait([future], 0.1)
    return future.result()


def in_parallel(work: Callable[[Any], T], items: Iterable[Any], threads: int) -> list[T]:
    """Map `work` over the items on threads. This pays only if it releases the GIL, as compiled code and NumPy do."""
    items = list(items)
    threads = min(threads, len(items))
    return list(ahead(work, items, threads, most=len(items)) if threads > 1 else map(work, items))


def ahead(work: Callable[[Any], T], items: Iterable[Any], threads: int, *, most: int) -> Generator[T, None, None]:
    """Yield `work(item)` for each item in order, computed on threads up to `most` items ahead of the caller."""
    from concurrent.futures import ThreadPoolExecutor

    pool, pending = ThreadPoolExecutor(threads), deque["Future[T]"]()
    try:
        for item in items:
            pending.append(submit(pool, work, item))
            if len(pending) > most:
                yield result_of(pending.popleft())
        while pending:
            yield result_of(pending.popleft())
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Limit BLAS to one thread, and yield how many it had. The limit is global, so callers take turns."""
    from threadpoolctl import ThreadpoolController

    from w2v.support.machine import usable_cores

    with _BLAS:
        blas = ThreadpoolController().select(user_api="blas")
        before = max((library["num_threads"] for library in blas.info()), default=0)
        with blas.limit(limits=1):
            yield before or usable_cores()  # threadpoolctl cannot see Apple's Accelerate
