"""`w2v.count_words`: the vocabulary that training would have, without the training."""

from typing import Any

from w2v.corpus.checks import warn_of_two_spellings
from w2v.corpus.ingest import ingest
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.corpus.vocabulary import Cutoff
from w2v.options import grouped, whole
from w2v.system.machine import usable_cores


def count_words(
    source: Any, *, min_count: int = 5, threads: int | None = None, progress: bool = False, **options: Any
) -> dict[str, int]:
    """Each word of a source of `train` that is seen `min_count` times, with its count, commonest first.

    `options` are those of `train` for reading and for tokenizing.

    Args:
        source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
        min_count: Leave out words seen fewer times.
        threads: By default, one for each usable core.
        progress: Draw a progress bar.
        options: Options of train for reading and tokenizing.
    """
    threads = usable_cores() if threads is None else whole("threads", threads, least=1)
    reader, plan = open_corpus(source, *grouped("count_words", options, Reading, Tokenizing))
    cutoff, batches = Cutoff(whole("min_count", min_count, least=1)), reader.read(progress=progress)
    _, vocabulary, tokenizer, _ = ingest(batches, plan, reader.reading, cutoff, threads=threads, progress=progress)
    warn_of_two_spellings(vocabulary, tokenizer)
    return dict(zip(vocabulary.words, vocabulary.counts.tolist(), strict=True))
