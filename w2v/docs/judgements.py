"""This module scores the search against people's judgements of which documents answer which queries."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from w2v.docs.filters import Finder
from w2v.docs.searching import WAYS, Searcher
from w2v.errors import W2VError
from w2v.io.decoding import decode, split_lines
from w2v.io.open import open_one
from w2v.io.paths import StrPath, display_name
from w2v.io.tables.columns import ColumnGuesser
from w2v.io.tables.detect import BINARY, kind_of, one_table, open_table, text_table
from w2v.io.tables.table import Layout, Table
from w2v.io.tables.values import id_key, number
from w2v.results import Retrieval, RetrievalScores

DEPTH, DEEP = 10, 100
_QUERY = ("queryid", "qid", "topicid", "query", "topic", "q")
_DOCUMENT = ("docid", "documentid", "corpusid", "docno", "did", "pid", "doc", "document")
_GRADE = ("grade", "score", "rel", "relevance", "relevant", "label", "judgment", "judgement", "rating")
_TEXT = ("text", "query", "question", "title")
_UNUSED = re.compile("iter|iteration|q0|0|")  # TREC's second column, and pandas' row numbers
Rows = list[list[str]]


class Judgement(NamedTuple):
    query: str
    document: str
    grade: float


def evaluate(
    searcher: Searcher, finder: Finder, queries: StrPath, qrels: StrPath, encoding: str | None
) -> RetrievalScores:
    """Return trec_eval's measures, as means over the queries that are both in `queries` and in `qrels`."""
    with open_table(queries, Layout(), encoding) as table:
        query_rows = _rows(table)
    keys = {id_key(cell) for row in query_rows for cell in row}
    judgements = _read_qrels(
        qrels, encoding, lambda one: id_key(one.query) in keys and finder.row_of(one.document) is not None
    )
    names = {id_key(one.query): one.query for one in judgements}
    texts = _query_texts(query_rows, names, display_name(queries), display_name(qrels))

    grades: dict[str, dict[int | str, float]] = defaultdict(dict)  # by a document's row, or its id if it has none
    missing: dict[str, str] = {}
    for query, document, grade in judgements:
        if (key := id_key(query)) in texts:
            row = finder.row_of(document)
            grades[key][id_key(document) if row is None else row] = max(grade, 0)
            if row is None and grade > 0:
                missing.setdefault(id_key(document), document)
    if missing and not any(isinstance(row, int) for judged in grades.values() for row in judged):
        raise W2VError(
            f"The index has none of the documents that {display_name(qrels)} judges, such as "
            f"{min(missing.values())!r}. Its ids look like {searcher.documents.ids[0]!r}. "
            "Index the documents with the ids that are judged."
        )

    measures: dict[str, list[list[float]]] = {by: [] for by in WAYS}
    unanswered = []
    for query, text in texts.items():
        for by in WAYS:
            rows = _ranking(searcher, finder.row_of(names[query]), text, by)
            if rows is None and by == "both":
                unanswered.append(names[query])
            found = [grades[query].get(row, 0) for row in rows or ()]
            measures[by].append(_measures(found, list(grades[query].values())))
    means = {by: np.mean(values, axis=0).tolist() for by, values in measures.items()}
    return RetrievalScores(
        queries=len(texts),
        unanswered=unanswered,
        without_relevant=[names[query] for query in texts if not any(grades[query].values())],
        unasked=[name for query, name in names.items() if query not in texts],
        missing_documents=list(missing.values()),
        by={by: Retrieval(ndcg=m[0], recall=m[1], recall_100=m[2], mrr=m[3]) for by, m in means.items()},
    )


def _ranking(searcher: Searcher, own: int | None, text: str, by: str) -> list[int] | None:
    """Return the rows of the best documents other than the query's `own`, or None if there are none."""
    documents = searcher.documents
    if own is not None and documents.texts[own].split() != text.split():
        own = None  # queries and documents are often numbered alike
    rows, scores, _ = searcher.ranked(searcher.queries.read(text, has_operators=False), by, DEEP + 1)
    if not len(rows):
        return None
    hits = [(score, documents.ids[row], row) for row, score in zip(rows.tolist(), scores, strict=True) if row != own]
    return [row for _, _, row in sorted(hits[:DEEP], reverse=True)]  # trec_eval gives a tie to the later id


def _measures(found: list[float], judged: list[float]) -> list[float]:
    """Return nDCG and recall at DEPTH, recall at DEEP, and the reciprocal rank within DEPTH. A grade is its gain."""

    def gain(grades: list[float]) -> float:
        return sum(grade / np.log2(rank + 2) for rank, grade in enumerate(grades[:DEPTH]))

    if not any(judged):
        return [0, 0, 0, 0]
    first = next((rank for rank, grade in enumerate(found[:DEPTH], 1) if grade), np.inf)
    recalls = [np.count_nonzero(found[:depth]) / np.count_nonzero(judged) for depth in (DEPTH, DEEP)]
    return [gain(found) / gain(sorted(judged, reverse=True)), *recalls, 1 / first]


def _rows(table: Table) -> Rows:
    """Return all the rows with the header, which may be a row like any other."""
    return [[cell.strip() for cell in cells] for cells in (table.header, *(cells for _, cells in table.rows))]


def _read_qrels(path: StrPath, encoding: str | None, is_known: Callable[[Judgement], bool]) -> list[Judgement]:
    """Read a table, or TREC's format, in which any mix of spaces and tabs separates the fields.

    In a table, a space may belong to an id. So where both readings work, the one with more known ids is taken.
    """
    with open_one(path) as part:
        if part.kind in BINARY:
            return _judgements(_rows(one_table(part, Layout())), part.name)
        name, blocks = part.name, list(decode(part.stream, part.name, encoding=encoding))
    readings = []
    if lines := [fields for line in split_lines(iter(blocks), name) if (fields := line.split())]:
        with suppress(W2VError):
            readings.append(_judgements(lines, name))
    try:
        rows = _rows(text_table(iter(blocks), name, kind_of(name), Layout()))
        readings.append(_judgements([row[0].split() if len(row) == 1 else row for row in rows], name))
    except W2VError:
        if not readings:
            raise
    return max(readings, key=lambda reading: sum(map(is_known, reading)))


def _judgements(rows: Rows, name: str) -> list[Judgement]:
    """Find the columns by their names, or else by their order, as in TREC's files."""
    table = ColumnGuesser(name, rows, _QUERY + _DOCUMENT + _GRADE)
    places = {2: [0, 1], 3: [0, 1], 4: [0, 2]}.get(table.width, [])
    query, document = table.pick("the ids", _QUERY, _DOCUMENT, otherwise=places, fix="Name them 'query' and 'doc'.")
    others = table.free(at for at in range(table.width) if at not in table.named([_UNUSED]))
    likely = others[-1:] if [query, document] == places else others
    grade = table.pick("the grades", _GRADE, otherwise=likely, fix="Name their column 'grade'." if others else "")
    judgements = []
    for row in rows:
        if row == table.header or not any(row):
            continue
        if len(row) != table.width:
            raise W2VError(f"{name}: {' '.join(row)[:100]!r} does not have {table.width} fields. Fix that row.")
        if not (row[query] and row[document]):
            raise W2VError(f"{name}: {' '.join(row).strip()[:100]!r} lacks a query or a document. Fix that row.")
        if (value := number(row[grade[0]]) if grade else 1.0) is None:
            raise W2VError(f"{name}: the grade in {' '.join(row)[:100]!r} is no number. Fix that row.")
        judgements.append(Judgement(row[query], row[document], value))
    if not judgements:
        raise W2VError(f"{name} has no judgements. Each row needs a query, a document and a grade that is a number.")
    return judgements


def _query_texts(rows: Rows, judged: dict[str, str], name: str, qrels: str) -> dict[str, str]:
    """Return the text of each judged query, by the key of its id. The ids are in the column that has most of them."""
    table = ColumnGuesser(name, rows, header=rows[0])
    found = [len(judged.keys() & map(id_key, cells)) for cells in table.values]
    best = [at for at, count in enumerate(found) if count == max(found)]
    [ids] = table.pick("the ids", ("id", *_QUERY), among=best, otherwise=best[:1])
    longest = sorted(table.free(range(table.width)), key=lambda at: -sum(map(len, table.values[at])))
    usual = () if table.named(_TEXT)[:1] == [ids] else _TEXT
    [text] = table.pick("the queries", usual, otherwise=longest[:1], fix="It needs the columns id and text.")
    texts: dict[str, str] = {}
    for row in rows:
        if (key := id_key(row[ids])) in judged and texts.setdefault(key, row[text]) != row[text]:
            raise W2VError(f"{name} has two queries with the id {row[ids][:100]!r}. Give each an id of its own.")
    if not texts:
        raise W2VError(
            f"{name} has none of the queries that {qrels} judges, such as {min(judged.values())[:100]!r}. "
            f"{name} needs the columns id and text, and {qrels} the same ids."
        )
    return texts
