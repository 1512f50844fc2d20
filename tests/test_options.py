import inspect
from dataclasses import MISSING, fields

import numpy as np
import pytest

import w2v
from w2v.corpus.options import Reading, Tokenizing
from w2v.engines.settings import Hyperparameters
from w2v.gpt.settings import Finetuning, Pretraining
from w2v.training.options import Continuing, Hardware


def test_the_keywords_of_train_have_the_declared_defaults():
    keywords = inspect.signature(w2v.train).parameters
    for group in (Hyperparameters, Tokenizing, Reading, Continuing, Hardware):
        assert all(keywords[own.name].default == own.default is not MISSING for own in fields(group))


def test_values_become_plain():
    given = Hyperparameters(dim=np.int64(8), epochs=2.0, sample=0, lr=np.float32(0.5), seed=2**64 - 1).given()
    assert repr(given) == repr({"dim": 8, "sample": 0.0, "epochs": 2, "lr": 0.5, "seed": 2**64 - 1})


@pytest.mark.parametrize(
    ("group", "options", "message"),
    [
        (Hyperparameters, {"dim": True}, "dim=` must be a whole number from 1 to 4,096, not True"),
        (Hyperparameters, {"preset": ["fast"]}, "Choose from: fast, default, best"),
        (Pretraining, {"epochs": 1.5}, "epochs=` must be a whole number of at least 1"),
        (Pretraining, {"steps": float("inf")}, "steps=` must be a whole number"),
        (Finetuning, {"task": None}, "task=` cannot be None"),
        (Reading, {"order_by": ["a", "b"]}, "order_by=` takes one string"),
    ],
)
def test_a_value_outside_its_limits_is_named_by_its_keyword(group, options, message):
    with pytest.raises(w2v.W2VError, match=message):
        group(**options)
