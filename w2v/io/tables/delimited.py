"""Read CSV, TSV and other delimited text, as people and spreadsheets save them.

All guessing of delimiters is here. If a table's columns are not known by name, as in a file of vectors or of word
pairs, its reader scores how well some rows fit what it wants, and `best_split` picks the delimiter with the best score.
"""

import importlib.util
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any, NamedTuple

from w2v.errors import W2VError
from w2v.io.decoding import MAX_LINE_BYTES, too_long
from w2v.io.tables.columns import is_place
from w2v.io.tables.table import (
    HEAD_ROWS,
    Cells,
    Chunk,
    HeaderGuess,
    Layout,
    Table,
    chunks_of,
    data_rows,
    is_filled,
    likeliest_header,
    replayed,
)

DELIMITERS = ("\t", "::", ";", ",", "|", " ")  # a space stands for any run of whitespace
_MOST_CELLS = 1000  # a line of prose is not worth splitting to its end
_CHUNK_ROWS = 1 << 14  # rows that are split at once
_HEAD_LINES = 1000  # how far to look for the header, the delimiter and the style of quoting
_HEAD_SIZE = 1 << 25  # characters: fewer lines are looked at if they are long
_QUOTED_CELL = r'(?:"(?:[^"]++|"")*+"|[^"\t\n]*+)'
_QUOTED_ROW = re.compile(rf"{_QUOTED_CELL}(?:\t{_QUOTED_CELL})*")
_LITERAL_QUOTE = re.compile(r'[^"\t]"[^"\t]')  # a spreadsheet would have doubled it
_SAMPLE_LINES = 50  # lines, to tell a table from prose
# Every table has a delimiter in a place where prose would not: a tab, or a comma with no space after it.
_TIGHT = re.compile(r"[\t,;|:](?:(?<=\t)|(?<=[,;|])\S|(?<=:):|(?<=\d[,;|]))")
_NUMBER_OR_DATE = re.compile(r"[\d .,:/T-]+")


def _private_csv() -> Any:
    """Load a second instance of the csv module's core, so as to raise its global limit on a cell for w2v alone."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_BYTES)
    return module


csv = _private_csv()


class Delimited(Table):
    """This table is a file of delimited text. Its delimiter and header are detected from its first lines."""

    def __init__(self, blocks: Iterator[list[str]], name: str, kind: str | None, layout: Layout) -> None:
        taken = list(_first_blocks(blocks))
        head = list(islice(chain.from_iterable(taken), _HEAD_LINES))
        if not any(map(str.strip, head)):
            raise W2VError(f"{name} is empty. It needs a header and at least one row.")
        delimiters = ["\t", "::", *",;|"] if kind != "csv" else [*",;\t|", "::"]
        if hint := re.fullmatch(r'"?sep=(.)"?', head[0]):  # Excel's own way to name the delimiter
            delimiters, head[0], taken[0][0] = [hint[1]], "", ""
        literal_quotes, sample = any(map(_LITERAL_QUOTE.search, head)), [line[: 1 << 20] for line in head]
        found = {delimiter: _guess_header(sample, delimiter, literal_quotes, layout) for delimiter in delimiters}
        delimiter = max(found, key=lambda candidate: found[candidate][0])
        score, start, header = found[delimiter]
        if len(header) == 1 or not (layout.header or score[:1] == (True,)):
            delimiter = "\x1f" if kind == "csv" else "\t"  # one column: a comma in it is text
            header, start = (header, start) if layout.header else (["1"], 0)
            if _needs_spaces(layout, score, spaced := _guess_header(sample, " ", literal_quotes, layout)):
                delimiter, (_, start, header) = " ", spaced
        self._delimiter, self._literal_quotes, self._start, self._layout = delimiter, literal_quotes, start, layout
        self._blocks = replayed([taken[0][:start], taken[0][start:], *taken[1:]], blocks)
        super().__init__(name, header, iter(()), guessed=layout.header)
        self.rows = self._rows_of(chain.from_iterable(self._blocks), 1)

    def chunks(self, columns: Sequence[int]) -> Iterator[Chunk]:
        """Split each block at once if its lines are all plain rows, and otherwise read it row by row."""
        first = 1
        blocks = (lines[at : at + _CHUNK_ROWS] for lines in self._blocks for at in range(0, len(lines), _CHUNK_ROWS))
        for lines in blocks:
            if first > self._start and (found := self._columns_of(lines, columns)):
                yield Chunk(range(first, first + len(lines)), found)
            else:
                may_go_on = len(self.header) == 1 or any(line.count('"') % 2 for line in lines)  # in the next block
                rest = chain(lines, chain.from_iterable(blocks) if may_go_on else ())
                yield from chunks_of(self._rows_of(rest, first), columns)
            first += len(lines)

    def _rows_of(self, lines: Iterable[str], first: int) -> Iterator[Cells]:
        rows = split_rows(lines, self.name, self._delimiter, self._literal_quotes, len(self.header), first)
        return data_rows(rows, self.name, self._start, self.header, self._layout)

    def _columns_of(self, lines: list[str], columns: Sequence[int]) -> Sequence[Sequence[str]] | None:
        """Return these columns if each line is one row of data, as wide as the header. Otherwise return None."""
        from w2v.io.tables.packed import split_columns

        delimiter, width, text = self._delimiter, len(self.header), "\n".join(["", *lines, ""])
        if width == 1 or delimiter in (" ", "::") or not delimiter.isascii():
            return None
        if '"' not in text and f"\n{self.header[0]}{delimiter}" not in text:  # files that were joined repeat the header
            return split_columns(text.encode()[1:], len(lines), delimiter, width, columns)
        if delimiter == "\t":
            return None
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True))
            if len(rows) == len(lines) and set(map(len, rows)) == {width}:
                found = list(zip(*rows, strict=True))
                if all(map(str.strip, found[0])) and self.header[0] not in found[0]:
                    return [found[at] for at in columns]
        return None


class Split(NamedTuple):
    """A split is the rows that one delimiter gives, with the score of how well they fit."""

    fit: Any
    delimiter: str
    rows: list[Cells]


def best_split(
    lines: Sequence[tuple[int, str]], fit: Callable[[list[Cells], str], Any], delimiters: Iterable[str] = DELIMITERS
) -> Split:
    """Split numbered lines by each delimiter, and return the split that `fit` scores highest. The first wins a tie."""
    splits = ((delimiter, [(at, split_line(line, delimiter)) for at, line in lines]) for delimiter in delimiters)
    return max(
        (Split(fit(rows, delimiter), delimiter, rows) for delimiter, rows in splits), key=lambda split: split.fit
    )


def looks_like_table(head: str, *, numbers_are_words: bool) -> bool:
    """Return True if a delimiter splits nearly all the first lines into the same number of cells, unlike prose."""
    lines = head.split("\n", _SAMPLE_LINES)
    head = "\n".join(lines[:-1] if len(lines) > _SAMPLE_LINES or len(head) > 4096 else lines)
    if not _TIGHT.search(head):
        return False
    head = re.sub(r'(?m)(?:^|(?<=[,;\t]))"(?:[^"]++|"")*+"(?=[,;\t]|$)', "a a", head)
    lines = [line.replace('"', "'") for line in head.split("\n") if line.strip(' \t,;"')]

    def is_table(rows: list[Cells], delimiter: str) -> bool:
        width, times = Counter(len(cells) for _, cells in rows).most_common(1)[0]
        if width == 1 or times < max(2, 0.8 * (len(rows) - 1)):
            return False
        columns = list(zip(*(cells for _, cells in rows if len(cells) == width), strict=True))
        has_numbers = any(all(_NUMBER_OR_DATE.fullmatch(cell) for cell in column[1:]) for column in columns)
        if delimiter == "\t":
            has_phrases = any(" " in cell.strip() for column in columns for cell in column)
            is_indent = sum(any(map(str.strip, column)) for column in columns) <= 1
            return (has_phrases or (has_numbers and not numbers_are_words)) and not is_indent
        # In prose, a space follows a comma, or else a number's thousands do.
        tight = (cells for cells in columns[1:] if cells[0].isascii() and all(cell[:1].strip() for cell in cells[1:]))
        return has_numbers or any(not re.match(r"\d{3} ", cells[-1]) for cells in tight)

    return len(lines) > 1 and best_split(list(enumerate(lines)), is_table, DELIMITERS[:-1]).fit


def split_line(line: str, delimiter: str) -> list[str]:
    """Split one line on its own, so that a stray quote cannot affect the next."""
    cells = line.split(delimiter.strip(" ") or None, _MOST_CELLS)
    if '"' in line and delimiter not in (" ", "::") and len(cells) < _MOST_CELLS:
        with suppress(csv.Error):  # or else the quote belongs to a word
            return next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True))
    return cells


def split_rows(
    lines: Iterable[str], name: str, delimiter: str, literal_quotes: bool = False, width: int = 0, first: int = 1
) -> Iterator[Cells]:
    """Yield each row with its line number, counted from `first`. A blank line has no cells.

    In TSV, `literal_quotes` says that a quote is an ordinary character. If it is False, the table's `width` helps to
    decide that for each row.
    """
    if delimiter == "\t":
        return _tab_rows(enumerate(lines, first), name, literal_quotes, width)
    if delimiter == "::":
        return ((number, line.split("::") if line else []) for number, line in enumerate(lines, first))
    lines = (" ".join(line.split()) for line in lines) if delimiter == " " else lines
    return _csv_rows(lines, name, delimiter, first)


def _first_blocks(blocks: Iterator[list[str]]) -> Iterator[list[str]]:
    count = size = 0
    for lines in blocks:
        yield lines
        count, size = count + len(lines), size + sum(map(len, lines))
        if count >= _HEAD_LINES or size > _HEAD_SIZE:
            break


def _guess_header(head: list[str], delimiter: str, literal_quotes: bool, layout: Layout) -> HeaderGuess:
    """Return the likeliest header of the first lines, when they are split by this delimiter."""
    rows: list[Cells] = []
    with suppress(W2VError):  # the wrong delimiter, or a quoted cell that goes on past the head
        for row in islice(filter(is_filled, split_rows(head, "", delimiter, literal_quotes)), HEAD_ROWS):
            rows.append(row)
    return likeliest_header(rows, layout)


def _needs_spaces(layout: Layout, score: tuple[int, ...], spaced: HeaderGuess) -> bool:
    """Return True if splitting at spaces gives the columns that were asked for, and no other delimiter does."""
    by_place = any(is_place(name) and int(name) > 1 for name in layout.wanted)
    if not layout.header:
        return by_place and spaced[0] == (True,)
    return spaced[0][1:3] == (True, True) and (by_place or spaced[0][:1] > max(score[:1], (1,)))


def _csv_rows(lines: Iterable[str], name: str, delimiter: str, first: int) -> Iterator[Cells]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, strict=True, skipinitialspace=True)
    start = first
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + first
    except csv.Error as error:
        raise W2VError(
            f"{name}, line {start}: a quoted cell is not closed properly within the limit of "
            f'{MAX_LINE_BYTES // 10**6} MB ({error}). Write a " inside it as "".'
        ) from None


def _tab_rows(numbered: Iterator[tuple[int, str]], name: str, literal_quotes: bool, width: int) -> Iterator[Cells]:
    """Yield the rows of TSV. A quote is an ordinary character, unless it is exactly a spreadsheet's quoting."""
    ahead: deque[tuple[int, str]] = deque()
    while first := (ahead.popleft() if ahead else next(numbered, None)):
        cells = first[1].split("\t")
        literal_quotes = literal_quotes or ('"' in first[1] and _LITERAL_QUOTE.search(first[1]) is not None)
        if not literal_quotes and '"' in first[1] and any(cell.startswith('"') for cell in cells):
            taken, quotes, size = [first], first[1].count('"'), len(first[1])
            while quotes % 2 and len(taken) < _HEAD_LINES and size < MAX_LINE_BYTES // 2:
                if not (more := ahead.popleft() if ahead else next(numbered, None)):
                    break
                taken.append(more)
                quotes, size = quotes + more[1].count('"'), size + len(more[1])
            text = "\n".join(line for _, line in taken)
            whole_rows = len(taken) > 1 and all(line.count("\t") == width - 1 for _, line in taken if line)
            if _QUOTED_ROW.fullmatch(text) and not whole_rows:
                if len(text) > MAX_LINE_BYTES:
                    raise too_long(name, first[0], "the row")
                cells = next(csv.reader([text], delimiter="\t"))
            else:
                ahead.extendleft(reversed(taken[1:]))
        yield first[0], cells if first[1] else []
