import subprocess
import sys

from w2v.native.compiling import kernel


def test_a_second_process_compiles_nothing(sample):
    code = (
        "import sys, w2v; from numba.core import event\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    w2v.train(sys.argv[1], epochs=1, dim=int(sys.argv[2]))\n"
        "print(len(compiled.buffer))"
    )
    runs = [
        subprocess.run([sys.executable, "-c", code, sample, dim], capture_output=True, text=True)
        for dim in ("8", "300")
    ]
    assert runs[1].stdout == "0\n", runs[1].stderr


def test_a_kernel_works_with_no_folder_to_cache_it_in(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])

    def double(x):
        return 2 * x

    assert kernel(double)(21) == 42
