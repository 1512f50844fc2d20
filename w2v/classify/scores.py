"""This module scores a classifier's answers."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from w2v.results import ClassifierScores, Confusion, LabelScores, Threshold

CONFUSIONS = 10
THRESHOLDS = (0.3, 0.5, 0.7, 0.8, 0.9, 0.95)  # that are shown


class _Counts:
    """This counts how often each label was given, and how often rightly."""

    def __init__(self) -> None:
        self.said, self.right = Counter[str](), Counter[str]()

    def add(self, said: Collection[str], labels: list[str]) -> None:
        self.said.update(said)
        self.right.update(label for label in labels if label in said)


class Tally:
    """A tally scores answers a row at a time. `keys` has a label's key for each column of the probabilities."""

    def __init__(self, keys: list[str], *, several: bool) -> None:
        self._keys, self._known, self._several = keys, set(keys), several
        self._first, self._likely = _Counts(), _Counts()
        self._wanted, self._confused = Counter[str](), Counter[tuple[str, str]]()
        self._kept, self._kept_right = np.zeros((2, len(THRESHOLDS) + 1), np.int64)  # by how many thresholds they reach
        self.rows = self._exact = self._unknown_labels = self._unknown_texts = 0

    def add(self, labels: list[str], first: int, probability: float, is_given: np.ndarray, is_known: bool) -> None:
        """Count a row: the keys of its own labels, the first answer with its probability, and all the labels given."""
        answer = self._keys[first]
        likely = {self._keys[column] for column in np.flatnonzero(is_given)}
        reached = bisect_right(THRESHOLDS, probability) if is_known else 0
        self._kept[reached] += 1
        self._kept_right[reached] += answer in labels
        self._wanted.update(labels)
        self._first.add([answer], labels)
        self._likely.add(likely, labels)
        if answer not in labels:
            self._confused[labels[0], answer] += 1
        self.rows += 1
        self._several |= len(labels) > 1
        self._exact += likely == set(labels)
        self._unknown_labels += not self._known.issuperset(labels)
        self._unknown_texts += not is_known

    def scores(self, names: Mapping[str, str], copies: int | None) -> ClassifierScores:
        """Return the scores, with each key under its name. The weakest label comes first."""
        counts = self._likely if self._several else self._first
        said, right, wanted = counts.said, counts.right, self._wanted
        f1 = {key: 2 * right[key] / (said[key] + wanted[key]) for key in wanted | said}
        by_f1 = sorted(f1, key=lambda key: (f1[key], -wanted[key], key))
        kept, kept_right = (counts[::-1].cumsum()[::-1][1:].tolist() for counts in (self._kept, self._kept_right))
        return ClassifierScores(
            rows=self.rows,
            accuracy=self._first.right.total() / self.rows,
            macro_f1=sum(f1.values()) / len(f1),
            micro_f1=2 * right.total() / (said.total() + wanted.total()) if self._several else None,
            exact_match=self._exact / self.rows if self._several else None,
            thresholds=[
                Threshold(threshold=threshold, kept=size / self.rows, accuracy=good / size if size else None)
                for threshold, size, good in zip(THRESHOLDS, kept, kept_right, strict=True)
            ],
            copies=copies,
            unknown_labels=self._unknown_labels,
            unknown_texts=self._unknown_texts,
            labels=[
                LabelScores(
                    label=names[key],
                    rows=wanted[key],
                    precision=right[key] / said[key] if said[key] else None,
                    recall=right[key] / wanted[key] if wanted[key] else None,
                )
                for key in by_f1
            ],
            confusions=[
                Confusion(label=names[own], said=names[given], rows=rows)
                for (own, given), rows in self._confused.most_common(CONFUSIONS)
            ],
        )
