"""This module has `w2v.recommend.train` and `load`, and the recommender that they give."""

import copy
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from w2v.analysis.item_knn import Neighbours
from w2v.analysis.next_item import Questions
from w2v.analysis.offers import Counting, Offering, all_offers, offers
from w2v.corpus.fingerprint import LONGEST, verdict
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.corpus.sequences import Log, read_log, rows_of
from w2v.errors import W2VError, inform, plural, warn
from w2v.formats.detect import read_vectors
from w2v.formats.writing import check_name, write_vectors
from w2v.io.paths import StrPath
from w2v.io.tables.writing import table_output
from w2v.model.model import Model
from w2v.query.lexicon import first_rows
from w2v.query.nearest import check_top
from w2v.recommend import training
from w2v.recommend.predicting import Mixture, Predictor
from w2v.recommend.training import TOKENIZER
from w2v.recommend.weights import RecommenderWeights
from w2v.results import NextItemScores
from w2v.support.options import Bits, grouped, takes
from w2v.support.progress import progress_bars
from w2v.training.options import JobVectors
from w2v.training.output import claim_model, save_or_rescue

REMEMBERED = ("field", "group_by", "order_by", "gap", "lists", "list_separator", "no_header")
Items = Iterable[Any] | None


@takes(JobVectors, Reading)
def train(
    source: Any,
    *,
    in_order: bool | None = None,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> "Recommender":
    """Learn which item comes next in a history, or which one completes a basket.

    Args:
        source: A log of events as files or a table, or lists of ids.
        in_order: Whether a sequence's order counts. By default, it does with `order_by`, and in lists of ids.
        output: Where to save the recommender.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
        options: How to read the log, such as `field`, `group_by` and `order_by`, and the size of the vectors.
    """
    fitting, reading = grouped("w2v.recommend.train", options, JobVectors, Reading)
    reader, began = Reader.of(source, reading), time.monotonic()
    in_order = bool(reading.order_by or reader.has_token_lists) if in_order is None else bool(in_order)
    columns = {name: value for name in REMEMBERED if (value := getattr(reading, name))}
    with progress_bars(progress), claim_model(output, training.RECOMMENDER, reader, [], force) as claimed:
        model = training.train(read_log(reader, TOKENIZER), fitting, columns, in_order=in_order)
        if claimed:
            save_or_rescue(claimed, model)
    inform(f"Trained in {time.monotonic() - began:.1f} s.")
    return Recommender(model)


def load(path: StrPath, *, mmap: bool | None = None) -> "Recommender":
    """Open a recommender.

    Args:
        path: The file to open.
        mmap: Whether to map the file. By default, one of over 500 MB is, but not on Windows.
    """
    model = read_vectors(path, mapped=mmap)
    if not (model.attachment and model.attachment.name == RecommenderWeights.NAME):
        raise W2VError(f"{path} has vectors, but is no recommender. Make one with `w2v.recommend.train`.")
    return Recommender(model, path)


class Recommender:
    """A recommender offers items for histories. `train` and `load` make one. Several threads may use it at once."""

    def __init__(self, model: Model, path: StrPath = "The recommender") -> None:
        assert model.attachment
        model.verify()
        self._model, self._items, self._rows = model, list(model.words), first_rows(model.words)
        self._weights = w = RecommenderWeights.read(model.attachment, model.matrix.shape, path)
        neighbours = Neighbours(w.near_starts, w.near_items, w.near_weights)
        self._counting = Counting(model.seen(), neighbours, w.in_order, w.repeats)
        predictor = Predictor(np.asarray(w.inputs), w.outputs, w.biases, self._counting)
        self._chances = partial(predictor.chances, [Mixture(*w.mixture)])

    def __reduce__(self) -> tuple[Any, ...]:
        return Recommender, (self._model,)

    def __repr__(self) -> str:
        return f"<w2v.recommend.Recommender: {len(self._items):,} items>"

    @property
    def items(self) -> list[str]:
        """These are the ids of the items, commonest first."""
        return list(self._items)

    @property
    def repeats(self) -> bool:
        """This is whether people took items again in the log. If so, a history's own items are offered by default."""
        return self._weights.repeats

    @property
    def report(self) -> NextItemScores | None:
        """These are the scores on the last items that training held out, or None for under ten sequences."""
        return cast(NextItemScores | None, copy.deepcopy(self._weights.report))

    def predict(
        self,
        histories: Iterable[Iterable[Any]],
        top: int = 10,
        *,
        repeats: bool | None = None,
        exclude: Items = None,
        among: Items = None,
    ) -> list[list[tuple[str, float]]]:
        """Return a list of (item, score) for each history, best first. A score is the item's chance of coming next.

        Args:
            histories: Lists of ids, each with its latest last. Unknown ids are skipped.
            top: How many items to offer.
            repeats: Whether to offer items that the history has. By default, if people took items again in the log.
            exclude: Never offer these items.
            among: Offer only these items.
        """
        log = read_log(Reader.of_lists(histories), TOKENIZER)
        return list(self._offers(log, self._offering(top, repeats, exclude, among)))

    @takes(Reading)
    def predict_file(
        self,
        source: Any,
        *,
        top: int = 10,
        repeats: bool | None = None,
        exclude: Items = None,
        among: Items = None,
        **options: Any,
    ) -> Iterator[dict[str, Any]]:
        """Yield a record with "user", "rank", "item" and "score" for each offer to each user of a log.

        Groups of several columns keep those columns' names, in place of "user". Rows of lists have their "row".

        Args:
            source: A log, as for `train`.
            top: How many items to offer.
            repeats: Whether to offer items that the history has. By default, if people took items again in the log.
            exclude: Never offer these items.
            among: Offer only these items.
            options: How to read the log. By default, its columns are those of training.
        """
        offering = self._offering(top, repeats, exclude, among)
        log = read_log(self._reader_of(source, options, "predict_file", gap=None), TOKENIZER)
        groups: dict[str, Any] = {"row": range(1, log.sequences.size + 1)}
        if log.groups:
            groups = log.groups if len(log.groups) > 1 else {"user": next(iter(log.groups.values()))}
        for found, *cells in zip(self._offers(log, offering), *groups.values(), strict=True):
            whose = dict(zip(groups, cells, strict=True))
            for rank, (item, score) in enumerate(found, 1):
                yield whose | {"rank": rank, "item": item, "score": float(f"{score:.4g}")}

    def write_offers(self, source: Any, output: StrPath, *, force: bool = False, **options: Any) -> int:
        """Write the records of `predict_file` as a table, and return how many there are.

        Args:
            source: A log, as for `train`.
            output: The table to write: .csv, .tsv, .jsonl, .parquet or .xlsx.
            force: Replace an existing file.
            options: Those of `predict_file`.
        """
        sources = Reader.of(source, Reading()).sources
        with table_output(output, inputs=[one.path for one in sources if not one.held], force=force) as write:
            return write(self.predict_file(sources, **options), ["rank", "item", "score"])

    @takes(Reading)
    def evaluate(self, source: Any, *, top: int = 10, **options: Any) -> NextItemScores:
        """Score how well the last item of each sequence of a later log is foretold from the items before it.

        A sequence that ends as it did in training is left out.

        Args:
            source: A log, as for `train`.
            top: How many items to offer.
            options: How to read the log. By default, its columns are those of training.
        """
        log, words = read_log(self._reader_of(source, options, "evaluate"), TOKENIZER), self._items
        sequences, numbers = log.sequences.collapsed(), rows_of(log.names, self._rows)
        rows = Questions.of(sequences).rows
        new = rows[~np.isin(training.hashes_of(log)[rows], self._weights.trained_on)]
        ends, steps = sequences.take(new).renumbered(numbers).tails(LONGEST), self._model.fingerprint
        if not len(new) or (
            steps is not None and verdict(steps, ends[numbers[sequences.tails(1)[new, 0]] >= 0], words) == "seen"
        ):
            raise W2VError(
                "The recommender was trained on sequences of this log, so it has seen the answers. "
                "Score a log with later events, or use the held-out score from its training."
            )
        if len(new) < len(rows):
            inform(f"Left out {plural(len(rows) - len(new), 'sequence')} with nothing new since training.")
        _, histories, answers = Questions.of(sequences, new)
        asked, offering = Questions(new, histories.renumbered(numbers), numbers[answers]), self._offering(top)
        (found,) = all_offers(self._chances, asked.histories, len(words), offering)
        return training.scored(found, self._counting, asked, words, offering.top)

    def save(self, path: StrPath, *, bits: Bits | None = None, force: bool = False) -> None:
        """Write the recommender to a file. It replaces only a recommender, unless `force`.

        Args:
            path: The file to write.
            bits: Keep 16, 8 or 4 bits of each number of the input vectors.
            force: Replace an existing file, even if it is of another kind.
        """
        check_name(path, "w2v", force=force)
        write_vectors(path, self._model, "w2v", bits=bits, force=force)

    def _reader_of(self, source: Any, options: dict[str, Any], function: str, **fixed: Any) -> Reader:
        """Open a log with the options of training, but for those that are given."""
        reader = Reader.of(source, Reading())
        remembered = {} if reader.has_token_lists else self._weights.columns
        given = {name: value for name, value in options.items() if value not in (None, False)}
        return replace(reader, reading=grouped(function, remembered | given | fixed, Reading)[0])

    def _offering(self, top: int, repeats: bool | None = None, exclude: Items = None, among: Items = None) -> Offering:
        def known(items: Iterable[Any]) -> np.ndarray:
            rows = rows_of([items] if isinstance(items, str) else items, self._rows)
            return rows[rows >= 0]

        is_barred = np.full(len(self._items), among is not None)
        is_barred[known(() if among is None else among)] = False
        is_barred[known(() if exclude is None else exclude)] = True
        if is_barred.all():
            raise W2VError("No item that the recommender knows is left to offer. Check the lists of items.")
        return Offering(check_top(top), self.repeats if repeats is None else bool(repeats), np.flatnonzero(is_barred))

    def _offers(self, log: Log, offering: Offering) -> Iterator[list[tuple[str, float]]]:
        numbers, names = rows_of(log.names, self._rows), self._items
        histories = log.sequences.renumbered(numbers).collapsed()
        if unknown := [name for name, number in zip(log.names, numbers.tolist(), strict=True) if number < 0]:
            empty = int((histories.lengths == 0).sum())
            fallback = f" Histories with no known item, which get the commonest: {empty:,}." if empty else ""
            warn(f"Skipped {plural(len(unknown), 'unknown item')}, such as {unknown[0][:60]!r}.{fallback}")
        for ((items, scores),) in offers(self._chances, histories, len(names), offering):
            for row, values in zip(items.tolist(), scores.tolist(), strict=True):
                yield [(names[item], score) for item, score in zip(row, values, strict=True) if item >= 0]
