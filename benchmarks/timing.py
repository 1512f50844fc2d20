"""Time whole processes, side by side."""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Command = Sequence[object]

# A child starts with its parent's peak memory, so a small process starts it and takes the readings.
_METER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    stdout: str


def run(command: Command, env: Mapping[str, str] | None = None) -> Run:
    words = [str(word) for word in command]
    with tempfile.NamedTemporaryFile("r") as readings:
        meter = [sys.executable, "-S", "-c", _METER, readings.name, *words]
        done = subprocess.run(meter, capture_output=True, text=True, env={**os.environ, **(env or {})})
        if done.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
        seconds, peak = map(float, readings.read().split())
    return Run(seconds, peak * (1 if sys.platform == "darwin" else 1024) / 1e6, done.stdout)


def median(runs: Sequence[Run]) -> Run:
    seconds, peaks, outputs = zip(*runs, strict=True)
    return Run(statistics.median(seconds), statistics.median(peaks), outputs[-1])


def alternate(commands: Mapping[str, Command], repeats: int) -> dict[str, Run]:
    """Run the commands in turn, `repeats` times over, so that a noisy minute hits them all. Returns medians."""
    rounds = [{name: run(command) for name, command in commands.items()} for _ in range(repeats)]
    return {name: median([runs[name] for runs in rounds]) for name in commands}
