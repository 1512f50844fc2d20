"""This module works out the probabilities that w2v's own classifier gives, and how much each word did for them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice, tee
from typing import NamedTuple

import numpy as np

from w2v.classify import calibration, linear
from w2v.classify.features import TRAINED_ON, Features, Hashes, fingerprints
from w2v.classify.tfidf import BETWEEN, Vectorizer, ngram_keys, says_enough, word_keys
from w2v.classify.weights import ClassifierWeights
from w2v.corpus.bags import bags_of, whole_texts
from w2v.corpus.batches import Batch, texts_in
from w2v.corpus.count import Numbering
from w2v.corpus.id_file import END
from w2v.corpus.ingest import ids_of
from w2v.model.matrices import finite, unit
from w2v.model.model import Model
from w2v.query.composing import Typos
from w2v.query.means import weighted_sums
from w2v.query.search import top_rows
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer

DECIDING = 5  # words or pairs that are shown
SHORTEST_TYPO, LEAST_SEEN = 4, 2  # letters; and how often training had the word that a typo is read as
NEW_WORDS_FOR_A_USE = 500  # that word needs one more use for so many words that training saw once
LIKELY = 0.5  # the threshold of every label, in a classifier that has none of its own
_MOST_SCORES = 1 << 21  # that are held at once


class Explanation(NamedTuple):
    """An explanation says why a text got its first label."""

    words: list[str]  # the words and pairs that did most for it
    weights: dict[str, float]  # each word's, for it or against it


class Answers(NamedTuple):
    """These are the answers for some texts, in order."""

    probabilities: np.ndarray  # (texts, labels)
    is_known: np.ndarray  # whether each has anything that the classifier knows
    explanations: list[Explanation]  # if they were asked for
    fingerprints: np.ndarray | None = None  # likewise


def likeliest(probabilities: np.ndarray, top: int) -> np.ndarray:
    """Return the columns of each row's `top` largest values. Of equal ones, the first wins."""
    if top == 1:
        return probabilities.argmax(axis=1)[:, None]
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :top]


def deciding(shares: dict[str, float]) -> list[str]:
    """Return those that did most for the answer, unless they did little beside the first."""
    names, values = list(shares), np.array(list(shares.values()))
    return [names[at] for at in top_rows(values, DECIDING).tolist() if values[at] > max(values.max() / 10, 0)]


class Predictor:
    """A predictor answers from a classifier of w2v's."""

    GUESS = "They get the prior: a guess by how common each label is."  # for texts with no known word

    def __init__(self, model: Model, part: ClassifierWeights) -> None:
        self._model, self._part, self.labels = model, part, list(part.labels)
        self.tokenizer = Tokenizer.from_saved(model.tokenizer, model.phrases)
        self.counts, self.several, self.separator = part.counts, part.several, part.separator
        self.thresholds = part.thresholds if len(part.thresholds) else None  # fitted ones, for several labels
        self.marks: frozenset[str] = frozenset()
        self.trained_on: np.ndarray | None = model.extras.get(TRAINED_ON)
        self._calibration = calibration.Calibration(part.calibration, part.shifts, part.thresholds)

    def ranked(self, probabilities: np.ndarray, top: int) -> np.ndarray:
        return likeliest(probabilities, top)

    def batches(self, texts: Iterable[Batch], *, explain: bool = False, identify: bool = False) -> Iterator[Answers]:
        """Yield the answers for a run of texts at a time. With `identify`, each has its fingerprint."""
        step = max(1, _MOST_SCORES // (len(self.labels) + self._model.dim))
        for_words, for_characters = tee(texts)
        strings = (text.string for text in texts_in(for_characters))
        with closing(Numbering(self.tokenizer, usable_cores())) as numbering:
            hashes = Hashes(numbering.words, respell=self._without_typos)
            caseless = Hashes(numbering.words, ignore_case=True)
            for block in whole_texts(ids_of(for_words, numbering)):
                for ids in np.split(block, np.flatnonzero(block == END)[step - 1 : -1 : step] + 1):
                    run = _Run(self, ids, hashes.of(ids), list(islice(strings, int((ids == END).sum()))))
                    found, is_known = self._probabilities(run)
                    explained = list(self._explained(run, found, numbering)) if explain else []
                    yield Answers(found, is_known, explained, fingerprints(ids, caseless.of(ids)) if identify else None)

    @cached_property
    def features(self) -> Features:
        return Features(self._part.keys)

    @cached_property
    def vectorizer(self) -> Vectorizer | None:
        return Vectorizer(self._part.linear_keys, self._part.linear_idf) if self._part.has_linear else None

    @cached_property
    def _linear(self) -> linear.Sparse:
        return linear.Sparse(self._part.linear_starts, self._part.linear_labels, self._part.linear_weights.astype("f"))

    @cached_property
    def _typos(self) -> Typos:
        """The more words training saw only once, the likelier an unknown word is just new, and no typo."""
        return Typos(self._model, max(LEAST_SEEN, int((self._model.seen() == 1).sum()) // NEW_WORDS_FOR_A_USE))

    def _without_typos(self, words: list[str], hashes: np.ndarray) -> None:
        """Give each unknown word the hash of the known one that is one edit away, if there is one."""
        if not self._part.has_linear or self.tokenizer.name == "whitespace":
            return
        unknown = [at for at in np.flatnonzero(~self.features.has(hashes)).tolist() if len(words[at]) >= SHORTEST_TYPO]
        if meant := {at: row for at in unknown if (row := self._typos.meant(words[at])) is not None}:
            hashes[list(meant)] = self._part.keys[list(meant.values())]

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """Return the weighted sum of the deep features of each text."""
        part = self._part
        return weighted_sums(bags_of(rows.ravel(), len(part.keys)), part.weights, self._model.matrix, part.pairs)

    def _probabilities(self, run: "_Run") -> tuple[np.ndarray, np.ndarray]:
        part = self._part
        logits, is_known = finite(unit(run.sums) @ part.outputs.T + part.biases), np.asarray(run.sums.any(axis=1))
        if run.tfidf is None:
            found = calibration.of_version_1(logits, part.calibration, several=part.several)
        else:
            margins, squares = linear.margins_of(run.tfidf, np.arange(len(logits)), self._linear, len(self.labels))
            found = self._calibration.probabilities(calibration.combined(margins, logits, several=part.several))
            is_known = (is_known | says_enough(squares)) & ~run.is_blank  # though training may have had blank texts
        found[~is_known] = part.counts / part.texts
        return found, is_known

    def _explained(self, run: "_Run", found: np.ndarray, numbering: Numbering) -> Iterator[Explanation]:
        """Share out how far each text's first label is ahead of its rivals, in log-odds, among its words and pairs."""
        part, ends = self._part, np.flatnonzero(run.ids == END)
        deep_share = calibration.deep_share(part.several) if part.has_linear else 1.0
        for text, (start, stop, p) in enumerate(zip(np.append(0, ends[:-1] + 1), ends, found, strict=True)):
            is_first = np.arange(len(p)) == p.argmax()
            rivals = np.where(is_first, 0, p + 1e-30)
            lead = is_first - rivals / rivals.sum()
            words = numbering.words.tokens(run.ids[start:stop])
            shares = deep_share * self._deep_shares(run.rows[start : stop + 1], lead, run.sums[text])
            if run.tfidf is not None:
                shares += self._linear_shares(
                    run, text, slice(start, stop + 1), words, is_first if part.several else lead
                )
            yield _explanation(words, part.calibration[0] * shares)

    def _deep_shares(self, rows: np.ndarray, lead: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return what each pair and each word of a text adds to the deep part's lead."""
        part, size = self._part, len(self._model.words)
        features, places, counts = np.unique(rows, return_inverse=True, return_counts=True)
        known, shares = features[features >= 0], np.zeros(len(features))
        vectors = np.concatenate([self._model.matrix[known[known < size]], part.pairs[known[known >= size] - size]])
        shares[features >= 0] = vectors @ (lead @ part.outputs) * part.weights[known] / (np.linalg.norm(total) or 1)
        return (shares / np.sqrt(counts))[places].reshape(rows.shape)

    def _linear_shares(self, run: "_Run", text: int, places: slice, words: list[str], lead: np.ndarray) -> np.ndarray:
        """Return what each pair and each word adds to the linear part's lead. A word has the shares of its n-grams."""
        assert run.tfidf is not None and self.vectorizer is not None
        starts, labels, weights = self._linear
        own, shares = slice(*run.tfidf.starts[text : text + 2]), dict[int, float]()
        for feature, value in zip(run.tfidf.columns[own].tolist(), run.tfidf.values[own].tolist(), strict=True):
            entries = slice(*starts[feature : feature + 2])
            shares[feature] = value * float(weights[entries] @ lead[labels[entries]])

        features_of = self.vectorizer.features_of

        def spread(keys: np.ndarray) -> np.ndarray:
            features, at, counts = np.unique(features_of(keys), return_inverse=True, return_counts=True)
            return (np.array([shares.get(feature, 0.0) for feature in features.tolist()]) / counts)[at]

        found = spread(run.word_keys.reshape(-1, 2)[places].ravel()).reshape(-1, 2)
        if words:
            keys = ngram_keys(words)
            found[:-1, 1] += np.add.reduceat(spread(keys), np.append(0, np.flatnonzero(keys == BETWEEN)[:-1] + 1))
        return found


class _Run:
    """These are some texts, as each part sees them."""

    def __init__(self, predictor: Predictor, ids: np.ndarray, hashes: np.ndarray, strings: list[str]) -> None:
        self.ids, self.rows = ids, predictor.features.rows(ids, hashes)
        self.sums, self.word_keys, self.tfidf = predictor.sums(self.rows), word_keys(ids, hashes), None
        self.is_blank = np.array([not string.strip() for string in strings], bool)
        if vectorizer := predictor.vectorizer:
            self.tfidf = vectorizer.rows(vectorizer.bags(self.word_keys), vectorizer.bags(ngram_keys(strings)))


def _explanation(words: list[str], shares: np.ndarray) -> Explanation:
    """Explain a text from two shares for each word: its pair with the one before, and its own. The end has a pair."""
    by_name, by_word = defaultdict[str, float](float), defaultdict[str, float](float)
    for at, (of_pair, of_word) in enumerate(shares.tolist()):
        pair = words[max(at - 1, 0) : at + 1]
        by_name[" ".join(pair)] += of_pair
        for word in pair:
            by_word[word] += of_pair / len(pair)
        for word in words[at : at + 1]:
            by_name[word] += of_word
            by_word[word] += of_word
    return Explanation(deciding(by_name) if words else [], dict(by_word))
