"""Cut many words into character n-grams at once, and hash them as fastText does.

A word is put between < and >. Its n-grams are all its substrings of the given sizes, except < or > alone: with sizes 3
to 4, `cat` has <ca, <cat, cat, cat> and at>.
"""

from typing import NamedTuple

import numpy as np

SIZES = (3, 6)
# Two 32-bit hashes make a key. The first is fastText's: FNV-1a, of bytes that are taken as signed.
_STARTS, _FACTORS = np.array([[2166136261], [0x9E3779B9]], np.uint32), np.array([[16777619], [0x85EBCA6B]], np.uint32)


class Ngrams(NamedTuple):
    """These arrays have an entry for each n-gram, in the order of the words. An n-gram that repeats is listed again."""

    keys: np.ndarray  # uint64, with fastText's hash in the low half
    words: np.ndarray  # the word that each is from
    sizes: np.ndarray  # in characters
    first: np.ndarray  # whether it begins its word,
    last: np.ndarray  # and whether it ends it


def ngrams(data: np.ndarray, offsets: np.ndarray, sizes: tuple[int, int] = SIZES) -> Ngrams:
    """Return the n-grams of some words. Word `i` is the UTF-8 in `data[offsets[i]:offsets[i + 1]]`."""
    edges = offsets - offsets[0]
    marks = np.tile(np.frombuffer(b"<>", np.uint8), len(edges) - 1)
    text = np.insert(data[offsets[0] : offsets[-1]], edges.repeat(2)[1:-1], marks)
    starts = np.append(np.flatnonzero(text & 0xC0 != 0x80), len(text))  # of the characters
    bounds = np.searchsorted(starts, edges + 2 * np.arange(len(edges)))  # of the words, in characters
    words = np.arange(len(edges) - 1, dtype=np.int32).repeat(np.diff(bounds))
    characters = np.arange(len(words))
    room, first = bounds[words + 1] - characters, characters == bounds[words]

    lengths = np.arange(1, min(sizes[1], room.max(initial=0)) + 1)
    signed, widths = text.view(np.int8).astype(np.uint32), np.diff(starts)
    hashes, keys = _STARTS.repeat(len(words), axis=1), np.empty((len(words), len(lengths)), np.uint64)
    for length in lengths:  # every run takes in one more character
        newest = np.minimum(characters + length - 1, len(words) - 1)
        hashes = (hashes ^ signed[starts[newest]]) * _FACTORS
        for byte in range(1, widths.max()):
            wide = np.flatnonzero(widths[newest] > byte)
            hashes[:, wide] = (hashes[:, wide] ^ signed[starts[newest[wide]] + byte]) * _FACTORS
        keys[:, length - 1] = hashes[0] | hashes[1].astype(np.uint64) << np.uint64(32)

    lone_mark = (lengths == 1) & (first | (room == 1))[:, None]
    at, column = np.nonzero((lengths >= sizes[0]) & (lengths <= room[:, None]) & ~lone_mark)
    return Ngrams(keys[at, column], words[at], (column + 1).astype(np.uint8), first[at], room[at] == column + 1)


def fasttext_hash(word: bytes) -> int:
    """Return fastText's hash of a whole word, as the signed number that its n-grams of words are made from."""
    value, factor = int(_STARTS[0, 0]), int(_FACTORS[0, 0])
    for byte in word:
        value = (value ^ (byte if byte < 128 else byte | 0xFFFFFF00)) * factor & 0xFFFFFFFF
    return (value ^ 1 << 31) - (1 << 31)
