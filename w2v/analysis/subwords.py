"""Fit character n-grams to vectors that are already trained. It needs no corpus.

A word's direction is taken as a noisy reading of its true one, which is the sum of its n-grams' vectors and a part
of its own. The rarer the word, the noisier the reading. With normal priors, the likeliest vectors of the n-grams follow
from one sparse linear system. So does what the *other* words say of each word, and it is moved a part of the way there.
"""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import W2VError, inform
from w2v.jit.code import Array, Code
from w2v.jit.simd import LANES, Row, Tile, add, aligned, lane, load_some, splat, tiles, totals, zeros
from w2v.jit.tracing import traced
from w2v.model.matrices import is_zero, row_norms, unit
from w2v.model.model import Model
from w2v.model.subwords import Subwords
from w2v.model.words import Words
from w2v.support.machine import require_memory, usable_cores
from w2v.support.progress import share_bar
from w2v.support.threads import in_parallel
from w2v.text.ngrams import SIZES, Ngrams, ngrams

# Which n-grams each word has, and how much each n-gram may say about its words.


# A word's beginning tells more of its meaning than its middle does, and its end tells less.
AT_START, AT_END = 2.0, 0.6
COHERENCE_POWER = 0.4  # it is measured on few words, so it is not taken at face value
_RUN = 1 << 12  # words that are cut at a time
_TOP_BITS = 5  # of a key, by which the sorting is shared out


class Design(NamedTuple):
    """A design is the sparse matrix A, with a row for each word.

    N-grams that are in just the same words share a column.
    """

    starts: np.ndarray  # word w has the columns[starts[w]:starts[w + 1]]
    columns: np.ndarray
    variances: np.ndarray  # of each column: the sum of those of its n-grams
    keys: np.ndarray  # of the n-grams, rising
    column_of: np.ndarray  # for each key
    variance_of: np.ndarray
    ends_word: np.ndarray


def design(words: Words, vectors: np.ndarray, lengths: tuple[int, int] = SIZES, threads: int = 1) -> Design:
    """Build the design for some words, given their centred `vectors`."""
    kinds, owners, starts = _inverted(words, lengths, threads)
    # Two n-grams are in the same words if random tags of those words have the same sum.
    tags = np.random.default_rng(1).integers(2**64, size=len(words), dtype=np.uint64)
    _, chosen, column_of = np.unique(np.add.reduceat(tags[owners], starts[:-1]), return_index=True, return_inverse=True)
    sizes = np.diff(starts)[chosen]
    edges = np.append(0, sizes.cumsum())
    members = owners[np.arange(edges[-1]) + (starts[chosen] - edges[:-1]).repeat(sizes)]

    variance_of = _coherence(edges, members, vectors, column_of, kinds.sizes, threads) ** COHERENCE_POWER
    variance_of *= np.where(kinds.first, AT_START, 1) * np.where(kinds.last, AT_END, 1)
    by_word = np.sort(members.astype(np.int64) << 32 | np.arange(len(sizes)).repeat(sizes))
    return Design(
        starts=np.append(0, np.bincount(members, minlength=len(words)).cumsum()),
        columns=by_word.astype(np.int32),
        variances=np.bincount(column_of, variance_of).astype(np.float32),
        keys=kinds.keys,
        column_of=column_of.astype(np.int32),
        variance_of=variance_of.astype(np.float32),
        ends_word=kinds.last,
    )


def _inverted(words: Words, lengths: tuple[int, int], threads: int) -> tuple[Ngrams, np.ndarray, np.ndarray]:
    """Return the distinct n-grams by key. Number g is in the words owners[starts[g]:starts[g + 1]]."""

    def by_top_bits(start: int) -> list[Ngrams]:
        run = ngrams(words.data, words.offsets[start : start + _RUN + 1], lengths)
        run, tops = run._replace(words=run.words + start), (run.keys >> np.uint64(64 - _TOP_BITS)).astype(np.uint8)
        order, ends = np.argsort(tops, kind="stable"), np.bincount(tops, minlength=1 << _TOP_BITS).cumsum()
        return list(map(Ngrams._make, zip(*(np.split(part[order], ends[:-1]) for part in run), strict=True)))

    runs = in_parallel(by_top_bits, range(0, len(words), _RUN), threads)
    kinds, owners, sizes = zip(*in_parallel(_distinct, zip(*runs, strict=True), threads), strict=True)
    return _joined(kinds), np.concatenate(owners), np.append(0, np.concatenate(sizes).cumsum())


def _joined(parts: Sequence[Ngrams]) -> Ngrams:
    return Ngrams(*map(np.concatenate, zip(*parts, strict=True)))


def _distinct(parts: Sequence[Ngrams]) -> tuple[Ngrams, np.ndarray, np.ndarray]:
    """Do what `_inverted` does for one range of keys, and count each n-gram's words too."""
    found = _joined(parts)
    order = np.argsort(found.keys)
    keys = found.keys[order]
    is_new = _differs_from_the_last(keys)
    pairs = np.sort((is_new.cumsum(dtype=np.int64) - 1) << 32 | found.words[order])
    pairs = pairs[_differs_from_the_last(pairs)]  # a repeat within a word counts once
    return Ngrams(*(part[order[is_new]] for part in found)), pairs.astype(np.int32), np.bincount(pairs >> 32)


def _differs_from_the_last(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])[: len(values)]


def _coherence(
    edges: np.ndarray,
    members: np.ndarray,
    vectors: np.ndarray,
    column_of: np.ndarray,
    lengths: np.ndarray,
    threads: int,
) -> np.ndarray:
    """Return the mean product of two of each n-gram's words: high for a stem, and near 0 for a chance run of letters.

    Few words tell little, so each n-gram gets one more, that is as like them as is usual at its length.
    """
    products = np.empty(len(edges) - 1, np.float32)

    def sum_some(start: int) -> None:
        _sum_products(edges[start:], members, vectors, aligned(1, vectors.shape[1]), products[start : start + _RUN])

    in_parallel(sum_some, range(0, len(products), _RUN), threads)
    mean_square = max(float(np.vdot(vectors, vectors)) / len(vectors), 1e-12)
    products, sizes = products[column_of] / mean_square, np.diff(edges)[column_of]
    means = products / (sizes * (sizes - 1)).clip(1)
    usual = np.bincount(lengths, means) / np.bincount(lengths, sizes > 1).clip(1)
    return ((products / sizes + usual[lengths].clip(0.05)) / sizes).clip(0.005)


@traced
def _sum_products(code: Code, edges: Array, members: Array, vectors: Array, total: Array, out: Array) -> None:
    """Return the sum of u·v over all pairs of different members: each meets the total of those before it."""
    with code.loop(0, out.rows) as column:
        (products,) = zeros(code, 1)
        with code.loop(edges[column], edges[column + 1]) as at:

            def meet(tile: Tile) -> None:
                vectors[members[code.min(at + 4, members.rows - 1)], tile.start].prefetch()
                vector = load_some(vectors[members[at], tile.start], tile.size)
                so_far = Row(total, 0)[tile.start // LANES]
                before = code.choose(at > edges[column], so_far, 0)
                products.add(before * vector)
                so_far.set(before + vector)

            tiles(code, 0, vectors.columns, LANES, meet)
        out[column] = 2 * lane(totals([products]), 0)


# Solve (K + D) x = y, where K = N A V Aᵀ N is how alike the words' spellings are, and D is diagonal.
#
# A is the design, V has its columns' variances, and N scales each word so that K has ones on its diagonal.
# One word's equation is solved at a time, in random order (dual coordinate descent), and g = Aᵀ N x is kept up to date.
# Unlike conjugate gradients, this is not slowed by n-grams that thousands of words share: a few passes are enough.


PASSES = 5
_WIDTH = 64  # dimensions are independent, so threads take up to so many each


def solve(
    design: Design, y: np.ndarray, diagonal: np.ndarray, threads: int, advance: Callable[[float], object]
) -> tuple[np.ndarray, np.ndarray]:
    """Solve the system, and return x and g. `advance` is told each share of the work that is done."""
    dim = y.shape[1]
    x, g = np.empty_like(y), np.empty((len(design.variances), dim), np.float32)
    orders = [np.random.default_rng(seed).permutation(len(y)) for seed in range(PASSES)]

    owners = np.arange(len(y)).repeat(np.diff(design.starts))
    scales = ((1e-20 + np.bincount(owners, design.variances[design.columns], len(y))) ** -0.5).astype(np.float32)

    def solve_part(dims: slice) -> None:
        size = y[:, dims].shape[1]
        part_y, part_x, part_g = (aligned(rows, size) for rows in (len(y), len(y), len(g)))
        part_y[:, :size] = y[:, dims]
        for order in orders:
            _descend(design, scales, diagonal, order, part_y, part_x, part_g)
            advance(size / dim / PASSES)
        x[:, dims], g[:, dims] = part_x[:, :size], part_g[:, :size]

    vectors = math.ceil(dim / LANES)
    width = LANES * math.ceil(vectors / max(threads, math.ceil(dim / _WIDTH)))
    in_parallel(solve_part, (slice(start, start + width) for start in range(0, dim, width)), threads)
    return x, g


@traced
def _descend(
    code: Code, design: Any, scales: Array, diagonal: Array, order: Array, y: Array, x: Array, g: Array
) -> None:
    """Make one pass of coordinate descent through the words. `scales` are N, and `diagonal` is D."""
    starts, columns, dims = design.starts, design.columns, Tile(0, y.columns // LANES)
    with code.loop(0, order.rows) as turn:
        word, soon = order[turn].get(), order[code.min(turn + 1, order.rows - 1)].get()
        with code.loop(starts[soon], starts[soon + 1]) as at:
            Row(g, columns[at]).prefetch(dims)
        sums = zeros(code, dims.size)
        with code.loop(starts[word], starts[word + 1]) as at:
            add(sums, Row(g, columns[at]).parts(dims), times=splat(design.variances[columns[at]]))
        scale, noise, rate = splat(scales[word]), splat(diagonal[word]), splat(1 / (1 + diagonal[word]))
        parts = zip(Row(y, word).parts(dims), sums, Row(x, word).parts(dims), strict=True)
        step = [rate * (wanted - scale * total - noise * now) for wanted, total, now in parts]
        add(Row(x, word).parts(dims), step)
        with code.loop(starts[word], starts[word + 1]) as at:
            add(Row(g, columns[at]).parts(dims), step, times=scale)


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
    model: Model,
    *,
    keep_vectors: bool = False,
    threads: int | None = None,
    sizes: tuple[int, int] | None = None,
) -> Model:
    if model.subwords:
        raise W2VError("These vectors have subwords already.")
    model.verify()
    began, model = time.monotonic(), model if keep_vectors else model.words_alone()
    with share_bar("subwords") as bar:
        fit = _Fit(model, sizes, threads or usable_cores(), lambda share: bar.update(0.4 * share))
        bar.update(0.2)
        vectors, evening = (model.vectors, np.eye(model.dim, dtype=np.float32)) if keep_vectors else fit.refined()
        subwords = fit.subwords(evening)
    inform(f"Fitted {subwords.size:,} subwords in {time.monotonic() - began:.1f} s.")
    if keep_vectors:
        return replace(model, subwords=subwords)
    trained = model.vectors if model.w_in is None else model.w_in  # kept, for further training
    return replace(model, matrix=vectors, w_in=trained, subwords=subwords)


def refined_by_spelling(model: Model, threads: int) -> Model:
    """Refine the known words' vectors by their n-grams, and keep no subwords, for a job that will meet no others."""
    return replace(model, matrix=_Fit(model, None, threads, lambda _: None).refined()[0])


def require_room(words: Words, dim: int, matrices: int = 0) -> None:
    """Raise unless the fit has room beside so many matrices.

    A word has about four n-grams a letter, and two columns.
    """
    require_memory(len(words), dim, matrices=matrices + 8, more=200 * len(words.data))


def sizes_for(words: Words) -> tuple[int, int]:
    """Choose the n-grams' sizes. Chinese, Japanese and Korean words have only two or three characters."""
    characters = np.count_nonzero(words.data & 0xC0 != 0x80)
    return SHORT_SIZES if characters < 4.5 * len(words) and len(words.data) > 2 * characters else SIZES


class _Fit:
    """This class fits n-grams to vectors. `advance` is told each share of a solution that is done."""

    def __init__(
        self, model: Model, sizes: tuple[int, int] | None, threads: int, advance: Callable[[float], object]
    ) -> None:
        self._words, self._norms, self._threads, self._advance = Words.of(model.words), model.norms, threads, advance
        if not len(self._words.data) or is_zero(self._norms).all():
            raise W2VError("Subwords need a word that has both letters and a vector. Check the model.")
        self._seen = np.where(is_zero(self._norms), 1e-6, model.seen().clip(1))
        self._y = unit(model.vectors)
        self._mean = self._y.mean(axis=0, dtype=np.float64).astype(np.float32)
        self._y -= self._mean
        self._sizes, self._spread = sizes or sizes_for(self._words), _typical(row_norms(self._y))
        self._design = design(self._words, self._y, self._sizes, threads)

    def refined(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the words' vectors, with their old lengths, and the map that evened them out."""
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
        """Return the n-grams, scaled so that a composed vector is like a rare word's: as long, and as far from the
        mean.
        """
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
        """Return how far each word lies from where the others would put it.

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
    """Return whether no earlier word starts with each word's stem: over half of it, and all but three letters."""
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
    """Return the median in the rarer half."""
    rarer = lengths[len(lengths) // 2 :]
    return float(np.median(rarer[rarer > 0])) if rarer.any() else float(lengths.max())
