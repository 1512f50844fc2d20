"""What is to be read, and how: the user's sources and options, checked against each other."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from w2v.corpus.blocks import HOW_TO_PASS_SENTENCES
from w2v.corpus.sequences import held_texts
from w2v.corpus.settings import Reading, Tokenizing
from w2v.corpus.shards import Shard
from w2v.corpus.sources import Source, list_sources
from w2v.errors import W2VError, mention, warn
from w2v.files.decoding import read_lines
from w2v.files.paths import exists
from w2v.tables.frames import frame_table, is_frame, values_of
from w2v.text.segmenters import LANGUAGES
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
    lines: Iterator[bytes] | None = None  # the files' text, if something else reads them
    may_choose: bool = False  # whether the tokenizer may still follow the language of the text
    begun: Iterator[bytes] | None = None  # the whole text, if its start has been looked at

    def options(self) -> dict[str, Any]:
        """The flags that decide what a word is."""
        t = self.tokenizer
        options = {"tokenizer": t.name, "keep_case": t.keep_case, "base_forms": t.base_forms}
        later = {"language": t.language, "rules": t.version if t.version > 1 else None}  # absent from old checkpoints
        return options | {"phrases": self.phrase_threshold} | {name: value for name, value in later.items() if value}

    def with_rules(self, version: int, tokenizing: Tokenizing) -> "CorpusSpec":
        """For a run that is resumed: it keeps the rules that it began with."""
        if version == self.tokenizer.version:
            return self
        tokenizer = _with_phrase_list(replace(self.tokenizer, version=version, listed=()), tokenizing, self.reading)
        return replace(self, tokenizer=tokenizer, reading=self.reading.under_rules(version))


def make_spec(
    source: Any,
    reading: Reading,
    tokenizing: Tokenizing,
    *,
    texts: Iterable[str] | None = None,
    inherited: Tokenizer | None = None,
    cased: bool = False,
) -> CorpusSpec:
    """New text for a model must be read by the `inherited` tokenizer, or keep its case if the model is `cased`."""
    files, sentences = _files_or_sentences(source) if texts is None else ([_texts(texts, source, reading)], None)
    name, language = tokenizing.tokenizer, tokenizing.language
    keep_case, base_forms = bool(tokenizing.keep_case), bool(tokenizing.base_forms)
    if sentences is not None and reading != Reading():
        raise W2VError("Token lists are used as given. Leave out the options that say how to read files.")
    if reading.gives_ids and name not in (None, "whitespace"):
        raise W2VError(
            f"With {mention('group_by')} or {mention('lists', True)}, each item is one id, kept as written. "
            f"Leave out {mention('tokenizer')}."
        )
    if reading.gives_ids and reading.unit != "line":
        warn(f"{mention('unit')} has no effect on ids: each group or list is one sequence.")
    if inherited is None:
        usual = (
            "whitespace" if sentences is not None or reading.gives_ids else language if language in LANGUAGES else ""
        )
        tokenizer = Tokenizer(
            name or usual or ("ja" if base_forms else "words"), keep_case or cased, base_forms, language=language
        )
    elif (
        (name or inherited.name) != inherited.name
        or language not in (None, inherited.language, inherited.segmenter)
        or keep_case > inherited.keep_case
        or base_forms > inherited.base_forms
    ):
        raise W2VError(
            f"New text must be read as the model's own was, with the {inherited.name} tokenizer and its options. "
            f"Leave out {mention('tokenizer')}, {mention('language')}, {mention('keep_case', True)} and "
            f"{mention('base_forms', True)}."
        )
    else:
        tokenizer = inherited
    tokenizer.segments("")  # a missing extra is found now
    reading = reading.under_rules(tokenizer.version)
    is_open = tokenizer.name == "words" and not (inherited or name or language or tokenizing.phrase_list)
    tokenizer = _with_phrase_list(tokenizer, tokenizing, reading)
    return CorpusSpec(files, sentences, reading, tokenizer, tokenizing.threshold, may_choose=is_open)


def _texts(texts: Iterable[str], source: Any, reading: Reading) -> Source:
    if source is not None:
        raise W2VError("Give either a source or texts=, not both.")
    if isinstance(texts, str | bytes | os.PathLike) or not (isinstance(texts, Iterable) or is_frame(texts)):
        raise W2VError("texts= takes an iterable of strings, as in texts=[text]. A path goes in the first argument.")
    if reading.format or reading.field or reading.encoding or is_frame(texts):
        raise W2VError("texts= takes strings. A table or a file goes in the first argument, with field= and the like.")
    return Source("texts", named=False, held=held_texts(texts, reading))


def _files_or_sentences(source: Any) -> tuple[list[Source], Iterable[Any] | None]:
    if source is None:
        raise W2VError("There is nothing to train on. Pass paths, a table or token lists, or strings as texts=.")
    if is_frame(source):
        return [Source("a table in memory", named=False, held=frame_table(source))], None
    if isinstance(source, str | os.PathLike):
        source = [source]
    if isinstance(source, bytes) or not isinstance(source, Iterable):
        raise W2VError(f"Cannot train on a {type(source).__name__}. Pass paths, or an iterable of token lists.")
    items = values_of(source)
    head = list(islice(items, 1))
    if not head or not isinstance(head[0], str | os.PathLike | Source):
        return [], chain(head, items)
    paths = []
    for path in chain(head, items):
        if not isinstance(path, str | os.PathLike | Source):
            raise W2VError(f"Paths and token lists cannot be mixed. {HOW_TO_PASS_SENTENCES}")
        if isinstance(path, str) and not exists(path):
            raise W2VError(f"{path[:300]!r} does not exist. Check the path. {HOW_TO_PASS_SENTENCES}")
        paths.append(path)
    return list_sources(paths), None


def _with_phrase_list(tokenizer: Tokenizer, tokenizing: Tokenizing, reading: Reading) -> Tokenizer:
    if (path := tokenizing.phrase_list) is None:
        return tokenizer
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
