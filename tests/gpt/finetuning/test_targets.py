import pytest

pytest.importorskip("torch")

import torch

from w2v import W2VError, W2VWarning
from w2v.gpt.finetuning.examples import Example
from w2v.gpt.finetuning.targets import (
    LabelTarget,
    ScoreTarget,
    label_metrics,
    learn_target,
    score_metrics,
    selection_score,
)


def labelled(*labels):
    return [Example(f"line {line}", ["", "q", "x", "y", "z"], label) for line, label in enumerate(labels, 2)]


def test_the_baseline_is_trainings_majority_not_the_scored_rows():
    target = learn_target("classify", labelled("yes", "no", "yes"))
    logits = list(torch.tensor([[1.0, 0], [0, 1], [1, 0], [0, 1]]))
    assert target.score(logits, target.encode(labelled("no", "no", "no", "yes"))) == {
        "scores": {"accuracy": 0.75, "f1": pytest.approx(2 / 3)},
        "baseline": {"accuracy": 0.25, "f1": 0.4},
        "baseline_prediction": "yes",
    }


def test_scores_keep_the_users_scale():
    target = learn_target("similarity", labelled("10", "20", "60"))
    assert target == ScoreTarget(10, 60, 30)
    assert target.encode(labelled("35", "60")).tolist() == [0.5, 1]
    assert target.decode(torch.zeros(1), None) == (35, None)


def test_similarity_with_two_labels_predicts_them_through_the_sigmoid():
    target = learn_target("similarity", labelled("same", "other"))
    assert target.decode(torch.tensor([2.0]), None) == ("same", pytest.approx(0.8808, abs=1e-4))
    assert target.decode(torch.tensor([-2.0]), None).value == "other"


def test_decimal_commas_are_read_unless_they_could_be_thousands():
    assert learn_target("similarity", labelled("0,5", "2,500", "3")) == ScoreTarget(0.5, 3, 2)
    with pytest.raises(W2VError, match="line 3: '2,500' is not a number"):
        learn_target("similarity", labelled("1", "2,500", "3"))


def test_a_label_is_the_same_however_a_program_spells_it():
    assert LabelTarget(["0", "1", "true"], 0).encode(labelled("1.0", "0", "TRUE")).tolist() == [1, 0, 2]


def test_the_spellings_of_a_label_are_one_class_under_the_commonest(caplog):
    examples = labelled("top  up", "Top up", "Top up", "top\xa0up", "1", "1.0", "1")
    with caplog.at_level("INFO", "w2v"):
        target = learn_target("classify", examples)
    assert target == LabelTarget(["1", "Top up"], majority=1)
    assert target.encode(examples).tolist() == [1, 1, 1, 1, 0, 0, 0]
    assert "several spellings of 2 labels" in caplog.text


def test_a_stored_model_with_an_output_for_each_spelling_is_scored_by_label():
    target = LabelTarget(["No", "no", "yes"], majority=1)
    result = target.score(list(torch.eye(3)), target.encode(labelled("no", "NO", "Yes")))
    assert (result["scores"], result["baseline"]["accuracy"]) == ({"accuracy": 1, "f1": 1}, pytest.approx(2 / 3))


def test_labels_that_match_an_answers_text_in_every_row_are_no_positions():
    sums = [Example("", ["", "q", *answers], label) for answers, label in [("271", "2"), ("593", "3"), ("416", "1")]]
    assert learn_target("choice", sums).encode(sums).tolist() == [0, 2, 1]
    with pytest.raises(W2VError, match="Give the positions as A, B, C"):
        learn_target("choice", [Example("", ["", "q", "2", "1"], "1")])


def test_answers_that_differ_only_in_case_stay_apart():
    examples = [Example("", ["", "q", "Polish", "polish", "wax"], label) for label in ("polish", "Polish", "WAX")]
    assert learn_target("choice", examples).encode(examples).tolist() == [1, 0, 2]


def test_a_handful_of_scores_get_no_correlation_and_the_lower_error_wins():
    near, far = (score_metrics(torch.tensor([1.0, guess]), torch.tensor([1.0, 2])) for guess in (2, 9))
    assert near == {"rmse": 0}
    assert selection_score(near) > selection_score(far)


@pytest.mark.parametrize("labels", ["132", "021", "ACB", "acb", "xzy"])
def test_answers_are_named_as_in_training(labels):
    examples = labelled(*labels)
    target = learn_target("choice", examples)
    assert target.encode(examples).tolist() == [0, 2, 1]
    assert target.decode(torch.tensor([0.0, 0, 1]), examples[0]).value == labels[1]


@pytest.mark.parametrize(
    ("task", "labels", "message"),
    [
        ("classify", ["a", "a"], "at least two"),
        ("similarity", ["1", "2", "n/a", "nan"], "line 4: 'n/a' is not a number; line 5"),
        ("choice", ["1", "3", "3", "4"], "line 5: '4' is not one of the row's answers"),
    ],
)
def test_unusable_labels_are_refused(task, labels, message):
    with pytest.raises(W2VError, match=message):
        learn_target(task, labelled(*labels))


@pytest.mark.parametrize(
    ("task", "labels", "message"), [("classify", ["a", "A.", "b"], "full stop"), ("entail", "enc-", "many")]
)
def test_suspicious_labels_get_a_warning(task, labels, message):
    with pytest.warns(W2VWarning, match=message):
        learn_target(task, labelled(*labels))


def test_metrics_worked_by_hand():
    scores = score_metrics(torch.tensor([1.0, 2, 2, 7] * 3), torch.tensor([1.0, 2, 3, 4] * 3))
    assert scores == pytest.approx({"pearson": 9 / 110**0.5, "spearman": 0.9**0.5, "rmse": 2.5**0.5})
    scores = label_metrics(torch.tensor([0, 0, 1, 2]), torch.tensor([0, 1, 1, 2]), classes=3)
    assert scores == pytest.approx({"accuracy": 0.75, "macro_f1": 7 / 9})
