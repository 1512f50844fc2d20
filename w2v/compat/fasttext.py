"""This module has FastText, which is Word2Vec with subwords fitted after each `train`, and fastText's own files."""

import codecs
import os
import zlib
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from w2v.analysis.subwords import add_subwords
from w2v.compat.arguments import in_gensims_terms, note_needless, require_default
from w2v.compat.callbacks import CallbackAny2Vec
from w2v.compat.keyed_vectors import KeyedVectors
from w2v.compat.scanning import TrimRule
from w2v.compat.word2vec import Sentences, Word2Vec
from w2v.errors import W2VError, warn
from w2v.formats.detect import fasttext_content
from w2v.formats.fasttext import (
    HIERARCHICAL,
    SUPERVISED,
    Arguments,
    bucket_rows,
    in_buckets,
    read_trainable,
    word_rows,
    write_fasttext,
)
from w2v.formats.writing import as_fields, overwriting
from w2v.model.model import Model
from w2v.model.subwords import Subwords
from w2v.model.words import Words

__all__ = ["FastText", "FastTextKeyedVectors", "load_facebook_model", "load_facebook_vectors", "save_facebook_model"]


class FastTextKeyedVectors(KeyedVectors):
    """KeyedVectors that also have a vector for an unseen word, from its runs of `min_n` to `max_n` characters.

    So `word in wv` is always true: ask `wv.key_to_index`. `bucket` is how many rows the n-grams share in fastText's
    layout, which is used only by its files and by `vectors_ngrams`.
    """

    compatible_hash = True  # n-grams are hashed as fastText does it
    vectors_ngrams_lockf = np.broadcast_to(np.float32(1), 1)  # they are fitted anew, and cannot be locked

    def __init__(
        self,
        vector_size: int,
        min_n: int = 3,
        max_n: int = 6,
        bucket: int = 2_000_000,
        count: int = 0,
        dtype: Any = np.float32,
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n, self.max_n, self.bucket = min_n, max_n, bucket

    @property
    def vectors_vocab_lockf(self) -> np.ndarray:
        """This is the same as `vectors_lockf`."""
        return self.vectors_lockf

    @vectors_vocab_lockf.setter
    def vectors_vocab_lockf(self, factors: np.ndarray) -> None:
        self.vectors_lockf = factors

    @property
    def vectors_vocab(self) -> np.ndarray:
        """This has each word's own row in fastText's layout. It is worked out when asked for, and is read-only."""
        return self._stacked(word_rows(self._spellings(), self.vectors, self._in_buckets()), len(self))

    @property
    def vectors_ngrams(self) -> np.ndarray:
        """This has each bucket's row in fastText's layout. It is worked out when asked for, and is read-only."""
        subwords = self._in_buckets()
        return self._stacked(bucket_rows(subwords) if subwords else [], subwords.buckets if subwords else 0)

    def get_vector(self, key: Any = None, norm: bool = False, *, word: Any = None) -> np.ndarray:
        """Return a word's vector, as `KeyedVectors` does. In this class, gensim calls the key `word`."""
        return super().get_vector(key if word is None else word, norm)

    word_vec = get_vector

    def get_sentence_vector(self, sentence: Any) -> np.ndarray:
        """Return the mean of the words' vectors, each of length 1. A string is split at whitespace."""
        return self.get_mean_vector(sentence.split() if isinstance(sentence, str) else sentence)

    def _has_no_row_but_a_vector(self, key: Any) -> bool:
        return self._ngrams() is not None or super()._has_no_row_but_a_vector(key)

    def _ngrams(self) -> Subwords | None:
        """Return the subwords.

        Before training is over, as in a callback, they are fitted when they are first asked for.
        """
        if self._subwords is None and (fitted := self._fitted(keep_vectors=True)):
            self._subwords = fitted.subwords
        return self._subwords

    def _fitted(self, *, keep_vectors: bool) -> Model | None:
        """Return a model with fitted subwords, or None if subwords are off, or no word is long enough for one."""
        if not self.bucket or max(self.min_n, 1) > self.max_n or not self.vectors.any():
            return None
        words, sizes = self._spellings(), (max(self.min_n, 1), self.max_n)
        if sizes[0] > max(map(len, words)) + 2:
            return None
        stored = Model(words, self.vectors.astype(np.float32, copy=False), self.expandos.get("count"))
        with in_gensims_terms():
            return add_subwords(stored, sizes=sizes, keep_vectors=keep_vectors)

    def _spellings(self) -> Words:
        return Words.of([str(key) for key in self.index_to_key])

    def _in_buckets(self) -> Subwords | None:
        subwords = self._ngrams()
        return subwords and in_buckets(subwords, self._spellings(), self.bucket)

    def _stacked(self, blocks: Iterable[np.ndarray], rows: int) -> np.ndarray:
        matrix, start = np.empty((rows, self.vector_size), np.float32), 0
        for block in blocks:
            matrix[start : start + len(block)], start = block, start + len(block)
        matrix.setflags(write=False)
        return matrix

    @classmethod
    def _from_model(cls, stored: Model, *, mapped: bool) -> Self:
        wv = super()._from_model(stored, mapped=mapped)
        wv.min_n, wv.max_n = map(int, stored.extras.get("ngram_sizes", (wv.min_n, wv.max_n)))
        wv._follow(stored.subwords, int(stored.extras.get("bucket", wv.bucket)))
        return wv

    def _to_model(self, *, copy: bool) -> Model:
        self._ngrams()
        stored = super()._to_model(copy=copy)
        sizes = {"bucket": int(self.bucket), "ngram_sizes": [int(self.min_n), int(self.max_n)]}
        return replace(stored, extras=stored.extras | sizes)

    def _follow(self, subwords: Subwords | None, bucket: int) -> None:
        """Take the sizes of the subwords that were loaded."""
        self.bucket = (subwords.buckets or bucket) if subwords else 0
        self.min_n, self.max_n = subwords.sizes if subwords else (self.min_n, self.max_n)


class FastText(Word2Vec):
    """As Word2Vec, but `wv` also has a vector for an unseen word, unless bucket=0 or `max_n` is below `min_n`."""

    wv: FastTextKeyedVectors
    min_n, max_n, bucket, word_ngrams = 3, 6, 2_000_000, 1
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
    ) -> None:
        not_shared = ("self", "__class__", "word_ngrams", "min_n", "max_n", "bucket", "not_shared")
        shared = {name: value for name, value in locals().items() if name not in not_shared}
        require_default("word_ngrams", word_ngrams, 1, "it is for fastText's classifiers")
        if min(min_n, max_n) < 0 or max_n > 100:
            raise ValueError("min_n and max_n must be from 0 to 100.")
        self.min_n, self.max_n, self.bucket = int(min_n), int(max_n), bucket if max_n >= min_n else 0
        super().__init__(**shared)

    @classmethod
    def load_fasttext_format(cls, model_file: Any, encoding: str = "utf8") -> "FastText":
        """This is gensim's old name for `load_facebook_model`."""
        return load_facebook_model(model_file, encoding)

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """Return the bytes of each part in gensim's layout, and their "total". w2v keeps only the n-grams in use."""
        wv, report = self.wv, super().estimate_memory(vocab_size, report)
        del report["total"]
        report["syn0_vocab"] = report.pop("vectors")
        if wv.bucket:
            lengths = np.array([len(str(word)) for word in wv.index_to_key], np.int64)
            # Between its marks, a word has so many runs of each size. A lone mark is no n-gram.
            runs = (lengths if n == 1 else (lengths + 3 - n).clip(0) for n in range(max(wv.min_n, 1), wv.max_n + 1))
            report["syn0_ngrams"] = 4 * wv.bucket * self.vector_size
            report["buckets_word"] = 64 + 100 * len(wv) + 4 * sum(int(counts.sum()) for counts in runs)
        return report | {"total": sum(report.values())}

    def _new_table(self) -> FastTextKeyedVectors:
        return FastTextKeyedVectors(self.vector_size, self.min_n, self.max_n, self.bucket)

    def _take_back(self, fit: Any) -> None:
        super()._take_back(fit)
        self.wv._subwords = None

    def _forget_words(self) -> None:
        super()._forget_words()
        self._trained = self._marks = None

    def _unrefined(self) -> np.ndarray:
        """Return the vectors to train on: as they were before the refinement, but for rows that are locked or were
        edited.
        """
        vectors, trained = self.wv.vectors, self._trained
        if trained is None or len(vectors) < len(trained) or vectors.shape[1] != trained.shape[1]:
            return vectors
        is_refined = ~self._locked(np.arange(len(trained)))
        if self._marks is not None:
            is_refined &= _marks_of(vectors[: len(trained)]) == self._marks
        unrefined = vectors.copy()
        unrefined[: len(trained)][is_refined] = trained[is_refined]
        return unrefined

    def _begin(self) -> None:
        super()._begin()
        if not np.all(getattr(self.wv, "vectors_ngrams_lockf", 1) == 1):
            warn("vectors_ngrams_lockf has no effect: the n-grams are fitted anew to the words, which can be locked.")
        if type(self.wv) is KeyedVectors:  # from a pickle of an earlier release
            self.wv.__class__ = FastTextKeyedVectors
            vars(self.wv).update(min_n=self.min_n, max_n=self.max_n, bucket=self.bucket)
        self.wv.vectors, self._trained = self._unrefined(), None

    def _finish(self) -> None:
        wv = self.wv
        if fitted := wv._fitted(keep_vectors=False):
            locked = self._locked(np.arange(len(wv)))
            fitted.vectors[locked] = wv.vectors[locked]
            self._trained, wv.vectors, wv._subwords = wv.vectors, fitted.vectors, fitted.subwords
            self._marks = _marks_of(wv.vectors)

    def _to_model(self, *, copy: bool) -> Model:
        self.wv._ngrams()  # or a model that a callback saves would have none
        stored = super()._to_model(copy=copy)
        return stored if self._trained is None else replace(stored, w_in=self._unrefined()[self.wv._filled_rows()])

    @classmethod
    def _from_model(cls, stored: Model, *, mapped: bool) -> Self:
        model = super()._from_model(replace(stored, w_in=None), mapped=mapped)
        if stored.w_in is not None:
            model._trained, model._marks = stored.w_in, _marks_of(stored.vectors)
        model.wv.min_n, model.wv.max_n, model.wv.bucket = model.min_n, model.max_n, model.bucket
        if stored.subwords or model.train_count:
            model.wv._follow(stored.subwords, model.bucket or FastText.bucket)
            model.min_n, model.max_n, model.bucket = model.wv.min_n, model.wv.max_n, model.wv.bucket
        return model


def load_facebook_vectors(path: Any, encoding: str = "utf-8") -> FastTextKeyedVectors:
    """Open the vectors of fastText's `.bin` file, with those for unseen words."""
    return FastTextKeyedVectors._from_model(_read(path, encoding)[0], mapped=False)


def load_facebook_model(path: Any, encoding: str = "utf-8") -> FastText:
    """Open fastText's `.bin` file as a model that can be trained further."""
    stored, arguments, outputs = _read(path, encoding)
    model = FastText._from_model(stored, mapped=False)
    model.alpha, model.corpus_total_words = 0.025, int(stored.seen().sum())
    if arguments.loss == HIERARCHICAL:  # fastText's tree is not w2v's, so its weights start afresh
        model.hs = 1
    elif outputs.shape == model.wv.vectors.shape:
        model.syn1neg = np.array(outputs)
    model._grow()
    return model


def save_facebook_model(
    model: FastText, path: Any, encoding: str = "utf-8", lr_update_rate: int = 100, word_ngrams: int = 1
) -> None:
    """Write a model as fastText's `.bin` file. `path` may be an open file."""
    require_default("encoding", codecs.lookup(encoding).name, "utf-8", "fastText's words are UTF-8")
    require_default("word_ngrams", word_ngrams, 1, "it is for fastText's classifiers")
    note_needless(lr_update_rate=(lr_update_rate, 100))
    with in_gensims_terms():
        stored = replace(model._to_model(copy=False), subwords=model.wv._in_buckets()).by_count()
        with overwriting(Path(path)) if isinstance(path, str | os.PathLike) else nullcontext(path) as file:
            write_fasttext(file, as_fields(stored.words, "fasttext"), stored, None if model.hs else stored.w_out)


def _read(path: Any, encoding: str) -> tuple[Model, Arguments, np.ndarray]:
    with in_gensims_terms():
        if not (content := fasttext_content(path)):
            raise W2VError(f"{path} is not fastText's .bin file. For .vec, use KeyedVectors.load_word2vec_format.")
        stored, arguments, outputs = read_trainable(content, str(path), encoding)
    if arguments.model == SUPERVISED:
        raise NotImplementedError(f"{path} is a classifier of fastText's. Open it with w2v.classify.load.")
    return stored, arguments, outputs


def _marks_of(matrix: np.ndarray) -> np.ndarray:
    """Return a checksum of each row."""
    return np.array([zlib.crc32(row.tobytes()) for row in np.asarray(matrix, np.float32)], np.uint32)
