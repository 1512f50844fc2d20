"""Read documents once, keeping their ids and texts, and add them to an index."""

from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from w2v.corpus.bags import COUNT, ROW, Bags, bags_of, spooled_bags
from w2v.corpus.batches import Batch, Text, batches_of, texts_in
from w2v.corpus.id_file import DROP, END, IdFile
from w2v.corpus.ingest import Ingested
from w2v.corpus.read import Reader, Wanted
from w2v.corpus.token_table import TokenTable
from w2v.docs.documents import Documents
from w2v.errors import W2VError, plural, warn
from w2v.io.decoding import BLOCK_BYTES
from w2v.io.paths import display_name
from w2v.io.tables.values import id_key
from w2v.jit.code import Array, Code, Value
from w2v.jit.tracing import traced
from w2v.model.matrices import Quantized
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.query.means import weighted_means

_RUN = 1 << 13  # documents


class Collection:
    """Documents that join those of an `earlier` index, if there is one. Their texts go to disk."""

    def __init__(
        self, reader: Reader, column: str | None, earlier: Documents | None = None, *, as_files: bool = False
    ) -> None:
        self._reader, self._column, self._earlier = reader, column, earlier
        self._wanted = Wanted(whole=True, columns=[column] if column else (), as_files=as_files)
        self._ids, self._texts, self._ends = TokenTable(), IdFile(np.uint8), array("q", [0])
        self._taken = TokenTable()  # the keys that no further id may have. `_ids` keeps the user's own spelling
        self._numbered = self._last_number = earlier.numbered if earlier else 0
        self._alone = display_name(reader.sources[0].path) if len(reader.sources) == 1 and not as_files else "the input"
        if earlier:
            self._ids.ids_of(earlier.ids)
            self._taken.ids_of(earlier.ids)
            self._taken.ids_of(map(id_key, earlier.ids))
            self._ends = array("q", earlier.texts.offsets.tobytes())
            for start in range(0, len(earlier.texts.data), BLOCK_BYTES):
                self._texts.append(earlier.texts.data[start : start + BLOCK_BYTES])
        self._taken_earlier = self._taken.size

    def read(self) -> Iterator[Batch]:
        """Keep the documents, and pass them on to whoever numbers their words."""
        return batches_of(self._contents())

    def _contents(self) -> Iterator[str | list[str]]:
        run: list[Text] = []
        empty, first_empty, size, has_ids = 0, "", 0, False
        for text in texts_in(self._reader.read(self._wanted)):
            if self._column and not text.columns and len(self._reader.sources) == 1 and text.origin.is_alone:
                break
            has_ids |= bool(text.columns)
            if string := text.string.strip():
                run.append(text)
                size += len(string)
                yield text.content
            elif text.origin.unit != "line" and (
                text.columns or not self._reader.sources[0].held or self._reader.reading.field
            ):
                empty, first_empty = empty + 1, first_empty or text.columns.get(self._column or "") or text.place
            if len(run) == _RUN or size > BLOCK_BYTES:
                self._keep(run)
                run, size = [], 0
        if self._column and not has_ids:
            raise W2VError("`id=` names a column, and no source is a table with rows. Leave it out.")
        self._keep(run)
        if empty:
            warn(f"Left out {plural(empty, 'empty document')}. The first is {first_empty[:200]!r}.")

    def documents(self, texts: Ingested, model: Model, rows: np.ndarray) -> Documents:
        """`rows` has the record's row for each provisional id."""
        assert model.weights is not None
        vectors, earlier = IdFile(np.float32), self._earlier
        for start in range(0, len(earlier.vectors) if earlier else 0, _RUN):
            vectors.append(earlier.vectors[start : start + _RUN].ravel())  # type: ignore[union-attr]
        for ids in texts.blocks():
            bags = bags_of(rows[ids], len(model.words))
            for start in range(0, bags.size, _RUN):
                vectors.append(weighted_means(bags.part(start, start + _RUN), model.weights, model.matrix).ravel())
        matrix: Any = vectors.mapped().reshape(-1, model.dim)
        if earlier and isinstance(earlier.vectors, Quantized):
            matrix = Quantized.of(matrix, earlier.vectors.bits)
        terms, starts, postings = _postings(texts, earlier)
        return Documents(
            ids=self._ids.packed(np.arange(self._ids.size)),
            texts=Words(self._texts, np.array(self._ends, np.int64)),  # type: ignore[arg-type]
            vectors=matrix,
            lengths=np.append(earlier.lengths if earlier else [], lengths_of(texts)).astype(np.int32),
            terms=terms,
            starts=starts,
            postings=postings,
            numbered=self._last_number,
        )

    def _keep(self, run: list[Text]) -> None:
        if not run:
            return
        names, known = list(map(self._id_of, run)), self._taken.size
        # Paths are compared as they are, since two files may differ by no more than a space in their names.
        numbers = self._taken.ids_of(map(id_key, names) if self._column else names)
        if len(repeats := np.flatnonzero(numbers != known + np.arange(len(run)))):
            at = repeats[0]
            is_old = numbers[at] < self._taken_earlier
            where = "is in the index already" if is_old else "is that of an earlier document too"
            fix = " Choose a column whose values differ with `id=`, or leave that out." if self._column else ""
            raise W2VError(f"{run[at].place}: the id {names[at][:200]!r} {where}.{fix}")
        self._ids.ids_of(names)
        encoded = [text.string.strip("\n").encode(errors="replace") for text in run]
        self._ends.extend((self._texts.size + np.cumsum(list(map(len, encoded)), dtype=np.int64)).tolist())
        self._texts.append(np.frombuffer(b"".join(encoded), np.uint8))

    def _id_of(self, text: Text) -> str:
        if self._column and text.columns:
            if not (given := text.columns[self._column].strip()):
                raise W2VError(f"{text.place} has nothing in {self._column!r}. Give each document an id.")
            return given
        if text.origin.unit != "file" and text.origin.name in (self._alone, "The table", "texts"):
            self._last_number = self._numbered + text.number
            return str(self._last_number)
        return text.origin.id_of(text.number).encode(errors="backslashreplace").decode()


def lengths_of(texts: Ingested) -> np.ndarray:
    """In words."""
    return np.concatenate([np.diff(np.flatnonzero(ids == END), prepend=-1) - 1 for ids in texts.blocks()])


def _postings(texts: Ingested, earlier: Documents | None) -> tuple[Words, np.ndarray, np.ndarray]:
    """The terms, where each one's postings start, and those. New terms come after the earlier ones, commonest first."""
    counter, terms = texts.counter, TokenTable()
    if earlier:
        terms.ids_of(earlier.terms)
    used = np.argsort(-counter.counts, kind="stable")[: np.count_nonzero(counter.counts)]
    term_of = np.append(np.full(counter.words.size, DROP, np.int32), np.int32(END))
    term_of[used] = terms.ids_of(counter.words.packed(used))
    bags = spooled_bags((term_of[ids] for ids in texts.blocks()), terms.size)

    old = Bags(earlier.starts, earlier.postings) if earlier else Bags(np.zeros(1, np.int64), np.zeros((0, 2), np.int32))
    sizes = bags.texts_with(terms.size)
    sizes[: old.size] += np.diff(old.starts)
    starts, spool = np.append(0, sizes.cumsum()), IdFile()
    for start in range(0, 2 * starts[-1], BLOCK_BYTES):  # a full disk is found now, and not by a write to the map
        spool.append(np.zeros(min(BLOCK_BYTES, 2 * starts[-1] - start), np.int32))
    postings = spool.mapped().reshape(-1, 2)
    _post(old, bags, len(earlier.ids) if earlier else 0, starts.copy(), postings)
    return terms.packed(np.arange(terms.size)), starts, postings


@traced
def _post(code: Code, old: Bags, new: Bags, first: Value, ends: Array, postings: Array) -> None:
    """`old` has each term's documents, and `new` each further document's terms. `ends` are where terms have got to."""

    def post(term: Value, document: Value, count: Value) -> None:
        postings[ends[term], ROW], postings[ends[term], COUNT] = document, count
        ends[term].add(1)

    with code.loop(0, old.starts.rows - 1) as term, code.loop(old.starts[term], old.starts[term + 1]) as at:
        post(term, old.entries[at, ROW], old.entries[at, COUNT])
    with code.loop(0, new.starts.rows - 1) as text, code.loop(new.starts[text], new.starts[text + 1]) as at:
        post(new.entries[at, ROW].get(), first + text, new.entries[at, COUNT])
