"""This module writes one self-contained web page that shows the commonest words as a map."""

import html
import json
import os
import re
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from w2v.errors import W2VError, inform
from w2v.io.output import Kind, claim_file, replacing
from w2v.io.paths import StrPath
from w2v.model.matrices import unit
from w2v.query.cluster import assign, fit_centres
from w2v.query.lexicon import Lexicon
from w2v.query.nearest import candidates, pool_of, rank
from w2v.query.options import Filter
from w2v.support.importing import require
from w2v.support.options import whole
from w2v.support.threads import one_blas_thread

NEIGHBOURS = 12
_NAMED = 100_000  # words beyond the map, so that a search can say why it lacks one
_REGIONS = 24  # clusters, each with its colour


def write_map(path: StrPath, lexicon: Lexicon, *, size: int, title: str, word_filter: Filter, force: bool) -> None:
    size = whole("size", size, least=1)
    if not (force or os.fspath(path).lower().endswith((".html", ".htm"))):
        raise W2VError(f"The map is a web page, so its name must end in .html, and {path} does not.")
    with claim_file(path, MAP, force=force) as output:
        page = _page(lexicon, size, title, word_filter)
        with output.writing(), replacing(path) as temporary:
            temporary.write_bytes(page.encode(errors="backslashreplace"))


def _page(lexicon: Lexicon, size: int, title: str, word_filter: Filter) -> str:
    # With every < escaped, no word can end the element that holds the data.
    data = json.dumps(
        _contents(lexicon, min(size, len(lexicon.words)), word_filter), ensure_ascii=False, separators=(",", ":")
    )
    parts = {
        "title": html.escape(title),
        "data": data.replace("<", "\\u003c"),
        "script": files("w2v.analysis").joinpath("map.js").read_text("utf-8"),
    }
    template = files("w2v.analysis").joinpath("map.html").read_text("utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], template)


def _is_map(path: Path) -> bool:
    with path.open("rb") as file:
        return b'<meta name="generator" content="w2v map">' in file.read(512)


MAP = Kind("a map", lambda path: "a map" if _is_map(path) else None)


def _contents(lexicon: Lexicon, size: int, word_filter: Filter) -> dict[str, Any]:
    """Return the page's data. The `size` commonest words have a place, and rarer ones are only neighbours."""
    model, pool = lexicon.model, candidates(lexicon, word_filter)
    by_count = np.arange(len(lexicon.words)) if model.counts is None else np.argsort(-model.counts, kind="stable")
    shown = by_count[:size]
    vectors = model.vectors[shown]
    points = unit(vectors)
    centred = unit(points - points.mean(axis=0))
    places = _lay_out(centred)
    regions, _ = assign(centred, fit_centres(centred, min(_REGIONS, 1 + size // 20), seed=1))

    asked = [lexicon.words[row] for row in shown.tolist()]
    lists = rank(pool, points, [{word} for word in asked], NEIGHBOURS)
    on_map = pool_of(lexicon, word_filter, asked, vectors, model.norms[shown], shown)
    placed = rank(on_map, points, [{word} for word in asked], NEIGHBOURS)
    others = sorted({lexicon.words.find(word) or 0 for ranking in lists for word, _ in ranking} - {*shown.tolist()})
    rows, words = [*shown, *others], asked + [lexicon.words[row] for row in others]
    place = {word: at for at, word in enumerate(words)}
    return {
        "words": words,
        "counts": None if model.counts is None else model.counts[rows].tolist(),
        "places": places.round(4).tolist(),
        "rarer": [lexicon.words[row] for row in by_count[size : size + _NAMED].tolist()],
        "regions": regions.tolist(),
        "neighbours": [[place[word] for word, _ in ranking] for ranking in lists],
        "placed": [[place[word] for word, _ in ranking] for ranking in placed],
        "placedCosines": [[round(1000 * cosine) for _, cosine in ranking] for ranking in placed],
        "cosines": [[round(1000 * cosine) for _, cosine in ranking] for ranking in lists],
    }


def _lay_out(points: np.ndarray) -> np.ndarray:
    """Place the points in the square from -1 to 1 by t-SNE, which keeps neighbours together."""
    manifold = require("sklearn.manifold", "plot")
    if len(points) < 5 or points.shape[1] < 2 or np.ptp(points, axis=0).max() < 1e-5:
        places = np.pad(points, ((0, 0), (0, 1)))[:, :2].astype(np.float64)
    else:
        inform(f"Laying out {len(points):,} words. Ten thousand take about a minute.")
        perplexity = min(20.0, (len(points) - 1) / 3)
        layout = manifold.TSNE(perplexity=perplexity, max_iter=600, angle=0.7, init="pca", random_state=1)
        # On few points, threads mostly wait for each other, and on a busy machine that takes very long.
        with threadpool_limits(1 if len(points) < 2000 else None, "openmp"), one_blas_thread():
            places = layout.fit_transform(points).astype(np.float64)
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    return places / (np.abs(places).max() or 1)
