from unittest import mock

import numpy as np

import w2v
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.corpus.vocabulary import Cutoff
from w2v.training.job import Job
from w2v.training.local import LocalRunner


def test_a_corpus_is_read_once_and_fitted_many_times_with_a_hook_at_each_epochs_end(sample):
    lines = [line.split() for line in sample.read_text().splitlines()]
    job = Job.prepare(LocalRunner(1), *open_corpus(iter(lines), Reading(), Tokenizing()), Cutoff(5), None)
    for seed in (1, 2):
        given, losses = {"dim": 8, "epochs": 3, "seed": seed}, []
        record = job.fit(given, mock.Mock(on_epoch=lambda state, losses=losses: losses.append(state.loss())))
        alone = w2v.train(lines, threads=1, **given)
        assert np.array_equal(record.vectors, alone.matrix)
        assert losses == alone.info()["losses"]
