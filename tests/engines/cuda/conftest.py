"""Each test of the GPU engine runs on a real device if there is one, and on an emulator of one."""

import ctypes
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from w2v.engines.cuda.engine import require_device
from w2v.errors import W2VError


class DeviceArray(np.ndarray):
    def get(self, out=None):
        if out is None:
            return np.array(self)
        out[...] = self
        return out

    def set(self, array):
        self[...] = array


class Device:
    """As in CuPy, each thread has a current device of its own, at first number 0."""

    current = threading.local()
    compute_capability = "90"

    def __init__(self, number=None):
        self.id = getattr(self.current, "id", 0) if number is None else number
        self.attributes = {"MultiProcessorCount": 132}  # as an H100

    def __enter__(self):
        self.before, self.current.id = Device().id, self.id

    def __exit__(self, *_):
        self.current.id = self.before


@cache
def build(source, name, options):
    source = re.sub(r"__shared__ int (\w+)(.*);", r"auto &\1 = shared_of_block<int\2>();", source)
    text = (Path(__file__).parent / "emulator.h").read_text() + source
    text += f'extern "C" void run(int blocks, int threads, void **args) {{ launch({name}, blocks, threads, args); }}'
    with tempfile.TemporaryDirectory() as folder:
        command = ["g++", "-std=c++17", "-O2", "-shared", "-fPIC", *options, "-xc++", "-", "-o", f"{folder}/kernel.so"]
        subprocess.run(command, input=text.encode(), check=True)
        return ctypes.CDLL(f"{folder}/kernel.so").run


def emulated_cupy(lanes, architecture=900):
    """With 32 lanes the warp operations are checked. With one, whole corpora train in seconds."""

    class RawKernel:
        def __init__(self, source, name, options):
            self.device = Device().id
            self.run = build(source, name, (*options, f"-DWARP={lanes}", f"-D__CUDA_ARCH__={architecture}"))

        def compile(self):
            pass

        def __call__(self, grid, block, args):
            assert all(
                isinstance(arg, np.generic) or (type(arg) is DeviceArray and arg.flags.c_contiguous) for arg in args
            )
            assert self.device == Device().id
            values = [np.array(arg if isinstance(arg, np.generic) else arg.ctypes.data) for arg in args]
            pointers = (ctypes.c_void_p * len(args))(*(value.ctypes.data for value in values))
            self.run(grid[0], block[0] // 32 * lanes, pointers)

    return SimpleNamespace(
        RawKernel=RawKernel,
        asarray=lambda array: np.array(array).view(DeviceArray),
        zeros=lambda shape, dtype: np.zeros(shape, dtype).view(DeviceArray),
        cuda=SimpleNamespace(
            Device=Device,
            runtime=SimpleNamespace(getDeviceCount=lambda: 2, driverGetVersion=lambda: 13000),
            driver=SimpleNamespace(get_build_version=lambda: 13000),
            nvrtc=SimpleNamespace(getVersion=lambda: (13, 0)),
        ),
    )


@pytest.fixture(params=["device", "emulator"])
def gpu(request, monkeypatch):
    """Returns a function that gives CuPy, or its stand-in with so many lanes to a warp."""
    if request.param == "device":
        try:
            cupy = require_device()
        except W2VError:
            pytest.skip("needs an NVIDIA GPU, and a cuda extra")
        return lambda *_: cupy
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the emulator needs Linux and g++")

    def emulate(*options):
        monkeypatch.setitem(sys.modules, "cupy", emulated_cupy(*options))
        return sys.modules["cupy"]

    return emulate
