"""Cut text and token lists into blocks of whole tokens, for the counter."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import islice
from numbers import Integral
from typing import Any

from w2v.corpus.interning import BREAK, GAP, pack
from w2v.errors import W2VError
from w2v.files.decoding import BLOCK_BYTES
from w2v.text.tokenizer import Tokenizer

MAX_RUN_BYTES = 1 << 28  # with no whitespace at all
HOW_TO_PASS_SENTENCES = (
    "A string is always a path. Pass sentences as lists of tokens, as in [s.split() for s in sentences], "
    "or write them to a file."
)
_UNICODE_SPACE = re.compile(r"[^\S\n]")


def whole_tokens(blocks: Iterable[bytes], ends: tuple[bytes, ...] = (b"\n", b" ", b"\t")) -> Iterator[bytes]:
    """The same text in blocks of about BLOCK_BYTES, each cut after the first of `ends` that it holds."""
    held: list[bytes] = []
    size = 0
    for block in blocks:
        size += len(block)
        cut = _cut(block, ends) if size >= BLOCK_BYTES // 2 else 0
        if size > 2 * BLOCK_BYTES and not cut:  # perhaps its only spaces are no-break ones
            block = _UNICODE_SPACE.sub(" ", block.decode()).encode()
            cut = _cut(block, ends)
        if cut:
            yield b"".join([*held, memoryview(block)[:cut]])
            held, size = [block[cut:]], len(block) - cut
        elif size > MAX_RUN_BYTES:
            raise W2VError(f"The text has no space or line end in {MAX_RUN_BYTES >> 20} MB. Split it into words first.")
        else:
            held.append(block)
    yield b"".join([*held, b"\n"])


def segmented(blocks: Iterable[bytes], tokenizer: Tokenizer) -> Iterator[bytes]:
    """Text with no spaces must be segmented where it stands: its raw tokens do not repeat."""
    from w2v.text.japanese import pieces

    for block in whole_tokens(blocks, (b"\n", "。".encode(), b" ")):
        for number, line in enumerate(block.decode().split("\n")):
            yield BREAK * (number > 0)
            for piece in pieces(line):
                yield pack(tokenizer.segments(piece)) + GAP


def token_lists(sentences: Iterable[Any]) -> Iterator[bytes]:
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, str | bytes):
            raise W2VError(f"Sentence {number} is a string. {HOW_TO_PASS_SENTENCES}")
        if isinstance(sentence, Set | Mapping) or not isinstance(sentence, Iterable):
            raise W2VError(f"Sentence {number} is a {type(sentence).__name__}. Pass each as a list of tokens.")
        tokens = iter(sentence)
        while part := list(islice(tokens, 1 << 16)):
            try:
                yield pack(part) + GAP
            except (TypeError, UnicodeEncodeError):
                yield pack(_as_token(token, number) for token in part) + GAP
        yield BREAK


def gathered(parts: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for part in parts:
        block += part
        if len(block) >= BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _cut(block: bytes, ends: tuple[bytes, ...]) -> int:
    return next((at + len(end) for end in ends if (at := block.rfind(end)) >= 0), 0)


def _as_token(token: Any, number: int) -> str:
    if type(token) is int or (isinstance(token, Integral) and not isinstance(token, bool)):
        return str(token)
    if isinstance(token, str) and not re.search("[\ud800-\udfff]", token):
        return token
    raise W2VError(f"Sentence {number} holds {token!r:.60}. Tokens must be valid Unicode strings, or integers.")
