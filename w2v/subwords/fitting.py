"""Fit character n-grams to vectors that are already trained. It needs no corpus.

A word's direction is taken as a noisy reading of its true one, which is the sum of its n-grams' vectors and a part
of its own. The rarer the word, the noisier the reading. With normal priors, the likeliest vectors of both the words
and the n-grams follow from one sparse linear system.
"""

import time
from dataclasses import replace

import numpy as np

from w2v.errors import W2VError, inform
from w2v.formats.record import Record, row_norms
from w2v.formats.subwords import Subwords
from w2v.formats.word_list import Words
from w2v.query.search import is_zero, unit
from w2v.subwords.design import Design, design
from w2v.subwords.solver import solve
from w2v.system.machine import require_memory, usable_cores
from w2v.system.progress import progress_bar
from w2v.text.ngrams import SIZES

# Variances, where a word's n-grams together have 1: of its own part, and of its reading, FLOOR + NOISE / count.
OWN, FLOOR, NOISE = 0.3, 0.6, 25.0
# Sums of n-grams crowd into a few directions, such as those of common endings. Each direction is therefore divided by
# its variance to this power: once for all vectors, and once more for composed ones, which are nothing but such sums.
EVENING = 0.15
_SAMPLE = 8192  # words that composed vectors are measured on


def add_subwords(
    record: Record,
    *,
    keep_vectors: bool = False,
    threads: int | None = None,
    progress: bool = False,
    sizes: tuple[int, int] = SIZES,
) -> Record:
    if record.subwords:
        raise W2VError("These vectors have subwords already.")
    record.verify()
    record = record if keep_vectors else record.words_alone()
    threads = threads or usable_cores()
    began, words, norms = time.monotonic(), Words.of(record.words), record.norms
    if not len(words.data) or is_zero(norms).all():
        raise W2VError("Subwords need a word that has both letters and a vector. Check the model.")
    with progress_bar(progress, desc="subwords", total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False) as bar:
        y = unit(record.vectors)
        mean = y.mean(axis=0, dtype=np.float64).astype(np.float32)
        y -= mean
        matrix = design(words, y, sizes, threads)
        bar.update(0.25)
        noise = np.where(is_zero(norms), 1e9, FLOOR + NOISE / record.seen().clip(1)).astype(np.float32)
        x, g = solve(matrix, y, OWN + noise, threads, lambda share: bar.update(0.6 * share))

        spread, evening = _typical(y), np.eye(record.dim, dtype=np.float32)
        if not keep_vectors:
            x *= noise[:, None]
            y -= x  # what is likeliest, given the reading and the spelling
            evening = _evening(y)
            np.matmul(y, evening, out=x)
            x *= (spread / row_norms(x).clip(1e-12))[:, None]
            x += mean
            x *= (norms / row_norms(x).clip(1e-12))[:, None]
        subwords = _table(matrix, g, sizes, words, evening, mean, spread, _typical(record.vectors))
    inform(f"Fitted {subwords.size:,} subwords in {time.monotonic() - began:.1f} s.")
    if keep_vectors:
        return replace(record, subwords=subwords)
    trained = record.vectors if record.w_in is None else record.w_in  # kept, for further training
    return replace(record, vectors=x, w_in=trained, subwords=subwords)


def require_room(words: Words, dim: int, matrices: int = 0) -> None:
    """Beside so many other matrices. A word has about four n-grams for each letter, and brings two columns."""
    require_memory(len(words), dim, matrices=matrices + 8, more=200 * len(words.data))


def _table(
    matrix: Design,
    g: np.ndarray,
    sizes: tuple[int, int],
    words: Words,
    evening: np.ndarray,
    mean: np.ndarray,
    spread: float,
    length: float,
) -> Subwords:
    """Scale g so that a composed vector is like a rare word's: as long, and as far from the mean."""
    raw = Subwords(sizes, g, matrix.keys, matrix.column_of, matrix.variance_of.astype(np.float16))
    rare = Words.of(words[len(words) // 2 :: -(-len(words) // 2 // _SAMPLE) or 1])
    sums, counts = raw.sums(rare, 0, len(rare))
    composed = sums / counts.clip(1)[:, None].astype(np.float32) @ evening
    evening = evening @ (again := _evening(unit(composed)))
    weights = replace(raw, table=np.ones((len(g), 1), np.float32)).sums(rare, 0, len(rare))[0][:, 0] / counts.clip(1)
    scaled, offset = evening * (spread / (_typical(composed @ again) or 1)), mean / (np.median(weights) or 1)
    table = np.empty(g.shape, np.float16)  # in units of `length`, which may be anything
    for start in range(0, len(g), _SAMPLE):
        table[start : start + _SAMPLE] = (g[start : start + _SAMPLE] @ scaled + offset).clip(-6e4, 6e4)
    return replace(raw, table=table, weights=(length * matrix.variance_of).astype(np.float32))


def _evening(vectors: np.ndarray) -> np.ndarray:
    some = unit(vectors[:: 1 + len(vectors) // 100_000])
    variances, directions = np.linalg.eigh((some.T @ some).astype(np.float64))
    variances = variances / (variances.mean() or 1)
    return ((directions * variances.clip(0.05) ** -EVENING) @ directions.T).astype(np.float32)


def _typical(vectors: np.ndarray) -> float:
    """The median length in the rarer half."""
    lengths = row_norms(vectors[len(vectors) // 2 :])
    return float(np.median(lengths[lengths > 0])) if lengths.any() else float(row_norms(vectors).max())
