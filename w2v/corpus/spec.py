"""What is to be read, and how: the user's sources and options, checked against each other."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from w2v.corpus.blocks import HOW_TO_PASS_SENTENCES
from w2v.corpus.settings import Reading, Tokenizing
from w2v.corpus.shards import Shard
from w2v.corpus.sources import Source, list_sources
from w2v.errors import W2VError, warn
from w2v.files.atomic import StrPath
from w2v.files.decoding import read_lines
from w2v.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class CorpusSpec:
    """Either files or token lists, and how to turn them into words."""

    files: list[Source]
    sentences: Iterable[Any] | None
    reading: Reading
    tokenizer: Tokenizer
    phrase_threshold: float | None = None
    shard: Shard | None = None  # on a cluster: the part to read

    def options(self) -> dict[str, Any]:
        """The flags that decide what a word is."""
        t = self.tokenizer
        return {
            "tokenizer": t.name,
            "keep_case": t.keep_case,
            "base_forms": t.base_forms,
            "phrases": self.phrase_threshold,
        }


def make_spec(
    source: Any, reading: Reading, tokenizing: Tokenizing, *, inherited: Tokenizer | None = None, cased: bool = False
) -> CorpusSpec:
    """New text for a model must be read by the `inherited` tokenizer, or keep its case if the model is `cased`."""
    files, sentences = _files_or_sentences(source)
    name, keep_case, base_forms = tokenizing.tokenizer, bool(tokenizing.keep_case), bool(tokenizing.base_forms)
    if sentences is not None and reading != Reading():
        raise W2VError("Token lists are used as given. Leave out the options that say how to read files.")
    if reading.group_by and name not in (None, "whitespace"):
        raise W2VError("With --group-by, each cell is one id, kept as written. Leave out --tokenizer.")
    if inherited is None:
        name = name or ("whitespace" if sentences is not None or reading.group_by else "words")
        tokenizer = Tokenizer(name, keep_case or cased, base_forms)
    elif (
        (name or inherited.name) != inherited.name
        or keep_case > inherited.keep_case
        or base_forms > inherited.base_forms
    ):
        raise W2VError(
            f"New text must be read as the model's own was, with the {inherited.name} tokenizer and its options. "
            "Leave out --tokenizer, --keep-case and --base-forms."
        )
    else:
        tokenizer = inherited
    tokenizer.segments("")  # a missing extra is found now
    if tokenizing.phrase_list is not None:
        tokenizer = _with_phrase_list(tokenizer, tokenizing.phrase_list, reading)
    return CorpusSpec(files, sentences, reading, tokenizer, tokenizing.threshold)


def _files_or_sentences(source: Any) -> tuple[list[Source], Iterable[Any] | None]:
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise W2VError(f"Cannot train on a {type(source).__name__}. Pass paths, or an iterable of token lists.")
    items = iter(source)
    head = list(islice(items, 1))
    if not head or not isinstance(head[0], str | os.PathLike | Source):
        return [], chain(head, items)
    paths = []
    for path in chain(head, items):
        if not isinstance(path, str | os.PathLike | Source):
            raise W2VError(f"Paths and token lists cannot be mixed. {HOW_TO_PASS_SENTENCES}")
        if isinstance(path, str) and path != "-" and not os.path.exists(path):  # noqa: PTH110 (it may be no path at all)
            raise W2VError(f"{path[:300]!r} does not exist. Check the path. {HOW_TO_PASS_SENTENCES}")
        paths.append(path)
    return list_sources(paths), None


def _with_phrase_list(tokenizer: Tokenizer, path: StrPath, reading: Reading) -> Tokenizer:
    try:
        lines = list(read_lines(path))
    except W2VError:
        if not reading.encoding:
            raise
        lines = list(read_lines(path, encoding=reading.encoding))
    phrases = [phrase for line in lines if len(phrase := tuple(tokenizer.segments(line))) > 1]
    if not phrases:
        warn(f"{path} has no line of two or more words, so it adds no phrase.")
    return replace(tokenizer, listed=tuple(dict.fromkeys([*tokenizer.listed, *phrases])))
