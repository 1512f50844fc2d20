"""Place the workers, call them all at once, and replace any that is lost."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from w2v.errors import W2VError, inform
from w2v.training.ray.exchange import Broken
from w2v.training.ray.worker import Worker

MAX_LOSSES = 3  # in a row, with no work done in between
PLACING = 60  # seconds that a worker may take to start
QUIET = 20  # seconds of waiting without a word
Arguments = Sequence[tuple[Any, ...]]  # for each worker


class Lost(Exception):
    """A worker, or its node, is gone."""


class WorkerPool:
    def __init__(self, ray: Any, size: int, threads: int, cpus: float) -> None:
        self.ray, self._threads, self.size = ray, threads, size
        calls = size + 3  # at once: each peer's waits for the merge, beside the driver's
        self._actor = ray.remote(max_concurrency=calls, enable_task_events=False)(Worker)
        self._nodes: dict[int, str] = {}
        self._history: list[tuple[str, Arguments, list[Any]]] = []
        self.workers = [self._place(index, cpus) for index in range(size)]

    def same(self, *arguments: Any) -> Arguments:
        """The same arguments for every worker, sent to each node only once."""
        return [tuple(map(self.ray.put, arguments))] * self.size

    def await_start(self, indices: Sequence[int]) -> None:
        self.gather({index: self.workers[index].ping.remote() for index in indices}, "to start", PLACING)

    def set_up(self, method: str, arguments: Arguments, *, repeatable: bool = True) -> list[Any]:
        """A call that needs no other worker, so a replacement can simply repeat it, and the ones before it."""
        pending = {index: self.send(index, method, *arguments[index]) for index in range(self.size)}
        for _ in range(MAX_LOSSES):
            try:
                results = self.gather(pending, "to get ready")
                if repeatable:
                    self._history.append((method, arguments, results))
                return results
            except Lost as lost:
                with suppress(Lost):  # then the next try finds it missing again
                    for index in self.replace(self.missing(), str(lost)):
                        pending[index] = self.send(index, method, *arguments[index])
        raise W2VError(f"Workers were lost {MAX_LOSSES} times in a row. Check that their nodes have enough memory.")

    def call(self, method: str, *arguments: Any) -> list[Any]:
        return self.gather({index: self.send(index, method, *arguments) for index in range(self.size)}, f"to {method}")

    def send(self, index: int, method: str, *arguments: Any) -> Any:
        return getattr(self.workers[index], method).remote(*arguments)

    def gather(self, pending: dict[int, Any], what: str, patience: float = float("inf")) -> list[Any]:
        """Each worker's result. The first failure ends the wait, since the others may be waiting for that worker."""
        began = said = time.monotonic()
        waiting, results = {call: index for index, call in pending.items()}, {}
        while waiting:
            for ready in self.ray.wait(list(waiting), timeout=0.5)[0]:
                results[waiting.pop(ready)] = self._result(ready)
            now, names = time.monotonic(), ", ".join(str(index + 1) for index in waiting.values())
            if waiting and now > began + patience:
                raise W2VError(
                    f"Worker(s) {names} did not start within {patience} s: other jobs may hold the cluster's CPUs. "
                    f"See `ray status`, or lower `workers=` or `threads=`."
                )
            if waiting and now > said + QUIET:
                inform(f"Still waiting for worker(s) {names} {what}, after {now - began:.0f} s.")
                said = now
        return [results[index] for index in pending]

    def missing(self) -> list[int]:
        """The workers that do not answer."""
        asked, lost = [worker.ping.remote() for worker in self.workers], []
        for index, answer in enumerate(asked):
            try:
                self.gather({index: answer}, "to answer")
            except Lost:
                lost.append(index)
        return lost

    def replace(self, lost: list[int], reason: str) -> list[int]:
        """A replacement reserves no CPU, so it finds room on a node that is full."""
        for index in lost:
            inform(f"Worker {index + 1} was lost ({reason}). Replacing it, which reads its part of the corpus again.")
            self.ray.kill(self.workers[index])
            self.workers[index] = self._place(index, 0)
        try:
            self.await_start(lost)
            for method, arguments, results in self._history:
                found = self.gather({at: self.send(at, method, *arguments[at]) for at in lost}, "to catch up")
                if method == "encode" and found != [results[index] for index in lost]:
                    raise W2VError("The corpus has changed since training began. Restore it.")
        except Lost:
            for index in lost:  # none must be left half ready
                self.ray.kill(self.workers[index])
            raise
        return lost

    def close(self) -> None:
        for worker in self.workers:
            self.ray.kill(worker)

    def _place(self, index: int, cpus: float) -> Any:
        """On the living node that has most CPUs for each of its workers."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self._nodes.pop(index, None)
        nodes, taken = cpus_of_nodes(self.ray), Counter(self._nodes.values())
        node = self._nodes[index] = max(nodes, key=lambda node: nodes[node] / (taken[node] + 1))
        strategy = NodeAffinitySchedulingStrategy(node, soft=True)
        return self._actor.options(num_cpus=cpus, scheduling_strategy=strategy).remote(index, self._threads)

    def _result(self, ready: Any) -> Any:
        errors = self.ray.exceptions
        try:
            return self.ray.get(ready)
        except errors.RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(error, errors.RayTaskError) and not isinstance(cause, Broken | errors.RayError):
                raise W2VError(str(cause) if isinstance(cause, W2VError) else f"A worker failed: {cause!r}") from error
            is_memory = isinstance(error, errors.OutOfMemoryError)
            raise Lost("its node ran out of memory" if is_memory else "it died, or its node did") from error


def cpus_of_nodes(ray: Any) -> dict[str, int]:
    nodes = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]}
    if not any(nodes.values()):
        raise W2VError("The Ray cluster has no node with a CPU. Add one with `ray start`, as docs/cluster.md says.")
    return {node: cpus for node, cpus in nodes.items() if cpus}
