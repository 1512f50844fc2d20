"""The probabilities that w2v's own classifier gives, and the words that decided."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from w2v.classify import calibration
from w2v.classify.features import Features, Hashes
from w2v.corpus.bags import bags_of, whole_texts
from w2v.corpus.numbering import Numbering
from w2v.corpus.spool import END
from w2v.corpus.texts import Lines, ids_of
from w2v.formats.parts import Labelling
from w2v.formats.record import Record
from w2v.query.means import weighted_means
from w2v.query.search import finite, top_rows
from w2v.system.machine import usable_cores
from w2v.text.tokenizer import Tokenizer

DECIDING = 5  # words or pairs that are shown
_MOST_SCORES = 1 << 21  # that are held at once


class Batch(NamedTuple):
    """Of some texts, in order."""

    probabilities: np.ndarray  # (texts, labels)
    is_known: np.ndarray  # whether each has a word that the classifier knows. If not, it gets the labels' shares
    words: list[list[str]]  # if they were asked for


def deciding(names: list[str], shares: np.ndarray) -> list[str]:
    """Those that did most for the answer, unless they did little beside the first."""
    return [names[at] for at in top_rows(shares, DECIDING).tolist() if shares[at] > max(shares.max() / 10, 0)]


class Predictor:
    def __init__(self, record: Record, part: Labelling) -> None:
        self._record, self._part, self.labels = record, part, list(part.labels)
        self.tokenizer = Tokenizer.from_saved(record.tokenizer, record.phrases)

    @cached_property
    def _features(self) -> Features:
        return Features(self._part.keys)

    def batches(self, texts: Iterable[Any] | Lines, explain: bool) -> Iterator[Batch]:
        part, step = self._part, max(1, _MOST_SCORES // (len(self.labels) + self._record.dim))
        with closing(Numbering(self.tokenizer, usable_cores())) as numbering:
            hashes = Hashes(numbering.words)
            for block in whole_texts(ids_of(texts, numbering)):
                for ids in np.split(block, np.flatnonzero(block == END)[step - 1 : -1 : step] + 1):
                    rows = self._features.rows(ids, hashes.of(ids))
                    means = weighted_means(
                        bags_of(rows.ravel(), len(part.keys)), part.weights, self._record.matrix, part.pairs
                    )
                    scores = finite(means @ part.outputs.T + part.biases)
                    found = calibration.probabilities(scores, part.calibration, several=part.several)
                    is_known = np.asarray(means.any(axis=1))
                    found[~is_known] = part.counts / part.texts
                    yield Batch(found, is_known, list(self._explained(ids, rows, found, numbering)) if explain else [])

    def _explained(
        self, ids: np.ndarray, rows: np.ndarray, found: np.ndarray, numbering: Numbering
    ) -> Iterator[list[str]]:
        """Each feature's share of how far the first label is ahead of its rivals."""
        part, size, ends = self._part, len(self._record.words), np.flatnonzero(ids == END)
        for start, stop, p in zip(np.append(0, ends[:-1] + 1), ends, found, strict=True):
            features, firsts, counts = np.unique(rows[start:stop], return_index=True, return_counts=True)
            features, firsts, counts = (values[features >= 0] for values in (features, firsts, counts))
            rivals = np.where(np.arange(len(p)) == p.argmax(), 0, p + 1e-30)
            lead = part.outputs[p.argmax()] - rivals / rivals.sum() @ part.outputs
            vectors = np.concatenate(
                [self._record.matrix[features[features < size]], part.pairs[features[features >= size] - size]]
            )
            words = numbering.words.tokens(ids[start:stop])
            names = [
                words[at // 2] if at % 2 else " ".join(words[max(at // 2 - 1, 0) : at // 2 + 1])
                for at in firsts.tolist()
            ]
            yield list(dict.fromkeys(deciding(names, vectors @ lead * part.weights[features] * np.sqrt(counts))))
