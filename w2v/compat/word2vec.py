"""This module has Word2Vec: a vocabulary, its weights, and gensim's two steps of building and training."""

import secrets
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from w2v.compat.arguments import in_gensims_terms, note_needless, require_default
from w2v.compat.callbacks import CallbackAny2Vec
from w2v.compat.fitting import Fit, RowFacts
from w2v.compat.keyed_vectors import KeyedVectors
from w2v.compat.saving import Saved
from w2v.compat.scanning import Scanned, TrimRule, check_source, pruned, scan, wanted
from w2v.engines.reference import pairs, windows
from w2v.engines.sampling import keep_probabilities, noise_probabilities
from w2v.engines.settings import Hyperparameters, Settings
from w2v.engines.task import PIECE
from w2v.errors import plural, warn
from w2v.formats.gensim import SETTINGS, settings_of
from w2v.huffman import ROOT, Tree, huffman
from w2v.layers import CBOW, HierarchicalSoftmaxLoss, SkipGram, softmax
from w2v.model.model import Model
from w2v.support.machine import require_memory, usable_cores
from w2v.support.threads import after_fork
from w2v.training.options import Hardware

# A lock for each model, which is no attribute of it, since a lock cannot be pickled or copied.
_TURNS: "WeakKeyDictionary[Word2Vec, threading.RLock]" = WeakKeyDictionary()
after_fork(_TURNS.clear)
Sentences = Iterable[Iterable[Any]] | None
_SURE = 2**32 - 1  # as a sample_int


class Word2Vec(Saved):
    """This model builds its vocabulary and trains at once if it is given `sentences` or `corpus_file`.

    Its vectors are in `wv`.

    The arguments are gensim's, and stay as attributes. `workers` is capped at the usable cores, and -1 takes them all.
    """

    syn1neg: np.ndarray  # the output weights of negative sampling,
    syn1: np.ndarray  # and of the tree
    _noise: tuple[Any, Any] = (None, None)  # what the noise was last worked out from, and its running sum
    null_word = 0

    def __init__(
        self,
        sentences: Sentences = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Any = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule = None,
        sorted_vocab: int = 1,
        batch_words: int = 10_000,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        require_default("null_word", bool(null_word), False, "only dm_concat=1 has a use for it")
        note_needless(hashfxn=(hashfxn, hash), batch_words=(batch_words, 10_000))
        self.vector_size, self.window, self.shrink_windows = vector_size, window, shrink_windows
        self.sg, self.hs, self.negative, self.cbow_mean = int(sg), int(hs), negative, cbow_mean
        self.alpha, self.min_alpha, self.epochs = alpha, min_alpha, epochs
        self.sample, self.ns_exponent, self.seed, self.workers = sample, ns_exponent, seed, workers
        self.min_count = self.effective_min_count = min_count
        self.max_vocab_size, self.max_final_vocab, self.sorted_vocab = max_vocab_size, max_final_vocab, sorted_vocab
        self.compute_loss, self.comment, self.batch_words = compute_loss, comment, batch_words
        self.corpus_count = self.train_count = 0
        self.corpus_total_words: int | None = 0
        self.running_training_loss = self.total_train_time = 0.0
        if not alpha > 0 or not min_alpha >= 0:
            raise ValueError("alpha= must be above 0, and min_alpha= cannot be negative.")
        self.vector_size = self.layer1_size = self._settings().dim
        self._forget_words()
        if sentences is not None or corpus_file is not None:
            check_source(sentences, corpus_file)
            scanned = self._scan(sentences, corpus_file)
            self._build(scanned, False, False, trim_rule)
            self._train(scanned, callbacks)
        elif trim_rule or callbacks:
            warn(
                "Without sentences, trim_rule= and callbacks= have no effect here. Pass them to build_vocab and train."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.wv.vector_size}, alpha={self.alpha}>"

    def build_vocab(
        self,
        corpus_iterable: Sentences = None,
        corpus_file: Any = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule = None,
        *,
        min_count: int | None = None,
        sample: float | None = None,
    ) -> None:
        """Count the words, and give the chosen ones random vectors. With `update`, old rows stay in place."""
        note_needless(progress_per=(progress_per, 10_000))
        check_source(corpus_iterable, corpus_file)
        self.min_count = self.min_count if min_count is None else min_count
        self.sample = self.sample if sample is None else sample
        self._build(self._scan(corpus_iterable, corpus_file), update, keep_raw_vocab, trim_rule)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule = None,
        update: bool = False,
    ) -> None:
        """Do what `build_vocab` does, from each word's count."""
        self.corpus_count = corpus_count or 0
        self._choose(list(word_freq), np.array(list(word_freq.values()), np.int64), update, keep_raw_vocab, trim_rule)

    def reset_from(self, other_model: "Word2Vec") -> None:
        """Take another model's vocabulary, with new random vectors."""
        self._forget_words()
        self.wv._append(other_model.wv.index_to_key)
        self.wv.expandos = {attr: column.copy() for attr, column in other_model.wv.expandos.items()}
        self.corpus_count = other_model.corpus_count
        self._grow()

    def train(
        self,
        corpus_iterable: Sentences = None,
        corpus_file: Any = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
    ) -> tuple[int, int]:
        """Train on a corpus, which is read once.

        Return how many words pass subsampling on average, and how many there were.

        The rate falls over the corpus as it is, so `total_examples` and `total_words` are only checked against it.
        Calls from several threads take turns.
        """
        check_source(corpus_iterable, corpus_file)
        require_default("word_count", word_count, 0, "start_alpha= says where the rate starts")
        note_needless(queue_factor=(queue_factor, 2), report_delay=(report_delay, 1.0))
        if epochs is None or (total_examples is None and total_words is None):
            raise ValueError("Say how much there is to train: total_examples=model.corpus_count, epochs=model.epochs.")
        self._require_words()
        scanned = self._scan(corpus_iterable, corpus_file)
        found = {
            "total_examples": (total_examples, scanned.sentences),
            "total_words": (total_words, scanned.counts.sum()),
        }
        for name, (said, real) in found.items():
            if said and said != real:
                spent = "" if real else " A generator can be read only once."
                warn(f"{name} is {said:,}, but the corpus has {real:,}. The rate follows the corpus.{spent}")
        with _TURNS.setdefault(self, threading.RLock()):
            self.alpha, self.min_alpha = start_alpha or self.alpha, self.min_alpha if end_alpha is None else end_alpha
            self.epochs, self.compute_loss = epochs, compute_loss
            return self._train(scanned, callbacks)

    def get_latest_training_loss(self) -> float:
        """Return the summed loss of this call of `train` so far, if it has compute_loss=True."""
        return self.running_training_loss

    def predict_output_word(self, context_words_list: Iterable[Any], topn: int = 10) -> list[tuple[Any, float]] | None:
        """Return (word, probability) for the likeliest centres of this context, or None if no word of it is known."""
        if not self.negative or not len(self.wv) or len(self.syn1neg) != len(self.wv):
            raise RuntimeError("predict_output_word needs the output weights of a model trained with negative > 0.")
        rows = [self.wv.get_index(word) for word in context_words_list if self.wv.has_index_for(word)]
        if not rows:
            return None
        context = self._weights()["w_in"][rows]
        scores = self.syn1neg @ (context.mean(axis=0) if self.cbow_mean else context.sum(axis=0))
        return self.wv._best(softmax(scores), topn)

    def score(
        self,
        sentences: Iterable[Iterable[Any]],
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1.0,
    ) -> np.ndarray:
        """Return each sentence's log probability, over whole windows and without its unknown words. It needs hs=1."""
        note_needless(chunksize=(chunksize, 100), queue_factor=(queue_factor, 2), report_delay=(report_delay, 1.0))
        if not self.hs or not self._tree:
            raise RuntimeError("score needs a model that was trained with hs=1.")
        layers = (SkipGram if self.sg else CBOW)(
            self._weights()["w_in"], HierarchicalSoftmaxLoss(self.syn1, self._tree)
        )
        scores = []
        for sentence in islice(sentences, total_sentences):
            ids = np.array([self.wv.key_to_index[word] for word in sentence if word in self.wv.key_to_index], np.int64)
            runs = np.array_split(np.arange(len(ids)), 1 + len(ids) // 256)
            examples = (
                windows(ids, centres, np.full(len(centres), min(self.window, len(ids) + 1))) for centres in runs
            )
            scores.append(-sum(layers.forward(*(pairs(*example) if self.sg else example), ids) for example in examples))
        return np.array(scores, np.float32)

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """Return the bytes of each part of a model of so many words, and their "total".

        A key is taken as gensim takes it.
        """
        size, report = vocab_size or len(self.wv), report or {}
        matrices = {"vectors": True, "syn1": self.hs, "syn1neg": self.negative}
        report["vocab"] = size * (700 if self.hs else 500)
        report |= {name: 4 * size * self.vector_size for name, is_used in matrices.items() if is_used}
        return report | {"total": sum(report.values())}

    def init_sims(self, replace: bool = False) -> None:
        """This is the same as `wv.init_sims`."""
        self.wv.init_sims(replace)

    def _scan(self, sentences: Sentences, corpus_file: Any) -> Scanned:
        with in_gensims_terms():
            return scan(sentences, corpus_file)

    def _build(self, scanned: Scanned, update: bool, keep_raw: bool, rule: TrimRule) -> None:
        self.corpus_count, self.corpus_total_words = scanned.sentences, int(scanned.counts.sum())
        keys, counts = scanned.keys, scanned.counts
        if self.max_vocab_size and len(keys) > self.max_vocab_size:
            keys, counts = pruned(scanned, self.max_vocab_size, rule)
        self._choose(keys, counts, update, keep_raw, rule)

    def _train(self, scanned: Scanned, callbacks: Iterable[CallbackAny2Vec]) -> tuple[int, int]:
        self._require_words()
        began, callbacks, self.running_training_loss = time.monotonic(), list(callbacks), 0.0
        self._begin()
        self._call(callbacks, "on_train_begin")
        settings = replace(self._settings(), dim=self.wv.vector_size, seed=self._seed())
        threads = self._threads() if scanned.spool.size > PIECE else 1
        with in_gensims_terms():
            fit = self._fit(settings, scanned, threads=threads, shrinks=bool(self.shrink_windows))
        if not fit.has_pairs:
            warn("No sentence has two words of the vocabulary, so nothing was trained.")
        for epochs in [range(n, n + 1) for n in range(settings.epochs)] if callbacks else [range(settings.epochs)]:
            self._call(callbacks, "on_epoch_begin")
            self._run(fit, epochs)
            self._call(callbacks, "on_epoch_end")
        self._finish()
        self.train_count, self.total_train_time = self.train_count + 1, self.total_train_time + time.monotonic() - began
        self._call(callbacks, "on_train_end")
        return fit.kept * settings.epochs, int(scanned.counts.sum()) * settings.epochs

    def _threads(self) -> int:
        return usable_cores() if self.workers == -1 else min(int(self.workers), usable_cores())

    def _fit(self, settings: Settings, scanned: Scanned, **options: Any) -> Fit:
        return Fit(settings, self._words(), scanned, **options)

    def _begin(self) -> None:
        self._grow()
        matrices = (self.wv.vectors, self.syn1neg, self.syn1)
        self.wv.vectors, self.syn1neg, self.syn1 = (np.require(w, requirements="W") for w in matrices)

    def _finish(self) -> None:
        """Do what a subclass needs after the last epoch."""

    def _run(self, fit: Fit, epochs: range) -> None:
        """Train some epochs.

        A run that diverges leaves the weights as they were, and Ctrl-C keeps what has been learned.
        """
        if not self.alpha > 0:  # as after too many turns of alpha -= 0.002
            warn(f"alpha is {self.alpha:.3g}, so nothing was trained. Leave alpha alone: it falls by itself in train.")
            return
        fit.take(self._weights())
        with in_gensims_terms():
            try:
                loss = fit.train(epochs, self.alpha, max(self.min_alpha, 0))
            except KeyboardInterrupt:
                self._take_back(fit)
                raise
            self._take_back(fit)
        if self.compute_loss:
            self.running_training_loss += loss

    def _take_back(self, fit: Fit) -> None:
        fit.give(self._weights())
        self.wv._forget_norms()

    def _call(self, callbacks: list[CallbackAny2Vec], event: str) -> None:
        for callback in callbacks:
            getattr(callback, event)(self)

    def _settings(self) -> Settings:
        if not self.hs and not self.negative:
            raise ValueError("With hs=0 and negative=0 there is nothing to learn. Set negative=5, or hs=1.")
        require_default("cbow_mean", self.cbow_mean if not self.sg else 1, 1, "w2v always takes the context's mean")
        if not (self.sample or 0) >= 0:
            raise ValueError("sample cannot be negative.")
        self.sample = self.sample or 0
        handled_here = {"min_count": 1, "max_final_vocab": None, "sample": 0, "seed": self.seed or 0}
        usable = {"alpha": max(self.alpha, 1e-9), "window": self._window()}
        given = settings_of(vars(self) | handled_here | usable, self.vector_size)
        threads = given.pop("threads", 1)
        with in_gensims_terms():
            Hardware(threads=1 if threads == -1 else threads)
            checked: Any = {"negatives": 0, "noise_power": 0.0} | Hyperparameters(**given).given()
        return Settings(**checked, preset="default", engine="cpu")

    def _window(self) -> int:
        return self.window

    def _seed(self) -> int:
        """Return a seed that differs for each call of `train`."""
        return secrets.randbits(64) if self.seed is None else int(self.seed) + (self.train_count << 64)

    def _weights(self) -> dict[str, np.ndarray]:
        return {"w_in": self.wv.vectors, "w_out": self.syn1neg, "w_tree": self.syn1}

    def _words(self) -> RowFacts:
        wv = self.wv
        if not ((wv.vectors_lockf == 0) | (wv.vectors_lockf == 1)).all():
            raise ValueError("vectors_lockf cannot be honoured: a row is either trained, with 1, or not, with 0.")
        counts = wv.expandos["count"]
        if self._noise[0] != (made_of := (len(counts), int(counts.sum()), self.ns_exponent)):
            self._noise = made_of, noise_probabilities(counts.clip(1), self.ns_exponent).cumsum()
        return RowFacts(wv.key_to_index, self._noise[1], self._keep_of, self._locked, self._tree if self.hs else None)

    def _keep_of(self, rows: np.ndarray) -> np.ndarray:
        keep = self.wv.expandos["sample_int"][rows] / _SURE
        if not keep.all():  # as in a model that was not saved from here
            keep = np.where(keep > 0, keep, self._keep(self.wv.expandos["count"])[rows])
        return keep.clip(0, 1)

    def _locked(self, rows: np.ndarray) -> np.ndarray:
        """Return whether training must leave each of these rows alone."""
        factors = self.wv.vectors_lockf
        if len(factors) == 1:
            return np.full(len(rows), factors[0] == 0)
        return (rows < len(factors)) & (factors[rows.clip(0, len(factors) - 1)] == 0)

    def _forget_words(self) -> None:
        self.wv = self._new_table()
        self.syn1neg, self.syn1 = np.zeros((2, 0, self.vector_size), np.float32)
        self.raw_vocab: dict[Any, int] = {}
        self._tree: Tree | None = None
        self._noise = (None, None)

    def _new_table(self) -> KeyedVectors:
        return KeyedVectors(self.vector_size)

    def _require_words(self) -> None:
        if not len(self.wv):
            raise RuntimeError(
                f"There is no vocabulary. Call build_vocab, on text where words reach min_count={self.min_count}."
            )

    def _choose(self, keys: list[Any], counts: np.ndarray, update: bool, keep_raw: bool, rule: TrimRule) -> None:
        before = (self.wv, self.syn1neg) if len(self.wv) and self.train_count and not update else None
        if update:
            self._require_words()
        elif len(self.wv):
            self._forget_words()
        wv, self.effective_min_count = self.wv, self.min_count
        if self.max_final_vocab is not None and self.max_final_vocab < len(counts):
            self.effective_min_count = max(self.min_count, int(np.sort(counts)[::-1][self.max_final_vocab]) + 1)
        self.raw_vocab = {key: n for key, n in zip(keys, counts.tolist(), strict=True) if n} if keep_raw else {}
        chosen = np.flatnonzero(wanted(keys, counts, self.effective_min_count, rule))
        if self.sorted_vocab and not update:
            chosen = chosen[np.argsort(counts[chosen], kind="stable")[::-1]]  # of equals, the later comes first
        wv._append(keys[place] for place in chosen.tolist() if keys[place] not in wv.key_to_index)
        wv.allocate_vecattrs(["count", "sample_int"], [np.int64, np.int64])
        rows = np.array([wv.key_to_index.get(key, -1) for key in keys], np.int64)
        wv.expandos["count"][rows[rows >= 0]] += counts[rows >= 0]
        wv.expandos["sample_int"][rows[chosen]] = np.ceil(self._keep(counts[chosen]) * _SURE)
        self._grow()
        if before:
            self._carry_over(*before)

    def _carry_over(self, old: KeyedVectors, outputs: np.ndarray) -> None:
        """Give the words of a new vocabulary the weights that they were trained to in the old one."""
        shared = [key for key in old.index_to_key if key in self.wv.key_to_index]
        rows, old_rows = ([table.key_to_index[key] for key in shared] for table in (self.wv, old))
        self.wv.vectors[rows] = old.vectors[old_rows]
        if len(outputs) == len(old) and self.negative:
            self.syn1neg[rows] = outputs[old_rows]
        if lost := len(old) - len(shared):
            warn(f"The new vocabulary lacks {plural(lost, 'trained word')}. To keep all, pass update=True.")

    def _keep(self, counts: np.ndarray) -> np.ndarray:
        """Return each word's chance to pass subsampling.

        A `sample` of 1 or more is the count from which words are thinned out.
        """
        share = self.sample if self.sample < 1 else int(self.sample * (3 + 5**0.5) / 2) / max(counts.sum(), 1)
        return keep_probabilities(counts, share or 0)

    def _grow(self) -> None:
        """Give weights to the keys that have none."""
        wv, size = self.wv, len(self.wv)
        wv.allocate_vecattrs(["count", "sample_int"], [np.int64, np.int64])
        if len(wv.vectors) < size:
            with in_gensims_terms():
                require_memory(size, wv.vector_size, matrices=2 * len(self._settings().matrices))
            wv.resize_vectors(self._seed())
        if self.negative and len(self.syn1neg) < size:
            self.syn1neg = _padded(self.syn1neg, size, wv.vector_size)
        if self.hs and size > (len(self._tree.leaves) if self._tree else 0):
            counts, old = wv.expandos["count"], self.syn1
            self._tree, places = self._tree.grafted(counts) if self._tree else (huffman(counts), np.arange(0))
            self.syn1 = np.zeros((max(size, len(self._tree.inner)), wv.vector_size), np.float32)
            if len(places) and old.shape[1] == wv.vector_size:
                self.syn1[places] = old[: len(places)]
            self._spell_paths(self._tree)

    def _spell_paths(self, tree: Tree) -> None:
        paths = [path[path != ROOT][::-1] for path in tree.paths(np.arange(len(tree.leaves)))]
        self.wv.expandos["code"] = np.fromiter(((path & 1).astype(np.uint8) for path in paths), object)
        self.wv.expandos["point"] = np.fromiter(((path >> 1).astype(np.uint32) for path in paths), object)

    def _to_model(self, *, copy: bool) -> Model:
        return _as_w2v_model(self, copy=copy)

    @classmethod
    def _from_model(cls, stored: Model, *, mapped: bool) -> Self:
        model = cls._blank(stored.dim)
        _fill_model(model, stored, mapped=mapped)
        return model

    @classmethod
    def _blank(cls, dim: int) -> Self:
        """Make an empty model without a subclass's own `__init__`, which may want arguments."""
        model = cls.__new__(cls)
        Word2Vec.__init__(model, vector_size=dim)
        return model


def _padded(matrix: np.ndarray, rows: int, dim: int) -> np.ndarray:
    larger = np.zeros((rows, dim), np.float32)
    if matrix.shape[1:] == (dim,):
        larger[: len(matrix)] = matrix
    return larger


def _as_w2v_model(model: Word2Vec, *, copy: bool) -> Model:
    model._grow()
    stored, tree = model.wv._to_model(copy=copy), model._tree if model.hs else None
    public = {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in vars(model).items()
        if name[0] != "_"
    }
    attributes = {name: value for name, value in public.items() if isinstance(value, int | float | str | None)}
    lost = sorted(public.keys() - attributes.keys() - {"wv", "dv", "syn1", "syn1neg", "raw_vocab"})
    if model.raw_vocab:
        lost.append("raw_vocab")
    if lost:
        warn(f"The model's {', '.join(lost)} will not be kept: of your own attributes, only numbers and strings are.")
    kind = next(base.__name__ for base in type(model).__mro__ if base.__module__.startswith("w2v.compat"))
    extras = stored.extras | {"class": kind, "attributes": attributes}
    # A script may have cut or replaced `wv`. As in gensim, the output weights are then saved as they are.
    w_out = w_tree = None
    if model.negative and model.syn1neg.shape == stored.vectors.shape:
        w_out = model.syn1neg.astype(np.float32, copy=copy)
    elif model.negative:
        extras["syn1neg"] = model.syn1neg.astype(np.float32)
    if tree and (len(tree.leaves), model.syn1.shape[1]) == stored.vectors.shape:
        w_tree = model.syn1[: len(tree.inner)].astype(np.float32, copy=copy)
    elif tree:
        extras["syn1"], tree = model.syn1.astype(np.float32), None
    counts = model.wv.expandos["count"][model.wv._filled_rows()].astype(np.int64)
    settings = settings_of(attributes, stored.dim)
    return replace(stored, counts=counts, w_out=w_out, w_tree=w_tree, tree=tree, settings=settings, extras=extras)


def _fill_model(model: Word2Vec, stored: Model, *, mapped: bool) -> None:
    """Fill a model that has the default settings and no words from a w2v model."""
    attributes = {theirs: stored.settings[ours] for ours, theirs in SETTINGS.items() if ours in stored.settings}
    attributes |= {"sg": int(stored.settings.get("algorithm") == "skipgram"), "hs": int(stored.tree is not None)}
    attributes |= {"corpus_total_words": None, "train_count": 1}
    if stored.w_out is None and stored.tree:
        attributes["negative"] = 0
    attributes |= dict(stored.extras.get("attributes", {})) | {"vector_size": stored.dim, "layer1_size": stored.dim}
    members = (name for name in dir(type(model)) if not isinstance(getattr(type(model), name), int))
    taken = {"wv", "dv", "syn1", "syn1neg", "raw_vocab", *members}
    vars(model).update({name: value for name, value in attributes.items() if name not in taken and name[:1] != "_"})
    model.wv._fill(stored, stored.vectors if stored.w_in is None else stored.w_in, mapped=mapped)
    if stored.w_out is not None:
        model.syn1neg = stored.w_out if mapped else np.array(stored.w_out)
    elif stored.tying:  # gensim's way has output weights of their own, which start at zero
        model.syn1neg = np.zeros(model.wv.vectors.shape, np.float32)
    vars(model).update({name: np.array(stored.extras[name]) for name in ("syn1", "syn1neg") if name in stored.extras})
    if stored.tree and stored.w_tree is not None:
        stored.tree.check()
        model._tree = Tree(*map(np.array, stored.tree))
        model.syn1 = _padded(stored.w_tree, max(len(stored.w_tree), len(stored.words)), stored.dim)
        model._spell_paths(stored.tree)
