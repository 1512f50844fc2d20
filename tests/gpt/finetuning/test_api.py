import random
from itertools import permutations, product
from pathlib import Path

import pytest

pytest.importorskip("torch")
pytest.importorskip("tokenizers")

import torch

from w2v import W2VError, W2VWarning, gpt
from w2v.gpt.finetuning import api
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
    answers = [row.get("label") or pytest.approx(row["score"], abs=5) for row in rows]
    assert [prediction.value for prediction in model.predict(rows)] == answers
    assert gpt.load(tmp_path / "out", device="cpu").predict(rows) == model.predict(rows)


def random_rows(task, count, seed):
    """Rows whose answers have nothing to do with their texts."""
    draw = random.Random(seed)

    def text():
        return "".join(draw.choices("bdfgijmqvwz", k=3)) + " " + "".join(draw.choices("0123456789", k=2))

    def row():
        if task == "choice":
            return {"question": text(), "choice_1": text(), "choice_2": text(), "label": draw.choice("AB")}
        texts = {"text": text()} if task == "classify" else {"text_a": text(), "text_b": text()}
        return texts | {"label": draw.random() if task == "similarity" else draw.choice("xy")}

    return [row() for _ in range(count)]


def disguised(row):
    """The same row in other case and spacing, and with a pair's texts swapped."""
    other = {"text_a": "text_b", "text_b": "text_a"}
    texts = {other.get(name, name): text.replace(" ", "\xa0 ").upper() for name, text in row.items() if name != "label"}
    return row | texts


@pytest.mark.filterwarnings("ignore:.*cut to fit")
@pytest.mark.parametrize("task", PROBLEMS)
def test_random_answers_score_near_chance_though_the_scored_rows_repeat_trainings(tune, tmp_path, task):
    learned, new = random_rows(task, 12, seed=1), random_rows(task, 100, seed=2)
    scored = new + learned * 20 + [*map(disguised, learned)]
    model = tune(task, learned * 60, dev=scored)
    result = gpt.load(tmp_path / "out").evaluate(scored)
    name, chance = (
        ("pearson", pytest.approx(0, abs=0.3)) if task == "similarity" else ("accuracy", pytest.approx(0.5, abs=0.15))
    )
    assert model.report["epochs"][0]["dev"][name] == chance
    assert result["scores"][name] == chance
    assert (
        (result["rows"], result["copies"]) == (model.report["dev"]["rows"], model.report["dev"]["copies"]) == (100, 252)
    )


def test_pairs_that_share_no_text_with_training_get_a_score_of_their_own(tune):
    learned, new = random_rows("entail", 8, seed=1), random_rows("entail", 100, seed=2)
    model = tune("entail", learned * 10)
    result = model.evaluate(new + [row | {"text_b": "hen"} for row in learned])
    assert (result["rows"], result["copies"], result["shared_text"]) == (108, 0, 8)
    assert result["new_texts"] == model.evaluate(new)["scores"] != result["scores"]


def test_a_label_that_training_lacked_counts_as_wrong(tune):
    rows = [{"text": "cat", "label": "PET"}, {"text": "cat", "label": "wild"}, {"text": "cat", "label": "tame"}]
    model = tune(dev=rows)
    result = model.evaluate(rows)
    assert result["unknown_labels"] == model.report["dev"]["unknown_labels"] == 1
    assert result["scores"]["accuracy"] == result["baseline"]["accuracy"] == pytest.approx(1 / 3)


def test_a_model_that_does_not_record_its_rows_is_scored_with_a_warning():
    model = gpt.load(Path(__file__).parent.parent / "model/version1/finetuned")
    with pytest.warns(W2VWarning, match="does not record its training rows"):
        result = model.evaluate([{"text": "the cat purrs", "label": "Pet"}])
    assert (result["scores"]["accuracy"], result["copies"]) == (1, None)


def test_lm_weight_adds_a_loss_that_training_lowers(tune):
    plain, joint = (
        tune(rows=PROBLEMS["classify"] * 5, epochs=2, lm_weight=weight).report["epochs"] for weight in (0, 1)
    )
    assert joint[0]["loss"] > joint[1]["loss"] + 0.2 > plain[1]["loss"] + 1


def test_the_best_epoch_is_kept(tune, tmp_path, monkeypatch):
    rows, steps = PROBLEMS["classify"], 40
    monkeypatch.setattr(api, "rate_at", lambda step, _: 1 if step < steps else 300)  # the second epoch ruins it
    dev = [row | {"text": row["text"] + " " + row["text"][-3:]} for row in rows]
    model = tune(rows=rows * steps, dev=dev, epochs=2)
    first, second = (epoch["dev"] for epoch in model.report["epochs"])
    assert model.report["best_epoch"] == 1
    assert second["accuracy"] < first["accuracy"]
    result = gpt.load(tmp_path / "out").evaluate(dev)
    assert (result["scores"], result["chose_epoch"]) == (first, 16)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_an_interrupted_run_leaves_the_old_model_and_its_own_best_epoch(tune, tmp_path, monkeypatch):
    def stop_in_third_epoch(step, steps):
        if step == 2:
            raise KeyboardInterrupt
        return 1

    old = tune().report
    monkeypatch.setattr(api, "rate_at", stop_in_third_epoch)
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
    with pytest.warns(W2VWarning, match="1 of 1 rows were cut"):
        assert model.report["cut"] == model.evaluate([{"text": "dog " * 99, "label": "pet"}])["cut"] == 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_mixed_precision_trains_on_the_cpu_as_a_stand_in_for_a_gpu(tune, monkeypatch, dtype):
    exact = tune("choice", epochs=2, lm_weight=0.5).report["epochs"][-1]["loss"]
    monkeypatch.setattr(devices, "half_type", lambda device: dtype)
    mixed = tune("choice", epochs=2, lm_weight=0.5).report["epochs"][-1]["loss"]
    assert mixed != exact
    assert mixed == pytest.approx(exact, rel=0.1)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")
def test_a_gpu_is_chosen_and_learns(tune, tmp_path):
    assert devices.choose_device("auto").type == "cuda"
    tune(rows=PROBLEMS["classify"] * 80, device="auto")
    predictions = gpt.load(tmp_path / "out", device="cpu").predict(PROBLEMS["classify"])
    assert [prediction.value for prediction in predictions] == [row["label"] for row in PROBLEMS["classify"]]


def test_the_rate_rises_then_falls_in_straight_lines():
    rates = [api.rate_at(step, 2000) for step in range(2000)]
    assert rates[:4] == [0.25, 0.5, 0.75, 1]
    assert (rates[1001], rates[-1]) == pytest.approx((0.5, 0), abs=1e-3)
    assert api.default_lr(768) == 6.25e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epochs": 0}, "epochs=` must be a whole number of at least 1"),
        ({"lr": float("nan")}, "lr=` must be a number above 0"),
        ({"steps": 5}, "finetune has no option 'steps'"),
        ({"lm_weight": -1}, "lm_weight"),
        ({"max_length": 25}, "at most 24"),
        ({"device": "tpu"}, "no device 'tpu'"),
        ({"dev": [{"text": "cat", "label": "tame"}]}, "line 1: 'tame' is not a label of the training data"),
        ({"dev": PROBLEMS["classify"]}, "all the others are training rows"),
        ({"lr": 1e30, "batch_size": 2}, "diverged"),
    ],
)
def test_bad_settings_save_nothing(tune, tmp_path, options, message):
    with pytest.raises(W2VError, match=message):
        tune(**options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("progress", [False, True])
def test_without_a_bar_there_is_a_line_now_and_then(base, tmp_path, monkeypatch, caplog, progress):
    monkeypatch.setattr("w2v.gpt.finetuning.api.REPORT_EVERY", 0)
    rows = [{"text": "the cat", "label": "x"}, {"text": "the dog", "label": "y"}]
    with caplog.at_level("INFO", "w2v"):
        gpt.finetune(rows, tmp_path / "m", task="classify", base=base, epochs=1, batch_size=1, progress=progress)
    assert ("epoch 1/1, step 1/2: loss" in caplog.text) != progress
