import numpy as np
import pytest

from w2v import W2VError, W2VWarning


def words(ranking):
    return [word for word, _ in ranking]


def test_what_is_excluded_makes_room_for_the_next(topics):
    usual = words(topics.similar("a1", top=30))
    gone = [*usual[:20], "unknown"]
    assert words(topics.similar("a1", exclude=gone)) == usual[20:]
    assert words(topics.similar("a1", among=usual, exclude=gone)) == usual[20:]
    assert list(map(words, topics.similar_batch(["a1", "a1"], exclude=[gone, []]))) == [usual[20:], usual[:10]]
    assert words(topics.similar_batch(["a1"], exclude=usual[0])[0]) == usual[1:11]


def test_weights_and_unknown_items(topics):
    assert {word[0] for word in words(topics.similar("a1", "b1", weights=[1, 9]))} == {"b"}
    with pytest.warns(W2VWarning, match="lacks 1 word.* skipped"):
        found = topics.similar_batch([["zz", "a1", "b1"], ["zz"]], weights=[[5, 1, 9], [1]], skip_unknown=True)
    assert [words(own) for own in found] == [words(topics.similar("a1", "b1", weights=[1, 9])), []]
    with pytest.raises(KeyError):
        topics.similar("zz", skip_unknown=True)
    for weights in ([1], [1, np.nan], ["1", "2"], 3):
        with pytest.raises(W2VError, match="weight"):
            topics.similar("a1", "b1", weights=weights)


def test_a_matrix_is_a_query_in_each_row(topics):
    matrix = np.array([topics["a1"], topics["b1"], np.zeros(topics.dim)])
    assert list(map(words, topics.similar_batch(matrix, top=1))) == [["a1"], ["b1"], []]
    assert "a1" not in words(topics.similar_batch(matrix, exclude=[["a1"], [], []])[0])
    with pytest.raises(W2VError, match="16 finite"):
        topics.similar_batch(matrix[:, :3])


def test_the_commands(topics, cli, tmp_path):
    topics.save(tmp_path / "model.w2v")
    rows = [line.split("\t") for line in cli("similar", "--all", "-n", 1).stdout.splitlines()[1:]]
    assert [(row[0], row[2]) for row in rows] == [(word, topics.similar(word)[0][0]) for word in topics]
    first, second = words(topics.similar("a1", "a2", top=2))
    done = cli("similar", "--batch", "-", "--skip-unknown", "--exclude", first, "-n", 1, input="a1 zz a2")
    assert (done.returncode, done.stdout.splitlines()[1].split("\t")[2]) == (0, second)
