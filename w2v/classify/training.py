"""From examples to a classifier: word2vec on all the text, then the features, and then `fitting`."""

import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from w2v.classify.examples import PREFIX, Examples
from w2v.classify.features import NO_WORDS, TRAINED_ON, Features, Hashes, fingerprints, pair_keys
from w2v.classify.fitting import PAIR_USES, Data, Fitted, HeldOut, choose_and_fit, is_label
from w2v.classify.labels import Spellings
from w2v.classify.scores import Tally
from w2v.classify.weights import ClassifierWeights
from w2v.corpus.bags import Bags, spooled_bags
from w2v.corpus.batches import batches_of
from w2v.corpus.id_file import END
from w2v.corpus.ingest import Ingested, ingest
from w2v.corpus.keys import COUNT, KEY, KeyTable
from w2v.corpus.read import Reader
from w2v.corpus.token_table import TokenTable
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Cutoff
from w2v.errors import W2VError, inform, keyword, warn
from w2v.formats.detect import read_classifier
from w2v.formats.fasttext import Supervised
from w2v.formats.kinds import identify
from w2v.io.output import Kind
from w2v.io.paths import StrPath
from w2v.io.tables.values import caseless_key
from w2v.model.matrices import unit
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.support.machine import require_memory, usable_cores
from w2v.support.progress import share_bar
from w2v.training.continuing import StartingModel
from w2v.training.inner import vectors_for
from w2v.training.options import WordVectors
from w2v.training.output import claim_model, save_or_rescue

CLASSIFIER = Kind("a classifier", identify)
RECIPE: dict[str, Any] = {"context": "flat", "window": 20, "dim": 100, "preset": "fast"}
MIN_COUNT = 1  # every word gets a vector
MOST_WORDS, MOST_PAIRS = 500_000, 500_000
MOST_LABELS = 20_000
FEW_ROWS = 5  # of a label, under which it can hardly be learned


class _Targets:
    """Each text's labels, by their numbers in order of first appearance. It must have all of `old_labels`."""

    def __init__(self, old_labels: Sequence[str]) -> None:
        self.numbers: dict[str, int] = {}  # by key
        self._spellings, self._old_labels = Spellings(), old_labels
        self._ends, self._labels = array("q", [0]), array("i")

    def noted(self, examples: Examples) -> Iterator[Any]:
        """Passes the texts on. What is wrong with the labels is found before anything is trained."""
        for text, labels in examples:
            self._labels.extend(self.numbers.setdefault(key, len(self.numbers)) for key in self._spellings.add(labels))
            self._ends.append(len(self._labels))
            if len(self.numbers) > MOST_LABELS:
                raise W2VError(
                    f"There are over {MOST_LABELS:,} labels, such as {labels[0][:60]!r}. Check their column."
                )
            yield text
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
        """The labels in alphabetical order, so that the order of the rows does not count."""
        by_key = self._spellings.commonest()
        self._spellings.announce(by_key)
        names = sorted(by_key.values())
        places = np.argsort([self.numbers[caseless_key(name)] for name in names]).astype(np.int32)[
            np.array(self._labels)
        ]
        return names, Bags(np.array(self._ends, np.int64), np.stack([places, np.ones_like(places)], axis=1))


def train(
    reader: Reader,
    plan: TokenizerPlan,
    examples: Examples,
    options: WordVectors,
    start: StartingModel | None,
    *,
    output: StrPath | None,
    force: bool,
) -> Model:
    old_labels = _labels_of(start, options) if start else []
    began, threads, targets = time.monotonic(), options.threads or usable_cores(), _Targets(old_labels)
    with claim_model(output, CLASSIFIER, reader, [options.start_from], force) as claimed:
        known = start.words if start else ()
        cutoff = Cutoff(MIN_COUNT, len(known) + MOST_WORDS, known)
        batches, reading = batches_of(targets.noted(examples)), reader.reading
        texts = ingest(batches, plan, reading, cutoff, threads=threads, keep_texts=True)
        names, labels = targets.bags()
        counts, is_labelled = labels.texts_with(len(names)), np.diff(labels.starts) > 0
        _check_labels(names, counts)
        inform(f"Read {is_labelled.sum():,} texts with {len(names):,} labels, and {(~is_labelled).sum():,} without.")
        prints = _fingerprints(texts)
        originals = _originals(prints, is_labelled)
        if copies := np.count_nonzero(is_labelled & (originals != np.arange(len(originals)))):
            inform(f"Copies of an earlier text: {copies:,}. They are held out together with it, and it is scored once.")

        model = vectors_for(texts, reader, RECIPE, options, start)
        hashes = Hashes(texts.counter.words)
        keys = np.append(_keys_of(model.words), _common_pairs(texts, hashes, is_labelled))
        require_memory(len(keys), model.dim, matrices=min(threads, 4) + 1)
        features = Features(keys)
        bags = spooled_bags((features.rows(ids, hashes.of(ids)).ravel() for ids in texts.blocks()), len(keys))
        uses = bags.texts_with(len(keys))
        words = trial_words = unit(model.vectors)
        if start and _may_have_seen(start, prints[is_labelled], is_classifier=bool(old_labels)):
            inform(
                "The starting model may have seen these texts' labels, so the held-out score is measured without it."
            )
            trial_words, known = _untaught(texts, reader, model, options), ()
        idf, is_given = np.log(1 + bags.size / (1 + uses)), np.isin(keys[: len(words)], _keys_of(known))
        data = Data(bags, labels, len(names), words, idf, originals, trial_words, is_given)
        with share_bar("labels") as bar:
            fitted = choose_and_fit(data, options.seed, threads, bar.update)
        model = _with_labelling(model, fitted, data, names, keys, uses)
        model = _with_history(model, prints[is_labelled], start)
        if claimed:
            save_or_rescue(claimed, model)
    inform(f"Trained in {time.monotonic() - began:.1f} s.")
    return model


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
    """Return vectors for the record's words that are trained on the texts alone. Other words get zeros."""
    texts.counter.spool = texts.spool.copy()  # the first training has renumbered its own
    fresh = vectors_for(texts, reader, RECIPE, replace(options, dim=model.dim), None)
    rows, vectors = {word: row for row, word in enumerate(model.words)}, np.zeros_like(model.vectors)
    vectors[[rows[word] for word in fresh.words]] = unit(fresh.vectors)
    return vectors


def _keys_of(words: Any) -> np.ndarray:
    """An empty word has no id, and no text can have it."""
    table = TokenTable()
    ids = table.ids_of(word or f"\0{row}" for row, word in enumerate(words))
    return Hashes(table).of(ids)


def _common_pairs(texts: Ingested, hashes: Hashes, is_labelled: np.ndarray) -> np.ndarray:
    """The keys of those that the labelled texts have twice or more."""
    table, done = KeyTable(1 << 23), 0
    for ids in texts.blocks():
        owners = done + (ids == END).cumsum()
        table.add(pair_keys(hashes.of(ids))[(ids != END) & is_labelled[owners.clip(0, len(is_labelled) - 1)]])
        done = owners[-1]
    found = table.at_least(PAIR_USES)
    return found[np.lexsort((found[:, KEY], -found[:, COUNT]))[:MOST_PAIRS], KEY]


def _with_labelling(
    model: Model, fitted: Fitted, data: Data, names: list[str], keys: np.ndarray, uses: np.ndarray
) -> Model:
    sizes, size = np.diff(data.targets.starts), len(model.words)
    labelling = ClassifierWeights(
        labels=Words.of(names),
        counts=data.targets.texts_with(len(names)),
        texts=int(np.count_nonzero(sizes)),
        keys=keys,
        weights=fitted.values,
        uses=uses.astype(np.int32),
        pairs=np.ascontiguousarray(fitted.table[size:]),
        outputs=np.ascontiguousarray(fitted.outputs),
        biases=fitted.biases,
        calibration=fitted.calibration,
        several=data.several,
        report=_report(fitted.held_out, data, names) if fitted.held_out else None,
    )
    return replace(model, matrix=np.ascontiguousarray(fitted.table[:size]), attachment=labelling.attachment())


def _with_history(model: Model, prints: np.ndarray, start: StartingModel | None) -> Model:
    """Model the texts whose labels have shaped the vectors, now or earlier."""
    earlier = start.model.extras.get(TRAINED_ON, prints[:0]) if start else prints[:0]
    extras = model.extras | {TRAINED_ON: np.union1d(earlier, prints[prints != NO_WORDS])}
    return replace(model, extras=extras)


def _report(held: HeldOut, data: Data, names: list[str]) -> dict[str, Any]:
    tally = Tally(names, several=data.several)
    for truth, found, is_known in zip(is_label(data, held.texts), held.probabilities, held.is_known, strict=True):
        tally.add([names[n] for n in np.flatnonzero(truth)], int(found.argmax()), found, is_known)
    rows = np.count_nonzero(np.isin(data.originals, held.texts) & (np.diff(data.targets.starts) > 0))
    return dict(tally.scores({name: name for name in names}, int(rows) - len(held.texts)))
