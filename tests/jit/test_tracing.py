import operator
import subprocess
import sys

import numpy as np
import pytest

from w2v.jit import simd
from w2v.jit.tracing import traced

SIGNS = "add sub mul and_ or_ xor lt le gt ge eq ne"


@pytest.mark.parametrize("name", SIGNS.split())
def test_operators_mean_what_they_do_in_python(name):
    @traced
    def apply(code, xs, ys, out):
        with code.loop(0, xs.rows) as n:
            out[n, 0], out[n, 1] = sign(xs[n], ys[n]), sign(xs[n], 3)

    sign, out = getattr(operator, name), np.zeros((4, 2), np.int64)
    xs, ys = np.array([-7, 3, 200, 2**31 - 1], np.int32), np.array([255, 3, 200, 0], np.uint8)
    apply(xs, ys, out)
    assert out.tolist() == [[sign(x, y), sign(x, 3)] for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]


def test_it_is_written_once_for_each_flag_and_width_and_not_for_each_number():
    written = []

    @traced
    def last(code, matrix, row, negated):
        written.append((matrix.columns, negated))
        return matrix[row, matrix.columns - 1] * (-1 if negated else 1)

    wide, narrow = np.arange(12).reshape(3, 4), np.arange(12).reshape(6, 2)
    calls = [(wide, 0, False), (wide[:2], np.int32(1), False), (wide, 1, True), (narrow, 1, True)]
    assert [last(*own) for own in calls] == [3, 7, -7, -3]
    assert written == [(4, False), (4, True), (2, True)]
    with pytest.raises(TypeError, match="C order"):
        last(wide[:, :2], 0, True)


def test_a_python_if_on_a_value_of_run_time_is_refused():
    with pytest.raises(TypeError, match="run time"):
        traced(lambda code, x: x if x > 0 else None)(1)


@pytest.mark.parametrize("kind", [np.float64, np.float16, np.complex64, object])
def test_an_array_that_would_be_misread_is_refused(kind):
    with pytest.raises(TypeError, match="integers or float32"):
        traced(lambda code, x: x[0])(np.ones(1, kind))


def test_break_leaves_only_the_innermost_loop_and_several_results_come_back():
    @traced
    def triangle(code, size):
        rows, cells = code.variable(0), code.variable(0)
        with code.forever():
            code.break_if(rows == size)
            with code.loop(0, 1000) as column:
                with code.when(column > 0):
                    code.break_if(column > rows)
                cells.add(1)
            rows.add(1)
        return rows, cells

    assert [triangle(size) for size in (0, 1, 4)] == [(0, 0), (1, 1), (4, 10)]


def test_exp_is_near_and_bounded():
    x = simd.aligned(100, simd.LANES)
    x.flat = np.append(np.linspace(-40, 40, x.size - 1), np.nan)
    exact = np.exp(np.nan_to_num(x, nan=simd.MAX_SCORE).clip(-simd.MAX_SCORE, simd.MAX_SCORE))

    @traced
    def run(code, x):
        with code.loop(0, x.rows) as n:
            simd.Row(x, n)[0].set(simd.exp(code, simd.Row(x, n)[0]))

    run(x)
    np.testing.assert_allclose(x, exact, rtol=1e-5)


FORKING = """
import os, signal, sys, threading, time, warnings, w2v
from w2v.jit import tracing

warnings.simplefilter("ignore")
train, compiling, real = w2v.train, threading.Event(), tracing._compile
tracing._compile = lambda code: (compiling.set(), time.sleep(0.05), real(code))[2]
work = lambda: train([list("abcd")] * 50, dim=4, epochs=1, threads=1, sample=0)
threading.Thread(target=work).start()
compiling.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(len(work()))
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.slow
@pytest.mark.posix
def test_a_child_that_is_forked_during_compilation_can_train():
    assert subprocess.run([sys.executable, "-c", FORKING]).returncode == 4


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs POSIX limits")
@pytest.mark.parametrize("kilobytes", [340_000, 400_000, 440_000, 500_000])
def test_a_limit_on_the_address_space_is_named(sample, tmp_path, kilobytes):
    command = ["sh", "-c", f'ulimit -v {kilobytes}; exec "$@"', "-", sys.executable, "-m", "w2v", "train", sample]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 or (result.returncode == 1 and "emory" in result.stderr), result.stderr
    assert "Traceback" not in result.stderr and (result.returncode == 0 or kilobytes < 500_000)
