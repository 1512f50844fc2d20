"""w2v vocab"""

import sys
from collections.abc import Iterable
from itertools import islice, zip_longest
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from w2v.cli.arguments import Json, Limit, Model, expanded, open_model
from w2v.cli.flags import warn_of_unused, with_flags
from w2v.cli.output import print_json, print_tsv
from w2v.corpus.options import Reading, Tokenizing
from w2v.errors import W2VError
from w2v.training.options import DEFAULTS


@with_flags
def vocab(
    *,
    ctx: Context,
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="A corpus, as for train. Without one, the model.")
    ] = None,
    model: Model = None,
    limit: Limit = None,
    top: Annotated[int | None, Option("--top", "-n", min=1, metavar="N", help="Only the N commonest.")] = None,
    min_count: Annotated[
        int | None, Option(min=1, metavar="N", help="Leave out words seen fewer times.  [default: 5 for a corpus]")
    ] = None,
    threads: Annotated[int | None, Option(min=1, max=1024, metavar="N", help="[default: all usable cores]")] = None,
    tokenizing: Tokenizing,
    reading: Reading,
    as_json: Json = False,
) -> None:
    """List the words of a corpus or a model, with their counts.

    It prints TSV, with the commonest first.

    \b
      w2v vocab corpus.txt -n 20
    """
    sources = expanded(sources or [])
    if sources and model:
        raise W2VError("Give either a corpus or --model, not both.")
    is_read_as_text = reading.format or reading.field or reading.markup or reading.strip or reading.lists
    if len(sources) == 1 and not is_read_as_text and _holds_vectors(sources[0]):
        model, sources = sources[0], []
    counted: Iterable[tuple[str, int | None]]
    if sources:
        from w2v.corpus.ingest import count_words
        from w2v.corpus.sources import list_sources

        options = {
            "min_count": min_count or DEFAULTS["min_count"],
            "threads": threads,
            **vars(reading),
            **vars(tokenizing),
        }
        counted = islice(count_words(list_sources(sources), progress=sys.stderr.isatty(), **options).items(), limit)
    else:
        warn_of_unused(
            ctx, "threads", Tokenizing, Reading, but="encoding", where="on a model, whose words are as they are"
        )
        vectors = open_model(model, limit, reading.encoding)
        if vectors.counts is None:
            warn_of_unused(ctx, "min_count", where="on vectors that have no counts")
        counted = zip_longest(vectors, [] if vectors.counts is None else vectors.counts.tolist())
    rows = islice(((word, count) for word, count in counted if count is None or count >= (min_count or 0)), top)
    if as_json:
        print_json({"words": [{"word": word, "count": count} for word, count in rows]})
    else:
        print_tsv(rows)


def _holds_vectors(path: str) -> bool:
    """A model is not text, and another tool's vectors would make a corpus of numbers."""
    import warnings
    from contextlib import closing

    from w2v.formats.detect import holds_vectors, read_vectors
    from w2v.io.open import open_parts
    from w2v.io.tables.detect import kind_of

    if not Path(path).is_file() or kind_of(path):  # a pipe can be read only once
        return False
    try:
        with closing(open_parts(path)) as parts, warnings.catch_warnings(action="ignore"):
            first = next(parts, None)
            if first is None or (first.name != path and not holds_vectors(first)) or first.kind:
                return False  # rather than look through a whole archive of texts
            matrix = read_vectors(path, limit=20).vectors
    except W2VError:
        from w2v.formats.native import is_model

        return is_model(path)
    return bool((matrix != matrix.round()).any())  # lines of whole numbers are ids
