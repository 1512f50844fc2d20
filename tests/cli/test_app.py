import errno
import gzip
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import w2v
from w2v.cli import ask
from w2v.cli.app import COMMANDS


def test_the_version_is_shown_by_a_real_process(cli):
    assert cli("--version").stdout == f"w2v {w2v.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_has_help(run, command):
    assert f"\n  {command} " in run("--help").stdout
    assert run(command, "-h").stdout.startswith(f"Usage: w2v {command} ")


def test_help_keeps_the_brackets_of_an_extra(run):
    assert ".[parquet]" in run("convert", "--help").stdout


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (w2v.W2VError("bad \x1b[2J"), 1, "error: bad \\x1b[2J\n"),
        (PermissionError(13, "Permission denied", "x"), 1, "error: x: Permission denied.\n"),
        (MemoryError(), 1, "error: Out of memory.\n"),
        (KeyboardInterrupt(), 130, ""),
    ],
)
def test_a_failure_is_one_message_and_a_status(run, monkeypatch, error, status, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(ask, "open_model", fail)
    done = run("similar", "king")
    assert (done.returncode, done.stdout, done.stderr) == (status, "", message)


@pytest.mark.parametrize(
    "args", ["similar", "similar king --tpo 3", "similar king -n", "similar king -n 0", "simlar", "eval model.w2v"]
)
def test_bad_usage_has_status_2(run, royal, args):
    assert run(*args.split()).returncode == 2


def test_the_model_is_the_option_then_the_variable_then_the_default(run, tmp_path, monkeypatch):
    assert "There is no model.w2v here" in run("info").stderr
    for name in ("model.w2v", "variable.w2v", "option.w2v"):
        w2v.Vectors(["a"], [[1]]).save(tmp_path / name)
    assert "model.w2v" in run("info").stdout
    monkeypatch.setenv("W2V_MODEL", "variable.w2v")
    assert "variable.w2v" in run("info").stdout
    assert "option.w2v" in run("info", "-m", "option.w2v").stdout
    monkeypatch.setenv("W2V_MODEL", "gone.w2v")
    assert "named by W2V_MODEL" in run("info").stderr


def test_a_closed_pipe_ends_the_output_quietly(tmp_path):
    w2v.Vectors(range(20_000), np.random.default_rng(1).random((20_000, 2))).save(tmp_path / "m.w2v")
    command = [sys.executable, "-m", "w2v", "similar", "1", "-n", "20000", "-m", tmp_path / "m.w2v"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_output_is_utf8_whatever_the_locale(cli, royal):
    assert "東京" in cli("similar", "king", "-n", "99", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_a_missing_extra_is_named_with_its_install_command(run, royal, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.setitem(sys.modules, "sklearn.manifold", None)
    assert 'pip install ".[parquet]"' in run("convert", royal, "v.parquet").stderr
    assert 'pip install ".[plot]"' in run("map").stderr


@pytest.mark.parametrize("line", ["similar king >&-", "similar --batch - <&-", "shell <&-", "similar king >/dev/full"])
@pytest.mark.posix
def test_a_closed_or_full_stream_gets_one_message(royal, line):
    done = subprocess.run(["bash", "-c", f'"$0" -m w2v {line} -m "$1"', sys.executable, royal], capture_output=True)
    assert (done.returncode, done.stderr[:7], done.stderr.count(b"\n")) == (1, b"error: ", 1)


def test_on_windows_a_closed_pipe_has_another_number(run, monkeypatch):
    def fail(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(ask, "open_model", fail)
    assert run("similar", "king").returncode == (sys.platform != "win32")
    monkeypatch.setattr(sys, "platform", "win32")
    assert run("similar", "king").returncode == 0


def test_a_repeated_option_is_not_dropped_in_silence(run, royal):
    assert "--word takes one value" in run("compare", royal, royal, "--word", "king", "--word", "man").stderr
    assert "--top takes one value" in run("similar", "king", "-n", 1, "--top", 2).stderr
    assert run("similar", "king", "--minus", "man", "--minus", "woman", "--json", "--json").stderr == ""


@pytest.mark.parametrize(
    "line",
    [
        "embed long --lists",
        "eval long",
        "similar --batch long",
        "similar king --among long",
        "vocab long --format csv --field a",
        "vocab long --format jsonl --field a",
        "vocab long --phrase-list long",
    ],
)
def test_every_reader_of_whole_lines_has_the_same_limit(run, royal, write, memory_within, line):
    write("long", gzip.compress(b'\n\n["' if "json" in line else b"\n\n") + gzip.compress(b"ab " * 10**6) * 700)
    with memory_within(220e6):
        done = run(*line.split())
    assert done.returncode == 1
    assert re.search(
        "long, (line 3: the line|record 1: one JSON value) is longer than the limit of 100 MB", done.stderr
    )


def test_a_folder_is_no_model_and_windows_has_no_cluster(run, tmp_path, sample, monkeypatch):
    assert "is a folder" in run("similar", "king", "-m", tmp_path).stderr
    monkeypatch.setattr("w2v.training.reading.sys", SimpleNamespace(platform="win32"))
    assert "needs Linux or macOS" in run("train", sample, "--engine", "ray").stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_behind_standard_output_gets_the_cause_and_the_fix(run, royal):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([sys.executable, "-m", "w2v", "vocab"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and re.search("standard output: No space.*incomplete. Free some space", done.stderr)


def test_a_line_past_the_limit_names_its_file(run, royal, write, monkeypatch):
    monkeypatch.setattr("w2v.corpus.count.MAX_RUN_BYTES", 1 << 20)
    assert "long.txt has no space or line end" in run("embed", write("long.txt", "ab" * 2_000_000)).stderr
