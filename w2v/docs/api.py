"""`w2v.docs.index` and `w2v.docs.load`, and the index that they give."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from w2v.docs.documents import Documents
from w2v.docs.searching import Hit, Searcher
from w2v.errors import W2VError, warn
from w2v.formats.detect import read_vectors
from w2v.io.paths import StrPath
from w2v.model.model import Model
from w2v.query.messages import UnknownWordError, quoted
from w2v.query.nearest import check_top
from w2v.results import RetrievalScores, Theme
from w2v.support.options import Bits, Way, grouped, whole
from w2v.support.progress import progress_bars
from w2v.vectors import Vectors


def index(
    source: Any = None,
    *,
    texts: Iterable[str] | None = None,
    field: str | int | Sequence[str | int] | None = None,
    id: str | int | Iterable[str | int] | None = None,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> "Index":
    """Learn vectors from some documents, and index them.

    A document is a row of a table, a file of a folder, a message, or a line of a text file. Its id is in the column
    `id`, or else is its path or its number. With `texts`, `id` may be a list. With `output`, the index is saved there.
    `options` are `start_from`, `dim`, `seed`, `threads`, and those of `w2v.train` for reading and tokenizing.

    Args:
        source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
        texts: Any iterable of strings, such as a column of a data frame.
        field: The column of texts in a table, or a list of them.
        id: The column of ids, or with texts, a list of them. By default, each one's path or number.
        output: Where to save it.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
        options: start_from, dim, seed, threads, and the options of train for reading and tokenizing.
    """
    from w2v.corpus.options import Reading, Tokenizing
    from w2v.docs.building import build
    from w2v.training.options import WordVectors

    groups = grouped("index", options | {"field": field}, Reading, Tokenizing, WordVectors)
    with progress_bars(progress):
        return Index(build(source, texts, id, *groups, output=output, force=force))


def load(path: StrPath, *, mmap: bool | None = None) -> "Index":
    """Open an index. `mmap` is as for `w2v.load`.

    Args:
        path: The file.
        mmap: Whether to map the file. By default, one of over 500 MB is, but not on Windows.
    """
    model = read_vectors(path, mapped=mmap)
    if not model.attachment or model.attachment.name != Documents.NAME or model.weights is None:
        raise W2VError(f"{path} has word vectors, but no documents. Make an index with `w2v.docs.index`.")
    return Index(model, path)


class Index:
    """Documents that can be searched. It is made by `index` and `load`."""

    def __init__(self, model: Model, path: StrPath = "The index") -> None:
        assert model.attachment
        self._model, self._documents = model, Documents.read(model.attachment, model.matrix.shape, path)
        self._searcher = Searcher(model, self._documents)

    @property
    def ids(self) -> list[str]:
        """In the order in which the documents were read."""
        return list(self._documents.ids)

    @property
    def vectors(self) -> Vectors:
        """These are the vectors of the words, without the documents."""
        return Vectors._of(self._model.detached())

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self._model,)

    def __len__(self) -> int:
        return len(self._documents.ids)

    def __repr__(self) -> str:
        return f"<w2v.docs.Index: {len(self):,} documents, {len(self._documents.terms):,} words>"

    def text(self, id: str | int) -> str:
        """That of one document.

        Args:
            id: A document's id.
        """
        return self._documents.texts[self._row_of(id)]

    def search(self, query: str, top: int = 10, by: Way = "both") -> list[Hit]:
        """The `top` documents for a query, best first.

        By "meaning", the score is the cosine of the two vectors. By "words", it is BM25, and a document must have a
        word of the query. By "both", it is their sum in standard deviations. A query with no known word raises a
        W2VError that is also a KeyError.

        Args:
            query: What to search for.
            top: How many documents to show.
            by: words is BM25, which matches exactly. meaning compares vectors, and both joins the two.
        """
        words = self._searcher.words_of(query)
        rows, scores = self._searcher.ranked(words, by, check_top(top))
        if unknown := self._searcher.unknown(words):
            warn(f"The index does not know {', '.join(map(quoted, unknown[:5]))}. The other words were searched for.")
        return self._searcher.hits(rows, scores, words)

    def like(self, id: str | int, top: int = 10) -> list[Hit]:
        """The `top` documents that are nearest to this one, with their cosines.

        Args:
            id: A document's id.
            top: How many documents to show.
        """
        row = self._row_of(id)
        if not (vector := self._documents.vectors[row : row + 1][0]).any():
            raise W2VError(f"The document {quoted(str(id))} has no word with a vector, so it is like no other.")
        rows, cosines = self._searcher.nearest(vector, check_top(top) + 1)
        others = np.flatnonzero(rows != row)[:top]
        return self._searcher.hits(rows[others], cosines[others].clip(-1, 1))

    def themes(self, k: int | None = None, *, top: int = 8, central: int = 3, seed: int = 1) -> list[Theme]:
        """`k` groups, the largest first, each with its `top` telling words and so many `central` documents.

        By default, `k` is the cube root of the number of documents, up to 20.

        Args:
            k: How many themes. By default, the cube root of the number of documents, up to 20.
            top: How many words name each theme.
            central: How many documents to show of each.
            seed: Another seed may give other themes.
        """
        from w2v.docs.themes import themes

        self._model.verify("index_postings", "index_vectors")
        central, seed = whole("central", central, least=0), whole("seed", seed, least=0)
        return themes(self._documents, k, words=check_top(top), central=central, seed=seed)

    def embed(self, texts: Iterable[str]) -> np.ndarray:
        """A row of length 1 for each text, made as the documents' own vectors are.

        Args:
            texts: Any iterable of strings, such as a column of a data frame.
        """
        return self.vectors.embed(texts)

    def evaluate(self, queries: StrPath, qrels: StrPath, *, encoding: str | None = None) -> RetrievalScores:
        """Score each way to search, as trec_eval does.

        `queries` is a table of ids and texts, and `qrels` has queries, documents and grades. A query that cannot be
        answered scores 0, and a relevant document that the index lacks counts as never found. The result lists both.

        Args:
            queries: A table of ids and texts.
            qrels: A table of queries, documents and grades, or TREC's file.
            encoding: That of the text files, or if there are none, of another tool's vectors. By default, it is
                detected.
        """
        from w2v.docs.judgements import evaluate

        return evaluate(self._searcher, queries, qrels, encoding)

    def add(
        self,
        source: Any = None,
        *,
        texts: Iterable[str] | None = None,
        field: str | int | Sequence[str | int] | None = None,
        id: str | int | Iterable[str | int] | None = None,
        threads: int | None = None,
        progress: bool = False,
        **options: Any,
    ) -> None:
        """Put further documents in, without training again. They are read as `index` reads them.

        Args:
            source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
            texts: Any iterable of strings, such as a column of a data frame.
            field: The column of texts in a table, or a list of them.
            id: As for index.
            threads: By default, one for each usable core.
            progress: Draw a progress bar.
            options: Options of train for reading and tokenizing.
        """
        from w2v.corpus.options import Reading, Tokenizing
        from w2v.docs.building import extended

        groups = grouped("add", options | {"field": field}, Reading, Tokenizing)
        with progress_bars(progress):
            model = extended(self._model, self._documents, source, texts, id, *groups, threads=threads)
        Index.__init__(self, model)

    def save(self, path: StrPath, *, bits: Bits | None = None, force: bool = False) -> None:
        """Write the index, with the whole text of its documents. With `bits`, each number keeps only so many.

        Unless `force`, it replaces only an index, and not one that has changed since this one was loaded from it.

        Args:
            path: The file.
            bits: Keep 16, 8 or 4 bits of each number, in a slim w2v model.
            force: Replace an existing file, even if it is of another kind.
        """
        from w2v.formats.writing import check_name, write_vectors

        check_name(path, "w2v", force=force)
        write_vectors(path, self._model, "w2v", bits=bits, force=force)

    def _row_of(self, id: str | int) -> int:
        if (row := self._searcher.row_of(id)) is None:
            examples = ", ".join(map(quoted, self._documents.ids[:3]))
            raise UnknownWordError(f"No document has the id {quoted(str(id))}. The index's ids look like {examples}.")
        return row
