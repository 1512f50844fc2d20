"""This package labels texts. It also opens fastText's classifiers.

A classifier has two parts, whose scores are added. The *deep* part scores the mean of a text's word vectors: see
`features`, `deep` and `descent`. The *linear* part is an SVM on words and character n-grams: see `tfidf` and `linear`.
`training` prepares the rows, `fitting` tries both parts on held-out ones, and `calibration` gives the probabilities.
"""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from w2v.classify.api import Classifier, check, load, train
    from w2v.classify.estimator import TextClassifier

__all__ = ["Classifier", "TextClassifier", "check", "load", "train"]

__getattr__, __dir__, _ = lazy_loader.attach(
    __name__, submod_attrs={"api": ["Classifier", "check", "load", "train"], "estimator": ["TextClassifier"]}
)
