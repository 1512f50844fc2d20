"""Label texts with a linear classifier on word vectors, as fastText does. fastText's own classifiers open too."""

from typing import TYPE_CHECKING

from w2v.support import importing

if TYPE_CHECKING:
    from w2v.classify.api import Classifier, load, train

__all__ = ["Classifier", "load", "train"]

__getattr__, __dir__ = importing.lazy_names(globals(), dict.fromkeys(__all__, "api"))
