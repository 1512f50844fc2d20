"""This module gives an unseen word a vector: from its subwords, and from the word that it may be a typo of."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from w2v.model.matrices import row_norms, unit
from w2v.model.model import Model
from w2v.model.words import Words

MEANT_WEIGHT = 1.0  # of the word that a typo stands for, beside its n-grams
WELL_FORMED = 0.88  # a word with a smaller share of known n-grams may be a typo
AMONG, LEAST_SEEN = 30_000, 20  # a typo stands for one of the commonest words, that was seen so often
SIZES = range(3, 31)  # of a typo. A shorter one is near too many words
_LONGEST_COMPOSED = 10_000  # characters
_RUN = 1 << 12  # words that are composed at a time


class Composer:
    """A composer makes vectors for the words that a model lacks."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._recent: dict[str, np.ndarray] = {}

    @cached_property
    def typos(self) -> "Typos":
        return Typos(self._model)

    def compose(self, word: str) -> np.ndarray | None:
        """Return an unseen word's vector, or None if it has no known n-gram."""
        recent = self._recent = self._recent if len(self._recent) < 50_000 else {}
        if word not in recent:
            recent[word] = self.compose_all([word])[0]
        return recent[word] if recent[word].any() else None

    def compose_all(self, words: Sequence[str]) -> np.ndarray:
        """Return a row for each unseen word, from the case of it that has more known n-grams, or else zeros."""
        vectors, subwords = np.zeros((len(words), self._model.dim), np.float32), self._model.subwords
        if not subwords:
            return vectors
        usable = [row for row, word in enumerate(words) if len(word) <= _LONGEST_COMPOSED]
        for start in range(0, len(usable), _RUN):
            rows = usable[start : start + _RUN]
            some = [words[row] for row in rows]
            composed, known = subwords.compose_all(Words.of(some))
            cased = np.flatnonzero([not subwords.buckets and word.lower() != word for word in some])
            if len(cased):
                lower, known_of_lower = subwords.compose_all(Words.of([some[at].lower() for at in cased]))
                is_better = known_of_lower > known[cased]
                composed[cased[is_better]], known[cased[is_better]] = lower[is_better], known_of_lower[is_better]
            if subwords.mends_typos:  # a word whose n-grams are nearly all known is more likely a real one
                odd = [at for at, word in enumerate(some) if known[at] < WELL_FORMED * subwords.count_in(word)]
                self._add_words_meant(composed, {at: some[at] for at in odd})
            vectors[rows] = composed
        return vectors

    def _add_words_meant(self, composed: np.ndarray, typos: dict[int, str]) -> None:
        """Add to each typo's row the vector of the word that it stands for, since its n-grams point to other words."""
        if meant := {at: row for at, word in typos.items() if (row := self.typos.meant(word)) is not None}:
            right, rows = self._model.matrix[list(meant.values())], list(meant)
            composed[rows] = unit(MEANT_WEIGHT * unit(right) + unit(composed[rows])) * row_norms(right)[:, None]


class Typos:
    """This index finds the word that a typo stands for.

    Two words are one edit apart only if dropping at most one letter from each makes them the same.
    """

    def __init__(self, model: Model, least_seen: int = LEAST_SEEN) -> None:
        self._words, self._rows = model.words[:AMONG], defaultdict(list)
        self._seen = model.seen()[:AMONG].tolist()
        for row, word in enumerate(self._words):
            if self._seen[row] >= least_seen and SIZES.start < len(word) < SIZES.stop and word.isalpha():
                for form in _shortened(word.lower()):
                    self._rows[form].append(row)

    def meant(self, word: str) -> int | None:
        """Return the row of the commonest word that is one edit away. A swap of neighbours is one edit."""
        if len(word) not in SIZES or not word.isalpha():
            return None
        from rapidfuzz.distance import OSA

        word = word.lower()
        rows = {row for form in _shortened(word) for row in self._rows.get(form, ())}
        near = (row for row in sorted(rows) if OSA.distance(word, self._words[row].lower()) == 1)
        return max(near, key=self._seen.__getitem__, default=None)


def _shortened(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
