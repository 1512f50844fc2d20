"""This package searches and explores a collection of documents, with vectors that are learned from them alone.

`reading` collects the documents, `building` indexes them, and `updating` keeps the index current. `queries` finds a
query's words, `searching` scores the documents, and `passages` chooses what to show of each.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from w2v.docs.api import Hit, Index, index, load

__all__ = ["Hit", "Index", "index", "load"]

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"api": __all__})
