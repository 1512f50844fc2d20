"""The commands of `w2v docs` index a collection of documents, and search and explore it."""

from dataclasses import fields
from typing import Annotated, Any

import typer
from typer import Argument, BadParameter, Context, Option

from w2v import docs
from w2v.cli.files import claim_trained, find_sources, model_flag, name_and_size, read_list, require_default
from w2v.cli.flags import Encoding, Force, Json, Quiet, Sources, warn_of_unused, with_flags
from w2v.cli.output import apply_quiet, log, note, print_json, print_table, print_tsv, safe
from w2v.cli.parsing import Command, WordCommand
from w2v.corpus.options import Reading, Tokenizing
from w2v.errors import plural, warn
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
    add: Annotated[bool, Option("--add", help="Put the documents into the existing index, without training.")] = False,
    force: Force = False,
    quiet: Quiet = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Learn vectors from documents, and save an index of them.

    A document is a row of a table, a file of a folder, a message of a mailbox, or a line of a text file. --unit
    chooses another.

    \b
      w2v docs index articles.csv --field text --id url
      w2v docs index notes/
      w2v docs index more.csv --field text --id url --add
    """
    from w2v.docs.building import INDEX
    from w2v.io.output import claim_file

    files = find_sources(sources)
    progress = apply_quiet(quiet)
    if add:
        for_training = [option.name for option in fields(WordVectors) if option.name != "threads"]
        warn_of_unused(ctx, *for_training, "force", where="with --add")
        options = {name: value for name, value in options.items() if name not in for_training}
        with claim_file(output, INDEX, force=True) as claimed:  # opening it raises if it is not an index
            found = _open(output, mmap=None)
            before = len(found)
            found.add(files, id=id, progress=progress, **options)
            found.save(claimed)
        log.info(f"Added {plural(len(found) - before, 'document')} to the {before:,} of the index.")
    else:
        with claim_trained(ctx, output, INDEX, sources, force) as claimed:
            found = docs.index(files, id=id, output=claimed, force=force, progress=progress, **options)
    log.info(f"Saved {name_and_size(output)}. Next, try: w2v docs themes{model_flag(output, DEFAULT_INDEX)}")
    if json:
        print_json({"file": output, "documents": len(found), "words": len(found.vectors), "dim": found.vectors.dim})


@app.command(cls=WordCommand)
def search(
    query: Annotated[list[str] | None, Argument(metavar="QUERY", show_default=False)] = None,
    top: Top = 10,
    by: Annotated[
        str,
        Option(
            metavar="both|meaning|words",
            help="words is BM25, which matches exactly. meaning compares vectors, and both joins the two.",
        ),
    ] = "both",
    batch: Annotated[
        str | None, Option(metavar="FILE", help="Answer each line of this file (- for standard input), as TSV.")
    ] = None,
    model: IndexFile = DEFAULT_INDEX,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Find the documents that answer a query.

    Each is shown with the passage that matches best.

    \b
      w2v docs search "rising oil prices"
      w2v docs search --batch queries.txt --by meaning > found.tsv
    """
    if bool(query) == (batch is not None):
        raise BadParameter("give either a query or --batch FILE.")
    found = _open(model)
    way: Any = by  # the library checks it
    if query:
        _print_hits({"query": " ".join(query), "by": by}, found.search(" ".join(query), top, way), json)
        return
    answers = ((line, _search_or_warn(found, line, top, way)) for line in read_list(batch, encoding, "query") or ())
    if json:
        print_json({"by": by, "results": [{"query": line, "hits": _entries(hits)} for line, hits in answers]})
    else:
        print_tsv([["query", "rank", "score", "id", "passage"]])
        print_tsv([line, *entry.values()] for line, hits in answers for entry in _entries(hits))


@app.command(cls=WordCommand)
def like(
    id: Annotated[str, Argument(metavar="ID")], top: Top = 10, model: IndexFile = DEFAULT_INDEX, json: Json = False
) -> None:
    """List the documents that are nearest to one.

    \b
      w2v docs like 1742
    """
    _print_hits({"id": id}, _open(model).like(id, top), json)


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
    model: IndexFile = DEFAULT_INDEX,
    json: Json = False,
) -> None:
    """Group the documents, and name each group.

    A theme is shown by its most distinctive words and its most central documents. --json lists all of its documents.

    \b
      w2v docs themes -k 12
    """
    found = _open(model).themes(k, top=top, central=central, seed=seed)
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


def _search_or_warn(found: "docs.Index", query: str, top: int, by: Any) -> "list[docs.Hit]":
    """Answer one query of a batch. One with no known word gets a warning and no hits, and the batch goes on."""
    try:
        return found.search(query, top, by)
    except KeyError as error:
        warn(str(error))
        return []


def _entries(hits: "list[docs.Hit]") -> list[dict[str, Any]]:
    return [
        {"rank": rank, "score": round(hit.score, 6), "id": hit.id, "passage": hit.passage}
        for rank, hit in enumerate(hits, 1)
    ]


def _print_hits(asked: dict[str, str], hits: "list[docs.Hit]", json: bool) -> None:
    if json:
        print_json(
            {**asked, "hits": [entry | {"text": hit.text} for entry, hit in zip(_entries(hits), hits, strict=True)]}
        )
    else:
        print_table(["rank", "score", "id", "passage"], (list(entry.values()) for entry in _entries(hits)))
