import itertools
import json
import random
import signal
import string
from types import SimpleNamespace

import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")

import torch
from safetensors.torch import load_file

import w2v
from w2v import W2VError, W2VWarning, gpt
from w2v.gpt.model import bpe
from w2v.gpt.model.devices import Optimizer
from w2v.gpt.pretraining import api
from w2v.gpt.pretraining.api import PretrainingSchedule


@pytest.fixture
def pretrain(varied, tmp_path):
    def run(name="lm", source=varied, **options):
        return gpt.pretrain(source, tmp_path / name, **{"warm_start": False, "device": "cpu"} | options)

    return run


@pytest.fixture
def after_step(monkeypatch):
    """Makes something happen, once, when training has taken so many steps."""

    def arrange(count, event):
        step, counter = Optimizer.step, itertools.count(1)
        monkeypatch.setattr(Optimizer, "step", lambda *args: step(*args) or (next(counter) == count and event()))

    return arrange


def test_it_learns_the_corpus(pretrain):
    model = pretrain()
    assert model.report["perplexity"] < 2 < model.report["history"][0]["perplexity"]  # the least possible is 1.41
    assert model.generate(" the dog", tokens=2, temperature=0) == " the dog barks."


@pytest.mark.parametrize("shuffled", [False, True])
def test_random_text_scores_near_chance_though_it_is_repeated(noise, pretrain, tmp_path, shuffled):
    lines = noise(30, 20, string.ascii_letters + string.digits + string.punctuation) * 7
    if shuffled:
        random.Random(2).shuffle(lines)
    (tmp_path / "noise.txt").write_text("".join(lines))
    report = pretrain(source=tmp_path / "noise.txt", vocab_size=256, lr=1e-2).report
    assert report["perplexity"] > 60  # chance is 94
    assert report["held_out"]["copied"] > report["held_out"]["scored"] > 0 < report["held_out"]["set_aside"]


def test_a_run_that_has_trained_on_the_copies_gets_no_perplexity_from_them(noise, pretrain, tmp_path):
    (tmp_path / "noise.txt").write_text("".join(noise(30, 20) * 7))
    pretrain(source=tmp_path / "noise.txt", steps=1)
    assert pretrain(source=tmp_path / "noise.txt", steps=1, resume=True).report["perplexity"] > 7
    record = json.loads((tmp_path / "lm/w2v-gpt.json").read_text())
    del record["may_set_aside"]  # as version 0.3 stored it
    (tmp_path / "lm/w2v-gpt.json").write_text(json.dumps(record))
    with pytest.warns(W2VWarning, match="no perplexity"):
        report = pretrain(source=tmp_path / "noise.txt", steps=1, resume=True).report
    assert (report["steps"], report["perplexity"], report["history"]) == (3, None, [])


def test_the_best_weights_are_kept_also_across_a_crash(pretrain, after_step, tmp_path, monkeypatch):
    monkeypatch.setattr(
        PretrainingSchedule, "rate", lambda self: 1 if self.steps < 12 else 300
    )  # the late steps ruin it
    after_step(18, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pretrain(steps=20, checkpoint_every=0)
    report = pretrain(resume=True).report
    assert (report["steps"], report["kept_step"]) == (20, 12)
    assert report["perplexity"] < report["history"][-1]["perplexity"] / 2
    assert pretrain(resume=True, steps=0).report["history"][-1]["perplexity"] == report["perplexity"]
    monkeypatch.setattr(PretrainingSchedule, "rate", lambda self: 300)
    assert pretrain(resume=True, steps=3).report["perplexity"] == report["perplexity"]


def test_samples_follow_the_seed_and_may_outrun_the_positions(base):
    model = gpt.load(base)
    first, again, other = (model.generate(tokens=60, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert first.count("\n") > 10
    with pytest.warns(W2VWarning, match="sees only the last 24"):
        model.generate("the cat purrs\n" * 9, tokens=1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_checkpoint_and_resuming_is_exact(pretrain, after_step, tmp_path, number):
    pretrain("whole", steps=16)
    heard = []
    handler = signal.signal(number, lambda number, _: heard.append(number))
    try:
        after_step(7, lambda: signal.raise_signal(number))
        with pytest.raises(KeyboardInterrupt):
            pretrain(steps=16)
    finally:
        signal.signal(number, handler)
    assert heard == [number]
    assert gpt.load(tmp_path / "lm.checkpoint").report["steps"] == 7
    with pytest.raises(W2VError, match="unfinished run"):
        pretrain(steps=16)
    pretrain(resume=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lm", "whole"]
    assert (tmp_path / "lm/model.safetensors").read_bytes() == (tmp_path / "whole/model.safetensors").read_bytes()


def test_a_crash_leaves_the_old_model_and_the_last_checkpoint(pretrain, after_step, tmp_path):
    pretrain(steps=1)
    after_step(3, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        pretrain(steps=9, checkpoint_every=0)
    assert [gpt.load(tmp_path / name).report["steps"] for name in ("lm", "lm.checkpoint")] == [1, 2]


def test_a_finished_model_is_trained_further_but_only_on_the_same_terms(pretrain, corpus, tmp_path):
    with pytest.raises(W2VError, match="nothing to resume"):
        pretrain(resume=True)
    before = pretrain(steps=5).report
    with pytest.raises(W2VError, match="`batch_size=8`, not `batch_size=4`"):
        pretrain(resume=True, batch_size=4)
    (tmp_path / "other.txt").write_text(corpus.read_text().replace("cat", "rat"))
    with pytest.raises(W2VError, match="other text"):
        pretrain(source=tmp_path / "other.txt", resume=True)
    after = pretrain(steps=5, resume=True).report
    assert after["steps"] == 10
    assert after["perplexity"] < before["perplexity"]


def test_the_first_limit_reached_ends_the_run(pretrain, monkeypatch):
    steps = []
    monkeypatch.setattr(Optimizer, "step", lambda self, lr: steps.append(lr))
    monkeypatch.setattr(api, "time", SimpleNamespace(monotonic=lambda: 10.0 * len(steps)))
    assert pretrain(minutes=1, epochs=5).report["steps"] == 6
    assert pretrain(minutes=60, epochs=1, steps=99).report["epochs"] == 1


def test_the_rate_rises_then_falls_to_nothing_by_steps_or_by_time():
    by_steps = [PretrainingSchedule(1000, None, steps=step).rate() for step in (0, 50, 500, 999)]
    by_time = [PretrainingSchedule(None, 1000, seconds=second).rate() for second in (0, 50, 500, 999)]
    assert by_steps == pytest.approx([0, 1, 0.5, 0], abs=0.011)
    assert by_time == pytest.approx([0, 1, 0.5, 0], abs=0.011)


def test_a_new_decoder_starts_from_the_tokens_frequencies(pretrain):
    assert pretrain(steps=0).report["perplexity"] > 200
    assert pretrain(steps=1, lr=1e-9).report["perplexity"] < 15  # the frequencies alone give 8


def test_a_warm_start_gives_each_token_its_own_vectors_direction(pretrain, corpus, tmp_path, monkeypatch):
    train, trained = w2v.train, []
    monkeypatch.setattr(w2v, "train", lambda *args, **options: trained.append(train(*args, **options)) or trained[0])
    pretrain(steps=0, warm_start=True, threads=1)
    w_e = load_file(tmp_path / "lm/model.safetensors")["w_e"]
    for token in bpe.encode(bpe.read(tmp_path / "lm"), ["the cat barks"])[0]:
        centred = torch.tensor(trained[0][str(token)] - trained[0].matrix.mean(axis=0))
        torch.testing.assert_close(w_e[token], centred / centred.norm() * 0.02 * 32**0.5)


def test_tables_are_sources_too(noise, pretrain, tmp_path):
    lines = noise(100, 20)
    (tmp_path / "a.csv").write_text("id,body\n" + "".join(f"1,{line}" for line in lines))
    (tmp_path / "a.txt").write_text("".join(lines))
    plain = pretrain(source=tmp_path / "a.txt", steps=0)
    assert pretrain(source=tmp_path / "a.csv", field="body", steps=0).report == plain.report


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": "huge"}, "tiny, small, gpt1"),
        ({"minuts": 1}, "pretrain has no option 'minuts'. Did you mean `minutes=`"),
        ({"minutes": 0}, "above 0"),
        ({"vocab_size": 10}, "from 256"),
        ({"source": "missing.txt"}, "does not exist"),
        ({"source": [["token", "lists"]]}, "reads paths"),
    ],
)
def test_bad_settings_save_nothing(pretrain, tmp_path, options, message):
    with pytest.raises(W2VError, match=message):
        pretrain(**options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("content", ["", "a few words"])
def test_too_little_text_is_refused(pretrain, tmp_path, content):
    (tmp_path / "short.txt").write_text(content)
    with pytest.raises(W2VError, match=r"only \d+ tokens"):
        pretrain(source=tmp_path / "short.txt")
