import json
import logging
import signal
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

import w2v
from w2v.training import checkpoint, job, trainer
from w2v.training import runs as ensemble

VERSION_1 = Path(__file__).with_name("version1.checkpoint")
LINES, RUN = [list("abcd"), list("efgh")] * 50, {"dim": 4, "epochs": 40, "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore:Starting from the beginning")


@pytest.fixture
def train(tmp_path):
    return lambda lines=LINES, **options: w2v.train(lines, output=tmp_path / "m", **RUN | options)


@pytest.fixture
def interrupted(train, tmp_path):
    """Stop a run in its first epochs. Returns its checkpoint's bytes."""

    def run(**options):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            before = signal.signal(signal.SIGINT, signal.default_int_handler)
            patch.setattr(trainer.Report, "on_start", lambda *_: signal.raise_signal(signal.SIGINT))
            patch.setattr(trainer.Report, "on_chunk", lambda *_: None)
            patch.setattr(trainer.Report, "on_epoch", lambda *_: None)
            try:
                train(**options)
            finally:
                signal.signal(signal.SIGINT, before)
        return (tmp_path / "m.checkpoint").read_bytes()

    return run


def rewrite_version_1(path, change):
    """The first release wrote no checksums."""
    with safetensors.safe_open(VERSION_1, "np") as file:
        saved, arrays = json.loads(file.metadata()["w2v-checkpoint"]), safetensors.numpy.load_file(VERSION_1)
    change(saved, arrays)
    safetensors.numpy.save_file(arrays, path, {"w2v-checkpoint": json.dumps(saved)})


def test_a_checkpoint_of_format_version_1_resumes_to_nearly_what_that_release_made_of_it(train, tmp_path):
    (tmp_path / "m.checkpoint").write_bytes(VERSION_1.read_bytes())
    vectors = train(resume=True)
    assert len(vectors.info()["losses"]) == 40
    assert {"context": "flat", "weight_decay": 0}.items() <= vectors.info()["settings"].items()
    released = np.array([-0.17977, 4.43482, 1.15124, 3.72971])  # from other weights, the direction would be any
    assert np.linalg.norm(vectors["a"] - released) < 0.2 * np.linalg.norm(released)


def test_a_checkpoint_of_format_version_2_resumes_to_nearly_what_that_release_made_of_it(train, tmp_path):
    (tmp_path / "m.checkpoint").write_bytes(VERSION_1.with_name("version2.checkpoint").read_bytes())
    vectors = train(resume=True, dim=12)
    assert vectors.info()["settings"]["context"] == "ordered" and not vectors.info()["settings"]["tied"]
    released = np.array([1.03, 1.25, -1.01, -0.5, -0.39, -0.8, -2.07, 0.15, -2.02, 1.04, -2.37, 0.16])
    assert np.linalg.norm(vectors["a"] - released) < 0.2 * np.linalg.norm(released)


def test_a_checkpoint_of_format_version_3_resumes_to_nearly_what_was_made_of_it(train, tmp_path):
    (tmp_path / "m.checkpoint").write_bytes(VERSION_1.with_name("version3.checkpoint").read_bytes())
    vectors = train(resume=True, dim=12)
    assert vectors.info()["settings"]["tied"]
    made = np.array([0.8, -0.17, -0.06, 0.4, -0.62, -0.36, -0.67, 0.01, 0.25, -0.1, -0.3, -0.63])
    assert np.linalg.norm(vectors["a"] - made) < 0.2 * np.linalg.norm(made)


@pytest.mark.parametrize(
    "change",
    [
        lambda saved, _: saved["settings"].update(window=-5),
        lambda saved, _: saved["settings"].update(negatives=None),
        lambda saved, _: saved["settings"].update(engine="tpu"),
        lambda saved, _: saved["pace"].update(block=0),
        lambda saved, _: saved.update(position=-1),
        lambda saved, _: saved.update(position=10**6),
        lambda saved, _: saved.update(given=7),
        lambda _, arrays: arrays.update(w_in=arrays["w_in"][:1], w_out=arrays["w_out"][:1]),
        lambda _, arrays: arrays.update(w_out=arrays["w_out"] * 0),
        lambda _, arrays: arrays.update(w_in=arrays["w_in"] * np.nan),
    ],
)
def test_every_field_is_checked(train, tmp_path, change):
    rewrite_version_1(tmp_path / "m.checkpoint", change)
    with pytest.raises(w2v.W2VError, match="is damaged"):
        train(resume=True)


def test_a_changed_weight_is_found_by_its_checksum(train, interrupted, write):
    saved = interrupted()
    write("m.checkpoint", saved[:-8] + bytes(8))
    with pytest.raises(w2v.W2VError, match="checksum of its w_in"):
        train(resume=True)


def test_every_checkpoint_of_another_run_is_kept(train, interrupted, tmp_path):
    saved = [interrupted(seed=seed) for seed in range(4)]
    train(seed=3)  # the same settings as the last, but it is not that run
    names = ["m.checkpoint.old", "m.checkpoint.old2", "m.checkpoint.old3", "m.checkpoint"]
    assert [(tmp_path / name).read_bytes() for name in names] == saved


def test_a_second_run_with_the_same_output_is_refused_before_it_reads(train):
    def lines():
        yield from LINES
        with pytest.raises(w2v.W2VError, match="Another run is writing"):
            train(iter([["a"], None]))

    assert len(train(lines())) == 8
    assert len(train()) == 8


def test_a_finished_run_outlives_a_lack_of_memory_for_its_model(train, monkeypatch):
    def fail(*_):
        raise MemoryError

    whole = train().matrix
    with monkeypatch.context() as patch, pytest.raises(w2v.W2VError, match=r"Training is done.*resume=True"):
        patch.setattr("w2v.training.output.write_model", fail)
        train()
    assert np.array_equal(train(resume=True).matrix, whole)


@pytest.mark.parametrize("continued", [False, True])
@pytest.mark.slow
def test_a_run_saves_within_the_memory_that_it_checked_for(train, monkeypatch, memory_within, continued):
    start, checked = train([range(30_000)], dim=400, epochs=1, min_count=1), []
    monkeypatch.setattr(job, "_SLACK", 1 << 21)
    monkeypatch.setattr(
        job,
        "require_memory",
        lambda words, dim, matrices, more: checked.append(
            tracemalloc.get_traced_memory()[0] + 4 * words * dim * matrices + more
        ),
    )
    with memory_within(1e9):
        train([range(30_000)], dim=400, epochs=1, min_count=1, start_from=start if continued else None)
        assert tracemalloc.get_traced_memory()[1] < checked[0] + 8e6


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tied": False},
        {"context": "flat"},
        {"engine": "reference", "epochs": 5},
        {"objective": "hierarchical"},
        {"objective": "both"},
    ],
    ids=str,
)
def test_a_run_resumes_exactly(train, interrupted, options):
    whole = train(dim=12, **options).matrix.copy()
    interrupted(dim=12, **options)
    assert np.array_equal(train(dim=12, resume=True, **options).matrix, whole)


class Killed(BaseException):
    pass


@settings(max_examples=12)
@given(runs=st.integers(1, 3), subwords=st.booleans(), step=st.integers(0, 4), seed=st.integers(0, 9))
def test_a_kill_in_any_long_step_after_training_loses_no_training(train, tmp_path, runs, subwords, step, seed):
    options, calls, epochs = {"runs": runs, "seed": seed, "epochs": 3}, [], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer.Report, "on_epoch", lambda *_: epochs.append(1))
        whole = train(subwords=subwords, **options)
        (tmp_path / "m").unlink()

        def dying(real):
            def call(*args, **keywords):
                calls.append(real)
                if len(calls) == step + 1:
                    raise Killed
                return real(*args, **keywords)

            return call

        for module, name in [(job, "add_subwords"), (ensemble, "with_run"), (ensemble, "mean_of")]:
            patch.setattr(module, name, dying(getattr(module, name)))
        try:
            result = train(subwords=subwords, **options)
        except Killed:
            result = train(resume=True, **options)  # which remembers the subwords
    assert len(epochs) == 2 * 3 * runs and np.array_equal(result.matrix, whole.matrix)
    assert bool(result._model.subwords) == subwords and not (tmp_path / "m.checkpoint").exists()


def test_the_first_ctrl_c_after_training_says_why_the_work_goes_on(train, monkeypatch, caplog, tmp_path):
    real = job.add_subwords
    monkeypatch.setattr(job, "add_subwords", lambda *a, **k: signal.raise_signal(signal.SIGINT) or real(*a, **k))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with caplog.at_level(logging.INFO, "w2v"), pytest.raises(KeyboardInterrupt):
        train(subwords=True)
    signal.signal(signal.SIGINT, before)
    assert "The training is done" in caplog.text and w2v.load(tmp_path / "m")._model.subwords


def test_a_checkpoint_that_has_no_room_is_rescued(train, interrupted, tmp_path, monkeypatch):
    def write(path, *rest):
        if path.parent == tmp_path:
            raise w2v.W2VError("No space left on device.")
        real(path, *rest)

    real, spare = checkpoint.write_tensors, tmp_path / "spare"
    spare.mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(checkpoint, "write_tensors", write)
        patch.setattr(tempfile, "tempdir", str(spare))
        with pytest.warns(w2v.W2VWarning, match="No space.*Saved .*rescued.*Move it"), pytest.raises(FileNotFoundError):
            interrupted()
    next(spare.iterdir()).rename(tmp_path / "m.checkpoint")
    assert np.array_equal(train(resume=True).matrix, train().matrix)
