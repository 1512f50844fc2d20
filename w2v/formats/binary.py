"""word2vec binary: after the header, each word, a space, its float32 values and perhaps a newline."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import IO

import numpy as np

from w2v.errors import W2VError
from w2v.formats.rows import MAX_WORD_BYTES, Header, Rows, check_count, how_to_salvage, shown


def read_binary(head: bytes, blocks: Iterable[bytes], header: Header, limit: int | None, name: str) -> Rows:
    """`head` and then `blocks` are the file after the header's line."""
    size = 4 * header.dim
    words: list[bytes] = []
    values = bytearray()
    rest = b""
    for block in chain([head], blocks):
        data, at = rest + block, 0
        view = memoryview(data)
        while len(words) != limit and 0 <= (space := data.find(b" ", at)) < len(data) - size:
            words.append(data[at:space].lstrip(b"\n"))
            at = space + 1 + size
            values += view[space + 1 : at]
        rest = data[at:]
        if len(words) == limit or len(rest) > MAX_WORD_BYTES + size:
            break
    if len(words) != limit and rest.strip():
        raise _broken_row(rest, len(words), header, name)
    _check_words(words, header, name)
    check_count(len(words), header, limit, name)
    return words, values


def write_binary(file: IO[bytes], words: Sequence[str], matrix: np.ndarray, *, header: bool = True) -> None:
    if header:
        file.write(b"%d %d\n" % matrix.shape)
    for word, row in zip(words, matrix, strict=True):
        file.write(b"%b %b\n" % (word.encode(), row.astype("<f4").tobytes()))


def _broken_row(rest: bytes, before: int, header: Header, name: str) -> W2VError:
    word, _, data = rest.lstrip(b"\n").partition(b" ")
    return W2VError(
        f"{name}, row {before + 1:,} of {header.rows:,}: {shown(word)} should have {header.dim} numbers, "
        f"and has {len(data) // 4 if len(word) <= MAX_WORD_BYTES else 0}. {how_to_salvage(before)}"
    )


def _check_words(words: list[bytes], header: Header, name: str) -> None:
    """Under a header with the wrong size, pieces of the vectors are taken for words."""
    sample = [word.decode(errors="replace") for word in words[1:1000]]
    garbled = sum(any(character < " " for character in word) and "\ufffd" in word for word in sample)
    if garbled > max(2, len(sample) / 20):
        raise W2VError(
            f"{name} does not hold float32 vectors of {header.dim} dimensions, as its header says. "
            "Export it again from the program that made it."
        )
