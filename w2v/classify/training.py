"""This module makes a classifier from examples: word2vec on all the text, then both parts' features, then `fitting`."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from w2v.classify import tfidf
from w2v.classify.deep import PAIR_USES, Data, is_label
from w2v.classify.descent import SCALE
from w2v.classify.examples import PREFIX, Examples
from w2v.classify.features import NO_WORDS, TRAINED_ON, Features, Hashes, fingerprints, pair_keys
from w2v.classify.fitting import HeldOut, Problem, choose_and_fit
from w2v.classify.labels import Spellings
from w2v.classify.predicting import LIKELY
from w2v.classify.scores import Tally
from w2v.classify.tfidf import MOST_CHARACTERS, Vectorizer
from w2v.classify.weights import ClassifierWeights
from w2v.corpus.bags import Bags, spooled_bags
from w2v.corpus.batches import batches_of
from w2v.corpus.id_file import END, StringFile
from w2v.corpus.ingest import Ingested, ingest
from w2v.corpus.keys import KeyTable
from w2v.corpus.read import Reader
from w2v.corpus.token_table import TokenTable
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Cutoff
from w2v.errors import W2VError, inform, keyword, warn
from w2v.formats.detect import read_classifier
from w2v.formats.fasttext import Supervised
from w2v.formats.kinds import identify
from w2v.io.output import Kind
from w2v.io.tables.values import caseless_key
from w2v.model.matrices import unit
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.support.machine import require_memory, usable_cores
from w2v.support.progress import share_bar
from w2v.training.continuing import StartingModel
from w2v.training.inner import vectors_for
from w2v.training.options import WordVectors

CLASSIFIER = Kind("a classifier", identify)
RECIPE: dict[str, Any] = {"context": "flat", "window": 20, "dim": 100, "preset": "fast"}
MIN_COUNT = 1  # every word gets a vector
MOST_WORDS, MOST_PAIRS = 500_000, 500_000
MOST_LABELS = 20_000
FEW_ROWS = 5  # of a label, under which it can hardly be learned
_RUN = 1 << 10  # texts


class _Targets:
    """This keeps each text's start and its labels, numbered as they first appear. It must get all of `old_labels`."""

    def __init__(self, old_labels: Sequence[str]) -> None:
        self.numbers: dict[str, int] = {}  # by key
        self._spellings, self._old_labels = Spellings(), old_labels
        self._ends, self._labels = array("q", [0]), array("i")
        self.heads = StringFile()

    def noted(self, examples: Examples) -> Iterator[Any]:
        """Pass the texts on. What is wrong with the labels is found before anything is trained."""
        heads: list[str] = []
        for text, labels in examples:
            heads.append((text if isinstance(text, str) else " ".join(text))[:MOST_CHARACTERS])
            if len(heads) == _RUN:
                self.heads.extend(heads)
                heads.clear()
            self._labels.extend(self.numbers.setdefault(key, len(self.numbers)) for key in self._spellings.add(labels))
            self._ends.append(len(self._labels))
            if len(self.numbers) > MOST_LABELS:
                raise W2VError(
                    f"There are over {MOST_LABELS:,} labels, such as {labels[0][:60]!r}. Check their column."
                )
            yield text
        self.heads.extend(heads)
        if not self.numbers:
            raise examples.none_found()
        if lost := [label for label in self._old_labels if caseless_key(label) not in self.numbers]:
            raise W2VError(
                f"These rows lack {len(lost):,} of the {len(self._old_labels):,} labels of the classifier in "
                f"`start_from=`, such as {lost[0][:60]!r}, and the new classifier would lose them. "
                "Train on the old and the new rows together."
            )
        if len(self.numbers) == 1:
            (name,) = self._spellings.commonest().values()
            raise W2VError(f"Every labelled text has the label {name[:60]!r}. A classifier needs two or more.")

    def bags(self) -> tuple[list[str], Bags]:
        """Return the labels in alphabetical order, so that the order of the rows does not count, and each text's."""
        by_key = self._spellings.commonest()
        self._spellings.announce(by_key)
        names = sorted(by_key.values())
        places = np.argsort([self.numbers[caseless_key(name)] for name in names]).astype(np.int32)[
            np.array(self._labels)
        ]
        return names, Bags(np.array(self._ends, np.int64), np.stack([places, np.ones_like(places)], axis=1))


class Prepared(NamedTuple):
    """These are examples that are ready to be fitted."""

    problem: Problem
    model: Model  # the word vectors
    names: list[str]  # of the labels
    keys: np.ndarray  # of the deep part's features
    vectorizer: Vectorizer
    heads: Words  # the start of each text
    fingerprints: np.ndarray


def prepare(
    reader: Reader,
    plan: TokenizerPlan,
    examples: Examples,
    options: WordVectors,
    start: StartingModel | None,
    balanced: bool,
) -> Prepared:
    """Read the examples, learn their word vectors, and find each text's features."""
    old_labels, known = (_labels_of(start, options), start.words) if start else ([], [])
    threads, targets = options.threads or usable_cores(), _Targets(old_labels)
    cutoff = Cutoff(MIN_COUNT, len(known) + MOST_WORDS, known)
    texts = ingest(batches_of(targets.noted(examples)), plan, reader.reading, cutoff, threads=threads, keep_texts=True)
    names, labels = targets.bags()
    counts, is_labelled = labels.texts_with(len(names)), np.diff(labels.starts) > 0
    _check_labels(names, counts)
    inform(f"Read {is_labelled.sum():,} texts with {len(names):,} labels, and {(~is_labelled).sum():,} without.")
    prints = _fingerprints(texts)
    originals = _originals(prints, is_labelled)
    if copies := np.count_nonzero(is_labelled & (originals != np.arange(len(originals)))):
        inform(f"Copies of an earlier text: {copies:,}. They are held out together with it, and it is scored once.")

    model = vectors_for(texts, reader, RECIPE, options, start)
    hashes, heads = Hashes(texts.counter.words), targets.heads.words()
    keys = np.append(_keys_of(model.words), _common_pairs(texts, hashes, is_labelled))
    require_memory(len(keys), model.dim, matrices=min(threads, 4) + 1)
    features = Features(keys)
    bags = spooled_bags((features.rows(ids, hashes.of(ids)).ravel() for ids in texts.blocks()), len(keys))
    words = trial_words = unit(model.vectors)
    if start and _may_have_seen(start, prints[is_labelled], is_classifier=bool(old_labels)):
        inform("The starting model may have seen these texts' labels, so the held-out score is measured without it.")
        trial_words, known = _untaught(texts, reader, model, options), []
    idf = np.log(1 + bags.size / (1 + bags.texts_with(len(keys))))
    data = Data(
        bags, labels, len(names), words, idf, originals, trial_words, np.isin(keys[: len(words)], _keys_of(known))
    )

    vectorizer, rows = tfidf.fitted(
        lambda: (tfidf.word_keys(ids, hashes.of(ids)) for ids in texts.blocks()),
        lambda: (tfidf.ngram_keys(heads[at : at + _RUN]) for at in range(0, len(heads), _RUN)),
    )
    problem = Problem(data, rows, vectorizer.size, balanced, options.seed, threads)
    return Prepared(problem, model, names, keys, vectorizer, heads, prints)


def train(prepared: Prepared, start: StartingModel | None, separator: str | None) -> Model:
    """Fit a classifier, and return it as a model with an attachment."""
    problem, model, names, keys, vectorizer, _, prints = prepared
    with share_bar("labels") as bar:
        recipe, deep, linear, calibration, held_out = choose_and_fit(problem, bar.update)
    data, size, dim = problem.data, len(model.words), model.dim
    weights = ClassifierWeights(
        labels=Words.of(names),
        counts=data.targets.texts_with(len(names)),
        texts=len(problem.labelled),
        keys=keys,
        weights=data.values(recipe),
        uses=data.bags.texts_with(len(keys)).astype(np.int32),
        pairs=np.ascontiguousarray(deep.table[size:, :dim]),
        outputs=np.ascontiguousarray(SCALE * deep.outputs[:, :dim]),
        biases=deep.biases,
        calibration=calibration.numbers,
        several=data.several,
        report=_report(held_out, data, names) if held_out else None,
        linear_keys=vectorizer.keys,
        linear_idf=vectorizer.idf,
        linear_starts=linear.starts.astype(np.int32),
        linear_labels=linear.columns,
        linear_weights=linear.values,
        shifts=calibration.shifts,
        thresholds=calibration.thresholds,
        separator=separator,
    )
    model = replace(model, matrix=np.ascontiguousarray(deep.table[:size, :dim]), attachment=weights.attachment())
    return _with_history(model, prints[problem.labelled], start)


def _check_labels(names: list[str], counts: np.ndarray) -> None:
    if few := [name for name, count in zip(names, counts, strict=True) if count < FEW_ROWS]:
        joined = next((mark for mark in "|,; " if sum(mark in name for name in few) > max(len(names) / 2, 10)), None)
        fix = f"If a cell has several, pass {keyword('label_separator', joined)}." if joined else "Add rows for them."
        warn(
            f"{len(few):,} of the {len(names):,} labels have fewer than {FEW_ROWS} rows, which is too few to learn "
            f"from: {', '.join(repr(name[:40]) for name in few[:5])}. {fix}"
        )


def _labels_of(start: StartingModel, options: WordVectors) -> list[str]:
    """Return the labels of the model to start from, if it is a classifier of w2v's or of fastText's."""
    model = start.model
    if model.attachment and model.attachment.name == ClassifierWeights.NAME:
        return list(ClassifierWeights.read(model.attachment, model.matrix.shape, options.start_from).labels)
    # fastText's word vectors name their algorithm. Its classifiers, when they are read as vectors, do not.
    if model.settings and "algorithm" not in model.settings and isinstance(options.start_from, str | PathLike):
        with suppress(W2VError):
            if isinstance(supervised := read_classifier(options.start_from), Supervised):
                return [label.removeprefix(PREFIX) for label in supervised.labels]
    return []


def _fingerprints(texts: Ingested) -> np.ndarray:
    hashes = Hashes(texts.counter.words, ignore_case=True)
    return np.concatenate([fingerprints(ids, hashes.of(ids)) for ids in texts.blocks()])


def _originals(prints: np.ndarray, is_labelled: np.ndarray) -> np.ndarray:
    """Return the number of the first text with each one's fingerprint, where labelled texts come before the others."""
    order = np.argsort(~is_labelled, kind="stable")
    distinct, firsts = np.unique(prints[order], return_index=True)
    return np.where(prints == NO_WORDS, np.arange(len(prints)), order[firsts][np.searchsorted(distinct, prints)])


def _may_have_seen(start: StartingModel, prints: np.ndarray, *, is_classifier: bool) -> bool:
    """Return whether the starting vectors may have been fitted to the label of one of these texts."""
    trained_on = start.model.extras.get(TRAINED_ON)
    return is_classifier if trained_on is None else bool(np.isin(prints, trained_on).any())


def _untaught(texts: Ingested, reader: Reader, model: Model, options: WordVectors) -> np.ndarray:
    """Return vectors for the model's words that are trained on the texts alone. Other words get zeros."""
    texts.counter.spool = texts.spool.copy()  # the first training has renumbered its own
    fresh = vectors_for(texts, reader, RECIPE, replace(options, dim=model.dim), None)
    rows, vectors = {word: row for row, word in enumerate(model.words)}, np.zeros_like(model.vectors)
    vectors[[rows[word] for word in fresh.words]] = unit(fresh.vectors)
    return vectors


def _keys_of(words: Any) -> np.ndarray:
    """Return the hash of each word. An empty word has no id, and no text can have it."""
    table = TokenTable()
    ids = table.ids_of(word or f"\0{row}" for row, word in enumerate(words))
    return Hashes(table).of(ids)


def _common_pairs(texts: Ingested, hashes: Hashes, is_labelled: np.ndarray) -> np.ndarray:
    """Return the keys of the pairs that the labelled texts have twice or more."""
    table, done = KeyTable(1 << 23), 0
    for ids in texts.blocks():
        owners = done + (ids == END).cumsum()
        table.add(pair_keys(hashes.of(ids))[(ids != END) & is_labelled[owners.clip(0, len(is_labelled) - 1)]])
        done = owners[-1]
    return table.commonest(MOST_PAIRS, least=PAIR_USES)


def _with_history(model: Model, prints: np.ndarray, start: StartingModel | None) -> Model:
    """Record the texts whose labels have shaped the vectors, now or earlier."""
    earlier = start.model.extras.get(TRAINED_ON, prints[:0]) if start else prints[:0]
    extras = model.extras | {TRAINED_ON: np.union1d(earlier, prints[prints != NO_WORDS])}
    return replace(model, extras=extras)


def _report(held: HeldOut, data: Data, names: list[str]) -> dict[str, Any]:
    tally = Tally(names, several=data.several)
    for at, (truth, found) in enumerate(zip(is_label(data, held.texts), held.probabilities, strict=True)):
        is_given = found >= LIKELY if held.is_given is None else held.is_given[at]
        labels, first = [names[n] for n in np.flatnonzero(truth)], int(found.argmax())
        tally.add(labels, first, float(found[first]), is_given, held.is_known[at])
    rows = np.count_nonzero(np.isin(data.originals, held.texts) & (np.diff(data.targets.starts) > 0))
    return dict(tally.scores({name: name for name in names}, int(rows) - len(held.texts)))
