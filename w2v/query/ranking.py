"""This module decides which words a list has, and in what order.

A rare word's vector is mostly noise, and there are so many of them that some land near any query by chance. So under
the `reliable` rank a word that is not common has its cosine discounted, and is listed only if it is
then still among the PLACES nearest. That is only a filter: the list has the true scores, in falling order.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import W2VError
from w2v.model.matrices import is_zero, part_of
from w2v.query.options import TRUSTED, Filter
from w2v.query.search import Measure

# A common word was seen as often as the one at this place, within these bounds. Were only a few hundred words
# common, as a high count makes them in a small corpus, the lists would fill up with function words.
COMMON_WORDS, COMMON_COUNTS = 5000, (100, 300)
PLACES = 10

Ranking = list[tuple[str, float]]


class Answer(NamedTuple):
    row: int
    word: str
    score: float


class Part(NamedTuple):
    """A part is a run of a matrix's rows. Those rows of the run that are not wanted have a norm of zero here."""

    first: int
    norms: np.ndarray

    @classmethod
    def of(cls, norms: np.ndarray, wanted: np.ndarray) -> "Part":
        first, stop = (wanted.argmax(), len(wanted) - wanted[::-1].argmax()) if wanted.any() else (0, 0)
        return cls(int(first), norms[first:stop] * wanted[first:stop])


class Candidates:
    """These are the words that may be given as answers. `seen` has each word's count, or an estimate of it."""

    def __init__(
        self, labels: Sequence[str], matrix: Any, norms: np.ndarray, seen: np.ndarray | None, word_filter: Filter
    ) -> None:
        self.labels, self.matrix, self.norms = labels, matrix, norms
        self._all, self._common, self._rare = Part(0, norms), Part(0, norms), Part(0, norms[:0])
        if seen is None:
            return
        allowed = seen >= (word_filter.min_seen or 0)
        if not allowed.any():
            raise W2VError(f"No word to answer with was seen {word_filter.min_seen:,} times. Lower `min_seen=`.")
        self._all = self._common = Part.of(norms, allowed)
        if word_filter.rank == "reliable":
            common = _common_count(seen)
            counts = seen.clip(0.1, common).astype(np.float32)
            discount = np.sqrt(counts / (counts + TRUSTED) * (1 + TRUSTED / common))  # from near 0, up to 1 at `common`
            self._common = Part.of(norms, allowed & (seen >= common))
            self._rare = Part.of(norms / discount, allowed & (seen < common))  # a longer norm gives a lower cosine

    def rank(self, measure: Measure, inputs: Sequence[set[str]], top: int) -> list[Ranking]:
        """Return the `top` answers to each of the measure's queries, leaving out that query's `inputs`."""
        if len(self._rare.norms):
            common, rare = (
                self._best(self._common, measure, inputs, max(top, PLACES)),
                self._best(self._rare, measure, inputs, PLACES),
            )
            lists = [
                self._reliable(measure, query, *found) for query, found in enumerate(zip(common, rare, strict=True))
            ]
            if any(len(answers) < top for answers in lists):  # more words are wanted than pass the filter
                plain = self._best(self._all, measure, inputs, top)
                lists = [answers if len(answers) >= top else other for answers, other in zip(lists, plain, strict=True)]
        else:
            lists = self._best(self._all, measure, inputs, top)
        return [[(answer.word, answer.score) for answer in answers[:top]] for answers in lists]

    def _best(self, part: Part, measure: Measure, inputs: Sequence[set[str]], top: int) -> list[list[Answer]]:
        if not len(part.norms):
            return [[] for _ in inputs]
        matrix = part_of(self.matrix, slice(part.first, part.first + len(part.norms)))
        rows, scores = measure.best(matrix, part.norms, top + max(map(len, inputs), default=0))
        lists = []
        for found, values, usable, left_out in zip(
            rows + part.first, scores, ~is_zero(part.norms[rows]), inputs, strict=True
        ):
            answers = map(self._answer, found[usable].tolist(), values[usable].tolist())
            lists.append([answer for answer in answers if answer.word not in left_out][:top])
        return lists

    def _answer(self, row: int, score: float) -> Answer:
        return Answer(row, self.labels[row], score)

    def _reliable(self, measure: Measure, query: int, common: list[Answer], rare: list[Answer]) -> list[Answer]:
        rows = [answer.row for answer in rare]
        scores = measure.scores(query, self.matrix[rows], self.norms[rows]).tolist()
        # Below zero, a discount would help.
        discounted = [min(answer.score, score) for answer, score in zip(rare, scores, strict=True)]
        bar = min(sorted([*discounted, *(answer.score for answer in common[:PLACES])])[-PLACES:], default=0)
        earned = [
            Answer(answer.row, answer.word, score)
            for answer, score, lower in zip(rare, scores, discounted, strict=True)
            if lower >= bar
        ]
        return sorted(common + earned, key=lambda answer: (-answer.score, answer.row))


def _common_count(seen: np.ndarray) -> float:
    low, high = COMMON_COUNTS
    enough = seen[seen > low]
    return min(float(np.partition(enough, -COMMON_WORDS)[-COMMON_WORDS]), high) if len(enough) >= COMMON_WORDS else low
