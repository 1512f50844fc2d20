"""This module finds groups of equal and nearly equal documents, by the pairs of neighbouring words that they share.

Comparing every two documents would take too long. So each gets a MinHash signature, and only those that agree in a
part of it are compared.
"""

from contextlib import closing
from functools import lru_cache
from itertools import pairwise

import numpy as np

from w2v.corpus.bags import whole_texts
from w2v.corpus.batches import batches_of
from w2v.corpus.count import Numbering
from w2v.corpus.id_file import END, IdFile
from w2v.corpus.ingest import ids_of
from w2v.corpus.keys import MIXER
from w2v.model.words import Words
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer

BANDS, BAND = 16, 3  # two documents that share 70% of their pairs agree in some band 999 times in 1,000
MARGIN = 0.25  # by which the signatures' estimate may fall short, for a pair that is still compared


def duplicates(texts: Words, tokenizer: Tokenizer, similarity: float) -> list[list[int]]:
    """Return groups of rows, the largest first. Each document is so similar to at least one other of its group."""
    ids, ends, signatures = _signatures(texts, tokenizer)
    leaders = list(range(len(texts)))

    def leader(row: int) -> int:
        while leaders[row] != row:
            leaders[row] = leaders[leaders[row]]
            row = leaders[row]
        return row

    @lru_cache(1024)
    def pairs_of(row: int) -> set[object]:
        words = ids[ends[row] : ends[row + 1]].tolist()
        return set(pairwise([END, *words])) if words[1:] else {texts[row]}

    for first, second in _candidates(signatures, similarity - MARGIN):
        if leader(first) != leader(second):
            a, b = pairs_of(first), pairs_of(second)
            if len(a & b) >= similarity * len(a | b):
                leaders[leader(second)] = leader(first)
    groups: dict[int, list[int]] = {}
    for row in range(len(texts)):
        groups.setdefault(leader(row), []).append(row)
    return sorted((rows for rows in groups.values() if rows[1:]), key=lambda rows: -len(rows))


def _signatures(texts: Words, tokenizer: Tokenizer) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the texts' word ids, where each text starts among them, and each one's least hash by many functions."""
    factors = np.random.default_rng(1).integers(1 << 31, size=BANDS * BAND, dtype=np.uint32) * np.uint32(2) + 1
    file, ends, signatures = IdFile(), [np.zeros(1, np.int64)], []
    with closing(Numbering(tokenizer, usable_cores())) as numbering:
        for ids in whole_texts(ids_of(batches_of(texts), numbering)):
            stops = np.flatnonzero(ids == END) + 1
            pairs = (np.append(END, ids[:-1]).astype(np.int64) << 32 | ids.astype(np.uint32)) * np.int64(MIXER)
            hashes = ((pairs ^ pairs >> 31) * np.int64(MIXER) >> 32).astype(np.uint32)
            least = [np.minimum.reduceat(hashes * factor, np.append(0, stops[:-1])) for factor in factors]
            signatures.append(np.stack(least, axis=1))
            ends.append(file.size + stops)
            file.append(ids)
    return file.mapped(), np.concatenate(ends), np.concatenate(signatures)


def _candidates(signatures: np.ndarray, least: float) -> list[list[int]]:
    """Return pairs of rows that agree in a band: each with the first of those that do, and with the one before it."""
    found = []
    for band in np.split(signatures, BANDS, axis=1):
        keys = band.astype(np.int64) @ np.int64(MIXER) ** np.arange(1, BAND + 1)
        order = np.argsort(keys, kind="stable")
        firsts = np.searchsorted(keys[order], keys[order])
        later = np.flatnonzero(firsts < np.arange(len(order)))
        for others in (order[firsts[later]], order[later - 1]):
            is_near = (signatures[others] == signatures[order[later]]).mean(axis=1) >= least
            found.append(others[is_near] * len(order) + order[later[is_near]])
    return np.stack(np.divmod(np.unique(np.concatenate(found)), len(signatures)), axis=1).tolist()
