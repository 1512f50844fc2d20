"""This module has what the readers of other tools' files share: checks of the header, and cleaning up the rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from w2v.errors import DamagedFileError, W2VError, inform, keyword, plural, warn
from w2v.io.decoding import detect_encoding, is_utf8
from w2v.model.matrices import row_norms
from w2v.model.model import Model

MAX_DIM = 100_000
MAX_WORD_BYTES = 1 << 16
AS_GLOVE = 'read it with `format="glove"`.'
Rows = tuple[list[bytes], bytearray]  # the words, and their float32 numbers


@dataclass(frozen=True)
class Header:
    rows: int
    dim: int


def shown(word: bytes) -> str:
    """Decode a word from a file for a message."""
    return repr(word[:60].decode(errors="replace"))


def check_dim(dim: int, name: str) -> None:
    if not 1 <= dim <= MAX_DIM:
        raise W2VError(f"{name} claims {dim:,} dimensions, and w2v reads 1 to {MAX_DIM:,}. Check its first line.")


def how_to_salvage(rows: int) -> str:
    salvage = f" Or pass {keyword('limit', rows)} to load the rows before that." if rows else ""
    return f"Get a whole copy of the file.{salvage}"


def check_count(found: int, header: Header, limit: int | None, name: str) -> None:
    if found < min(header.rows, limit or header.rows):
        raise DamagedFileError(
            f"{name}: the header promises {header.rows:,} rows, but the file ends after {found:,}. "
            + how_to_salvage(found)
        )
    if found > header.rows:
        warn(f"{name}: the header promises {header.rows:,} rows, but there are more. Loaded {found:,}.")


def tidy(
    raw_words: list[bytes],
    values: bytearray,
    name: str,
    decode: Callable[[bytes], str] | None = None,
    encoding: str | None = None,
) -> Model:
    """Decode the words, and drop repeated words and rows that are not finite. `values` holds the float32 rows."""
    if not raw_words:
        raise DamagedFileError(f"{name} has a header but no vectors. Get a whole copy of the file.")
    matrix = np.frombuffer(values, "<f4").reshape(len(raw_words), -1)
    words = list(map(decode, raw_words)) if decode else decode_words(raw_words, name, encoding)
    return usable_rows(words, matrix, name)


def usable_rows(words: list[str], matrix: np.ndarray, name: str) -> Model:
    norms = row_norms(matrix)

    keep = np.isfinite(norms)
    if not keep.all():
        message = f"{name} has NaN or infinity in {plural((~keep).sum(), 'row')}, such as {words[keep.argmin()]!r}."
        if not keep.any():
            raise W2VError(f"{message} No row is usable: the training diverged. Train again at a lower rate.")
        warn(f"{message} They were left out.")
    if len(set(words)) < len(words):
        first: dict[str, int] = {}
        repeats = [row for row in np.flatnonzero(keep).tolist() if first.setdefault(words[row], row) != row]
        keep[repeats] = False
        if repeats:
            count = plural(len(repeats), "row")
            warn(f"{name} repeats a word in {count}, such as {words[repeats[0]]!r}. The first was kept.")

    if not keep.all():
        rows = np.flatnonzero(keep)
        for start in range(0, len(rows), 4096):  # close the gaps in place: the matrix may fill most of the memory
            block = rows[start : start + 4096]
            matrix[start : start + len(block)] = matrix[block]
        words, matrix, norms = [words[row] for row in rows], matrix[: len(rows)], norms[rows]
    return Model(words, matrix).with_norms(norms)


def decode_words(raw_words: list[bytes], name: str, encoding: str | None = None) -> list[str]:
    """Decode the words of a file. The C tool cuts long ones inside a character, so broken bytes are spelled out."""
    used = encoding or "utf-8"
    beyond_ascii = [word for word in raw_words if not word.isascii()]
    if not encoding and len(beyond_ascii) > 2 and not is_utf8(sample := b"\n".join(beyond_ascii)):
        inform(f"Read {name} as {(used := detect_encoding(sample))}.")
    try:
        return [word.decode(used) for word in raw_words]
    except UnicodeDecodeError:
        words, broken = [word.decode(used, errors="backslashreplace") for word in raw_words], _broken(raw_words, used)
    taken = set(raw_words)
    for row in broken:
        while words[row].encode() in taken:  # some other word really is spelled with this backslash
            words[row] += "_"
    warn(
        f"{name} has {plural(len(broken), 'word')} in broken {used.upper()}. Broken bytes are spelled out, as in "
        f"{words[broken[0]][:60]}. If they have another encoding, name that with `encoding=`."
    )
    return words


def _broken(words: list[bytes], encoding: str) -> list[int]:
    return [
        row for row, word in enumerate(words) if word.decode(encoding, "ignore") != word.decode(encoding, "replace")
    ]
