"""This module scores every document for a query: by meaning, by its words, or by both. It needs no compiled code.

Each stretch is scored, and so is each long document as a whole. These are the *units*, with the stretches first. A
document's score is that of its best unit.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, get_args

import numpy as np

from w2v.docs.documents import Documents
from w2v.docs.passages import PASSAGE, opening, passages_of
from w2v.docs.queries import Literal, Query, QueryReader, Word
from w2v.errors import W2VError
from w2v.model.matrices import finite, products, unit
from w2v.model.model import Model
from w2v.query.embed import weighted_mean
from w2v.query.lexicon import Lexicon
from w2v.query.search import top_rows
from w2v.support.options import Way

WAYS = get_args(Way)
SATURATION, LENGTH_SHARE = 1.5, 0.75  # BM25's k1 and b
EXACT_SHARE = 0.1  # of a word's BM25, that only its exact form earns
WORDS_SHARE = 1.0  # of BM25 beside the cosine, when both are in standard deviations
VERSION_1 = 1.2, 0.6  # the saturation and the words' share that an index of that version was made with
FEEDBACK, FEEDBACK_HITS = 0.7, 5  # the length that the first hits' mean is added to the query's vector with
VERBATIM = 0.25  # the share of its BM25 that a stretch gains if it has a part of the query as it stands
DEPTH = 1000  # documents that are scored again, exactly and with feedback
CHECKED = 50  # stretches or documents, the best by their score, that are found to have a literal
ROUNDING = 1e-5  # numbers near 1 that are closer than this may differ by float32's rounding alone
_SAMPLE = 4096  # stretches that the spread of cosines is estimated from
_RUN = 1 << 14  # stretches
_FIRST = 1e6  # more than any score
_MOST_PASSAGES = 100  # of one stretch, that are split into words


class Ranked(NamedTuple):
    """These are the best documents, with their scores and their best stretches."""

    rows: np.ndarray
    scores: np.ndarray
    stretches: np.ndarray


class _Mixture(NamedTuple):
    """A unit's score is `scale` times how far its cosine with `vector` is above `mean`, plus its part `by_words`."""

    vector: np.ndarray | None
    scale: float
    mean: float
    by_words: np.ndarray | None

    def scores(self, cosines: np.ndarray, units: Any) -> np.ndarray:
        scores = self.scale * (cosines - self.mean)
        return scores if self.by_words is None else scores + self.by_words[units]


NOTHING = Ranked(np.zeros(0, np.int64), np.zeros(0, np.float32), np.zeros(0, np.int64))


def idf(having: Any, stretches: int) -> np.ndarray:
    """Return the weight of a word that so many of the stretches have."""
    return np.log(1 + (stretches - having + 0.5) / (having + 0.5)).astype(np.float32)


class Searcher:
    """A searcher ranks the documents of one index."""

    def __init__(self, model: Model, documents: Documents) -> None:
        self._model, self.documents, self.queries = model, documents, QueryReader(Lexicon(model), documents)
        self._stretches, self._long = len(documents.lengths), np.flatnonzero(documents.is_long)
        self._saturation, self._words_share = VERSION_1 if documents.is_version_1 else (SATURATION, WORDS_SHARE)

    def ranked(self, query: Query, by: str, top: int, allowed: np.ndarray | None = None) -> Ranked:
        """Return the best of the `allowed` documents.

        A rough pass over all the units finds the candidates. Those are scored again, each in the same way, since BLAS
        rounds a row's product by where the row lies, and equal documents must get equal scores.
        """
        if by not in WAYS:
            raise W2VError(f"`by=` cannot be {by!r}. Choose from: {', '.join(WAYS)}.")
        vector = self._vector([(word.row, word.repeats) for word in query.words]) if by != "words" else None
        matches = self._bm25(query) if by != "meaning" else None
        if vector is None and matches is None:
            return NOTHING
        rough, mixture = self._first_pass(vector, matches, by)
        is_exact = self._exact_stretches(query, rough, allowed) if by != "meaning" else None
        keys = rough if is_exact is None else rough + _FIRST * np.pad(is_exact, (0, len(self._long)))
        rows = self._candidates(query, keys, allowed, top, must_match=vector is None, slack=mixture.scale * ROUNDING)
        if not len(rows):
            return NOTHING
        stretches = self._best_stretches(rows, keys)
        is_later = np.ones(len(rows), bool) if is_exact is None else ~is_exact[stretches]
        scores = self._exactly(rows, stretches, mixture)
        if by == "both" and mixture.scale and not self.documents.is_version_1:
            first = np.lexsort((-scores, is_later))[:FEEDBACK_HITS]
            scores = self._exactly(rows, stretches, self._with_feedback(mixture, stretches[first], scores[first]))
        order = np.lexsort((-scores, is_later))[:top]
        return Ranked(rows[order], np.minimum.accumulate(scores[order]), stretches[order])

    def like(self, vector: np.ndarray, top: int, allowed: np.ndarray) -> Ranked:
        """Return the `allowed` documents that are nearest to a vector as wholes, with their cosines."""
        documents, units = self.documents, self._cosines(vector)
        cosines = units[documents.firsts[:-1]]
        cosines[self._long] = units[self._stretches :]
        rows = _best_rows(cosines, top, ROUNDING, np.flatnonzero(allowed))
        exact = _row_products(documents.vectors_of, rows, vector).clip(-1, 1)
        best = top_rows(exact, top)
        return Ranked(rows[best], exact[best], documents.firsts[rows[best]])

    # Meaning.

    def _vector(self, words: list[tuple[int | None, int]]) -> np.ndarray | None:
        """Return the vector of a text that has each of these rows so often, or None if it has no direction."""
        counts: Counter[Any] = Counter()
        for row, repeats in words:
            counts[row] += repeats
        del counts[None]
        model, rows = self._model, list(counts)
        assert model.weights is not None
        vector = weighted_mean(model.matrix[rows], model.weights[rows], np.array(list(counts.values())))
        return vector if vector.any() else None

    def _cosines(self, vector: np.ndarray) -> np.ndarray:
        self._model.verify("index_vectors", "index_wholes")
        cosines = finite(products(self.documents.vectors, vector))
        return np.append(cosines, products(self.documents.wholes, vector)) if len(self._long) else cosines

    def _first_pass(self, vector: np.ndarray | None, matches: Any, by: str) -> tuple[np.ndarray, _Mixture]:
        """Return every unit's score, and how it was made. For "both", each part is in standard deviations."""
        if vector is None:
            return matches, _Mixture(None, 0.0, 0.0, matches)
        cosines, by_words = self._cosines(vector), None
        if by == "meaning":
            return cosines, _Mixture(vector, 1.0, 0.0, None)
        if matches is not None:
            scale, mean = _standardizing(matches[: self._stretches], ROUNDING * matches.max())
            by_words = self._words_share * scale * (matches - mean)
        mixture = _Mixture(vector, *_standardizing(cosines[: self._stretches], ROUNDING), by_words)
        return mixture.scores(cosines, slice(None)), mixture

    def _with_feedback(self, mixture: _Mixture, stretches: np.ndarray, scores: np.ndarray) -> _Mixture:
        """Move the query's vector towards those of its first hits, each by how near its score is to the best."""
        assert mixture.vector is not None
        weights = np.exp(0.5 * (scores - scores.max()), dtype=np.float32)
        vector = unit(mixture.vector + FEEDBACK * unit(weights @ self.documents.vectors[stretches]))
        return _Mixture(vector, *_standardizing(self._sample @ vector, ROUNDING), mixture.by_words)

    @cached_property
    def _sample(self) -> np.ndarray:
        chosen = np.random.default_rng(1).choice(self._stretches, min(_SAMPLE, self._stretches), replace=False)
        return self.documents.vectors[np.sort(chosen)]

    def _exactly(self, rows: np.ndarray, stretches: np.ndarray, mixture: _Mixture) -> np.ndarray:
        """Score documents by these stretches of theirs, or as wholes if that gives more."""
        documents, is_long = self.documents, self.documents.is_long[rows]
        wholes = documents.whole_of[rows[is_long]] if len(self._long) else rows[:0]
        scores = mixture.scores(_row_products(documents.vectors.__getitem__, stretches, mixture.vector), stretches)
        cosines = _row_products(documents.wholes.__getitem__, wholes, mixture.vector)
        scores[is_long] = np.maximum(scores[is_long], mixture.scores(cosines, self._stretches + wholes))
        return scores

    # Words.

    def _frequencies(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the stretches that have any of some terms, and how often each has them."""
        if len(terms) == 1:
            stretches, counts = self.documents.postings_of(terms[0])
            return stretches, counts.astype(np.float32)
        stretches, counts = map(np.concatenate, zip(*map(self.documents.postings_of, terms), strict=True))
        order = np.argsort(stretches, kind="stable")  # which merges the sorted runs
        firsts = np.flatnonzero(np.diff(stretches[order], prepend=-1))
        return stretches[order[firsts]], np.add.reduceat(counts[order], firsts, dtype=np.float32)

    def _bm25(self, query: Query) -> np.ndarray | None:
        """Return every unit's BM25, or None if no document has a word of the query."""
        known, scores = [word for word in query.words if word.stems], np.zeros(len(self._damping), np.float32)
        for word in known:
            stretches, counts = self._frequencies(word.terms)
            weight = word.repeats * (self._saturation + 1) * idf(len(stretches), self._stretches)
            if len(word.terms) > 1 and word.exact is not None:
                self._add(scores, *self._frequencies(np.array([word.exact])), EXACT_SHARE * weight)
                weight *= 1 - EXACT_SHARE
            self._add(scores, stretches, counts, weight)
        for literal in query.favoured if known else ():
            stretches = _best_rows(scores, 2 * CHECKED, 0, self._having_all(literal.words))[:DEPTH]
            scores[[at for at in stretches.tolist() if self._stretch_has(at, [literal])]] *= 1 + VERBATIM
        return scores if known else None

    def _add(self, scores: np.ndarray, stretches: np.ndarray, counts: np.ndarray, weight: Any) -> None:
        """Add one word's part to the scores of its stretches, and of the long documents that they are in."""
        scores[stretches] += counts * (weight / (counts + self._damping[stretches]))
        if len(self._long):
            totals = np.bincount(self.documents.owners[stretches], counts, len(self.documents))[self._long]
            scores[self._stretches :] += weight * totals / (totals + self._damping[self._stretches :])

    @cached_property
    def _damping(self) -> np.ndarray:
        """Return what BM25 adds to a count in each unit, which grows with its length beside those of its kind."""
        lengths = self.documents.lengths
        shares = lengths / (lengths.mean() or 1)
        if len(self._long):
            wholes = np.add.reduceat(lengths, self.documents.firsts[:-1], dtype=np.int64)
            shares = np.append(shares, wholes[self._long] / (wholes.mean() or 1))
        return (self._saturation * (1 - LENGTH_SHARE + LENGTH_SHARE * shares)).astype(np.float32)

    def _having_all(self, words: list[Word], *, in_document: bool = False) -> np.ndarray:
        """Return the stretches, or the documents, that have some form of each of these words."""
        size, found = len(self.documents) if in_document else self._stretches, None
        for word in words:
            has_it = np.zeros(size, bool)
            for stretches, _ in map(self.documents.postings_of, word.terms):
                has_it[self.documents.owners[stretches] if in_document else stretches] = True
            found = np.flatnonzero(has_it) if found is None else found[has_it[found]]
        return np.arange(size) if found is None else found

    def _stretch_has(self, stretch: int, literals: list[Literal]) -> bool:
        text, place = self.documents.stretch(stretch)
        name = "" if place else self.documents.names[self.documents.owners[stretch]]
        text = self.queries.searchable(f"{name}\n\n{text}")
        return all(literal.pattern.search(text) for literal in literals)

    def _exact_stretches(self, query: Query, scores: np.ndarray, allowed: np.ndarray | None) -> np.ndarray | None:
        """Return which stretches come first: those with a short query's codes, its heading, or its one word's form."""
        is_exact, literals = np.zeros(self._stretches, bool), query.deciding or query.headings
        if literals:
            may_be = self._having_all([word for literal in literals for word in literal.words])
            may_be = may_be if allowed is None else may_be[allowed[self.documents.owners[may_be]]]
            checked = islice(_falling(scores, may_be), None if query.deciding else 4 * CHECKED)
            is_exact[list(islice((at for at in checked if self._stretch_has(at, literals)), DEPTH))] = True
        elif len(query.words) == 1 and query.words[0].exact is not None and not self.documents.is_version_1:
            is_exact[self.documents.postings_of(query.words[0].exact)[0]] = True
        return is_exact if is_exact.any() else None

    # From units to documents.

    def _candidates(
        self, query: Query, keys: np.ndarray, allowed: np.ndarray | None, top: int, *, must_match: bool, slack: float
    ) -> np.ndarray:
        """Return the rows of the best documents that pass the filter and the query's operators, in order."""
        best = keys
        if len(self._long):
            best = np.maximum.reduceat(keys[: self._stretches], self.documents.firsts[:-1])
            best[self._long] = np.maximum(best[self._long], keys[self._stretches :])
        passes = best > 0 if must_match else np.ones(len(best), bool)
        passes &= True if allowed is None else allowed
        for word in query.excluded:
            passes[self._having_all([word], in_document=True)] = False
        if not (query.required or query.forbidden):
            return _best_rows(best, max(top, DEPTH), slack, None if passes.all() else np.flatnonzero(passes))
        may_be = self._having_all([word for literal in query.required for word in literal.words], in_document=True)
        found = (row for row in _falling(best, may_be[passes[may_be]]) if self._obeys(row, query))
        return np.sort(np.fromiter(islice(found, max(top, CHECKED)), np.int64))

    def _obeys(self, row: int, query: Query) -> bool:
        """Return whether a document has every phrase that the query requires, and none that it forbids."""
        text = self.queries.searchable(f"{self.documents.names[row]}\n{self.documents.texts[row]}")
        has_required = all(literal.pattern.search(text) for literal in query.required)
        return has_required and not any(literal.pattern.search(text) for literal in query.forbidden)

    def _best_stretches(self, rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
        firsts = self.documents.firsts
        stretches = firsts[rows]
        for at in np.flatnonzero(self.documents.is_long[rows]).tolist():
            stretches[at] += keys[firsts[rows[at]] : firsts[rows[at] + 1]].argmax()
        return stretches

    # Passages.

    def passage(self, stretch: int, query: Query | None) -> tuple[str, int]:
        """Return the passage of a stretch that suits the query best, and the byte of its document where it starts."""
        text, place = self.documents.stretch(stretch)
        if query is None:
            return opening(text), place + len(text.encode()) - len(text.lstrip().encode())
        is_by_line = not self.documents.is_version_1
        passages = passages_of(text, by_line=is_by_line)
        start, passage = passages[self._best_passage([one for _, one in passages], query) if passages[1:] else 0]
        if is_by_line and len(passage) < PASSAGE // 2:  # a heading is shown with what follows it
            passage = opening(text[start:])
        return passage, place + len(text[:start].encode())

    def _best_passage(self, passages: list[str], query: Query) -> int:
        """Choose the passage that has the query's rarest words or, if none has any, the nearest in meaning."""
        sizes = [sum(self.documents.starts[word.terms + 1] - self.documents.starts[word.terms]) for word in query.words]
        weights = idf(np.minimum(sizes, self._stretches), self._stretches).tolist()
        weighed, chosen = list(zip(query.words, weights, strict=True)), list(range(len(passages)))
        if len(passages) > _MOST_PASSAGES:
            roughly = [sum(weight for word, weight in weighed if word.text in text.lower()) for text in passages]
            chosen = top_rows(np.array(roughly), _MOST_PASSAGES).tolist()
        bags = [self.queries.stems_in(passages[at]) for at in chosen]
        scores = [sum(weight for word, weight in weighed if set(word.stems) & set(bag)) for bag in bags]
        literals = [*query.required, *query.deciding, *query.favoured]
        if len(query.words) == 1 and not self.documents.is_version_1:
            literals += self.queries.literals([query.words[0].text])
        for number, at in enumerate(chosen if literals else ()):
            text = self.queries.searchable(passages[at])
            scores[number] *= 1 + sum(bool(literal.pattern.search(text)) for literal in literals)
        wanted = self._vector([(word.row, word.repeats) for word in query.words])
        if max(scores) < max(weights) / 4 and wanted is not None:
            vectors = (self._vector([(self.queries.row_of_stem(stem), 1) for stem in bag]) for bag in bags)
            scores = [-1.0 if vector is None else float(vector @ wanted) for vector in vectors]
        return chosen[int(np.argmax(scores))]


def _standardizing(scores: np.ndarray, noise: float) -> tuple[float, float]:
    """Return 1 over the scores' standard deviation, or 0 if they differ by no more than `noise`, and their mean."""
    return 1 / float(scores.std()) if np.ptp(scores) > noise else 0.0, float(scores.mean())


def _best_rows(scores: np.ndarray, count: int, slack: float, among: np.ndarray | None = None) -> np.ndarray:
    """Return the places of the `count` highest scores, and of any within `slack` of those, in order."""
    values = scores if among is None else scores[among]
    for step in (32, 1):  # the best of a sample rule out nearly all the rest, at little cost
        if count < len(values) // step:
            kept = np.flatnonzero(values >= np.partition(values[::step], -count)[-count] - slack)
            values, among = values[kept], kept if among is None else among[kept]
    return np.arange(len(values)) if among is None else among


def _falling(scores: np.ndarray, among: np.ndarray) -> Iterator[int]:
    """Yield these places from the highest score down, sorting no more of them than are taken."""
    done, count = 0, 4 * CHECKED
    while done < len(among):
        best = _best_rows(scores, count, 0, among)
        yield from best[np.argsort(-scores[best], kind="stable")[done:]].tolist()
        done, count = len(best), 16 * len(best)


def _row_products(vectors_of: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, vector: Any) -> np.ndarray:
    """Return the product of each of some rows with a vector, summed in the same way for all. Without one, zeros."""
    if vector is None or not len(rows):
        return np.zeros(len(rows), np.float32)
    runs = np.split(rows, range(_RUN, len(rows), _RUN))
    return np.concatenate([(vectors_of(run) * vector).sum(axis=1) for run in runs])
