"""This module defines what a task predicts (a label, a score, or one of several answers) and how it is scored.

Every target has three methods. `encode` turns the user's labels into the network's numbers, `decode` turns one row's
logits into a prediction, and `score` compares logits with the truth, beside a baseline. A target's field names are part
of the saved format.
"""

import math
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from w2v.analysis.evaluate import correlations
from w2v.errors import W2VError, inform, plural, warn
from w2v.gpt.finetuning.examples import Example, refuse_rows
from w2v.io.tables.values import caseless_key

MIN_PAIRS = 10  # with fewer, luck alone often gives a correlation like a good model's


class Prediction(NamedTuple):
    """A prediction is a label with its probability, or a score, whose probability is None."""

    value: str | float
    probability: float | None


@dataclass
class LabelTarget:
    """This target is one of some classes. Similarity has two, and the sigmoid gives the second one's probability."""

    names: list[str]
    majority: int  # the commonest class in training, which is the baseline's prediction

    def encode(self, examples: list[Example]) -> Tensor:
        """Number the labels. One that training lacked gets a number below 0, which no guess can match."""
        numbers, keys = self._class_numbers(), [caseless_key(example.label) for example in examples]
        if numbers.keys().isdisjoint(keys):
            _refuse_labels(examples, "is not a label of the training data", f"Use one of {_list_some(self.names)}.")
        numbers |= {key: -number for number, key in enumerate(sorted({*keys} - {*numbers}), 1)}
        return torch.tensor([numbers[key] for key in keys], dtype=torch.int64)

    def decode(self, logits: Tensor, example: Example) -> Prediction:
        return _likeliest(self.names, logits)

    def score(self, logits: list[Tensor], truth: Tensor) -> dict[str, Any]:
        numbers = self._class_numbers()
        of_output = torch.tensor([numbers[caseless_key(name)] for name in self.names])
        guesses = of_output[torch.stack([_probabilities(row).argmax() for row in logits])]
        return {
            "scores": label_metrics(guesses, truth, len(numbers)),
            "baseline": label_metrics(of_output[self.majority].expand_as(truth), truth, len(numbers)),
            "baseline_prediction": self.names[self.majority],
        }

    def _class_numbers(self) -> dict[str, int]:
        """Number the distinct labels. A stored model may have an output for each of a label's spellings."""
        return {key: number for number, key in enumerate(dict.fromkeys(map(caseless_key, self.names)))}


@dataclass
class ScoreTarget:
    """This target is a real number. The sigmoid's range is mapped to that of the training scores."""

    low: float
    high: float
    mean: float

    def encode(self, examples: list[Example]) -> Tensor:
        return (_parse_scores(examples) - self.low) / (self.high - self.low)

    def decode(self, logits: Tensor, example: Example) -> Prediction:
        return Prediction(self._scaled(logits.sigmoid()).item(), None)

    def score(self, logits: list[Tensor], truth: Tensor) -> dict[str, Any]:
        truth = self._scaled(truth)
        return {
            "scores": score_metrics(self._scaled(torch.cat(logits).sigmoid()), truth),
            "baseline": score_metrics(torch.full_like(truth, self.mean), truth),
            "baseline_prediction": self.mean,
        }

    def _scaled(self, shares: Tensor) -> Tensor:
        return self.low + (self.high - self.low) * shares.double()


@dataclass
class ChoiceTarget:
    """This target is one of the example's own answers."""

    first: str | None  # what labels call the first answer: 1, 0, A or a; None if they give the answer's text
    majority: int = 0  # the commonest position of the right answer in training

    def names(self, example: Example) -> list[str]:
        """Return the label that would select each of the example's answers."""
        answers = example.texts[2:]
        if self.first is None:
            return answers
        return [_position_name(self.first, number) for number in range(len(answers))]

    def find(self, example: Example) -> int | None:
        """Return the index of the answer that the example's label selects, or None if there is none."""
        names = self.names(example)
        if example.label in names:  # two answers may differ by nothing but their case
            return names.index(example.label)
        keys, label = [caseless_key(name) for name in names], caseless_key(example.label)
        return keys.index(label) if label in keys else None

    def encode(self, examples: list[Example]) -> Tensor:
        style = f"count the answers from {self.first}" if self.first else "repeat the right answer's text"
        found = [self.find(example) for example in examples]
        return _tensor_or_refuse(examples, found, "is not one of the row's answers", f"This task's labels {style}.")

    def decode(self, logits: Tensor, example: Example) -> Prediction:
        return _likeliest(self.names(example), logits)

    def score(self, logits: list[Tensor], truth: Tensor) -> dict[str, Any]:
        guesses = torch.stack([row.argmax() for row in logits])
        return {
            "scores": {"accuracy": accuracy(guesses, truth)},
            "baseline": {"accuracy": accuracy(torch.full_like(truth, self.majority), truth)},
            "baseline_prediction": _position_name(self.first or "1", self.majority),
        }


Target = LabelTarget | ScoreTarget | ChoiceTarget
# The keys are those of the saved format.
KINDS: dict[str, type[Target]] = {"labels": LabelTarget, "scores": ScoreTarget, "answers": ChoiceTarget}


def learn_target(task: str, examples: list[Example]) -> Target:
    """Infer from the training labels what is to be predicted, and warn of labels that look wrong."""
    if task == "choice":
        return _learn_choice_target(examples)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        spellings[caseless_key(example.label)][example.label] += 1
    if len(spellings) < 2:
        raise W2VError(f"Every training row has the label {examples[0].label!r}. Learning needs at least two.")
    if task == "similarity" and len(spellings) > 2:
        scores = _parse_scores(examples).tolist()
        return ScoreTarget(min(scores), max(scores), statistics.fmean(scores))
    groups = [[name for name, _ in counts.most_common()] for counts in spellings.values()]
    if merged := [group for group in groups if len(group) > 1]:
        inform(
            f"Found several spellings of {plural(len(merged), 'label')}, and kept the commonest: "
            f"{_list_some(merged[0][:1])} also stands for {_list_some(merged[0][1:])}."
        )
    names = sorted(group[0] for group in groups)
    if len({key.rstrip(".") for key in spellings}) < len(names):
        warn(f"Some labels differ only by a full stop, and are learned as different classes: {_list_some(names)}.")
    elif len(names) > (3 if task == "entail" else max(20, len(examples) / 2)):
        warn(f"{len(names):,} different labels are many for this task: {_list_some(names)}. Is the label column right?")
    return LabelTarget(names, _commonest(LabelTarget(names, 0).encode(examples)))


def count_unknown_labels(target: Target, truth: Tensor) -> int:
    """Count the rows whose label the model cannot give."""
    return int((truth < 0).sum()) if isinstance(target, LabelTarget) else 0


def output_count(task: str, target: Target) -> int:
    """Return the number of outputs of the task's linear layer, Wy."""
    return len(target.names) if isinstance(target, LabelTarget) and task != "similarity" else 1


def _learn_choice_target(examples: list[Example]) -> ChoiceTarget:
    """Infer whether labels count the answers from 1, 0 or A, or repeat their text, by which fits the most rows."""
    lower = 2 * sum(example.label.islower() for example in examples) > len(examples)
    styles = [ChoiceTarget(first) for first in ("1", "0", "a" if lower else "A", None)]
    found = [[style.find(example) for example in examples] for style in styles]
    best = min(range(len(styles)), key=lambda number: found[number].count(None))
    if None not in found[-1] and found[-1] != found[best]:
        # Every label matches an answer's text, so the labels are texts, unless the answers are themselves positions.
        if all(_answers_are_positions(example, styles[best]) for example in examples):
            other = "1, 2, 3" if styles[best].first in ("A", "a") else "A, B, C"
            raise W2VError(
                f"The labels could be the answers' texts, or their positions counted from {styles[best].first}. "
                f"Give the positions as {other}."
            )
        best = -1
    return ChoiceTarget(styles[best].first, _commonest(styles[best].encode(examples)))


def _position_name(first: str, number: int) -> str:
    """Return the name of the answer at index `number`, where the first answer is called `first`."""
    return str(int(first) + number) if first.isdigit() else chr(ord(first) + number)


def _answers_are_positions(example: Example, style: ChoiceTarget) -> bool:
    """Return whether the answers are just the names of positions, such as "2" and "1"."""
    return {*map(caseless_key, style.names(example))} == {*map(caseless_key, example.texts[2:])}


def _likeliest(names: list[str], logits: Tensor) -> Prediction:
    probability, number = _probabilities(logits).max(dim=0)
    return Prediction(names[number], probability.item())


def _probabilities(logits: Tensor) -> Tensor:
    """Return the softmax of a row's logits. A single logit is a sigmoid over two classes."""
    # softmax([0, z]) = [1 - sigmoid(z), sigmoid(z)]
    return (torch.cat([torch.zeros(1), logits]) if len(logits) == 1 else logits).softmax(dim=0)


def _parse_scores(examples: list[Example]) -> Tensor:
    """Read every example's label as a number, and raise for those that are not numbers."""
    # "2,600" is a decimal in some countries and thousands in others. Another row may settle which.
    labels = [example.label for example in examples]
    if any(re.fullmatch(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))", label) for label in labels):
        labels = [label.replace(",", ".") for label in labels]
    fix = 'Similarity needs a score such as 3.5 in every row, or just two labels. For more labels, use `task="entail"`.'
    return _tensor_or_refuse(examples, [_parse_score(label) for label in labels], "is not a number", fix, torch.float64)


def _parse_score(label: str) -> float | None:
    try:
        return float(label) if math.isfinite(float(label)) else None
    except ValueError:
        return None


def _tensor_or_refuse(
    examples: list[Example], values: list, fault: str, fix: str, dtype: torch.dtype = torch.int64
) -> Tensor:
    """Return the examples' values as a tensor, or raise with the rows whose value is None."""
    _refuse_labels([example for example, value in zip(examples, values, strict=True) if value is None], fault, fix)
    return torch.tensor(values, dtype=dtype)


def _refuse_labels(examples: list[Example], fault: str, fix: str) -> None:
    """Raise if there are any such examples, and show their labels."""
    refuse_rows([f"{example.place}: {example.label[:40]!r} {fault}" for example in examples], fix)


def _commonest(numbers: Tensor) -> int:
    return Counter(numbers.tolist()).most_common(1)[0][0]


def _list_some(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:8]) + (", ..." if len(names) > 8 else "")


def label_metrics(guesses: Tensor, truth: Tensor, classes: int) -> dict[str, float]:
    """Return the accuracy, and F1 for two classes or macro F1 for more."""
    scores = {"accuracy": accuracy(guesses, truth)}
    if classes == 2:
        return scores | {"f1": f1(guesses, truth, 1)}
    seen = {*guesses.tolist(), *truth.tolist()}
    return scores | {"macro_f1": statistics.fmean(f1(guesses, truth, label) for label in seen)}


def score_metrics(guesses: Tensor, truth: Tensor) -> dict[str, float]:
    """Return the correlations and the RMSE, or for very few rows only the RMSE."""
    rmse = (guesses - truth).square().mean().sqrt().item()
    if len(truth) < MIN_PAIRS:
        return {"rmse": rmse}
    found = correlations(guesses.double().numpy(), truth.double().numpy())
    return {
        "pearson": found["pearson"] or 0.0,  # it is None if either side never varies
        "spearman": found["spearman"] or 0.0,
        "rmse": rmse,
    }


def selection_score(scores: dict[str, float]) -> float:
    """Return the first of the metrics, which chooses the best epoch, signed so that higher is better."""
    name, value = next(iter(scores.items()))
    return -value if name == "rmse" else value


def accuracy(guesses: Tensor, truth: Tensor) -> float:
    return (guesses == truth).double().mean().item()


def f1(guesses: Tensor, truth: Tensor, label: int) -> float:
    predicted, actual = guesses == label, truth == label
    return 2 * int((predicted & actual).sum()) / max(int(predicted.sum() + actual.sum()), 1)
