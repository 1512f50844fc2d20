"""This module guesses which row of a table is its header, and which columns hold what."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from itertools import pairwise

from w2v.errors import W2VError
from w2v.io.tables.cells import folded
from w2v.io.tables.values import counts_up, numbers_in

Names = Sequence[str | re.Pattern[str]]  # likeliest first; a pattern is matched against the plain name
ROW_ID = re.compile(r"|#|(row|pair|question)?(id|idx|index|no|nr|num|number)|row|unnamed0")


def plain(name: str) -> str:
    """Return only the letters and digits of a name, in lower case."""
    return re.sub(r"[\W_]", "", name[:1000].casefold()) or name


def find_columns(header: Sequence[str], name: str | re.Pattern[str]) -> list[int]:
    """Return the positions of the columns with this name. The closest spelling wins."""
    if isinstance(name, re.Pattern):
        return [at for at, title in enumerate(header) if name.fullmatch(plain(title.strip('" ')))]
    for spelled in (str, folded, plain):
        if name and (found := [at for at, title in enumerate(header) if spelled(title) == spelled(name)]):
            return found
    return []


def is_place(name: str) -> bool:
    """Return whether the name could be a column's number."""
    return re.fullmatch("[1-9][0-9]{0,4}", name) is not None


class ColumnGuesser:
    """A guesser hands out a table's columns to roles. Unless it is given the header, `usual` names help to find one."""

    def __init__(self, name: str, rows: Sequence[Sequence[str]], usual: Names = (), header: Sequence[str] = ()) -> None:
        widths = Counter(map(len, rows))
        self.name = name
        self.width = len(header) or max(widths, key=lambda width: (widths[width], width), default=0)
        self.header, self.start = (list(header), 0) if header else _find_header(rows, self.width, usual)
        self.labels = [title or f"column {n}" for n, title in enumerate(self.header or [""] * self.width, 1)]
        body = [cells for cells in rows[self.start :] if len(cells) == self.width]
        self.values = [[cells[at].strip() for cells in body] for at in range(self.width)]
        self.numbers = [at for at, cells in enumerate(self.values) if _holds_numbers(cells)]
        self.texts = sorted({at for at, cells in enumerate(self.values) if any(cells)} - set(self.numbers))
        self._taken: list[int] = []

    def counts_rows(self, at: int) -> bool:
        """Return whether a column only numbers the rows. Whole numbers may also be ids, or scores."""
        cells = self.values[at]
        if not all(cell.isdecimal() and len(cell) < 19 for cell in cells):
            return False
        steps = {int(b) - int(a) for a, b in pairwise(cells)}
        if at in self.named([ROW_ID]) or (at == 0 and self.texts and min(steps, default=0) > 0):
            return True
        return steps == {1} and ((at == 0 and self.width > 3) or (at > 1 and len(cells) > 9))

    def named(self, names: Names) -> list[int]:
        """Return the columns that have one of these names, likeliest first."""
        return [at for name in names for at in find_columns(self.header, name)]

    def free(self, places: Iterable[int]) -> list[int]:
        """Return those of the columns that no role has yet."""
        return [at for at in places if at not in self._taken]

    def place(self, name: str) -> int:
        """Return the one column that has this name."""
        found = find_columns(self.header, name)
        if len(found) != 1:
            cause = f"{len(found)} columns are called {name!r}" if found else f"there is no column {name!r}"
            raise self.error(cause, "Correct the name or the header.")
        return found[0]

    def pick(
        self,
        role: str,
        *usual: Names,
        given: Sequence[str] = (),
        among: Container[int] | None = None,
        otherwise: Iterable[int] = (),
        counts: Container[int] | None = None,
        fix: str = "",
    ) -> list[int]:
        """Return a role's columns: those `given` by the user, else one for each list of `usual` names, else by
        position.

        A name counts only `among` some columns, and the positions to fall back on are `otherwise`. The role takes one
        column for each list, or any of `counts`. If they are not there, raise if there is a `fix`, or else return [].
        """
        named: list[int] = []
        for names in usual:
            found = [at for at in self.free(self.named(names)) if among is None or at in among]
            named += [at for at in found if at not in named][:1]
        for places in [list(map(self.place, given))] if given else [named, self.free(otherwise)]:
            if len(places) in ([len(usual)] if counts is None else counts):
                self._taken += places
                return places
        if fix:
            raise self.error(f"cannot find {role}", fix)
        return []

    def error(self, cause: str, fix: str) -> W2VError:
        """Return an error that lists the columns."""
        shown = ", ".join(repr(label[:30]) for label in self.labels[:20])
        return W2VError(f"{self.name}: {cause}. Its columns are {shown}. {fix}")


def _holds_numbers(cells: Sequence[str]) -> bool:
    """Return whether at least half of the first cells that are filled hold numbers."""
    found = [bool(numbers_in(cell)) for cell in cells[:1000] if cell.strip()]
    return 2 * sum(found) >= len(found) > 0


def _find_header(rows: Sequence[Sequence[str]], width: int, usual: Names) -> tuple[list[str], int]:
    """Return the header, if there is one, and the first row of data. Titles may stand above either."""
    full = [cells for cells in rows if len(cells) == width]
    data = full[len(full) // 2 :][:9]  # far enough down to be neither title nor header
    usual_numbers = max((len(_numbers(cells)) for cells in data), default=0)
    header: list[str] = []
    for at, cells in enumerate(rows):
        names, numbers = ["", *cells] if len(cells) == width - 1 else list(cells), _numbers(cells)  # R omits one name
        has_fraction = any("." in part for part in numbers)
        if len(names) == width and any(names[1:]) and not has_fraction and _is_header(names, data, usual):
            header = max(names, header, key=lambda row: (sum(map(bool, row)), count_usual(row, usual)))
            if len(numbers) > 1 and counts_up(numbers):
                return header, at + 1
        elif has_fraction or 2 * len(numbers) > usual_numbers or (len(cells) == width and not usual_numbers):
            return header, at  # it is no title either
    return header, len(rows)


def _is_header(cells: list[str], data: Sequence[Sequence[str]], usual: Names) -> bool:
    """Return whether a row has names above numbers, or mostly usual names, or the columns' own numbers or letters."""
    numbered = [at for at, cell in enumerate(cells) if numbers_in(cell)]
    names = sum(at not in numbered and _holds_numbers(column) for at, column in enumerate(zip(*data, strict=True)))
    known = count_usual(cells, usual)
    if not numbered:
        is_lettered = list(map(plain, cells[-4:])) == list("abcd") and (known or len("".join(data[0][-4:])) > 4)
        return bool(names or is_lettered or known > min(2, len(cells) / 2))
    numbers, over_integers = _numbers(cells), sum(data[0][at].strip("- ").isdigit() for at in numbered)
    if len(numbered) > max(2, over_integers):  # pandas keeps the numbers of columns that were moved
        numbers.sort(key=lambda part: (len(part), part))
    if counts_up(numbers) and (len(numbered) > 2 or numbered[1:] == [numbered[0] + 1]):  # unlike "q 0 d 1"
        is_unlike_data = 2 * over_integers < len(numbered)
        return bool(names or known or (is_unlike_data and len(numbered) >= min(4, len(cells))))
    return bool(names and known and (names >= len(numbered) or known > 2))  # raters may have numbers for names


def count_usual(cells: Sequence[str], usual: Names) -> int:
    """Return how many of a row's cells are usual names."""
    return len({at for name in usual for at in find_columns(cells, name)})


def _numbers(cells: Sequence[str]) -> list[str]:
    return [part for cell in cells for part in numbers_in(cell)]
