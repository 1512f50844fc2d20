"""This module trains word vectors as one step of another job, such as an index or a classifier."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from w2v.analysis.subwords import refined_by_spelling
from w2v.corpus.ingest import Ingested
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Corpus, encode
from w2v.model.model import Model
from w2v.support.signals import Interruption
from w2v.training.continuing import StartingModel, open_start
from w2v.training.job import Job
from w2v.training.local import LocalRunner
from w2v.training.options import Continuing, WordVectors
from w2v.training.reading import TrainingCorpus
from w2v.training.trainer import Report

LARGE_CORPUS = 10_000_000  # words
FEWEST_PAIRS = 1000  # of neighbouring words, that can spare any to subsampling


def fit_quietly(
    corpus: Corpus,
    given: dict[str, Any],
    reader: Reader,
    plan: TokenizerPlan,
    threads: int,
    start: StartingModel | None = None,
) -> Model:
    """Train a slim model on a corpus that has been read. It draws a bar, but leaves the log to the outer job."""
    read = TrainingCorpus(LocalRunner(corpus, threads), corpus.vocabulary, reader, plan)
    with closing(Report(read.words, quiet=True)) as report:
        job = Job.resolve(read, given, report, start)
        job.initialize()
        with Interruption() as interruption:
            job.fit(interruption)
            return job.finish().slim()


def start_of(options: WordVectors) -> StartingModel | None:
    """Open the model that a job's word vectors start from, if there is one. Its subwords are of no use there."""
    start = open_start(Continuing(start_from=options.start_from))
    return start and start.without_subwords()


def vectors_for(
    texts: Ingested, reader: Reader, given: dict[str, Any], options: WordVectors, start: StartingModel | None
) -> Model:
    """Train word vectors on the texts. A starting model brings its own settings in place of those `given`."""
    counter, vocabulary, tokenizer, _ = texts
    corpus, chosen = encode(counter, vocabulary), {"seed": options.seed} | ({"dim": options.dim} if options.dim else {})
    given = (start.options(chosen) if start else given | chosen) | {"min_count": 1}  # as the texts were read
    if corpus.pairs < FEWEST_PAIRS:
        given = given | {"sample": 0}
    if corpus.pairs:
        # Spelling brings a word's forms together, as a stemmer would. In a large corpus, their contexts do that.
        by_spelling = not start and tokenizer.name != "whitespace" and vocabulary.total < LARGE_CORPUS
        model = fit_quietly(corpus, given, reader, TokenizerPlan(tokenizer), counter.threads, start)
        return refined_by_spelling(model, counter.threads) if by_spelling else model
    # No text has two words, so all that can be known of a word is that it is not another, or what `start` knew.
    noise = np.random.default_rng(options.seed).standard_normal((len(vocabulary.words), given["dim"]), np.float32)
    model = start.with_words(vocabulary, noise) if start else Model(vocabulary.words, noise, vocabulary.counts)
    return replace(model, phrases=tokenizer.phrases, tokenizer=tokenizer.saved())
