"""From a piece of the corpus to examples: subsampling, windows and noise words."""

import numpy as np
from numba import int64, uint64

from w2v.corpus.spool import END
from w2v.engines.cpu.hot_rows import HotRows, own_row
from w2v.native.compiling import helper

# The columns of an example. Its contexts are words[low:high], counted as if words[centre] were not there.
TARGET, CENTRE, LOW, HIGH = range(4)


@helper
def random_bits(seed: int, n: int) -> int:
    """The nth number of a stream. None depends on the one before, so the processor works on several at once."""
    z = uint64(seed) + uint64(n) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> uint64(32)) * uint64(0xD6E8FEB86659FD93)
    z = (z ^ z >> uint64(32)) * uint64(0xD6E8FEB86659FD93)
    return z ^ z >> uint64(32)


@helper
def _stays(ids: np.ndarray, at: int, keep: np.ndarray, seed: int) -> bool:
    return random_bits(seed, at) >> uint64(33) < keep[uint64(ids[uint64(at)] + 1)]  # keep[0] is for END


@helper
def subsample(
    ids: np.ndarray, start: int, stop: int, keep: np.ndarray, window: int, seed: int, hot: HotRows, words: np.ndarray
) -> tuple[int, int]:
    """Put the words of ids[start:stop] that stay in words[first:last], and return first and last.

    Before and after them come up to `window` more from the same lines, and then END.
    """
    first = place = window + 1
    at = start - 1
    while place > 1 and ids[at] != END:
        words[place - 1] = own_row(ids[at], hot)
        place -= _stays(ids, at, keep, seed)
        at -= 1
    words[place - 1] = END
    last = first
    for at in range(start, stop):
        words[uint64(last)] = own_row(ids[uint64(at)], hot)
        last += _stays(ids, at, keep, seed)
    place, at = last, stop
    while place < last + window and ids[at] != END:
        words[place] = own_row(ids[at], hot)
        place += _stays(ids, at, keep, seed)
        at += 1
    words[place] = END
    return first, last


@helper
def list_examples(
    words: np.ndarray, centre: int, last: int, window: int, skipgram: bool, offset: int, examples: np.ndarray
) -> tuple[int, int]:
    """Fill `examples` for the centres from `centre` up to `last`, or until it is full. Returns how far, and how many.

    The radius steps through 1..window from a random `offset`. So each word's radius is uniform, as in the C tool,
    but the processor can predict the loops over the contexts.
    """
    count, radius = 0, (offset + centre) % window
    line_start = line_stop = centre
    while words[line_start - 1] != END:
        line_start -= 1
    while centre < last and count + 2 * window < len(examples):
        radius = radius + 1 if radius < window else 1
        if words[uint64(centre)] == END:
            line_start = line_stop = centre + 1
        else:
            while words[uint64(line_stop)] != END:
                line_stop += 1
            low, high = max(line_start, centre - radius), min(line_stop - 1, centre + radius)
            while low < high:  # once for CBOW; for skip-gram, once for each context
                example = examples[uint64(count)]
                example[TARGET], example[CENTRE], example[LOW] = words[uint64(centre)], centre, low
                low = low + 1 if skipgram else high
                example[HIGH] = low
                count += 1
        centre += 1
    return centre, count


@helper
def draw_noise(alias: np.ndarray, seed: int, first: int, count: int, hot: HotRows, out: np.ndarray) -> None:
    for n in range(uint64(count)):
        bits = random_bits(seed, uint64(first) + n)
        slot = (bits >> uint64(32)) * uint64(len(alias)) >> uint64(32)
        other = int64(alias[slot, 1])
        out[n] = own_row(other + (int64(slot) - other) * (bits & uint64(2**31 - 1) < alias[slot, 0]), hot)
