"""Each result has the keys and types that its TypedDict promises, and the commands print the same answers."""

import json
import types
import typing

import numpy as np
import pytest

import w2v
from w2v import results
from w2v.cli.app import main


def conforms(value, kind):
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if typing.is_typeddict(kind):
        hints = typing.get_type_hints(kind)
        has_keys = kind.__required_keys__ <= value.keys() <= hints.keys()
        return has_keys and all(conforms(value[key], hints[key]) for key in value)
    if origin in (types.UnionType, typing.Union):
        return any(conforms(value, part) for part in parts)
    if origin is typing.Literal:
        return value in parts
    if origin is list:
        return bool(type(value) is list and all(conforms(item, parts[0]) for item in value))
    return type(value) is (origin or kind)


@pytest.fixture(scope="module")
def path(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("results") / "model.w2v"
    w2v.train(sample, runs=2, subwords=True, dim=16, epochs=3, output=path)
    return path


@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
def test_results_are_of_their_types(path, sample, write):
    vectors = w2v.load(path)
    found = {
        "Neighbour": vectors.neighbours("king")[0],
        "Answer": next(vectors.neighbours_batch(["kingly"])),
        "ReadAs": vectors.read_as("King", "kingly"),
        "PairStability": vectors.pair_stability("king", "queen"),
        "Placed": vectors.axis(plus="she", minus="he")[0],
        "Coverage": vectors.embed_file(sample)[1],
        "Cluster": vectors.cluster(3)[0],
        "Info": vectors.info(),
        "AnalogyScores": vectors.evaluate(write("a.txt", ": royal\nman king woman queen\n")),
        "PairScores": vectors.evaluate(write("p.txt", "king queen 9\nking dog 1\nkingly cat 2\n")),
        "NextItemScores": vectors.evaluate_next_item([["king", "crown"]]),
        "Differences": vectors.compare(vectors.runs[0]),
    }
    assert [name for name, value in found.items() if not conforms(value, getattr(results, name))] == []
    assert not conforms(found["Neighbour"] | {"count": 1.5}, results.Neighbour)


def test_python_has_what_the_commands_print(path, sample, write, capsys):
    def printed(*args):
        assert main([*map(str, args), "--json", *(() if args[0] == "vocab" else ("-m", str(path)))]) == 0
        return json.loads(capsys.readouterr().out)

    vectors = w2v.load(path)
    shown = printed("similar", "king", "dog", "--weights", "3,1", "--minus", "man")["neighbours"]
    found = vectors.neighbours("king", "dog", weights=[3, 1], minus="man")
    assert shown == [pytest.approx(entry, abs=1e-6) for entry in found]
    assert [(entry["word"], entry["cosine"]) for entry in found] == vectors.similar(
        "king", "dog", weights=[3, 1], minus="man"
    )
    assert found != vectors.neighbours("king", "dog", minus="man")
    assert all(entry["count"] == vectors.counts[vectors.index(entry["word"])] for entry in found)

    ranking = vectors.centrality("king", "queen", "dog")
    assert [entry["word"] for entry in printed("odd", "king", "queen", "dog")["words"]] == [word for word, _ in ranking]
    assert ranking[0][0] == "dog" and ranking[0][1] < ranking[1][1] <= ranking[2][1]

    texts = write("texts.txt", "The king\nqqq\n")
    with pytest.warns(w2v.W2VWarning, match="1 of 2 lines"):
        matrix, coverage = vectors.embed_file(texts)
    assert coverage == {"lines": 2, "empty_lines": 1, "tokens": 3, "known_tokens": 2, "composed_tokens": 0}
    assert coverage.items() <= printed("embed", texts, "-o", texts.with_suffix(".npy")).items()
    assert np.array_equal(np.load(texts.with_suffix(".npy")), matrix)

    counts = w2v.count_words(sample, min_count=200)
    assert counts == {entry["word"]: entry["count"] for entry in printed("vocab", sample, "--min-count", 200)["words"]}
    assert counts == {word: vectors.count(word) for word in vectors if vectors.count(word) >= 200}


def test_a_batch_answers_every_line_before_it_names_the_unknown_words(topics):
    answers = topics.neighbours_batch(["a0 + b0 - b1", "zzz", "c0"], top=1)
    found = [next(answers) for _ in range(3)]
    assert [[entry["word"][0] for entry in answer["neighbours"]] for answer in found] == [["a"], [], ["c"]]
    assert [answer["unknown"] for answer in found] == [[], ["zzz"], []]
    with pytest.raises(KeyError, match="zzz"):
        next(answers)


def test_a_pair_is_in_every_runs_list_if_it_is_near_and_in_none_if_it_is_far(path):
    vectors = w2v.load(path)
    near = vectors.runs[0].similar("dog", top=1)[0][0]
    assert [vectors.pair_stability("dog", other)["in_runs"] for other in (near, "tokyo")] == [2, 0]
