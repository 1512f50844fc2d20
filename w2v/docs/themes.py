"""This module groups the documents by k-means, and names each group by its telling words."""

import numpy as np

from w2v.docs.documents import Documents
from w2v.docs.passages import opening
from w2v.docs.searching import ROUNDING
from w2v.errors import W2VError
from w2v.model.matrices import unit
from w2v.query.cluster import assign, fit_centres
from w2v.query.search import top_rows
from w2v.results import Theme
from w2v.support.options import whole
from w2v.text.stems import stop_words

FIT_DOCUMENTS = 20_000
NAMING_STEMS = 30_000  # the commonest
MOST_THEMES = 20  # by default
_RUN = 1 << 14


def themes(
    documents: Documents, stemmer: str | None, k: int | None, *, words: int, central: int, seed: int
) -> list[Theme]:
    """Return `k` groups of the documents, the largest first."""
    size = len(documents.ids)
    k = min(max(round(size ** (1 / 3)), 2), MOST_THEMES, size) if k is None else k
    if (k := whole("k", k, least=1)) > size:
        raise W2VError(f"`k=` must be from 1 to the number of documents, {size:,}, not {k}.")
    some = np.sort(np.random.default_rng(seed).permutation(size)[: max(FIT_DOCUMENTS, 20 * k)])
    points = documents.vectors_of(some)
    mean = points.mean(axis=0, dtype=np.float64).astype(np.float32)
    centres = fit_centres(unit(_centred(points, mean)), k, seed)
    parts = np.split(np.arange(size), range(_RUN, size, _RUN))
    runs = [assign(_centred(documents.vectors_of(rows), mean), centres) for rows in parts]
    labels, cosines = map(np.concatenate, zip(*runs, strict=True))

    order, ids = np.lexsort((-cosines, labels)), list(documents.ids)
    names, telling = _telling(documents, stemmer, labels, k)
    groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
    return [
        Theme(
            size=len(rows),
            words=[names[stem] for stem in top_rows(scores, words).tolist() if scores[stem] > 0],
            central=[{"id": ids[row], "passage": opening(documents.texts[row])} for row in rows[:central].tolist()],
            ids=[ids[row] for row in rows.tolist()],
        )
        for rows in sorted(groups, key=lambda rows: (-len(rows), rows.min()))
        for scores in [telling[:, labels[rows[0]]]]
    ]


def _centred(vectors: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Subtract what all documents have in common. Neither rounding nor a missing vector may pass for a direction."""
    rest = (vectors - mean) * vectors.any(axis=1, keepdims=True)
    return rest * (np.linalg.norm(rest, axis=1, keepdims=True) > ROUNDING)


def _telling(documents: Documents, stemmer: str | None, labels: np.ndarray, k: int) -> tuple[list[str], np.ndarray]:
    """Return the commonest form of each common stem, and how well it tells each theme from the others.

    That is high if many of the theme's documents have the stem, and few others do.
    """
    sizes, stem_of = np.diff(documents.starts), documents.stem_of
    stems = np.sort(top_rows(np.bincount(stem_of, sizes), min(NAMING_STEMS, 20_000_000 // k)))
    order = np.lexsort((-sizes, stem_of))
    edges = np.searchsorted(stem_of[order], [stems, stems + 1]).T.tolist()
    names, having = [documents.terms[order[start]] for start, _ in edges], np.zeros((len(stems), k), np.int64)
    for at, (start, stop) in enumerate(edges):
        stretches = np.concatenate([documents.postings_of(term)[0] for term in order[start:stop]])
        having[at] = np.bincount(labels[np.unique(documents.owners[stretches])], minlength=k)
    inside = having / having.sum(axis=0).clip(1)
    overall = having.sum(axis=1, keepdims=True) / having.sum()
    lift = np.log((inside / overall).clip(1)) if k > 1 else np.log(len(labels) / having)
    is_word = np.array([not name.replace(".", "").isdigit() for name in names])
    lift *= is_word[:, None] | (2 * is_word.sum() < len(is_word))  # no number names a theme, unless all are ids
    idle = stop_words(stemmer)
    lift[[name in idle for name in names]] = 0
    return names, np.sqrt(inside) * lift * (having >= np.minimum(2, np.bincount(labels, minlength=k) - 1))
