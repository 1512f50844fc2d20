"""This module works out the probabilities that a classifier of fastText's gives, as fastText does."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from w2v.classify.examples import PREFIX
from w2v.classify.predicting import Answers, Explanation, deciding, likeliest
from w2v.corpus.batches import Batch, texts_in
from w2v.formats.fasttext import LINE_END, Supervised
from w2v.layers import sigmoid, softmax
from w2v.model.subwords import take_rows
from w2v.model.words import Words
from w2v.text.ngrams import fasttext_hash, ngrams
from w2v.text.tokenizer import Tokenizer

TREE, NEGATIVE, SOFTMAX, ONE_VERSUS_ALL = range(1, 5)  # its losses
_END, _PREFIX = LINE_END.encode(), PREFIX.encode()
_SIGMOID_STEPS, _SIGMOID_REACH = 512, 8  # of the table that it looks the sigmoid up in
_FLOOR = 1e-5  # that it adds to a probability, before it takes the logarithm


class _Token(NamedTuple):
    text: bytes
    rows: list[int]  # its own, and those of its character n-grams
    hash: int  # signed


class FastTextPredictor:
    GUESS = f"Their labels are a guess: fastText scores them by {LINE_END}, which ends every line."
    tokenizer = Tokenizer("whitespace")
    several, trained_on, thresholds, separator = False, None, None, None  # its file records none of these

    def __init__(self, model: Supervised) -> None:
        self._model, self._rows = model, {word: row for row, word in enumerate(model.words)}
        self.labels = [label.removeprefix(PREFIX) for label in model.labels]
        self.counts = model.label_counts
        self.marks = frozenset(label for label in model.labels if not label.startswith(PREFIX))  # made with -label
        self._marks = {label.encode() for label in self.marks}
        self._outputs = _taken(model.outputs, np.arange(len(self.labels)))
        self._children = _tree(model.label_counts.tolist()) if model.arguments.loss == TREE else []

    def ranked(self, probabilities: np.ndarray, top: int) -> np.ndarray:
        """Return the columns of each text's likeliest labels. Of equal ones, fastText takes the last."""
        return len(self.labels) - 1 - likeliest(probabilities[:, ::-1], top)

    def batches(self, texts: Iterable[Batch], *, explain: bool = False, identify: bool = False) -> Iterator[Answers]:
        rest = (text.string for text in texts_in(texts))
        while some := list(map(self._tokens, islice(rest, 1024))):
            described = self._described(list(dict.fromkeys(chain.from_iterable(some))))
            texts_tokens = [[described[token] for token in tokens] for tokens in some]
            rows = list(map(self._rows_of, texts_tokens))
            means = np.array(
                [_taken(self._model.inputs, np.array(one, int)).sum(axis=0) / max(len(one), 1) for one in rows]
            )
            found = self._probabilities(means @ self._outputs.T)
            is_known = np.array([any(token.rows for token in tokens[:-1]) for tokens in texts_tokens])
            words = list(map(self._explained, texts_tokens, means, found)) if explain else []
            yield Answers(found, is_known, words)

    def _tokens(self, text: str) -> list[bytes]:
        """Split at ASCII whitespace, pass over the labels, and add the line's end."""
        tokens = [*filter(self._is_word, text.encode().replace(b"\0", b" ").split()), _END]
        return tokens[: tokens.index(_END) + 1]

    def _is_word(self, token: bytes) -> bool:
        """Return whether a token is no label. The prefix decides that only for a token that the dictionary lacks."""
        return token in self._rows or not (token in self._marks or token.startswith(_PREFIX))

    def _rows_of(self, tokens: list[_Token]) -> list[int]:
        rows = [row for token in tokens for row in token.rows]
        hashes = runs = np.array([token.hash for token in tokens], np.int64).view(np.uint64)
        for size in range(2, min(self._model.arguments.word_ngrams, len(hashes)) + 1):
            runs = runs[:-1] * np.uint64(116049371) + hashes[size - 1 :]
            rows += self._in_buckets(runs.tolist())
        return rows

    def _described(self, tokens: list[bytes]) -> dict[bytes, _Token]:
        """Find the rows and the hash of each of some distinct tokens."""
        words = Words.of_bytes(tokens)
        rows = [[self._rows[token]] if token in self._rows else [] for token in tokens]
        if self._model.sizes:
            found = ngrams(words.data, words.offsets, self._model.sizes)
            by_word = np.split(found.keys & np.uint64(0xFFFFFFFF), np.searchsorted(found.words, range(1, len(tokens))))
            for token, own, hashes in zip(tokens, rows, by_word, strict=True):
                own += self._in_buckets(hashes.tolist()) if token != _END else []
        return {token: _Token(token, own, fasttext_hash(token)) for token, own in zip(tokens, rows, strict=True)}

    def _in_buckets(self, hashes: Iterable[int]) -> list[int]:
        model = self._model
        buckets = [value % model.arguments.buckets for value in hashes] if model.arguments.buckets else []
        if model.kept is not None:
            buckets = [model.kept[bucket] for bucket in buckets if bucket in model.kept]
        return [len(model.words) + bucket for bucket in buckets]

    def _probabilities(self, scores: np.ndarray) -> np.ndarray:
        loss, size = self._model.arguments.loss, len(self.labels)
        if loss == SOFTMAX:
            return softmax(scores)
        if loss != TREE:
            step = 2 * _SIGMOID_REACH / _SIGMOID_STEPS
            rounded = np.floor((scores.clip(-9, 9) + _SIGMOID_REACH) / step) * step - _SIGMOID_REACH
            return np.where(np.abs(scores) > _SIGMOID_REACH, scores > 0, sigmoid(rounded))
        rights, reached = sigmoid(scores), np.ones((len(scores), 2 * size - 1), np.float32)
        for node, (left, right) in reversed(list(enumerate(self._children))):
            reached[:, left] = reached[:, size + node] * (1 - rights[:, node] + _FLOOR)
            reached[:, right] = reached[:, size + node] * (rights[:, node] + _FLOOR)
        return reached[:, :size].clip(0, 1)

    def _explained(self, tokens: list[_Token], mean: np.ndarray, found: np.ndarray) -> Explanation:
        """Weigh each word by how much its own rows raise the first label's probability, whatever the loss."""
        words, best = list({token.text: token for token in tokens[:-1]}.values()), self.ranked(found[None], 1)[0, 0]
        size = max(len(self._rows_of(tokens)), 1)
        sums = [tokens.count(word) * _taken(self._model.inputs, np.array(word.rows, int)).sum(axis=0) for word in words]
        without = self._probabilities((mean - np.array(sums).reshape(-1, len(mean)) / size) @ self._outputs.T)
        weights = dict(
            zip((word.text.decode() for word in words), (found[best] - without[:, best]).tolist(), strict=True)
        )
        return Explanation(deciding(weights), weights)


def _taken(matrix: Any, rows: np.ndarray) -> np.ndarray:
    return take_rows(matrix, rows) if isinstance(matrix, np.ndarray) else matrix[rows]


def _tree(counts: list[int]) -> list[tuple[int, int]]:
    """Return each inner node's children, with ties broken as fastText does. The labels are the first nodes."""
    leaf, node, children = len(counts) - 1, len(counts), []
    for _ in range(leaf):
        pair = []
        for _ in range(2):
            takes_leaf = leaf >= 0 and (node == len(counts) or counts[leaf] < counts[node])
            pair.append(leaf if takes_leaf else node)
            leaf, node = leaf - takes_leaf, node + (not takes_leaf)
        counts.append(counts[pair[0]] + counts[pair[1]])
        children.append((pair[0], pair[1]))
    return children
