import numpy as np
import pytest

import w2v
from w2v import Vectors, W2VError, W2VWarning
from w2v.query.expression import parse


def assert_same(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    np.testing.assert_allclose([score for _, score in ours], [score for _, score in theirs], atol=1e-5)


def test_answers_equal_gensims(topics, as_gensim):
    theirs = as_gensim(topics)
    assert_same(topics.similar("a1"), theirs.most_similar("a1"))
    assert_same(topics.similar("a1", "b2", minus=["c3", "d4"]), theirs.most_similar(["a1", "b2"], ["c3", "d4"]))
    assert_same(topics.analogy("a1", "b1", "a2"), theirs.most_similar(["b1", "a2"], ["a1"]))
    assert_same(topics.analogy("a1", "b1", "a2", method="mul"), theirs.most_similar_cosmul(["b1", "a2"], ["a1"]))
    assert_same(topics.similar(topics["e5"] * 3), theirs.similar_by_vector(topics["e5"]))
    assert topics.similarity("a1", "a2") == pytest.approx(theirs.similarity("a1", "a2"), abs=1e-6)
    assert topics.odd("a1", "a2", "c1", "a3") == theirs.doesnt_match(["a1", "a2", "c1", "a3"]) == "c1"


@pytest.mark.parametrize("method", ["add", "mul"])
def test_an_analogy_is_b_minus_a_plus_c_without_its_inputs(model, method):
    vectors = model(["man", "king", "woman", "queen", "boy"], [[1, 0, 0], [1, 0, 1], [0, 1, 0], [0, 1, 1], [9, 1, 0]])
    assert [word for word, _ in vectors.analogy("man", "king", "woman", method=method)] == ["queen", "boy"]


def test_among_ranks_only_the_users_list(topics):
    with pytest.warns(W2VWarning, match="1 of the 4 words to rank.*'nope'"):
        found = topics.similar("a1", among=["b1", "a2", "nope", "a1", "b1"])
    assert_same(found, [(word, topics.similarity("a1", word)) for word in ("a2", "b1")])
    with pytest.raises(W2VError, match="none of the 1 words"):
        topics.similar("a1", among=["nope"])


def test_a_batch_equals_a_loop_and_stays_in_step_past_an_unknown_word(topics):
    queries = ["nope", *topics.words, ["a1", "b1"]]
    with pytest.warns(W2VWarning, match="'nope'"):
        first, *rest = topics.similar_batch(queries, top=3)
    assert first == []
    for query, found in zip(queries[1:], rest, strict=True):
        assert_same(found, topics.similar(query, top=3))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda v: v.similar(), "at least one word"),
        (lambda v: v.similar("a1", minus="a1"), "vector of zeros"),
        (lambda v: v.similar("a1", top=0), "at least 1"),
        (lambda v: v.similar("a1", top=None), "top=` must be a whole number"),
        (lambda v: v.similar_batch(["a1"], top="3"), "top=` must be a whole number"),
        (lambda v: v.cluster(None), "k=` must be"),
        (lambda v: v.cluster(2, seed=None), "seed=` must be"),
        (lambda v: v.evaluate("any", restrict=None), "restrict=` must be"),
        (lambda v: v.similar(np.ones(3)), "16 finite numbers"),
        (lambda v: v.similar(None), "string or an integer"),
        (lambda v: v.analogy("a1", "b1", "a2", method="div"), "add or mul"),
        (lambda v: v.odd("a1", "a2"), "at least 3"),
    ],
)
def test_a_question_without_an_answer_is_refused(topics, ask, message):
    with pytest.raises(W2VError, match=message):
        ask(topics)


@pytest.mark.parametrize(
    ("line", "plus", "minus"),
    [
        ("king - man + woman", ["king", "woman"], ["man"]),
        ("king-man+woman", ["king", "woman"], ["man"]),
        ("king -man +woman", ["king", "woman"], ["man"]),
        ("new york - usa + france", ["new york", "france"], ["usa"]),
        ("well-known", ["well-known"], []),
        ("-lrb- - -5 + c++", ["-lrb-", "c++"], ["-5"]),
        ("-", ["-"], []),
        ("-7", ["-7"], []),
        ("Ob-La-Di - Live", ["Ob-La-Di - Live"], []),
    ],
)
def test_a_sum_is_read_with_its_signs(line, plus, minus):
    assert parse(line, {"-5", "-lrb-", "Ob-La-Di - Live"})[:2] == (plus, minus)


def test_an_axis_runs_between_the_means_of_its_poles_however_many_words_each_has():
    vectors = Vectors(["p", "m1", "m2", "x"], [[1, 0, 0], [0, 1, 0], [0, 0, 1], [2, -1, -1]])
    assert vectors.axis("x", plus="p", minus=["m1", "m2"])[0]["score"] == pytest.approx(1)
    assert vectors.axis("x", plus=["m1", "m2"], minus="p")[0]["score"] == pytest.approx(-1)


def test_a_word_whose_row_is_zeros_is_unknown_where_a_cosine_is_asked(topics, write):
    matrix = topics.matrix.copy()
    matrix[0] = 0
    vectors = w2v.Vectors(topics.words, matrix)
    assert not vectors["a0"].any()
    for ask in (lambda: vectors.similarity("a0", "a1"), lambda: vectors.analogy("a0", "a1", "b1")):
        with pytest.raises(KeyError, match="'a0' has a vector of zeros"):
            ask()
    with pytest.warns(w2v.W2VWarning, match="zeros.*a0"):
        assert vectors.evaluate(write("p.txt", "a0 a1 9\na1 a2 8\na1 b1 1\nb1 b2 7\n"))["answered"] == 3
    with pytest.warns(w2v.W2VWarning) as caught:
        assert "'a0'" not in repr(vectors.compare(topics)["changed"])
    assert any("zeros" in str(warning.message) for warning in caught)


@pytest.mark.filterwarnings("error")
def test_a_number_after_a_word_may_be_meant_as_the_top(model):
    model(["1", "2", "5", "x"]).similar("x", 5)
    with pytest.raises(w2v.W2VError, match="top=5"):
        model(["oil", "gas", "coal", "5"]).similar("oil", 5)


def test_documents_are_not_ranked_as_words(topics):
    with pytest.raises(w2v.W2VError, match=r"ranks words, but 9 of its 10 lines.*w2v.docs"):
        topics.similar("a0", among=["a1", *(f"one more text of {n} words or so" for n in range(9))])
