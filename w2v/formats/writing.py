"""Write vectors in the format that another program wants."""

import bz2
import gzip
import lzma
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, get_args

import numpy as np

from w2v.errors import W2VError, inform, keyword, plural, warn
from w2v.formats.fasttext import write_fasttext
from w2v.formats.kinds import VOCABULARY, WORD_LISTS, kind_of
from w2v.formats.native import is_model, write_model
from w2v.formats.word2vec import decimals, write_binary, write_counts, write_text
from w2v.io.output import claim_file, replacing, replacing_pair
from w2v.io.paths import SUFFIXES, StrPath
from w2v.io.tables.values import is_formula
from w2v.model.matrices import BITS, stored
from w2v.model.model import Model
from w2v.support.importing import require
from w2v.support.locks import claimed
from w2v.support.options import Writable

WRITABLE = get_args(Writable)
RARE = 20  # a word that was seen fewer times is often among the nearest only by chance
_BY_SUFFIX = {
    ".w2v": "w2v",
    ".txt": "text",
    ".vec": "text",
    ".bin": "binary",
    ".tsv": "projector",
    ".npy": "npy",
    ".parquet": "parquet",
}
_OTHER_FORMATS = {
    *(".csv", ".json", ".jsonl", ".xlsx", ".xls", ".xml", ".html", ".md", ".pdf", ".png", ".svg", ".db", ".sqlite"),
    *(".pkl", ".pickle", ".joblib", ".npz", ".h5", ".hdf5", ".pt", ".pth", ".onnx", ".ftz", ".feather", ".arrow"),
}
# What a word cannot hold: in a row of fields, on a line of its own, and anywhere in UTF-8.
_NOT_IN_FIELD = re.compile("[ \t-\r\0\ud800-\udfff]|^\ufeff|^$")
_NOT_IN_LINE = re.compile("[\t-\r\0\x1c-\x1e\x85\u2028\u2029\ud800-\udfff]|^\ufeff|^\\s*$")
_NOT_IN_UTF8 = re.compile("[\ud800-\udfff]")


def format_of(path: str | os.PathLike[str]) -> str | None:
    """Return the format that a file's name suggests."""
    suffixes = [suffix for suffix in Path(os.fspath(path).lower()).suffixes if suffix not in SUFFIXES]
    return _BY_SUFFIX.get(suffixes[-1]) if suffixes else None


def check_name(path: StrPath, format: str, *, force: bool = False) -> None:
    """Refuse a name whose extension promises another format, since no program could open the file by it.

    One of w2v's own files that has such a name already may be replaced.
    """
    suffix = next((suffix for suffix in Path(os.fspath(path).lower()).suffixes[::-1] if suffix not in SUFFIXES), "")
    if not (force or is_model(path)) and (_BY_SUFFIX.get(suffix, format) != format or suffix in _OTHER_FORMATS):
        convert = "`Vectors.save`"
        raise W2VError(
            f"The name {path} says {suffix}, but the file would be in w2v's own format. End the name in .w2v. "
            f"For other programs, {convert} writes {', '.join(list(_BY_SUFFIX)[1:])}."
        )


def files_of(path: str | os.PathLike[str], format: str) -> list[Path]:
    """Return every file that writing `path` makes. Raise for a format or a compression that cannot be written."""
    path = Path(path)
    if format not in WRITABLE:
        raise W2VError(f"Cannot write the format {format!r}. Choose from: {', '.join(WRITABLE)}.")
    packing = path.suffix.lower()
    if packing in SUFFIXES and (
        packing not in (".gz", ".bz2", ".xz") or format not in ("text", "binary", "glove", "fasttext")
    ):
        raise W2VError(
            f"Cannot write {path}: only text, binary, glove and fasttext can be compressed, as .gz, .bz2 or .xz."
        )
    return [path, path.parent / (path.stem + WORD_LISTS[format])] if format in WORD_LISTS else [path]


def write_vectors(
    path: StrPath,
    model: Model,
    format: str,
    *,
    bits: int | None = None,
    vocab: StrPath | None = None,
    force: bool = False,
) -> None:
    """Save a model, and with `vocab`, its counts too. Nothing is written unless every file may be."""
    files, kind = [path, *files_of(path, format)[1:]], kind_of(model, format)
    if bits is not None and bits not in BITS:
        raise W2VError(f"`bits=` must be 16, 8 or 4, not {bits!r}.")
    if bits and format != "w2v":
        raise W2VError(f"`bits=` is for w2v's own format, not for {format}. Give the output a name in .w2v.")
    if vocab is not None and model.counts is None:
        raise W2VError("These vectors have no counts, so there is no vocabulary file to write.")
    if vocab is not None and os.path.realpath(vocab) in map(os.path.realpath, files):
        raise W2VError(f"The vectors go to {vocab}. Give the vocabulary another name.")
    with ExitStack() as claims:
        outputs = [claims.enter_context(claim_file(file, kind, force=force, stamps=model.stamps)) for file in files]
        counts = None if vocab is None else claims.enter_context(claim_file(vocab, VOCABULARY, force=force))
        model.verify()  # or the damage would be passed on, with a new checksum
        with outputs[0].writing(model.stamps, is_updated_in_place=bool(model.attachment)):
            _write(model.quantized(int(bits)) if bits else model, format, *map(Path, files))
        if counts:
            with counts.writing(), creating(Path(counts)) as file:
                write_counts(file, as_fields(model.words, "vocabulary"), model.seen())
    if format != "w2v":
        _say_what_is_left_out(model, format, has_counts=vocab is not None or format == "parquet")


def _say_what_is_left_out(model: Model, format: str, *, has_counts: bool) -> None:
    has_rare = model.counts is not None and not has_counts and model.counts.min() < RARE
    losses = {
        "the tokenizer": model.tokenizer,
        "the phrases": model.phrases,
        "subwords": model.subwords and format != "fasttext",
        model.attachment.kind if model.attachment else "": model.attachment,
        "the counts by which w2v keeps rare words out of its lists": model.counts is not None and not has_counts,
    }
    fixes = {
        " Other programs must split text as w2v does, unless they get the model2vec format.": model.tokenizer,
        " The fasttext format keeps subwords.": losses["subwords"],
        f" To drop the rarest words, pass {keyword('min_count', RARE)}.": has_rare,
    }
    if lost := [name for name, is_lost in losses.items() if is_lost]:
        listed = ", ".join(lost[:-1]) + " or " * (len(lost) > 1) + lost[-1]
        inform(f"The {format} format has no place for {listed}.{''.join(fix for fix, helps in fixes.items() if helps)}")


def _write(model: Model, format: str, path: Path, word_list: Path | None = None) -> None:
    if format == "w2v":
        write_model(path, replace(model, matrix=stored(model.matrix)))
    elif format == "parquet":
        _write_parquet(path, model)
    elif word_list:
        _write_pair(path, word_list, model, format)
    else:
        words = as_fields(model.words, format)
        with creating(path) as file:
            if format == "fasttext":
                write_fasttext(file, words, model)
            elif format == "binary":
                write_binary(file, words, model.vectors)
            else:
                write_text(file, words, model.vectors, header=format == "text")


def as_fields(words: Sequence[str], format: str) -> list[str]:
    return _renamed(words, _NOT_IN_FIELD, format)


def write_array(path: str | os.PathLike[str], matrix: np.ndarray) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.save(file, matrix, allow_pickle=False)


def _write_pair(path: Path, word_list: Path, model: Model, format: str) -> None:
    """Write the numbers to one file and the words to another. Neither is replaced until both are written."""
    if format == "projector" and model.vectors.shape[1] < 2:
        raise W2VError("The projector needs at least 2 dimensions, and these vectors have 1. Choose another format.")
    words = _renamed(model.words, _NOT_IN_LINE, format)
    if format == "projector" and (formulas := list(filter(is_formula, words))):
        warn(
            f"A spreadsheet would run {plural(len(formulas), 'word')} of {word_list}, such as {formulas[0]!r:.60}. "
            "They are written as they are, for the projector, so do not open that file in one."
        )
    with replacing_pair(path, word_list) as (numbers, names), numbers.open("wb") as file:
        names.write_bytes("".join(f"{word}\n" for word in words).encode())
        if format == "npy":
            np.save(file, model.vectors, allow_pickle=False)
        else:
            file.writelines(decimals(row, "\t").encode() + b"\n" for row in model.vectors)


def _write_parquet(path: Path, model: Model) -> None:
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    numbers = arrow.array(np.ascontiguousarray(model.vectors).ravel())
    columns = {
        "word": arrow.array(_renamed(model.words, _NOT_IN_UTF8, "parquet"), arrow.string()),
        "vector": arrow.FixedSizeListArray.from_arrays(numbers, model.vectors.shape[1]),
    }
    if model.counts is not None:
        columns["count"] = arrow.array(model.counts)
    with replacing(path) as temporary:
        parquet.write_table(arrow.table(columns), temporary, row_group_size=1 << 16)


@contextmanager
def overwriting(path: Path) -> Iterator[IO[bytes]]:
    """Replace whatever file is at `path`, as gensim does, but under its lock."""
    with claimed(path), creating(path) as file:
        yield file


@contextmanager
def creating(path: Path) -> Iterator[IO[bytes]]:
    with replacing(path) as temporary, temporary.open("wb") as file, _compressing(file, path.suffix.lower()) as packed:
        yield packed


def _compressing(file: IO[bytes], suffix: str) -> Any:
    if suffix == ".gz":
        return gzip.GzipFile("", "wb", 6, file, mtime=0)  # no name or date, so that equal vectors give equal bytes
    if suffix in (".bz2", ".xz"):
        return (bz2 if suffix == ".bz2" else lzma).open(file, "wb")
    return nullcontext(file)


def _renamed(words: Sequence[str], forbidden: re.Pattern[str], format: str) -> list[str]:
    """Return the words, with `_` for what the format cannot hold, and still distinct."""
    names = list(words)
    rows = [row for row, word in enumerate(names) if forbidden.search(word)]
    taken = set(names) if rows else set()
    for row in rows:
        name = stem = forbidden.sub("_", names[row])
        copy = 1
        while name in taken:
            copy += 1
            name = f"{stem}_{copy}"
        taken.add(name)
        names[row] = name
    if rows:
        examples = ", ".join(f"{words[row]!r} to {names[row]!r}" for row in rows[:3])
        warn(f"Renamed {plural(len(rows), 'word')} that the {format} format cannot hold: {examples}.")
    return names
