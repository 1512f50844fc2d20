"""Ray's part, played by threads of one process, so that more workers can be tried than Ray has memory for."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

from w2v.training.ray import exchange, worker
from w2v.training.ray.cluster import WorkerPool
from w2v.training.ray.driver import RayDriver
from w2v.training.ray.worker import Worker

RAY = SimpleNamespace(
    put=lambda value: value, get=lambda calls: [call.result() for call in calls], wait=lambda *_, **__: ([], [])
)


class Pool(WorkerPool):
    """The real workers, with their own plan, exchange and merging."""

    def __init__(self, size):
        self.ray, self.size, self._history, self._threads = RAY, size, [], ThreadPoolExecutor(size)
        self.workers = [Worker(index, 1) for index in range(size)]

    def send(self, index, method, *arguments):
        work = getattr(self.workers[index], method)
        if method in ("train", "settle"):
            return self._threads.submit(work, *arguments)
        (done := Future()).set_result(work(*arguments))
        return done

    def gather(self, pending, what):
        return [call.result() for call in pending.values()]


@contextmanager
def simulated():
    """Inside the block, the ray engine uses those threads."""

    def start_pool(driver):
        driver.threads = 1
        return Pool(driver._wanted[0])

    def send(peer, *heading, share):
        """Nothing is copied: a sender does not touch its changes again until all of them have been merged."""
        return [peer._inbox.put(*heading, share)]

    with (
        mock.patch.object(RayDriver, "_start_pool", start_pool),
        mock.patch.object(exchange, "send", send),
        mock.patch.object(worker, "require", lambda *_: RAY),
    ):
        yield
