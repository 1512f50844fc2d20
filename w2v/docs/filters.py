"""This module finds documents by their ids, and by the cells of their kept columns."""

from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from w2v.docs.documents import Documents
from w2v.errors import W2VError, inform
from w2v.io.tables.cells import cell, folded
from w2v.io.tables.values import id_key
from w2v.model.words import Words
from w2v.query.lexicon import first_rows, fold
from w2v.query.messages import UnknownWordError, quoted


class Finder:
    """A finder looks documents up. An id's letter case counts, and that of a cell does not."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents
        self._matching = lru_cache(16)(self._match)
        self._cells = lru_cache(None)(lambda name: _trimmed(documents.column(name).mapped(fold)))

    def row_of(self, id: Any) -> int | None:
        """Return the row of the document with this id. The exact spelling wins, as an index may hold 17 and 17.0."""
        row = self._documents.ids.find(str(id))
        if row is None and (row := self._rows_by_key.get(id_key(id))) is None:
            return self._documents.ids.find(_as_path(str(id)))
        return row

    def require_row(self, id: Any) -> int:
        """Return the row of the document with this id, or raise."""
        if (row := self.row_of(id)) is None:
            examples = ", ".join(map(quoted, self._documents.ids[:3]))
            raise UnknownWordError(f"No document has the id {quoted(str(id))}. The index's ids look like {examples}.")
        return row

    def allowed(self, where: Mapping[str, Any] | None) -> np.ndarray | None:
        """Return which documents have one of the wanted values in each of some columns, or None for all."""
        if where is not None and not isinstance(where, Mapping):
            raise W2VError('where= takes a dict of columns and values, as in {"team": "billing"}.')
        by_column: dict[str, list[str]] = {}
        for name, value in (where or {}).items():
            values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            by_column.setdefault(self._column(str(name)), []).extend(map(cell, values))
        allowed = None
        for column, wanted in by_column.items():
            if not (found := self._matching(column, tuple(wanted))).any():
                cells = self._documents.column(column) if column in self._documents.columns else self._documents.ids
                examples = ", ".join(map(quoted, list(dict.fromkeys(cells[:1000]))[:5]))
                inform(
                    f"No document's {column} is {' or '.join(map(quoted, wanted))}. Its values look like {examples}."
                )
            allowed = found if allowed is None else allowed & found
        return allowed

    def _column(self, name: str) -> str:
        columns = [*self._documents.columns, "id"]
        if name == self._documents.source.get("id") and name not in columns:
            return "id"
        if found := [column for column in columns if folded(column) == folded(name)]:
            return found[0]
        raise W2VError(
            f"The index has no column {quoted(name)}. It has: {', '.join(columns)}. "
            "To store others, index with `keep=COLUMN`."
        )

    def _match(self, column: str, values: tuple[str, ...]) -> np.ndarray:
        is_kept, found = column in self._documents.columns, np.zeros(len(self._documents), bool)
        cells = self._cells(column) if is_kept else self._documents.ids
        for value in values:
            key = id_key(value)
            spellings = {value.strip(), key, f"{key}.0" if key.lstrip("-").isdigit() else key}
            for spelling in map(fold, spellings) if is_kept else spellings | {_as_path(value)}:
                found |= cells.matching(spelling)
        return found

    @cached_property
    def _rows_by_key(self) -> dict[str, int]:
        return first_rows(map(id_key, self._documents.ids))


def _as_path(id: str) -> str:
    """Spell an id as the paths of files are stored."""
    return id.replace("\\", "/").removeprefix("./")


def _trimmed(cells: Words) -> Words:
    """Return cells without the spaces around them, which few have."""
    filled = np.flatnonzero(cells.lengths)
    edges = cells.data[np.append(cells.offsets[filled], cells.offsets[filled + 1] - 1)]
    return Words.of([text.strip() for text in cells]) if (edges <= ord(" ")).any() else cells
