"""This module reads a corpus for training, on the hardware that will train on it."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

from w2v.corpus.ingest import compile_reader, ingest
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Cutoff, Vocabulary, encode, require_pairs, warn_of_two_spellings
from w2v.engines.cpu.engine import compile_for
from w2v.engines.settings import Settings
from w2v.errors import W2VError, inform, keyword, plural, warn
from w2v.support.machine import spare_address_space, usable_cores
from w2v.support.threads import submit
from w2v.text.tokenizer import Tokenizer
from w2v.training.continuing import StartingModel
from w2v.training.local import LocalRunner
from w2v.training.options import Hardware
from w2v.training.trainer import Runner


class TrainingCorpus(NamedTuple):
    """This is a corpus that has been read. Its runner holds its word ids, and can fit any number of models to them."""

    runner: Runner
    vocabulary: Vocabulary
    reader: Reader
    plan: TokenizerPlan  # with the tokenizer that was chosen, and any phrases that were learned

    @property
    def words(self) -> int:
        return self.vocabulary.total


@contextmanager
def read_corpus(
    reader: Reader, plan: TokenizerPlan, expected: Settings, hardware: Hardware, start: StartingModel | None = None
) -> Iterator[TrainingCorpus]:
    """Read the corpus once, and yield it for as long as its runner is needed. `expected` guesses the run's settings."""
    began = time.monotonic()
    cutoff = Cutoff(expected.min_count, expected.max_vocab, start.words if start else ())
    spare_address_space()
    if hardware.engine == "ray":
        reading = _read_on_cluster(reader, plan, cutoff, hardware)
    else:
        reading = _read_here(reader, plan, cutoff, hardware, None if start and start.freeze else expected)
    with reading as (runner, vocabulary, tokenizer):
        require_pairs(runner.pairs, None if reader.gives_tokens else reader.reading.field)
        if not start:  # a starting model's language cannot be changed
            warn_of_two_spellings(vocabulary, tokenizer)
        _describe(vocabulary, tokenizer, time.monotonic() - began)
        yield TrainingCorpus(runner, vocabulary, reader, plan._replace(tokenizer=tokenizer))


@contextmanager
def _read_here(
    reader: Reader, plan: TokenizerPlan, cutoff: Cutoff, hardware: Hardware, expected: Settings | None
) -> Iterator[tuple[Runner, Vocabulary, Tokenizer]]:
    """Read on this machine. Meanwhile, another thread compiles the kernel for the `expected` settings."""
    threads = hardware.threads or usable_cores()
    if hardware.engine in ("reference", "cuda") and (hardware.threads or 1) > 1:
        warn(f"`threads=` has no effect with {keyword('engine', hardware.engine)}.")
    if hardware.engine == "cuda":
        from w2v.engines.cuda.engine import require_device

        require_device()  # now, not after the corpus has been read
    with ThreadPoolExecutor(1) as compiler:
        if expected and hardware.engine in (None, "cpu"):
            submit(compiler, compile_reader, threads)  # first, since LLVM does one thing at a time
            submit(compiler, compile_for, expected)
        counter, vocabulary, tokenizer, _ = ingest(reader.read(), plan, reader.reading, cutoff, threads=threads)
        runner = LocalRunner(encode(counter, vocabulary), threads)
        del counter, _  # its table of words is large
        yield runner, vocabulary, tokenizer


@contextmanager
def _read_on_cluster(
    reader: Reader, plan: TokenizerPlan, cutoff: Cutoff, hardware: Hardware
) -> Iterator[tuple[Runner, Vocabulary, Tokenizer]]:
    """Have each worker read its share of the files, which then stays with it."""
    if sys.platform == "win32":
        raise W2VError("A cluster needs Linux or macOS. On Windows, use WSL, or leave out `engine=`.")
    from w2v.training.ray.driver import RayDriver

    with closing(RayDriver(hardware.workers, hardware.threads, hardware.address)) as driver:
        yield driver, *driver.read(reader, plan, cutoff)


def _describe(vocabulary: Vocabulary, tokenizer: Tokenizer, seconds: float) -> None:
    """Tell the user what was read. The commonest words show at a glance if the text was misread."""
    phrases = f", with {plural(len(tokenizer.phrases), 'phrase')}" if tokenizer.phrases else ""
    inform(
        f"Read the corpus in {seconds:.1f} s: {vocabulary.total:,} words to train on, "
        f"and a vocabulary of {len(vocabulary.words):,}{phrases}. "
        f"The commonest are: {', '.join(word[:20] for word in vocabulary.words[:8])}."
    )
    if tokenizer.listed and (rare := sorted(set(map(tokenizer.spell, tokenizer.listed)) - set(vocabulary.words))):
        warn(f"This text has {plural(len(rare), 'listed phrase')} too seldom for `min_count=`: {', '.join(rare[:5])}")
