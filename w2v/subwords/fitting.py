"""Fit character n-grams to vectors that are already trained. It needs no corpus.

A word's direction is taken as a noisy reading of its true one, which is the sum of its n-grams' vectors and a part
of its own. The rarer the word, the noisier the reading. With normal priors, the likeliest vectors of the n-grams follow
from one sparse linear system. So does what the *other* words say of each word, and it is moved a part of the way there.
"""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from w2v.errors import W2VError, inform
from w2v.formats.record import Record, row_norms
from w2v.formats.subwords import Subwords
from w2v.formats.word_list import Words
from w2v.query.search import is_zero, unit
from w2v.subwords.design import design
from w2v.subwords.solver import solve
from w2v.system.machine import require_memory, usable_cores
from w2v.system.progress import progress_bar
from w2v.text.ngrams import SIZES

# Variances, where a word's n-grams together have 1: of its own part, and of its reading, which is divided by its count.
# Known words are refined with more caution than n-grams are fitted for unseen ones, which have nothing else.
FOR_WORDS, FOR_NGRAMS = (1.6, 100.0), (0.5, 20.0)
# The part of the way that a well-known word moves, if it is the commonest of its stem and if not. If it moved further,
# it would lose what sets it apart from its look-alikes, such as iraq from iraqi.
HEAD_MOVE, FORM_MOVE = 0.38, 0.51
MOST_MOVE, RARE = 0.9, 12  # a word that was seen so often is half way from those to this
_HEADS = 50_000  # the commonest words, among which stems are looked for
# An unseen word is mostly another form of a seen one. So its ending counts for less, as do n-grams of many words.
ENDING, RARITY_POWER = 0.3, 0.1
# Sums of n-grams crowd into a few directions, such as those of common endings. Each direction is therefore divided by
# its variance to this power: once for all vectors, and once more for composed ones, which are nothing but such sums.
EVENING = 0.15
SHORT_SIZES = (1, 4)  # for scripts in which one character is a syllable or a whole stem
_PROBES = 12  # columns of random signs, by which the diagonal of an inverse is estimated
_SAMPLE = 8192  # words that composed vectors are measured on


def add_subwords(
    record: Record,
    *,
    keep_vectors: bool = False,
    threads: int | None = None,
    progress: bool = False,
    sizes: tuple[int, int] | None = None,
) -> Record:
    if record.subwords:
        raise W2VError("These vectors have subwords already.")
    record.verify()
    began, record = time.monotonic(), record if keep_vectors else record.words_alone()
    with progress_bar(progress, desc="subwords", total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False) as bar:
        fit = _Fit(record, sizes, threads or usable_cores(), lambda share: bar.update(0.4 * share))
        bar.update(0.2)
        vectors, evening = (record.vectors, np.eye(record.dim, dtype=np.float32)) if keep_vectors else fit.refined()
        subwords = fit.subwords(evening)
    inform(f"Fitted {subwords.size:,} subwords in {time.monotonic() - began:.1f} s.")
    if keep_vectors:
        return replace(record, subwords=subwords)
    trained = record.vectors if record.w_in is None else record.w_in  # kept, for further training
    return replace(record, vectors=vectors, w_in=trained, subwords=subwords)


def refined_by_spelling(record: Record, threads: int) -> Record:
    """Only the known words' vectors, for a job that will meet no others."""
    return replace(record, vectors=_Fit(record, None, threads, lambda _: None).refined()[0])


def require_room(words: Words, dim: int, matrices: int = 0) -> None:
    """Beside so many other matrices. A word has about four n-grams for each letter, and brings two columns."""
    require_memory(len(words), dim, matrices=matrices + 8, more=200 * len(words.data))


def sizes_for(words: Words) -> tuple[int, int]:
    """Chinese, Japanese and Korean words have only two or three characters, each of three bytes."""
    characters = np.count_nonzero(words.data & 0xC0 != 0x80)
    return SHORT_SIZES if characters < 4.5 * len(words) and len(words.data) > 2 * characters else SIZES


class _Fit:
    """`advance` is told each share of a solution that is done."""

    def __init__(
        self, record: Record, sizes: tuple[int, int] | None, threads: int, advance: Callable[[float], object]
    ) -> None:
        self._words, self._norms, self._threads, self._advance = Words.of(record.words), record.norms, threads, advance
        if not len(self._words.data) or is_zero(self._norms).all():
            raise W2VError("Subwords need a word that has both letters and a vector. Check the model.")
        self._seen = np.where(is_zero(self._norms), 1e-6, record.seen().clip(1))
        self._y = unit(record.vectors)
        self._mean = self._y.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._y -= self._mean
        self._sizes, self._spread = sizes or sizes_for(self._words), _typical(row_norms(self._y))
        self._design = design(self._words, self._y, self._sizes, threads)

    def refined(self) -> tuple[np.ndarray, np.ndarray]:
        """The words' vectors, with their old lengths, and the map that evened them out."""
        moves = np.full(len(self._words), FORM_MOVE)
        common = np.argsort(-self._seen, kind="stable")[:_HEADS]
        moves[common[_are_heads([self._words[row] for row in common.tolist()])]] = HEAD_MOVE
        moves += (MOST_MOVE - moves) / (1 + (self._seen / RARE) ** 4)
        moved = self._y - self._misfits() * moves.astype(np.float32)[:, None]
        evening = _evening(moved)
        vectors = moved @ evening
        vectors *= (self._spread / row_norms(vectors).clip(1e-12))[:, None]
        vectors += self._mean
        vectors *= (self._norms / row_norms(vectors).clip(1e-12))[:, None]
        return vectors, evening

    def subwords(self, evening: np.ndarray) -> Subwords:
        """The n-grams are scaled so that a composed vector is like a rare word's: as long, and as far from the mean."""
        matrix, words = self._design, self._words
        _, g = solve(matrix, self._y, self._diagonal(*FOR_NGRAMS), self._threads, self._advance)
        uses = np.bincount(matrix.columns, minlength=len(g))[matrix.column_of]
        weights = (matrix.variance_of * np.where(matrix.ends_word, ENDING, 1) * uses**-RARITY_POWER).astype(np.float32)
        raw = Subwords(self._sizes, g, matrix.keys, matrix.column_of, weights, mends_typos=True)
        rare = Words.of(words[len(words) // 2 :: -(-len(words) // 2 // _SAMPLE) or 1])
        sums, counts = raw.sums(rare, 0, len(rare))
        composed = sums / counts.clip(1)[:, None].astype(np.float32) @ evening
        again = _evening(unit(composed))
        scaled = evening @ again * (self._spread / (_typical(row_norms(composed @ again)) or 1))
        totals = replace(raw, table=np.ones((len(g), 1), np.float32)).sums(rare, 0, len(rare))[0][:, 0] / counts.clip(1)
        offset = self._mean / (np.median(totals) or 1)
        table = np.empty(g.shape, np.float16)  # in units of a word's typical length, which may be anything
        for start in range(0, len(g), _SAMPLE):
            table[start : start + _SAMPLE] = (g[start : start + _SAMPLE] @ scaled + offset).clip(-6e4, 6e4)
        return replace(raw, table=table, weights=np.float32(_typical(self._norms)) * weights)

    def _misfits(self) -> np.ndarray:
        """How far each word lies from where the others would put it.

        That is the system's solution, with each row divided by its entry on the diagonal of the system's inverse.
        """
        signs = np.random.default_rng(1).choice(np.array([-1, 1], np.float32), (len(self._y), _PROBES))
        diagonal = self._diagonal(*FOR_WORDS)
        x, _ = solve(self._design, np.hstack([self._y, signs]), diagonal, self._threads, self._advance)
        x /= (x[:, -_PROBES:] * signs).mean(axis=1).clip(1 / (1 + diagonal), 1 / diagonal)[:, None]
        return x[:, :-_PROBES]

    def _diagonal(self, own: float, noise: float) -> np.ndarray:
        return (own + noise / self._seen).astype(np.float32)


def _are_heads(words: list[str]) -> list[bool]:
    """For each, whether no earlier word starts with its stem: over half of it, and all but three letters."""
    starts: set[str] = set()
    found = []
    for word in words:
        found.append(word[: max(3, len(word) - 3, (len(word) + 3) // 2)] not in starts)
        starts.update(word[:size] for size in range(3, min(len(word), 30) + 1))
    return found


def _evening(vectors: np.ndarray) -> np.ndarray:
    some = unit(vectors[:: 1 + len(vectors) // 100_000])
    variances, directions = np.linalg.eigh((some.T @ some).astype(np.float64))
    variances = variances / (variances.mean() or 1)
    return ((directions * variances.clip(0.05) ** -EVENING) @ directions.T).astype(np.float32)


def _typical(lengths: np.ndarray) -> float:
    """The median in the rarer half."""
    rarer = lengths[len(lengths) // 2 :]
    return float(np.median(rarer[rarer > 0])) if rarer.any() else float(lengths.max())
