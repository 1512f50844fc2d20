"""Training as one step of another job: comparing corpora, indexing documents or labelling texts."""

import logging
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import numpy as np

from w2v.analysis.subwords import refined_by_spelling
from w2v.corpus.id_file import DROP, END
from w2v.corpus.ingest import Ingested
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Corpus, encode
from w2v.io.output import Kind, Output
from w2v.io.paths import StrPath
from w2v.model.model import Model
from w2v.training.api import claim_model, open_start
from w2v.training.continuing import StartingModel
from w2v.training.job import Job
from w2v.training.local import LocalRunner
from w2v.training.options import Continuing, WordVectors
from w2v.training.report import Report

LARGE_CORPUS = 10_000_000  # words
FEWEST_PAIRS = 1000  # of neighbouring words, that can spare any to subsampling
log = logging.getLogger("w2v")


def fit_quietly(
    corpus: Corpus,
    given: dict[str, Any],
    reading: Reading,
    plan: TokenizerPlan,
    threads: int,
    progress: bool,
    start: StartingModel | None = None,
) -> Model:
    """With a bar, but without the lines of its own log."""
    runner, report = LocalRunner(threads), Report(corpus.vocabulary.total, progress, leave=False)
    runner.corpus, level = corpus, log.level
    log.setLevel(max(level, logging.WARNING))
    try:
        return Job(runner, reading, plan, start, corpus.vocabulary).fit(given, report).slim()
    finally:
        log.setLevel(level)
        report.close()


def start_of(options: WordVectors) -> tuple[StartingModel | None, dict[str, Any]]:
    """The model to start from, if any, and the keywords that make `open_corpus` read new text as it does."""
    if options.start_from is None:
        return None, {}
    start = open_start(Continuing(start_from=options.start_from)).without_subwords()
    return start, {"inherited": start.tokenizer, "cased": start.cased}


def vectors_for(
    texts: Ingested,
    reading: Reading,
    given: dict[str, Any],
    options: WordVectors,
    start: StartingModel | None,
    progress: bool,
) -> Model:
    """Word vectors, trained on the texts. A model to start from brings its own settings in place of those `given`."""
    counter, vocabulary, tokenizer, _ = texts
    corpus, chosen = encode(counter, vocabulary), {"seed": options.seed} | ({"dim": options.dim} if options.dim else {})
    given = (start.options(chosen) if start else given | chosen) | {"min_count": 1}  # as the texts were read
    if corpus.pairs < FEWEST_PAIRS:
        given = given | {"sample": 0}
    if corpus.pairs:
        # Spelling brings a word's forms together, as a stemmer would. In a large corpus, their contexts do that.
        by_spelling = not start and tokenizer.name != "whitespace" and vocabulary.total < LARGE_CORPUS
        model = fit_quietly(corpus, given, reading, TokenizerPlan(tokenizer), counter.threads, progress, start)
        return refined_by_spelling(model, counter.threads) if by_spelling else model
    # No text has two words, so all that can be known of a word is that it is not another, or what `start` knew.
    noise = np.random.default_rng(options.seed).standard_normal((len(vocabulary.words), given["dim"]), np.float32)
    model = start.with_words(vocabulary, noise) if start else Model(vocabulary.words, noise, vocabulary.counts)
    return replace(model, phrases=tokenizer.phrases, tokenizer=tokenizer.saved())


def rows_by_id(texts: Ingested, model: Model) -> np.ndarray:
    """For each provisional id, the word's row or DROP. END, which is -1, finds itself at the end."""
    words = texts.counter.words
    rows = np.append(np.full(words.size, DROP, np.int32), np.int32(END))
    ids = words.subset(np.ones(words.size, bool)).ids_of(model.words)  # in a copy: looking up adds to the table
    rows[ids[ids < words.size]] = np.flatnonzero(ids < words.size)
    return rows


def output_claimed(
    output: StrPath | None, kind: Kind, reader: Reader, options: WordVectors, force: bool
) -> AbstractContextManager[Output | None]:
    """Claim the output, if there is one, before any work is done."""
    return nullcontext() if output is None else claim_model(output, kind, reader, [options.start_from], force)
