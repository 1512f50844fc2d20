"""The probabilities that w2v's own classifier gives, and the words that decided."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import NamedTuple

import numpy as np

from w2v.classify import calibration
from w2v.classify.features import TRAINED_ON, Features, Hashes, fingerprints
from w2v.classify.weights import ClassifierWeights
from w2v.corpus.bags import bags_of, whole_texts
from w2v.corpus.batches import Batch
from w2v.corpus.count import Numbering
from w2v.corpus.id_file import END
from w2v.corpus.ingest import ids_of
from w2v.model.matrices import finite
from w2v.model.model import Model
from w2v.query.means import weighted_means
from w2v.query.search import top_rows
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer

DECIDING = 5  # words or pairs that are shown
_MOST_SCORES = 1 << 21  # that are held at once


class Answers(NamedTuple):
    """These are the answers for some texts, in order."""

    probabilities: np.ndarray  # (texts, labels)
    is_known: np.ndarray  # whether each has a word that the classifier knows
    words: list[list[str]]  # if they were asked for
    fingerprints: np.ndarray | None = None  # likewise


def likeliest(probabilities: np.ndarray, top: int) -> np.ndarray:
    """Return the columns of each row's `top` largest values. Of equal ones, the first wins."""
    if top == 1:
        return probabilities.argmax(axis=1)[:, None]
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :top]


def deciding(names: list[str], shares: np.ndarray) -> list[str]:
    """Those that did most for the answer, unless they did little beside the first."""
    return [names[at] for at in top_rows(shares, DECIDING).tolist() if shares[at] > max(shares.max() / 10, 0)]


class Predictor:
    GUESS = "They get the prior: a guess by how common each label is."  # for texts with no known word

    def __init__(self, model: Model, part: ClassifierWeights) -> None:
        self._model, self._part, self.labels = model, part, list(part.labels)
        self.tokenizer = Tokenizer.from_saved(model.tokenizer, model.phrases)
        self.counts, self.several = part.counts, part.several
        self.marks: frozenset[str] = frozenset()
        self.trained_on: np.ndarray | None = model.extras.get(TRAINED_ON)

    def ranked(self, probabilities: np.ndarray, top: int) -> np.ndarray:
        return likeliest(probabilities, top)

    @cached_property
    def _features(self) -> Features:
        return Features(self._part.keys)

    def batches(self, texts: Iterable[Batch], *, explain: bool = False, identify: bool = False) -> Iterator[Answers]:
        part, step = self._part, max(1, _MOST_SCORES // (len(self.labels) + self._model.dim))
        with closing(Numbering(self.tokenizer, usable_cores())) as numbering:
            hashes, caseless = Hashes(numbering.words), Hashes(numbering.words, ignore_case=True)
            for block in whole_texts(ids_of(texts, numbering)):
                for ids in np.split(block, np.flatnonzero(block == END)[step - 1 : -1 : step] + 1):
                    rows = self._features.rows(ids, hashes.of(ids))
                    means = weighted_means(
                        bags_of(rows.ravel(), len(part.keys)), part.weights, self._model.matrix, part.pairs
                    )
                    scores = finite(means @ part.outputs.T + part.biases)
                    found = calibration.probabilities(scores, part.calibration, several=part.several)
                    is_known = np.asarray(means.any(axis=1))
                    found[~is_known] = part.counts / part.texts
                    words = list(self._explained(ids, rows, found, numbering)) if explain else []
                    yield Answers(found, is_known, words, fingerprints(ids, caseless.of(ids)) if identify else None)

    def _explained(
        self, ids: np.ndarray, rows: np.ndarray, found: np.ndarray, numbering: Numbering
    ) -> Iterator[list[str]]:
        """Each feature's share of how far the first label is ahead of its rivals."""
        part, size, ends = self._part, len(self._model.words), np.flatnonzero(ids == END)
        for start, stop, p in zip(np.append(0, ends[:-1] + 1), ends, found, strict=True):
            features, firsts, counts = np.unique(rows[start:stop], return_index=True, return_counts=True)
            features, firsts, counts = (values[features >= 0] for values in (features, firsts, counts))
            rivals = np.where(np.arange(len(p)) == p.argmax(), 0, p + 1e-30)
            lead = part.outputs[p.argmax()] - rivals / rivals.sum() @ part.outputs
            vectors = np.concatenate(
                [self._model.matrix[features[features < size]], part.pairs[features[features >= size] - size]]
            )
            words = numbering.words.tokens(ids[start:stop])
            names = [
                words[at // 2] if at % 2 else " ".join(words[max(at // 2 - 1, 0) : at // 2 + 1])
                for at in firsts.tolist()
            ]
            yield list(dict.fromkeys(deciding(names, vectors @ lead * part.weights[features] * np.sqrt(counts))))
