"""How lists of words are printed, by the commands that ask and by the shell."""

from collections.abc import Iterable
from typing import Any

from w2v.cli.output import note, print_json, print_table, print_tsv, safe
from w2v.query import neighbours
from w2v.query.expression import spell
from w2v.query.lexicon import Lexicon
from w2v.query.neighbours import Query, Search
from w2v.query.stability import NOT_COVERED, judged

Entries = list[dict[str, Any]]


def show_similar(lexicon: Lexicon, query: Query, search: Search, json: bool, *, skip_unknown: bool = False) -> None:
    found = rounded(next(judged(lexicon, [neighbours.ask(lexicon, query, skip_unknown=skip_unknown)], search)))
    asked = [*query.plus, *query.minus]
    if json:
        print_json({"query": spell(query), **read_as(lexicon, asked), **runs_of(lexicon), "neighbours": found})
    else:
        if len(asked) > 1:
            print(safe(spell(query)))
        print_entries(lexicon, found, "cosine")


def show_analogy(lexicon: Lexicon, a: str, b: str, c: str, search: Search, json: bool, *, method: str = "add") -> None:
    ranking = neighbours.analogy(lexicon, a, b, c, search.top, method, search.pool(lexicon))
    found = rounded([{"word": word, "score": score, "count": lexicon.count(word)} for word, score in ranking])
    reading = f"{a} : {b} :: {c} : ?"
    if json:
        print_json({"query": reading, **read_as(lexicon, [a, b, c]), "method": method, "answers": found})
    else:
        print(safe(reading))
        print_entries(lexicon, found, "cosine" if method == "add" else "score")


def show_batch(
    lexicon: Lexicon, lines: list[str], queries: list[Query], search: Search, json: bool, skip: bool
) -> None:
    """Unknown words are reported at the end, when all the other lines have their answers."""
    asked, unknown = neighbours.ask_all(lexicon, queries, skip_unknown=skip)
    answers = zip(lines, map(rounded, judged(lexicon, asked, search)), strict=True)
    if json:
        results = [{"query": line, "neighbours": found} for line, found in answers]
        terms = dict.fromkeys(term for query in queries for term in (*query.plus, *query.minus))
        print_json({"results": results, "unknown": unknown, **_composed(lexicon, terms), **runs_of(lexicon)})
    else:
        print_tsv([["query", "rank", "word", "cosine", "count", *["spread", "in_runs"] * bool(lexicon.runs)]])
        for line, found in answers:
            print_tsv([line, rank, *entry.values()] for rank, entry in enumerate(found, 1))
    if unknown and not skip:
        raise lexicon.unknown(unknown)
    if unknown:
        neighbours.warn_of_skipped(unknown)


def print_entries(lexicon: Lexicon, found: Entries, score: str) -> None:
    runs = len(lexicon.runs) if found and "spread" in found[0] else 0
    header = ["word", score, *["count"] * (lexicon.record.counts is not None)]
    rows = [[*entry.values()][: len(header)] for entry in found]
    for row, entry in zip(rows, found if runs else [], strict=False):
        row.append(entry["spread"])
        row += [None if entry["in_runs"] is None else f"{entry['in_runs']}/{runs}"] if "in_runs" in entry else []
    header += ["spread", "in runs"][: len(rows[0]) - len(header) if rows else 0]
    print_table(header, rows, align="<" + ">" * (len(header) - 1))
    if runs:
        note(NOT_COVERED)


def rounded(found: Entries) -> Entries:
    return [{key: round(own, 6) if isinstance(own, float) else own for key, own in entry.items()} for entry in found]


def runs_of(lexicon: Lexicon) -> dict[str, int]:
    return {"runs": len(lexicon.runs)} if lexicon.runs else {}


def read_as(lexicon: Lexicon, words: Iterable[str]) -> dict[str, Any]:
    resolved = {word: lexicon.resolve(word) for word in words}
    return {"read_as": resolved, **_composed(lexicon, resolved)}


def _composed(lexicon: Lexicon, words: Iterable[str]) -> dict[str, list[str]]:
    if not lexicon.record.subwords:
        return {}
    return {"composed": [word for word in words if (match := lexicon.match(word)) and match.unseen]}
