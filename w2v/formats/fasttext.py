"""This module reads and writes fastText's `.bin`: its settings, a dictionary, the input matrix and the output matrix.

The input matrix has a row for each word, and then one for each bucket of n-grams. A word's vector is not stored: it
is the mean of its own row and those of its n-grams.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

import numpy as np

from w2v.errors import DamagedFileError, W2VError, inform
from w2v.formats.rows import MAX_DIM, MAX_WORD_BYTES, decode_words
from w2v.formats.safetensors import Content
from w2v.model.matrices import Computed
from w2v.model.model import Model
from w2v.model.subwords import Subwords, bucket_of, take_rows
from w2v.model.words import Words
from w2v.text.ngrams import ngrams

MAGIC, VERSION = struct.pack("<i", 793712314), 12
LINE_END = "</s>"  # from version 12 on, it has no n-grams
SUPERVISED = 3
ARGUMENTS = struct.Struct("<12id")
BUCKETS_PER_NGRAM, MOST_BUCKETS = 8, 20_000_000
HIERARCHICAL, NEGATIVE_SAMPLING = 1, 2  # of the losses


class Arguments(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int  # 1 for CBOW, 2 for skip-gram, or SUPERVISED
    buckets: int
    min_n: int
    max_n: int
    rate_interval: int
    sample: float

    def are_possible(self) -> bool:
        return 1 <= self.dim <= MAX_DIM and 1 <= self.loss <= 4 and 1 <= self.model <= 3 and min(self[8:11]) >= 0


def composed(spellings: Words, rows: np.ndarray, subwords: Subwords | None, line_end: int | None) -> Computed:
    """Return the words' vectors, each made when its row is read. `spellings` need not be UTF-8."""

    def compute(start: int, stop: int) -> np.ndarray:
        if (start, stop) == (0, Computed.BLOCK) and (size := len(spellings)) > 200_000:
            inform(f"Composing {size:,} words' vectors. A model from w2v convert opens at once.")
        word_rows = take_rows(rows, np.arange(start, stop))
        if not subwords:
            return word_rows
        sums, counts = ngram_sums(subwords, spellings, start, stop, line_end)
        return (word_rows + sums) / (counts + 1)

    return Computed((len(spellings), rows.shape[1]), compute)


def is_fasttext(head: bytes) -> bool:
    """Return whether a file is fastText's.

    Old ones have no mark, but no other format starts with so many small numbers.
    """
    arguments = Arguments(*ARGUMENTS.unpack(head[: ARGUMENTS.size].ljust(ARGUMENTS.size)))
    return head.startswith(MAGIC) or arguments.are_possible()


def are_word_vectors(head: bytes) -> bool:
    """Tell whether a file of fastText's that starts with `head` is no classifier."""
    start = head[8:] if head.startswith(MAGIC) else head
    return Arguments(*ARGUMENTS.unpack(start[: ARGUMENTS.size].ljust(ARGUMENTS.size))).model != SUPERVISED


class _Head(NamedTuple):
    """The head is all that comes before the matrices."""

    version: int  # 0 for a file with no mark
    arguments: Arguments
    words: int  # the entries after them are labels
    spellings: list[bytes]
    counts: np.ndarray
    kept: np.ndarray | None  # of a pruned model: each bucket that is left, and its new number
    end: int

    @property
    def sizes(self) -> tuple[int, int] | None:
        """Return the least and the greatest size of the character n-grams, if there are any."""
        given = self.arguments
        is_old_classifier = self.version == 11 and given.model == SUPERVISED
        has_them = given.buckets and given.max_n >= max(given.min_n, 1) and not is_old_classifier
        return (given.min_n, given.max_n) if has_them else None


class Supervised(NamedTuple):
    """This is a classifier of fastText's. Its matrices are indexed by rows."""

    arguments: Arguments
    words: list[bytes]
    labels: list[str]
    label_counts: np.ndarray
    sizes: tuple[int, int] | None  # of character n-grams
    kept: dict[int, int] | None  # as in _Head
    inputs: Any
    outputs: Any


@dataclass(frozen=True)
class _ProductQuantized:
    """Each stretch of a row is one of 256 centroids, and the whole row may have a length of its own."""

    codes: np.ndarray  # (rows, stretches)
    centroids: list[np.ndarray]  # for each stretch: (256, its width)
    norms: np.ndarray

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> np.ndarray:
        codes = self.codes[rows]
        return np.hstack([table[codes[:, at]] for at, table in enumerate(self.centroids)]) * self.norms[rows][:, None]


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    try:
        yield
    except (struct.error, ValueError, OverflowError) as error:
        raise DamagedFileError(
            f"{name} is a fastText model that is cut short or damaged ({error}). Get a whole copy, or its .vec file."
        ) from None


def read_fasttext(content: Content, limit: int | None, name: str) -> Model:
    with _parsing(name):
        return _read(content, limit, name)[0]


def read_trainable(content: Content, name: str, encoding: str) -> tuple[Model, Arguments, np.ndarray]:
    """Read a model with its settings and its output matrix, which further training needs."""
    with _parsing(name):
        return _read(content, None, name, encoding)


def read_supervised(content: Content, name: str) -> Supervised:
    """Read a classifier from a `.bin`, or a quantised `.ftz`."""
    with _parsing(name):
        head = _head(content, name)
        arguments, size = head.arguments, head.words
        if arguments.model != SUPERVISED:
            raise W2VError(f"{name} has fastText's word vectors, and no labels. Give a model of fasttext supervised.")
        is_quantized = bool(head.version and struct.unpack_from("<?", content, head.end)[0])
        inputs, at = (_product_quantized if is_quantized else _matrix)(
            content, head.end + bool(head.version), arguments.dim
        )
        is_quantized = is_quantized and struct.unpack_from("<?", content, at)[0]
        outputs, _ = (_product_quantized if is_quantized else _matrix)(content, at + bool(head.version), arguments.dim)
        buckets = arguments.buckets if head.kept is None else len(head.kept)
        if len(inputs) != size + buckets or not 0 < len(outputs) == len(head.spellings) - size:
            raise ValueError("its sizes do not add up")
        if head.kept is not None and not ((head.kept[:, 1] >= 0) & (head.kept[:, 1] < buckets)).all():
            raise ValueError("its buckets make no sense")
        kept = None if head.kept is None else dict(head.kept.tolist())
        labels = decode_words(head.spellings[size:], name)
        return Supervised(
            arguments, head.spellings[:size], labels, head.counts[size:], head.sizes, kept, inputs, outputs
        )


def _head(content: Content, name: str) -> _Head:
    marked = content[:4] == MAGIC
    version, at = (struct.unpack_from("<i", content, 4)[0], 8) if marked else (0, 0)
    if version > VERSION:
        raise W2VError(
            f"{name} has fastText's format version {version}, and w2v reads up to {VERSION}. Use its .vec file."
        )
    arguments = Arguments(*ARGUMENTS.unpack_from(content, at))
    sizes = struct.Struct("<3iqq" if marked else "<3iq")
    entries, words, _, _, *pruned = sizes.unpack_from(content, at + ARGUMENTS.size)
    if not arguments.are_possible() or not 0 < words <= entries or (marked and version < 1):
        raise ValueError("its settings are impossible")
    spellings, counts, at = _dictionary(content, at + ARGUMENTS.size + sizes.size, entries)
    kept = np.frombuffer(content, "<i4", 2 * pruned[0], at).reshape(-1, 2) if marked and pruned[0] >= 0 else None
    return _Head(version, arguments, words, spellings, counts, kept, at + (0 if kept is None else kept.nbytes))


def _read(
    content: Content, limit: int | None, name: str, encoding: str | None = None
) -> tuple[Model, Arguments, np.ndarray]:
    head = _head(content, name)
    (version, arguments, size, spellings, counts, _, at), marked = head, bool(head.version)
    if marked and (head.kept is not None or struct.unpack_from("<?", content, at)[0]):
        classify = "`w2v.classify.load`"
        raise W2VError(
            f"{name} is a quantised fastText model (.ftz), which is a classifier. To label texts, use {classify}. "
            "For word vectors, use its .bin or .vec file."
        )
    inputs, at = _matrix(content, at + marked, arguments.dim)
    outputs, at = _matrix(content, at + marked, arguments.dim)
    if len(inputs) != size + arguments.buckets or (not marked and at != len(content)):
        raise ValueError("its sizes do not add up")

    subwords = Subwords(head.sizes, inputs[size:], buckets=arguments.buckets) if head.sizes else None
    kept = spellings[: min(size, limit or size)]  # labels come after the words
    packed, words = Words.of_bytes(kept), decode_words(kept, name, encoding)
    settings = {key: getattr(arguments, key) for key in ("dim", "window", "epochs", "min_count", "negatives", "sample")}
    if arguments.model != SUPERVISED:
        settings["algorithm"] = ("cbow", "skipgram")[arguments.model - 1]
    vectors: Any = composed(packed, inputs, subwords, packed.find(LINE_END) if version >= 12 else None)
    return Model(words, vectors, counts[: len(kept)], settings=settings, subwords=subwords), arguments, outputs


def _dictionary(content: Content, at: int, entries: int) -> tuple[list[bytes], np.ndarray, int]:
    """Read the entries, each of which is a word, a zero byte, its count and its kind. Return where they end, too."""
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


def _product_quantized(content: Content, at: int, dim: int) -> tuple[Any, int]:
    has_norms, rows, width, size = struct.unpack_from("<?qqi", content, at)
    if width != dim or min(rows, size) < 1:
        raise ValueError("a matrix has the wrong size")
    codes = np.frombuffer(content, np.uint8, size, at + 21).reshape(rows, -1)
    centroids, at = _centroids(content, at + 21 + size, dim)
    if len(centroids) != codes.shape[1]:
        raise ValueError("its codes do not fit its centroids")
    norms = np.ones(rows, np.float32)
    if has_norms:
        (lengths,), end = _centroids(content, at + rows, 1)
        norms, at = lengths[np.frombuffer(content, np.uint8, rows, at), 0], end
    return _ProductQuantized(codes, centroids, norms), at


def _centroids(content: Content, at: int, dim: int) -> tuple[list[np.ndarray], int]:
    width, stretches, usual, last = struct.unpack_from("<4i", content, at)
    if min(stretches, usual, last) < 1 or not dim == width == (stretches - 1) * usual + last:
        raise ValueError("its centroids have the wrong size")
    values = np.frombuffer(content, "<f4", 256 * dim, at + 16).copy()
    parts = np.split(values, range(256 * usual, 256 * usual * stretches, 256 * usual))
    return [part.reshape(256, -1) for part in parts], at + 16 + values.nbytes


def ngram_sums(
    subwords: Subwords, words: Words, start: int, stop: int, without: int | None
) -> tuple[np.ndarray, np.ndarray]:
    sums, counts = subwords.sums(words, start, stop)
    if without is not None and start <= without < stop:
        sums[without - start] = counts[without - start] = 0
    return sums, counts[:, None].astype(np.float32)


def write_fasttext(file: IO[bytes], spellings: list[str], model: Model, outputs: np.ndarray | None = None) -> None:
    """Write a `.bin`. Unless `outputs` are given, that matrix is zeros."""
    words, dim, given = Words.of(spellings), model.dim, model.settings.get
    subwords = model.subwords and in_buckets(model.subwords, words)
    buckets, sizes = (subwords.buckets, subwords.sizes) if subwords else (0, (0, 0))
    counts = model.seen().clip(1, 2**40).astype(np.int64).tolist()
    usual = [min(int(given(key, 5)), 2**31 - 1) for key in ("window", "epochs", "min_count", "negatives")]
    algorithm = 2 if given("algorithm") == "skipgram" else 1
    file.write(MAGIC + struct.pack("<i", VERSION))
    loss = HIERARCHICAL if given("objective") in ("hierarchical", "both") else NEGATIVE_SAMPLING
    file.write(ARGUMENTS.pack(dim, *usual, 1, loss, algorithm, buckets, *sizes, 100, given("sample", 1e-4)))
    file.write(struct.pack("<3iqq", len(words), len(words), 0, min(sum(counts), 2**62), -1))
    file.writelines(word.encode() + struct.pack("<xqx", count) for word, count in zip(spellings, counts, strict=True))

    file.write(struct.pack("<xqq", len(words) + buckets, dim))
    file.writelines(rows.astype("<f4").tobytes() for rows in word_rows(words, model.vectors, subwords))
    file.writelines(rows.astype("<f4").tobytes() for rows in (bucket_rows(subwords) if subwords else ()))
    file.write(struct.pack("<xqq", len(words), dim))
    outputs = np.broadcast_to(np.float32(0), (len(words), dim)) if outputs is None else outputs
    file.writelines(
        outputs[start : start + Computed.BLOCK].astype("<f4").tobytes()
        for start in range(0, len(words), Computed.BLOCK)
    )


def word_rows(words: Words, vectors: np.ndarray, subwords: Subwords | None) -> Iterator[np.ndarray]:
    """Yield the words' own rows, some at a time. Each is whatever makes the mean with its n-grams the word's vector."""
    line_end = words.find(LINE_END)
    for start in range(0, len(words), Computed.BLOCK):
        rows = vectors[start : start + Computed.BLOCK]
        if subwords:
            sums, numbers = ngram_sums(subwords, words, start, start + len(rows), line_end)
            rows = rows * (numbers + 1) - sums
        yield rows


def in_buckets(ours: Subwords, words: Words, buckets: int = 0) -> Subwords:
    """Hash n-grams into fastText's buckets. Each has the mean of its n-grams, weighted by how many words each is in."""
    if ours.buckets:
        return ours
    assert ours.keys is not None
    buckets = buckets or int(np.clip(BUCKETS_PER_NGRAM * ours.size, 10_000, MOST_BUCKETS)) | 1
    uses = np.full(ours.size, 0.1)
    for start in range(0, len(words), Computed.BLOCK):
        keys = ngrams(words.data, words.offsets[start : start + Computed.BLOCK + 1], ours.sizes).keys
        places = np.searchsorted(ours.keys, keys).clip(0, ours.size - 1)
        np.add.at(uses, places, ours.keys[places] == keys)
    used, homes = np.unique(bucket_of(ours.keys, buckets), return_inverse=True)
    rows, weights = ours.find(ours.keys)
    weights *= uses / np.bincount(homes, uses)[homes]
    table = np.zeros((len(used), ours.table.shape[1]), np.float32)
    for start in range(0, ours.size, Computed.BLOCK):
        some = slice(start, start + Computed.BLOCK)
        np.add.at(table, homes[some], weights[some, None] * ours.take(rows[some]))
    return Subwords(ours.sizes, table, used, np.arange(len(used)), np.ones(len(used), np.float32), buckets)


def bucket_rows(subwords: Subwords) -> Iterator[np.ndarray]:
    for start in range(0, subwords.buckets, Computed.BLOCK):
        rows, weights = subwords.find(np.arange(start, min(start + Computed.BLOCK, subwords.buckets), dtype=np.uint64))
        block = np.zeros((len(rows), subwords.table.shape[1]), "<f4")
        block[weights != 0] = subwords.take(rows[weights != 0]) * weights[weights != 0, None]
        yield block
