"""The well-known word that an unseen one may be a typo of."""

from collections import defaultdict

from w2v.model.model import Model

AMONG = 30_000  # the commonest words
LEAST_SEEN = 20
SIZES = range(3, 31)  # of a typo. A shorter one is near too many words


class Typos:
    """Two words are one edit apart only if dropping at most one letter from each makes them the same."""

    def __init__(self, model: Model) -> None:
        self._words, self._rows = model.words[:AMONG], defaultdict(list)
        self._seen = model.seen()[:AMONG].tolist()
        for row, word in enumerate(self._words):
            if self._seen[row] >= LEAST_SEEN and SIZES.start < len(word) < SIZES.stop and word.isalpha():
                for form in _shortened(word.lower()):
                    self._rows[form].append(row)

    def meant(self, word: str) -> int | None:
        """The row of the commonest word that is one edit away. A swap of neighbours is one edit."""
        if len(word) not in SIZES or not word.isalpha():
            return None
        from rapidfuzz.distance import OSA

        word = word.lower()
        rows = {row for form in _shortened(word) for row in self._rows.get(form, ())}
        near = (row for row in sorted(rows) if OSA.distance(word, self._words[row].lower()) == 1)
        return max(near, key=self._seen.__getitem__, default=None)


def _shortened(word: str) -> set[str]:
    return {word[:at] + word[at + 1 :] for at in range(len(word) + 1)}
