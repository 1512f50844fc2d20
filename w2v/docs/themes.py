"""Group the documents by k-means, and name each group by its telling words."""

from itertools import pairwise

import numpy as np

from w2v.docs.documents import Documents
from w2v.docs.searching import ROUNDING, opening
from w2v.errors import W2VError
from w2v.model.matrices import unit
from w2v.query.cluster import assign, fit_centres
from w2v.query.search import top_rows
from w2v.results import Theme
from w2v.support.options import whole

FIT_DOCUMENTS = 20_000
NAMING_TERMS = 30_000  # the commonest
MOST_THEMES = 20  # by default
_RUN = 1 << 14


def themes(documents: Documents, k: int | None, *, words: int, central: int, seed: int) -> list[Theme]:
    size = len(documents.ids)
    k = min(max(round(size ** (1 / 3)), 2), MOST_THEMES, size) if k is None else k
    if (k := whole("k", k, least=1)) > size:
        raise W2VError(f"`k=` must be from 1 to the number of documents, {size:,}, not {k}.")
    some = np.sort(np.random.default_rng(seed).permutation(size)[: max(FIT_DOCUMENTS, 20 * k)])
    points = documents.vectors[some]
    mean = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    centres = fit_centres(unit(_centred(points, mean)), k, seed)
    runs = [assign(_centred(documents.vectors[at : at + _RUN], mean), centres) for at in range(0, size, _RUN)]
    labels, cosines = map(np.concatenate, zip(*runs, strict=True))

    order, ids, telling = np.lexsort((-cosines, labels)), list(documents.ids), _telling(documents, labels, k)
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return [
        Theme(
            size=len(rows),
            words=[documents.terms[term] for term in top_rows(scores, words).tolist() if scores[term] > 0],
            central=[{"id": ids[row], "passage": opening(documents.texts[row])} for row in rows[:central].tolist()],
            ids=[ids[row] for row in rows.tolist()],
        )
        for rows in sorted(groups, key=lambda rows: (-len(rows), rows.min()))
        for scores in [telling[:, labels[rows[0]]]]
    ]


def _centred(vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Subtract what all documents have in common. Where only rounding is left, it must not pass for a direction."""
    rest = vectors - mean
    return rest * (np.linalg.norm(rest, axis=1, keepdims=True) > ROUNDING)


def _telling(documents: Documents, labels: np.ndarray, k: int) -> np.ndarray:
    """For each common term and each theme: high if many of its documents have the term, and few others do."""
    starts = documents.starts[: min(NAMING_TERMS, 20_000_000 // k) + 1]
    having = np.array(
        [np.bincount(labels[documents.postings[a:b, 0]], minlength=k) for a, b in pairwise(starts.tolist())]
    )
    inside = having / having.sum(axis=0).clip(1)
    overall = having.sum(axis=1, keepdims=True) / having.sum()
    lift = np.log((inside / overall).clip(1)) if k > 1 else np.log(len(labels) / having)
    is_word = np.array([not term.replace(".", "").isdigit() for term in documents.terms[: len(having)]])
    lift *= is_word[:, None] | (2 * is_word.sum() < len(is_word))  # a number names no theme, unless all are ids
    return np.sqrt(inside) * lift * (having >= np.minimum(2, np.bincount(labels, minlength=k) - 1))
