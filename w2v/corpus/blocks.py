"""Cut text and token lists into blocks of whole tokens, for the counter."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import islice
from numbers import Integral
from typing import Any

from w2v.corpus.interning import pack
from w2v.errors import W2VError, warn
from w2v.files.decoding import BLOCK_BYTES
from w2v.text.splitting import BREAK, GAP
from w2v.text.tokenizer import Tokenizer

MAX_RUN_BYTES = 1 << 28  # with no whitespace at all
HOW_TO_PASS_SENTENCES = "Here a string is always a path. Pass sentences as texts=..., or as lists of tokens."


def whole_tokens(blocks: Iterable[bytes], tokenizer: Tokenizer, name: str = "The text") -> Iterator[bytes]:
    """The same words and then a line end, in blocks of about BLOCK_BYTES, each cut at the best place in it."""
    ends = (b"\n", "。".encode(), b" ") if tokenizer.segmenter else (b"\n", b" ", b"\t")
    held: list[bytes] = []
    size, in_long_word = 0, False
    for block in blocks:
        size += len(block)
        cut = _cut(block, ends) if size >= BLOCK_BYTES // 2 else 0
        if size > BLOCK_BYTES // 2 and not cut:  # perhaps something else parts its words
            block = tokenizer.spaced(block.decode()).encode()
            cut = _cut(block, ends)
        if cut:
            yield b"".join([*held, memoryview(block)[:cut]])
            held, size, in_long_word = [block[cut:]], len(block) - cut, False
        elif size > MAX_RUN_BYTES:
            raise W2VError(f"{name} has no space or line end in {MAX_RUN_BYTES >> 20} MB. Split it into words first.")
        else:
            # A word this long will be skipped and counted, and its beginning is enough for that.
            was_in_long_word, in_long_word = in_long_word, size > BLOCK_BYTES and _is_one_word(block, tokenizer)
            held += [] if was_in_long_word and in_long_word else [block]
    yield b"".join([*held, b"\n"])


def in_batches(blocks: Iterable[bytes], most: int) -> Iterator[list[bytes]]:
    """They begin small, since nearly all the words of the first blocks are new, and one thread must add those."""
    rest, size = iter(blocks), 1
    while batch := list(islice(rest, size)):
        yield batch
        size = min(2 * size, most)


def token_lists(sentences: Iterable[Any]) -> Iterator[bytes]:
    empty = 0
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, str | bytes):
            raise W2VError(f"Sentence {number} is a string. {HOW_TO_PASS_SENTENCES}")
        if type(sentence) is not list and (isinstance(sentence, Set | Mapping) or not isinstance(sentence, Iterable)):
            raise W2VError(f"Sentence {number} is a {type(sentence).__name__}. Pass each as a list of tokens.")
        tokens = iter(sentence)
        while part := list(islice(tokens, 1 << 16)):
            try:
                packed = pack(part)
            except (TypeError, UnicodeEncodeError):
                packed = pack(_as_token(token, number) for token in part)
            empty += part.count("") if GAP + GAP in GAP + packed + GAP else 0
            yield packed + GAP
        yield BREAK
    if empty:
        warn(f'Left out {empty:,} empty token(s). Split with text.split(), since text.split(" ") makes them.')


def gathered(parts: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for part in parts:
        block += part
        if len(block) >= BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _is_one_word(block: bytes, tokenizer: Tokenizer) -> bool:
    if tokenizer.segmenter or len(block) < BLOCK_BYTES // 2:
        return False
    text = block.decode()
    words = [text] if text.isalnum() else tokenizer.segments(text)
    return len(words) == 1 and 2 * len(words[0]) > len(text)


def _cut(block: bytes, ends: tuple[bytes, ...]) -> int:
    return next((at + len(end) for end in ends if (at := block.rfind(end)) >= 0), 0)


def _as_token(token: Any, number: int) -> str:
    if type(token) is int or (isinstance(token, Integral) and not isinstance(token, bool)):
        return str(token)
    if isinstance(token, str) and not re.search("[\ud800-\udfff]", token):
        return token
    raise W2VError(f"Sentence {number} holds {token!r:.60}. Tokens must be valid Unicode strings, or integers.")
