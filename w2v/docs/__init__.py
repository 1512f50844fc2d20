"""Search and explore a pile of documents, with vectors that are learned from the pile itself."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from w2v.docs.api import Index, index, load
    from w2v.docs.searching import Hit

__all__ = ["Hit", "Index", "index", "load"]

__getattr__, __dir__, _ = lazy_loader.attach(
    __name__, submod_attrs={"api": ["Index", "index", "load"], "searching": ["Hit"]}
)
