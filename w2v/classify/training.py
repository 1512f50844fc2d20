"""From examples to a classifier: word2vec on all the text, then the features, and then `fitting`."""

import time
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from w2v.classify import calibration
from w2v.classify.examples import Examples, no_labels
from w2v.classify.features import Features, Hashes, pair_keys
from w2v.classify.fitting import Data, Fitted, choose_and_fit, is_label
from w2v.classify.scores import scored
from w2v.corpus.bags import Bags, spooled_bags
from w2v.corpus.entries import Texts, ingest_texts
from w2v.corpus.interning import Interner
from w2v.corpus.keys import COUNT, KEY, KeyTable
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.spool import END
from w2v.corpus.vocabulary import Cutoff
from w2v.errors import W2VError, inform, mention, warn
from w2v.files.paths import StrPath
from w2v.formats.parts import Labelling
from w2v.formats.record import Record
from w2v.formats.word_list import Words
from w2v.query.search import unit
from w2v.system.machine import require_memory, usable_cores
from w2v.system.progress import progress_bar
from w2v.training.continuing import StartingModel
from w2v.training.inner import output_claimed, vectors_for
from w2v.training.job import save_or_rescue
from w2v.training.settings import WordVectors

RECIPE: dict[str, Any] = {"context": "flat", "window": 20, "dim": 100, "preset": "fast"}
MOST_WORDS, MOST_PAIRS = 500_000, 500_000
MOST_LABELS = 20_000
FEW_ROWS = 5  # of a label, under which it can hardly be learned


class _Targets:
    """Each text's labels, by their numbers in order of first appearance."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        self._ends, self._labels = array("q", [0]), array("i")

    def noted(self, examples: Examples, spec: CorpusSpec, column: str | None) -> Iterator[Any]:
        """Passes the texts on. What is wrong with the labels is found before anything is trained."""
        for text, labels in examples:
            self._labels.extend([self.numbers.setdefault(label, len(self.numbers)) for label in labels])
            self._ends.append(len(self._labels))
            if len(self.numbers) > MOST_LABELS:
                raise W2VError(
                    f"There are over {MOST_LABELS:,} labels, such as {labels[0][:60]!r}. Check their column."
                )
            yield text
        if not self.numbers:
            raise no_labels(spec, column)
        if len(self.numbers) == 1:
            raise W2VError(
                f"Every labelled text has the label {min(self.numbers)[:60]!r}. A classifier needs two or more."
            )

    def bags(self) -> tuple[list[str], Bags]:
        """The labels in alphabetical order, so that the order of the rows does not count."""
        names = sorted(self.numbers)
        places = np.argsort([self.numbers[name] for name in names]).astype(np.int32)[np.array(self._labels)]
        return names, Bags(np.array(self._ends, np.int64), np.stack([places, np.ones_like(places)], axis=1))


def train(
    spec: CorpusSpec,
    examples: Examples,
    column: str | None,
    options: WordVectors,
    start: StartingModel | None,
    *,
    output: StrPath | None,
    force: bool,
    progress: bool,
) -> Record:
    began, threads, targets = time.monotonic(), options.threads or usable_cores(), _Targets()
    with output_claimed(output, spec, options, force):
        known = start.words if start else ()
        cutoff = Cutoff(1, len(known) + MOST_WORDS, known)
        texts = ingest_texts(targets.noted(examples, spec, column), spec, cutoff, threads=threads, progress=progress)
        names, labels = targets.bags()
        counts, is_labelled = labels.texts_with(len(names)), np.diff(labels.starts) > 0
        _check_labels(names, counts)
        inform(f"Read {is_labelled.sum():,} texts with {len(names):,} labels, and {(~is_labelled).sum():,} without.")

        record = vectors_for(texts, spec, RECIPE, options, start, progress)
        hashes = Hashes(texts.ingested.counter.words)
        keys = np.append(_keys_of(record.words), _common_pairs(texts, hashes, is_labelled))
        require_memory(len(keys), record.dim, matrices=min(threads, 4) + 1)
        features = Features(keys)
        bags = spooled_bags((features.rows(ids, hashes.of(ids)).ravel() for ids in texts.blocks()), len(keys))
        uses = bags.texts_with(len(keys))
        data = Data(bags, labels, len(names), unit(record.vectors), np.log(1 + bags.size / (1 + uses)))
        with progress_bar(progress, desc="labels", total=1, bar_format="{l_bar}{bar}| {elapsed}", leave=False) as bar:
            fitted = choose_and_fit(data, options.seed, threads, bar.update)
        record = _with_labelling(record, fitted, data, names, keys, uses)
        if output is not None:
            save_or_rescue(Path(output), record)
    inform(f"Trained in {time.monotonic() - began:.1f} s.")
    return record


def _check_labels(names: list[str], counts: np.ndarray) -> None:
    if few := [name for name, count in zip(names, counts, strict=True) if count < FEW_ROWS]:
        joined = next((mark for mark in "|,; " if sum(mark in name for name in few) > max(len(names) / 2, 10)), None)
        fix = f"If a cell has several, pass {mention('label_separator', joined)}." if joined else "Add rows for them."
        warn(
            f"{len(few):,} of the {len(names):,} labels have fewer than {FEW_ROWS} rows, which is too few to learn "
            f"from: {', '.join(repr(name[:40]) for name in few[:5])}. {fix}"
        )
    spellings = Counter(name.casefold() for name in names)
    if twins := [name for name in names if spellings[name.casefold()] > 1]:
        one, other = sorted(twins, key=str.casefold)[:2]
        warn(
            f"Labels such as {one!r} and {other!r} differ only in case, and are kept apart. If they are one, mend them."
        )


def _keys_of(words: Any) -> np.ndarray:
    """An empty word has no id, and no text can have it."""
    table = Interner()
    ids = table.ids_of(word or f"\0{row}" for row, word in enumerate(words))
    return Hashes(table).of(ids)


def _common_pairs(texts: Texts, hashes: Hashes, is_labelled: np.ndarray) -> np.ndarray:
    """The keys of those that the labelled texts have twice or more."""
    table, done = KeyTable(1 << 23), 0
    for ids in texts.blocks():
        owners = done + (ids == END).cumsum()
        table.add(pair_keys(hashes.of(ids))[(ids != END) & is_labelled[owners.clip(0, len(is_labelled) - 1)]])
        done = owners[-1]
    found = table.at_least(2)
    return found[np.lexsort((found[:, KEY], -found[:, COUNT]))[:MOST_PAIRS], KEY]


def _with_labelling(
    record: Record, fitted: Fitted, data: Data, names: list[str], keys: np.ndarray, uses: np.ndarray
) -> Record:
    sizes, size = np.diff(data.targets.starts), len(record.words)
    truth, several = is_label(data, fitted.trial.texts), bool(sizes.max() > 1)
    said = fitted.trial.scores.argmax(axis=1).tolist()
    answers = ((names[one], [names[n] for n in np.flatnonzero(row)]) for one, row in zip(said, truth, strict=True))
    labelling = Labelling(
        labels=Words.of(names),
        counts=data.targets.texts_with(len(names)),
        texts=int(np.count_nonzero(sizes)),
        keys=keys,
        weights=fitted.values,
        uses=uses.astype(np.int32),
        pairs=np.ascontiguousarray(fitted.table[size:]),
        outputs=np.ascontiguousarray(fitted.outputs),
        biases=fitted.biases,
        calibration=calibration.fitted(fitted.trial.scores, truth, several=several),
        several=several,
        report=dict(scored(answers)) if said else None,
    )
    return replace(record, vectors=np.ascontiguousarray(fitted.table[:size]), labelling=labelling)
