"""This module reads and writes the C tool's files, and those that follow them.

Text has a word and its numbers on each line. fastText's .vec is the same, and GloVe's lacks only the header. Binary has
each word, a space, its float32 values and perhaps a newline. A vocabulary file, which gensim calls `fvocab`, has a word
and its count on each line.
"""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import IO

import numpy as np

from w2v.errors import DamagedFileError, W2VError, plural, warn
from w2v.formats.rows import MAX_DIM, MAX_WORD_BYTES, Header, Rows, check_count, check_dim, how_to_salvage, shown
from w2v.io.decoding import read_lines
from w2v.io.paths import display_name
from w2v.io.tables.values import PRINTED, number

MAX_LINE_BYTES = MAX_WORD_BYTES + 32 * MAX_DIM
_NUMBER = re.compile(PRINTED.encode())
_LAST_CELL = re.compile(r'[ \t,;]"?(\d[^ \t,;"]*)"?\Z')  # also as a spreadsheet saves it
_MOST_HEADINGS = 10  # lines before the first count


def sample_lines(head: bytes) -> list[bytes]:
    """Return the first few lines that are not blank. The last may be cut."""
    return [line for line in head.split(_line_end(head), 200)[:200] if line.strip()][:20]


def are_rows(lines: list[bytes]) -> bool:
    """Return whether most of the lines end in a number, with something before it."""
    ends = (line.rsplit(None, 1) for line in lines)
    return 2 * sum(len(end) == 2 and bool(_NUMBER.fullmatch(end[1])) for end in ends) >= len(lines) > 0


def read_text(head: bytes, blocks: Iterable[bytes], header: Header | None, limit: int | None, name: str) -> Rows:
    """Read the text format. `head` and then `blocks` are the file, after the header's line if it has one."""
    dim = header.dim if header else _usual_dim(sample_lines(head))
    check_dim(dim, name)
    words: list[bytes] = []
    values = bytearray()
    first = 2 if header else 1  # of the first line in the batch
    for batch in _batches(head, blocks, name):
        lines = [(at, line) for at, line in enumerate(batch, first) if line and not line.isspace()]
        lines = lines[: limit and limit - len(words)]
        first += len(batch)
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
    """Return the shortest decimals that give these float32 values back."""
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
    """Return how many numbers end the line. Its first field is the word, even if that is a number too."""
    fields = line.split()[:0:-1]
    return next((at for at, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _plain_rows(lines: list[bytes], dim: int) -> tuple[list[bytes], np.ndarray] | None:
    """Parse lines the fast way, if each is one word and `dim` ordinary numbers."""
    try:
        words, rest = zip(*(line.split(None, 1) for line in lines), strict=True)
        matrix = np.loadtxt(rest, np.float32, comments=None, ndmin=2, encoding="ascii")
    except ValueError:
        return None
    return (list(words), matrix) if matrix.shape == (len(lines), dim) else None


def _odd_rows(lines: list[tuple[int, bytes]], dim: int, before: int, name: str) -> tuple[list[bytes], np.ndarray]:
    """Parse lines the careful way: the last `dim` fields are the vector, and all before them is the word."""
    words, matrix = [], np.empty((len(lines), dim), np.float32)
    for row, (line_number, line) in enumerate(lines):
        word, *fields = line.rsplit(None, dim)
        if len(fields) == dim - 1 and line.startswith(b" "):  # the word is a space, or nothing
            word, fields = line[: len(line) - len(line.lstrip()) - 1], [word.strip(), *fields]
        bad = next((field for field in fields if not _NUMBER.fullmatch(field)), None)
        if bad or len(fields) < dim:
            found = f"has {shown(bad)} among them" if bad else f"has {len(fields)}"
            raise DamagedFileError(
                f"{name}, line {line_number}: {shown(word)} should have {dim} numbers, and {found}. Fix that line. "
                f"Is the file damaged? {how_to_salvage(before + row)}"
            )
        words.append(word.strip() or word)
        with np.errstate(over="ignore"):
            matrix[row] = [float(field.partition(b"(")[0]) for field in fields]  # Windows writes -nan(ind)
    return words, matrix


def _check_spaces(words: list[bytes], dim: int, name: str) -> None:
    """Warn or raise if words have spaces, since such a row may instead have too many numbers."""
    spaced = [word for word in words if len(word.split(None, 1)) > 1]
    surplus = [word for word in spaced if _count_numbers(word)]
    if 2 * len(surplus) > len(words):
        raise W2VError(
            f"{name}: the header says {dim} dimensions, but {shown(surplus[0].split()[0])} and most other words have "
            f"{dim + _count_numbers(surplus[0])} numbers. Correct the first line."
        )
    if spaced:
        warn(
            f"{name} has {plural(len(spaced), 'line')} with more than a word and {dim} numbers. "
            f"They were read as words with spaces, such as {shown((surplus or spaced)[0])}."
        )


def read_binary(head: bytes, blocks: Iterable[bytes], header: Header, limit: int | None, name: str) -> Rows:
    """Read the binary format. `head` and then `blocks` are the file after the header's line."""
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
    return DamagedFileError(
        f"{name}, row {before + 1:,} of {header.rows:,}: {shown(word)} should have {header.dim} numbers, "
        f"and has {len(data) // 4 if len(word) <= MAX_WORD_BYTES else 0}. {how_to_salvage(before)}"
    )


def _check_words(words: list[bytes], header: Header, name: str) -> None:
    """Raise if pieces of the vectors were taken for words, as happens under a header with the wrong size."""
    sample = [word.decode(errors="replace") for word in words[1:1000]]
    garbled = sum(any(character < " " for character in word) and "\ufffd" in word for word in sample)
    if garbled > max(2, len(sample) / 20):
        raise W2VError(
            f"{name} does not hold float32 vectors of {header.dim} dimensions, as its header says. "
            "Export it again from the program that made it."
        )


def read_counts(path: str | os.PathLike[str], words: Sequence[str], lines: Iterable[str] | None = None) -> np.ndarray:
    """Return a count for each of the words. `lines` are the file's, if it is not to be read as usual."""
    name, rows = display_name(path), {word: row for row, word in enumerate(words)}
    counts, headings = np.full(len(rows), -1, np.int64), 0
    for line_number, line in enumerate(read_lines(path) if lines is None else lines, 1):
        line = line.strip(" \t\r\n")
        word, count = _cells(line)
        if count is None and line.strip(",;"):
            headings += 1
            if headings > _MOST_HEADINGS or counts.max() >= 0:
                raise W2VError(
                    f"{name}, line {line_number}: {line[:60]!r} is not a word and its count. Is it a vocabulary file?"
                )
        if count is not None:
            row = rows.get(word, rows.get(word[1:-1].replace('""', '"')) if word[0] == word[-1] == '"' else None)
            if row is not None and counts[row] < 0:
                counts[row] = count
    missing = np.flatnonzero(counts < 0)
    if 2 * len(missing) > len(counts):
        raise W2VError(
            f"{name} has no count for {len(missing):,} of the {len(counts):,} words. Is it for other vectors?"
        )
    if len(missing):
        first = words[int(missing[0])]
        warn(f"{name} has no count for {plural(len(missing), 'word')}, such as {first!r}. Each gets 0.")
    return counts.clip(0)


def _cells(line: str) -> tuple[str, int | None]:
    match = _LAST_CELL.search(line[-60:])
    word = line[: -len(match[0])].rstrip(" \t") if match else ""
    if match and word and (count := number(match[1])) is not None and count < 2**62:
        return word, int(Decimal(match[1]))  # which is exact, where a float is not
    return line, None


def write_counts(file: IO[bytes], words: Sequence[str], counts: np.ndarray) -> None:
    file.writelines(f"{word} {count}\n".encode() for word, count in zip(words, counts.tolist(), strict=True))
