"""Score every document for a query: by meaning, by its words, or by both. It needs no compiled code."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np

from w2v.choices import Way
from w2v.errors import W2VError, mention
from w2v.formats.parts import Documents
from w2v.formats.quantized import products
from w2v.formats.record import Record
from w2v.query.lexicon import MAX_QUERY, Lexicon, UnknownWordError, quoted
from w2v.query.search import finite, top_rows
from w2v.query.texts import weighted_mean

WAYS = get_args(Way)
SATURATION, LENGTH_SHARE = 1.2, 0.75  # BM25's k1 and b
WORDS_SHARE = 0.6  # of BM25 beside the cosine, when both are in standard deviations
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

    def __getitem__(self, name: str) -> Any:
        """As the dicts of `w2v.results` are read."""
        return vars(self)[name]

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.3f}, passage={self.passage[:60]!r})"


def idf(having: Any, documents: int) -> np.ndarray:
    """The weight of a word that so many of the documents have."""
    return np.log(1 + (documents - having + 0.5) / (having + 0.5)).astype(np.float32)


class Searcher:
    def __init__(self, record: Record, documents: Documents) -> None:
        self.lexicon, self.documents, self.size = Lexicon(record), documents, len(documents.ids)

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
            raise W2VError(f"{mention('by')} cannot be {by!r}. Choose from: {', '.join(WAYS)}.")
        vector = self.vector(words) if by != "words" else None
        cosines = None if vector is None else self.cosines(vector)
        matches = self._bm25(words) if by != "meaning" else None
        if by == "both" and cosines is not None:
            scores = _standard(cosines)
            if matches is not None:
                scores += WORDS_SHARE * _standard(matches)
        elif (scores := cosines if matches is None else matches) is None:  # type: ignore[assignment]
            raise self._nothing_known(words, by)
        rows = top_rows(scores, top)
        rows = rows[scores[rows] > 0] if cosines is None else rows
        return rows, scores[rows]

    def vector(self, words: Counter[str]) -> np.ndarray | None:
        rows: Counter[Any] = Counter()
        for word, count in words.items():
            rows[self.lexicon.row_in_any_case(word)] += count
        del rows[None]
        record = self.lexicon.record
        assert record.weights is not None
        vector = weighted_mean(record.take(list(rows)), record.weights[list(rows)], np.array(list(rows.values())))
        return vector if vector.any() else None

    def cosines(self, vector: np.ndarray) -> np.ndarray:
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
            return UnknownWordError(f"{cause} any word of the query ({named}). Pass {mention('by', 'both')}.")
        near = [found[0] for found in map(self.lexicon.near_spellings, list(words)[:5]) if found]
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


def _standard(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean()) / (scores.std() or np.float32(1))
