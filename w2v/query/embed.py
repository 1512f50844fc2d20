"""This module makes one vector for a whole text: the weighted mean of its words."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v.errors import W2VError, warn
from w2v.io.paths import StrPath, display_name
from w2v.model.matrices import finite, unit
from w2v.model.model import Model
from w2v.query.lexicon import Lexicon
from w2v.results import Coverage
from w2v.support.options import grouped
from w2v.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from w2v.corpus.batches import Batch

_SIF = 1e-3  # the paper's a: a word with this share of the corpus gets half the weight of a rare one


def embed(
    lexicon: Lexicon, texts: Iterable["Batch"], *, weighting: str | None, tokenizer: str | None
) -> tuple[np.ndarray, Coverage]:
    """Return a row for each text, of zeros if none of its words is known; and the coverage."""
    from w2v.query.means import idf_means, means

    model, splitter = lexicon.model, tokenizer_for(lexicon, tokenizer)
    weighting = weighting or ("mean" if model.weights is None else "idf")
    if weighting == "mean":
        matrix, coverage = means(lexicon, texts, splitter, np.ones(len(lexicon.words), np.float32))
    elif weighting == "sif":
        weights, common = _sif(model)
        matrix, coverage = means(lexicon, texts, splitter, weights)
        for rows in np.split(matrix, range(1024, len(matrix), 1024)):
            rows -= (rows * common).sum(axis=1, keepdims=True) * common
    elif weighting == "idf" and model.weights is not None:
        matrix, coverage = idf_means(lexicon, texts, splitter, model.weights)
    else:
        raise W2VError(f"Unknown weighting {weighting!r}. Choose mean or sif, or for an index of documents, idf.")
    lines, empty = coverage["lines"], coverage["empty_lines"]
    if empty:
        warn(f"{empty:,} of {lines:,} lines have no word that the model knows. Their rows are zeros.")
    if not lexicon.model.subwords:
        del coverage["composed_tokens"]
    return finite(matrix), coverage


def weighted_mean(vectors: np.ndarray, weights: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return a text's vector in an index or a classifier, from those of its distinct words. It has length 1.

    A word counts by its own weight, and by the root of its count: its tenth use tells less than its first.
    `means.weighted_means` is the same in compiled code, for many texts.
    """
    return unit((weights * np.sqrt(counts)).astype(np.float32) @ vectors)


def embed_file(
    lexicon: Lexicon, path: StrPath, options: Mapping[str, Any], *, weighting: str | None, tokenizer: str | None
) -> tuple[np.ndarray, Coverage]:
    from w2v.corpus.options import FOR_ROWS, Reading
    from w2v.corpus.read import Reader, Wanted, with_places
    from w2v.corpus.sources import list_sources

    (reading,) = grouped("embed_file", options, Reading)
    if for_logs := options.keys() - FOR_ROWS:
        raise W2VError(f"embed_file gives a row for each text, so it has no option {min(for_logs)!r}. Leave it out.")
    reader = Reader(list_sources([path]), reading).for_tokenizer(tokenizer_for(lexicon, tokenizer))
    batches = with_places(reader.read(Wanted(whole=True, line_up=True)), places := deque[str]())
    matrix, coverage = embed(lexicon, batches, weighting=weighting, tokenizer=tokenizer)
    if not coverage["lines"]:
        raise W2VError(f"{display_name(path)} is empty. Write one text on each line.")
    if places:
        coverage["sources"] = list(places)
    return matrix, coverage


def batches_in(texts: Any, field: str | int | Sequence[str | int] | None = None) -> Iterator["Batch"]:
    """Return the texts that a caller means: those given, or a table's columns, in which a list is one of tokens."""
    from w2v.corpus.batches import batches_of
    from w2v.corpus.options import Reading
    from w2v.io.tables.frames import frame_table, is_frame, values_of

    if isinstance(texts, str | os.PathLike) or not (isinstance(texts, Iterable) or is_frame(texts)):
        raise W2VError("Pass a list of texts, as in [text], or an open file.")
    if field is None:
        return batches_of(values_of(texts))
    if not is_frame(texts):
        raise W2VError("field= names a column of a pandas, Polars or Arrow table. Leave it out for a list of texts.")
    runs = frame_table(texts).select(Reading(field=field).field or ())  # type: ignore[arg-type]
    rows = (row for run in runs for row in zip(*run.columns, strict=True))
    return batches_of(getattr(row[0], "values", row[0]) if len(row) == 1 else "\n".join(row) for row in rows)


def describe_coverage(coverage: Coverage) -> str:
    known, tokens, composed = coverage["known_tokens"], coverage["tokens"], coverage.get("composed_tokens")
    more = f" {composed:,} more were composed from their subwords." if composed else ""
    return f"Coverage: the model knows {known:,} of the {tokens:,} words ({known / max(1, tokens):.1%}).{more}"


def tokenizer_for(lexicon: Lexicon, name: str | None) -> Tokenizer:
    """Return the model's own tokenizer. Other tools' vectors have none, and most are of ordinary words."""
    if lexicon.model.tokenizer is not None and name in (None, lexicon.tokenizer.name):
        return lexicon.tokenizer
    return Tokenizer(name or "words", keep_case=True)  # the lexicon falls back on another case


def _sif(model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's weight by smooth inverse frequency (Arora, Liang and Ma 2017), and the direction to take out.

    The paper takes that direction from the texts at hand. Here it is the expected vector of a text from the
    model's corpus, so that a row depends on its own line alone, and files embedded apart can be compared.
    """
    model.verify("vectors")
    counts = model.counts if model.counts is not None else 1 / np.arange(1, len(model.vectors) + 1)  # Zipf's law
    shares = counts / (counts.sum() or 1)
    weights = (_SIF / (_SIF + shares)).astype(np.float32)
    expected = (shares * weights).astype(np.float32) @ model.vectors
    return weights, unit(expected[None])[0]
