"""On a real local Ray, which each test starts."""

import importlib.util
import ipaddress
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import safetensors.numpy

import w2v
from w2v.training.ray.cluster import WorkerLost, WorkerPool, _patched
from w2v.training.ray.worker import Worker

pytestmark = pytest.mark.slow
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


def start(corpus, folder, *flags, env=None):
    """Returns once training is under way."""
    command = [sys.executable, "-m", "w2v", "train", corpus, *OPTIONS, *flags]
    run = subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.PIPE, text=True)
    await_line(run, "^epoch")
    await_line(run, "^epoch")
    return run, psutil.Process(run.pid).children(recursive=True)


def await_line(run, pattern):
    seen = []
    for line in run.stderr:
        seen.append(line)
        if re.search(pattern, line):
            return
    pytest.fail("".join(seen))


@contextmanager
def offline(home):
    """An environment with this home, in which any web request goes to a socket of ours, which is yielded too."""
    with socket.create_server(("127.0.0.1", 0), backlog=99) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        usual = {name: own for name, own in os.environ.items() if not re.match("(?i)RAY_|.*_proxy", name)}
        yield usual | {"HOME": str(home), "http_proxy": url, "https_proxy": url, "no_grpc_proxy": "127.0.0.0/8"}, proxy


@pytest.fixture(scope="module")
def undisturbed(corpus, tmp_path_factory):
    """The model of a whole run, and what its processes and their sockets were."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with offline(os.devnull) as (env, proxy):  # a home that cannot be written to
        run, children = start(corpus, folder, env=env)
        run.send_signal(signal.SIGSTOP)
        sockets, commands = [], []
        for process in [psutil.Process(run.pid), *children]:
            with suppress(psutil.NoSuchProcess):
                sockets += process.net_connections("inet")
                commands.append(" ".join(process.cmdline()))
        run.send_signal(signal.SIGCONT)
        err = run.communicate()[1]
        assert run.returncode == 0 and "times the float32 weights" in err, err
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    return folder / "model.w2v", sockets, commands


@needs_ray
def test_the_workers_read_everything_once_and_learn(undisturbed, corpus, solves_analogies):
    vectors, alone = w2v.load(undisturbed[0]), w2v.train(corpus, phrases=True, epochs=1, dim=1)
    assert dict(zip(vectors.words, vectors.counts, strict=True)) == dict(zip(alone.words, alone.counts, strict=True))
    assert solves_analogies(vectors) and vectors.resolve("New York") == ["new_york"]


@needs_ray
def test_the_workers_weights_decay(undisturbed, corpus):
    """More than on one machine, since changes that are alike are averaged, and so push back less."""
    models = w2v.load(undisturbed[0]), w2v.train(corpus, dim=32, epochs=25, phrases=True)
    together, alone = (np.linalg.norm(vectors._model.tying.weights(vectors.matrix)) for vectors in models)
    assert 0.7 * alone < together < alone


@needs_ray
def test_a_local_ray_keeps_to_loopback(undisturbed):
    _, sockets, commands = undisturbed
    assert sum(own.status == psutil.CONN_LISTEN for own in sockets) >= 4
    hosts = {end.ip.removeprefix("::ffff:") for own in sockets for end in (own.laddr, own.raddr) if end}
    assert all(ipaddress.ip_address(host).is_loopback for host in hosts), hosts
    assert not any("dashboard.py" in command for command in commands)  # the process that reports usage


@pytest.fixture
def cluster(tmp_path):
    """Three nodes on loopback, started by the manual's commands in a fresh home: its address, and environment."""
    token, head, other = re.findall(r"(?m)^ray .*", (Path(__file__).parents[3] / "docs/ray.md").read_text("utf-8"))
    with socket.create_server(("127.0.0.2", 0)) as free:
        port = str(free.getsockname()[1])
    temp = tempfile.mkdtemp(dir="/tmp")
    with offline(tmp_path) as (env, _):
        env |= {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{env['PATH']}", "W2V_TEST_CLUSTER": temp}
        try:
            subprocess.run(token.split(), env=env, check=True, capture_output=True)
            for number, command in enumerate([f"{head} --temp-dir {temp}", other, other], 2):
                command = command.replace("head:", "127.0.0.2:").replace("6379", port)
                small = f"--node-ip-address 127.0.0.{number} --num-cpus 1 --object-store-memory 100000000"
                subprocess.run(
                    f"{command} {small}".split(),
                    env=env | {"W2V_TEST_NODE": str(number)},
                    check=True,
                    stdout=subprocess.DEVNULL,
                )
            yield f"127.0.0.2:{port}", env
        finally:
            kill(lambda own: own.get("W2V_TEST_CLUSTER") == temp or temp in own["command"])
            shutil.rmtree(temp, ignore_errors=True)


def kill(is_wanted):
    """Kill processes that this test has started, which are known by their environment and command."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if is_wanted(process.environ() | {"command": " ".join(process.cmdline())}):
                process.kill()


@needs_ray
@pytest.mark.skipif(sys.platform != "linux", reason="needs several loopback addresses")
def test_a_run_outlives_a_node_and_then_stops_with_a_checkpoint_that_resumes(
    cluster, corpus, tmp_path, solves_analogies
):
    (address, env), folder = cluster, shutil.copytree(corpus, tmp_path / "corpus")  # which gets the checkpoint too
    flags = ["--address", address, "--workers", "3", "--epochs", "400"]  # some seconds, on a fast machine too

    def stop_node(number):
        kill(lambda own: (own.get("W2V_TEST_CLUSTER"), own.get("W2V_TEST_NODE")) == (env["W2V_TEST_CLUSTER"], number))

    run, _ = start(folder, folder, *flags, env=env)
    stop_node("4")
    await_line(run, "was lost.*Replacing")
    await_line(run, "^epoch")
    run.send_signal(signal.SIGSTOP)
    (folder / "large.txt").rename(tmp_path / "away")
    stop_node("3")
    run.send_signal(signal.SIGCONT)
    err = run.communicate(timeout=200)[1]
    assert run.returncode == 1 and re.search(r"not replaced.*cannot see.*large.txt.*Saved model.w2v.checkpoint", err), (
        err
    )

    (tmp_path / "away").rename(folder / "large.txt")
    command = [sys.executable, "-m", "w2v", "train", folder, *OPTIONS, *flags, "--resume"]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0 and "on 1 node" in done.stderr and "Resuming" in done.stderr, done.stderr
    vectors = w2v.load(folder / "model.w2v")
    assert solves_analogies(vectors) and len(vectors.info()["losses"]) == 400


@needs_ray
def test_a_checkpoint_of_the_released_engine_resumes(cli, write):
    write("a.txt", "a b c d\ne f g h\n" * 3000)
    checkpoint = write("m.checkpoint", Path(__file__).with_name("version1.checkpoint").read_bytes())
    before = safetensors.numpy.load_file(checkpoint)["w_in"].copy()
    done = cli(*"train a.txt -o m --engine ray --workers 2 --threads 1 --dim 4 --epochs 20 --lr 0.005 --resume".split())  # noqa: SIM905
    assert done.returncode == 0 and "Resuming" in done.stderr, done.stderr
    after = safetensors.numpy.load_file(checkpoint.with_name("m"))["w_in"]
    assert 0 < np.linalg.norm(after - before) < 0.4 * np.linalg.norm(before)


def test_a_ray_that_lacks_a_private_name_is_refused():
    with pytest.raises(w2v.W2VError, match="not supported"), _patched(os, "start_api_server", None):
        pass


def test_what_workers_cannot_see_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for source in ("-", tmp_path / "pipe", [["a", "b"]]):
        with pytest.raises(w2v.W2VError, match="cannot see"):
            w2v.train(source, engine="ray")
    with pytest.raises(w2v.W2VError, match="storage that all nodes share"):
        Worker(0, 1).check_files({str(tmp_path / "elsewhere.txt"): 5})


OWN_RAY = """
import logging, sys, ray, w2v
from w2v.training.ray import cluster

with cluster.connected(None, 5):  # as if the program had called ray.init, on a node with more CPUs than cores
    logging.basicConfig(level=logging.INFO)
    w2v.train(sys.argv[1], engine="ray", workers=1, dim=4, epochs=1)
    assert ray.is_initialized()
    other_job = ray.remote(num_cpus=5)(type("Job", (), {"ping": lambda self: None})).remote()
    ray.get(other_job.ping.remote())
    cluster.START_TIMEOUT, cluster.NOTICE_AFTER = 3, 1
    try:
        w2v.train(sys.argv[1], engine="ray")
    except w2v.W2VError as error:
        print(error)
"""


@needs_ray
def test_a_programs_own_ray_sizes_the_workers_and_a_full_one_is_not_awaited(sample):
    done = subprocess.run([sys.executable, "-c", OWN_RAY, sample], capture_output=True, text=True, timeout=120)
    assert "with 5 threads each" in done.stderr and "Still waiting for workers 1, 2 to start" in done.stderr
    assert "did not start within 3 s" in done.stdout, done.stderr


@needs_ray
@pytest.mark.parametrize(("name", "reason"), [("OutOfMemoryError", "out of memory"), ("NodeDiedError", "its node did")])
def test_a_full_or_dead_node_counts_as_a_lost_worker(name, reason):
    import ray

    def get(_):
        raise getattr(ray.exceptions, name)("from Ray")

    pool = WorkerPool(SimpleNamespace(remote=ray.remote, get=get, exceptions=ray.exceptions), 0, 1, 1)
    with pytest.raises(WorkerLost, match=reason):
        pool._result(None)
