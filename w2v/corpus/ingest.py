"""From a corpus's spec to its vocabulary, and its ids on disk."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from w2v.corpus import checks
from w2v.corpus.blocks import gathered, in_batches, token_lists, whole_tokens
from w2v.corpus.counting import WordCounter
from w2v.corpus.phrases import join_phrases
from w2v.corpus.prose import ProseCheck
from w2v.corpus.sequences import read_blocks, read_ids
from w2v.corpus.shards import Shard
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.vocabulary import Cutoff, Vocabulary, choose_words
from w2v.errors import inform, mention
from w2v.files.paths import display_name
from w2v.system.progress import progress_bar
from w2v.system.threads import ahead
from w2v.text.segmenters import LANGUAGES, is_installed
from w2v.text.tokenizer import Tokenizer

_ENOUGH = 1 << 19  # bytes, to tell a language by


class Ingested(NamedTuple):
    counter: WordCounter  # with the ids on disk
    vocabulary: Vocabulary
    tokenizer: Tokenizer  # with any phrases that were learned


def ingest(spec: CorpusSpec, cutoff: Cutoff, *, threads: int = 1, progress: bool = False) -> Ingested:
    """Count the words, join the phrases, and choose the vocabulary."""
    spec = with_fitting_tokenizer(spec)
    counter = count(spec, threads=threads, progress=progress)
    checks.check_words(counter, spec)
    tokenizer = join_phrases(counter, spec.tokenizer, spec.phrase_threshold, cutoff.min_count)
    return Ingested(counter, choose_words(counter, cutoff), tokenizer)


def with_fitting_tokenizer(spec: CorpusSpec, *, will_reread: bool = False) -> CorpusSpec:
    """If the user named none, text that is plainly Japanese, Chinese or Thai gets its own, if that is installed."""
    if not spec.may_choose:
        return spec
    blocks, start = read_blocks(spec.files, spec.reading) if will_reread else _text(spec), []
    size = 0
    while size < _ENOUGH and (block := next(blocks, None)) is not None:
        start.append(block)
        size += len(block)
    spec = replace(spec, may_choose=False, begun=None if will_reread else chain(start, blocks))
    if not (code := checks.unspaced_language(b"".join(start))) or not is_installed(code):
        return spec
    forms = f" To give all forms of a verb or adjective one vector, add {mention('base_forms', True)}."
    inform(
        f"The text is {LANGUAGES[code]}, so it is read with "
        f"{mention('tokenizer', code)}.{forms if code == 'ja' else ''}"
    )
    return replace(spec, tokenizer=replace(spec.tokenizer, name=code))


def count(
    spec: CorpusSpec, *, threads: int = 1, progress: bool = False, counter: WordCounter | None = None
) -> WordCounter:
    """The one pass over the text. It may be added to what a `counter` has already."""
    counter = counter or WordCounter(spec.tokenizer, threads)
    add = partial(counter.add, are_tokens=spec.sentences is not None or spec.reading.gives_ids)
    bar = progress_bar(
        progress and not spec.reading.group_by, desc="reading", unit=" words", unit_scale=True, leave=False
    )
    # This thread reads and decompresses the next batch while another counts.
    counted = ahead(
        add, in_batches(_blocks(spec, progress), _blocks_at_once(spec.tokenizer, counter.threads)), 1, most=1
    )
    with bar, closing(counter), closing(counted):
        for _ in counted:
            bar.update(counter.tokens - bar.n)
    return counter


def compile_reader(threads: int) -> None:
    """Compile all that reading needs, by reading enough distinct words to make the tables grow."""
    counter = WordCounter(Tokenizer())
    for blocks in (1, _blocks_at_once(counter.tokenizer, threads)):
        counter.add([b"".join(b"%d " % n for n in range(3000))] * blocks)
    counter.spool.renumber(np.arange(counter.words.size))


def _blocks_at_once(tokenizer: Tokenizer, threads: int) -> int:
    """Two threads look words up no faster than one, and the second core has a file to read and a kernel to compile."""
    return threads if threads > 2 or tokenizer.segmenter else 1


def _blocks(spec: CorpusSpec, progress: bool) -> Iterator[bytes]:
    sentences, shard = spec.sentences, spec.shard
    if spec.reading.gives_ids and sentences is None:
        lists = read_ids(spec.files, spec.reading, progress)
        sentences = islice(lists, shard.index, None, shard.readers) if shard else lists
    if sentences is not None:
        return gathered(token_lists(sentences))
    tokenizer = spec.tokenizer
    blocks = whole_tokens(spec.begun or _text(spec), tokenizer)
    return blocks if tokenizer.name == "whitespace" or tokenizer.segmenter else checks.checked(blocks, tokenizer)


def _text(spec: CorpusSpec) -> Iterator[bytes]:
    check = ProseCheck(spec.tokenizer.name, spec.reading)
    if spec.lines:
        return check.watch(display_name(spec.files[0].path), spec.lines, is_file=not spec.reading.field)
    return _shard_blocks(spec, spec.shard, check) if spec.shard else read_blocks(spec.files, spec.reading, check)


def _shard_blocks(spec: CorpusSpec, shard: Shard, check: ProseCheck) -> Iterator[bytes]:
    whole, split = ([spec.files[n] for n in numbers] for numbers in (shard.whole, shard.split))
    yield from read_blocks(whole, spec.reading, check, spec.files)
    yield from shard.slices(whole_tokens(read_blocks(split, spec.reading, check, spec.files), spec.tokenizer))
