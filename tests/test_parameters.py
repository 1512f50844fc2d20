import inspect
import json
import pickle
import re
from dataclasses import fields
from importlib.util import find_spec
from typing import get_args, get_type_hints

import numpy as np
import pytest

import w2v
from w2v.training.api import TrainingOptions


def public_functions():
    for package in [w2v, w2v.docs, w2v.classify, *([w2v.gpt] if find_spec("torch") else [])]:
        for thing in (getattr(package, name) for name in package.__all__):
            members = (
                [one for name, one in vars(thing).items() if name[0] != "_"] if inspect.isclass(thing) else [thing]
            )
            yield from filter(inspect.isfunction, members)


def test_each_parameter_has_a_line_that_names_no_flag():
    functions = list(public_functions())
    assert len(functions) > 50
    for function in functions:
        lines = inspect.getdoc(function).partition("Args:")[2]
        wanted = [name for name in inspect.signature(function).parameters if name != "self"]
        assert re.findall(r"(?m)^    (\w+): ", lines) == wanted and "--" not in lines, function


def test_a_keyword_has_its_flags_text_and_its_choices_as_a_type():
    text, types = " ".join(w2v.train.__doc__.split()), get_type_hints(w2v.train)
    assert "keep_case: Do not turn words to lower case." in text and "freeze: With start_from: keep" in text
    for option in (option for group in get_type_hints(TrainingOptions).values() for option in fields(group)):
        if choices := option.metadata["limits"].choices:
            assert choices in (get_args(types[option.name]), get_args(get_args(types[option.name])[0]))


@pytest.mark.parametrize("name", ["topn", "n", "k"])
def test_other_names_for_the_number_of_answers_name_ours(topics, name):
    with pytest.raises(TypeError, match=f"no {name}=.*pass top="):
        topics.similar("a0", **{name: 3})


def test_a_list_of_words_gives_a_matrix(topics):
    assert np.array_equal(topics[["b0", "a0"]], topics.matrix[[1, 0]]) and topics[["a0"]].shape == (1, 16)
    with pytest.raises(KeyError, match="A0"):
        topics[["a0", "A0"]]


def test_a_long_result_has_a_short_repr_and_is_still_a_whole_dict(topics):
    (cluster,) = topics.cluster(1)
    assert len(repr(cluster)) < 150 and "95 more" in repr(cluster)
    assert json.loads(json.dumps(cluster)) == pickle.loads(pickle.dumps(cluster)) == cluster  # noqa: S301
