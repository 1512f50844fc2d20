"""The reader yields batches of about a megabyte of UTF-8. This module converts Python values to batches, and back."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, groupby, islice
from numbers import Integral
from operator import attrgetter
from typing import Any, NamedTuple

from w2v.corpus.token_table import pack
from w2v.errors import W2VError, plural, warn
from w2v.io.decoding import BLOCK_BYTES, encoded, split_lines
from w2v.io.tables.cells import Items, cell
from w2v.io.tables.frames import values_of
from w2v.io.tables.table import Record, Table
from w2v.text.splitting import BREAK, GAP

INNER_END = "\r"  # a line end inside one text. Decoding leaves none of these, and every tokenizer takes it for a space
HOW_TO_PASS_SENTENCES = "Here a string is always a path. Pass sentences as texts=..., or as lists of tokens."


class Origin(NamedTuple):
    """An origin names the file that some texts come from, and says what one text is in it."""

    name: str = "The text"
    unit: str = "line"  # or paragraph, row, message, article or file
    is_alone: bool = True  # the user named this file, and not a folder or an archive that holds it

    def id_of(self, number: int) -> str:
        """Return the name of a text: that of its file, with its number if the file has several."""
        return self.name if self.unit == "file" else f"{self.name}:{number}"


class Batch(NamedTuple):
    """A batch holds texts as UTF-8, each followed by a line end. A text may continue in the next batch.

    If they `are_tokens`, GAP separates the tokens, and BREAK follows each text.
    """

    data: bytes
    origin: Origin = Origin()
    are_tokens: bool = False
    columns: Mapping[str, Sequence[str]] = {}  # the other cells of the texts that come next
    records: Sequence[Record] = ()  # or their whole rows


class Text(NamedTuple):
    """A text is one line, row or document of the input, with where it came from and its other columns."""

    content: str | list[str]  # a list is of ready-made tokens
    origin: Origin
    number: int  # in its file, from 1
    columns: Mapping[str, str]

    @property
    def place(self) -> str:
        """Return where the text is, for a message."""
        return self.origin.name if self.origin.unit == "file" else f"{self.origin.name}, number {self.number}"

    @property
    def string(self) -> str:
        return self.content if isinstance(self.content, str) else " ".join(self.content)


def texts_in(batches: Iterable[Batch]) -> Iterator[Text]:
    """Yield the texts of some batches one by one."""
    rows: deque[dict[str, str]] = deque()

    def blocks_of(alike: Iterable[Batch]) -> Iterator[bytes]:
        for batch in alike:
            cells = zip(*batch.columns.values(), strict=True)
            rows.extend(dict(zip(batch.columns, row, strict=True)) for row in cells)
            yield batch.data

    for (origin, are_tokens), alike in groupby(batches, attrgetter("origin", "are_tokens")):
        contents: Iterator[Any] = _unpacked(blocks_of(alike))
        if not are_tokens:
            contents = (line.replace(INNER_END, "\n") for line in split_lines(blocks_of(alike), origin.name))
        for number, content in enumerate(contents, 1):
            yield Text(content, origin, number, rows.popleft() if rows else {})


def _unpacked(blocks: Iterable[bytes]) -> Iterator[list[str]]:
    tokens: list[str] = []
    for block in blocks:
        for at, part in enumerate(block.split(BREAK)):
            if at:
                yield tokens
                tokens = []
            tokens += map(bytes.decode, filter(None, part.split(GAP)))


def batches_of(texts: Iterable[Any]) -> Iterator[Batch]:
    """Put strings, or lists of tokens, into batches without cleaning them. A missing value is an empty text."""
    for kind, alike in groupby(texts, type):
        if issubclass(kind, str):
            count = 16
            while some := list(islice(alike, count)):
                text = one_on_each_line(some)
                count = max(1, min(4 * count, count * BLOCK_BYTES // len(text)))
                yield from map(Batch, encoded([text]))
        else:
            yield from (Batch(data, are_tokens=True) for data in packed(map(_tokens, alike)))


def one_on_each_line(texts: Sequence[str]) -> str:
    """Join texts with a line end after each. A line end inside a text becomes INNER_END."""
    text = "\n".join([*texts, ""])
    if text.count("\n") > len(texts):
        return "\n".join([*(one.replace("\n", INNER_END) for one in texts), ""])
    return text


def packed(sentences: Iterable[Any]) -> Iterator[bytes]:
    """Pack lists of tokens into blocks that end between two tokens."""
    block, empty = bytearray(), 0
    for number, sentence in enumerate(sentences, 1):
        if isinstance(sentence, str | bytes):
            raise W2VError(f"Sentence {number} is a string. {HOW_TO_PASS_SENTENCES}")
        if type(sentence) is not list and (isinstance(sentence, Set | Mapping) or not isinstance(sentence, Iterable)):
            raise W2VError(f"Sentence {number} is a {type(sentence).__name__}. Pass each as a list of tokens.")
        tokens = iter(sentence)
        while True:
            if len(block) >= BLOCK_BYTES:
                yield bytes(block)
                block.clear()
            if not (part := list(islice(tokens, 1 << 16))):
                break
            try:
                data = pack(part)
            except (TypeError, UnicodeEncodeError):
                data = pack(_as_token(token, number) for token in part)
            empty += part.count("") if GAP + GAP in GAP + data + GAP else 0
            block += data + GAP
        block += BREAK
    yield bytes(block)
    if empty:
        count = plural(empty, "empty token")
        warn(f'Left out {count}. Split with text.split(), since text.split(" ") makes them.')


def _as_token(token: Any, number: int) -> str:
    if type(token) is int or (isinstance(token, Integral) and not isinstance(token, bool)):
        return str(token)
    if isinstance(token, str) and not re.search("[\ud800-\udfff]", token):
        return token
    raise W2VError(f"Sentence {number} holds {token!r:.60}. Tokens must be valid Unicode strings, or integers.")


def _tokens(text: Any) -> list[str]:
    if not isinstance(text, Iterable) and not cell(text):
        return []
    tokens = list(text) if isinstance(text, Iterable) and not isinstance(text, bytes | Mapping) else [None]
    if not all(isinstance(token, str | Integral) for token in tokens):
        raise W2VError(f"A text is {text!r:.60}, not a string. Pass a list of strings, or of token lists.")
    return list(filter(None, map(str, tokens)))


def table_of_texts(texts: Iterable[Any], *, are_lists: bool) -> Table:
    """Return strings in memory as a table of one column."""

    def rows() -> Iterator[tuple[int, list[str]]]:
        number = missing = 0
        for number, value in enumerate(values_of(texts), 1):
            text = cell(value)
            if not isinstance(value, str) and not (are_lists and isinstance(text, Items)):
                if text:
                    kind = type(value).__name__
                    raise W2VError(f"Text {number} is a {kind}, not a string. Token lists go in the first argument.")
                missing += 1
            yield number, [text]
        if missing:
            warn(f"{missing:,} of the {number:,} texts are missing values, and were left out.")

    return Table("texts", ["text"], rows(), bare=True, unit="number")


def with_column(table: Table, name: str, values: Iterable[Any]) -> Table:
    """Return a table of texts with one more column, which must have a value for each."""

    def rows(rest: Iterator[Any], nothing: object) -> Iterator[tuple[int, list[str]]]:
        for (number, cells), value in zip(table.rows, chain(rest, [nothing]), strict=False):
            if value is nothing:
                raise W2VError(f"There are more texts than the {number - 1:,} values of {name}=. Give one for each.")
            yield number, [*cells, cell(value)]
        if next(rest, nothing) is not nothing:
            raise W2VError(f"There are more values of {name}= than texts. Give one for each.")

    return Table(table.name, [*table.header, name], rows(values_of(values), object()), bare=True, unit=table.unit)
