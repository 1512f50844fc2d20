"""This module opens any file of vectors, and detects its format from its content."""

import codecs
import io
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from w2v.errors import DamagedFileError, W2VError, warn
from w2v.formats.native import is_model, parse_model, read_model
from w2v.formats.rows import AS_GLOVE, Header, Rows, check_dim, tidy
from w2v.formats.safetensors import Content, gather_tensors, map_file, should_map
from w2v.io.paths import display_name, stamp_of
from w2v.model.model import Model
from w2v.support.options import Readable, whole

if TYPE_CHECKING:
    from w2v.formats.fasttext import Supervised
    from w2v.io.open import Part

READABLE = get_args(Readable)
_BLOCK_BYTES = 1 << 20
_HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*(?:\r?\n|\r|\Z)")
_SAFETENSORS = re.compile(rb"(?s)....\0\0\0\0\{")
_PICKLE = re.compile(rb"\x80[\x02-\x05]|ccopy_reg\n|\([dl]p\d+\n")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")

_FOREIGN_TEXT = {
    rb"(?i)\s*<(!doctype|html|\?xml|head)": "a web page, not vectors. The download probably failed: get it again.",
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself. Fetch that with: git lfs pull",
    rb'\s*[{\[]\s*["{\[]': "JSON, not a file of vectors. In Python, use w2v.Vectors(words, matrix).",
}


def read_vectors(
    path: str | os.PathLike[str],
    *,
    limit: int | None = None,
    format: str | None = None,
    mapped: bool | None = None,
    decode: Callable[[bytes], str] | None = None,
    encoding: str | None = None,
    with_tags: bool = False,
) -> Model:
    """Read the `limit` commonest words of a file of vectors. `format` overrides the detection.

    `decode` reads the words of rows. `with_tags` says that the caller has a use for Doc2Vec's documents.
    """
    limit = None if limit is None else whole("limit", limit, least=1)
    if format not in (None, *READABLE):
        raise W2VError(f"Cannot read the format {format!r}. Choose from: {', '.join(READABLE)}.")
    stamp = stamp_of(path)  # before the reading, which a change may overtake
    if format in (None, "w2v") and is_model(path):
        mapped = False if mapped is None and sys.platform == "win32" else mapped  # so that it can be saved over
        model = read_model(path, mapped=should_map(path, mapped))
    elif format is None and os.path.isfile(os.path.join(path, "tokenizer.json")):  # noqa: PTH113, PTH118 (any name will do)
        from w2v.formats.model2vec import read_folder

        model = read_folder(path)
    else:
        from w2v.formats.tabular import read_sheet
        from w2v.io.decoding import check_encoding
        from w2v.io.open import open_one

        check_encoding(encoding)
        with open_one(path, holds_vectors) as part:
            found = read_sheet(part, limit) if part.kind else _read_stream(part, path, limit, format, encoding, mapped)
        model = found if isinstance(found, Model) else tidy(*found, part.name, decode, encoding)
    if model.extras.get("class") == "Doc2Vec" and not with_tags:
        attributes = model.extras.get("attributes", {})
        if attributes.get("sg") and not attributes.get("dbow_words"):
            raise W2VError(
                f"{path} is a Doc2Vec model of dm=0, whose word vectors were never trained. "
                "For its documents, use w2v.compat.Doc2Vec.load."
            )
        warn(
            f"{path} is a Doc2Vec model. Only its word vectors are used here. "
            "For its documents, use w2v.compat.Doc2Vec.load."
        )
    model.stamps[os.path.realpath(path)] = stamp
    model = model.detached() if limit else model
    return model.head(limit) if limit and limit < len(model.words) else model


def read_classifier(path: str | os.PathLike[str], *, mapped: bool | None = None) -> "Model | Supervised":
    """Read a classifier of fastText's, or else whatever vectors the file has."""
    from w2v.formats.fasttext import read_supervised

    if not is_model(path) and (content := fasttext_content(path, mapped=mapped)):
        return read_supervised(content, display_name(path))
    return read_vectors(path, mapped=mapped)


def fasttext_content(path: str | os.PathLike[str], *, mapped: bool | None = None) -> Content | None:
    """Return the whole file, unpacked, if it is one of fastText's."""
    from w2v.formats.fasttext import is_fasttext
    from w2v.io.open import open_one

    with open_one(path) as part:
        if part.kind or not is_fasttext(part.stream.peek()):
            return None
        blocks = _blocks(part.stream, part.name)
        return _content(path, next(blocks), blocks, part.name, mapped)


def holds_vectors(part: "Part") -> bool:
    """Tell by a file's first bytes whether it has vectors, or is one of the notes and lists that come with them."""
    from w2v.formats.fasttext import is_fasttext
    from w2v.formats.tabular import delimiter_of

    if part.kind:
        return False
    head = part.stream.peek().removeprefix(codecs.BOM_UTF8)
    if _SAFETENSORS.match(head) or _PICKLE.match(head) or _HEADER.match(head) or is_fasttext(head):
        return True
    lines = _sample(head)
    return bool(delimiter_of(lines)) and 2 * sum(len(re.findall(r"\d[.,]\d", line)) > 1 for line in lines) >= len(lines)


def _read_stream(
    part: "Part",
    path: str | os.PathLike[str],
    limit: int | None,
    format: str | None,
    encoding: str | None,
    mapped: bool | None,
) -> Model | Rows:
    from w2v.formats import tabular, word2vec
    from w2v.formats.fasttext import is_fasttext, read_fasttext

    name, blocks = part.name, _blocks(part.stream, part.name)
    start = next(blocks, b"")
    head = (start + next(blocks, b"")).removeprefix(codecs.BOM_UTF8)
    if not head.strip():
        raise W2VError(f"{name} is empty. Give a model, or a file of vectors.")
    if format == "w2v" or (format is None and _SAFETENSORS.match(head)):
        return parse_model(gather_tensors(head, blocks, name), name=name)
    if format == "fasttext" or (format is None and is_fasttext(head)):
        return read_fasttext(_content(path, head, blocks, name, mapped), limit, name)
    if format == "gensim" or (format is None and _PICKLE.match(head)):
        from w2v.formats.gensim import read_gensim

        return read_gensim(_content(path, head, blocks, name, mapped), name, mapped)
    if _is_deflated_pickle(head):
        raise W2VError(f"{name} is a pickle that joblib has compressed. Dump it again without compress=, or as .gz.")
    if head.startswith(b"\x93NUMPY"):
        return tabular.read_array(_content(path, head, blocks, name, mapped), name, encoding)

    first_line = _HEADER.match(head) if format != "glove" and not re.match(rb"\s*0[ \t]1\s", head) else None  # pandas
    if first_line is None:
        return _read_without_header(head, blocks, name, limit, format, encoding)
    header, body = Header(int(first_line[1]), int(first_line[2])), head[first_line.end() :]
    is_text = _is_text(body, header, name, format)
    if len(start) == _BLOCK_BYTES:  # a smaller file is read at once anyway, which gives a more exact message
        _check_size(path, start, header, limit, bytes_per_number=2 if is_text else 4)
    return (word2vec.read_text if is_text else word2vec.read_binary)(body, blocks, header, limit, name)


def _is_deflated_pickle(head: bytes) -> bool:
    with suppress(zlib.error):
        return bool(_PICKLE.match(zlib.decompressobj().decompress(head[:4096], 16)))
    return False


def _read_without_header(
    head: bytes, blocks: Iterator[bytes], name: str, limit: int | None, format: str | None, encoding: str | None
) -> Model | Rows:
    """Read GloVe's format, or a table."""
    from w2v.formats.tabular import delimiter_of, needs_table, read_delimited
    from w2v.formats.word2vec import are_rows, read_text, sample_lines

    if format in ("text", "binary"):
        raise W2VError(
            f"{name} does not start with its numbers of rows and dimensions. If it is in GloVe's format, {AS_GLOVE}"
        )
    if format is None and not _CONTROL.search(head[:4096]):
        if not are_rows(sample_lines(head)):
            _refuse(_FOREIGN_TEXT, head, name)
        if (delimiter := delimiter_of(sample := _sample(head))) and needs_table(sample, delimiter):
            return read_delimited(chain([head], blocks), delimiter, name, limit, encoding)
    if format is None and not are_rows(sample_lines(head)):
        raise _not_vectors(head, name)
    return read_text(head, blocks, None, limit, name)


def _is_text(body: bytes, header: Header, name: str, format: str | None) -> bool:
    """Return True for word2vec's text format, and False for binary. Raise if the header is impossible."""
    from w2v.formats.word2vec import are_rows, sample_lines

    lines = sample_lines(body)
    one_number_each = len(lines) > 1 and are_rows(lines) and all(len(line.split()) == 2 for line in lines)
    if format is None and header.dim != 1 and one_number_each:
        raise W2VError(
            f"{name}: the first line says {header.dim:,} dimensions, but the rows have one number each. "
            f"If that line is a row too, {AS_GLOVE}"
        )
    check_dim(header.dim, name)
    return format == "text" or (format is None and (are_rows(lines) or _is_plain(body[:4096])))


def _sample(head: bytes) -> list[str]:
    from w2v.formats.word2vec import sample_lines

    lines = [line.decode(errors="replace").strip("\r") for line in sample_lines(head[: 1 << 18])]
    return [line for line in lines[: -1 if len(head) >= 1 << 16 and len(lines) > 1 else None] if line.strip(" \t,;")]


def _blocks(stream: io.BufferedReader, name: str) -> Iterator[bytes]:
    if stream.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        from w2v.io.decoding import decode

        return decode(stream, name)
    return iter(partial(stream.read, _BLOCK_BYTES), b"")


def _content(
    path: str | os.PathLike[str], head: bytes, blocks: Iterator[bytes], name: str, mapped: bool | None
) -> Content:
    """Return the whole file.

    One that is compressed or piped is unpacked to a temporary file: it may be many gigabytes.
    """
    if _is_unpacked(path, head):
        with Path(path).open("rb") as file:
            if should_map(path, mapped):
                return map_file(file.fileno())
            file.readinto(content := bytearray(Path(path).stat().st_size))
            return content
    import tempfile

    try:
        with tempfile.TemporaryFile() as copy:
            copy.writelines(chain([head], blocks))
            copy.flush()
            return map_file(copy.fileno())
    except OSError as error:
        raise W2VError(f"Cannot unpack {name}: {error.strerror}. Set TMPDIR to a folder with more room.") from error


def _is_unpacked(path: str | os.PathLike[str], start: bytes) -> bool:
    if path == "-" or not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(64) == start[:64]


def _is_plain(data: bytes) -> bool:
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data, final=len(data) < 4096)
    except UnicodeDecodeError:
        return False
    return not _CONTROL.search(data)


def _check_size(
    path: str | os.PathLike[str], start: bytes, header: Header, limit: int | None, *, bytes_per_number: int
) -> None:
    """Refuse a header that claims more than the file can hold. Only a plain file's size is known beforehand."""
    if not _is_unpacked(path, start):
        return
    size = Path(path).stat().st_size
    room = size // (1 + header.dim * bytes_per_number)
    if min(header.rows, limit or header.rows) > room:
        raise DamagedFileError(
            f"{path}: the header promises {header.rows:,} rows of {header.dim:,} numbers, but its {size:,} bytes "
            f"can hold {room:,} at most. Get a whole copy of the file. Or load its first rows with `limit=`."
        )


def _refuse(kinds: dict[bytes, str], head: bytes, name: str) -> None:
    for magic, kind in kinds.items():
        if re.match(magic, head[:1000]):
            raise W2VError(f"{name} is {kind}")


def _not_vectors(head: bytes, name: str) -> W2VError:
    readable = "w2v reads its own models, word2vec text and binary, GloVe, fastText's and gensim's"
    if _CONTROL.search(head[:4096]):
        return W2VError(f"{name} is a binary file of an unknown kind, or one without its header. {readable}.")
    return W2VError(f"{name} is text, but not words with their numbers. {readable}. To train on text, use `w2v.train`.")


def with_counts(model: Model, vocab: str | os.PathLike[str], limit: int | None, encoding: str | None) -> Model:
    """Give a model the counts of the C tool's vocabulary file, and keep its `limit` commonest words."""
    from w2v.formats.word2vec import read_counts
    from w2v.io.decoding import read_lines

    counts = read_counts(vocab, model.words, read_lines(vocab, encoding=encoding))
    model = replace(model, counts=counts, extras={}).by_count()
    return model if limit is None else model.detached().head(whole("limit", limit, least=1))
