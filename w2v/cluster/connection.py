"""Join a Ray cluster, or start a private one on this machine."""

import logging
import os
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
from unittest import mock

from w2v.errors import W2VError
from w2v.files.locks import workspace
from w2v.importing import require

_QUIET = {"logging_level": logging.ERROR, "log_to_driver": False}
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # else Ray swaps 127.0.0.1 for the network address
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # else any other busy program starves the workers
}


@contextmanager
def connected(address: str | None, cpus: int) -> Iterator[Any]:
    """Ray, ready for use. If the program has already connected, and gives no address, its cluster is used."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        if address not in (None, "auto"):
            raise W2VError("This program is already connected to Ray. Leave out the address, or call ray.shutdown().")
        yield sys.modules["ray"]
        return
    with ExitStack() as stack:
        if address in (None, "local"):
            stack.enter_context(mock.patch.dict(os.environ, _PRIVATE))
            folder = str(stack.enter_context(workspace(_short_temp())))
        ray = require("ray", "ray")
        stack.callback(ray.shutdown)
        silent = mock.patch("ray._private.worker.listen_error_messages")  # it would print on standard output
        with silent, _own_sigterm(), warnings.catch_warnings(action="ignore"):
            _start(ray, cpus, folder) if address in (None, "local") else _join(ray, str(address))
        yield ray


def _start(ray: Any, cpus: int, folder: str) -> None:
    with (
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # in case Ray was imported earlier
        # Even with the dashboard and usage reports off, this process would ask cloud metadata hosts where it runs.
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        # Without address="local", Ray joins any cluster that it finds. Looking for a TPU asks a metadata host too.
        no_accelerators = {"num_gpus": 0, "resources": {"TPU": 0}}
        ray.init("local", num_cpus=cpus, include_dashboard=False, _temp_dir=folder, **no_accelerators, **_QUIET)


def _join(ray: Any, address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if port.isdigit():  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        ray.init(address, **_QUIET)
    except (OSError, ValueError, RuntimeError, OverflowError) as error:
        raise W2VError(
            f"Cannot reach a Ray cluster at {address} ({error}). Start one with `ray start --head`, "
            "or leave out --address to train on this machine."
        ) from error


def _short_temp() -> Path:
    """Ray keeps sockets in its folder, and a socket's path must fit in 107 bytes."""
    return Path(tempfile.gettempdir() if len(tempfile.gettempdir()) <= 8 or os.name != "posix" else "/tmp")


@contextmanager
def _own_sigterm() -> Iterator[None]:
    """Ray takes over SIGTERM when it starts."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
