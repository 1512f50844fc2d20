"""Turn batches of text into word ids: counted and on disk for training, or as a stream for a trained model."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.bags import whole_texts
from w2v.corpus.batches import Batch
from w2v.corpus.count import Numbering, WordCounter, whole_tokens
from w2v.corpus.id_file import Blocks, IdFile
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.phrases import Joiner, join_phrases
from w2v.corpus.tokenizing import TokenizerPlan, check_tokenizer, fitted, open_corpus
from w2v.corpus.vocabulary import Cutoff, Vocabulary, check_words, choose_words, warn_of_two_spellings
from w2v.errors import W2VError
from w2v.support.machine import usable_cores
from w2v.support.options import grouped, takes, whole
from w2v.support.progress import progress_bar, progress_bars
from w2v.support.threads import ahead
from w2v.text.tokenizer import Tokenizer


class Ingested(NamedTuple):
    """This is a corpus after its one pass: its counts, its vocabulary, its tokenizer and its word ids."""

    counter: WordCounter  # with the ids on disk
    vocabulary: Vocabulary
    tokenizer: Tokenizer  # with any phrases that were learned
    spool: IdFile  # provisional ids, with END after each text. With `keep_texts`, training leaves this copy alone

    def blocks(self) -> Blocks:
        """Yield the ids in blocks of whole texts."""
        return whole_texts(self.spool.blocks())


def ingest(
    batches: Iterator[Batch],
    plan: TokenizerPlan,
    reading: Reading,
    cutoff: Cutoff,
    *,
    threads: int = 1,
    keep_texts: bool = False,
) -> Ingested:
    """Count the words, join the phrases, and choose the vocabulary. With `keep_texts`, each text keeps its place."""
    plan, batches = fitted(plan, batches)
    counter = count(batches, plan, WordCounter(plan.tokenizer, threads))
    check_words(counter, counter.tokens, reading)
    tokenizer = join_phrases(counter, plan.tokenizer, plan.phrase_threshold, cutoff.min_count)
    if keep_texts and counter.pruned_below:
        raise W2VError("The texts have too many distinct words to keep track of. Split them into several sets.")
    return Ingested(
        counter, choose_words(counter, cutoff), tokenizer, counter.spool.copy() if keep_texts else counter.spool
    )


def count(batches: Iterable[Batch], plan: TokenizerPlan, counter: WordCounter) -> WordCounter:
    """Make the one pass over the text, and add it to what the counter has."""
    # Two threads look words up no faster than one, and the second core has a file to read and a kernel to compile.
    at_once = counter.threads if counter.threads > 2 or plan.tokenizer.segmenter else 1
    work = _blocks(batches, plan.tokenizer, at_once, lambda blocks: check_tokenizer(blocks, plan))
    # This thread reads and decompresses the next blocks while another counts.
    counted = ahead(lambda job: counter.add(job[0], are_tokens=job[1]), work, 1, most=1)
    with closing(counter), closing(counted), progress_bar(desc="reading", unit=" words", unit_scale=True) as bar:
        for _ in counted:
            bar.update(counter.tokens - bar.n)
    return counter


def ids_of(batches: Iterable[Batch], numbering: Numbering) -> Blocks:
    """Yield the ids of the words, with the tokenizer's phrases joined and an END after each text."""
    tokenizer = numbering.tokenizer
    work = _blocks(batches, tokenizer, numbering.threads, iter)
    ids: Blocks = chain.from_iterable(
        numbering.of_tokens(blocks) if are_tokens else numbering.of_texts(blocks) for blocks, are_tokens in work
    )
    for phrases in filter(None, (tokenizer.listed, tokenizer.learned)):
        ids = Joiner(numbering, phrases, tokenizer).joined(ids)
    return ids


def compile_reader(threads: int) -> None:
    """Compile all that reading needs, by reading enough distinct words to make the tables grow."""
    counter = WordCounter(Tokenizer())
    for blocks in (1, threads if threads > 2 else 1):
        counter.add([b"".join(b"%d " % n for n in range(3000))] * blocks)
    counter.spool.renumber(np.arange(counter.words.size))


def _blocks(
    batches: Iterable[Batch], tokenizer: Tokenizer, most: int, check: Callable[[Iterator[bytes]], Iterator[bytes]]
) -> Iterator[tuple[list[bytes], bool]]:
    """Yield up to `most` blocks of whole tokens at a time, and whether the tokens are ready-made.

    It begins with one block, since nearly all the words of the first blocks are new, and one thread must add those.
    """
    for are_tokens, alike in groupby(batches, lambda batch: batch.are_tokens):
        some_batches = iter(alike)
        blocks = (batch.data for batch in some_batches) if are_tokens else check(whole_tokens(some_batches, tokenizer))
        rest, size = filter(None, blocks), 1
        while some := list(islice(rest, size)):
            yield some, are_tokens
            size = min(2 * size, most)


@takes(Reading, Tokenizing)
def count_words(
    source: Any, *, min_count: int = 5, threads: int | None = None, progress: bool = False, **options: Any
) -> dict[str, int]:
    """Return the vocabulary that `train` would choose, as a dict of words and their counts, commonest first.

    Args:
        source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
        min_count: Leave out words that are seen fewer times than this.
        threads: How many threads to read with. By default, one for each usable core.
        progress: Draw a progress bar.
        options: Any of the options that `train` has for reading and tokenizing, such as `field` or `phrases`.
    """
    threads = usable_cores() if threads is None else whole("threads", threads, least=1)
    reader, plan = open_corpus(source, *grouped("count_words", options, Reading, Tokenizing))
    cutoff = Cutoff(whole("min_count", min_count, least=1))
    with progress_bars(progress):
        _, vocabulary, tokenizer, _ = ingest(reader.read(), plan, reader.reading, cutoff, threads=threads)
    warn_of_two_spellings(vocabulary, tokenizer)
    return dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))
