"""From what the user gave to counted words."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from tqdm.auto import tqdm

from w2v.corpus import feeding, suitability
from w2v.corpus.counting import Counter
from w2v.corpus.phrases import THRESHOLD, join_phrases
from w2v.corpus.shares import Share
from w2v.corpus.sources import Reading, Source, list_sources, read_blocks, read_groups
from w2v.errors import W2VError, warn
from w2v.files.atomic import StrPath
from w2v.files.decoding import read_lines
from w2v.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Text:
    """Either files or token lists, and how to turn them into words."""

    files: list[Source]
    sentences: Iterable[Any] | None
    reading: Reading
    tokenizer: Tokenizer
    phrase_threshold: float | None = None
    share: Share | None = None  # on a cluster: the part to read

    def options(self) -> dict[str, Any]:
        """The flags that decide what a word is."""
        t = self.tokenizer
        return {
            "tokenizer": t.name,
            "keep_case": t.keep_case,
            "base_forms": t.base_forms,
            "phrases": self.phrase_threshold,
        }


def make_text(
    source: Any,
    reading: Reading,
    *,
    name: str | None = None,
    keep_case: bool = False,
    base_forms: bool = False,
    phrases: bool = False,
    phrase_threshold: float | None = None,
    phrase_list: StrPath | None = None,
    inherited: Tokenizer | None = None,
    cased: bool = False,
) -> Text:
    """New text for a model must be read by the `inherited` tokenizer, or keep its case if the model is `cased`."""
    files, sentences = _files_or_sentences(source)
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
    if phrase_list is not None:
        tokenizer = _with_phrase_list(tokenizer, phrase_list, reading)
    if phrases and phrase_threshold is None:
        phrase_threshold = THRESHOLD
    return Text(files, sentences, reading, tokenizer, phrase_threshold)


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
            raise W2VError(f"Paths and token lists cannot be mixed. {feeding.HOW_TO_PASS_SENTENCES}")
        if isinstance(path, str) and path != "-" and not os.path.exists(path):  # noqa: PTH110 (it may be no path at all)
            raise W2VError(f"{path[:300]!r} does not exist. Check the path. {feeding.HOW_TO_PASS_SENTENCES}")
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


def count(text: Text, min_count: int, *, progress: bool = False) -> tuple[Counter, Tokenizer]:
    """Read the text, once. Returns its words, and the tokenizer with any phrases that were learned."""
    counter = Counter(text.tokenizer.segments)
    add, blocks = _feed(text, counter)
    bar = tqdm(desc="reading", unit=" words", unit_scale=True, leave=False, disable=not progress)
    with bar, ThreadPoolExecutor(1) as counting:  # this thread reads and decompresses meanwhile
        pending = counting.submit(add, b"")
        for block in blocks:
            pending.result()
            pending = counting.submit(add, block)
            bar.update(counter.tokens - bar.n)
        pending.result()
    return counter, join_phrases(counter, text.tokenizer, text.phrase_threshold, min_count)


def _feed(text: Text, counter: Counter) -> tuple[Callable[[bytes], None], Iterator[bytes]]:
    sentences, share = text.sentences, text.share
    if text.reading.group_by:
        groups = read_groups(text.files, text.reading)
        sentences = islice(groups, share.index, None, share.readers) if share else groups
    if sentences is not None:
        return counter.add_tokens, feeding.gathered(feeding.token_lists(sentences))
    blocks = _shared_blocks(text, share) if share else read_blocks(text.files, text.reading)
    if text.tokenizer.name == "ja":
        return counter.add_tokens, feeding.gathered(feeding.segmented(blocks, text.tokenizer))
    blocks = feeding.whole_tokens(blocks)
    return counter.add_text, suitability.checked(blocks) if text.tokenizer.name == "words" else blocks


def _shared_blocks(text: Text, share: Share) -> Iterator[bytes]:
    own, split = ([text.files[n] for n in numbers] for numbers in (share.own, share.split))
    yield from read_blocks(own, text.reading, whole=False)
    yield from share.slices(feeding.whole_tokens(read_blocks(split, text.reading, whole=len(split) == len(text.files))))
