"""These commands make word vectors and list their words: `w2v train`, `subwords` and `vocab`."""

import os
import sys
import time
import warnings
from collections.abc import Iterable
from contextlib import closing
from itertools import islice, zip_longest
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import w2v
from w2v.cli.files import (
    DEFAULT_MODEL,
    claim_trained,
    claim_vectors,
    expand_patterns,
    find_sources,
    model_flag,
    name_and_size,
    open_model,
)
from w2v.cli.flags import Encoding, Force, Json, Limit, Model, Quiet, Sources, Threads, warn_of_unused, with_flags
from w2v.cli.output import apply_quiet, log, note, note_handler, print_json, print_tsv, safe
from w2v.corpus.options import Reading, Tokenizing, Walking
from w2v.engines.settings import Hyperparameters
from w2v.errors import W2VError, plural
from w2v.training.options import Continuing, Hardware


@with_flags(Hyperparameters, Tokenizing, Reading, Walking, Continuing, Hardware)
def train(
    ctx: Context,
    sources: Sources,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to save it.")] = DEFAULT_MODEL,
    subwords: Annotated[
        bool, Option("--subwords", help="Fit character n-grams too, so that unseen words have vectors.")
    ] = False,
    force: Force = False,
    quiet: Quiet = False,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show all the settings, and each epoch's loss.")] = False,
    json: Annotated[bool, Option("--json", help="Print the new model's facts as JSON, as info does.")] = False,
    **options: Any,
) -> None:
    """Train word vectors on text, and save them as a model.

    The defaults fit themselves to the corpus, and w2v info shows them. Ctrl-C keeps a checkpoint for --resume.

    \b
      w2v train corpus.txt
      w2v train books/ --unit paragraph --phrases -o books.w2v
      w2v train reviews.csv --field text --subwords
      w2v train friends.edges --edges
    """
    from w2v.formats.kinds import MODEL

    files = find_sources(sources)
    began = time.monotonic()
    note_handler.shows_details = verbose
    progress = apply_quiet(quiet)
    try:
        with claim_trained(ctx, output, MODEL, sources, force) as claimed:
            model = w2v.train(files, subwords=subwords, output=claimed, force=force, progress=progress, **options)
    except KeyboardInterrupt:  # all is cleaned up, but a kernel may be half compiled, and LLVM cannot be stopped
        sys.stderr.flush()
        os._exit(130)
    seconds = time.monotonic() - began
    log.info(f"Saved {name_and_size(output)} in {seconds:.1f} s: {_shape(model)}.")
    if json:
        print_json(model.info())
    elif not quiet:
        _show_some_neighbours(output)


def _shape(vectors: "w2v.Vectors") -> str:
    return f"{plural(len(vectors), 'word')}, {plural(vectors.dim, 'dimension')}"


def _show_some_neighbours(output: str) -> None:
    """Show the neighbours of three common words in the saved model, and suggest a command to try next."""
    vectors = open_model(output, limit=20_000)
    common = vectors.words[: max(len(vectors) // 10, 150)]
    # The longest word in a stretch is seldom a function word.
    words = dict.fromkeys(max(common[len(common) * n // 4 :][:8], key=len) for n in (1, 2, 3))
    for word, found in zip(words, vectors.similar_batch(words, top=5), strict=True):
        if found:
            note(safe(f"  {word[:40]}: {', '.join(neighbour[:40] for neighbour, _ in found)}"))
    default = None if os.environ.get("W2V_MODEL") else DEFAULT_MODEL
    word = next((word for word in words if word.isalnum() and len(word) < 40), "WORD")
    note(f"Next, try: w2v similar {word}{model_flag(output, default)}")


def subwords(
    source: Annotated[str, Argument(metavar="MODEL", help="A model, or another tool's vectors.")],
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The model to write.")],
    keep_vectors: Annotated[bool, Option("--keep-vectors", help="Leave the known words' vectors as they are.")] = False,
    limit: Limit = None,
    encoding: Encoding = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Give unseen words a vector, from their spelling.

    Character n-grams are fitted to the vectors, with no corpus. They also refine the vectors of the known words,
    and those of rare words most.

    \b
      w2v subwords glove.txt -o glove.w2v
    """
    from w2v.formats.writing import check_name

    check_name(output, "w2v", force=force)
    with claim_vectors(output, "w2v", inputs=[source], force=force) as claimed:
        vectors = open_model(source, limit, encoding)
        vectors = vectors.with_subwords(keep_vectors=keep_vectors, progress=sys.stderr.isatty())
        vectors.save(claimed, format="w2v", force=force)
    note(f"Saved {output}: {_shape(vectors)}.")
    if json:
        print_json({"file": output, **vectors.info()})


@with_flags(Tokenizing, Reading)
def vocab(
    ctx: Context,
    sources: Annotated[
        list[str] | None, Argument(metavar="SOURCE", help="A corpus, as for train. Without one, the model.")
    ] = None,
    model: Model = None,
    limit: Limit = None,
    top: Annotated[int | None, Option("--top", "-n", min=1, metavar="N", help="Only the N commonest.")] = None,
    min_count: Annotated[
        int | None, Option(min=1, metavar="N", help="Leave out words seen fewer times.  [default: 5 for a corpus]")
    ] = None,
    threads: Threads = None,
    json: Json = False,
    **options: Any,
) -> None:
    """List the words of a corpus or a model, with their counts.

    It prints TSV, with the commonest first.

    \b
      w2v vocab corpus.txt -n 20
    """
    sources = expand_patterns(sources or [])
    if sources and model:
        raise W2VError("Give either a corpus or --model, not both.")
    is_corpus = any(options[name] for name in ("format", "field", "markup", "strip", "lists", "list_separator"))
    if len(sources) == 1 and not is_corpus and _holds_vectors(sources[0]):
        model, sources = sources[0], []
    counted: Iterable[tuple[str, int | None]]
    if sources:
        if min_count is not None:
            options["min_count"] = min_count
        counts = w2v.count_words(find_sources(sources), threads=threads, progress=sys.stderr.isatty(), **options)
        counted = islice(counts.items(), limit)
    else:
        encoding = options.pop("encoding")
        warn_of_unused(ctx, "threads", *options, where="on a model, whose words are already counted")
        vectors = open_model(model, limit, encoding)
        if vectors.counts is None:
            warn_of_unused(ctx, "min_count", where="on vectors that have no counts")
        counted = zip_longest(vectors, [] if vectors.counts is None else vectors.counts.tolist())
    rows = islice(((word, count) for word, count in counted if count is None or count >= (min_count or 0)), top)
    if json:
        print_json({"words": [{"word": word, "count": count} for word, count in rows]})
    else:
        print_tsv(rows)


def _holds_vectors(path: str) -> bool:
    """Return whether a file is a model or another tool's vectors, and so is not a corpus."""
    from w2v.formats.detect import holds_vectors
    from w2v.formats.native import is_model
    from w2v.io.open import open_parts
    from w2v.io.tables.detect import kind_of

    if not Path(path).is_file() or kind_of(path):  # a pipe can be read only once
        return False
    try:
        with closing(open_parts(path)) as parts, warnings.catch_warnings(action="ignore"):
            first = next(parts, None)
            if first is None or (first.name != path and not holds_vectors(first)) or first.kind:
                return False  # rather than look through a whole archive of texts
            matrix = w2v.load(path, limit=20).matrix
    except W2VError:
        return is_model(path)
    return bool((matrix != matrix.round()).any())  # lines of whole numbers are ids
