import shutil
import subprocess
import sys
import warnings
from multiprocessing.reduction import ForkingPickler
from types import SimpleNamespace

import numpy as np
import pytest

import w2v
from w2v.support import machine
from w2v.training import local

QUICK = {"dim": 16, "epochs": 3, "threads": 1}


@pytest.mark.parametrize("algorithm", ["cbow", "skipgram"])
@pytest.mark.slow
def test_the_reference_engine_trains_a_real_model(sample, solves_analogies, algorithm):
    vectors = w2v.train(sample, engine="reference", algorithm=algorithm, dim=24, epochs=8)
    assert solves_analogies(vectors)
    on_cpu = w2v.train(sample, algorithm=algorithm, dim=24, epochs=8, threads=1)
    assert vectors.info()["losses"][-1] == pytest.approx(on_cpu.info()["losses"][-1], rel=0.05)


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_each_preset_finds_the_samples_structure(sample, solves_analogies, preset):
    assert solves_analogies(w2v.train(sample, preset=preset))


def test_the_sample_is_what_its_generator_writes(sample, tmp_path):
    script = tmp_path / "make_sample.py"
    script.write_bytes(sample.with_name(script.name).read_bytes())
    subprocess.run([sys.executable, script], check=True)
    assert (tmp_path / "sample.txt").read_bytes() == sample.read_bytes()


def test_combined_vectors_are_the_centred_sum(sample):
    record = w2v.train(sample, vectors="combined", context="flat", **QUICK)._model
    both = record.w_in + record.w_out
    assert np.allclose(record.vectors, both - both.mean(axis=0), atol=1e-5)
    assert np.array_equal(w2v.train(sample, vectors="input", context="flat", **QUICK).matrix, record.w_in)


def test_ordered_vectors_have_no_w_out_in_their_one_sided_dimensions_and_common_words_are_short(sample):
    record = w2v.train(sample, **QUICK | {"dim": 48}, tied=False)._model
    both = record.w_in + np.repeat([0, 2], [16, 32]) * record.w_out
    lengths = (record.counts / record.counts.mean()) ** -0.25
    assert np.allclose(record.vectors, lengths[:, None] * (both - both.mean(axis=0)), atol=1e-4)


def test_a_run_starts_from_large_weights_and_its_decay_wipes_them_out(sample):
    weights = w2v.train(sample, lr=1e-9, weight_decay=3, vectors="input", **QUICK).matrix
    assert np.abs(weights).max() == pytest.approx(5 / 16**0.5 * np.exp(-3), rel=0.01)


def test_the_library_is_silent_unless_asked(sample, capsys):
    w2v.train(sample, **QUICK)
    assert capsys.readouterr() == ("", "")
    w2v.train(sample, progress=True, **QUICK)
    assert "words/s" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 0}, "dim="),
        ({"dim": 10**9}, "4,096"),
        ({"window": 1.5}, "window="),
        ({"negatives": 0}, "negatives="),
        ({"lr": float("nan")}, "lr="),
        ({"lr": 0}, "lr="),
        ({"sample": -1}, "sample="),
        ({"seed": -1}, "seed="),
        ({"threads": 0}, "threads="),
        ({"algorithm": "glove"}, "cbow, skipgram"),
        ({"tokenizer": "bpe"}, "words, whitespace, social, ja"),
        ({"encoding": "hex"}, "encoding="),
        ({"freeze": True}, "start_from="),
        ({"workers": 2}, "engine=.ray"),
        ({"min_count": 10**6}, r"of 42,000 words read, the commonest appears [\d,]+ time"),
    ],
)
def test_impossible_settings_are_named(sample, options, message):
    with pytest.raises(w2v.W2VError, match=message):
        w2v.train(sample, **options)


@pytest.mark.parametrize("engine", ["cpu", "reference"])
@pytest.mark.parametrize("lr", [30, 1e30])
def test_divergence_stops_the_run_and_keeps_the_old_model(write, engine, lr):
    output = write("model.w2v", "old")
    with pytest.raises(w2v.W2VError, match=r"diverged.*lr="):
        w2v.train([list("abcdefgh")] * 500, lr=lr, engine=engine, output=output, force=True)
    assert output.read_text() == "old"


def test_a_model_too_large_for_memory_is_refused_before_it_is_made(monkeypatch):
    monkeypatch.setattr(machine, "usable_memory", lambda: 10**9)
    monkeypatch.setattr(local.LocalRunner, "start", lambda *_: pytest.fail("allocated"))
    with pytest.raises(w2v.W2VError, match=r"needs 5.0 GB .* `min_count="):
        w2v.train([range(100_000)], dim=4096, min_count=1)


def test_a_containers_limits_count(write, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    for folder in [*machine._groups("cpu"), *machine._groups("memory")]:
        write(folder / "cpu.max", "50000 100000")
        write(folder / "memory.max", "1000")
    assert (machine.usable_cores(), machine.usable_memory()) == (1, 0)


@pytest.mark.posix
def test_a_finished_model_is_rescued_if_its_folder_has_gone(sample, tmp_path, monkeypatch):
    def sentences():
        yield from map(str.split, sample.read_text().splitlines())
        shutil.rmtree(tmp_path / "gone")

    (tmp_path / "gone").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(w2v.W2VError, match="was saved as"):
        w2v.train(sentences(), output=tmp_path / "gone" / "m.w2v", **QUICK)
    assert "king" in w2v.load(*tmp_path.iterdir())


def test_threads_that_cannot_start_are_named(sample, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", refuse)
    with pytest.raises(w2v.W2VError, match="fewer `threads="):
        w2v.train(sample)


def test_a_bar_that_cannot_be_drawn_stops_nothing(sample, monkeypatch):
    def refuse(*_):
        raise BrokenPipeError

    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=refuse, flush=refuse))
    assert "king" in w2v.train(sample, progress=True, **QUICK)


def test_the_fall_to_scalar_steps_is_said(sample, caplog):
    with caplog.at_level("INFO", "w2v"):
        w2v.train(sample, **QUICK)
        assert "one at a time" not in caplog.text
        w2v.train([list("aaaaaaab")] * 99, sample=0, **QUICK)
        assert "one at a time" in caplog.text


def test_max_vocab_keeps_the_commonest_words_and_says_so(sample, caplog):
    whole = w2v.train(sample, epochs=1)
    with caplog.at_level("INFO", "w2v"):
        vectors = w2v.train(sample, epochs=1, max_vocab=50)
    assert vectors.words == whole.words[:50] and vectors.info()["settings"]["max_vocab"] == 50
    assert f"leaves out {len(whole) - 50} words, seen up to {whole.counts[50]} times" in caplog.text
    with pytest.raises(KeyError, match="only the 50 commonest words"):
        vectors.similar("zzzzzzzz")


@pytest.mark.parametrize(("most", "size"), [(60, 60), (10, 50)])
def test_max_vocab_counts_the_old_words_and_drops_none_of_them(sample, most, size):
    old = w2v.train([[f"old{n}" for n in range(48)] + ["king", "crown"]] * 5, epochs=1)
    vectors = w2v.train(sample, start_from=old, epochs=1, max_vocab=most)
    assert len(vectors) == size and set(old) <= set(vectors)


@pytest.mark.parametrize("kind", ["input", "combined"])
@pytest.mark.slow
def test_saving_needs_no_third_matrix(tmp_path, memory_within, kind):
    lines, options = np.arange(30_000).reshape(-1, 10).tolist(), {"dim": 400, "min_count": 1, "epochs": 1, "threads": 1}
    plain = w2v.train(lines, vectors=kind, **options)
    with memory_within(2.7 * plain.matrix.nbytes):  # of which 0.4 is set aside, and never touched
        vectors = w2v.train(lines, vectors=kind, output=tmp_path / "m", **options)
        assert np.array_equal(vectors[7], plain.matrix[plain.index(7)]) and vectors.info()["dim"] == 400
    saved = w2v.load(tmp_path / "m")
    assert np.array_equal(saved.matrix, plain.matrix) and vectors.matrix.flags.c_contiguous
    assert saved.similar(7) == plain.similar(7) == vectors.similar(7)


def test_a_slim_model_answers_alike_and_can_still_be_continued(sample, cli, tmp_path):
    whole = w2v.train(sample, epochs=5, subwords=True, output=tmp_path / "whole.w2v")
    assert cli("convert", "whole.w2v", "slim.w2v", "--slim").returncode == 0
    slim, saved = w2v.load(tmp_path / "slim.w2v"), (tmp_path / "whole.w2v").stat().st_size
    assert saved - (tmp_path / "slim.w2v").stat().st_size >= whole.matrix.nbytes
    assert slim.info() == w2v.load(tmp_path / "whole.w2v").info() and slim.similar("king") == whole.similar("king")
    assert w2v.train(sample, start_from=slim, epochs=1).words == whole.words


def test_vectors_can_be_sent_to_another_process(sample, tmp_path):
    for vectors in (w2v.train(sample, epochs=1, output=tmp_path / "m"), w2v.load(tmp_path / "m")):
        answers = vectors.similar("king")
        assert ForkingPickler.loads(ForkingPickler.dumps(vectors)).similar("king") == answers


def test_a_run_that_ends_worse_than_untrained_vectors_writes_no_model(sample, monkeypatch):
    untrained = 16 * np.log(2)
    monkeypatch.setattr("w2v.engines.cpu.engine.CpuEngine.train", lambda *_: (1.5 * untrained * 1000, 1000))
    with pytest.raises(w2v.W2VError, match="diverged"):
        w2v.train(sample, negatives=15, **QUICK)


def test_training_says_how_many_words_can_be_trusted(sample, caplog):
    with pytest.warns(w2v.W2VWarning, match="small: only 1 of the 21 words were seen 40 times.*start_from="):
        w2v.train([["the", f"word{n % 20}"] for n in range(200)], epochs=1)
    with caplog.at_level("INFO", "w2v"), warnings.catch_warnings(action="error"):
        w2v.train(sample, epochs=1)
    assert "of the 177 words were seen 40 times or more" in caplog.text
