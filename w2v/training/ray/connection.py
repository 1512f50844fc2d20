"""Join a Ray cluster, or start a private one on this machine."""

import importlib
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from w2v.errors import W2VError
from w2v.support.importing import how_to_install, require
from w2v.support.locks import workspace

_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # else Ray swaps 127.0.0.1 for the network address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # else any other busy program starves the workers
}


_TOKEN = secrets.token_hex(32)  # Ray reads one only once in a process


def is_private(address: str | None) -> bool:
    return address in (None, "local") and not _is_connected()


@contextmanager
def connected(address: str | None, cpus: int) -> Iterator[Any]:
    """Ray, ready for use. If the program has already connected, and gives no address, its cluster is used."""
    if _is_connected():
        if address not in (None, "auto"):
            raise W2VError("This program is already connected to Ray. Leave out the address, or call ray.shutdown().")
        yield sys.modules["ray"]
        return
    with ExitStack() as stack:
        if private := is_private(address):
            has_token = "RAY_AUTH_TOKEN_PATH" in os.environ or os.path.exists(os.path.expanduser("~/.ray/auth_token"))  # noqa: PTH110, PTH111
            token = (
                {} if has_token else {"RAY_AUTH_TOKEN": os.environ.get("RAY_AUTH_TOKEN", _TOKEN)}
            )  # or Ray would write one
            stack.enter_context(_environment(_PRIVATE | token))
            folder = str(stack.enter_context(workspace(_short_temp())))
        ray = require("ray", "ray")
        stack.callback(ray.shutdown)
        with (
            _replaced(ray._private.worker, "listen_error_messages", _nothing),  # it would print on standard output
            _replaced(
                ray._private.ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False
            ),  # it would upload this folder
            _own_signals(),
            warnings.catch_warnings(action="ignore"),
        ):
            _start(ray, cpus, folder) if private else _join(ray, str(address))
        yield ray


def _is_connected() -> bool:
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def _start(ray: Any, cpus: int, folder: str) -> None:
    with (
        _replaced(ray._private.ray_constants, "ENABLE_RAY_CLUSTER", False),  # in case Ray was imported earlier
        # Even with the dashboard and usage reports off, this process would ask cloud metadata hosts where it runs.
        _replaced(importlib.import_module("ray._private.node").Node, "start_api_server", _nothing),
    ):
        # Without address="local", Ray joins any cluster that it finds. Looking for a TPU asks a metadata host too.
        no_accelerators = {"num_gpus": 0, "resources": {"TPU": 0}}
        try:
            ray.init("local", num_cpus=cpus, include_dashboard=False, _temp_dir=folder, **no_accelerators, **_QUIET)
        except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
            raise W2VError(
                f"Ray could not start on this machine ({error}). Leave out `engine=` to use threads."
            ) from error


def _join(ray: Any, address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdigit():  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, **_QUIET)
    except ray.exceptions.AuthenticationError as error:
        raise W2VError(
            f"The Ray cluster at {address} wants its token. Copy ~/.ray/auth_token from its head to this machine."
        ) from error
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise W2VError(
            f"Cannot reach a Ray cluster at {address} ({error}). Start one as docs/cluster.md says, "
            f"or leave out `address=` to train on this machine."
        ) from error


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Ray has no setting for these. If it has dropped the name, better no run than one that is open to the network."""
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
    """Ray keeps sockets in its folder, and a socket's path must fit in 107 bytes."""
    return Path(tempfile.gettempdir() if len(tempfile.gettempdir()) <= 8 or os.name != "posix" else "/tmp")


@contextmanager
def _own_signals() -> Iterator[None]:
    """Ray takes over SIGTERM when it starts. And its processes, which hold the weights, must outlive a hang-up."""
    numbers = [signal.SIGTERM, signal.SIGHUP] if threading.current_thread() is threading.main_thread() else []
    handlers = {number: old for number in numbers if (old := signal.getsignal(number)) is not None}
    if signal.SIGHUP in handlers:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
