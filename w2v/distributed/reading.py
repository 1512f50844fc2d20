"""The workers read the corpus, and agree on one vocabulary. Only words and counts reach the driver."""

import zlib
from dataclasses import replace
from pathlib import Path

from w2v.corpus.checks import check_words
from w2v.corpus.counting import WordCounter
from w2v.corpus.ingest import with_fitting_tokenizer
from w2v.corpus.phrases import new_phrases
from w2v.corpus.shards import deal
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.vocabulary import Cutoff, Vocabulary, choose_words
from w2v.distributed.pool import WorkerPool
from w2v.errors import W2VError, inform, warn
from w2v.files.paths import can_reread, display_name, split_member
from w2v.text.tokenizer import Tokenizer


def read_corpus(
    pool: WorkerPool, spec: CorpusSpec, sizes: dict[str, int], cutoff: Cutoff
) -> tuple[Vocabulary, Tokenizer, int, int]:
    """Also returns the number of neighbouring pairs, and a checksum of what each worker has."""
    pool.set_up("check_files", pool.same(sizes))
    spec = with_fitting_tokenizer(spec, will_reread=True)
    files = [replace(file, path=path) for file, path in zip(spec.files, _paths(spec), strict=True)]
    shards = deal([sizes[str(file.path)] for file in files], pool.size, split_all=spec.reading.gives_ids)
    reports = pool.set_up("read", [(replace(spec, files=files, shard=shard),) for shard in shards])
    for message in dict.fromkeys(message for warnings, _ in reports for message in warnings):
        warn(message)
    for message in dict.fromkeys(message for _, notices in reports for message in notices):
        inform(message)

    tokenizer = spec.tokenizer
    if spec.phrase_threshold is not None:  # a pair is a phrase if it scores well in any shard
        found = pool.set_up("find_phrases", pool.same(spec.phrase_threshold, cutoff.min_count), repeatable=False)
        phrases = new_phrases([pair for of_shard in found for pair in of_shard], tokenizer)
        tokenizer = replace(tokenizer, learned=tokenizer.learned + phrases)
        pool.set_up("join_phrases", pool.same(phrases, tokenizer))

    total = WordCounter(tokenizer)
    for counts in pool.set_up("counts", pool.same(), repeatable=False):
        total.add_counts(*counts)
    check_words(total, spec)
    vocabulary = choose_words(total, cutoff)
    pairs, checksums = zip(*pool.set_up("encode", pool.same(vocabulary)), strict=True)
    return vocabulary, tokenizer, sum(pairs), zlib.crc32(repr(checksums).encode())


def _paths(spec: CorpusSpec) -> list[str]:
    return [str(Path(file.path).absolute()) for file in spec.files]


def file_sizes(spec: CorpusSpec) -> dict[str, int]:
    streams = [display_name(file.path) for file in spec.files if file.held or not can_reread(file.path)]
    streams += [path for path in _paths(spec) if path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))]
    if streams or spec.sentences is not None:
        raise W2VError(
            f"Ray's workers read the corpus themselves, and cannot see {streams[0] if streams else 'token lists'}. "
            "Write it to files that all nodes can read."
        )
    return {path: Path(split_member(path)[0]).stat().st_size for path in _paths(spec)}
