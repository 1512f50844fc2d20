"""How long a cache line takes to cross between two cores. On a virtual machine, that changes from minute to minute."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from w2v.jit.code import Value
from w2v.jit.tracing import traced

ROUNDS = 50_000


@traced
def _bounce(code, cell, side, rounds):
    pointer = cell[0].pointer
    with code.loop(0, rounds) as n:
        with code.as_long_as(lambda: Value(code.b, code.b.load_atomic(pointer, "acquire", 8)) != 2 * n + side):
            pass
        code.b.store_atomic((2 * n + side + 1).ir, pointer, "release", 8)


def crossing_ns():
    """Between the first two cores that this process may use. It needs Linux."""
    cores, cell = sorted(os.sched_getaffinity(0)), np.zeros(16, np.int64)
    _bounce(cell, 0, 0)

    def play(side):
        os.sched_setaffinity(0, {cores[side]})
        start = time.perf_counter()
        _bounce(cell, side, ROUNDS)
        return time.perf_counter() - start

    with ThreadPoolExecutor(2) as pool:
        return min(pool.map(play, (0, 1))) / (2 * ROUNDS) * 1e9
