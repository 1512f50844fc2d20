"""This module has the classifier as an estimator of scikit-learn's. It is only an adapter, and so imports that late."""

import inspect
from typing import Any, Self

import numpy as np

from w2v.classify.api import Classifier, train
from w2v.errors import W2VError
from w2v.io.tables.cells import cell


class EstimatorError(W2VError, ValueError, AttributeError):
    """An estimator was given the wrong input, or was not fitted. These are the kinds that scikit-learn catches."""


class TextClassifier:
    """This is a scikit-learn estimator that takes texts, with one label for each.

    After `fit`, `classes_` has the labels, in their own type and sorted, and `classifier_` is the `Classifier`.
    """

    _estimator_type = "classifier"  # before version 1.6, scikit-learn asks this

    def __init__(
        self,
        *,
        balanced: bool = False,
        dim: int | None = None,
        start_from: Any = None,
        tokenizer: str | None = None,
        language: str | None = None,
        seed: int = 1,
        threads: int | None = None,
    ) -> None:
        """Keep the options, which are those of `train`.

        Args:
            balanced: Treat every label as equally likely, however few rows it has.
            dim: How many numbers each word's vector has.
            start_from: A model or another tool's vectors to start from.
            tokenizer: How to split text into words.
            language: The texts' language, where the tokenizer needs it.
            seed: The same seed gives the same classifier, on one thread.
            threads: By default, one for each usable core.
        """
        self.balanced, self.dim, self.start_from = balanced, dim, start_from
        self.tokenizer, self.language, self.seed, self.threads = tokenizer, language, seed, threads

    def __repr__(self) -> str:
        defaults = type(self)().get_params()
        changed = (f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name])
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        inputs = InputTags(one_d_array=True, two_d_array=False, string=True)
        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags(), input_tags=inputs)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options.

        Args:
            deep: scikit-learn passes this. It changes nothing, since no option is an estimator.
        """
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change some options, and return the estimator.

        Args:
            params: The options and their values.
        """
        if unknown := params.keys() - self.get_params().keys():
            raise EstimatorError(f"There is no option {min(unknown)!r}. Choose from: {', '.join(self.get_params())}.")
        vars(self).update(params)
        return self

    def fit(self, X: Any, y: Any) -> Self:
        """Train on labelled texts, and return the estimator.

        Args:
            X: The texts: a list, an array or a column. The columns of a table are joined.
            y: One label for each text.
        """
        labels = np.asarray(y, object) if any(isinstance(label, list | tuple | set) for label in y) else np.asarray(y)
        labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
        if labels.ndim != 1 or not all(np.isscalar(label) and label == label for label in labels):
            raise EstimatorError("Give one label for each text. For several, or for none, use w2v.classify.train.")
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) == 1:
            raise EstimatorError(f"Every text has the label {self.classes_.tolist()[0]!r}. Give two or more classes.")
        # Two labels that differ only in case are two here, as in scikit-learn, so each goes by its number too.
        names = np.array([f"{number:05} {label}" for number, label in enumerate(self.classes_)], object)
        self.classifier_ = train(texts=_texts(X), label=names[numbers], label_separator="\0", **self.get_params())
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return a row of probabilities for each text, in the order of `classes_`.

        Args:
            X: The texts, as for `fit`.
        """
        found = self._fitted().probabilities(_texts(X)).astype(np.float64)
        return found / found.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> np.ndarray:
        """Return the likeliest label of each text.

        Args:
            X: The texts, as for `fit`.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of texts that get their own label.

        Args:
            X: The texts, as for `fit`.
            y: One label for each text.
            sample_weight: How much each text counts.
        """
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    def _fitted(self) -> Classifier:
        if not hasattr(self, "classifier_"):
            raise EstimatorError("This TextClassifier is not fitted yet. Call fit first.")
        return self.classifier_


def _texts(X: Any) -> list[str]:
    """Return one string for each row, which is empty where it is missing."""
    if isinstance(X, str) or hasattr(X, "toarray"):
        raise EstimatorError("Give a list of texts. TextClassifier needs no vectorizer before it.")
    if len(getattr(X, "shape", ())) == 2:
        return ["\n".join(map(cell, row)) for row in np.asarray(X, object)]
    return [str(cell(text)) for text in X]
