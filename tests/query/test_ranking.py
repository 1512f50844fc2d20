from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v.query.options import TRUSTED
from w2v.query.ranking import PLACES

SIZE, COMMON = 600, 100


def words(ranking):
    return [word for word, _ in ranking]


@pytest.fixture(params=["by count", "shuffled"])
def zipf(model, request):
    """Random vectors, of which the 60 commonest were seen 100 times or more."""
    counts = 6000 // np.arange(1, SIZE + 1)
    counts = counts if request.param == "by count" else np.random.default_rng(1).permutation(counts)
    return model([f"w{n}" for n in range(SIZE)], counts=counts, rank="reliable")


def by_the_rule(vectors, word):
    """The plain twin of the filter."""
    plain = vectors.similar(word, top=SIZE, rank="cosine")
    counts = np.array([vectors.counts[vectors.index(other)] for other, _ in plain]).clip(0, COMMON)
    cosines = np.array([cosine for _, cosine in plain])
    discounted = np.minimum(cosines, cosines * np.sqrt(counts / (counts + TRUSTED) * (COMMON + TRUSTED) / COMMON))
    passes = (counts == COMMON) | (discounted >= np.sort(discounted)[-PLACES])
    return [pair for pair, listed in zip(plain, passes, strict=True) if listed]


@pytest.mark.parametrize("word", ["w0", "w77", "w599"])
def test_it_is_a_filter_that_does_not_depend_on_the_length_of_the_list(zipf, word):
    passing = by_the_rule(zipf, word)
    assert 60 < len(passing) < 70 and words(passing[:10]) != words(zipf.similar(word, rank="cosine"))
    for top in (1, 3, 10, 25, len(passing)):
        found = zipf.similar(word, top=top)
        assert words(found) == words(passing[:top])
        np.testing.assert_allclose([score for _, score in found], [score for _, score in passing[:top]], atol=1e-6)
    assert zipf.similar(word, top=len(passing) + 1) == zipf.similar(word, top=len(passing) + 1, rank="cosine")


def test_a_rare_word_earns_its_place_by_being_nearer(model):
    angles = [0, *[1.1] * 12, 0.1, 1.0]
    vectors = model(
        [*"qabcdefghijkl", "twin", "chance"], np.c_[np.cos(angles), np.sin(angles)], counts=[900] * 13 + [12, 12]
    )
    assert words(vectors.similar("q", top=3)) == ["twin", "chance", "a"]
    assert words(vectors.similar("q", top=3, rank="reliable")) == ["twin", "a", "b"]


@pytest.mark.parametrize("method", ["add", "mul"])
def test_analogies_keep_their_scores_and_their_order(zipf, method):
    plain, found = (zipf.analogy("w1", "w2", "w3", method=method, top=top) for top in (SIZE, 30))
    kept = [pair for pair in plain if pair[0] in words(found)]
    assert words(found) == words(kept) != words(plain[:30])
    np.testing.assert_allclose([score for _, score in found], [score for _, score in kept], rtol=1e-4, atol=1e-6)


def test_a_batch_equals_a_loop(zipf):
    assert list(map(words, zipf.similar_batch(zipf.words, top=12))) == [
        words(zipf.similar(word, top=12)) for word in zipf
    ]


@pytest.mark.parametrize("rank", ["reliable", "cosine"])
def test_the_least_count_holds_for_answers_and_not_for_questions(zipf, rank):
    rarest = zipf.words[zipf.counts.argmin()]
    found = zipf.similar(rarest, top=SIZE, min_seen=50, rank=rank)
    assert set(words(found)) == {word for word, count in zip(zipf, zipf.counts, strict=True) if count >= 50}
    with pytest.raises(w2v.W2VError, match="Lower `min_seen="):
        zipf.similar(rarest, min_seen=10**6)


def test_the_users_own_list_goes_by_cosine_unless_asked(zipf):
    assert words(zipf.similar("w5", among=zipf.words)) == words(zipf.similar("w5", rank="cosine"))
    assert words(zipf.similar("w5", among=zipf.words[::-1], rank="reliable")) == words(zipf.similar("w5"))


def test_without_counts_the_order_of_the_words_tells_what_is_rare():
    vectors = w2v.Vectors(range(SIZE), np.random.default_rng(1).standard_normal((SIZE, 8)))
    plain, reliable = (
        np.array([words(own) for own in vectors.similar_batch(range(50), rank=rank)], int)
        for rank in (None, "reliable")
    )
    assert (reliable > SIZE / 2).mean() < 0.05 < 0.4 < (plain > SIZE / 2).mean()
    with pytest.raises(w2v.W2VError, match="no counts"):
        vectors.similar(1, min_seen=5)


def test_compare_shows_filtered_neighbours_and_keeps_its_scores(zipf):
    plain, reliable = (zipf.compare(zipf, word="w5", rank=rank) for rank in ("cosine", None))
    shown = [[report["words"][0].pop(f"neighbours_{side}") for side in "ab"] for report in (plain, reliable)]
    assert plain == reliable and shown[0][0] == shown[0][1] != shown[1][0] == shown[1][1]


def test_only_new_models_and_those_continued_from_them_are_reliable(sample, tmp_path):
    quick = {"epochs": 1, "min_count": 1}
    new = w2v.train(sample, dim=2, output=tmp_path / "m", **quick)
    new.save(tmp_path / "m.txt")
    old = w2v.load(Path(__file__).parents[1] / "formats" / "version-1.w2v")
    models = [w2v.load(tmp_path / "m"), old, w2v.load(tmp_path / "m.txt")]
    models += [w2v.train(sample, start_from=start, **quick) for start in models]
    assert [own.info()["rank"] for own in models] == ["reliable", "cosine", "cosine"] * 2


@pytest.mark.parametrize(("others", "count", "listed"), [(20, 900, True), (6000, 900, False), (6000, 110, True)])
def test_a_word_must_be_commoner_to_be_trusted_where_many_words_are_common(model, others, count, listed):
    angles = [0, 0.95, *[1.0] * others]
    counts = [count, 120, *[count] * others]
    vectors = model(["q", "middling", *map(str, range(others))], np.c_[np.cos(angles), np.sin(angles)], counts=counts)
    assert ("middling" in words(vectors.similar("q", rank="reliable"))) == listed
