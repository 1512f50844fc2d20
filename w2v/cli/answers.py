"""How lists of words are printed, by the commands that ask and by the shell."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from w2v.cli.output import note, print_json, print_table, print_tsv, safe
from w2v.errors import W2VError
from w2v.query.expression import Query, spell
from w2v.query.options import TRUSTED
from w2v.results import Answer
from w2v.vectors import Vectors

NOT_COVERED = "The spread is over seeds. It does not cover the choice of texts."
Entries = Sequence[Mapping[str, Any]]


def show_similar(vectors: Vectors, query: Query, json: bool, **options: Any) -> None:
    found = rounded(vectors.neighbours(query.plus, minus=query.minus, **options))
    asked = [*query.plus, *query.minus]
    if json:
        print_json({"query": spell(query), **vectors.read_as(asked), **runs_of(vectors), "neighbours": found})
    else:
        if len(asked) > 1:
            print(safe(spell(query)))
        if vectors.runs and is_rare(vectors, asked):  # the seeds' agreement would read as confidence
            found = [{key: entry[key] for key in ("word", "cosine", "count")} for entry in found]
        print_entries(vectors, found, "cosine")


def show_analogy(vectors: Vectors, a: str, b: str, c: str, json: bool, *, method: Any = "add", **options: Any) -> None:
    ranking = vectors.analogy(a, b, c, method=method, **options)
    found = rounded([{"word": word, "score": score, "count": vectors.count(word)} for word, score in ranking])
    reading = f"{a} : {b} :: {c} : ?"
    if json:
        print_json({"query": reading, **vectors.read_as(a, b, c), "method": method, "answers": found})
    else:
        print(safe(reading))
        print_entries(vectors, found, "cosine" if method == "add" else "score")


def show_batch(vectors: Vectors, answers: Iterator[Answer], json: bool) -> None:
    if not json:
        print_tsv([["query", "rank", "word", "cosine", "count", *(["spread", "in_runs"] if vectors.runs else [])]])
        for answer in answers:
            ranked = enumerate(rounded(answer["neighbours"]), 1)
            print_tsv([answer["query"], rank, *entry.values()] for rank, entry in ranked)
        return
    found: list[Answer] = []
    try:
        found.extend(answers)
    except W2VError as error:
        if isinstance(error, KeyError):  # for unknown words, which comes after the last answer
            _print_batch_as_json(vectors, found)
        raise
    _print_batch_as_json(vectors, found)


def _print_batch_as_json(vectors: Vectors, answers: list[Answer]) -> None:
    document: dict[str, Any] = {
        "results": [{"query": answer["query"], "neighbours": rounded(answer["neighbours"])} for answer in answers],
        "unknown": list(dict.fromkeys(chain.from_iterable(answer["unknown"] for answer in answers))),
    }
    if "composed" in vectors.read_as():  # then the model has subwords
        document["composed"] = list(dict.fromkeys(chain.from_iterable(answer["composed"] for answer in answers)))
    print_json(document | runs_of(vectors))


def print_entries(vectors: Vectors, found: Entries, score: str) -> None:
    """Each entry has a word, its score and its count, in that order. A model's runs add their columns."""
    header = ["word", score] if vectors.counts is None else ["word", score, "count"]
    rows = [list(entry.values())[: len(header)] for entry in found]
    has_spread = bool(vectors.runs and found and "spread" in found[0])
    if has_spread:
        header.append("spread")
        for row, entry in zip(rows, found, strict=True):
            row.append(entry["spread"])
    if has_spread and "in_runs" in found[0]:
        header.append("in runs")
        for row, entry in zip(rows, found, strict=True):
            row.append(None if entry["in_runs"] is None else f"{entry['in_runs']}/{len(vectors.runs)}")
    print_table(header, rows, align="<".ljust(len(header), ">"))
    if has_spread:
        note(NOT_COVERED)


def is_rare(vectors: Vectors, asked: Sequence[str]) -> bool:
    counts = (vectors.count(words[0]) for words in map(vectors.resolve, asked) if len(words) == 1)
    return any(count and count < TRUSTED for count in counts)


def rounded(found: Entries) -> Entries:
    return [
        {key: round(value, 6) if isinstance(value, float) else value for key, value in entry.items()} for entry in found
    ]


def runs_of(vectors: Vectors) -> dict[str, int]:
    return {"runs": len(vectors.runs)} if vectors.runs else {}
