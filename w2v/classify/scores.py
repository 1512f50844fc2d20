"""How good a classifier's answers are."""

from collections import Counter
from collections.abc import Collection, Mapping

import numpy as np

from w2v.results import ClassifierScores, Confusion, LabelScores

CONFUSIONS = 10
LIKELY = 0.5  # where rows have several labels, a label is given if its probability reaches this


class _Counts:
    """For each label, how often it was given, and how often rightly."""

    def __init__(self) -> None:
        self.said, self.right = Counter[str](), Counter[str]()

    def add(self, said: Collection[str], labels: list[str]) -> None:
        self.said.update(said)
        self.right.update(label for label in labels if label in said)


class Tally:
    """Scores a classifier's answers, a row at a time. `keys` has a label's key for each column of its probabilities."""

    def __init__(self, keys: list[str], *, several: bool) -> None:
        self._keys, self._known, self._several = keys, set(keys), several
        self._first, self._likely = _Counts(), _Counts()
        self._wanted, self._confused = Counter[str](), Counter[tuple[str, str]]()
        self.rows = self._exact = self._unknown_labels = self._unknown_texts = 0

    def add(self, labels: list[str], first: int, probabilities: np.ndarray, is_known: bool) -> None:
        """Count a row, given the keys of its own labels, and the column of the classifier's first answer."""
        answer = self._keys[first]
        likely = {self._keys[column] for column in np.flatnonzero(probabilities >= LIKELY)}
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
        by_f1 = sorted(wanted | said, key=lambda key: (right[key] / (said[key] + wanted[key]), -wanted[key], key))
        return ClassifierScores(
            rows=self.rows,
            accuracy=self._first.right.total() / self.rows,
            micro_f1=2 * right.total() / (said.total() + wanted.total()) if self._several else None,
            exact_match=self._exact / self.rows if self._several else None,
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
