import errno
import subprocess
import sys

import pytest

from w2v.errors import W2VError
from w2v.io.output import replacing
from w2v.support.locks import claimed

SWEEP = """
import psutil
psutil.pid_exists = lambda pid: False  # as in another container
from w2v.io.output import ALWAYS_NEW, check_file
check_file("other", ALWAYS_NEW)
"""


def test_a_live_writer_is_not_swept_away_by_a_process_that_cannot_see_it(tmp_path):
    with replacing(tmp_path / "out") as partial:
        partial.write_text("new")
        subprocess.run([sys.executable, "-c", SWEEP], cwd=tmp_path, check=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


@pytest.mark.posix
def test_an_output_has_one_claim_under_any_of_its_names(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "out")
    with claimed(tmp_path / "out"), claimed(tmp_path / "other"):
        with replacing(tmp_path / "out"):  # which sweeps
            pass
        with pytest.raises(W2VError, match="Another run"), claimed(tmp_path / "link"):
            pass
    with claimed(tmp_path / "link"):
        pass
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "out"]


@pytest.mark.posix
def test_a_disk_without_locks_is_still_written(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with claimed(tmp_path / "out"), replacing(tmp_path / "out") as partial, replacing(tmp_path / "also"):
        partial.write_text("new")
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["", "new"]


def test_a_folder_that_has_outlived_its_lock_is_swept(write, tmp_path):
    write(".w2v-t0123456789ab.partial/m", "left")
    with replacing(tmp_path / "out"):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
