import numpy as np
import pytest

import w2v
from w2v import W2VError
from w2v.analysis import compare as models
from w2v.analysis.compare import changes_of
from w2v.model.matrices import unit


def corpus(seed, *, planted=False):
    """Lines about one of 30 topics, each with 20 words of falling frequency. If planted, t0_3 moves to topic 1."""
    rng = np.random.default_rng(seed)
    odds = 1 / np.arange(1, 21)
    for topic in rng.integers(30, size=12_000):
        line = [f"t{topic}_{word}" for word in rng.choice(20, 10, p=odds / odds.sum())]
        yield [{"t0_3": "t0_4", "t1_3": "t0_3"}.get(word, word) for word in line] if planted else line


@pytest.fixture(scope="module")
def trained():
    def train(text, seed):
        return w2v.train(text, dim=32, epochs=5, min_count=5, seed=seed, threads=1)

    return train(corpus(1), 1), train(corpus(1), 2), train(corpus(2, planted=True), 3)


def test_a_planted_change_of_meaning_comes_first_with_its_neighbours_in_each(trained):
    report = trained[0].compare(trained[2])
    first, *rest = report["words"]
    assert (first["word"], first["within_noise"], first["overlap"]) == ("t0_3", False, 0)
    assert all(word.startswith("t0_") for word in first["neighbours_a"])
    assert all(word.startswith("t1_") for word in first["neighbours_b"])
    assert sum(not entry["within_noise"] for entry in rest) == report["changed"] - 1 <= 1
    assert trained[0].compare(trained[2], word="t0_3")["words"] == [first]


def test_two_seeds_of_one_corpus_differ_by_next_to_nothing(trained):
    assert trained[0].compare(trained[1])["changed"] <= 1


@pytest.mark.parametrize("size", [300, 3000])
def test_random_vectors_score_as_chance_would_under_a_bar_that_rises_with_their_number(size):
    a, b = (w2v.Vectors(range(size), rows) for rows in np.random.default_rng(1).normal(size=(2, size, 30)))
    report = a.compare(b, top=size)
    assert report["changed"] <= 1 and report["overlap"] == pytest.approx(10 * 10 / (size - 1), abs=0.15)
    assert np.mean([entry["score"] for entry in report["words"]]) == pytest.approx(0, abs=0.15)
    assert report["threshold"] == pytest.approx({300: 3.68, 3000: 4.30}[size], abs=0.01)


def test_rare_words_do_not_swamp_the_list(monkeypatch):
    rng = np.random.default_rng(1)
    matrix = rng.standard_normal((2000, 20))
    noisy = matrix + np.geomspace(0.05, 3, 2000)[:, None] * rng.standard_normal((2000, 20))
    noisy[50] += 1.5 * rng.standard_normal(20)  # less than chance does to any rare word
    a, b = w2v.Vectors(range(2000), matrix), w2v.Vectors(range(2000), noisy)
    report = a.compare(b)
    assert (report["words"][0]["word"], report["words"][0]["within_noise"]) == ("50", False)
    assert report["changed"] <= 2

    monkeypatch.setattr(models, "MAX_WORDS", 500)
    (rare,) = a.compare(b, word=1900)["words"]  # too rare to be ranked, but it can be asked for
    assert rare["within_noise"]
    assert rare["change"] > report["words"][0]["change"] / 2


def test_a_rotation_is_undone_whatever_the_order_of_the_words(topics):
    rotation, _ = np.linalg.qr(np.random.default_rng(1).standard_normal((16, 16)))
    turned = w2v.Vectors([*topics.words[::-1], "extra"], np.vstack([topics.matrix[::-1], np.ones(16)]) @ rotation)
    aligned = turned.aligned_to(topics)
    np.testing.assert_allclose(aligned.matrix[-2::-1], topics.matrix, atol=1e-4)
    np.testing.assert_allclose(aligned["extra"], 1, atol=1e-4)
    report = topics.compare(turned)
    assert (report["shared"], report["overlap"], report["changed"]) == (100, 10, 0)


def test_models_of_different_sizes_compare_but_align_only_without_loss(topics):
    smaller = w2v.Vectors(topics.words, topics.matrix[:, :8])
    assert smaller.compare(topics)["compared"] == 100
    assert smaller.aligned_to(topics).similarity("a1", "b1") == pytest.approx(smaller.similarity("a1", "b1"), abs=1e-5)
    with pytest.raises(W2VError, match="Swap the two"):
        topics.aligned_to(smaller)


def test_what_is_not_shared_cannot_be_compared(topics):
    with pytest.raises(W2VError, match="share 1 word"):
        topics.compare(w2v.Vectors(["a1", "x"], np.eye(2)))
    with pytest.raises(W2VError, match="second model: 'a0' is not"):
        topics.compare(w2v.Vectors(topics.words[1:], topics.matrix[1:]), word="a0")


def test_words_that_move_together_have_not_changed():
    random = np.random.default_rng(1)
    centres, noise = random.normal(size=(50, 20)), 0.05 * random.normal(size=(1000, 20))
    a = w2v.Vectors(range(1000), centres[np.arange(1000) % 50] + noise)
    centres[7] = random.normal(size=20)
    report = a.compare(w2v.Vectors(range(1000), centres[np.arange(1000) % 50] + noise))
    assert report["words"][0]["score"] > report["threshold"] and report["changed"] == 0


def test_an_offset_that_all_words_share_is_no_change():
    rows = unit(np.random.default_rng(1).normal(size=(500, 30)).astype(np.float32))
    assert np.median(changes_of(rows, rows + np.float32(0.3), 500)) < 0.05
