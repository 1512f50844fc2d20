"""Label texts with a linear classifier on word vectors, as fastText does. fastText's own classifiers open too."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from w2v.classify.api import Classifier, load, train

__all__ = ["Classifier", "load", "train"]

__getattr__, __dir__, _ = lazy_loader.attach(__name__, submod_attrs={"api": __all__})
