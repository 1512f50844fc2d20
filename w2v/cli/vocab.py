"""w2v vocab"""

import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from w2v.cli import options, reading
from w2v.cli.output import print_json, print_tsv
from w2v.errors import W2VError


def vocab(
    sources: Annotated[
        list[str] | None, Argument(metavar="[SOURCE]...", help="A corpus, as for train. Without one, the model.")
    ] = None,
    model: options.Model = None,
    limit: options.Limit = None,
    top: Annotated[int | None, Option("--top", "-n", min=1, metavar="N", help="Only the N commonest.")] = None,
    min_count: Annotated[
        int | None, Option(min=1, metavar="N", help="Leave out words seen fewer times.  [default: 5 for a corpus]")
    ] = None,
    tokenizer: reading.Tokenizer = None,
    keep_case: reading.KeepCase = False,
    base_forms: reading.BaseForms = False,
    phrases: reading.Phrases = False,
    phrase_threshold: reading.PhraseThreshold = None,
    phrase_list: reading.PhraseList = None,
    format: reading.Format = None,
    field: reading.Field = None,
    encoding: reading.Encoding = None,
    errors: reading.Errors = "strict",
    unit: reading.Unit = "line",
    group_by: reading.GroupBy = None,
    order_by: reading.OrderBy = None,
    as_json: options.Json = False,
) -> None:
    """List words and their counts, of a corpus or a model, commonest first, as TSV."""
    if sources and model:
        raise W2VError("Give either a corpus or --model, not both.")
    if sources and len(sources) == 1 and not format and _holds_vectors(sources[0]):
        model, sources = sources[0], None
    words: Sequence[str]
    if sources:
        from w2v.corpus import reading as corpus
        from w2v.corpus.sources import Reading, list_sources
        from w2v.corpus.vocabulary import choose_words
        from w2v.training.settings import DEFAULTS, checked

        checked(phrase_threshold=phrase_threshold)
        least = min_count or DEFAULTS["min_count"]
        text = corpus.make_text(
            list_sources(sources),
            Reading(
                format=format,
                field=field,
                encoding=encoding,
                errors=errors,
                unit=unit,
                group_by=group_by,
                order_by=order_by,
            ),
            name=tokenizer,
            keep_case=keep_case,
            base_forms=base_forms,
            phrases=phrases,
            phrase_threshold=phrase_threshold,
            phrase_list=phrase_list,
        )
        counter, _ = corpus.count(text, least, progress=sys.stderr.isatty())
        vocabulary = choose_words(counter, least)
        words, counts = vocabulary.words[:limit], vocabulary.counts[:limit].tolist()
    else:
        vectors = options.open_model(model, limit)
        words, counts = vectors.words, [None] * len(vectors) if vectors.counts is None else vectors.counts.tolist()
    rows = islice(((w, n) for w, n in zip(words, counts, strict=True) if n is None or n >= (min_count or 0)), top)
    if as_json:
        print_json({"words": [{"word": word, "count": count} for word, count in rows]})
    else:
        print_tsv(rows)


def _holds_vectors(path: str) -> bool:
    """A model is not text, and another tool's vectors would make a corpus of numbers."""
    import warnings

    from w2v.formats.reading import read_vectors

    if not Path(path).is_file():  # a pipe can be read only once
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            matrix = read_vectors(path, limit=20).vectors
    except W2VError:
        from w2v.formats.model import is_model

        return is_model(path)
    return bool((matrix != matrix.round()).any())  # lines of whole numbers are ids
