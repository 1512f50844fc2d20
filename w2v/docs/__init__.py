"""Search and explore a pile of documents, with vectors that are learned from the pile itself."""

from typing import TYPE_CHECKING

from w2v.support import importing

if TYPE_CHECKING:
    from w2v.docs.api import Index, index, load
    from w2v.docs.searching import Hit

__all__ = ["Hit", "Index", "index", "load"]

_HOMES = {"Hit": "searching", "Index": "api", "index": "api", "load": "api"}
__getattr__, __dir__ = importing.lazy_names(globals(), _HOMES)
