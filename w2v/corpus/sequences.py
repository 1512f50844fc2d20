"""This module holds a log's sequences of items in memory, at four bytes for each event."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.bags import runs_of
from w2v.corpus.batches import Batch
from w2v.corpus.count import Numbering
from w2v.corpus.id_file import END
from w2v.corpus.ingest import ids_of
from w2v.corpus.read import Reader, Wanted
from w2v.corpus.vocabulary import check_words
from w2v.errors import W2VError
from w2v.io.tables.cells import cell
from w2v.io.tables.values import id_key
from w2v.text.tokenizer import Tokenizer


class Sequences(NamedTuple):
    """Sequence s has the items from starts[s] up to starts[s + 1]."""

    starts: Any  # int64
    items: Any  # int32

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def owners(self) -> np.ndarray:
        """Return the sequence of each event."""
        return np.arange(self.size).repeat(self.lengths)

    def places(self) -> np.ndarray:
        """Return how many items come before each event in its sequence."""
        return (np.arange(len(self.items)) - self.starts[:-1].repeat(self.lengths)).astype(np.int32)

    def take(self, rows: np.ndarray) -> "Sequences":
        return Sequences(*runs_of(*self, rows))

    def where(self, is_kept: np.ndarray) -> "Sequences":
        """Keep some of the events. Every sequence stays, even if it is left empty."""
        return Sequences(np.append(0, is_kept.cumsum())[self.starts], self.items[is_kept])

    def renumbered(self, mapping: np.ndarray) -> "Sequences":
        """Replace each item by `mapping[item]`, and remove those that map to a negative number."""
        items = mapping.astype(np.int32)[self.items]
        return Sequences(self.starts, items).where(items >= 0)

    def collapsed(self) -> "Sequences":
        """Count consecutive repeats of an item once."""
        return self.where((np.diff(self.items, prepend=END) != 0) | (self.places() == 0))

    def without_last(self, rows: np.ndarray) -> "Sequences":
        """Remove the last item of these sequences, none of which may be empty."""
        is_kept = np.ones(len(self.items), bool)
        is_kept[self.starts[rows + 1] - 1] = False
        return self.where(is_kept)

    def shuffled(self, random: np.random.Generator) -> "Sequences":
        """Put the items of each sequence in a random order."""
        return Sequences(self.starts, self.items[np.argsort(self.owners() + random.random(len(self.items)))])

    def tails(self, count: int) -> np.ndarray:
        """Return the last items of each sequence as a row, padded in front with END."""
        at = self.starts[1:, None] + np.arange(-count, 0)
        return np.where(at >= self.starts[:-1, None], np.append(self.items, END)[at.clip(0)], END)

    def share_of_repeats(self) -> float:
        """Return the share of the events after a sequence's first whose item the sequence has had before."""
        pairs = np.sort(self.owners() << 32 | self.items)
        return int((np.diff(pairs) == 0).sum()) / max(len(pairs) - int((self.lengths > 0).sum()), 1)


class Log(NamedTuple):
    """A log has sequences, the names of their items, and any cells that name each sequence, by column."""

    sequences: Sequences
    names: list[str]
    groups: dict[str, list[str]]


def rows_of(names: Iterable[Any], rows: Mapping[str, int]) -> np.ndarray:
    """Return the row that each item has in a model, as it is written or in its usual spelling, or else -1."""
    return np.array([rows[name] if name in rows else rows.get(id_key(name), -1) for name in names], np.int32)


def read_log(reader: Reader, tokenizer: Tokenizer) -> Log:
    """Read a sequence for each group of events, or for each row, line or list."""
    if reader.reading.hold_out:
        raise W2VError("`hold_out=True` is for `w2v.train`. Here, the last items are needed: leave it out.")
    reader, groups = reader.for_tokenizer(tokenizer), dict[str, list[str]]()
    if reader.has_token_lists:
        reader.sources = [replace(reader.sources[0], held=map(_as_ids, reader.sources[0].held))]

    def noted(batches: Iterator[Batch]) -> Iterator[Batch]:
        for batch in batches:
            for name, cells in batch.columns.items():
                groups.setdefault(name, []).extend(cells)
            yield batch

    with closing(Numbering(tokenizer)) as numbering:
        batches = noted(reader.read(Wanted(whole=True, line_up=not reader.reading.group_by, groups=True)))
        ids = np.concatenate([np.zeros(0, np.int32), *ids_of(batches, numbering)])
    ends = np.flatnonzero(ids == END)
    sequences = Sequences(np.append(0, ends - np.arange(len(ends))), ids[ids != END])
    check_words(numbering, len(sequences.items), reader.reading)
    return Log(sequences, numbering.words.tokens(np.arange(numbering.words.size)), groups)


def _as_ids(sequence: Any) -> list[str]:
    """Spell the ids of a list, which may be floats, as those of pandas are. Missing ones are left out."""
    if isinstance(sequence, str) or not isinstance(sequence, Iterable):
        raise W2VError(f"Each sequence must be a list of items, as in [[1, 2], [3]], not {sequence!r:.60}.")
    return [name for item in sequence if (name := item if type(item) is str else cell(item))]
