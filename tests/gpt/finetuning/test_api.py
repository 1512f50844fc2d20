from itertools import permutations, product

import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")

import torch

from w2v import W2VError, W2VWarning, gpt
from w2v.gpt.finetuning import api, loop
from w2v.gpt.model import devices

ANIMALS = ["cat", "dog", "fox", "hen"]
PETS = ANIMALS[:2]
PAIRS = list(product(ANIMALS, repeat=2))
PROBLEMS = {
    "classify": [{"text": f"the {a} {b}", "label": "pet" if a in PETS else "wild"} for a, b in PAIRS],
    "entail": [
        {"premise": a, "hypothesis": b, "label": "no" if a not in PETS else "yes" if b in PETS else "maybe"}
        for a, b in PAIRS
    ],
    "similarity": [{"text_a": a, "text_b": b, "score": 10 + 20 * ((a in PETS) + (b in PETS))} for a, b in PAIRS],
    "choice": [
        {"question": "purrs", "choices": answers, "label": "ABC"[answers.index("cat")]}
        for answers in permutations(ANIMALS, 3)
        if "cat" in answers
    ],
}


@pytest.fixture(scope="module")
def base(corpus, tmp_path_factory):
    """Random weights. The corpus needs no attention, so a model trained on it is a worse start for these problems."""
    folder = tmp_path_factory.mktemp("random") / "lm"
    gpt.pretrain(corpus, folder, steps=0, warm_start=False)
    return folder


@pytest.fixture
def tune(base, tmp_path):
    def run(task="classify", rows=None, **options):
        options = {"epochs": 1, "lr": 3e-3, "batch_size": 16, "lm_weight": 0, "device": "cpu"} | options
        return gpt.finetune(rows or PROBLEMS[task], tmp_path / "out", task=task, base=base, **options)

    return run


@pytest.mark.parametrize("task", PROBLEMS)
def test_each_task_learns_a_small_problem_and_is_saved(tune, tmp_path, task):
    rows = PROBLEMS[task]
    model = tune(task, rows * 80)
    result = model.evaluate(rows)
    score = "pearson" if task == "similarity" else "accuracy"
    assert result["scores"][score] > 0.95
    assert result["baseline"][score] <= 0.5
    assert gpt.load(tmp_path / "out", device="cpu").predict(rows) == model.predict(rows)


def test_lm_weight_adds_a_loss_that_training_lowers(tune):
    plain, joint = (
        tune(rows=PROBLEMS["classify"] * 5, epochs=2, lm_weight=weight).report["epochs"] for weight in (0, 1)
    )
    assert joint[0]["loss"] > joint[1]["loss"] + 0.2 > plain[1]["loss"] + 1


def test_the_best_epoch_is_kept(tune, tmp_path, monkeypatch):
    rows, steps = PROBLEMS["classify"], 40
    monkeypatch.setattr(loop, "rate_at", lambda step, _: 1 if step < steps else 300)  # the second epoch ruins it
    model = tune(rows=rows * steps, dev=rows, epochs=2)
    first, second = (epoch["dev"] for epoch in model.report["epochs"])
    assert model.report["best_epoch"] == 1
    assert second["accuracy"] < first["accuracy"]
    assert gpt.load(tmp_path / "out").evaluate(rows)["scores"] == first
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_an_interrupted_run_leaves_the_old_model_and_its_own_best_epoch(tune, tmp_path, monkeypatch):
    def stop_in_third_epoch(step, steps):
        if step == 2:
            raise KeyboardInterrupt
        return 1

    old = tune().report
    monkeypatch.setattr(loop, "rate_at", stop_in_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        tune(epochs=3)
    assert gpt.load(tmp_path / "out").report == old
    assert gpt.load(tmp_path / "out.checkpoint").report["best_epoch"] == 2


def test_the_seed_fixes_the_result_and_leaves_the_callers_alone(tune):
    state = torch.get_rng_state()
    first, again, other = (tune(seed=seed).predict(PROBLEMS["classify"]) for seed in (1, 1, 2))
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), state)


def test_overlong_rows_are_cut_and_counted(tune):
    rows = [*PROBLEMS["classify"], {"text": "cat " * 99, "label": "pet"}]
    with pytest.warns(W2VWarning, match=r"1 of 17 rows were cut to fit 24 tokens .*line 17"):
        model = tune(rows=rows)
        assert model.report["cut"] == model.evaluate(rows)["cut"] == 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_trains_on_the_cpu_as_a_stand_in_for_a_gpu(tune, monkeypatch, dtype):
    exact = tune("choice", epochs=2, lm_weight=0.5).report["epochs"][-1]["loss"]
    for module in ("devices", "optimizer"):
        monkeypatch.setattr(f"w2v.gpt.model.{module}.half_type", lambda device: dtype)
    mixed = tune("choice", epochs=2, lm_weight=0.5).report["epochs"][-1]["loss"]
    assert mixed != exact
    assert mixed == pytest.approx(exact, rel=0.1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_gpu_is_chosen_and_learns(tune, tmp_path):
    assert devices.choose_device("auto").type == "cuda"
    tune(rows=PROBLEMS["classify"] * 80, device="auto")
    assert gpt.load(tmp_path / "out", device="cpu").evaluate(PROBLEMS["classify"])["scores"]["accuracy"] == 1


def test_the_rate_rises_then_falls_in_straight_lines():
    rates = [loop.rate_at(step, 2000) for step in range(2000)]
    assert rates[:4] == [0.25, 0.5, 0.75, 1]
    assert (rates[1001], rates[-1]) == pytest.approx((0.5, 0), abs=1e-3)
    assert api.default_lr(768) == 6.25e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs= must be a whole number of at least 1"),
        ({"lr": float("nan")}, "lr= must be a number above 0"),
        ({"lm_weight": -1}, "lm_weight"),
        ({"max_length": 25}, "at most 24"),
        ({"device": "tpu"}, "no device 'tpu'"),
        ({"dev": [{"text": "cat", "label": "tame"}]}, "line 1: 'tame' is not a label of the training data"),
        ({"lr": 1e30, "batch_size": 2}, "diverged"),
    ],
)
def test_bad_settings_save_nothing(tune, tmp_path, options, message):
    with pytest.raises(W2VError, match=message):
        tune(**options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("progress", [False, True])
def test_without_a_bar_there_is_a_line_now_and_then(base, tmp_path, monkeypatch, caplog, progress):
    monkeypatch.setattr("w2v.gpt.finetuning.loop.REPORT_EVERY", 0)
    rows = [{"text": "the cat", "label": "x"}, {"text": "the dog", "label": "y"}]
    with caplog.at_level("INFO", "w2v"):
        gpt.finetune(rows, tmp_path / "m", task="classify", base=base, epochs=1, batch_size=1, progress=progress)
    assert ("epoch 1/1, step 1/2: loss" in caplog.text) != progress
