"""This module has `w2v.docs.index` and `w2v.docs.load`, and the index that they give."""

import dataclasses
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from w2v.corpus.options import Reading, Tokenizing
from w2v.docs.documents import Documents, documents_of
from w2v.docs.filters import Finder
from w2v.docs.queries import Query
from w2v.docs.searching import Ranked, Searcher
from w2v.errors import W2VError, inform, plural, warn
from w2v.formats.detect import read_vectors
from w2v.io.paths import StrPath
from w2v.model.model import Model
from w2v.query.lexicon import Lexicon
from w2v.query.messages import quoted
from w2v.query.nearest import check_top
from w2v.results import IndexChanges, RetrievalScores, Theme
from w2v.support.options import Bits, Limits, Way, Writable, grouped, takes, whole
from w2v.support.progress import progress_bars
from w2v.training.options import WordVectors
from w2v.vectors import Vectors

Ids = str | int | Iterable[str | int] | None
Keep = str | Sequence[str] | Mapping[str, Iterable[Any]] | None


@dataclasses.dataclass(frozen=True)
class Hit:
    """This is a document that was found: its `id`, its `score`, its whole `text`, and the `passage` that matches best.

    `fields` has its kept columns. The passage starts on `line` of the text, or on `page` of a PDF. Both count from 1,
    and a row of one line has neither.
    """

    id: str
    score: float
    text: str
    passage: str
    fields: dict[str, str] = dataclasses.field(default_factory=dict, hash=False)
    line: int | None = None
    page: int | None = None

    def __repr__(self) -> str:
        return f"Hit(id={self.id!r}, score={self.score:.3f}, passage={self.passage[:60]!r})"


@takes(WordVectors, Tokenizing, Reading)
def index(
    source: Any = None,
    *,
    texts: Iterable[str] | None = None,
    id: Ids = None,
    keep: Keep = None,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> "Index":
    """Learn vectors from some documents, and index them.

    A document is a row of a table, a file of a folder, a message of a mailbox, or a line of a text file.

    Args:
        source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
        texts: Any iterable of strings, in place of `source`.
        id: The column of ids, or with `texts`, a list of them. By default, an id is a path or a number.
        keep: Other columns to store, for hits and filters. With `texts`, a dict with a list of values for each.
        output: Where to save the index.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
        options: How to read the documents, such as `field`, and to learn their vectors. `language` picks the stemmer.
    """
    from w2v.docs.building import INDEX, learn
    from w2v.docs.reading import Collector
    from w2v.text.segmenters import LANGUAGES
    from w2v.training.continuing import open_corpus_for
    from w2v.training.inner import start_of
    from w2v.training.output import claim_model, save_or_rescue

    vectors, tokenizing, reading = grouped("w2v.docs.index", options, WordVectors, Tokenizing, Reading)
    start, language, began = start_of(vectors), tokenizing.language, time.monotonic()
    if start and start.tokenizer and language not in LANGUAGES:  # its tokenizer stays, so this is for the stemmer alone
        tokenizing = dataclasses.replace(tokenizing, language=None)
    reader, plan = open_corpus_for(start, source, reading, tokenizing, texts)
    with progress_bars(progress), claim_model(output, INDEX, reader, [vectors.start_from], force) as claimed:
        made = Index(_attached(*learn(Collector(reader, id, keep).collect(), reader, plan, vectors, start, language)))
        if claimed:
            save_or_rescue(claimed, made._model)
    inform(f"Indexed {plural(len(made), 'document')} in {time.monotonic() - began:.1f} s.")
    return made


def load(path: StrPath, *, mmap: bool | None = None) -> "Index":
    """Open an index.

    Args:
        path: The file to open.
        mmap: Whether to map the file. By default, one of over 500 MB is, but not on Windows.
    """
    return Index(read_vectors(path, mapped=mmap), path)


class Index:
    """An index holds documents that can be searched. `index` and `load` make one. Threads may search it at once."""

    def __init__(self, model: Model, path: StrPath = "The index") -> None:
        self._model, self._documents = model, documents_of(model, path)
        self._searcher, self._finder = Searcher(model, self._documents), Finder(self._documents)

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self._model,)

    def __len__(self) -> int:
        return len(self._documents)

    def __repr__(self) -> str:
        return f"<w2v.docs.Index: {len(self):,} documents, {len(self._documents.terms):,} words>"

    @property
    def ids(self) -> list[str]:
        """These are the documents' ids, in the order in which they were indexed."""
        return list(self._documents.ids)

    @property
    def vectors(self) -> Vectors:
        """These are the vectors of the words, without the documents."""
        return Vectors._of(self._model.detached())

    def text(self, id: str | int) -> str:
        """Return the text of one document.

        Args:
            id: A document's id.
        """
        return self._documents.texts[self._finder.require_row(id)]

    def search(
        self, query: str, top: int = 10, by: Way = "both", *, where: Mapping[str, Any] | None = None
    ) -> list[Hit]:
        """Return the best documents for a query, best first. A query that matches nothing gives an empty list.

        Args:
            query: What to search for. "A phrase" in quotes must match, and a -word with a dash before it must not.
            top: How many documents to return.
            by: "words" is BM25, "meaning" is the cosine of two vectors, and "both" is their sum in standard deviations.
            where: Only documents with these values in these kept columns, or in "id". A value may have *, or be a list.
        """
        asked, allowed = self._searcher.queries.read(query), self._finder.allowed(where)
        ranked = self._searcher.ranked(asked, by, check_top(top), allowed)
        for typo, meant in asked.fixed.items():
            inform(f"No document has {quoted(typo)}, so {quoted(meant)} was searched for.")
        unknown = ", ".join([quoted(word.text) for word in asked.words if not word.stems and word.row is None][:5])
        if not len(ranked.rows):
            inform(
                f"No document matches {quoted(query)}." + (f" The index does not know {unknown}." if unknown else "")
            )
        elif unknown:
            warn(f"The index does not know {unknown}. The other words were searched for.")
        return self._hits(ranked, asked)

    def like(self, id: str | int, top: int = 10, *, where: Mapping[str, Any] | None = None) -> list[Hit]:
        """Return the documents that are nearest to this one, with their cosines.

        Args:
            id: A document's id.
            top: How many documents to return.
            where: Only documents with these values in these kept columns, or in "id". A value may have *, or be a list.
        """
        row, allowed = self._finder.require_row(id), self._finder.allowed(where)
        if not (vector := self._documents.vectors_of(np.array([row]))[0]).any():
            raise W2VError(f"The document {quoted(str(id))} has no word with a vector, so it is like no other.")
        others = (np.arange(len(self)) != row) & (True if allowed is None else allowed)
        return self._hits(self._searcher.like(vector, check_top(top), others), None)

    def duplicates(self, similarity: float = 0.7) -> list[list[str]]:
        """Return the ids of each group of equal or nearly equal documents, the largest group first.

        Args:
            similarity: The share of their pairs of neighbouring words that two documents must have in common.
        """
        from w2v.docs.duplicates import duplicates

        similarity = Limits(least=0.5, most=1).checked("similarity", similarity, float)
        self._model.verify("index_texts")
        groups = duplicates(self._documents.texts, Lexicon(self._model).tokenizer, similarity)
        return [[self._documents.ids[row] for row in rows] for rows in groups]

    def themes(self, k: int | None = None, *, top: int = 8, central: int = 3, seed: int = 1) -> list[Theme]:
        """Group the documents, and name each group by its telling words. The largest group comes first.

        Args:
            k: How many themes. By default, the cube root of the number of documents, up to 20.
            top: How many words name each theme.
            central: How many documents to show of each.
            seed: Another seed may give other themes.
        """
        from w2v.docs.themes import themes

        self._model.verify("index_postings", "index_vectors", "index_wholes")
        central, seed = whole("central", central, least=0), whole("seed", seed, least=0)
        stemmer = self._model.settings.get("stemmer")
        return themes(self._documents, stemmer, k, words=check_top(top), central=central, seed=seed)

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """Return a row of length 1 for each text, made as the documents' own vectors are.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
        """
        return self.vectors.embed(texts)

    def evaluate(self, queries: StrPath, qrels: StrPath, *, encoding: str | None = None) -> RetrievalScores:
        """Score each way to search, as trec_eval does. Queries are read as plain words, with no quotes or dashes.

        A query that cannot be answered scores 0, and a relevant document that the index lacks counts as never found.

        Args:
            queries: A table of ids and texts.
            qrels: A table of queries, documents and grades, or TREC's file.
            encoding: The encoding of both files. By default, it is detected.
        """
        from w2v.docs.judgements import evaluate

        return evaluate(self._searcher, self._finder, queries, qrels, encoding)

    @takes(Tokenizing, Reading)
    def update(
        self,
        source: Any = None,
        *,
        texts: Iterable[str] | None = None,
        id: Ids = None,
        keep: Keep = None,
        threads: int | None = None,
        force: bool = False,
        progress: bool = False,
        **options: Any,
    ) -> IndexChanges:
        """Make the index match a source, by adding, replacing and removing documents. Return how many of each.

        A file of the same size and time as before is not read again. Call `save` to keep the result.

        Args:
            source: All the documents that the index should have, as for `index`.
            texts: Any iterable of strings, in place of `source`.
            id: As for `index`. By default, as the index was made.
            keep: As for `index`. By default, as the index was made.
            threads: By default, one for each usable core.
            force: Go on even if the source is only a part of the folder that was indexed.
            progress: Draw a progress bar.
            options: How to read the documents. By default, as the index was made.
        """
        from w2v.docs import updating

        tokenizing, reading = grouped("update", options, Tokenizing, Reading)
        with progress_bars(progress):
            collector = updating.collector_for(
                self._model, self._documents, source, texts, id, keep, reading, tokenizing
            )
            documents, stays, new, counts = updating.differences(self._documents, collector, force=force)
            self._become(*updating.changed(self._model, documents, stays, new, threads, tokenizing.language))
        return counts

    @takes(Tokenizing, Reading)
    def add(
        self,
        source: Any = None,
        *,
        texts: Iterable[str] | None = None,
        id: Ids = None,
        keep: Keep = None,
        threads: int | None = None,
        progress: bool = False,
        **options: Any,
    ) -> None:
        """Put further documents in, after those that are there. Call `save` to keep the result.

        Args:
            source: The new documents, as for `index`.
            texts: Any iterable of strings, in place of `source`.
            id: As for `index`.
            keep: As for `index`. A table's columns are by default those that the index keeps.
            threads: By default, one for each usable core.
            progress: Draw a progress bar.
            options: How to read the documents.
        """
        from w2v.docs import updating

        tokenizing, reading = grouped("add", options, Tokenizing, Reading)
        documents, all_stay = self._documents, np.ones(len(self), bool)
        with progress_bars(progress):
            collector = updating.collector_for(
                self._model, documents, source, texts, id, keep, reading, tokenizing, is_addition=True
            )
            new = collector.collect(taken=documents.ids)
            self._become(*updating.changed(self._model, documents, all_stay, new, threads, tokenizing.language))

    def remove(self, ids: str | int | Iterable[str | int]) -> None:
        """Remove documents. If any id is unknown, none is removed. Call `save` to keep the result.

        Args:
            ids: The id of one document, or a list of them.
        """
        from w2v.docs import updating

        listed = ids if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
        rows = [self._finder.require_row(id) for id in listed]
        self._become(*updating.changed(self._model, *updating.without(self._documents, rows), None, None))

    def save(self, path: StrPath, format: Writable = "w2v", *, bits: Bits | None = None, force: bool = False) -> None:
        """Write the index, with the whole text of its documents.

        Unless `force`, it replaces only an index, and not one that has changed since this one was loaded from it.

        Args:
            path: The file to write.
            format: With model2vec, write a folder that makes the texts' vectors, without the documents.
            bits: Keep 16, 8 or 4 bits of each number.
            force: Replace an existing file, even if it is of another kind.
        """
        from w2v.formats.writing import check_name

        check_name(path, format, force=force or format != "w2v")
        Vectors._of(self._model).save(path, format, bits=bits, force=force)

    def _become(self, model: Model, documents: Documents) -> None:
        Index.__init__(self, _attached(model, documents))

    def _hits(self, ranked: Ranked, query: Query | None) -> list[Hit]:
        documents, hits = self._documents, []
        for row, score, stretch in zip(*(part.tolist() for part in ranked), strict=True):
            text, (passage, place) = documents.texts[row], self._searcher.passage(stretch, query)
            before, line, page = documents.texts.data[documents.texts.offsets[row] :][:place], None, None
            if text.endswith("\f"):  # as each page of a PDF does
                page = 1 + int(np.count_nonzero(before == ord("\f")))
            elif "\n" in text or documents.names[row]:
                line = 1 + int(np.count_nonzero(before == ord("\n")))
            hits.append(Hit(documents.ids[row], score, text, passage, documents.fields_of(row), line, page))
        return hits


def _attached(model: Model, documents: Documents) -> Model:
    return dataclasses.replace(model, attachment=documents.attachment())
