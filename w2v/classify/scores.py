"""How good a classifier's first answers are."""

from collections import Counter
from collections.abc import Iterable

from w2v.results import ClassifierScores, Confusion, LabelScores

CONFUSIONS = 10


def scored(answers: Iterable[tuple[str, list[str]]]) -> ClassifierScores:
    """Each is what was said, and the row's own labels. The weakest label comes first."""
    said, wanted, right = Counter[str](), Counter[str](), Counter[str]()
    confused = Counter[tuple[str, str]]()
    for answer, labels in answers:
        said[answer] += 1
        wanted.update(labels)
        if answer in labels:
            right[answer] += 1
        else:
            confused[labels[0], answer] += 1
    by_f1 = sorted(
        wanted | said, key=lambda label: (right[label] / (said[label] + wanted[label]), -wanted[label], label)
    )
    return ClassifierScores(
        rows=said.total(),
        accuracy=right.total() / max(said.total(), 1),
        labels=[
            LabelScores(
                label=label,
                rows=wanted[label],
                precision=right[label] / said[label] if said[label] else None,
                recall=right[label] / wanted[label] if wanted[label] else None,
            )
            for label in by_f1
        ],
        confusions=[Confusion(label=a, said=b, rows=rows) for (a, b), rows in confused.most_common(CONFUSIONS)],
    )
