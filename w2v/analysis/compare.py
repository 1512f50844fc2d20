"""This module compares two models: it turns one onto the other, and finds the words whose use differs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import W2VError, plural, warn
from w2v.model.matrices import is_zero, unit
from w2v.model.model import Model
from w2v.query.lexicon import Lexicon
from w2v.query.messages import announce, refuse_zeros, unknown_error
from w2v.query.nearest import check_top, pool_of, rank
from w2v.query.options import Filter
from w2v.query.search import nearest_rows
from w2v.results import Change, Differences

# Turn one set of vectors onto another, and see how far each has moved.


def procrustes(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the orthogonal R that brings `source @ R` closest to `target`: U Vᵀ, where sourceᵀ target = U S Vᵀ."""
    u, _, vt = np.linalg.svd(source.T.astype(np.float64) @ target, full_matrices=False)
    return (u @ vt).astype(np.float32)


def changes_of(a: np.ndarray, b: np.ndarray, anchors: int) -> np.ndarray:
    """Return one minus the cosine of each pair of rows, once the first `anchors` are centred and aligned."""
    a, b = (unit(rows - rows[:anchors].mean(axis=0)) for rows in (unit(a), unit(b)))
    return (1 - (a * unit(b @ procrustes(b[:anchors], a[:anchors]))).sum(axis=1)).clip(0, 2)


def fisher(changes: np.ndarray) -> np.ndarray:
    """Return Fisher's z, under which a cosine's noise is near normal. It rises with the change."""
    return -np.arctanh((1 - changes).clip(-0.999, 0.999))


# A baseline for each word: how far it moves between two random parts of the same texts.
#
# Seeds alone understate that, since it also matters which texts a word happens to be in. And a word that is common
# in one corpus and rare in the other is noisier than in any re-split, so all is measured against words of like counts.


_BAND_OF_CHANCE = 150  # measurements of like rarity, for each re-split
_POOLED = 10  # the weight, in re-splits, of the spread of like words beside a word's own


class Resplit(NamedTuple):
    """This is how far each word moved between the two parts of a re-split. A word that one part lacks has NaN."""

    sizes: np.ndarray  # of each word's change, by Fisher's z
    rarity: np.ndarray


def measured(words: Sequence[str], anchors: int, a: Lexicon, b: Lexicon) -> Resplit:
    """Measure how far these words have moved between two models, which are aligned by the first `anchors` of them."""
    rows = np.array([[-1 if (row := model.words.find(word)) is None else row for word in words] for model in (a, b)])
    shared, (sizes, rarity) = rows.min(axis=0) >= 0, np.full((2, len(words)), np.nan)
    rows_a, rows_b = rows[:, shared]
    sizes[shared] = fisher(changes_of(a.model.vectors[rows_a], b.model.vectors[rows_b], int(shared[:anchors].sum())))
    rarity[shared] = np.log(1 / a.model.seen()[rows_a] + 1 / b.model.seen()[rows_b])
    return Resplit(sizes, rarity)


def against(observed: Resplit, resplits: Sequence[Resplit]) -> tuple[np.ndarray, np.ndarray]:
    """Return by how many standard deviations each word's change exceeds the expected one, and that expected change."""
    sizes, rarity = (np.array(part) for part in zip(*resplits, strict=True))
    known = ~np.isnan(sizes)
    usual = _curve(rarity[known], sizes[known], len(resplits))
    excess, times = np.where(known, sizes - np.interp(rarity, *usual), 0), known.sum(axis=0)
    habit = excess.sum(axis=0) / times.clip(1)
    squares = ((excess - habit) ** 2 * known).sum(axis=0)
    several = times > 1
    like = _curve(observed.rarity[several], squares[several] / (times[several] - 1), 1, np.mean)
    variance = (squares + _POOLED * np.interp(observed.rarity, *like)) / ((times - 1).clip(0) + _POOLED)
    expected = np.interp(observed.rarity, *usual) + habit
    scores = (observed.sizes - expected) / np.sqrt(variance * (1 + 1 / times.clip(1))).clip(0.01)
    return np.where(several, scores, 0), 1 + np.tanh(expected)


def _curve(x: np.ndarray, y: np.ndarray, resplits: int, middle: Any = np.median) -> tuple[np.ndarray, np.ndarray]:
    if not len(x):
        return np.zeros(1), np.zeros(1)
    bands = np.array_split(np.argsort(x), max(1, len(x) // (_BAND_OF_CHANCE * resplits)))
    return np.array([np.median(x[band]) for band in bands]), np.array([middle(y[band]) for band in bands])


NEIGHBOURS = 10
MAX_WORDS = 10_000  # the commonest shared words are aligned, ranked, and offered as neighbours
MIN_COUNT = 20  # in each model, unless that leaves fewer than MIN_WORDS
MIN_WORDS = 200
_BAND = 100  # a word is held against this many words on each side of it in frequency


class Comparison:
    def __init__(self, a: Lexicon, b: Lexicon) -> None:
        self.a, self.b = a, b
        for model in (a, b):
            model.model.verify("vectors")
        self.resplits: list[Resplit] = []  # of `words_for`, if the texts are at hand
        self.rows_a, self.rows_b, self.size = _shared_rows(a, b)
        common_a, common_b = a.model.vectors[self.rows_a[: self.size]], b.model.vectors[self.rows_b[: self.size]]
        self.unit_a, self.unit_b = unit(common_a), unit(common_b)
        if self.size < 2 * min(common_a.shape[1], common_b.shape[1]):
            warn(f"The models share only {self.size:,} usable words. With so few, a rotation fits almost anything.")

    def aligned(self) -> Model:
        """Return the second model, turned onto the first. Its own cosines stay as they were."""
        if self.unit_b.shape[1] > self.unit_a.shape[1]:
            raise W2VError(
                f"Vectors of {self.unit_b.shape[1]} dimensions cannot be turned into {self.unit_a.shape[1]} "
                "without loss. Swap the two models."
            )
        rotation, model = procrustes(self.unit_b, self.unit_a), self.b.model.words_alone()
        if model.settings.get("context") == "ordered" or model.tying:  # its weights would not survive the turn
            model = model.slim()
        tables = {"matrix": model.vectors, "w_in": model.w_in, "w_out": model.w_out, "w_tree": model.w_tree}
        turned: dict[str, Any] = {name: table @ rotation for name, table in tables.items() if table is not None}
        subwords = model.subwords and model.subwords.times(rotation)
        return replace(model, subwords=subwords, **turned)

    def words_for(self, word: str | None) -> list[str]:
        """Return the words that a report measures, with the compared ones first."""
        count = self._count(None if word is None else self._position(word))
        return [self.a.words[row] for row in self.rows_a[:count].tolist()]

    def report(self, *, top: int, word: str | None, word_filter: Filter) -> Differences:
        top = check_top(top)
        position = None if word is None else self._position(word)
        changes, scores, baselines = self._scores(self._count(position))
        # The largest of n normal draws is about sqrt(2 ln n). Real noise has longer tails, hence the margin.
        threshold = float(np.sqrt(2 * np.log(self.size))) + 0.3

        overlaps = _overlaps(*self._neighbours(np.arange(self.size)))
        # A word that keeps most of its neighbours has moved with them, which is no change of use.
        most_kept = min(NEIGHBOURS, self.size - 1) // 2
        changed = (scores[: self.size] > threshold) & (overlaps <= most_kept)
        # No undecided word takes the place of a changed one.
        listed = np.lexsort((-scores[: self.size], ~changed))[:top] if position is None else np.array([position])
        listed = listed[np.argsort(-scores[listed], kind="stable")]
        shown_a, shown_b = self._shown(listed, word_filter)
        words = []
        for at, in_a, in_b, kept in zip(listed, shown_a, shown_b, _overlaps(*self._neighbours(listed)), strict=True):
            entry = Change(
                word=self._word(at),
                change=float(changes[at]),
                score=float(scores[at]),
                within_noise=not (scores[at] > threshold and kept <= most_kept),
                overlap=int(kept),
                neighbours_a=in_a,
                neighbours_b=in_b,
            )
            if baselines is not None:
                entry["baseline"] = float(baselines[at])
            words.append(entry)
        report = Differences(
            shared=len(self.rows_a),
            compared=self.size,
            overlap=float(overlaps.mean()),
            threshold=threshold,
            changed=int(changed.sum()),
            words=words,
        )
        if self.resplits:
            report["resplits"] = len(self.resplits)
        return report

    def _word(self, position: int) -> str:
        return self.a.words[int(self.rows_a[position])]

    def _position(self, text: str) -> int:
        match = self.a.match(text)
        if match is None or not match.is_word:
            raise W2VError(f"In the first model: {unknown_error(self.a, [text])}")
        announce(self.a, [match])
        positions = np.flatnonzero(self.rows_a == match.rows[0])
        if len(positions) == 0:
            refuse_zeros(self.a, [match])
            refuse_zeros(self.b, filter(None, [self.b.match(self.a.label(match))]))
            raise W2VError(f"In the second model: {unknown_error(self.b, [self.a.label(match)])}")
        return int(positions[0])

    def _count(self, position: int | None) -> int:
        """Return how many words are measured: the rarest needs others of its kind on both sides."""
        return max(self.size, position or 0) + 2 * _BAND

    def _scores(self, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """Return each word's change, its score, and with re-splits, the change that chance alone would give it."""
        rows_a, rows_b, a, b = self.rows_a[:count], self.rows_b[:count], self.a.model, self.b.model
        changes = changes_of(a.vectors[rows_a], b.vectors[rows_b], self.size)
        if not self.resplits:
            return changes, _against_like_frequency(fisher(changes)), None
        observed = Resplit(fisher(changes), np.log(1 / a.seen()[rows_a] + 1 / b.seen()[rows_b]))
        return changes, *against(observed, self.resplits)

    def _shown(self, positions: np.ndarray, word_filter: Filter) -> list[list[list[str]]]:
        """Return the neighbours to show in each model. The scores always go by the unfiltered ones."""
        labels, themselves = list(map(self._word, range(self.size))), [{self._word(at)} for at in positions]
        shown = []
        for lexicon, rows, vectors in ((self.a, self.rows_a, self.unit_a), (self.b, self.rows_b, self.unit_b)):
            pool = pool_of(lexicon, word_filter, labels, vectors, np.ones(self.size, np.float32), rows[: self.size])
            lists = rank(pool, lexicon.model.vectors[rows[positions]], themselves, min(NEIGHBOURS, self.size - 1))
            shown.append([[word for word, _ in ranking] for ranking in lists])
        return shown

    def _neighbours(self, positions: np.ndarray) -> list[np.ndarray]:
        """Return the positions of these words' neighbours among the compared words, in each model."""
        found = []
        for lexicon, rows, pool in ((self.a, self.rows_a, self.unit_a), (self.b, self.rows_b, self.unit_b)):
            queries = unit(lexicon.model.vectors[rows[positions]])
            near, _ = nearest_rows(pool, np.ones(len(pool), np.float32), queries, NEIGHBOURS + 1)
            itself_last = np.argsort(near == positions[:, None], axis=1, kind="stable")
            found.append(np.take_along_axis(near, itself_last, axis=1)[:, :-1])
        return found


def _shared_rows(a: Lexicon, b: Lexicon) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the shared words' rows in each model, commonest first, and how many of them are common enough to trust."""
    pairs = [(row, other) for row, word in enumerate(a.words) if (other := b.words.find(word)) is not None]
    zeros_a, zeros_b = is_zero(a.model.norms), is_zero(b.model.norms)
    if zeros := [row for row, other in pairs if zeros_a[row] or zeros_b[other]]:
        warn(
            f"Left out {plural(len(zeros), 'word')} with a vector of zeros in one model, such as {a.words[zeros[0]]!r}."
        )
        pairs = [(row, other) for row, other in pairs if not (zeros_a[row] or zeros_b[other])]
    if len(pairs) < 3:
        raise W2VError(
            f"The models share {plural(len(pairs), 'word')}, too few to compare. Do they have the same tokenizer?"
        )
    rows_a, rows_b = np.array(pairs).T
    size = min(len(pairs), MAX_WORDS)
    if a.model.counts is None or b.model.counts is None:
        rarity = np.maximum(rows_a, rows_b)
    else:
        counts_a, counts_b = a.model.counts[rows_a].clip(1), b.model.counts[rows_b].clip(1)
        rarity = 1 / counts_a + 1 / counts_b  # as the variance of a difference goes
        size = min(size, max(MIN_WORDS, int((np.minimum(counts_a, counts_b) >= MIN_COUNT).sum())))
    order = np.argsort(rarity, kind="stable")
    return rows_a[order], rows_b[order], size


def _against_like_frequency(sizes: np.ndarray) -> np.ndarray:
    """Return how many standard deviations each change lies above those around it.

    Medians keep real changes out of both.
    """
    marks = np.arange(0, len(sizes), _BAND // 4)
    bands = [sizes[max(0, mark - _BAND) : mark + _BAND] for mark in marks]
    middles = [np.median(band) for band in bands]
    spreads = [1.4826 * np.median(np.abs(band - middle)) for band, middle in zip(bands, middles, strict=True)]
    positions = np.arange(len(sizes))
    return (sizes - np.interp(positions, marks, middles)) / np.interp(positions, marks, spreads).clip(0.025)


def _overlaps(near_a: np.ndarray, near_b: np.ndarray) -> np.ndarray:
    return (near_a[:, :, None] == near_b[:, None, :]).sum(axis=(1, 2))
