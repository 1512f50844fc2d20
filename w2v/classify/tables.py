"""This module lays predictions out as the columns of a table, alone or beside the rows that they are for."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice, tee
from typing import Any, NamedTuple

from w2v.corpus.batches import Batch, texts_in
from w2v.io.tables.cells import folded
from w2v.io.tables.table import Record
from w2v.results import Prediction

MOST_WEIGHTS = 12  # of words, in one cell


class Columns(NamedTuple):
    """These are the columns of a prediction. With a `separator` and no `top`, one of them joins all its labels."""

    top: int | None
    separator: str | None
    explain: bool

    @property
    def header(self) -> list[str]:
        places = range(1, (self.top or 1) + 1)
        names = [f"{name}_{n}" if n > 1 else name for n in places for name in ("label", "probability")]
        return names + ["words", "weights"] * self.explain + ["labels"] * self._joins

    def cells(self, prediction: Prediction) -> list[Any]:
        answers, width = prediction["labels"], self.top or 1
        cells: list[Any] = [cell for one in answers[:width] for cell in (one["label"], round(one["probability"], 6))]
        cells += [None] * (2 * width - len(cells))
        if self.explain:
            weights = prediction["weights"]
            least = sorted((abs(one["weight"]) for one in weights), reverse=True)[:MOST_WEIGHTS][-1:]
            shown = (f"{one['word']} {one['weight']:+.2f}" for one in weights if abs(one["weight"]) >= least[0])
            cells += [", ".join(prediction["words"]), ", ".join(shown)]
        if self._joins:
            cells.append((self.separator or "").join(one["label"] for one in answers))
        return cells

    def joined(self, predictions: Iterable[Prediction], rows: Iterator[Record]) -> tuple[Iterator[Record], list[str]]:
        """Return each row with its prediction's cells, and the names of those, which are none of the first row's."""
        pairs = ((prediction, next(rows)) for prediction in predictions)
        head = list(islice(pairs, 1))
        taken, prefix = {folded(name) for _, row in head for name in row}, ""
        while taken.intersection(folded(prefix + name) for name in self.header):
            prefix += "predicted_"
        names, source_name = [prefix + name for name in self.header], "w2v_source" if "source" in taken else "source"

        def whole(prediction: Prediction, row: Record) -> Record:
            source = {source_name: prediction["source"]} if "source" in prediction else {}
            return source | row | dict(zip(names, self.cells(prediction), strict=True))

        return (whole(*pair) for pair in chain(head, pairs)), names

    @property
    def _joins(self) -> bool:
        return self.separator is not None and self.top is None


def with_records(batches: Iterator[Batch]) -> tuple[Iterator[Batch], Iterator[Record]]:
    """Return the batches, and the row that each of their texts came from. A text that is no row is its own column."""
    passed, kept = tee(batches)
    waiting: deque[Record] = deque()

    def noted() -> Iterator[Batch]:
        for batch in kept:
            waiting.extend(batch.records)
            yield batch

    return passed, (
        waiting.popleft() if text.origin.unit == "row" else {"text": text.string} for text in texts_in(noted())
    )
