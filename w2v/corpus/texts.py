"""Texts that must keep their places, as a stream of ids with one END after each."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from numbers import Integral
from typing import Any, NamedTuple

from w2v.corpus.blocks import gathered, in_batches, token_lists, whole_tokens
from w2v.corpus.numbering import Numbering
from w2v.corpus.phrases import Joiner
from w2v.corpus.spool import Blocks
from w2v.errors import W2VError
from w2v.files.decoding import BLOCK_BYTES


class Lines(NamedTuple):
    """A text on each line, in blocks of UTF-8 that are not empty."""

    blocks: Iterator[bytes]
    name: str = "The text"


def ids_of(texts: Iterable[Any] | Lines, numbering: Numbering) -> Blocks:
    """A text is a string or a list of tokens. The tokenizer's phrases are joined. A block may end inside a text."""
    tokenizer, ids = numbering.tokenizer, _unjoined(texts, numbering)
    for phrases in filter(None, (tokenizer.listed, tokenizer.learned)):
        ids = Joiner(numbering, phrases, tokenizer).joined(ids)
    return ids


def _unjoined(texts: Iterable[Any] | Lines, numbering: Numbering) -> Blocks:
    if isinstance(texts, Lines):
        yield from _of_lines(texts, numbering)
        return
    rest: Iterator[Any] = iter(texts)
    for kind, alike in groupby(rest, type):
        if issubclass(kind, str):
            yield from _of_lines(Lines(as_lines(alike)), numbering)
        else:
            for batch in in_batches(gathered(token_lists(map(_tokens, alike))), numbering.threads):
                yield from numbering.of_tokens(batch)


def _of_lines(lines: Lines, numbering: Numbering) -> Blocks:
    if first := next(lines.blocks, b""):
        whole = whole_tokens(_without_the_last_end(first, lines.blocks), numbering.tokenizer, lines.name)
        yield from chain.from_iterable(map(numbering.of_texts, in_batches(whole, numbering.threads)))


def _without_the_last_end(block: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
    for following in rest:
        yield block
        block = following
    yield block.removesuffix(b"\n")


def as_lines(texts: Iterator[str]) -> Iterator[bytes]:
    count = 16
    while some := list(islice(texts, count)):
        text = "\n".join([*some, ""])
        if text.count("\n") > len(some):
            text = "\n".join([*(one.replace("\n", " ") for one in some), ""])
        count = max(1, min(4 * count, count * BLOCK_BYTES // len(text)))
        yield from (text[at : at + BLOCK_BYTES].encode(errors="replace") for at in range(0, len(text), BLOCK_BYTES))


def _tokens(text: Any) -> list[str]:
    tokens = list(text) if isinstance(text, Iterable) and not isinstance(text, bytes | Mapping) else [None]
    if not all(isinstance(token, str | Integral) for token in tokens):
        raise W2VError(f"A text is {text!r:.60}, not a string. Pass a list of strings, or of token lists.")
    return list(filter(None, map(str, tokens)))
