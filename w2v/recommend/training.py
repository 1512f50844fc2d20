"""This module makes a recommender from a log. A trial without the last items chooses the mixture, and gives a score."""

from collections.abc import Callable
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np

from w2v.analysis.next_item import Questions, places_of, report, scores_of
from w2v.analysis.offers import Counting, Offering, all_offers, baselines
from w2v.corpus.fingerprint import LONGEST, fingerprint_of
from w2v.corpus.id_file import BLOCK_IDS, END
from w2v.corpus.sequences import Log, Sequences
from w2v.errors import inform, plural
from w2v.formats.kinds import identify
from w2v.io.output import Kind
from w2v.model.matrices import unit
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.recommend import fitting
from w2v.recommend.descent import SCALE
from w2v.recommend.predicting import Mixture, Predictor
from w2v.recommend.weights import RecommenderWeights
from w2v.results import NextItemScores
from w2v.support.machine import require_memory, usable_cores
from w2v.support.progress import share_bar
from w2v.text.tokenizer import Tokenizer
from w2v.training.options import JobVectors

RECOMMENDER = Kind("a recommender", identify)
TOKENIZER = Tokenizer("whitespace")
MIXTURES = (Mixture(0.15, 0), Mixture(0.5, 0))  # the first stands unless another is clearly better
WITH_REPEATS = (Mixture(0.2, 0.2), Mixture(0.1, 0.5), Mixture(0.4, 0.3), *MIXTURES)
SMALL_LOG = 1_000_000  # events, under which two models are fitted
TOP = 10
FEWEST_QUESTIONS = 10  # that a trial needs
MOST_SCORES, ENOUGH_QUESTIONS = 300_000_000, 5000  # a trial that has both asks about a sample of the sequences


def train(log: Log, options: JobVectors, columns: dict[str, Any], *, in_order: bool) -> Model:
    """Fit a recommender, and return it as a model with an attachment."""
    counts = np.bincount(log.sequences.items, minlength=len(log.names))
    order = np.argsort(-counts, kind="stable")
    words, items, dim = Words.of([log.names[at] for at in order.tolist()]), len(order), options.dim or fitting.DIM
    sequences, threads = log.sequences.renumbered(np.argsort(order)).collapsed(), options.threads or usable_cores()
    rows = Questions.of(sequences).rows
    require_memory(items, dim, matrices=5)
    some = plural(int((sequences.lengths > 0).sum()), "sequence" if in_order else "basket")
    inform(f"Read {counts.sum():,} events of {items:,} items, in {some}.")

    def fitted(sequences: Sequences, count: int, advance: Callable[[float], object]) -> Predictor:
        """Fit `count` models, and put their vectors side by side. Their mean score has less of each one's chance."""
        fits = [
            fitting.fit(
                sequences, items, dim, options.seed + n, threads, lambda x: advance(x / count), in_order=in_order
            )
            for n in range(count)
        ]
        inputs = np.hstack([w.inputs.rows[:, :dim] for w in fits])
        outputs = np.hstack([unit(w.outputs.rows[:, :dim]) for w in fits]) * np.float32(SCALE / count**0.5)
        biases = np.mean([w.biases.rows for w in fits], axis=0)
        return Predictor(inputs, outputs, biases, Counting.of(sequences, items, threads, in_order=in_order))

    with share_bar("training") as bar:
        mixture, scores = None, None
        if len(rows) >= FEWEST_QUESTIONS:
            most = max(MOST_SCORES // items, ENOUGH_QUESTIONS)
            asked = Questions.of(sequences, np.sort(np.random.default_rng(options.seed).permutation(rows)[:most]))
            trial = fitted(sequences.without_last(asked.rows), 1, lambda share: bar.update(0.45 * share))
            mixture, scores = _chosen(trial, asked, words, threads)
            del trial
        bar.update(0.55 - bar.n)
        count = 2 if len(sequences.items) < SMALL_LOG and not options.dim else 1
        inputs, outputs, biases, counting = fitted(sequences, count, lambda share: bar.update(0.45 * share))

    weights = RecommenderWeights(
        inputs,
        outputs,
        biases,
        *counting.neighbours,
        mixture=list(mixture or _mixtures(counting)[0]),
        in_order=in_order,
        repeats=bool(counting.repeats),
        columns=columns,
        trained_on=np.unique(hashes_of(log)),
        report=None if scores is None else dict(scores),
    )
    ids = np.insert(sequences.items, sequences.starts[1:], END)
    return Model(
        words,
        unit(inputs) + unit(outputs),
        counts[order],
        tokenizer=TOKENIZER.saved(),
        settings={"ids": True, "dim": count * dim, "seed": options.seed},
        fingerprint=fingerprint_of((ids[at : at + BLOCK_IDS] for at in range(0, len(ids), BLOCK_IDS)), words),
        attachment=weights.attachment(),
    )


def hashes_of(log: Log) -> np.ndarray:
    """Return a hash of each sequence's group and last items, by which a later log's unchanged ones are known."""
    names = [*log.names, ""]
    ends = ([names[item] for item in tail] for tail in log.sequences.collapsed().tails(LONGEST).tolist())
    texts = ("\n".join([*group, *tail]) for tail, *group in zip(ends, *log.groups.values(), strict=True))
    return np.fromiter((crc32(text.encode(errors="replace")) for text in texts), np.uint32)


def scored(
    offers: np.ndarray, counting: Counting, asked: Questions, words: Any, top: int, threads: int | None = None
) -> NextItemScores:
    """Score a recommender's offers beside the baselines. An answer that it does not know is -1."""
    is_answered = (asked.answers >= 0) & (asked.histories.lengths > 0)
    others = baselines(counting, asked.histories, Offering(top, counting.repeats), threads)
    own, popularity, item_knn = (scores_of(one, asked.answers, is_answered, len(words)) for one in (offers, *others))
    return report(own, popularity, item_knn, top, is_answered, words)


def _mixtures(counting: Counting) -> tuple[Mixture, ...]:
    return WITH_REPEATS if counting.repeats else MIXTURES


def _chosen(trial: Predictor, asked: Questions, words: Words, threads: int) -> tuple[Mixture, NextItemScores]:
    """Return the best mixture, and a score for which each half of the questions takes the other half's choice."""
    mixtures, offering = _mixtures(trial.counting), Offering(TOP, trial.counting.repeats)
    offers = all_offers(partial(trial.chances, mixtures), asked.histories, len(words), offering, threads)
    gains = np.array([1 / np.log2(places_of(one, asked.answers) + 1) for one in offers])

    def best(questions: slice) -> int:
        leads = gains[:, questions] - gains[0, questions]
        return int((leads.mean(axis=1) - leads.std(axis=1) / leads.shape[1] ** 0.5).argmax())

    honest = offers[best(slice(1, None, 2))].copy()
    honest[1::2] = offers[best(slice(0, None, 2))][1::2]
    return mixtures[best(slice(None))], scored(honest, trial.counting, asked, words, TOP, threads)
