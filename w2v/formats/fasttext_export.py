"""Write a model that fastText and gensim load. `fasttext.py` describes the file."""

import struct
from collections.abc import Iterator
from typing import IO

import numpy as np

from w2v.formats.fasttext import ARGUMENTS, LINE_END, MAGIC, VERSION, ngram_sums
from w2v.formats.record import RUN, Record
from w2v.formats.subwords import Subwords, bucket_of
from w2v.formats.word_list import Words
from w2v.text.ngrams import ngrams

BUCKETS_PER_NGRAM, MOST_BUCKETS = 8, 20_000_000
_NEGATIVE_SAMPLING = 2


def write_fasttext(file: IO[bytes], spellings: list[str], record: Record) -> None:
    """Each word's own row is whatever makes the mean its vector. The output matrix is zeros."""
    words, dim, given = Words.of(spellings), record.dim, record.settings.get
    subwords = (
        record.subwords if not record.subwords or record.subwords.buckets else _in_buckets(record.subwords, words)
    )
    buckets, sizes = (subwords.buckets, subwords.sizes) if subwords else (0, (0, 0))
    counts = record.seen().clip(1, 2**40).astype(np.int64).tolist()
    usual = [min(int(given(key, 5)), 2**31 - 1) for key in ("window", "epochs", "min_count", "negatives")]
    model = 2 if given("algorithm") == "skipgram" else 1
    file.write(MAGIC + struct.pack("<i", VERSION))
    file.write(ARGUMENTS.pack(dim, *usual, 1, _NEGATIVE_SAMPLING, model, buckets, *sizes, 100, given("sample", 1e-4)))
    file.write(struct.pack("<3iqq", len(words), len(words), 0, min(sum(counts), 2**62), -1))
    file.writelines(word.encode() + struct.pack("<xqx", count) for word, count in zip(spellings, counts, strict=True))

    file.write(struct.pack("<xqq", len(words) + buckets, dim))
    line_end = words.find(LINE_END)
    for start in range(0, len(words), RUN):
        own = record.vectors[start : start + RUN]
        if subwords:
            sums, numbers = ngram_sums(subwords, words, start, start + len(own), line_end)
            own = own * (numbers + 1) - sums
        file.write(own.astype("<f4").tobytes())
    file.writelines(_bucket_rows(subwords) if subwords else ())
    file.write(struct.pack("<xqq", len(words), dim))
    file.writelines(bytes(4 * dim * min(RUN, len(words) - start)) for start in range(0, len(words), RUN))


def _in_buckets(ours: Subwords, words: Words) -> Subwords:
    """Where n-grams fall into one bucket, it has their mean, weighted by how many words each is in."""
    assert ours.keys is not None
    buckets, uses = int(np.clip(BUCKETS_PER_NGRAM * ours.size, 10_000, MOST_BUCKETS)) | 1, np.full(ours.size, 0.1)
    for start in range(0, len(words), RUN):
        keys = ngrams(words.data, words.offsets[start : start + RUN + 1], ours.sizes).keys
        places = np.searchsorted(ours.keys, keys).clip(0, ours.size - 1)
        np.add.at(uses, places, ours.keys[places] == keys)
    used, homes = np.unique(bucket_of(ours.keys, buckets), return_inverse=True)
    rows, weights = ours.find(ours.keys)
    weights *= uses / np.bincount(homes, uses)[homes]
    table = np.zeros((len(used), ours.table.shape[1]), np.float32)
    for start in range(0, ours.size, RUN):
        some = slice(start, start + RUN)
        np.add.at(table, homes[some], weights[some, None] * ours.take(rows[some]))
    return Subwords(ours.sizes, table, used, np.arange(len(used)), np.ones(len(used), np.float32), buckets)


def _bucket_rows(subwords: Subwords) -> Iterator[bytes]:
    for start in range(0, subwords.buckets, RUN):
        rows, weights = subwords.find(np.arange(start, min(start + RUN, subwords.buckets), dtype=np.uint64))
        block = np.zeros((len(rows), subwords.table.shape[1]), "<f4")
        block[weights != 0] = subwords.take(rows[weights != 0]) * weights[weights != 0, None]
        yield block.tobytes()
