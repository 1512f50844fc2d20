"""`w2v.classify.train` and `w2v.classify.load`, and the classifier that they give."""

import copy
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from w2v.classify.examples import Examples, given_labels
from w2v.classify.fasttext import FastTextPredictor
from w2v.classify.labels import Spellings
from w2v.classify.predicting import Answers, Predictor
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
from w2v.results import ClassifierScores, Label, Prediction
from w2v.support.options import Bits, Limits, grouped, whole
from w2v.support.progress import progress_bars


def train(
    source: Any = None,
    *,
    texts: Iterable[str] | None = None,
    field: str | int | Sequence[str | int] | None = None,
    label: str | int | Iterable[Any] | None = None,
    label_separator: str | None = None,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> "Classifier":
    """Learn to label texts. Word vectors are first trained on all the text, rows without a label included.

    `source` is a table with the columns `field` and `label`, lines that have fastText's `__label__x`, or a folder with
    a folder for each label. With `texts`, `label` is a list. `label_separator` parts several labels in one cell. With
    `output`, the classifier is saved there. `options` are `start_from`, `dim`, `seed`, `threads`, and those of
    `w2v.train` for reading and tokenizing.

    Args:
        source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
        texts: Any iterable of strings, such as a column of a data frame.
        field: The column of texts in a table, or a list of them.
        label: The column of labels, or with texts, a list of them.
        label_separator: What parts several labels in one cell, such as ','.
        output: Where to save it.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
        options: start_from, dim, seed, threads, and the options of w2v.train for reading and tokenizing.
    """
    from w2v.classify import training
    from w2v.training.continuing import open_corpus_for
    from w2v.training.inner import start_of
    from w2v.training.options import WordVectors

    reading, tokenizing, vectors = grouped("train", options | {"field": field}, Reading, Tokenizing, WordVectors)
    start = start_of(vectors)
    reader, plan = open_corpus_for(start, source, reading, tokenizing, texts)
    examples = Examples(reader, reader.column_for("label", given_labels(label)), label_separator)
    with progress_bars(progress):
        return Classifier(training.train(reader, plan, examples, vectors, start, output=output, force=force))


def load(path: StrPath, *, mmap: bool | None = None) -> "Classifier":
    """Open a classifier of w2v's, or of fastText's (`.bin` or `.ftz`). `mmap` is as for `w2v.load`.

    Args:
        path: The file.
        mmap: Whether to map the file. By default, one of over 500 MB is, but not on Windows.
    """
    model = read_classifier(path, mapped=mmap)
    if isinstance(model, Model) and not (model.attachment and model.attachment.name == ClassifierWeights.NAME):
        raise W2VError(f"{path} has word vectors, but no labels. Make a classifier with `w2v.classify.train`.")
    return Classifier(model, path)


class Classifier:
    """It is made by `train` and `load`. A text is a string, or a list of tokens."""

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
        """In the order of the columns of `probabilities`. fastText's lose their `__label__`."""
        return list(self._predictor.labels)

    @property
    def report(self) -> ClassifierScores | None:
        """The scores on the texts that training held out. None for fastText's, or if there were under ten texts."""
        part = self._weights if isinstance(self._model, Model) else None
        if not (part and part.report):
            return None
        unrecorded = dict.fromkeys(ClassifierScores.__annotations__)
        return cast(ClassifierScores, unrecorded | copy.deepcopy(part.report))

    def predict(self, texts: Iterable[str]) -> list[str]:
        """The likeliest label of each text.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
        """
        names, ranked = self.labels, self._predictor.ranked
        return [
            names[at]
            for batch in self._answers(batches_in(texts))
            for at in ranked(batch.probabilities, 1)[:, 0].tolist()
        ]

    def probabilities(self, texts: Iterable[str]) -> np.ndarray:
        """A row for each text, and a column for each of `labels`. With several labels, a row need not add up to 1.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
        """
        nothing = np.zeros((0, len(self.labels)), np.float32)
        return np.concatenate([nothing, *(batch.probabilities for batch in self._answers(batches_in(texts)))])

    def predictions(
        self, texts: Iterable[str], *, top: int = 1, threshold: float = 0.0, explain: bool = False
    ) -> Iterator[Prediction]:
        """For each text as it is read, up to `top` labels whose probability reaches `threshold`.

        With `explain`, each has the words that decided for its first label.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
            top: The most labels for each text.
            threshold: Leave out labels that are less likely.
            explain: Show the words that decided.
        """
        return self._predictions(batches_in(texts), top, threshold, explain)

    def _predictions(self, texts: Iterator[Batch], top: int, threshold: float, explain: bool) -> Iterator[Prediction]:
        names, top = self.labels, check_top(top)
        threshold = Limits(most=1).checked("threshold", threshold, float)
        for batch in self._answers(texts, explain):
            found = batch.probabilities
            best = self._predictor.ranked(found, top)
            rows = zip(best.tolist(), np.take_along_axis(found, best, 1).tolist(), batch.is_known.tolist(), strict=True)
            for at, (columns, chances, known) in enumerate(rows):
                labels = [
                    Label(label=names[n], probability=p)
                    for n, p in zip(columns, chances, strict=True)
                    if p >= threshold
                ]
                prediction = Prediction(labels=labels, known=known)
                if explain:
                    prediction["words"] = batch.words[at]
                yield prediction

    def predict_file(
        self, path: StrPath, *, top: int = 1, threshold: float = 0.0, explain: bool = False, **reading: Any
    ) -> Iterator[Prediction]:
        """`predictions` for each line of a file, row of a table, or file of a folder. "-" is standard input.

        `reading` is as for `Vectors.embed_file`.

        Args:
            path: The file.
            top: The most labels for each text.
            threshold: Leave out labels that are less likely.
            explain: Show the words that decided.
            reading: Options of train for reading files, such as field, markup and encoding.
        """
        (options,) = grouped("predict_file", reading, Reading)
        reader = Reader(list_sources([path]), options).for_tokenizer(self._predictor.tokenizer)
        wanted = Wanted(whole=True, line_up=True, labels=not isinstance(self._model, Model))  # fastText has its rule
        texts = with_places(reader.read(wanted), places := deque[str]())
        for prediction in self._predictions(texts, top, threshold, explain):
            if places:
                prediction["source"] = places.popleft()
            yield prediction

    def evaluate(
        self,
        source: Any = None,
        *,
        texts: Iterable[str] | None = None,
        field: str | int | Sequence[str | int] | None = None,
        label: str | int | Iterable[Any] | None = None,
        label_separator: str | None = None,
        **reading: Any,
    ) -> ClassifierScores:
        """Score the answers on labelled texts, which are read as `train` reads them.

        Texts that the classifier was trained on are left out. If there are no others, that is an error.

        Args:
            source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
            texts: Any iterable of strings, such as a column of a data frame.
            field: The column of texts in a table, or a list of them.
            label: The column of labels, or with texts, a list of them.
            label_separator: What parts several labels in one cell, such as ','.
            reading: Options of train for reading files, such as field, markup and encoding.
        """
        (options,) = grouped("evaluate", reading | {"field": field}, Reading)
        predictor = self._predictor
        reader = Reader.of(source, options, texts).for_tokenizer(predictor.tokenizer)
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

        It may keep only so many `bits` of each number, and `limit` words and pairs.

        Args:
            path: The file.
            bits: Keep 16, 8 or 4 bits of each number, in a slim w2v model.
            limit: Keep only so many words and pairs, the most useful ones.
            force: Replace an existing file, even if it is of another kind.
        """
        if not isinstance(self._model, Model):
            raise W2VError("This classifier is fastText's, and w2v does not write those. Keep its own file.")
        self._model.verify()
        check_name(path, "w2v", force=force)
        kept = self._model if limit is None else most_useful(self._model, self._weights, whole("limit", limit, least=1))
        write_vectors(path, kept, "w2v", bits=bits, force=force)

    def _tally(self, texts: Iterator[Any], labels: deque[list[str]]) -> tuple[Tally, int]:
        """Score the new texts, and count the others. Reading a text puts the keys of its labels in `labels`."""
        predictor, copies = self._predictor, 0
        tally = Tally(list(map(caseless_key, predictor.labels)), several=predictor.several)
        for batch in predictor.batches(batches_of(texts), identify=True):
            firsts = predictor.ranked(batch.probabilities, 1)[:, 0]
            is_copy = np.zeros(len(firsts), bool)
            if predictor.trained_on is not None and batch.fingerprints is not None:
                is_copy = np.isin(batch.fingerprints, predictor.trained_on)
            copies += int(is_copy.sum())
            for at, first in enumerate(firsts.tolist()):
                keys = labels.popleft()
                if not is_copy[at]:
                    tally.add(keys, first, batch.probabilities[at], batch.is_known[at])
        return tally, copies

    def _answers(self, texts: Iterator[Batch], explain: bool = False) -> Iterator[Answers]:
        total = unknown = 0
        for batch in self._predictor.batches(texts, explain=explain):
            total, unknown = total + len(batch.is_known), unknown + int((~batch.is_known).sum())
            yield batch
        if unknown:
            warn(f"{unknown:,} of {total:,} texts have no word that the classifier knows. {self._predictor.GUESS}")
