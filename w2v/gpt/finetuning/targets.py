"""What a task predicts, in the user's terms and in the network's: labels, scores, or one of several answers."""

import math
import re
import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from w2v.errors import W2VError, inform, warn
from w2v.gpt.finetuning import metrics
from w2v.gpt.finetuning.examples import Example, refuse
from w2v.io.tables.values import caseless_key


class Prediction(NamedTuple):
    """A label with its probability, or a score, which has none."""

    value: str | float
    probability: float | None


@dataclass
class Labels:
    """Classes. For similarity there are two, and the sigmoid gives the second one's probability."""

    names: list[str]
    majority: int

    def encode(self, examples: list[Example]) -> Tensor:
        """Number the labels. One that training lacked gets a number below 0, which no guess can match."""
        numbers, keys = self._numbers(), [caseless_key(example.label) for example in examples]
        if numbers.keys().isdisjoint(keys):
            found = [None] * len(examples)
            _checked(examples, found, "is not a label of the training data", f"Use one of {_some(self.names)}.")
        numbers |= {key: -number for number, key in enumerate(sorted({*keys} - {*numbers}), 1)}
        return torch.tensor([numbers[key] for key in keys], dtype=torch.int64)

    def decode(self, logits: Tensor, example: Example) -> Prediction:
        probability, number = _probabilities(logits).max(dim=0)
        return Prediction(self.names[number], probability.item())

    def score(self, logits: list[Tensor], truth: Tensor) -> dict[str, Any]:
        numbers = self._numbers()
        of_output = torch.tensor([numbers[caseless_key(name)] for name in self.names])
        guesses = of_output[torch.stack([_probabilities(row).argmax() for row in logits])]
        return {
            "scores": metrics.of_labels(guesses, truth, len(numbers)),
            "baseline": metrics.of_labels(of_output[self.majority].expand_as(truth), truth, len(numbers)),
            "baseline_prediction": self.names[self.majority],
        }

    def _numbers(self) -> dict[str, int]:
        """Number the distinct labels. A stored model may have an output for each of a label's spellings."""
        return {key: number for number, key in enumerate(dict.fromkeys(map(caseless_key, self.names)))}


@dataclass
class Scores:
    """Real numbers. The sigmoid's range stands for the training data's, from lowest to highest."""

    low: float
    high: float
    mean: float

    def encode(self, examples: list[Example]) -> Tensor:
        return (_numbers(examples) - self.low) / (self.high - self.low)

    def decode(self, logits: Tensor, example: Example) -> Prediction:
        return Prediction(self._scaled(logits.sigmoid()).item(), None)

    def score(self, logits: list[Tensor], truth: Tensor) -> dict[str, Any]:
        truth = self._scaled(truth)
        return {
            "scores": metrics.of_scores(self._scaled(torch.cat(logits).sigmoid()), truth),
            "baseline": metrics.of_scores(torch.full_like(truth, self.mean), truth),
            "baseline_prediction": self.mean,
        }

    def _scaled(self, shares: Tensor) -> Tensor:
        return self.low + (self.high - self.low) * shares.double()


@dataclass
class Answers:
    """One of an example's own answers."""

    first: str | None  # what labels call the first answer: 1, 0, A or a; None if they give the answer's text
    majority: int = 0

    def names(self, example: Example) -> list[str]:
        answers = example.texts[2:]
        if self.first is None:
            return answers
        if self.first.isdigit():
            return [str(int(self.first) + number) for number in range(len(answers))]
        return [chr(ord(self.first) + number) for number in range(len(answers))]

    def find(self, example: Example) -> int | None:
        names = self.names(example)
        if example.label in names:  # two answers may differ by nothing but their case
            return names.index(example.label)
        keys, label = [caseless_key(name) for name in names], caseless_key(example.label)
        return keys.index(label) if label in keys else None

    def encode(self, examples: list[Example]) -> Tensor:
        style = f"count the answers from {self.first}" if self.first else "repeat the right answer's text"
        found = [self.find(example) for example in examples]
        return _checked(examples, found, "is not one of the row's answers", f"This task's labels {style}.")

    def decode(self, logits: Tensor, example: Example) -> Prediction:
        probability, number = _probabilities(logits).max(dim=0)
        return Prediction(self.names(example)[number], probability.item())

    def score(self, logits: list[Tensor], truth: Tensor) -> dict[str, Any]:
        guesses = torch.stack([row.argmax() for row in logits])
        numbered = Answers(self.first or "1").names(Example("", [""] * (self.majority + 3), ""))
        return {
            "scores": {"accuracy": metrics.accuracy(guesses, truth)},
            "baseline": {"accuracy": metrics.accuracy(torch.full_like(truth, self.majority), truth)},
            "baseline_prediction": numbered[-1],
        }


Target = Labels | Scores | Answers
KINDS: dict[str, type[Target]] = {"labels": Labels, "scores": Scores, "answers": Answers}


def learn_target(task: str, examples: list[Example]) -> Target:
    """Tell from the training data's labels what is to be predicted."""
    if task == "choice":
        return _learn_answers(examples)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        spellings[caseless_key(example.label)][example.label] += 1
    if len(spellings) < 2:
        raise W2VError(f"Every training row has the label {examples[0].label!r}. Learning needs at least two.")
    if task == "similarity" and len(spellings) > 2:
        scores = _numbers(examples).tolist()
        return Scores(min(scores), max(scores), statistics.fmean(scores))
    groups = [[name for name, _ in counts.most_common()] for counts in spellings.values()]
    if merged := [group for group in groups if len(group) > 1]:
        inform(
            f"{len(merged):,} label(s) are spelled in several ways, and take the commonest: "
            f"{_some(merged[0][:1])} also stands for {_some(merged[0][1:])}."
        )
    names = sorted(group[0] for group in groups)
    if len({key.rstrip(".") for key in spellings}) < len(names):
        warn(f"Some labels differ only by a full stop, and are learned as different classes: {_some(names)}.")
    elif len(names) > (3 if task == "entail" else max(20, len(examples) / 2)):
        warn(f"{len(names):,} different labels are many for this task: {_some(names)}. Is the label column right?")
    return Labels(names, _commonest(Labels(names, 0).encode(examples)))


def unknown_labels(target: Target, truth: Tensor) -> int:
    """Count the rows whose label the model cannot give."""
    return int((truth < 0).sum()) if isinstance(target, Labels) else 0


def outputs(task: str, target: Target) -> int:
    """The number of columns in Wy."""
    return len(target.names) if isinstance(target, Labels) and task != "similarity" else 1


def _learn_answers(examples: list[Example]) -> Answers:
    lower = 2 * sum(example.label.islower() for example in examples) > len(examples)
    styles = [Answers(first) for first in ("1", "0", "a" if lower else "A", None)]
    found = [[style.find(example) for example in examples] for style in styles]
    best = min(range(len(styles)), key=lambda number: found[number].count(None))
    if None not in found[-1] and found[-1] != found[best]:
        # Positions would not match an answer's text in every row, unless the answers are themselves those positions.
        if all(_spells_its_positions(example, styles[best]) for example in examples):
            other = "1, 2, 3" if styles[best].first in ("A", "a") else "A, B, C"
            raise W2VError(
                f"The labels could be the answers' texts, or their positions counted from {styles[best].first}. "
                f"Give the positions as {other}."
            )
        best = -1
    return Answers(styles[best].first, _commonest(styles[best].encode(examples)))


def _spells_its_positions(example: Example, style: Answers) -> bool:
    return {*map(caseless_key, style.names(example))} == {*map(caseless_key, example.texts[2:])}


def _probabilities(logits: Tensor) -> Tensor:
    # softmax([0, z]) = [1 - sigmoid(z), sigmoid(z)]
    return (torch.cat([torch.zeros(1), logits]) if len(logits) == 1 else logits).softmax(dim=0)


def _numbers(examples: list[Example]) -> Tensor:
    # "2,600" is a decimal in some countries and thousands in others. Another row may settle which.
    labels = [example.label for example in examples]
    if any(re.fullmatch(r"-?(0,\d+|\d+,(\d{1,2}|\d{4,}))", label) for label in labels):
        labels = [label.replace(",", ".") for label in labels]
    fix = 'Similarity needs a score such as 3.5 in every row, or just two labels. For more labels, use `task="entail"`.'
    return _checked(examples, [_number(label) for label in labels], "is not a number", fix, torch.float64)


def _number(label: str) -> float | None:
    try:
        return float(label) if math.isfinite(float(label)) else None
    except ValueError:
        return None


def _checked(examples: list[Example], found: list, fault: str, fix: str, dtype: torch.dtype = torch.int64) -> Tensor:
    bad = (example for example, value in zip(examples, found, strict=True) if value is None)
    refuse([f"{example.place}: {example.label[:40]!r} {fault}" for example in bad], fix)
    return torch.tensor(found, dtype=dtype)


def _commonest(numbers: Tensor) -> int:
    return Counter(numbers.tolist()).most_common(1)[0][0]


def _some(names: list[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:8]) + (", ..." if len(names) > 8 else "")
