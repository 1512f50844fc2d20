"""Keep the weights on the GPU, stream the corpus to it, and launch the kernel."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import numpy as np

from w2v.engines.sampling import alias_table, thresholds
from w2v.engines.task import MOST_STEPS, PIECE, Chunk, Chunking, Task
from w2v.errors import W2VError
from w2v.support.importing import how_to_install, require

WARP = 32
BLOCK_WARPS = 4
WARPS_PER_MULTIPROCESSOR = 16
WORDS_PER_WARP = 8000  # of the corpus: what is in flight must be a small part of an epoch
BLOCK_IDS = 1 << 26  # of the corpus on the device at once: 256 MB
CHUNK_WORK = 2e7  # floats of rows that each warp trains in a chunk
STRETCH = 32  # examples whose ordered contexts come from the same running sums
OLDEST_CARD = 60  # compute capability 6.0, the first with an atomic add of doubles
OLDEST_FOR_CUDA_13 = 75  # its compiler has no older target


def source() -> str:
    return files(__package__).joinpath("kernel.cu").read_text()


def compiler_options(task: Task) -> tuple[str, ...]:
    """Return the macros that fix the kernel's sizes. The top of `kernel.cu` describes them."""
    s = task.settings
    width = _padded(s.dim) // 4
    # Rows scored together hide each other's latency, but need registers, and add up if they are the same row.
    group = 1 if task.crowding > 0.1 else min(s.negatives + 1, max(1, 8 // -(-width // WARP)))
    values = {"WIDTH": width, "WINDOW": task.reach, "NEGATIVES": s.negatives, "SKIPGRAM": s.skipgram, "GROUP": group}
    values |= {"FREEZE": bool(task.frozen.any()), "PIECE": PIECE, "BLOCK_WARPS": BLOCK_WARPS}
    values |= {"ORDERED": s.ordered, "STRETCH": STRETCH if s.ordered else 1}
    values |= {"TIED": s.tied, "SWAPPED": task.fading.side if task.fading and s.tied else 0}
    wide_fade = task.fading.wide_fade if task.fading else 0.0
    floats = f"-DWIDE_FADE={wide_fade}f", f"-DMOST_STEPS={MOST_STEPS}f", f"-DCONTEXT_RATE={float(s.context_rate)}f"
    return (*(f"-D{name}={int(value)}" for name, value in values.items()), *floats)


def stable_warps(task: Task) -> int:
    """Return how many warps may train at once. Each reads rows that others are about to change, as in a large batch."""
    s = task.settings
    outputs = task.kept_shares / task.kept_shares.sum() + s.negatives * task.noise  # uses of a row by one example
    by_typical_row = outputs.sum() / (s.lr * (outputs @ outputs))  # the steps that meet on it add up to 1
    by_busiest_row = (0.25 / max(task.crowding, 1e-6)) ** 2  # squared: where a word dominates, its steps are alike too
    return int(max(1, min(by_typical_row, by_busiest_row, task.counts.sum() / WORDS_PER_WARP)))


def require_device() -> Any:
    """Return CuPy, once the driver, the caller's card and the compiler are known to go together."""
    try:
        cupy = require("cupy", "cuda13")
    except W2VError as error:
        raise W2VError(
            f"{error}. Take cuda12 in its place for a card below compute capability {_dotted(OLDEST_FOR_CUDA_13)}, "
            "such as a V100 or a GTX 1080, or for a driver older than CUDA 13. "
            "nvidia-smi names the card and the driver's CUDA version."
        ) from error
    try:
        obstacle = _obstacle(cupy.cuda)
    except Exception as error:  # CuPy's errors share no base
        obstacle = str(error).strip(), "Check nvidia-smi"
    if obstacle:
        reason, fix = obstacle
        raise W2VError(f'`engine="cuda"` found no usable NVIDIA GPU ({reason}). {fix}. Or use `engine="cpu"`.')
    return cupy


def _obstacle(cuda: Any) -> tuple[str, str] | None:
    """Return what would stop the kernel, and the fix. The driver is checked first: an old one hides every card."""
    driver, built_for = cuda.runtime.driverGetVersion() // 1000, cuda.driver.get_build_version() // 1000
    to_cuda12 = f"Run: pip uninstall cupy-cuda13x. {how_to_install('cuda12')}"
    if not driver:
        return "no driver is installed", "Install NVIDIA's driver"
    if driver < built_for:
        reason = f"the driver is for CUDA {driver}, and this CuPy is for CUDA {built_for}"
        return reason, to_cuda12 if driver == 12 else "Update the driver"
    if not cuda.runtime.getDeviceCount():
        return "none is visible", "Check nvidia-smi"
    capability = int(cuda.Device().compute_capability)
    card = f"the card has compute capability {_dotted(capability)}"
    if capability < OLDEST_CARD:
        return f"{card}, and w2v needs {_dotted(OLDEST_CARD)}", "Choose a newer card with CUDA_VISIBLE_DEVICES"
    if capability < OLDEST_FOR_CUDA_13 and built_for >= 13:
        return f"{card}, and CUDA {built_for} needs {_dotted(OLDEST_FOR_CUDA_13)}", to_cuda12
    try:
        cuda.nvrtc.getVersion()
    except Exception:  # CuPy was installed without the toolkit
        return "CuPy cannot load its compiler, NVRTC", how_to_install(f"cuda{built_for}")
    return None


def _dotted(capability: int) -> str:
    return f"{capability // 10}.{capability % 10}"


class CudaEngine:
    threads = 1

    def __init__(self, task: Task) -> None:
        cupy = self._cupy = require_device()
        s = task.settings
        self._dim, self._task = s.dim, task
        self._host = np.zeros((len(s.matrices), len(task.counts), _padded(s.dim)), np.float32)
        self._sent = self._host_is_stale = False
        self._block: tuple[np.ndarray | None, Any] = (None, None)  # the ids last sent, and their copy
        self._device = cupy.cuda.Device()  # the caller's: each thread has a current one of its own
        most = WARPS_PER_MULTIPROCESSOR * self._device.attributes["MultiProcessorCount"]
        self.warps = min(most, stable_warps(task))
        chunk = self.warps * CHUNK_WORK / task.work
        if task.decay.sweeps:  # weights decay only between chunks
            chunk = min(chunk, int(task.counts.sum()) * s.epochs / task.decay.sweeps)
        self.chunking = Chunking(chunk=int(max(chunk, self.warps * PIECE)), block=BLOCK_IDS)
        fading = np.zeros((3, _padded(s.dim)), np.float32)
        if task.fading:
            fading[:, : s.dim] = task.fading.by_dimension()
        with self._on_the_device():
            self._kernel = cupy.RawKernel(source(), "train_pieces", compiler_options(task))
            self._kernel.compile()
            self._weights = cupy.zeros(self._host.shape, np.float32)
            self._frozen = cupy.asarray(task.frozen.astype(np.uint8))
            self._rates = cupy.asarray(np.stack([task.rates, task.offsets]) if s.tied else task.rates)
            self._fading = cupy.asarray(fading)
            self._keep = cupy.asarray(thresholds(np.append(1, task.keep)))
            self._alias = cupy.asarray(alias_table(task.noise))
            self._scratch = (
                cupy.zeros((self.warps, PIECE + 2 * task.reach), np.int32),
                cupy.zeros((self.warps, STRETCH if s.ordered else 1, _padded(s.dim)), np.float32),
            )

    def settle(self) -> None:
        """Do nothing: `weights` copies from the device when it must."""

    def weights(self) -> tuple[np.ndarray, ...]:
        if self._host_is_stale:
            with self._on_the_device():
                self._weights.get(out=self._host)
            self._host_is_stale = False
        return tuple(self._host[:, :, : self._dim])

    def train(self, chunk: Chunk, thread: int) -> tuple[float, int]:
        cupy = self._cupy
        with self._on_the_device():
            if not self._sent:
                self._weights.set(self._host)
            self._sent = self._host_is_stale = True
            if self._block[0] is not chunk.ids:  # a corpus of one block is sent only once
                self._block = (None, None)
                self._block = (chunk.ids, cupy.asarray(chunk.ids))
            for shrink in chunk.decay:
                self._weights[:, shrink.rows] *= cupy.asarray(shrink.factors(self._task.frozen)[: len(self._host)])
            totals, words = cupy.zeros(2, np.float64), np.int32(self._host.shape[1])
            model = (self._weights[0], self._weights[-1], self._frozen, self._rates, words, self._fading)
            corpus = (self._keep, self._alias, self._block[1], np.int64(len(chunk.ids)))
            work = (cupy.asarray(chunk.pieces), cupy.asarray(chunk.rates), np.int32(len(chunk.pieces)))
            state = (np.uint64(chunk.seed), np.int32(self.warps), *self._scratch, cupy.zeros(1, np.int32), totals)
            self._kernel((-(-self.warps // BLOCK_WARPS),), (BLOCK_WARPS * WARP,), model + corpus + work + state)
            loss, examples = totals.get()
        return float(loss), int(examples)

    @contextmanager
    def _on_the_device(self) -> Iterator[None]:
        """Select this engine's card, and turn CuPy's errors into messages that name the fix."""
        try:
            with self._device:
                yield
        except MemoryError as error:
            raise W2VError(
                f"The GPU has too little free memory: the model needs {self._host.nbytes / 1e9:.1f} GB, and the corpus "
                "up to 0.6 GB more. "
                'Raise `min_count=`, lower `dim=`, or use `engine="cpu"`.'
            ) from error
        except Exception as error:  # CuPy's compiler, driver and runtime errors share no base
            raise W2VError(f'The GPU failed: {error}. Check nvidia-smi, or use `engine="cpu"`.') from error


def _padded(dim: int) -> int:
    return -(-dim // 8) * 8  # whole 32-byte sectors
