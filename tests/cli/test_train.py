import gzip
import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time

import pytest

import w2v
from w2v.cli.app import main

QUICK = ["--dim", "8", "--epochs", "2", "--threads", "1"]
LONG = ["--dim", "64", "--epochs", "120", "--threads", "1"]


@pytest.fixture
def here(run):
    """A command's status, stdout and stderr."""
    return lambda *args: ((done := run(*args)).returncode, done.stdout, done.stderr)


@pytest.fixture
def start(tmp_path, sample):
    """Start a long run as a real process, with its own folder for temporary files."""
    (tmp_path / "tmp").mkdir()

    def begin(*args, **options):
        command = [sys.executable, "-m", "w2v", "train", sample, *LONG, *args]
        env = os.environ | {"TMPDIR": str(tmp_path / "tmp")}
        return subprocess.Popen(command, cwd=tmp_path, env=env, stderr=subprocess.PIPE, text=True, **options)

    return begin


@pytest.fixture(scope="module")
def uninterrupted(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "model.w2v"
    assert main(["train", str(sample), *LONG, "-o", str(path)]) == 0
    return path.read_bytes()


def test_the_main_job(here, sample):
    status, out, err = here("train", sample)
    assert (status, out) == (0, "")
    assert all(part in err for part in ("epoch 1/", "loss", "words/s", "left", "Saved model.w2v"))
    assert here("analogy", "man", "king", "woman")[1].splitlines()[2].split()[0] == "queen"


def test_training_ends_with_what_comes_next(run, sample):
    said = run("train", sample, "-o", "my model.w2v", "--epochs", 2).stderr
    assert re.search(r"Saved my model.w2v \([\d.]+ [kM]B\) in [\d.]+ s", said) and "Settings" not in said
    assert len(re.findall(r"(?m)^  \w+: (?:\w+, ){4}\w+$", said)) == 3
    assert not run(*shlex.split(said.rpartition("Next, try: w2v")[2])).returncode
    assert "Settings: --preset default" in run("train", sample, "--epochs", 1, "--verbose").stderr


@pytest.mark.slow
@pytest.mark.posix
def test_one_seed_gives_the_same_bytes_from_any_kind_of_source(cli, sample, write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write, args=("pipe", gzip.compress(sample.read_bytes())), daemon=True).start()
    models = set()
    for number, source in enumerate([sample, "-", "/dev/stdin", "pipe"]):
        assert (
            cli("train", source, *QUICK, input=sample.read_text(), env={"PYTHONHASHSEED": str(number)}).returncode == 0
        )
        models.add((tmp_path / "model.w2v").read_bytes())
    assert len(models) == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("", "empty"),
        (bytes(range(256)), "binary"),
        ("a b c\n", "--min-count 5"),
        ("a\n" * 9, "two words"),
    ],
    ids=["missing", "empty", "binary", "rare", "lonely"],
)
def test_bad_input_gets_one_message_and_loses_nothing(here, write, sample, tmp_path, content, message):
    here("train", sample, *QUICK)
    before = (tmp_path / "model.w2v").read_bytes()
    if content is not None:
        write("in.txt", content)
    status, _, err = here("train", "in.txt")
    assert status == 1 and message in err and err.count("\n") == 1
    assert (tmp_path / "model.w2v").read_bytes() == before


def test_the_output_is_checked_first(here, write, sample):
    notes, corpus = write("notes.txt", "mine"), write("folder/corpus.txt", sample.read_bytes())
    assert "--force" in here("train", write("empty.txt", ""), "-o", notes)[2]
    assert "also an input" in here("train", "folder", "-o", corpus, "--force")[2]
    assert (notes.read_text(), corpus.read_bytes()) == ("mine", sample.read_bytes())
    assert here("train", corpus, "-o", notes, "--force", *QUICK)[0] == 0
    assert "also an input" in here("train", corpus, "--from", notes, "-o", notes)[2]


def test_a_model_may_lie_among_its_own_sources(here, write, sample):
    write("corpus.txt", sample.read_bytes())
    assert [here("train", ".", *QUICK)[0] for _ in range(2)] == [0, 0]


def test_vocab_of_a_corpus_and_of_a_model(here, write):
    corpus = write("a.txt", "b a B c\nb a\n")
    assert here("vocab", corpus, "--min-count", "2")[1] == "b\t3\na\t2\n"
    facts = json.loads(here("train", corpus, "--min-count", "2", "--json", "-q")[1])
    assert (facts["words"], facts["settings"]["min_count"]) == (2, 2)
    assert here("vocab")[1] == here("vocab", "model.w2v")[1] == "b\t3\na\t2\n"
    assert json.loads(here("vocab", "-n", "1", "--json")[1]) == {"words": [{"word": "b", "count": 3}]}
    assert here("vocab", write("other.vec", "2 2\nx 0.5 1\ny 1 2\n"))[1] == "x\t\ny\t\n"


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -signal.SIGTERM)])
@pytest.mark.slow
@pytest.mark.posix
def test_a_signal_leaves_a_checkpoint_that_resumes_to_the_same_bytes(
    start, here, sample, write, uninterrupted, number, status
):
    run = start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler))
    next(line for line in run.stderr if line.startswith("epoch"))
    run.send_signal(number)
    assert "--resume" in run.communicate()[1] and run.returncode == status
    assert "--dim was 64 and is now 9" in here("train", sample, *LONG, "--dim", "9", "--resume")[2]
    reordered = write("reordered.txt", "".join(reversed(sample.read_text().splitlines(keepends=True))))
    assert "corpus has changed" in here("train", reordered, *LONG, "--resume")[2]
    assert "Resuming" in here("train", sample, *LONG, "--resume")[2]
    assert reordered.with_name("model.w2v").read_bytes() == uninterrupted
    assert "no checkpoint" in here("train", sample, *LONG, "--resume")[2]


@pytest.mark.slow
def test_kill_9_loses_neither_the_model_nor_the_checkpoint(start, here, sample, tmp_path, uninterrupted):
    here("train", sample, *QUICK)
    model, checkpoint = tmp_path / "model.w2v", tmp_path / "model.w2v.checkpoint"
    before = model.read_bytes()
    for delay in (0, 0.013, 0.031):
        seen = checkpoint.stat().st_mtime_ns if checkpoint.exists() else None
        run = start("--checkpoint-every", "0", *["--resume"] * checkpoint.exists())
        while run.poll() is None and (not checkpoint.exists() or checkpoint.stat().st_mtime_ns == seen):
            time.sleep(0.001)
        time.sleep(delay)
        run.kill()
        run.communicate()
        assert model.read_bytes() == before
    assert here("train", sample, *LONG, "--resume")[0] == 0
    assert model.read_bytes() == uninterrupted
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model.w2v", "model.w2v.bak", "tmp"]


@pytest.mark.parametrize(("room", "message"), [(50_000, "TMPDIR"), (300_000, "Cannot write model.w2v")])
@pytest.mark.posix
def test_a_full_disk_leaves_the_earlier_model_whole(start, here, sample, tmp_path, room, message):
    import resource

    here("train", sample, *QUICK)
    options = ["--dim", "512", "--epochs", "3", "--checkpoint-every", "0"]
    run = start(*options, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    err = run.communicate()[1]
    assert run.returncode == 1 and message in err.splitlines()[-1] and "Traceback" not in err
    assert w2v.load(tmp_path / "model.w2v").dim == 8
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["model.w2v", "tmp"]


@pytest.mark.posix
def test_a_fresh_run_does_not_destroy_another_runs_checkpoint(start, here, sample, tmp_path):
    run = start()
    next(line for line in run.stderr if line.startswith("epoch"))
    run.terminate()
    run.communicate()
    saved = (tmp_path / "model.w2v.checkpoint").read_bytes()
    assert "--resume" in here("train", sample, *QUICK)[2]
    assert (tmp_path / "model.w2v.checkpoint").read_bytes() == saved
    here("train", sample, *QUICK, "--epochs", "9", "--checkpoint-every", "0")
    assert (tmp_path / "model.w2v.checkpoint.old").read_bytes() == saved


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (1, -1)], ids=["SIGINT", "SIGHUP"])
@pytest.mark.posix
def test_a_signal_that_also_ends_the_reader_of_the_log_still_leaves_a_checkpoint(start, tmp_path, number, status):
    run = start(preexec_fn=lambda: [signal.signal(own, signal.SIG_DFL) for own in (signal.SIGINT, signal.SIGHUP)])
    next(line for line in run.stderr if line.startswith("epoch"))
    run.stderr.close()
    run.send_signal(number)
    assert run.wait() == status
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.w2v.checkpoint", "tmp"]


@pytest.mark.parametrize("redirection", ["2>&1 | true", "2>/dev/full", "2>&-", "<&- >&- 2>&-"])
@pytest.mark.posix
def test_no_failure_to_print_stops_a_run(sample, tmp_path, redirection):
    line = f'set -o pipefail; "$0" -m w2v train "$1" {" ".join(QUICK)} {redirection}'
    assert subprocess.run(["bash", "-c", line, sys.executable, sample], cwd=tmp_path).returncode == 0
    assert w2v.load(tmp_path / "model.w2v").info()["dim"] == 8


def test_patterns_are_expanded_in_sources_where_the_shell_did_not(here, write):
    for name, text in {"b.txt": "two", "a.txt": "one", "[a].txt": "bracket"}.items():
        write(name, text)
    assert here("vocab", "?.txt", "[a].txt", "--min-count", 1)[1].split()[::2] == ["one", "two", "bracket"]
    assert "*.csv does not exist" in here("train", "*.csv")[2]
