"""The workers read the corpus, and agree on one vocabulary. Only words and counts reach the driver."""

import warnings
import zlib
from dataclasses import replace
from pathlib import Path

from w2v.corpus.count import WordCounter
from w2v.corpus.phrases import new_phrases
from w2v.corpus.read import Reader
from w2v.corpus.sources import Source
from w2v.corpus.tokenizing import TokenizerPlan, fitted
from w2v.corpus.vocabulary import Cutoff, Vocabulary, check_words, choose_words
from w2v.errors import W2VError, W2VWarning, inform, warn
from w2v.io.paths import can_reread, display_name, split_member
from w2v.text.tokenizer import Tokenizer
from w2v.training.ray.pool import WorkerPool
from w2v.training.ray.shards import deal


def read_corpus(
    pool: WorkerPool, reader: Reader, plan: TokenizerPlan, sizes: dict[str, int], cutoff: Cutoff
) -> tuple[Vocabulary, Tokenizer, int, int]:
    """Also returns the number of neighbouring pairs, and a checksum of what each worker has."""
    pool.set_up("check_files", pool.same(sizes))
    reader = replace(reader, sources=list(map(_absolute, reader.distinct_sources())))
    with warnings.catch_warnings(action="ignore", category=W2VWarning):  # the workers give the same ones
        plan, _ = fitted(plan, replace(reader).read())
    lengths = [sizes[str(source.path)] for source in reader.sources]
    shards = deal(lengths, pool.size, split_all=reader.gives_tokens)
    reports = pool.set_up("read", [(reader, plan, shard) for shard in shards])
    for message in dict.fromkeys(message for warned, _ in reports for message in warned):
        warn(message)
    for message in dict.fromkeys(message for _, notices in reports for message in notices):
        inform(message)

    tokenizer = plan.tokenizer
    if plan.phrase_threshold is not None:  # a pair is a phrase if it scores well in any shard
        found = pool.set_up("find_phrases", pool.same(plan.phrase_threshold, cutoff.min_count), repeatable=False)
        phrases = new_phrases([pair for of_shard in found for pair in of_shard], tokenizer)
        tokenizer = replace(tokenizer, learned=tokenizer.learned + phrases)
        pool.set_up("join_phrases", pool.same(phrases, tokenizer))

    total = WordCounter(tokenizer)
    for counts in pool.set_up("counts", pool.same(), repeatable=False):
        total.add_counts(*counts)
    check_words(total, reader.reading)
    vocabulary = choose_words(total, cutoff)
    pairs, checksums = zip(*pool.set_up("encode", pool.same(vocabulary)), strict=True)
    return vocabulary, tokenizer, sum(pairs), zlib.crc32(repr(checksums).encode())


def _absolute(source: Source) -> Source:
    return Source(str(Path(source.path).absolute()), source.folder and source.folder.absolute())


def file_sizes(reader: Reader) -> dict[str, int]:
    paths = [str(_absolute(source).path) for source in reader.sources]
    streams = [display_name(source.path) for source in reader.sources if source.held or not can_reread(source.path)]
    streams += [path for path in paths if path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))]
    if streams:
        raise W2VError(
            f"Ray's workers read the corpus themselves, and cannot see {streams[0]}. "
            "Write it to files that all nodes can read."
        )
    return {path: Path(split_member(path)[0]).stat().st_size for path in paths}
