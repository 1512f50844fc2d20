"""Score every document for a query: by meaning, by its words, or by both. It needs no compiled code."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from w2v.docs.documents import Documents
from w2v.errors import W2VError
from w2v.io.tables.values import id_key
from w2v.model.matrices import finite, products
from w2v.model.model import Model
from w2v.query.embed import weighted_mean
from w2v.query.lexicon import MAX_QUERY, Lexicon, first_rows
from w2v.query.messages import UnknownWordError, near_spellings, quoted
from w2v.query.search import top_rows
from w2v.support.options import Way

WAYS = get_args(Way)
SATURATION, LENGTH_SHARE = 1.2, 0.75  # BM25's k1 and b
WORDS_SHARE = 0.6  # of BM25 beside the cosine, when both are in standard deviations
ROUNDING = 1e-5  # numbers near 1 that are closer than this may differ by float32's rounding alone
_RUN = 1 << 14  # documents
PASSAGE = 160  # characters
_MOST_PASSAGES = 100  # of one document, that are split into words
_SENTENCE = re.compile(r".{1,160}?(?:[.!?](?=\s)|[。！？]|$)|.{40,160}(?=\s)|.{1,160}")


@dataclass(frozen=True)
class Hit:
    """A document that was found: its `id`, its `score`, its whole `text`, and the `passage` that matches best."""

    id: str
    score: float
    text: str
    passage: str

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.3f}, passage={self.passage[:60]!r})"


def idf(having: Any, documents: int) -> np.ndarray:
    """The weight of a word that so many of the documents have."""
    return np.log(1 + (documents - having + 0.5) / (having + 0.5)).astype(np.float32)


class Searcher:
    def __init__(self, model: Model, documents: Documents) -> None:
        self.lexicon, self.documents, self.size = Lexicon(model), documents, len(documents.ids)

    def row_of(self, id: Any) -> int | None:
        """Return the row of the document with this id. The exact spelling wins, as an index may hold 17 and 17.0."""
        row = self.documents.ids.find(str(id))
        return self._rows_by_key.get(id_key(id)) if row is None else row

    @cached_property
    def _rows_by_key(self) -> dict[str, int]:
        return first_rows(map(id_key, self.documents.ids))

    def words_of(self, query: str) -> Counter[str]:
        if not isinstance(query, str) or len(query) > MAX_QUERY:
            raise W2VError(f"A query is one string of up to {MAX_QUERY:,} characters.")
        return Counter(self.lexicon.tokenizer.split(query))

    def unknown(self, words: Counter[str]) -> list[str]:
        terms = self.documents.terms
        return [word for word in words if word not in terms and self.lexicon.row_in_any_case(word) is None]

    def ranked(self, words: Counter[str], by: str, top: int) -> tuple[np.ndarray, np.ndarray]:
        """The best documents and their scores. Raises an UnknownWordError if the query says nothing."""
        if by not in WAYS:
            raise W2VError(f"`by=` cannot be {by!r}. Choose from: {', '.join(WAYS)}.")
        vector = self.vector(words) if by != "words" else None
        matches = self._bm25(words) if by != "meaning" else None
        if vector is None:
            if matches is None:
                raise self._nothing_known(words, by)
            rows = top_rows(matches, top)
            rows = rows[matches[rows] > 0]
            return rows, matches[rows]
        if by == "meaning":
            return self.nearest(vector, top)
        cosines = self._cosines(vector)
        scale = _inverse_deviation(cosines, ROUNDING)
        offsets = np.full(self.size, -scale * cosines.mean(), np.float32)
        if matches is not None:
            offsets += WORDS_SHARE * _inverse_deviation(matches, ROUNDING * matches.max()) * (matches - matches.mean())
        return self._best(vector, cosines, scale, offsets, top)

    def nearest(self, vector: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the documents that are nearest to a vector, and their cosines."""
        return self._best(vector, self._cosines(vector), 1.0, np.zeros(self.size, np.float32), top)

    def _best(
        self, vector: np.ndarray, cosines: np.ndarray, scale: float, offsets: np.ndarray, top: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rank the documents by scale * cosine + offset.

        BLAS rounds a row's product by where the row lies. So the best are scored again, each in the same way, which
        gives equal documents equal scores.
        """
        rough = scale * cosines + offsets
        rows = np.flatnonzero(rough >= rough[top_rows(rough, top)[-1]] - scale * ROUNDING)
        runs = np.split(rows, range(_RUN, len(rows), _RUN))
        exact = np.concatenate([(self.documents.vectors[run] * vector).sum(axis=1) for run in runs])
        scores = scale * exact + offsets[rows]
        best = top_rows(scores, top)
        return rows[best], scores[best]

    def vector(self, words: Counter[str]) -> np.ndarray | None:
        rows: Counter[Any] = Counter()
        for word, count in words.items():
            rows[self.lexicon.row_in_any_case(word)] += count
        del rows[None]
        model = self.lexicon.model
        assert model.weights is not None
        vector = weighted_mean(model.matrix[list(rows)], model.weights[list(rows)], np.array(list(rows.values())))
        return vector if vector.any() else None

    def _cosines(self, vector: np.ndarray) -> np.ndarray:
        self.lexicon.model.verify("index_vectors")
        return finite(products(self.documents.vectors, vector))

    def hits(self, rows: np.ndarray, scores: np.ndarray, words: Counter[str] | None = None) -> list[Hit]:
        """Without `words`, each passage is its document's start."""
        texts = [self.documents.texts[row] for row in rows.tolist()]
        return [
            Hit(self.documents.ids[row], score, text, self._passage(text, words) if words else opening(text))
            for row, score, text in zip(rows.tolist(), scores.tolist(), texts, strict=True)
        ]

    def _postings(self, word: str) -> np.ndarray:
        term, documents = self.documents.terms.find(word), self.documents
        return documents.postings[:0] if term is None else documents.postings[slice(*documents.starts[term : term + 2])]

    def _bm25(self, words: Counter[str]) -> np.ndarray | None:
        scores = None
        for word, repeats in words.items():
            if len(postings := self._postings(word)):
                rows, counts = postings[:, 0].astype(np.intp), postings[:, 1].astype(np.float32)
                if not 0 <= rows.min() <= rows.max() < self.size:
                    raise W2VError("The index is damaged: it names documents that it lacks. Copy it again.")
                counts *= repeats * (SATURATION + 1) * idf(len(rows), self.size) / (counts + self._damping[rows])
                scores = np.zeros(self.size, np.float32) if scores is None else scores
                scores[rows] += counts
        return scores

    @cached_property
    def _damping(self) -> np.ndarray:
        lengths = self.documents.lengths
        return (SATURATION * (1 - LENGTH_SHARE + LENGTH_SHARE * lengths / (lengths.mean() or 1))).astype(np.float32)

    def _passage(self, text: str, words: Counter[str]) -> str:
        """The one that has the query's rarest words or, if none has any, the nearest in meaning."""
        if len(passages := passages_of(text)) == 1:
            return passages[0]
        weights = {word: float(idf(len(self._postings(word)), self.size)) for word in words}
        if len(passages) > _MOST_PASSAGES:
            roughly = [sum(weights[word] for word in words if word in lower) for lower in map(str.lower, passages)]
            passages = [passages[at] for at in top_rows(np.array(roughly), _MOST_PASSAGES)]
        bags = list(map(self.words_of, passages))
        scores = [sum(weights[word] for word in words if word in bag) for bag in bags]
        if max(scores) < max(weights.values()) / 4 and (wanted := self.vector(words)) is not None:
            scores = [-1.0 if vector is None else float(vector @ wanted) for vector in map(self.vector, bags)]
        return passages[int(np.argmax(scores))]

    def _nothing_known(self, words: Counter[str], by: str) -> UnknownWordError:
        if not words:
            return UnknownWordError("The query has no word. Give it at least one.")
        named = ", ".join(map(quoted, list(words)[:5]))
        if len(self.unknown(words)) < len(words):
            cause = "No document has" if by == "words" else "The index has no vector for"
            return UnknownWordError(f'{cause} any word of the query ({named}). Pass `by="both"`.')
        near = [found[0] for found in (near_spellings(self.lexicon, word) for word in list(words)[:5]) if found]
        hint = f" Did you mean {', '.join(map(repr, near))}?" if near else " Try other words."
        return UnknownWordError(f"The index knows no word of the query ({named}).{hint}")


def passages_of(text: str) -> list[str]:
    """Runs of whole sentences, where those are short enough."""
    passages = [""]
    for sentence in _SENTENCE.findall(" ".join(text.split())):
        if len(passages[-1]) + len(sentence) > PASSAGE:
            passages.append("")
        passages[-1] += sentence
    return [passage.strip() for passage in passages]


def opening(text: str) -> str:
    text = " ".join(text[: 8 * PASSAGE].split())
    return text if len(text) <= PASSAGE else text[: PASSAGE - 1] + "…"


def _inverse_deviation(scores: np.ndarray, noise: float) -> float:
    """Return 1 over the scores' standard deviation, or 0 if they differ by no more than `noise`."""
    return 1 / float(scores.std()) if np.ptp(scores) > noise else 0.0
