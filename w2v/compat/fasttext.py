"""FastText: Word2Vec, with w2v's subwords fitted after each call of `train`."""

import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from w2v.compat.arguments import in_gensims_terms, note_needless, require_default
from w2v.compat.callbacks import CallbackAny2Vec
from w2v.compat.saving import filled_rows
from w2v.compat.scanning import TrimRule
from w2v.compat.word2vec import Sentences, Word2Vec
from w2v.formats.record import Record
from w2v.formats.word_list import Words
from w2v.subwords.fitting import add_subwords


class FastText(Word2Vec):
    """As Word2Vec, but `wv` also has a vector for an unseen word, from its runs of `min_n` to `max_n` characters.

    So `word in wv` is always true: ask `wv.key_to_index`. bucket=0, or a `max_n` below `min_n`, turns subwords off.
    """

    min_n, max_n, bucket = 3, 6, 2_000_000
    _trained: np.ndarray | None = None  # the vectors before their n-grams refined them
    _marks: np.ndarray | None = None  # of the refined vectors, by which an edited row is known

    def __init__(
        self,
        sentences: Sentences = None,
        corpus_file: Any = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule = None,
        batch_words: int = 10_000,
        callbacks: Iterable[CallbackAny2Vec] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        **unknown: Any,
    ) -> None:
        not_shared = ("self", "__class__", "word_ngrams", "min_n", "max_n", "bucket", "unknown", "not_shared")
        shared = {name: value for name, value in locals().items() if name not in not_shared}
        require_default("word_ngrams", word_ngrams, 1, "it is for fastText's classifiers")
        note_needless(bucket=(bucket or FastText.bucket, FastText.bucket))
        if min(min_n, max_n) < 0 or max_n > 100:
            raise ValueError("min_n and max_n must be from 0 to 100.")
        self.min_n, self.max_n, self.bucket = int(min_n), int(max_n), bucket
        super().__init__(**shared, **unknown)

    def _forget_words(self) -> None:
        super()._forget_words()
        self._trained = self._marks = None

    def _unrefined(self) -> np.ndarray:
        """The vectors to train on: as they were before the refinement, but for rows that are locked or were edited."""
        vectors, trained = self.wv.vectors, self._trained
        if trained is None or len(vectors) < len(trained) or vectors.shape[1] != trained.shape[1]:
            return vectors
        is_refined = ~self._locked()[: len(trained)]
        if self._marks is not None:
            is_refined &= _marks_of(vectors[: len(trained)]) == self._marks
        unrefined = vectors.copy()
        unrefined[: len(trained)][is_refined] = trained[is_refined]
        return unrefined

    def _begin(self) -> None:
        super()._begin()
        self.wv.vectors, self._trained = self._unrefined(), None

    def _finish(self) -> None:
        wv, sizes = self.wv, (max(self.min_n, 1), self.max_n)
        words = Words.of([str(key) for key in wv.index_to_key])
        if self.bucket and sizes[0] <= min(sizes[1], max(map(len, words)) + 2):
            with in_gensims_terms():
                fitted = add_subwords(Record(words, wv.vectors, wv.expandos["count"]), sizes=sizes)
            locked = self._locked()
            fitted.vectors[locked] = wv.vectors[locked]
            self._trained, wv.vectors, wv._subwords = wv.vectors, fitted.vectors, fitted.subwords
            self._marks = _marks_of(wv.vectors)

    def _record(self, *, copy: bool) -> Record:
        record = super()._record(copy=copy)
        return record if self._trained is None else replace(record, w_in=self._unrefined()[filled_rows(self.wv)])

    @classmethod
    def _from_record(cls, record: Record, *, mapped: bool) -> Self:
        model = super()._from_record(replace(record, w_in=None), mapped=mapped)
        if record.w_in is not None:
            model._trained, model._marks = record.w_in, _marks_of(record.vectors)
        model.bucket = FastText.bucket if record.subwords or not model.train_count else 0
        model.min_n, model.max_n = record.subwords.sizes if record.subwords else (model.min_n, model.max_n)
        return model


def _marks_of(matrix: np.ndarray) -> np.ndarray:
    """A checksum of each row."""
    return np.array([zlib.crc32(row.tobytes()) for row in np.asarray(matrix, np.float32)], np.uint32)
