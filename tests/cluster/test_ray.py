"""On a real local Ray, which each test starts."""

import importlib.util
import ipaddress
import os
import signal
import subprocess
import sys
from contextlib import suppress

import numpy as np
import psutil
import pytest

import w2v
from w2v.cluster.changes import Changes, apply, changes_since
from w2v.cluster.driver import round_edges
from w2v.cluster.merging import merged
from w2v.cluster.worker import Worker

needs_ray = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the ray extra")
OPTIONS = ["--engine", "ray", "--workers", "2", "--threads", "1", "--dim", "32", "--epochs", "25", "--phrases"]


@pytest.fixture(scope="module")
def corpus(sample, tmp_path_factory):
    """One large file that the workers split, and small ones that they deal out."""
    folder, lines = tmp_path_factory.mktemp("corpus"), sample.read_text().splitlines(keepends=True)
    (folder / "large.txt").write_text("".join(lines) * 3)
    for n in range(5):
        (folder / f"small{n}.txt").write_text("".join(lines[n::5]) + "New York\n" * 20)
    return folder


def start(corpus, folder, *flags):
    """Returns once training is under way."""
    command = [sys.executable, "-m", "w2v", "train", corpus, *OPTIONS, *flags]
    run = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
    seen = []
    for line in run.stderr:
        seen.append(line)
        if line.startswith("epoch") and sum(line.startswith("epoch") for line in seen) == 2:
            return run, psutil.Process(run.pid).children(recursive=True)
    pytest.fail("".join(seen))


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    """The model of a whole run, and what its processes and their sockets were."""
    folder = tmp_path_factory.mktemp("undisturbed")
    run, children = start(corpus, folder)
    run.send_signal(signal.SIGSTOP)
    sockets, commands = [], []
    for process in [psutil.Process(run.pid), *children]:
        with suppress(psutil.NoSuchProcess):
            sockets += process.net_connections("inet")
            commands.append(" ".join(process.cmdline()))
    run.send_signal(signal.SIGCONT)
    err = run.communicate()[1]
    assert run.returncode == 0, err
    return folder / "model.w2v", sockets, commands


@needs_ray
def test_the_workers_read_everything_once_and_learn(undisturbed, corpus, solves_analogies):
    vectors, alone = w2v.load(undisturbed[0]), w2v.train(corpus, phrases=True, epochs=1, dim=1)
    assert dict(zip(vectors.words, vectors.counts, strict=True)) == dict(zip(alone.words, alone.counts, strict=True))
    assert solves_analogies(vectors) and vectors.resolve("New York") == ["new_york"]


@needs_ray
def test_a_local_ray_keeps_to_loopback(undisturbed):
    _, sockets, commands = undisturbed
    assert sum(socket.status == psutil.CONN_LISTEN for socket in sockets) >= 4
    hosts = {end.ip.removeprefix("::ffff:") for socket in sockets for end in (socket.laddr, socket.raddr) if end}
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts), hosts
    assert not any("dashboard.py" in command for command in commands)  # the process that reports usage


@needs_ray
def test_a_killed_worker_and_then_a_killed_driver_change_nothing(undisturbed, corpus, tmp_path):
    run, children = start(corpus, tmp_path, "--checkpoint-every", "0")
    next(
        child for child in children if child.is_running() and "".join(child.cmdline()).startswith("ray::Worker")
    ).kill()
    assert any("Replacing" in line for line in run.stderr)
    assert sum(next(run.stderr).startswith("epoch") for _ in range(3)) == 3
    children = psutil.Process(run.pid).children(recursive=True)
    run.kill()
    run.wait()
    assert not (tmp_path / "model.w2v").exists()
    run, _ = start(corpus, tmp_path, "--resume")
    run.communicate()
    assert (tmp_path / "model.w2v").read_bytes() == undisturbed[0].read_bytes()
    for child in psutil.wait_procs(children, timeout=1)[1]:  # only Ray's agents are slow to notice
        with suppress(psutil.NoSuchProcess):
            assert child.status() == psutil.STATUS_ZOMBIE or "Agent" in "".join(child.cmdline())
            child.kill()


def test_what_workers_cannot_see_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for source in ("-", tmp_path / "pipe", [["a", "b"]]):
        with pytest.raises(w2v.W2VError, match="cannot see"):
            w2v.train(source, engine="ray")
    with pytest.raises(w2v.W2VError, match="storage that all nodes share"):
        Worker(0, 1).check_files({str(tmp_path / "elsewhere.txt"): 5})


def test_only_the_rows_that_changed_are_sent():
    base = np.ones((5, 3), np.float32)
    w = np.pad(base, ((0, 2), (0, 5)))
    w[[1, 4], 2] += 2
    changes = changes_since(w, base, np.empty_like(base))
    assert changes.rows.tolist() == [1, 4]
    apply(changes, base)
    assert np.array_equal(base, w[:5, :3])


def test_the_merge_sums_independent_changes_and_averages_alike_or_stiff_ones():
    first = Changes(np.array([0, 1, 7]), np.float32([[1, 0, 0], [2, 0, 0], [1, 0, 4]]))
    second = Changes(np.array([0, 1, 5, 7]), np.float32([[0, 3, 0], [4, 0, 0], [5, 6, 0], [0, 1, 2]]))
    total = merged([first, second], np.float32([[0, 0, 1]]))
    assert total.rows.tolist() == [0, 1, 5, 7]
    assert np.allclose(total.values, [[1, 3, 0], [3, 0, 0], [5, 6, 0], [1, 1, 3]])
    assert np.allclose(merged([first] * 5, np.float32([[0, 0, 1]])).values, first.values)


def test_rounds_grow_longer_and_end_with_each_epoch():
    edges = round_edges(88, 5, 576)
    assert set(range(0, 5 * 576 + 1, 576)) <= set(edges) and abs(len(edges) - 88) < 4
    assert 4 * np.diff(edges)[0] < np.diff(edges)[-1]
