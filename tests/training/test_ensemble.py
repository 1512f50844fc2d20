import signal

import numpy as np
import pytest

import w2v
from w2v.model.model import Model
from w2v.training import runs as ensemble
from w2v.training import trainer

RUN = {"epochs": 3, "dim": 16, "threads": 1}


def overlap(a, b):
    lists = (own.similar_batch(a.words[:150], rank="cosine") for own in (a, b))
    return np.mean([len(dict(x).keys() & dict(y).keys()) for x, y in zip(*lists, strict=True)])


@pytest.fixture(scope="module")
def mean(sample):
    return w2v.train(sample, runs=5, **RUN)


def test_two_means_agree_more_than_two_runs_and_share_none(mean, sample):
    other = w2v.train(sample, runs=5, seed=2, **RUN)
    assert overlap(mean, other) > overlap(mean.runs[0], other.runs[0]) + 0.2
    assert len({own.matrix.tobytes() for own in mean.runs + other.runs}) == 10


def test_runs_are_never_turned_across_the_kinds_of_dimension_of_an_ordered_context():
    first, second = np.random.default_rng(1).normal(size=(2, 50, 48)).astype(np.float32)
    first[:, :8] = second[:, :8] = second[:, 8:16] = 0  # and so the second run has nothing for the right side
    runs = [
        Model(list(map(str, range(50))), run, settings={"context": "ordered", "window": 5}) for run in (first, second)
    ]
    finished = ensemble.with_run(ensemble.with_run({}, runs[0], first, rotate=True), runs[1], second, rotate=True)
    assert np.allclose(finished["vectors"][:, :16], first[:, :16] / 2)


def test_a_run_that_is_only_turned_leaves_the_mean_as_it_was():
    random = np.random.default_rng(1)
    vectors, w_out = random.standard_normal((2, 50, 4), np.float32)
    turn, finished = np.linalg.qr(random.standard_normal((4, 4), np.float32))[0], {}
    for own in (Model(range(50), vectors, w_out=w_out), Model(range(50), vectors @ turn, w_out=w_out @ turn)):
        finished = ensemble.with_run(finished, own, own.vectors, rotate=True)
    assert np.allclose(finished["vectors"], vectors, atol=1e-5) and np.allclose(finished["w_out"], w_out, atol=1e-5)


def test_the_spread_is_that_of_the_runs_and_survives_saving(mean, tmp_path):
    mean.save(tmp_path / "m", slim=True)
    found = w2v.load(tmp_path / "m").stability("king", top=20)
    assert [(own["word"], own["cosine"]) for own in found] == mean.similar("king", top=20)
    for own in found:
        assert own["spread"] == pytest.approx(
            np.std([r.similarity("king", own["word"]) for r in mean.runs], ddof=1), abs=1e-5
        )
        assert own["in_runs"] == sum(own["word"] in dict(r.similar("king", top=20)) for r in mean.runs)
    assert len({own["in_runs"] for own in found}) > 1
    assert len(w2v.load(tmp_path / "m", limit=9).runs[4]) == 9
    with pytest.raises(w2v.W2VError, match="runs=5"):
        mean.runs[0].stability("king")


@pytest.mark.parametrize("hook", ["on_start", "on_epoch"])
def test_it_resumes_in_a_later_run_to_the_same_bytes(mean, sample, tmp_path, monkeypatch, hook):
    calls, usual = [], getattr(trainer.Report, hook)

    def interrupt(*args):
        usual(*args)
        calls.append(1)
        if len(calls) == 3 + (hook == "on_epoch"):
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trainer.Report, hook, interrupt)
        w2v.train(sample, runs=5, output=tmp_path / "m", **RUN)
    signal.signal(signal.SIGINT, before)
    assert not (tmp_path / "m").exists()
    assert np.array_equal(w2v.train(sample, runs=5, output=tmp_path / "m", resume=True, **RUN).matrix, mean.matrix)


@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
def test_with_subwords_only_seen_words_have_a_spread(sample):
    vectors = w2v.train(sample, runs=2, subwords=True, **RUN)
    assert all(own["spread"] > 0 for own in vectors.stability("king"))
    assert all(own["spread"] is own["in_runs"] is None for own in vectors.stability("kingz"))


def test_runs_from_a_frozen_model_leave_it_exact_and_in_its_rows(mean, sample, caplog):
    lines = sample.read_text().replace(" king ", " monarch ").splitlines()
    with caplog.at_level("INFO", "w2v"):
        kept = w2v.train(texts=lines, start_from=mean, freeze=True, keep_order=True, runs=2, epochs=3, threads=1)
        moved = w2v.train(texts=lines, start_from=mean, freeze=True, epochs=1)
    assert kept.words == [*mean.words, "monarch"] != moved.words
    assert np.array_equal(kept.matrix[:-1], mean.matrix)
    assert "king" in dict(kept.similar("monarch", top=3))
    assert caplog.text.count("Added 1 word") == 2 and caplog.text.count("another row now") == 1


def test_an_axis_is_the_cosine_with_the_difference_of_its_poles(mean):
    poles = {"plus": ["woman", "girl"], "minus": "man"}
    unit = {word: mean[word] / np.linalg.norm(mean[word]) for word in mean}
    line = (unit["woman"] + unit["girl"]) / 2 - unit["man"]
    placed = mean.axis("king", "queen", **poles)
    assert [own["word"] for own in placed] == ["queen", "king"] and placed[0]["spread"] > 0
    assert placed[0]["score"] == pytest.approx(unit["queen"] @ line / np.linalg.norm(line), abs=1e-5)
    order = sorted(set(mean) - {"woman", "girl", "man"}, key=lambda word: -unit[word] @ line)
    assert [own["word"] for own in mean.axis(**poles, top=2, rank="cosine")] == order[:2] + order[-2:]
