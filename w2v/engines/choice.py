"""Make the engine that was asked for. Each is imported only then."""

from w2v.engines.task import Engine, Task


def make_engine(name: str, task: Task, threads: int) -> Engine:
    if name == "reference":
        from w2v.engines.reference import ReferenceEngine

        return ReferenceEngine(task)
    if name == "cuda":
        from w2v.engines.cuda.engine import CudaEngine

        return CudaEngine(task)
    from w2v.engines.cpu.engine import CpuEngine

    return CpuEngine(task, threads)
