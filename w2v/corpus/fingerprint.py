"""A fingerprint samples the steps that a model was trained on, to tell whether a test set has leaked into training.

A *step* is an item with the four that came before it, or as many as its sequence had. Repeats count once, and items
without a vector are left out. The fingerprint keeps the steps with the lowest hashes, and how often each was seen.

Different people do take the same steps, so a match proves nothing by itself. But Good and Turing's estimate says how
often a new step matches one that was seen just once: it is twice the number seen twice, over the number of all.
"""

from collections.abc import Iterable, Sequence
from typing import Literal
from zlib import crc32

import numpy as np

from w2v.corpus.id_file import END

SIZE = 1 << 15  # steps that are kept
LONGEST = 5  # items in a step. The lowest three bits of its hash hold their number
HASH, COUNT = 0, 1  # the columns of a fingerprint
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def fingerprint_of(blocks: Iterable[np.ndarray], words: Sequence[str]) -> np.ndarray:
    """Sample the steps of a corpus, given as blocks of indices into `words`, with END after each sequence."""
    keys, found, before = _keys_of(words), np.zeros((0, 2), np.uint64), np.full(LONGEST, END)
    for block in blocks:
        ids = np.concatenate([before, block[block != np.append(before[-1], block[:-1])]])
        hashes, before = _step_hashes(ids, keys), ids[-LONGEST:]
        hashes = hashes[(hashes > 0) & (hashes <= _highest(found))]
        found = _lowest(np.concatenate([found, np.stack([hashes, np.ones_like(hashes)], axis=1)]), np.add)
    return found


def joined(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the fingerprint of a model that was trained twice. The two logs may overlap, so counts do not add up."""
    return _lowest(np.concatenate([one, other]), np.maximum)


def verdict(fingerprint: np.ndarray, ends: np.ndarray, words: Sequence[str]) -> Literal["seen", "unseen", "unknown"]:
    """Return whether the last steps of some sequences were trained on. Each row of `ends` is one, padded with END."""
    ids = np.concatenate([np.full(LONGEST, END), ends.ravel()])
    hashes = _step_hashes(ids, _keys_of(words))[LONGEST - 1 :: LONGEST]
    hashes = hashes[(hashes > 0) & (hashes <= _highest(fingerprint))]
    known, counts = fingerprint[:, HASH], fingerprint[:, COUNT].astype(np.int64)
    matches, by_chance, if_seen = int(np.isin(np.unique(hashes), known[counts == 1]).sum()), 0.0, 0.0
    for length in range(2, LONGEST + 1):  # short steps coincide far more often than long ones
        own, asked = counts[known & 7 == length], int((hashes & 7 == length).sum())
        if len(own):
            by_chance += asked * 2 * ((own == 2).sum() + 1) / own.sum()
            if_seen += asked * (own == 1).sum() / own.sum()
    bar = 3 * by_chance + 3 + len(hashes) / 50  # wide, since the last steps of sequences are not typical of all
    return "seen" if matches > bar else "unseen" if if_seen > 2 * bar else "unknown"


def _keys_of(words: Sequence[str]) -> np.ndarray:
    """Return a hash of each word's spelling, since ids change when training continues. END indexes the final 0."""
    return np.array([*(crc32(word.encode(errors="surrogatepass")) + 1 for word in words), 0], np.uint64)


def _step_hashes(ids: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Hash the step that ends at each id after the first LONGEST. A step of fewer than two items gets 0."""
    size = len(ids) - LONGEST
    hashes, lengths, is_inside = np.zeros(size, np.uint64), np.zeros(size, np.uint64), np.ones(size, bool)
    for back in range(LONGEST):
        earlier = ids[LONGEST - back : len(ids) - back]
        is_inside &= earlier != END
        hashes = (hashes ^ hashes >> np.uint64(29) ^ keys[earlier] * is_inside) * _MIXER
        lengths += is_inside
    return (hashes & ~np.uint64(7) | lengths) * (lengths > 1)


def _highest(fingerprint: np.ndarray) -> np.uint64:
    """Return the hash up to which every step is in the sample."""
    return fingerprint[-1, HASH] if len(fingerprint) >= SIZE else np.uint64(2**64 - 1)


def _lowest(rows: np.ndarray, merge: np.ufunc) -> np.ndarray:
    """Merge the counts of equal hashes, and keep the SIZE lowest hashes."""
    hashes, places = np.unique(rows[:, HASH], return_inverse=True)
    counts = np.zeros_like(hashes)
    merge.at(counts, places, rows[:, COUNT])
    return np.stack([hashes, counts], axis=1)[:SIZE]
