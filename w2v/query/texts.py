"""One vector for a whole text: the weighted mean of its words."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from w2v.errors import W2VError, warn
from w2v.formats.record import Record
from w2v.query.lexicon import Lexicon
from w2v.query.search import finite, unit
from w2v.text.tokenizer import Tokenizer

_SIF = 1e-3  # the paper's a: a word with this share of the corpus gets half the weight of a rare one


def embed(
    lexicon: Lexicon, texts: Iterable[str], *, weighting: str, tokenizer: str | None
) -> tuple[np.ndarray, dict[str, Any]]:
    """A row for each text, of zeros if none of its words is known; and the coverage."""
    if weighting not in ("mean", "sif"):
        raise W2VError(f"Unknown weighting {weighting!r}. Choose mean or sif.")
    matrix = lexicon.record.vectors
    split = _tokenizer(lexicon, tokenizer).stream
    weights, common = _sif(lexicon.record) if weighting == "sif" else (np.ones(len(matrix), np.float32), None)
    values = bytearray()
    lines = empty_lines = tokens = known_tokens = 0
    for text in texts:
        if not isinstance(text, str):
            raise W2VError(f"Text {lines + 1} is {type(text).__name__}, not a string. Pass a list of strings.")
        rows, repeats, found = _count(lexicon, split(text))
        known = int(repeats.sum())
        vector = (weights[rows] * repeats / max(1, known)).astype(np.float32) @ matrix[rows]
        values += (vector if common is None else vector - (vector @ common) * common).tobytes()
        lines, empty_lines = lines + 1, empty_lines + (known == 0)
        tokens, known_tokens = tokens + found, known_tokens + known
    if empty_lines:
        warn(f"{empty_lines:,} of {lines:,} lines have no word that the model knows. Their rows are zeros.")
    coverage = {"lines": lines, "empty_lines": empty_lines, "tokens": tokens, "known_tokens": known_tokens}
    return finite(np.frombuffer(values, np.float32).reshape(lines, matrix.shape[1])), coverage


def _count(lexicon: Lexicon, words: Iterator[str]) -> tuple[np.ndarray, np.ndarray, int]:
    """The rows of the known words, how often each comes, and the number of all words."""
    counts: Counter[int | None] = Counter()
    while some := list(islice(words, 1 << 14)):
        counts.update(lexicon.rows_of(some))
    rows = sorted(row for row in counts if row is not None)
    return np.array(rows, int), np.array([counts[row] for row in rows], int), counts.total()


def _tokenizer(lexicon: Lexicon, name: str | None) -> Tokenizer:
    """The model's own. Other tools' vectors come without one, and most are of ordinary words."""
    if lexicon.record.tokenizer is not None and name in (None, lexicon.tokenizer.name):
        return lexicon.tokenizer
    return Tokenizer(name or "words", keep_case=True)  # the lexicon falls back on another case


def _sif(record: Record) -> tuple[np.ndarray, np.ndarray]:
    """Smooth inverse frequency (Arora, Liang and Ma 2017): each word's weight, and the direction to take out.

    The paper takes that direction from the texts at hand. Here it is the expected vector of a text from the
    model's corpus, so that a row depends on its own line alone, and files embedded apart can be compared.
    """
    counts = record.counts if record.counts is not None else 1 / np.arange(1, len(record.vectors) + 1)  # Zipf's law
    shares = counts / (counts.sum() or 1)
    weights = (_SIF / (_SIF + shares)).astype(np.float32)
    expected = (shares * weights).astype(np.float32) @ record.vectors
    return weights, unit(expected[None])[0]
