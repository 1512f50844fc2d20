"""This module searches exactly, by cosine. The matrix is read a block at a time, and never copied whole."""

import threading
from functools import partial

import numpy as np

from w2v.model.matrices import FEW_VECTORS, finite, inverse_norms, is_zero, products, unit

_TILE = 1024  # queries by rows: large enough for fast products, and its scores still fit in the cache
_SHARE = 128  # the fewest queries that are worth a thread


class Cosine:
    """This measures the nearness to each of some directions."""

    def __init__(self, directions: np.ndarray) -> None:
        self._queries = unit(directions)

    def best(self, matrix: np.ndarray, norms: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        return nearest_rows(matrix, norms, self._queries, top)

    def scores(self, query: int, matrix: np.ndarray, norms: np.ndarray) -> np.ndarray:
        return (matrix @ self._queries[query] * inverse_norms(norms)).clip(-1, 1)


class CosMul:
    """This measures nearness by `cos_mul`, for one query of unit vectors."""

    def __init__(self, plus: np.ndarray, minus: np.ndarray) -> None:
        self._terms, self._plus = np.concatenate([plus, minus]), len(plus)

    def best(self, matrix: np.ndarray, norms: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        scores = self.scores(0, matrix, norms)
        rows = top_rows(scores, top)[None]
        return rows, scores[rows]

    def scores(self, query: int, matrix: np.ndarray, norms: np.ndarray) -> np.ndarray:
        cosines = finite(products(matrix, self._terms.T).T * inverse_norms(norms)).clip(-1, 1)
        return np.where(is_zero(norms), -1, cos_mul(cosines[: self._plus], cosines[self._plus :]))


Measure = Cosine | CosMul


def cos_mul(plus: np.ndarray, minus: np.ndarray) -> np.ndarray:
    """Return 3CosMul (Levy and Goldberg 2014), from each term's cosines with all candidates.

    They are moved to [0, 1].
    """
    return ((1 + plus) / 2).prod(axis=0) / (((1 + minus) / 2).prod(axis=0) + 1e-6)


def top_rows(scores: np.ndarray, top: int) -> np.ndarray:
    """Return the places of the `top` highest scores, best first.

    A tie goes to the earlier place, and NaN comes last.
    """
    rows = np.arange(len(scores))
    if 0 < top < len(scores):
        rows = np.flatnonzero(~(scores < -np.partition(-scores, top - 1)[top - 1]))
    return rows[np.argsort(-scores[rows], kind="stable")[:top]]


def nearest_rows(matrix: np.ndarray, norms: np.ndarray, queries: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the `top` nearest rows of each unit query, and their cosines, best first. A tie goes to the earlier row.

    Rows of zeros come last.
    """
    stop = threading.Event()
    search = partial(_search, matrix, norms, min(top, len(matrix)), stop)
    if len(queries) < 2 * _SHARE:
        return search(queries)
    from concurrent.futures import ThreadPoolExecutor

    from w2v.support.threads import one_blas_thread, submit

    # BLAS would share out only the products. Sharing out the queries keeps its cores busy in between, too.
    with one_blas_thread() as cores, ThreadPoolExecutor(threads := min(cores, len(queries) // _SHARE)) as pool:
        try:
            pending = [submit(pool, search, some) for some in np.array_split(queries, threads)]
            rows, cosines = zip(*(part.result() for part in pending), strict=True)
        finally:
            stop.set()  # after Ctrl-C
    return np.concatenate(rows), np.concatenate(cosines)


def _search(
    matrix: np.ndarray, norms: np.ndarray, top: int, stop: threading.Event, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    rows = np.zeros((len(queries), top), np.int64)
    cosines = np.full((len(queries), top), -np.inf, np.float32)
    if not isinstance(matrix, np.ndarray) and 0 < len(queries) <= FEW_VECTORS:
        scores, scale = products(matrix, queries.T).T, inverse_norms(norms)
        scores *= scale
        scores[:, np.flatnonzero(scale == 0)] = -2
        _merge(rows, cosines, scores, 0)
        return rows, cosines.clip(-1, 1)
    height = max(1, min(len(queries), _TILE))
    width = min(len(matrix), max(top, _TILE * _TILE // height if isinstance(matrix, np.ndarray) else _TILE))
    scratch = np.empty(height * width, np.float32)
    scale_rows = len(queries) > matrix.shape[1]  # or else the scores, whichever are fewer
    for start in range(0, len(matrix), width):
        if stop.is_set():
            break
        block, scale = matrix[start : start + width], inverse_norms(norms[start : start + width])
        zeros = np.flatnonzero(scale == 0)
        if scale_rows:
            block = block * scale[:, None]
        for first in range(0, len(queries), height):
            some = slice(first, first + height)
            scores = scratch[: len(queries[some]) * len(block)].reshape(-1, len(block))
            np.matmul(queries[some], block.T, out=scores)
            if not scale_rows:
                scores *= scale
            scores[:, zeros] = -2
            _merge(rows[some], cosines[some], scores, start)
    return rows, cosines.clip(-1, 1)


def _merge(rows: np.ndarray, cosines: np.ndarray, scores: np.ndarray, start: int) -> None:
    """Bring the best `rows` and `cosines` so far up to date with the `scores` of the rows from `start` on.

    After the first few blocks, hardly any score beats a query's worst so far, so one `max` settles most queries.
    """
    top = rows.shape[1]
    best = finite(scores.max(axis=1))
    floor = cosines[:, -1] if start else np.nextafter(np.partition(scores, -top, axis=1)[:, -top], np.float32(-np.inf))
    changed = np.flatnonzero(best > floor)
    scores = scores[changed]
    query, column = np.divmod(np.flatnonzero(scores > floor[changed, None]), scores.shape[1])

    owners = np.concatenate([np.arange(len(changed)).repeat(top), query])
    all_rows = np.concatenate([rows[changed].ravel(), start + column])
    all_cosines = np.concatenate([cosines[changed].ravel(), scores[query, column]])
    order = np.lexsort((-all_cosines, owners))
    winners = order[np.searchsorted(owners[order], np.arange(len(changed)))[:, None] + np.arange(top)]
    rows[changed], cosines[changed] = all_rows[winners], all_cosines[winners]
