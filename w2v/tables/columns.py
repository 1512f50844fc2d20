"""Finding a column by the name that a user gave."""

import re
from collections.abc import Sequence


def folded(name: str) -> str:
    """Case does not count, and an underscore is a space."""
    return " ".join(name[:1000].casefold().replace("_", " ").split())


def plain(name: str) -> str:
    """Only letters and digits count."""
    return re.sub(r"[\W_]", "", name[:1000].casefold()) or name


def find_columns(header: Sequence[str], name: str) -> list[int]:
    """The places of the columns with this name. The closest spelling wins."""
    for spelled in (str, folded, plain):
        if name and (found := [at for at, title in enumerate(header) if spelled(title) == spelled(name)]):
            return found
    return []


def is_place(name: str) -> bool:
    """Whether it could be a column's place."""
    return re.fullmatch("[1-9][0-9]{0,4}", name) is not None
