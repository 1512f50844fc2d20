import os
import subprocess
import sys

import pytest

from w2v.errors import W2VError
from w2v.io.output import ALWAYS_NEW, check_file, replacing, replacing_folder


def test_a_failed_write_leaves_the_old_file_and_nothing_else(write, tmp_path):
    path = write("out", "old")
    with pytest.raises(W2VError, match="No space"), replacing(path) as partial:
        partial.write_text("half")
        raise OSError(28, "No space left on device")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.posix
@pytest.mark.parametrize("is_folder", [False, True])
def test_the_data_reaches_the_disk_before_its_name_does(tmp_path, monkeypatch, is_folder):
    out, synced = tmp_path / "out", []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, out.exists())))
    with replacing_folder(out, ()) if is_folder else replacing(out) as partial:
        (partial / "weights" if is_folder else partial).write_text("new")
    file = out / "weights" if is_folder else out
    assert synced == [(file.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_what_a_killed_writer_left_is_swept_up(write, tmp_path):
    path = write("out", "old")
    code = "import os; from w2v.io.output import replacing\nwith replacing('out') as p: p.write_text('x'); os._exit(9)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path)
    assert (path.read_text(), len(list(tmp_path.iterdir()))) == ("old", 3)
    check_file(path, ALWAYS_NEW, force=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.posix
def test_a_link_and_the_mode_are_kept(write, tmp_path):
    path = write("real", "old")
    path.chmod(0o640)
    (tmp_path / "link").symlink_to(path)
    with replacing(tmp_path / "link") as partial:
        partial.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)


@pytest.mark.posix
def test_outputs_that_must_not_be_written(write, tmp_path):
    path = write("notes", "mine")
    os.link(path, tmp_path / "alias")
    os.mkfifo(tmp_path / "pipe")
    for name, options, message in [
        ("notes", {}, "force=True"),
        ("alias", {"force": True, "inputs": [path]}, "also an input"),
        ("missing/out", {}, "does not exist"),
        (".", {"force": True}, "is a folder"),
        ("pipe", {"force": True}, "not a regular file"),
    ]:
        with pytest.raises(W2VError, match=message):
            check_file(tmp_path / name, ALWAYS_NEW, **options)
    assert path.read_text() == "mine"
