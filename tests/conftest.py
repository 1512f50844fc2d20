import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real corpora, evaluation sets and other tools' files. They are not part of the project."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the outside data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def sample():
    return ROOT / "data" / "sample.txt"


@pytest.fixture
def cli(tmp_path):
    """Run w2v as a real process."""

    def run(*args, input=None, cwd=None, env=None):
        inherited = {key: value for key, value in os.environ.items() if key != "W2V_MODEL"}
        return subprocess.run(
            [sys.executable, "-m", "w2v", *map(str, args)],
            input=input or "",
            cwd=cwd or tmp_path,
            env=inherited | (env or {}),
            capture_output=True,
            encoding="utf-8",
        )

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
