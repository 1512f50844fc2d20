import inspect
import re
from importlib.util import find_spec

import numpy as np
import pytest

import w2v


def public_functions():
    for package in [w2v, w2v.docs, w2v.classify, w2v.recommend, *([w2v.gpt] if find_spec("torch") else [])]:
        for thing in (getattr(package, name) for name in package.__all__):
            members = (
                [one for name, one in vars(thing).items() if name[0] != "_"] if inspect.isclass(thing) else [thing]
            )
            yield from filter(inspect.isfunction, members)


def test_each_parameter_has_a_line():
    functions = list(public_functions())
    assert len(functions) > 50
    for function in functions:
        lines = inspect.getdoc(function).partition("Args:")[2]
        own = inspect.getargs(inspect.unwrap(function).__code__)  # without the options that `takes` adds
        wanted = {*own.args, own.varargs, own.varkw} - {"self", None}
        assert set(re.findall(r"(?m)^    \**(\w+): ", lines)) == wanted, function


def test_a_list_of_words_gives_a_matrix(topics):
    assert np.array_equal(topics[["b0", "a0"]], topics.matrix[[1, 0]]) and topics[["a0"]].shape == (1, 16)
    with pytest.raises(KeyError, match="A0"):
        topics[["a0", "A0"]]
