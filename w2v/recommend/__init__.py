"""This package recommends items from a log of what people have chosen.

A recommender mixes the chances of two models. One is a CBOW that sees only the items before: see `descent` and
`fitting`. The other is item-kNN, from `analysis`. `training` chooses the mixture, and `predicting` applies it.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from w2v.recommend.api import Recommender, load, train

__all__ = ["Recommender", "load", "train"]

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"api": __all__})
