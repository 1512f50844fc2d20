"""This module takes the mean of each text's words in compiled code.

Python sees each distinct word once, and no line.
"""

from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from typing import Any

import numpy as np

from w2v.corpus.bags import COUNT, ROW, Bags, bags_of, whole_texts
from w2v.corpus.batches import Batch
from w2v.corpus.count import Numbering
from w2v.corpus.id_file import DROP, END
from w2v.corpus.ingest import ids_of
from w2v.jit.code import F32, Array, Code, Value
from w2v.jit.simd import LANES, Row, Tile, aligned, load_some, splat, store, tiles
from w2v.jit.tracing import traced
from w2v.model.matrices import stored, unit
from w2v.query.lexicon import Lexicon
from w2v.results import Coverage
from w2v.support.machine import usable_cores
from w2v.text.stems import stop_words
from w2v.text.tokenizer import Tokenizer

# What is known of a word: its place in the table, and how many tokens it stands for. A phrase may stand for several.
PLACE, TOKENS, KNOWN, COMPOSED = range(4)
USED, EMPTY = PLACE, 4  # the tally has those sums, and these: the open text's vectors, and the texts that had none
IDLE = -3  # the row of a stop word, which an index knows, though it gives it no vector


def means(
    lexicon: Lexicon, texts: Iterable[Batch], tokenizer: Tokenizer, weights: np.ndarray
) -> tuple[np.ndarray, Coverage]:
    """Return each text's mean, and the coverage.

    A row of the model counts with its weight, and a composed word with 1.
    """
    dim, table, values = lexicon.model.dim, _WordTable(lexicon, weights), bytearray()
    sums, tally = aligned(2, dim), np.zeros(5, np.int64)
    with closing(Numbering(tokenizer, usable_cores())) as numbering:
        for block in ids_of(texts, numbering):
            table.learn(numbering.words.tokens(np.arange(table.size, numbering.words.size)))
            for ids in np.split(block, range(1 << 16, len(block), 1 << 16)):
                out = aligned(int(np.count_nonzero(ids == END)), dim)
                _add_up(ids, table.facts, table.vectors, sums, tally, out)
                values += out[:, :dim].tobytes()
    matrix, counts = np.frombuffer(values, np.float32).reshape(-1, dim), tally.tolist()
    return matrix, Coverage(
        lines=len(matrix),
        empty_lines=counts[EMPTY],
        tokens=counts[TOKENS],
        known_tokens=counts[KNOWN],
        composed_tokens=counts[COMPOSED],
    )


def idf_means(
    lexicon: Lexicon, texts: Iterable[Batch], tokenizer: Tokenizer, weights: np.ndarray
) -> tuple[np.ndarray, Coverage]:
    """Return each text's `weighted_mean`, and the coverage."""
    rows, values = np.array([END], np.int32), bytearray()  # by id, with END for itself at the end
    idle = stop_words(lexicon.stemmer)
    coverage = Coverage(lines=0, empty_lines=0, tokens=0, known_tokens=0, composed_tokens=0)
    with closing(Numbering(tokenizer, usable_cores())) as numbering:
        for ids in whole_texts(ids_of(texts, numbering)):
            words = numbering.words.tokens(np.arange(len(rows) - 1, numbering.words.size))
            new = zip(words, lexicon.rows_in_text(words), strict=True)
            rows = np.insert(rows, -1, [(IDLE if word in idle else DROP) if row is None else row for word, row in new])
            bags = bags_of(rows[ids], len(weights))
            values += weighted_means(bags, weights, stored(lexicon.model.matrix)).tobytes()
            coverage["lines"] += bags.size
            coverage["empty_lines"] += int((np.diff(bags.starts) == 0).sum())
            coverage["tokens"] += len(ids) - bags.size
            coverage["known_tokens"] += int(bags.entries[:, COUNT].sum() + (rows[ids] == IDLE).sum())
    return np.frombuffer(values, np.float32).reshape(-1, lexicon.model.dim), coverage


def weighted_means(bags: Bags, weights: np.ndarray, *tables: Any) -> np.ndarray:
    """Return `embed.weighted_mean` for each bag.

    The rows of each table are numbered on from those of the one before.
    """
    return unit(weighted_sums(bags, weights, *tables))


def weighted_sums(bags: Bags, weights: np.ndarray, *tables: Any) -> np.ndarray:
    dim, first = tables[0].shape[1], 0
    sums = aligned(bags.size, dim)
    for table in tables:
        if isinstance(table, np.ndarray):
            _add_weighted(bags, weights[first:], table, first, sums)
        else:  # only the rows in use are unpacked
            used = np.flatnonzero(bags.texts_with(len(weights))[first : first + len(table)])
            places = np.full(len(weights), -1, np.int32)
            places[first + used] = np.arange(len(used))
            entries = np.stack([places[bags.entries[:, ROW]], bags.entries[:, COUNT]], axis=1)
            _add_weighted(Bags(bags.starts, entries), weights[first + used], table[used], 0, sums)
        first += len(table)
    return sums[:, :dim]


@traced
def _add_weighted(code: Code, bags: Bags, weights: Array, table: Array, first: Value, sums: Array) -> None:
    """Add to the sums the entries whose rows lie in this table, which starts at row `first`."""
    starts, entries = bags
    with code.loop(0, sums.rows) as text, code.loop(starts[text], starts[text + 1]) as at:
        row, soon = entries[at, ROW] - first, entries[code.min(at + 8, entries.rows - 1), ROW] - first
        with code.when((row >= 0) & (row < table.rows)):
            weight, total = splat(weights[row] * code.sqrt(entries[at, COUNT])), Row(sums, text)

            def add_tile(tile: Tile) -> None:
                table[code.max(soon, 0), tile.start].prefetch()
                total[tile.start // LANES].add(weight * load_some(table[row, tile.start], tile.size))

            tiles(code, 0, table.columns, LANES, add_tile)


class _WordTable:
    """This table has the weighted vectors of the words that have been met. Row 0 is zeros, for those that have none."""

    def __init__(self, lexicon: Lexicon, weights: np.ndarray) -> None:
        self._lexicon, self._weights = lexicon, weights
        self.facts, self.size = np.zeros((0, 4), np.int32), 0
        self.vectors, self._rows = aligned(1, lexicon.model.dim), 1

    def learn(self, words: list[str]) -> None:
        for start in range(0, len(words), 1 << 14):
            self._add(*self._described(words[start : start + (1 << 14)]))

    def _described(self, words: list[str]) -> tuple[np.ndarray, np.ndarray]:
        lexicon, parts = self._lexicon, [self._lexicon.parts_of([word]) for word in words]
        flat, sizes = list(chain.from_iterable(parts)), np.array(list(map(len, parts)))
        is_known = np.array([type(part) is int for part in flat])
        rows = [part for part in flat if type(part) is int]
        vectors = np.empty((len(flat), lexicon.model.dim), np.float32)
        vectors[is_known] = self._weights[rows, None] * lexicon.model.matrix[rows]
        vectors[~is_known] = lexicon.composer.compose_all([part for part in flat if type(part) is str])
        facts = np.stack([0 * is_known, np.ones(len(flat), int), is_known, ~is_known & vectors.any(axis=1)], axis=1)
        if len(flat) == len(words):
            return facts, vectors
        return np.add.reduceat(facts, sizes.cumsum() - sizes), np.add.reduceat(vectors, sizes.cumsum() - sizes)

    def _add(self, facts: np.ndarray, vectors: np.ndarray) -> None:
        has_vector = facts[:, KNOWN] + facts[:, COMPOSED] > 0
        rows = self._rows + np.arange(np.count_nonzero(has_vector))
        if self._rows + len(rows) > len(self.vectors):
            old, self.vectors = self.vectors, aligned(2 * (self._rows + len(rows)), vectors.shape[1])
            self.vectors[: self._rows] = old[: self._rows]
        if self.size + len(facts) > len(self.facts):
            self.facts = np.resize(self.facts, (2 * (self.size + len(facts)), 4))
        facts[has_vector, PLACE], self.vectors[rows, : vectors.shape[1]] = rows, vectors[has_vector]
        self.facts[self.size : self.size + len(facts)] = facts
        self.size, self._rows = self.size + len(facts), self._rows + len(rows)


@traced
def _add_up(code: Code, ids: Array, facts: Array, vectors: Array, sums: Array, tally: Array, out: Array) -> None:
    """Write each text's mean. `sums` has the open text's total, and what rounding has lost of it (Kahan's method)."""
    total, lost, done = Row(sums, 0), Row(sums, 1), code.variable(0)
    with code.loop(0, ids.rows) as at:
        word = ids[at].get()
        with code.when(word != END):
            row = Row(vectors, facts[word, PLACE])
            with code.loop(0, row.width) as d:
                before, term = total[d].get(), row[d] - lost[d]
                total[d].set(before + term)
                lost[d].set(total[d] - before - term)
            for column in (TOKENS, KNOWN, COMPOSED):
                tally[column].add(facts[word, column])
            tally[USED].add(facts[word, KNOWN] + facts[word, COMPOSED])
        with code.when(word == END):
            with code.loop(0, total.width) as d:
                Row(out, done)[d].set(total[d] / splat(code.max(tally[USED], 1).to(F32)))
                store([total[d], lost[d]], [0, 0])
            tally[EMPTY].add(tally[USED] == 0)
            tally[USED] = 0
            done.add(1)
