"""An engine trains the chunks that it is given, at the rates that it is given. The trainer does the rest.

`task.py` defines what an engine is given and what it must offer. `reference.py` is the plainest one.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `--help` loads `settings.py` through this package, and must not wait for NumPy
    from w2v.engines.task import Engine, Task


def make_engine(name: str, task: "Task", threads: int) -> "Engine":
    """Return the engine of this name, which is imported only now."""
    if name == "reference":
        from w2v.engines.reference import ReferenceEngine

        return ReferenceEngine(task)
    if name == "cuda":
        from w2v.engines.cuda.engine import CudaEngine

        return CudaEngine(task)
    from w2v.engines.cpu.engine import CpuEngine

    return CpuEngine(task, threads)
