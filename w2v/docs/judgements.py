"""Score the search against people's judgements of which documents answer which queries."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from w2v.docs.searching import WAYS, Searcher
from w2v.errors import W2VError, warn
from w2v.files.paths import StrPath, display_name
from w2v.query.lexicon import UnknownWordError
from w2v.results import Retrieval, RetrievalScores
from w2v.tables.columns import plain
from w2v.tables.detect import open_table
from w2v.tables.numbers import number
from w2v.tables.table import Layout

DEPTH, DEEP = 10, 100
_QUERY = ("query", "queryid", "qid", "topic", "topicid", "q")
_DOCUMENT = ("doc", "docid", "document", "documentid", "corpusid", "docno", "did", "pid")
_GRADE = ("grade", "score", "rel", "relevance", "label")


def evaluate(searcher: Searcher, queries: StrPath, judgements: StrPath, encoding: str | None) -> RetrievalScores:
    grades = _read_grades(judgements, encoding)
    texts, ids = _read_queries(queries, grades, encoding), searcher.documents.ids
    judged = {name for query in texts for name in grades[query]}
    if missing := sorted(name for name in judged if name not in ids):
        cause = (
            f"{len(missing):,} of the {len(judged):,} relevant documents are not in the index, such as {missing[0]!r}."
        )
        if len(missing) == len(judged):
            raise W2VError(f"{cause} Its ids look like {ids[0]!r}. Index the documents with the ids that are judged.")
        warn(f"{cause} They count as never found.")
    found: dict[str, list[list[float]]] = {by: [] for by in WAYS}
    unknown = []
    for query, text in texts.items():
        words = searcher.words_of(text)
        for by in WAYS:
            try:
                rows = searcher.ranked(words, by, DEEP)[0].tolist()
            except UnknownWordError:
                rows = []
                if by == "both":
                    unknown.append(query)
            found[by].append(_measures([grades[query].get(ids[row], 0) for row in rows], list(grades[query].values())))
    if unknown:
        warn(f"The index knows no word of {len(unknown):,} of the queries, such as {unknown[0]!r}. They score 0.")
    means = {by: np.mean(measures, axis=0).tolist() for by, measures in found.items()}
    return {
        "queries": len(texts),
        "by": {by: Retrieval(ndcg=m[0], recall=m[1], recall_100=m[2], mrr=m[3]) for by, m in means.items()},
    }


def _measures(found: list[float], wanted: list[float]) -> list[float]:
    """nDCG and recall at DEPTH, recall at DEEP, and the reciprocal rank within DEPTH. A grade is its own gain."""

    def gain(grades: list[float]) -> float:
        return sum(grade / np.log2(rank + 2) for rank, grade in enumerate(grades[:DEPTH]))

    first = next((rank for rank, grade in enumerate(found[:DEPTH], 1) if grade), np.inf)
    recalls = [np.count_nonzero(found[:depth]) / len(wanted) for depth in (DEPTH, DEEP)]
    return [gain(found) / gain(sorted(wanted, reverse=True)), *recalls, 1 / first]


def _rows(path: StrPath, encoding: str | None) -> list[list[str]]:
    """With the header, which may be a row like any other."""
    with open_table(path, Layout(), encoding) as table:
        return [[cell.strip() for cell in cells] for cells in (table.header, *(cells for _, cells in table.rows))]


def _read_grades(path: StrPath, encoding: str | None) -> dict[str, dict[str, float]]:
    """Only the relevant documents. The columns are told by their names, or else by their order, as in TREC's files."""
    header, *rows = (row[0].split() if len(row) == 1 else row for row in _rows(path, encoding))
    named = [_column(header, names) for names in (_QUERY, _DOCUMENT, _GRADE)]
    by_order: dict[int, list[int | None]] = {2: [0, 1, None], 3: [0, 1, 2], 4: [0, 2, 3]}
    query, document, grade = named if None not in named[:2] else by_order.get(len(header), named)
    if query is None or document is None:
        raise W2VError(
            f"{display_name(path)} needs the columns query, doc and perhaps grade. It has: {', '.join(header)}."
        )
    if None in named[:2]:
        grade_is_missing = grade is not None and number(header[grade]) is None
        rows = rows if grade_is_missing else [header, *rows]
    elif grade is None and len(header) == 3:
        grade = 3 - query - document
    grades: dict[str, dict[str, float]] = defaultdict(dict)
    for row in filter(any, rows):
        if len(row) != len(header):
            raise W2VError(
                f"{display_name(path)}: {' '.join(row)[:100]!r} does not have {len(header)} fields. Mend that row."
            )
        if (value := 1.0 if grade is None else number(row[grade])) is None:
            raise W2VError(f"{display_name(path)}: the grade in {' '.join(row)[:100]!r} is no number. Mend that row.")
        if value > 0:
            grades[row[query]][row[document]] = value
    return dict(grades)


def _read_queries(path: StrPath, grades: dict[str, dict[str, float]], encoding: str | None) -> dict[str, str]:
    """Those that have a relevant document. Their ids are in the column that has most of them."""
    rows = _rows(path, encoding)
    columns = list(zip(*rows, strict=True))
    ids = max(range(len(columns)), key=lambda at: len(grades.keys() & columns[at]))
    text = _column(rows[0], ("text", "query", "question", "title"))
    if text in (None, ids):
        text = max(range(len(columns)), key=lambda at: (at != ids, sum(map(len, columns[at]))))
    if not (texts := {row[ids]: row[text] for row in rows if row[ids] in grades}) or text == ids:
        raise W2VError(
            f"{display_name(path)} has none of the queries that are judged. It needs the columns id and text."
        )
    if unasked := grades.keys() - texts.keys():
        warn(f"{len(unasked):,} judged queries are not in {display_name(path)}, such as {min(unasked)!r}.")
    return texts


def _column(header: Sequence[str], names: Sequence[str]) -> int | None:
    titles = list(map(plain, header))
    return next((titles.index(name) for name in names if name in titles), None)
