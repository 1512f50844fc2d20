"""This module joins a Ray cluster or starts a private one, and then places, calls and replaces the workers on it."""

import importlib
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import time
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from w2v.errors import W2VError, inform
from w2v.support.importing import how_to_install, require
from w2v.support.locks import workspace
from w2v.training.ray.exchange import ExchangeBroken
from w2v.training.ray.worker import Worker

_NO_LOGS = {"logging_level": logging.ERROR, "log_to_driver": False}
_PRIVATE_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # else Ray swaps 127.0.0.1 for the network address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # else any other busy program starves the workers
}
_TOKEN = secrets.token_hex(32)  # Ray reads one only once in a process


def is_private(address: str | None) -> bool:
    """Return whether w2v will start a Ray of its own on this machine."""
    return address in (None, "local") and not _is_connected()


@contextmanager
def connected(address: str | None, cpus: int) -> Iterator[Any]:
    """Yield the `ray` module, connected. If the program is connected already and gives no address, use its cluster."""
    if _is_connected():
        if address not in (None, "auto"):
            raise W2VError("This program is already connected to Ray. Leave out the address, or call ray.shutdown().")
        yield sys.modules["ray"]
        return
    with ExitStack() as stack:
        if private := is_private(address):
            stack.enter_context(_environment(_PRIVATE_ENVIRONMENT | _token_variable()))
            folder = str(stack.enter_context(workspace(_short_temp())))
        ray = require("ray", "ray")
        stack.callback(ray.shutdown)
        with (
            # Ray would print errors on standard output, and under `uv run` it would upload the current folder.
            _patched(ray._private.worker, "listen_error_messages", _nothing),
            _patched(ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
            _own_signals(),
            warnings.catch_warnings(action="ignore"),
        ):
            if private:
                _start(ray, cpus, folder)
            else:
                _join(ray, str(address))
        yield ray


def _is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def _token_variable() -> dict[str, str]:
    """Return the variable that gives Ray a token, unless the user has a file of one. Otherwise Ray would write one."""
    if "RAY_AUTH_TOKEN_PATH" in os.environ or os.path.exists(os.path.expanduser("~/.ray/auth_token")):  # noqa: PTH110, PTH111
        return {}
    return {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN)}


def _start(ray: Any, cpus: int, folder: str) -> None:
    """Start a private Ray that listens on loopback only, and contacts no other host."""
    with (
        _patched(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),  # in case Ray was imported earlier
        # Even with the dashboard and usage reports off, this process would ask cloud metadata hosts where it runs.
        _patched(importlib.import_module("ray._private.node").Node, "start_api_server", _nothing),
    ):
        # Without address="local", Ray joins any cluster that it finds. Looking for a TPU asks a metadata host too.
        no_accelerators = {"num_gpus": 0, "resources": {"TPU": 0}}
        try:
            ray.init("local", num_cpus=cpus, include_dashboard=False, _temp_dir=folder, **no_accelerators, **_NO_LOGS)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise W2VError(
                f"Ray could not start on this machine ({error}). Leave out `engine=` to use threads."
            ) from error


def _join(ray: Any, address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdigit():  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, **_NO_LOGS)
    except ray.exceptions.AuthenticationError as error:
        raise W2VError(
            f"The Ray cluster at {address} wants its token. Copy ~/.ray/auth_token from its head to this machine."
        ) from error
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise W2VError(
            f"Cannot reach a Ray cluster at {address} ({error}). Start one as docs/ray.md says, "
            "or leave out `address=` to train on this machine."
        ) from error


@contextmanager
def _patched(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Replace one of Ray's private names inside the block, where Ray has no setting.

    Raise if Ray has dropped the name: no run is better than one that is open to the network.
    """
    if not hasattr(owner, name):
        raise W2VError(f"This version of Ray is not supported: it lacks {name}. {how_to_install('ray')}")
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def _nothing(*args: Any, **options: Any) -> None:
    return None


@contextmanager
def _environment(values: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            os.environ.pop(name, None)
        os.environ.update(before)


def _short_temp() -> Path:
    """Return a temporary folder with a short path. Ray keeps sockets there, whose paths must fit in 107 bytes."""
    return Path(tempfile.gettempdir() if len(tempfile.gettempdir()) <= 8 or os.name != "posix" else "/tmp")


@contextmanager
def _own_signals() -> Iterator[None]:
    """Restore the SIGTERM handler, which Ray takes over. Make Ray's processes, which hold weights, ignore SIGHUP."""
    numbers = [signal.SIGTERM, signal.SIGHUP] if threading.current_thread() is threading.main_thread() else []
    handlers = {number: old for number in numbers if (old := signal.getsignal(number)) is not None}
    if signal.SIGHUP in handlers:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


# The workers

MAX_LOSSES = 3  # in a row, with no work done in between
START_TIMEOUT = 60  # seconds that a worker may take to start
NOTICE_AFTER = 20  # seconds of waiting, after which the user is told
Arguments = Sequence[tuple[Any, ...]]  # for each worker


class WorkerLost(Exception):
    """A worker, or its node, is gone."""


class WorkerPool:
    """A pool places the workers on nodes, calls them, and replaces those that are lost."""

    def __init__(self, ray: Any, size: int, threads: int, cpus: float) -> None:
        self.ray, self._threads, self.size = ray, threads, size
        calls = size + 3  # at once: each peer's waits for the merge, beside the driver's
        self._actor = ray.remote(max_concurrency=calls, enable_task_events=False)(Worker)
        self._nodes: dict[int, str] = {}
        self._history: list[tuple[str, Arguments, list[Any]]] = []
        self.workers = [self._place(index, cpus) for index in range(size)]

    def same(self, *arguments: Any) -> Arguments:
        """Return the same arguments for every worker. They are sent to each node only once."""
        return [tuple(map(self.ray.put, arguments))] * self.size

    def await_start(self, indices: Sequence[int]) -> None:
        self.gather({index: self.workers[index].ping.remote() for index in indices}, "to start", START_TIMEOUT)

    def set_up(self, method: str, arguments: Arguments, *, repeatable: bool = True) -> list[Any]:
        """Call a method that needs no other worker, on all of them, and return the results.

        A `repeatable` call is remembered, and is made again on any worker that replaces a lost one.
        """
        pending = {index: self.send(index, method, *arguments[index]) for index in range(self.size)}
        for _ in range(MAX_LOSSES):
            try:
                results = self.gather(pending, "to get ready")
                if repeatable:
                    self._history.append((method, arguments, results))
                return results
            except WorkerLost as lost:
                with suppress(WorkerLost):  # then the next try finds it missing again
                    for index in self.replace(self.missing(), str(lost)):
                        pending[index] = self.send(index, method, *arguments[index])
        raise W2VError(f"Workers were lost {MAX_LOSSES} times in a row. Check that their nodes have enough memory.")

    def call(self, method: str, *arguments: Any) -> list[Any]:
        return self.gather({index: self.send(index, method, *arguments) for index in range(self.size)}, f"to {method}")

    def send(self, index: int, method: str, *arguments: Any) -> Any:
        return getattr(self.workers[index], method).remote(*arguments)

    def gather(self, pending: dict[int, Any], what: str, timeout: float = float("inf")) -> list[Any]:
        """Wait for each worker's result. The first failure ends the wait: the others may be waiting for that worker."""
        began = said = time.monotonic()
        waiting, results = {call: index for index, call in pending.items()}, {}
        while waiting:
            for ready in self.ray.wait(list(waiting), timeout=0.5)[0]:
                results[waiting.pop(ready)] = self._result(ready)
            now = time.monotonic()
            numbers = ", ".join(str(index + 1) for index in waiting.values())
            names = f"worker {numbers}" if len(waiting) == 1 else f"workers {numbers}"
            if waiting and now > began + timeout:
                raise W2VError(
                    f"{names.capitalize()} did not start within {timeout} s: other jobs may hold the cluster's CPUs. "
                    "See `ray status`, or lower `workers=` or `threads=`."
                )
            if waiting and now > said + NOTICE_AFTER:
                inform(f"Still waiting for {names} {what}, after {now - began:.0f} s.")
                said = now
        return [results[index] for index in pending]

    def missing(self) -> list[int]:
        """Return the workers that do not answer."""
        asked, lost = [worker.ping.remote() for worker in self.workers], []
        for index, answer in enumerate(asked):
            try:
                self.gather({index: answer}, "to answer")
            except WorkerLost:
                lost.append(index)
        return lost

    def replace(self, lost: list[int], reason: str) -> list[int]:
        """Start new workers, and repeat the calls of `set_up`. They reserve no CPU, so they fit on a full node."""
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
        except WorkerLost:
            for index in lost:  # none must be left half ready
                self.ray.kill(self.workers[index])
            raise
        return lost

    def close(self) -> None:
        for worker in self.workers:
            self.ray.kill(worker)

    def _place(self, index: int, cpus: float) -> Any:
        """Start a worker on the living node that has most CPUs for each of its workers."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self._nodes.pop(index, None)
        nodes, taken = cpus_of_nodes(self.ray), Counter(self._nodes.values())
        node = self._nodes[index] = max(nodes, key=lambda node: nodes[node] / (taken[node] + 1))
        strategy = NodeAffinitySchedulingStrategy(node, soft=True)
        return self._actor.options(num_cpus=cpus, scheduling_strategy=strategy).remote(index, self._threads)

    def _result(self, ready: Any) -> Any:
        """Return a call's result. Raise `WorkerLost` if a worker died, and `W2VError` if the call itself failed."""
        errors = self.ray.exceptions
        try:
            return self.ray.get(ready)
        except errors.RayError as error:
            cause = getattr(error, "cause", None)
            if isinstance(error, errors.RayTaskError) and not isinstance(cause, ExchangeBroken | errors.RayError):
                raise W2VError(str(cause) if isinstance(cause, W2VError) else f"A worker failed: {cause!r}") from error
            is_memory = isinstance(error, errors.OutOfMemoryError)
            raise WorkerLost("its node ran out of memory" if is_memory else "it died, or its node did") from error


def cpus_of_nodes(ray: Any) -> dict[str, int]:
    nodes = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]}
    if not any(nodes.values()):
        raise W2VError("The Ray cluster has no node with a CPU. Add one with `ray start`, as docs/ray.md says.")
    return {node: cpus for node, cpus in nodes.items() if cpus}
