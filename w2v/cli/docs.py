"""The commands of `w2v docs` index a collection of documents, and search and explore it."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Context, Option

from w2v import docs
from w2v.cli.files import claim_trained, find_sources, model_flag, name_and_size, read_list, require_default
from w2v.cli.flags import Encoding, Force, Json, Quiet, Sources, warn_of_unused, with_flags
from w2v.cli.output import apply_quiet, log, note, print_json, print_table, print_tsv, safe
from w2v.cli.parsing import Command, WordCommand
from w2v.corpus.options import Reading, Tokenizing
from w2v.errors import plural
from w2v.training.options import WordVectors

DEFAULT_INDEX = "docs.w2v"
app = typer.Typer(
    help="Search and explore a collection of documents.\n\n\b\n  w2v docs index articles.csv --field text\n"
    '  w2v docs search "rising oil prices"',
    rich_markup_mode=None,
    no_args_is_help=True,
)

IndexFile = Annotated[str, Option("--model", "-m", metavar="FILE", help="An index that w2v docs index made.")]
Top = Annotated[int, Option("--top", "-n", min=1, metavar="N", help="How many documents to show.")]
Where = Annotated[
    list[str] | None,
    Option(metavar="COLUMN=VALUE", help="Only such documents, by a kept column or id. * is any text. May be repeated."),
]


@app.command(cls=Command)
@with_flags(WordVectors, Tokenizing, Reading, without=["gap", "hold_out"])
def index(
    ctx: Context,
    sources: Sources,
    output: Annotated[
        str, Option("--output", "-o", "--model", "-m", metavar="FILE", help="Where to save the index.")
    ] = DEFAULT_INDEX,
    id: Annotated[
        str | None, Option("--id", metavar="COLUMN", help="The column of ids.  [default: each one's path or number]")
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Store this column too, for hits and --where. May be given several times."),
    ] = None,
    update: Annotated[
        bool, Option("--update", help="Make the existing index match the sources: add, replace and remove documents.")
    ] = False,
    add: Annotated[bool, Option("--add", help="Put the documents into the existing index, and remove none.")] = False,
    force: Force = False,
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Learn vectors from documents, and save an index of them.

    A document is a row of a table, a file of a folder, a message of a mailbox, or a line of a text file. --unit
    chooses another.

    \b
      w2v docs index articles.csv --field text --id url --keep team
      w2v docs index notes/
      w2v docs index notes/ --update
    """
    from w2v.docs.building import INDEX

    if add and update:
        raise BadParameter("give either --add or --update.")
    files = find_sources(sources)
    arguments = {"id": id, "keep": keep, "progress": apply_quiet(quiet), **options}
    changes: dict[str, Any] = {}
    if add or (update and Path(output).exists()):
        for_training = [option.name for option in fields(WordVectors) if option.name != "threads"]
        warn_of_unused(ctx, *for_training, where="on an index that exists")
        arguments = {name: value for name, value in arguments.items() if name not in for_training}
        with _changing(output) as found:
            before = len(found)
            if update:
                changes |= found.update(files, force=force, **arguments)
            else:
                found.add(files, **arguments)
        if update:
            counts = ", replaced {replaced:,} and removed {removed:,}. Unchanged: {unchanged:,}".format(**changes)
            log.info(f"Added {plural(changes['added'], 'document')}{counts}.")
        else:
            log.info(f"Added {plural(len(found) - before, 'document')} to the {before:,} of the index.")
        log.info(f"Saved {name_and_size(output)}.")
    else:
        with claim_trained(ctx, output, INDEX, sources, force) as claimed:
            found = docs.index(files, output=claimed, force=force, **arguments)
        log.info(f"Saved {name_and_size(output)}. Next, try: w2v docs themes{model_flag(output, DEFAULT_INDEX)}")
    if json:
        sizes = {"documents": len(found), "words": len(found.vectors), "dim": found.vectors.dim}
        print_json({"file": output, **sizes, **changes})


@app.command(cls=WordCommand)
def remove(ids: Annotated[list[str], Argument(metavar="ID")], model: IndexFile = DEFAULT_INDEX) -> None:
    """Remove documents from an index.

    If any id is unknown, none is removed. The next --update brings back those that are still in the source.

    \b
      w2v docs remove notes/old.md notes/draft.md
    """
    with _changing(model) as found:
        before = len(found)
        found.remove(ids)
    log.info(f"Removed {plural(before - len(found), 'document')}, which leaves {len(found):,}.")


@app.command(cls=WordCommand)
def search(
    query: Annotated[list[str] | None, Argument(metavar="QUERY", show_default=False)] = None,
    top: Top = 10,
    by: Annotated[
        str,
        Option(
            metavar="both|meaning|words",
            help="words is BM25, which matches words and their forms. meaning compares vectors. both joins them.",
        ),
    ] = "both",
    batch: Annotated[
        str | None, Option(metavar="FILE", help="Answer each line of this file (- for standard input), as TSV.")
    ] = None,
    where: Where = None,
    model: IndexFile = DEFAULT_INDEX,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Find the documents that answer a query.

    Each is shown with the passage that matches best. "A phrase" in quotes must match, and a -word must not. The shell
    takes one pair of quotes away, so a phrase needs two.

    \b
      w2v docs search "rising oil prices"
      w2v docs search '"oil prices" -opec' --where 'id=news/2024/*'
      w2v docs search --batch queries.txt --by meaning > found.tsv
    """
    if bool(query) == (batch is not None):
        raise BadParameter("give either a query or --batch FILE.")
    found, wanted = _open(model), _filter(where)
    way: Any = by  # the library checks it
    if query:
        _print_hits({"query": " ".join(query), "by": by}, found.search(" ".join(query), top, way, where=wanted), json)
        return
    lines = read_list(batch, encoding, "query") or ()
    answers = [(line, _entries(found.search(line, top, way, where=wanted))) for line in lines]
    if json:
        print_json({"by": by, "results": [{"query": line, "hits": entries} for line, entries in answers]})
        return
    entries = [{"query": line} | entry for line, some in answers for entry in some]
    header, rows = _as_table(entries, ["query", "rank", "score", "id", "passage", "line", "page", "fields"])
    print_tsv([header, *rows])


@app.command(cls=WordCommand)
def like(
    id: Annotated[str, Argument(metavar="ID")],
    top: Top = 10,
    where: Where = None,
    model: IndexFile = DEFAULT_INDEX,
    json: Json = False,
) -> None:
    """List the documents that are nearest to one.

    \b
      w2v docs like 1742
    """
    _print_hits({"id": id}, _open(model).like(id, top, where=_filter(where)), json)


@app.command(cls=Command)
def duplicates(
    similarity: Annotated[
        float,
        Option(metavar="SHARE", help="The share of their word pairs that two have in common, from 0.5 to 1."),
    ] = 0.7,
    model: IndexFile = DEFAULT_INDEX,
    json: Json = False,
) -> None:
    """List groups of equal and nearly equal documents.

    \b
      w2v docs duplicates --similarity 0.9
    """
    found = _open(model)
    groups = found.duplicates(similarity)
    if json:
        print_json({"groups": groups})
    elif groups:
        rows = ([n, id, " ".join(found.text(id)[:300].split())[:80]] for n, ids in enumerate(groups, 1) for id in ids)
        print_table(["group", "id", "text"], rows)
    else:
        note("No two documents are that much alike.")


@app.command(cls=Command)
def themes(
    k: Annotated[
        int | None,
        Option(
            "-k",
            "--themes",
            min=1,
            metavar="N",
            help="How many themes. By default, the cube root of the number of documents, up to 20.",
        ),
    ] = None,
    top: Annotated[int, Option("--top", "-n", min=1, metavar="N", help="How many words name each theme.")] = 8,
    central: Annotated[int, Option(min=0, metavar="N", help="How many documents to show of each.")] = 3,
    seed: Annotated[int, Option(min=0, metavar="N", help="Another seed may give other themes.")] = 1,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Write each document's theme: csv, tsv, jsonl, parquet or xlsx."),
    ] = None,
    model: IndexFile = DEFAULT_INDEX,
    force: Force = False,
    json: Json = False,
) -> None:
    """Group the documents, and name each group.

    A theme is shown by its most distinctive words and its most central documents. --json lists all of its documents.

    \b
      w2v docs themes -k 12
    """
    from w2v.io.tables.writing import table_output

    with table_output(output, inputs=[model], force=force) if output else nullcontext() as write:
        opened = _open(model)
        found = opened.themes(k, top=top, central=central, seed=seed)
        if write:
            named = [{"theme": number, "words": ", ".join(theme["words"])} for number, theme in enumerate(found, 1)]
            of_id = {id: name for name, theme in zip(named, found, strict=True) for id in theme["ids"]}
            write(({"id": id} | of_id[id] for id in opened.ids), ["id", "theme", "words"])
    if output:
        note(f"Wrote the themes of {plural(len(opened), 'document')} to {output}.")
    if k and len(found) < k:
        note(f"The documents are too much alike for {k:,} themes. There are {len(found):,}.")
    if json:
        print_json({"themes": found})
        return
    for number, theme in enumerate(found, 1):
        print(f"{number}. {safe(', '.join(theme['words']))} ({plural(theme['size'], 'document')})")
        print_table(None, (["  ", shown["id"], shown["passage"][:90]] for shown in theme["central"]))


@app.command("eval", cls=Command)
def evaluate(
    queries: Annotated[str, Argument(metavar="QUERIES", help="A table of ids and texts.")],
    qrels: Annotated[str, Argument(metavar="QRELS", help="A table of queries, documents and grades, or TREC's file.")],
    model: IndexFile = DEFAULT_INDEX,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Score each way to search, against judged queries.

    \b
      w2v docs eval queries.tsv qrels.tsv
    """
    scores = _open(model).evaluate(queries, qrels, encoding=encoding)
    if json:
        print_json(scores)
    else:
        rows = ([by, *measures.values()] for by, measures in scores["by"].items())
        print_table(["by", "nDCG@10", "recall@10", "recall@100", "MRR@10"], rows)
        note(f"These are means over {plural(scores['queries'], 'query', 'queries')}.")
        for what, ids in (
            ("Queries with no known word, which score 0", scores["unanswered"]),
            ("Queries with no relevant document, which score 0", scores["without_relevant"]),
            ("Relevant documents that are not in the index, which count as never found", scores["missing_documents"]),
            (f"Judged queries that are not in {queries}, which are left out", scores["unasked"]),
        ):
            if ids:
                note(f"{what}: {len(ids):,}, such as {ids[0][:100]!r}.")


def _open(path: str, *, mmap: bool | None = True) -> "docs.Index":
    if path == DEFAULT_INDEX:
        require_default(path, made_by="w2v docs index")
    return docs.load(path, mmap=mmap)


@contextmanager
def _changing(path: str) -> "Iterator[docs.Index]":
    """Open an index under its lock, and save it if the block succeeds."""
    from w2v.docs.building import INDEX
    from w2v.io.output import claim_file

    with claim_file(path, INDEX, force=True) as claimed:  # opening it raises if it is not an index
        found = _open(path, mmap=None)
        yield found
        found.save(claimed)


def _filter(conditions: list[str] | None) -> dict[str, list[str]]:
    """Return the values that --where asks for, by their columns."""
    wanted: dict[str, list[str]] = {}
    for condition in conditions or ():
        column, equals, value = condition.partition("=")
        if not equals:
            raise BadParameter(f"--where takes COLUMN=VALUE, as in team=billing, and not {condition!r}.")
        wanted.setdefault(column.strip(), []).append(value)
    return wanted


def _entries(hits: "list[docs.Hit]") -> list[dict[str, Any]]:
    """Return each hit's rank, score, id and passage, and those of its line, page and fields that it has."""
    entries = []
    for rank, hit in enumerate(hits, 1):
        more = {"line": hit.line, "page": hit.page, "fields": hit.fields}
        entry = {"rank": rank, "score": round(hit.score, 6), "id": hit.id, "passage": hit.passage}
        entries.append(entry | {name: value for name, value in more.items() if value})
    return entries


def _as_table(entries: list[dict[str, Any]], keys: list[str]) -> tuple[list[str], list[list[Any]]]:
    """Return a header and rows. "line" and "page" are left out if no hit has one, and "fields" is a column for each."""
    columns: list[tuple[str, list[Any]]] = []
    for key in keys:
        if key == "fields":
            names = entries[0].get("fields", ()) if entries else ()
            columns += [(name, [entry["fields"][name] for entry in entries]) for name in names]
        elif key not in ("line", "page") or any(key in entry for entry in entries):
            columns.append((key, [entry.get(key) for entry in entries]))
    return [name for name, _ in columns], [list(row) for row in zip(*(cells for _, cells in columns), strict=True)]


def _print_hits(asked: dict[str, str], hits: "list[docs.Hit]", json: bool) -> None:
    entries = _entries(hits)
    if json:
        print_json({**asked, "hits": [entry | {"text": hit.text} for entry, hit in zip(entries, hits, strict=True)]})
    elif hits:
        print_table(*_as_table(entries, ["rank", "score", "id", "line", "page", "fields", "passage"]))
