import pytest

pytest.importorskip("torch")

import torch

from w2v import W2VError, W2VWarning
from w2v.gpt.finetuning import metrics
from w2v.gpt.finetuning.examples import Example
from w2v.gpt.finetuning.targets import Labels, Scores, learn_target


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
    assert target == Scores(10, 60, 30)
    assert target.encode(labelled("35", "60")).tolist() == [0.5, 1]
    assert target.decode(torch.zeros(1), None) == (35, None)


def test_similarity_with_two_labels_predicts_them_through_the_sigmoid():
    target = learn_target("similarity", labelled("same", "other"))
    assert target.decode(torch.tensor([2.0]), None) == ("same", pytest.approx(0.8808, abs=1e-4))
    assert target.decode(torch.tensor([-2.0]), None).value == "other"


def test_decimal_commas_are_read_unless_they_could_be_thousands():
    assert learn_target("similarity", labelled("0,5", "2,500", "3")) == Scores(0.5, 3, 2)
    with pytest.raises(W2VError, match="line 3: '2,500' is not a number"):
        learn_target("similarity", labelled("1", "2,500", "3"))


def test_a_label_is_the_same_however_a_program_spells_it():
    assert Labels(["0", "1", "true"], 0).encode(labelled("1.0", "0", "TRUE")).tolist() == [1, 0, 2]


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


@pytest.mark.parametrize(("task", "labels", "message"), [("classify", "aAb", "look alike"), ("entail", "enc-", "many")])
def test_suspicious_labels_get_a_warning(task, labels, message):
    with pytest.warns(W2VWarning, match=message):
        learn_target(task, labelled(*labels))


def test_metrics_worked_by_hand():
    scores = metrics.of_scores(torch.tensor([1.0, 2, 2, 7]), torch.tensor([1.0, 2, 3, 4]))
    assert scores == pytest.approx({"pearson": 9 / 110**0.5, "spearman": 0.9**0.5, "rmse": 2.5**0.5})
    scores = metrics.of_labels(torch.tensor([0, 0, 1, 2]), torch.tensor([0, 1, 1, 2]), classes=3)
    assert scores == pytest.approx({"accuracy": 0.75, "macro_f1": 7 / 9})
