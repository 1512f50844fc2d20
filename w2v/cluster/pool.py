"""Call all the workers at once, and replace any that has died."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from w2v.cluster.worker import Worker
from w2v.errors import W2VError

MAX_DEATHS = 3  # of one worker in one call
Call = tuple[str, Sequence[tuple[Any, ...]]]  # a method, and each worker's arguments
log = logging.getLogger("w2v")


class Abandoned(Exception):
    """The call was given up, because the run must stop now."""


class WorkerPool:
    def __init__(self, ray: Any, size: int, threads: int, cpus: float) -> None:
        self._ray, self._threads, self.size = ray, threads, size
        self._actor = ray.remote(Worker).options(num_cpus=cpus, scheduling_strategy="SPREAD")
        self._workers = [self._actor.remote(index, threads) for index in range(size)]
        self._history: list[tuple[Call, list[Any]]] = []

    def same(self, *arguments: Any) -> list[tuple[Any, ...]]:
        """The same arguments for every worker, sent to each node only once."""
        return [tuple(map(self._ray.put, arguments))] * self.size

    def set_up(self, method: str, arguments: Sequence[tuple[Any, ...]]) -> list[Any]:
        """A call that a worker's replacement must repeat."""
        results = self.call(method, arguments)
        self._history.append(((method, arguments), results))
        return results

    def call(
        self,
        method: str,
        arguments: Sequence[tuple[Any, ...]],
        *,
        catch_up: Callable[[], list[Call]] = list,
        stop: Callable[[], bool] = bool,
    ) -> list[Any]:
        """Each worker's result. A replacement repeats the set-up and then `catch_up()`, before this call."""
        pending = [self._send(index, (method, arguments)) for index in range(self.size)]
        return [self._finish(index, pending[index], (method, arguments), catch_up, stop) for index in range(self.size)]

    def close(self) -> None:
        for worker in self._workers:
            self._ray.kill(worker)

    def _finish(
        self, index: int, pending: Any, call: Call, catch_up: Callable[[], list[Call]], stop: Callable[[], bool]
    ) -> Any:
        lost = (self._ray.exceptions.RayActorError, self._ray.exceptions.ObjectLostError)
        for deaths in range(MAX_DEATHS + 1):
            try:
                if deaths:
                    log.info(f"Worker {index + 1} was lost. Replacing it, and doing its round again.")
                    self._replace(index, catch_up(), stop)
                    pending = self._send(index, call)
                return self._wait(pending, stop)
            except lost:
                continue
            except self._ray.exceptions.RayError as error:
                cause = getattr(error, "cause", None)
                raise W2VError(
                    str(cause) if isinstance(cause, W2VError) else f"A worker failed: {cause or error}"
                ) from error
        raise W2VError(
            f"Worker {index + 1} died {MAX_DEATHS + 1} times in a row. Check that its node has enough memory and "
            "has w2v installed. Then pass --resume, if there is a checkpoint."
        )

    def _replace(self, index: int, catch_up: list[Call], stop: Callable[[], bool]) -> None:
        self._ray.kill(self._workers[index])
        self._workers[index] = self._actor.remote(index, self._threads)
        for call, results in self._history:
            if self._wait(self._send(index, call), stop) != results[index]:
                raise W2VError("The corpus has changed since training began. Restore it, and pass --resume.")
        for call in catch_up:
            self._wait(self._send(index, call), stop)

    def _send(self, index: int, call: Call) -> Any:
        return getattr(self._workers[index], call[0]).remote(*call[1][index])

    def _wait(self, pending: Any, stop: Callable[[], bool]) -> Any:
        while not self._ray.wait([pending], timeout=0.1)[0]:
            if stop():
                raise Abandoned
        return self._ray.get(pending)
