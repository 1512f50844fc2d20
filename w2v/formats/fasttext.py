"""fastText's own model file, `.bin`: its settings, a dictionary, the input matrix and the output matrix.

The input matrix has a row for each word, and then one for each bucket of n-grams. A word's vector is not stored: it
is the mean of its own row and those of its n-grams.
"""

import logging
import struct
from typing import Any, NamedTuple

import numpy as np

from w2v.errors import W2VError
from w2v.formats.record import RUN, Computed, LazyRecord, Record
from w2v.formats.rows import MAX_DIM, MAX_WORD_BYTES, decode_words
from w2v.formats.subwords import Subwords, take_rows
from w2v.formats.tensors import Content
from w2v.formats.word_list import Words

MAGIC, VERSION = struct.pack("<i", 793712314), 12
LINE_END = "</s>"  # from version 12 on, it has no n-grams
_SUPERVISED = 3
ARGUMENTS = struct.Struct("<12id")


class Arguments(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int  # 1 for CBOW, 2 for skip-gram, or _SUPERVISED
    buckets: int
    min_n: int
    max_n: int
    rate_interval: int
    sample: float

    def are_possible(self) -> bool:
        return 1 <= self.dim <= MAX_DIM and 1 <= self.loss <= 4 and 1 <= self.model <= 3 and min(self[8:11]) >= 0


def composed(spellings: Words, rows: np.ndarray, subwords: Subwords | None, line_end: int | None) -> Computed:
    """The words' vectors. A question about a few words then reads only their rows. `spellings` need not be UTF-8."""

    def compute(start: int, stop: int) -> np.ndarray:
        if (start, stop) == (0, RUN) and (size := len(spellings)) > 200_000:
            logging.getLogger("w2v").info(f"Composing {size:,} words' vectors. A model from w2v convert opens at once.")
        own = take_rows(rows, np.arange(start, stop))
        if not subwords:
            return own
        sums, counts = ngram_sums(subwords, spellings, start, stop, line_end)
        return (own + sums) / (counts + 1)

    return Computed((len(spellings), rows.shape[1]), compute)


def is_fasttext(head: bytes) -> bool:
    """Files from before May 2017 have no mark, but no other format starts with so many small numbers."""
    arguments = Arguments(*ARGUMENTS.unpack(head[: ARGUMENTS.size].ljust(ARGUMENTS.size)))
    return head.startswith(MAGIC) or arguments.are_possible()


def read_fasttext(content: Content, limit: int | None, name: str) -> Record:
    try:
        return _read(content, limit, name)
    except (struct.error, ValueError, OverflowError) as error:
        raise W2VError(
            f"{name} is a fastText model that is cut short or damaged ({error}). Get a whole copy, or its .vec file."
        ) from None


def _read(content: Content, limit: int | None, name: str) -> Record:
    marked = content[:4] == MAGIC
    version, at = (struct.unpack_from("<i", content, 4)[0], 8) if marked else (0, 0)
    if version > VERSION:
        raise W2VError(
            f"{name} has fastText's format version {version}, and w2v reads up to {VERSION}. Use its .vec file."
        )
    arguments = Arguments(*ARGUMENTS.unpack_from(content, at))
    head = struct.Struct("<3iqq" if marked else "<3iq")
    entries, size, _, _, *pruned = head.unpack_from(content, at + ARGUMENTS.size)
    if not arguments.are_possible() or not 0 < size <= entries:
        raise ValueError("its settings are impossible")
    spellings, counts, at = _dictionary(content, at + ARGUMENTS.size + head.size, entries)
    if marked and (pruned[0] >= 0 or struct.unpack_from("<?", content, at)[0]):
        raise W2VError(
            f"{name} is a quantised fastText model (.ftz), which w2v cannot read. Use its .bin or .vec file."
        )
    inputs, at = _matrix(content, at + marked, arguments.dim)
    _, at = _matrix(content, at + marked, arguments.dim)
    if len(inputs) != size + arguments.buckets or (not marked and at != len(content)):
        raise ValueError("its sizes do not add up")

    has_ngrams = arguments.buckets and arguments.max_n >= max(arguments.min_n, 1)
    has_ngrams = has_ngrams and not (version == 11 and arguments.model == _SUPERVISED)
    subwords = (
        Subwords((arguments.min_n, arguments.max_n), inputs[size:], buckets=arguments.buckets) if has_ngrams else None
    )
    kept = spellings[: min(size, limit or size)]  # labels come after the words
    packed, words = Words.of_bytes(kept), decode_words(kept, name)
    settings = {key: getattr(arguments, key) for key in ("dim", "window", "epochs", "min_count", "negatives", "sample")}
    if arguments.model != _SUPERVISED:
        settings["algorithm"] = ("cbow", "skipgram")[arguments.model - 1]
    vectors: Any = composed(packed, inputs, subwords, packed.find(LINE_END) if version >= 12 else None)
    return LazyRecord(words, vectors, counts[: len(kept)], settings=settings, subwords=subwords)


def _dictionary(content: Content, at: int, entries: int) -> tuple[list[bytes], np.ndarray, int]:
    """Each entry is a word, a zero byte, its count and its kind. Returns where they end, too."""
    words, counts = [], bytearray()
    for _ in range(entries):
        if (end := content.find(b"\0", at, at + MAX_WORD_BYTES + 1)) < 0 or end + 10 > len(content):
            raise ValueError("its dictionary ends early")
        words.append(bytes(content[at:end]))
        counts += content[end + 1 : end + 9]
        at = end + 10
    return words, np.frombuffer(counts, "<i8"), at


def _matrix(content: Content, at: int, dim: int) -> tuple[np.ndarray, int]:
    rows, width = struct.unpack_from("<qq", content, at)
    if rows < 0 or width != dim or at + 16 + 4 * rows * dim > len(content):
        raise ValueError("a matrix is not all there")
    matrix = np.frombuffer(content, "<f4", rows * dim, at + 16).reshape(rows, dim)
    matrix.flags.writeable = False
    return matrix, at + 16 + matrix.nbytes


def ngram_sums(
    subwords: Subwords, words: Words, start: int, stop: int, without: int | None
) -> tuple[np.ndarray, np.ndarray]:
    sums, counts = subwords.sums(words, start, stop)
    if without is not None and start <= without < stop:
        sums[without - start] = counts[without - start] = 0
    return sums, counts[:, None].astype(np.float32)
