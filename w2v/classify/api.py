"""This module has `w2v.classify.train`, `check` and `load`, and the classifier that they give."""

import copy
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from w2v.classify.calibration import given
from w2v.classify.examples import Examples, given_labels
from w2v.classify.fasttext import FastTextPredictor
from w2v.classify.labels import Spellings
from w2v.classify.predicting import LIKELY, Answers, Predictor
from w2v.classify.scores import Tally
from w2v.classify.weights import ClassifierWeights, most_useful
from w2v.corpus.batches import Batch, batches_of
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.read import Reader, Wanted, with_places
from w2v.corpus.sources import list_sources
from w2v.errors import W2VError, inform, warn
from w2v.formats.detect import read_classifier
from w2v.formats.fasttext import Supervised
from w2v.formats.writing import check_name, write_vectors
from w2v.io.paths import StrPath
from w2v.io.tables.values import caseless_key
from w2v.model.model import Model
from w2v.query.embed import batches_in
from w2v.query.nearest import check_top
from w2v.results import ClassifierScores, Label, Prediction, Suspect, WordWeight
from w2v.support.options import Bits, Limits, grouped, takes, whole
from w2v.support.progress import progress_bars
from w2v.training.options import WordVectors

Labels = str | int | Iterable[Any] | None


@dataclass(frozen=True)
class _Asking:
    """This is what the user wants to know of each text."""

    top: int | None
    threshold: float
    fallback: str | None
    explain: bool

    def __post_init__(self) -> None:
        check_top(1 if self.top is None else self.top)
        Limits(most=1).checked("threshold", self.threshold, float)
        if self.fallback is not None and not self.threshold:
            raise W2VError("`fallback=` is for texts that no label is likely enough for. Pass `threshold=` too.")


@takes(WordVectors, Tokenizing, Reading)
def train(
    source: Any = None,
    *,
    texts: Iterable[str] | None = None,
    label: Labels = None,
    label_separator: str | None = None,
    balanced: bool = False,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> "Classifier":
    """Learn to label texts. Word vectors are first trained on all the text, rows without a label included.

    Args:
        source: A table, lines that have fastText's `__label__x`, or a folder with a folder for each label.
        texts: Any iterable of strings, in place of `source`.
        label: The column of labels, or with `texts`, a list of them.
        label_separator: What separates several labels in one cell, such as ",".
        balanced: Treat every label as equally likely, however few rows it has.
        output: Where to save the classifier.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
        options: How to read the texts, such as `field`, and to learn their word vectors.
    """
    from w2v.classify import training
    from w2v.training.continuing import open_corpus_for
    from w2v.training.inner import start_of
    from w2v.training.output import claim_model, save_or_rescue

    vectors, tokenizing, reading = grouped("w2v.classify.train", options, WordVectors, Tokenizing, Reading)
    start, began = start_of(vectors), time.monotonic()
    reader, plan = open_corpus_for(start, source, reading, tokenizing, texts)
    examples = Examples(reader, reader.column_for("label", given_labels(label)), label_separator)
    claim = claim_model(output, training.CLASSIFIER, reader, [vectors.start_from], force)
    with progress_bars(progress), claim as claimed:
        prepared = training.prepare(reader, plan, examples, vectors, start, bool(balanced))
        model = training.train(prepared, start, examples.separator)
        if claimed:
            save_or_rescue(claimed, model)
    inform(f"Trained in {time.monotonic() - began:.1f} s.")
    return Classifier(model)


@takes(WordVectors, Tokenizing, Reading)
def check(
    source: Any = None,
    *,
    texts: Iterable[str] | None = None,
    label: Labels = None,
    label_separator: str | None = None,
    progress: bool = False,
    **options: Any,
) -> list[Suspect]:
    """Return the rows whose label a classifier of the other rows disputes, with the most likely mistake first.

    Args:
        source: Labelled texts, as for `train`.
        texts: Any iterable of strings, in place of `source`.
        label: The column of labels, or with `texts`, a list of them.
        label_separator: What separates several labels in one cell, such as ",".
        progress: Draw a progress bar.
        options: How to read the texts, such as `field`, and to learn their word vectors.
    """
    from w2v.classify.checking import suspects
    from w2v.classify.deep import is_label
    from w2v.classify.training import prepare
    from w2v.training.continuing import open_corpus_for
    from w2v.training.inner import start_of

    vectors, tokenizing, reading = grouped("w2v.classify.check", options, WordVectors, Tokenizing, Reading)
    start = start_of(vectors)
    reader, plan = open_corpus_for(start, source, reading, tokenizing, texts)
    examples = Examples(reader, reader.column_for("label", given_labels(label)), label_separator)
    places = examples.places = []
    with progress_bars(progress):
        prepared = prepare(reader, plan, examples, vectors, start, balanced=False)
        found = suspects(prepared.problem)
    names, listed = prepared.names, []
    for text, suggested, probability in found:
        own = np.flatnonzero(is_label(prepared.problem.data, np.array([text]))[0])
        (source, row), joined = places[text], (examples.separator or "|").join(names[number] for number in own)
        listed.append(
            Suspect(
                source=source,
                row=row,
                label=joined,
                suggested=names[suggested],
                probability=probability,
                text=prepared.heads[text],
            )
        )
    return listed


def load(path: StrPath, *, mmap: bool | None = None) -> "Classifier":
    """Open a classifier of w2v's, or of fastText's (`.bin` or `.ftz`).

    Args:
        path: The file to open.
        mmap: Whether to map the file. By default, one of over 500 MB is, but not on Windows.
    """
    model = read_classifier(path, mapped=mmap)
    if isinstance(model, Model) and not (model.attachment and model.attachment.name == ClassifierWeights.NAME):
        raise W2VError(f"{path} has word vectors, but no labels. Make a classifier with `w2v.classify.train`.")
    return Classifier(model, path)


class Classifier:
    """A classifier labels texts, which are strings or lists of tokens. `train` and `load` make one.

    Several threads may use it at once.
    """

    def __init__(self, model: Model | Supervised, path: StrPath = "The classifier") -> None:
        self._model = model
        self._predictor: Predictor | FastTextPredictor
        if isinstance(model, Model):
            assert model.attachment
            self._weights = ClassifierWeights.read(model.attachment, model.matrix.shape, path)
            self._predictor = Predictor(model, self._weights)
        else:
            self._predictor = FastTextPredictor(model)

    def __reduce__(self) -> tuple[Any, ...]:
        return Classifier, (self._model,)

    def __repr__(self) -> str:
        return f"<w2v.classify.Classifier: {len(self.labels):,} labels>"

    @property
    def labels(self) -> list[str]:
        """These are the labels, in the order of the columns of `probabilities`. fastText's lack `__label__`."""
        return list(self._predictor.labels)

    @property
    def separator(self) -> str | None:
        """This joins a text's several labels in a table. It is None if the classifier gives one label for each."""
        return None if self._predictor.thresholds is None else self._predictor.separator or "|"

    @property
    def report(self) -> ClassifierScores | None:
        """These are the scores on the texts that training held out, or None for fastText's or under ten texts."""
        part = self._weights if isinstance(self._model, Model) else None
        if not (part and part.report):
            return None
        unrecorded = dict.fromkeys(ClassifierScores.__annotations__)
        return cast(ClassifierScores, unrecorded | copy.deepcopy(part.report))

    def predict(self, texts: Iterable[str], *, threshold: float = 0.0, fallback: str | None = None) -> list[Any]:
        """Return the likeliest label of each text.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
            threshold: Give a label only if its probability reaches this.
            fallback: What a text gets if no label reaches the threshold. By default, None.
        """
        found = self.predictions(texts, top=1, threshold=threshold, fallback=fallback)
        return [one["labels"][0]["label"] if one["labels"] else None for one in found]

    def predict_labels(
        self, texts: Iterable[str], *, threshold: float = 0.0, fallback: str | None = None
    ) -> list[list[str]]:
        """Return all the labels of each text, likeliest first: its first, and each that passes its fitted threshold.

        A classifier that was trained with one label on each row gives one.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
            threshold: Give a label only if its probability reaches this.
            fallback: What a text gets if no label reaches the threshold. By default, None.
        """
        asking = _Asking(None, threshold, fallback, False)
        found = self._predictions(batches_in(texts), asking, all_labels=self._predictor.several)
        return [[answer["label"] for answer in one["labels"]] for one in found]

    def probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """Return a row for each text, and a column for each of `labels`. With several labels, a row need not sum to 1.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
        """
        nothing = np.zeros((0, len(self.labels)), np.float32)
        return np.concatenate([nothing, *(batch.probabilities for batch in self._answers(batches_in(texts)))])

    def predictions(
        self,
        texts: Iterable[str],
        *,
        top: int | None = None,
        threshold: float = 0.0,
        fallback: str | None = None,
        explain: bool = False,
    ) -> Iterator[Prediction]:
        """Yield the labels of each text with their probabilities, as the texts are read.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
            top: The most labels for each text. By default, those that the classifier gives.
            threshold: Give a label only if its probability reaches this.
            fallback: What a text gets if no label reaches the threshold. By default, None.
            explain: Add the words that decided for the first label, and each word's weight for it or against it.
        """
        return self._predictions(batches_in(texts), _Asking(top, threshold, fallback, explain))

    @takes(Reading)
    def predict_file(
        self,
        path: StrPath,
        *,
        top: int | None = None,
        threshold: float = 0.0,
        fallback: str | None = None,
        explain: bool = False,
        **options: Any,
    ) -> Iterator[Prediction]:
        """Yield the `predictions` for each line of a file, row of a table, or file of a folder.

        Args:
            path: The file or folder. "-" is standard input.
            top: The most labels for each text. By default, those that the classifier gives.
            threshold: Give a label only if its probability reaches this.
            fallback: What a text gets if no label reaches the threshold. By default, None.
            explain: Add the words that decided for the first label, and each word's weight for it or against it.
            options: How to read the texts, such as `field`.
        """
        reader, wanted = self._reader_of(path, grouped("predict_file", options, Reading)[0])
        return self._with_sources(reader.read(wanted), _Asking(top, threshold, fallback, explain))

    @takes(Reading)
    def label_file(
        self,
        path: StrPath,
        output: StrPath,
        *,
        top: int | None = None,
        threshold: float = 0.0,
        fallback: str | None = None,
        explain: bool = False,
        force: bool = False,
        **options: Any,
    ) -> int:
        """Write a file's own rows and columns, with the `predictions` added. Return the number of rows.

        Args:
            path: The file or folder. "-" is standard input.
            output: The table to write: .csv, .tsv, .jsonl, .parquet or .xlsx.
            top: The most labels for each text. By default, those that the classifier gives.
            threshold: Give a label only if its probability reaches this.
            fallback: What a text gets if no label reaches the threshold. By default, None.
            explain: Add the words that decided for the first label, and each word's weight for it or against it.
            force: Replace an existing file.
            options: How to read the texts, such as `field`.
        """
        from w2v.classify.tables import Columns, with_records
        from w2v.io.tables.writing import table_output

        reader, wanted = self._reader_of(path, grouped("label_file", options, Reading)[0])
        with table_output(output, inputs=[source.path for source in reader.sources], force=force) as write:
            batches, records = with_records(reader.read(wanted._replace(records=True)))
            found = self._with_sources(batches, _Asking(top, threshold, fallback, explain))
            return write(*Columns(top and min(top, len(self.labels)), self.separator, explain).joined(found, records))

    @takes(Reading)
    def evaluate(
        self,
        source: Any = None,
        *,
        texts: Iterable[str] | None = None,
        label: Labels = None,
        label_separator: str | None = None,
        **options: Any,
    ) -> ClassifierScores:
        """Score the answers on labelled texts, which are read as `train` reads them.

        Texts that the classifier was trained on are left out. If there are no others, that is an error.

        Args:
            source: Labelled texts, as for `train`.
            texts: Any iterable of strings, in place of `source`.
            label: The column of labels, or with `texts`, a list of them.
            label_separator: What separates several labels in one cell, such as ",".
            options: How to read the texts, such as `field`.
        """
        (reading,) = grouped("evaluate", options, Reading)
        predictor = self._predictor
        reader = Reader.of(source, reading, texts).for_tokenizer(predictor.tokenizer)
        examples = Examples(reader, reader.column_for("label", given_labels(label)), label_separator, predictor.marks)
        spellings, own, waiting = Spellings(), Spellings(), deque[list[str]]()
        for name, count in zip(predictor.labels, predictor.counts.tolist(), strict=True):
            own.add([name], count)
        unlabelled = 0

        def labelled() -> Iterator[Any]:
            nonlocal unlabelled
            for text, labels in examples:
                unlabelled += not labels
                if labels:
                    waiting.append(spellings.add(labels))
                    yield text

        tally, copies = self._tally(labelled(), waiting)
        if copies and not tally.rows:
            raise W2VError(
                "The classifier was trained on all of these texts, so a score would say nothing about new ones. "
                "Give texts that it has not seen, or use the held-out score from its training."
            )
        if not tally.rows:
            raise examples.none_found()
        known = own.commonest()
        names = spellings.commonest() | known
        spellings.announce(names)
        if unlabelled:
            inform(f"Rows without a label are not scored: {unlabelled:,}.")
        if new := [name for key, name in names.items() if key not in known]:
            fix = "" if label_separator else " If a cell has several, pass `label_separator=`."
            warn(f"The classifier does not know {len(new):,} of these labels, such as {new[0][:60]!r}.{fix}")
        return tally.scores(names, None if predictor.trained_on is None else copies)

    def save(self, path: StrPath, *, bits: Bits | None = None, limit: int | None = None, force: bool = False) -> None:
        """Write the classifier to a file. It replaces only a classifier, unless `force`.

        Args:
            path: The file to write.
            bits: Keep 16, 8 or 4 bits of each number of the vectors.
            limit: Keep only so many features in each of its two parts, the most useful ones.
            force: Replace an existing file, even if it is of another kind.
        """
        if not isinstance(self._model, Model):
            raise W2VError("This classifier is fastText's, and w2v does not write those. Keep its own file.")
        self._model.verify()
        check_name(path, "w2v", force=force)
        kept = self._model if limit is None else most_useful(self._model, self._weights, whole("limit", limit, least=1))
        write_vectors(path, kept, "w2v", bits=bits, force=force)

    def _reader_of(self, path: StrPath, reading: Reading) -> tuple[Reader, Wanted]:
        reader = Reader(list_sources([path]), reading).for_tokenizer(self._predictor.tokenizer)
        return reader, Wanted(
            whole=True, line_up=True, labels=not isinstance(self._model, Model)
        )  # fastText's own rule

    def _with_sources(self, batches: Iterator[Batch], asking: _Asking) -> Iterator[Prediction]:
        for prediction in self._predictions(with_places(batches, places := deque[str]()), asking):
            if places:
                prediction["source"] = places.popleft()
            yield prediction

    def _given(self, probabilities: np.ndarray) -> np.ndarray:
        """Return which labels each text is given, where it may have several."""
        thresholds = self._predictor.thresholds
        return probabilities >= LIKELY if thresholds is None else given(probabilities, thresholds)

    def _predictions(self, texts: Iterator[Batch], asking: _Asking, all_labels: bool = False) -> Iterator[Prediction]:
        """Yield each text's answer. Under a threshold, a text with no known word gets no label, since it is a guess."""
        names = self.labels
        all_labels |= asking.top is None and self.separator is not None
        for batch in self._answers(texts, asking.explain):
            found = batch.probabilities
            is_given = self._given(found) if all_labels else None
            best = self._predictor.ranked(
                found if is_given is None else found + is_given, asking.top or _most(is_given)
            )
            sizes = [best.shape[1]] * len(found) if is_given is None else is_given.sum(axis=1).clip(1).tolist()
            rows = zip(best.tolist(), np.take_along_axis(found, best, 1).tolist(), batch.is_known.tolist(), strict=True)
            for at, (columns, chances, known) in enumerate(rows):
                answers = zip(columns[: sizes[at]], chances, strict=False) if known or not asking.threshold else ()
                labels = [Label(label=names[n], probability=p) for n, p in answers if p >= asking.threshold]
                if not labels and asking.fallback is not None:
                    labels = [Label(label=asking.fallback, probability=chances[0])]
                prediction = Prediction(labels=labels, known=known)
                if asking.explain:
                    words, weights = batch.explanations[at]
                    by_weight = sorted(weights.items(), key=lambda pair: -pair[1])
                    prediction["words"] = words
                    prediction["weights"] = [WordWeight(word=word, weight=weight) for word, weight in by_weight]
                yield prediction

    def _tally(self, texts: Iterator[Any], labels: deque[list[str]]) -> tuple[Tally, int]:
        """Score the new texts, and count the others. Reading a text puts the keys of its labels in `labels`."""
        predictor, copies = self._predictor, 0
        tally = Tally(list(map(caseless_key, predictor.labels)), several=predictor.several)
        for batch in predictor.batches(batches_of(texts), identify=True):
            firsts = predictor.ranked(batch.probabilities, 1)[:, 0]
            is_given = self._given(batch.probabilities)
            is_copy = np.zeros(len(firsts), bool)
            if predictor.trained_on is not None and batch.fingerprints is not None:
                is_copy = np.isin(batch.fingerprints, predictor.trained_on)
            copies += int(is_copy.sum())
            for at, first in enumerate(firsts.tolist()):
                keys = labels.popleft()
                if not is_copy[at]:
                    tally.add(keys, first, float(batch.probabilities[at, first]), is_given[at], batch.is_known[at])
        return tally, copies

    def _answers(self, texts: Iterator[Batch], explain: bool = False) -> Iterator[Answers]:
        total = unknown = 0
        for batch in self._predictor.batches(texts, explain=explain):
            total, unknown = total + len(batch.is_known), unknown + int((~batch.is_known).sum())
            yield batch
        if unknown:
            warn(f"{unknown:,} of {total:,} texts have no word that the classifier knows. {self._predictor.GUESS}")


def _most(is_given: np.ndarray | None) -> int:
    """Return the most labels that any text is given."""
    return 1 if is_given is None else int(is_given.sum(axis=1).max(initial=1))
