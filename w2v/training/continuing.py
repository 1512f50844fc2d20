"""This module trains on new text, starting from a model or another tool's vectors.

Left to itself, training would refit the old words to the new text alone. Three things hold on to what they knew: few
epochs, noise words that are drawn as the old text had them, and a pull back towards the old weights at the end.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan, open_corpus
from w2v.corpus.vocabulary import Vocabulary
from w2v.engines.settings import Hyperparameters
from w2v.engines.task import Task
from w2v.errors import W2VError, keyword, plural
from w2v.formats.detect import read_vectors
from w2v.huffman import Tree
from w2v.model.matrices import row_norms, unit
from w2v.model.model import Model
from w2v.text.tokenizer import Tokenizer
from w2v.training.options import Continuing
from w2v.training.presets import PLAIN_STEPS, smallness_of
from w2v.training.weights import combined, output_mix, tying_of
from w2v.vectors import Vectors

CONTINUING_LR = 0.025  # a fresh run's rate would undo much of what the model knows
EPOCHS = 3  # on a large text. A small one gets up to four or five times as many
NOISE_WORDS = 30_000  # the commonest old words serve as noise, even if the new text lacks them
PULL_POWER = 0.25  # an old word keeps this power of its share of new sightings, of the way that training has moved it
_ROWS = 1 << 12
_FITTED = 50_000  # the commonest old words are plenty to fit a map on


def _place_new_words(w_in: np.ndarray, w_out: np.ndarray, old: np.ndarray, counts: np.ndarray) -> None:
    """Move the new words among another tool's vectors, which were not made for the w_out that the new words trained
    with.

    But old and new words have learned their output vectors alike, from zero. So fit a linear map from output to
    input vectors on the old words, and apply it to the new ones. A trained one counts as much, once it has grown.
    """
    if old.sum() < 20 * w_in.shape[1]:  # too few to fit a map on: the trained vectors are the better guess
        return

    def outs(rows: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(w_out[rows], axis=1, keepdims=True).clip(1e-9)
        return np.pad(w_out[rows] / lengths, ((0, 0), (0, 1)), constant_values=1)

    fitted, new = np.flatnonzero(old)[: max(_FITTED, 20 * w_in.shape[1])], np.flatnonzero(~old)
    weights = np.sqrt(np.minimum(counts[fitted], 100), dtype=np.float32)[:, None]  # a rare word has learned little
    mapping = np.linalg.lstsq(outs(fitted) * weights, w_in[fitted] * weights, rcond=1e-4)[0]
    for start in range(0, len(new), _ROWS):
        rows = new[start : start + _ROWS]
        mapped = outs(rows) @ mapping
        lengths = row_norms(mapped)[:, None].clip(1e-9)
        share = (1.5 * row_norms(w_in[rows])[:, None] / lengths).clip(0, 0.5)
        w_in[rows] = (1 - share) * mapped + share * lengths * unit(w_in[rows])


def _mean_of_sums(task: Task, w_in: np.ndarray, w_out: np.ndarray, among: np.ndarray | None) -> np.ndarray:
    """Return the mean of the input plus the output vectors, over all the rows or those where `among` is true."""
    if (len(w_in) if among is None else among.sum()) < 2:
        return np.zeros(w_in.shape[1], np.float32)
    sums = output_mix(task) * w_out
    sums += w_in
    return sums.mean(axis=0, dtype=np.float64, where=True if among is None else among[:, None]).astype(np.float32)


class StartingModel:
    """This is a model to continue from. Only the words of the new text are trained, and the others are carried over."""

    def __init__(self, model: Model, name: str, *, freeze: bool, keep_order: bool = False) -> None:
        model.verify()
        self.model, self._name, self.freeze, self._keep_order = model, name, freeze, keep_order
        self.words = list(model.words)
        self._w_in = model.vectors if model.w_in is None else model.w_in
        if model.tying:
            self._w_in = model.tying.weights(self._w_in)
        self._knows_targets = model.w_out is not None or model.tying is not None  # has weights for negative sampling
        self._has_outputs = self._knows_targets or model.tree is not None
        self._grown: tuple[Tree, np.ndarray] | None = None  # the tree with the new words, and its old nodes' places

    @property
    def tokenizer(self) -> Tokenizer | None:
        return Tokenizer.from_saved(self.model.tokenizer, self.model.phrases) if self.model.tokenizer else None

    @property
    def cased(self) -> bool:
        common = self.words[:10_000]
        return sum(word != word.lower() for word in common) > len(common) / 100

    def without_subwords(self) -> "StartingModel":
        """Return this model without its subwords, for a job that would have no use for them."""
        return StartingModel(replace(self.model, subwords=None), self._name, freeze=self.freeze)

    def options(self, given: dict[str, Any]) -> dict[str, Any]:
        """Return the options in force. What the user left open is as it was in the starting model."""
        model = self.model
        fixed: dict[str, Any] = {"dim": model.vectors.shape[1], "tied": model.tying is not None}
        kind = "input" if model.w_in is None or model.w_out is None else "combined"
        is_refined = model.subwords or model.runs is not None  # then w_in differs from the vectors in any case
        if model.tying or (is_refined and model.settings.get("vectors") == "input"):
            kind = model.settings.get("vectors", "combined")
        if self.freeze or not self._knows_targets:
            fixed["vectors"] = kind
        objective = "negative" if model.tree is None else "hierarchical" if model.w_out is None else "both"
        if model.tree or "objective" in given:
            fixed["objective"] = objective
        algorithm = given.get("algorithm", model.settings.get("algorithm", "cbow"))
        context = model.settings.get("context", "flat") if algorithm == "cbow" else "flat"
        if self._has_outputs:
            fixed["context"] = context
        self._check_fixed(given, fixed)
        inherited = {"algorithm": algorithm, "vectors": kind}
        if self._has_outputs or self.freeze or "context" in model.settings:
            inherited["context"] = context
        if context == "ordered":  # it decides what the dimensions mean
            inherited["window"] = model.settings.get("window")
        if self._has_outputs and "preset" not in model.settings:  # gensim's output weights suit its own settings
            inherited |= {name: model.settings.get(name) for name in ("window", "negatives", "sample", "noise_power")}
        # Decay would wipe out what a word has learned from the old text, wherever the new one has little to say of it.
        inherited = PLAIN_STEPS | Hyperparameters(**inherited).given()
        return inherited | ({} if self.freeze else {"lr": CONTINUING_LR}) | given | fixed

    def _check_fixed(self, given: dict[str, Any], fixed: dict[str, Any]) -> None:
        if given.get("tied", fixed["tied"]) != fixed["tied"]:
            raise W2VError(
                f"Training goes on as it began, and {self._name} has {'tied' if fixed['tied'] else 'no tied'} weights. "
                f"Leave out {keyword('tied', given['tied'])}."
            )
        for name, value in fixed.items():
            if given.get(name, value) != value:
                raise W2VError(f"Continuing from {self._name} needs {keyword(name, value)}. Leave out {keyword(name)}.")

    def defaults(self, counts: np.ndarray) -> dict[str, Any]:
        """Return the defaults for a text with these counts. Output vectors that start at zero need more epochs."""
        epochs = round(EPOCHS * smallness_of(counts) ** 0.5 * (1 if self._has_outputs else 2.5))
        return {"anchored": True} | ({} if self.freeze else {"epochs": epochs})

    def with_noise_words(self, vocabulary: Vocabulary) -> Vocabulary:
        """Add the commonest old words as noise. Against the new text's words alone, a word would lose its topic."""
        if not self._knows_targets or self.model.tree:
            return vocabulary
        present = set(vocabulary.words)
        absent = [word for word in self.words[:NOISE_WORDS] if word not in present]
        return Vocabulary([*vocabulary.words, *absent], np.pad(vocabulary.counts, (0, len(absent))))

    def counts_with(self, vocabulary: Vocabulary) -> np.ndarray:
        """Return how often each of its words has been seen, in the old text and the new together."""
        rows, counts = self._rows_and_counts(vocabulary, self.model.seen())
        return counts[rows]

    def checksum(self) -> int:
        value = zlib.crc32(ascii((self.words, self.freeze)).encode())
        for start in range(0, len(self._w_in), _ROWS):
            value = zlib.crc32(self._w_in[start : start + _ROWS].tobytes(), value)
        return value

    def frozen(self, words: Sequence[str]) -> np.ndarray:
        """Return which input and output rows are not trained.

        Other tools' files lack output vectors, so those are always learned.
        """
        old = (self._rows(words) >= 0) & self.freeze
        return np.stack([old, old & self._knows_targets])

    def tree_for(self, vocabulary: Vocabulary) -> Tree:
        """Return the model's own tree, with the new words grafted on, so that its weights keep their meaning."""
        assert self.model.tree
        rows, counts = self._rows_and_counts(vocabulary, self.model.seen())
        self._grown = self.model.tree.grafted(counts)
        return self._grown[0].of_words(rows)

    def fill(self, vocabulary: Vocabulary, weights: dict[str, np.ndarray]) -> None:
        rows = self._rows(vocabulary.words)
        weights["w_in"][rows >= 0] = self._w_in[rows[rows >= 0]]
        weights["w_in"] += self._offset
        if self.model.w_out is not None:
            weights["w_out"][rows >= 0] = self.model.w_out[rows[rows >= 0]]
        if self._grown:
            weights["w_tree"][self._grown[1]] = self.model.w_tree

    def merged(self, vocabulary: Vocabulary, task: Task, weights: dict[str, np.ndarray], /, **facts: Any) -> Model:
        if task.settings.anchored and not self.freeze:
            weights = self._pulled_back(vocabulary, weights)
        model, size, w_in = self.model, len(self.words), weights["w_in"]
        rows, counts = self._rows_and_counts(vocabulary, model.seen())
        words = self.words + [word for word, row in zip(vocabulary.words, rows, strict=True) if row >= size]
        if not self._has_outputs:
            w_in = w_in - self._offset
            _place_new_words(w_in, weights["w_out"], rows < size, vocabulary.counts)
        # Without counts, the old order is all that is known of frequency.
        order = (
            np.arange(len(words)) if self._keep_order or model.counts is None else np.argsort(-counts, kind="stable")
        )
        places = np.argsort(order)

        def joined(old: np.ndarray, trained: np.ndarray) -> np.ndarray:
            """Return the old rows with the trained ones, made once and in their final order."""
            matrix = np.empty((len(words), old.shape[1]), np.float32)
            matrix[places[:size]], matrix[places[rows]] = old, trained
            return matrix

        vectors = all_in = joined(self._w_in, w_in)
        all_out = None if model.w_out is None else joined(model.w_out, weights["w_out"])
        tying = tying_of(task, all_in, counts[order]) if model.tying else None
        if tying and model.tying:
            if self.freeze:  # new words join the old ones where those are
                tying = tying._replace(centre=model.tying.centre, columns=model.tying.columns)
                tying.rows[places[:size]] = model.tying.rows
            vectors = all_in = tying.vectors(all_in)
        if task.settings.vectors == "combined" and all_out is not None:
            centre = _mean_of_sums(task, all_in, all_out, order < size if self.freeze else None)
            vectors = np.asarray(combined(task, all_in, all_out, counts[order], centre))
        if self.freeze:
            vectors = vectors.copy() if model.subwords and vectors is all_in else vectors
            vectors[places[:size]] = model.vectors
        return Model(
            words=[words[row] for row in order],
            matrix=vectors,
            counts=None if model.counts is None else counts[order],
            w_in=None if vectors is all_in else all_in,
            w_out=all_out,
            tying=tying,
            w_tree=weights.get("w_tree"),
            tree=self._grown[0].of_words(order) if self._grown else None,
            **facts,
        )

    def with_words(self, vocabulary: Vocabulary, directions: np.ndarray) -> Model:
        """Add the vocabulary's new words without any training. Each points as its row of `directions` does."""
        model = self.model
        rows, counts = self._rows_and_counts(vocabulary, model.seen())
        new = np.flatnonzero(rows >= len(self.words))
        return Model(
            words=self.words + [vocabulary.words[at] for at in new.tolist()],
            matrix=np.concatenate([model.vectors, unit(directions[new]) * np.median(model.norms)]),
            counts=None if model.counts is None else counts,
        )

    def _pulled_back(self, vocabulary: Vocabulary, weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Pull each old vector back towards its start. It keeps (new count / total count)^0.25 of its change."""
        rows, pulled = self._rows(vocabulary.words), dict(weights)
        kept = (vocabulary.counts / self.counts_with(vocabulary).clip(1)) ** PULL_POWER
        old = np.flatnonzero(rows >= 0)
        for name, before, offset in [("w_in", self._w_in, self._offset), ("w_out", self.model.w_out, 0)]:
            if before is not None:
                matrix = pulled[name] = weights[name].copy()
                for some in np.array_split(old, 1 + len(old) // _ROWS):
                    matrix[some] += (1 - kept[some, None]) * (before[rows[some]] + offset - matrix[some])
        return pulled

    def describe(self, merged: Model) -> str:
        moved = sum(old != new for old, new in zip(self.words, merged.words, strict=False))
        rows = (
            f"{moved:,} old words have another row now: `keep_order=True` prevents that."
            if moved
            else "Old words keep their rows."
        )
        added = plural(len(merged.words) - len(self.words), "word")
        return f"Added {added} to the {len(self.words):,} of {self._name}. {rows}"

    def size_with(self, words: Sequence[str]) -> int:
        return len(self.words) + int((self._rows(words) < 0).sum())

    def _rows_and_counts(self, vocabulary: Vocabulary, old_counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the vocabulary's rows, with the new words after the old, and all the words' summed counts."""
        rows, size = self._rows(vocabulary.words), len(self.words)
        rows[rows < 0] = size + np.arange((rows < 0).sum())
        counts = np.append(old_counts, np.zeros((rows >= size).sum(), np.int64))
        counts[rows] += vocabulary.counts
        return rows, counts

    def _rows(self, words: Sequence[str]) -> np.ndarray:
        return np.array([self._index.get(word, -1) for word in words])

    @cached_property
    def _offset(self) -> np.ndarray:
        """Return what is added to centred vectors while they train, in the direction that they use least.

        Scores have no bias term, and the mean of the input vectors serves as one. Without it, nothing could be learned.
        """
        rows = self._w_in[:10_000].astype(np.float64)
        length = np.sqrt((rows**2).sum(axis=1).mean())
        if self._has_outputs or np.linalg.norm(rows.mean(axis=0)) > length / 5:
            return np.zeros(rows.shape[1], np.float32)
        return (np.linalg.eigh(rows.T @ rows)[1][:, 0] * length / 2).astype(np.float32)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}


def open_start(continuing: Continuing) -> StartingModel | None:
    """Open the model that `start_from=` names, if it names one."""
    given = continuing.start_from
    if given is None:
        return None
    model, name = (given._model, "these vectors") if isinstance(given, Vectors) else (read_vectors(given), str(given))
    return StartingModel(model, name, freeze=continuing.freeze, keep_order=continuing.keep_order)


def open_corpus_for(
    start: StartingModel | None, source: Any, reading: Reading, tokenizing: Tokenizing, texts: Iterable[str] | None
) -> tuple[Reader, TokenizerPlan]:
    """Open a corpus so that it is split into words as the starting model's own was."""
    inherited, cased = (start.tokenizer, start.cased) if start else (None, False)
    return open_corpus(source, reading, tokenizing, texts=texts, inherited=inherited, cased=cased)
