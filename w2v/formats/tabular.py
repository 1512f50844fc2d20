"""Vectors as pandas, R, NumPy and spreadsheets save them: with a header, commas, quotes, or a list in a cell.

The words of a bare matrix are in a list that lies beside it.
"""

import io
import re
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import PurePath
from tokenize import TokenError

import numpy as np

from w2v.errors import W2VError, inform, warn
from w2v.formats.rows import AS_GLOVE, check_dim, usable_rows
from w2v.formats.safetensors import Content
from w2v.io.decoding import lines_of, read_lines
from w2v.io.open import Joined, Part, peekable, reading
from w2v.io.paths import SUFFIXES
from w2v.io.tables.columns import ColumnGuesser, plain
from w2v.io.tables.delimited import best_split, split_rows
from w2v.io.tables.detect import one_table
from w2v.io.tables.table import Cells, Layout, Row, trimmed
from w2v.io.tables.values import counts_up, numbers_in
from w2v.model.model import Model
from w2v.support.importing import require

_HEAD_ROWS = 50
_WORD_TITLE = re.compile(r"words?|tokens?|terms?|keys?|labels?|names?|vocab|rownames|items?|nodes?|\w*id|index")
_USUAL_TITLES = [_WORD_TITLE, re.compile("")]  # pandas and R leave the words' title empty
_NO_DIMENSION = re.compile(r"counts?|freq(uency)?|n|rank|id|index|unnamed0|cluster|")
Matrix = tuple[list[str] | None, np.ndarray]  # the words, if the table has them
_GENSIMS_PART = re.compile(r"(.+?)(\.(wv|dv|docvecs|trainables))?\.(vectors\w*|syn[01]\w*|doctag_syn0)\.npy")


def read_delimited(
    blocks: Iterator[bytes], delimiter: str, name: str, limit: int | None, encoding: str | None
) -> Model:
    lines = lines_of(Part(name, peekable(Joined(blocks), name, None)), encoding=encoding)
    return _labelled(read_table(split_rows(lines, name, delimiter), name, limit), name, encoding)


def read_sheet(part: Part, limit: int | None) -> Model:
    if part.kind == "parquet" and (model := _read_parquet_lists(part, limit)):
        return model
    table = one_table(part, Layout(header=False))
    rows = table.rows if part.kind == "xlsx" else chain([(0, table.header)], table.rows)
    return _labelled(read_table(rows, table.name, limit), table.name, None)


def _read_parquet_lists(part: Part, limit: int | None) -> Model | None:
    """Read Parquet as w2v writes it, with a column of words, one of lists of floats, and perhaps "count".

    Else return None.
    """
    arrow, parquet = require("pyarrow", "parquet"), require("pyarrow.parquet", "parquet")
    with reading(part.name, "Parquet"):
        file = parquet.ParquetFile(part.file)
        kinds = dict(zip(file.schema_arrow.names, file.schema_arrow.types, strict=True))
        texts = [name for name, kind in kinds.items() if "string" in str(kind) and not hasattr(kind, "value_type")]
        lists = [
            name for name, kind in kinds.items() if arrow.types.is_floating(getattr(kind, "value_type", arrow.null()))
        ]
        has_counts = arrow.types.is_integer(kinds.get("count", arrow.null()))
        if len(texts) != 1 or len(lists) != 1 or len(kinds) != 2 + has_counts:
            return None
        words: list[str] = []
        counts: list[int] = []
        values, dims = bytearray(), set()
        for batch in file.iter_batches(1 << 13, use_threads=False):
            batch = batch.slice(0, limit and limit - len(words))
            if any(column.null_count for column in batch.columns):
                return None
            words += batch[texts[0]].to_pylist()
            counts += batch["count"].to_pylist() if has_counts else []
            dims |= set(batch[lists[0]].value_lengths().unique().to_pylist())
            with np.errstate(over="ignore"):
                values += batch[lists[0]].flatten().to_numpy(zero_copy_only=False).astype(np.float32).data
            if len(words) == limit:
                break
    if len(dims) != 1 or not values:
        return None
    model = usable_rows(words, np.frombuffer(values, np.float32).reshape(len(words), -1), part.name)
    if not has_counts or min(counts) < 0:
        return model
    count_of = dict(zip(reversed(words), reversed(counts), strict=True))
    return replace(model, counts=np.array([count_of[word] for word in model.words], np.int64))


def read_array(content: Content, name: str, encoding: str | None) -> Model:
    try:
        matrix = np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, EOFError, OSError, SyntaxError, TokenError) as error:
        raise W2VError(f"{name} is a NumPy array that is damaged, or holds objects ({error}). Save it again.") from None
    if matrix.ndim != 2 or matrix.dtype.kind not in "fiu" or not matrix.size:
        raise W2VError(f"{name} is a NumPy array, but not a matrix of numbers. Save one with a row for each word.")
    with np.errstate(over="ignore"):
        return _labelled((None, np.ascontiguousarray(matrix, np.float32)), name, encoding)


def _labelled(found: Matrix, name: str, encoding: str | None) -> Model:
    words, matrix = found
    return usable_rows(_words_beside(name, len(matrix), encoding) if words is None else words, matrix, name)


def _words_beside(name: str, rows: int, encoding: str | None) -> list[str]:
    """Find the list of words beside a table, under w2v's name for it, or that of TensorBoard's tutorials or gensim."""
    path = PurePath(name)
    stem = (path.with_suffix("") if path.suffix.lower() in SUFFIXES else path).stem
    other = [re.sub("vectors?|tensors?|vecs|embeddings?", word, stem) for word in ("metadata", "meta", "labels")]
    names = [
        f"{stem}.words.tsv",
        f"{stem}.words.txt",
        *(f"{candidate}.tsv" for candidate in other if candidate != stem),
    ]
    for file in (path.with_name(candidate) for candidate in names):
        lines = None
        with suppress(W2VError):
            lines = list(read_lines(file, encoding=encoding))
        if lines:
            inform(f"Taking the words of {name} from {file}.")
            return _words(lines, rows, f"{file} has {len(lines):,} lines, and {name} has {rows:,} rows.")
    if part := _GENSIMS_PART.fullmatch(name):
        raise W2VError(f"{name} is one part of a model that gensim saved. Give {part[1]}, and keep this beside it.")
    raise W2VError(
        f"{name} is a matrix with no words. Put them beside it, one on each line, as {names[0]}. "
        f"If its first numbers are the words, {AS_GLOVE}"
    )


def _words(lines: list[str], rows: int, mismatch: str) -> list[str]:
    """Return the words in a list. One of several columns has a header."""
    while len(lines) > rows and not lines[-1].strip():
        lines.pop()
    table = ColumnGuesser("", [], header=lines[0].split("\t"))
    word = table.pick("the words", [re.compile("words?|token|label|name")], otherwise=[0] if table.width > 1 else [])
    if len(lines) == rows + 1 and word:
        return [(line + "\t" * table.width).split("\t")[word[0]] for line in lines[1:]]
    if len(lines) != rows:
        raise W2VError(f"{mismatch} Check that they belong together.")
    return lines


def delimiter_of(lines: list[str]) -> str | None:
    """Return the delimiter that gives most numbers, if any gives some."""
    if quoted := re.search(r'([,;\t])"(?:array\()?\[', "\n".join(lines)):  # such a list may take several lines
        return quoted[1]

    def count_numbers(cells: list[str], delimiter: str) -> float:
        sizes = [len(numbers_in(cell)) for cell in trimmed(cells)]
        if len(sizes) <= 1 or (delimiter == " " and cells[0].endswith(",") and len(cells[0]) > 1):
            return 0
        return max(sizes.count(1), max(sizes) + (sizes[-1] > 1) / 2)

    def fit(rows: list[Cells], delimiter: str) -> float:
        return statistics.median_high(count_numbers(cells, delimiter) for _, cells in rows) if rows else 0

    best = best_split(list(enumerate(lines)), fit, "\t;| ,")  # a comma comes last, since it may be a decimal one
    return best.delimiter if best.fit else None


def needs_table(lines: list[str], delimiter: str) -> bool:
    """Return whether these lines are more than a word and its plain numbers on each."""
    rows = [line.split() for line in lines]
    if delimiter not in "\t " or any(re.search(r'[,\]"]', cells[-1]) for cells in rows[1:-1] or rows[:2][-1:]):
        return True
    if all(re.fullmatch(r'"[^"]+".*', line) for line in lines[1:] or lines) or _lacks_words(
        [cells[0] for cells in rows]
    ):
        return True
    return ColumnGuesser("", rows, _USUAL_TITLES).start > 0 or (
        len(rows) > 1 and not any(numbers_in(cells[-1]) for cells in rows)
    )


def read_table(rows: Iterator[Row], name: str, limit: int | None) -> Matrix:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows, _HEAD_ROWS))
    table = ColumnGuesser(name, [cells for _, cells in head], _USUAL_TITLES)
    word, dimensions = _roles(table)
    dim = sum(max(1, *(len(numbers_in(cell)) for cell in table.values[at][:3])) for at in dimensions)
    check_dim(dim, name)

    words, values = [], bytearray()
    for line, cells in islice(chain(head[table.start :], rows), None if word is None else limit):
        if list(cells) == table.header:
            continue
        vector = _vector([cells[at] for at in dimensions]) if len(cells) == table.width else None
        if vector is None or len(vector) != dim:
            cut = " It was cut short with ... when it was printed." if "..." in cells[-1] else ""
            raise W2VError(f"{name}, line {line}: {cells[0][:60]!r} should have {dim} numbers.{cut} Mend that row.")
        words.append(cells[word or 0].strip(" ") or cells[word or 0])
        values += vector.data
    return None if word is None else words, np.frombuffer(values, np.float32).reshape(-1, dim)


def _vector(cells: list[str]) -> np.ndarray | None:
    with np.errstate(over="ignore"):
        try:
            return np.array(cells, np.float32)
        except ValueError:
            parts = [numbers_in(cell) or ["" if cell.strip() else "nan"] for cell in cells]
        try:
            return np.array(list(chain.from_iterable(parts)), np.float32)
        except ValueError:
            return None


def _lacks_words(first: Sequence[str]) -> bool:
    """Return whether a table has only numbers. A column of whole numbers may be ids."""
    if not all(len(numbers_in(cell)) == 1 for cell in first):
        return False
    return any(re.search(r"\d[.,e]", cell) for cell in first) or len(set(first)) < 0.8 * len(first) - 1


def _roles(table: ColumnGuesser) -> tuple[int | None, list[int]]:
    """Return the column of the words, if there is one, and those of the numbers."""
    dimensions = _dimensions(table)
    others = [at for at, cells in enumerate(table.values) if any(cells) and at not in dimensions]
    if not dimensions:
        raise table.error("no column holds numbers", "A table of vectors has a word and its numbers in each row.")
    texts = [at for at in others if not all(map(numbers_in, filter(None, table.values[at])))]
    ids = [at for at in others if not counts_up(table.values[at])]  # beside an index
    word = table.pick(
        "the words", [_WORD_TITLE], among=texts or ids or others, otherwise=texts[:1] or {0} & set(others)
    )
    if unused := table.free(others):
        inform(f"{table.name}: left out {', '.join(repr(table.labels[at]) for at in unused[:10])}.")
    if word == [0] and (unused or table.header[:1] == [""]) and len(table.values[0]) > 1 and counts_up(table.values[0]):
        warn(f"{table.name} has only row numbers for words. If that is wrong, save it with the words as its index.")
    return word[0] if word else None, dimensions


def _dimensions(table: ColumnGuesser) -> list[int]:
    """Return a column of lists, or else a family such as V1 and V2, or else the numbers that are no ids or counts."""
    no_dimensions = table.named([_WORD_TITLE, _NO_DIMENSION])
    numbers = [at for at in table.numbers if at not in no_dimensions]
    if numbers and not table.header:
        first = table.values[0]
        is_index = table.width > 2 and (table.texts[:1] == [1] or (len(first) > 2 and counts_up(first)))
        has_words = not all(map(numbers_in, filter(None, first))) if table.texts else not _lacks_words(first)
        numbers = [at for at in numbers if at > 0 or not (is_index or has_words)]
    if lists := [at for at in numbers if any(len(numbers_in(cell)) > 1 for cell in table.values[at])]:
        return lists[:1]
    stems = [re.sub(r"\d+", "0", plain(title.strip())) for title in table.header]
    commonest = statistics.multimode(stems[at] for at in numbers if stems)[:1]
    family = [at for at, stem in enumerate(stems) if stem in commonest and any(table.values[at])]
    return family if len(family) > 1 else numbers  # a column of bad cells stays in its family, to be an error
