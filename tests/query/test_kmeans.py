import numpy as np
import pytest

import w2v
from w2v.query import cluster as kmeans


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_planted_groups_are_found_whatever_the_lengths_of_the_vectors(topics, seed):
    found = topics.cluster(5, seed=seed)
    assert sorted("".join({word[0] for word in group["words"]}) for group in found) == list("abcde")
    assert found == topics.cluster(5, seed=seed)


def test_a_cluster_is_shown_by_its_most_central_words():
    (group,) = w2v.Vectors(["left", "middle", "right"], [[1, 1], [1, 0], [1, -0.9]]).cluster(1, top=2)
    assert group == {"size": 3, "central": ["middle", "right"], "words": ["middle", "right", "left"]}


def test_rare_words_join_a_cluster_but_do_not_stand_for_it(monkeypatch):
    monkeypatch.setattr(kmeans, "FIT_WORDS", 20)
    (group,) = w2v.Vectors(range(21), [[1, 1], [1, -1]] * 10 + [[1, 0]]).cluster(1)
    assert group["words"][0] == "20"
    assert "20" not in group["central"]


def test_equal_vectors_give_fewer_clusters_and_too_many_are_refused():
    vectors = w2v.Vectors(list("abcd"), np.ones((4, 2)))
    assert [group["size"] for group in vectors.cluster(3)] == [4]
    with pytest.raises(w2v.W2VError, match="from 1 to the number of words, 4"):
        vectors.cluster(5)


def test_the_best_of_several_starts_is_kept(monkeypatch):
    qualities = iter([1, 5, 2, *[0] * 20])
    monkeypatch.setattr(kmeans, "_from_one_start", lambda *_: (quality := next(qualities), quality))
    assert kmeans.fit_centres(np.eye(4), 2, 1) == 5


def test_a_cluster_is_named_by_well_known_words():
    matrix = np.stack([np.ones(300), np.linspace(1, 0, 300) * (-1) ** np.arange(300)], axis=1)  # the rarest are central
    (group,) = w2v.Vectors(range(300), matrix).cluster(1, top=3)
    assert max(map(int, group["central"])) < 50 < int(group["words"][0])
