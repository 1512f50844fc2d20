import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import w2v
from w2v.native.compiling import kernel


def test_a_second_process_compiles_nothing(sample):
    code = (
        "import sys, w2v; from numba.core import event\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    w2v.train(sys.argv[1], epochs=1, dim=int(sys.argv[2]), phrases=True, subwords=True)\n"
        "print(len(compiled.buffer))"
    )
    runs = [
        subprocess.run([sys.executable, "-c", code, sample, dim], capture_output=True, text=True)
        for dim in ("8", "300")
    ]
    assert runs[1].stdout == "0\n", runs[1].stderr


def test_a_plain_run_needs_no_numba(sample):
    code = "import sys, w2v; w2v.train(sys.argv[1], epochs=1); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code, sample]).returncode == 0


def test_a_kernel_works_with_no_folder_to_cache_it_in(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])

    def double(x):
        return 2 * x

    assert kernel(double)(21) == 42


@pytest.fixture
def package(tmp_path, write):
    """A copy of w2v with three more modules, of which the first has a kernel. Returns what a new process computes."""
    shutil.copytree(Path(w2v.__file__).parent, tmp_path / "w2v", ignore=shutil.ignore_patterns("__pycache__"))
    head = "from w2v.native.compiling import helper, kernel\n"
    write("w2v/far.py", "FACTOR = 2\n")
    write("w2v/near.py", f"{head}from w2v.far import FACTOR\n@kernel\ndef scaled(x):\n    return FACTOR * x\n")
    write("w2v/top.py", f"{head}from w2v.near import scaled\n@kernel\ndef top(x):\n    return scaled(x) + 1\n")

    def run(before=""):
        command = [
            sys.executable,
            "-B",
            "-c",
            f"{before}\nfrom w2v.top import top; print(top(10), top.stats.cache_hits.total())",
        ]
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120
        ).stdout.split()

    return run


def test_a_kernel_that_calls_a_kernel_follows_an_edit_however_far_away(package, write):
    assert package() == ["21", "0"]
    write("w2v/far.py", "FACTOR = 3\n")
    assert package() == ["31", "0"]


def test_damaged_machine_code_is_compiled_again(package, tmp_path):
    package()
    for path in tmp_path.rglob("*.nbc"):
        data = path.read_bytes()
        start = data.index(b"\x7fELF") + 64 if b"\x7fELF" in data else 512
        path.write_bytes(data[:start] + bytes(256) + data[start + 256 :])
    assert [package(), package()] == [["21", "0"], ["21", "1"]]


def test_the_cache_still_works_if_numbas_shortcut_goes(package):
    package()
    without = (
        "from numba.core.caching import Cache; Cache.load_overload = Cache._load_overload; del Cache._load_overload"
    )
    assert package(without) == ["21", "1"]
