"""word2vec text, fastText's .vec and GloVe: on each line, a word and its numbers."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np

from w2v.errors import W2VError, warn
from w2v.formats.rows import MAX_DIM, MAX_WORD_BYTES, Header, Rows, check_count, check_dim, how_to_salvage, shown

MAX_LINE_BYTES = MAX_WORD_BYTES + 32 * MAX_DIM
_NUMBER = re.compile(rb"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf(?:inity)?|nan(?:\(\w*\))?)", re.IGNORECASE)


def sample_lines(head: bytes) -> list[bytes]:
    """The first few lines that are not blank. The last may be cut."""
    return [line for line in head.split(_line_end(head), 200)[:200] if line.strip()][:20]


def are_rows(lines: list[bytes]) -> bool:
    """Whether most of the lines end in a number, with something before it."""
    ends = (line.rsplit(None, 1) for line in lines)
    return 2 * sum(len(end) == 2 and bool(_NUMBER.fullmatch(end[1])) for end in ends) >= len(lines) > 0


def read_text(head: bytes, blocks: Iterable[bytes], header: Header | None, limit: int | None, name: str) -> Rows:
    """`head` and then `blocks` are the file, after the header's line if it has one."""
    dim = header.dim if header else _usual_dim(sample_lines(head))
    check_dim(dim, name)
    words: list[bytes] = []
    values = bytearray()
    number = 2 if header else 1  # of the first line in the batch
    for batch in _batches(head, blocks, name):
        lines = [(at, line) for at, line in enumerate(batch, number) if line and not line.isspace()]
        lines = lines[: limit and limit - len(words)]
        number += len(batch)
        if lines:
            new_words, matrix = _plain_rows([line for _, line in lines], dim) or _odd_rows(lines, dim, len(words), name)
            words += new_words
            values += matrix.data
        if len(words) == limit:
            break
    _check_spaces(words, dim, name)
    if header:
        check_count(len(words), header, limit, name)
    return words, values


def write_text(file: IO[bytes], words: Sequence[str], matrix: np.ndarray, *, header: bool = True) -> None:
    if header:
        file.write(b"%d %d\n" % matrix.shape)
    for word, row in zip(words, matrix, strict=True):
        file.write(f"{word} {decimals(row)}\n".encode())


def decimals(row: np.ndarray, separator: str = " ") -> str:
    """The shortest decimals that give these float32 values back."""
    return separator.join(map(str, row))


def _line_end(head: bytes) -> bytes:
    return b"\r" if b"\n" not in head and b"\r" in head else b"\n"


def _batches(head: bytes, blocks: Iterable[bytes], name: str) -> Iterator[list[bytes]]:
    end = _line_end(head)
    *lines, rest = head.split(end)
    yield lines
    for block in blocks:
        if len(rest) > MAX_LINE_BYTES:
            raise W2VError(
                f"{name} has a line of over {MAX_LINE_BYTES:,} bytes, too long for a vector. Check the file."
            )
        *lines, rest = (rest + block).split(end)
        yield lines
    yield [rest]


def _usual_dim(lines: list[bytes]) -> int:
    return Counter(map(_count_numbers, lines)).most_common(1)[0][0] if lines else 0


def _count_numbers(line: bytes) -> int:
    """How many numbers end the line. Its first field is the word, even if that is a number too."""
    fields = line.split()[:0:-1]
    return next((at for at, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _plain_rows(lines: list[bytes], dim: int) -> tuple[list[bytes], np.ndarray] | None:
    """The fast way, if each line is one word and `dim` ordinary numbers."""
    try:
        words, numbers = zip(*(line.split(None, 1) for line in lines), strict=True)
        matrix = np.loadtxt(numbers, np.float32, comments=None, ndmin=2, encoding="ascii")
    except ValueError:
        return None
    return (list(words), matrix) if matrix.shape == (len(lines), dim) else None


def _odd_rows(lines: list[tuple[int, bytes]], dim: int, before: int, name: str) -> tuple[list[bytes], np.ndarray]:
    """The careful way: the last `dim` fields are the vector, and all before them is the word."""
    words, matrix = [], np.empty((len(lines), dim), np.float32)
    for row, (number, line) in enumerate(lines):
        word, *fields = line.rsplit(None, dim)
        if len(fields) == dim - 1 and line.startswith(b" "):  # the word is a space, or nothing
            word, fields = line[: len(line) - len(line.lstrip()) - 1], [word.strip(), *fields]
        bad = next((field for field in fields if not _NUMBER.fullmatch(field)), None)
        if bad or len(fields) < dim:
            found = f"has {shown(bad)} among them" if bad else f"has {len(fields)}"
            raise W2VError(
                f"{name}, line {number}: {shown(word)} should have {dim} numbers, and {found}. Mend that line. "
                f"If the file is damaged: {how_to_salvage(before + row).lower()}"
            )
        words.append(word.strip() or word)
        with np.errstate(over="ignore"):
            matrix[row] = [float(field.partition(b"(")[0]) for field in fields]  # Windows writes -nan(ind)
    return words, matrix


def _check_spaces(words: list[bytes], dim: int, name: str) -> None:
    """A word with spaces may be just that, or a row with too many numbers."""
    spaced = [word for word in words if len(word.split(None, 1)) > 1]
    surplus = [word for word in spaced if _count_numbers(word)]
    if 2 * len(surplus) > len(words):
        raise W2VError(
            f"{name}: the header says {dim} dimensions, but {shown(surplus[0].split()[0])} and most other words have "
            f"{dim + _count_numbers(surplus[0])} numbers. Correct the first line."
        )
    if spaced:
        warn(
            f"{name}: {len(spaced):,} line(s) have more than a word and {dim} numbers. "
            f"They were read as words with spaces, such as {shown((surplus or spaced)[0])}."
        )
