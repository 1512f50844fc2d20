import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v import W2VError, W2VWarning
from w2v.model.words import Words
from w2v.query.lexicon import fold


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("king", ["king"]),
        ("King,", ["king"]),
        ("ＫＩＮＧ", ["king"]),
        ("don’t", ["don't"]),
        ("New York", ["new_york"]),
        ("new york king", ["new_york", "king"]),
        ("old king", ["old", "king"]),
        ("old kong", []),
        ("?!", []),
        ("", []),
    ],
)
def test_a_query_is_read_as_the_corpus_was(model, text, expected):
    vectors = model(["king", "don't", "new_york", "new", "york", "old"], phrases=[("new", "york"), ("old", "king")])
    assert vectors.resolve(text) == expected


def test_the_exact_word_wins_and_then_the_commonest_other_case():
    vectors = w2v.Vectors(["Paris", "PARIS", "rome", "New_York", "caf\xe9"], np.eye(5))
    found = [vectors.resolve(text) for text in ("PARIS", "paris", "Rome", "new york", "cafe\u0301")]
    assert found == [["PARIS"], ["Paris"], ["rome"], ["New_York"], ["caf\xe9"]]
    assert "paris" not in vectors
    with pytest.warns(W2VWarning, match="'paris' is not in the model. Using 'Paris'"):
        assert vectors.vector("paris")[0] == 1


@pytest.mark.filterwarnings("error")
def test_the_normal_form_is_logged_and_is_no_warning(model, caplog):
    with caplog.at_level(logging.INFO, "w2v"):
        model(["king", "queen"], counts=[90, 80]).similar("King")
    assert caplog.messages == ["Reading 'King' as 'king'."]


def test_a_japanese_word_that_the_segmenter_splits_is_a_mean_in_which_rare_segments_count_more(model):
    pytest.importorskip("fugashi", reason="needs the ja extra")
    vectors = model(["の", "車", "自動"], np.eye(3), tokenizer="ja", counts=[996_000, 3000, 1000])
    with pytest.warns(W2VWarning, match="the mean of its segments"):
        np.testing.assert_allclose(vectors.vector("自動車"), [0, 1 / 3, 2 / 3], rtol=1e-6)
        assert [word for word, _ in vectors.similar("自動車")] == ["の"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "word"), [("悲しかった", "悲しい"), ("行きたくない", "行く"), ("食べている", "食べ"), ("猫が", "猫")]
)
def test_a_japanese_word_is_read_without_its_endings(model, text, word):
    pytest.importorskip("fugashi", reason="needs the ja extra")
    words = ["た", "が", "て", "ない", "いる", "たく", "行き", "行く", "悲しい", "悲しかっ", "食べ", "猫"]
    vectors = model(words, tokenizer="ja")
    assert vectors.resolve(text) == [word] and np.array_equal(vectors.vector(text), vectors[word])


def test_a_rare_word_is_said_to_be_so_and_its_runs_are_not_shown_to_agree(model, run, tmp_path):
    runs = np.random.default_rng(1).normal(size=(3, 3, 8)).astype(np.float16)
    model(["the", "cash", "money"], counts=[900, 40, 10], runs=runs).save(tmp_path / "model.w2v")
    rare, common = run("similar", "money"), run("similar", "cash")
    assert "'money' was seen only 10 times" in rare.stderr and "same few sentences" in rare.stderr
    assert "3/3" not in rare.stdout and "3/3" in common.stdout and "seen only" not in common.stderr
    assert len(run("similarity", "money", "cash").stdout.splitlines()) == 1


def test_every_unknown_word_is_named_with_near_spellings(model):
    with pytest.raises(W2VError) as caught:
        model(["the", "cat", "knight", "king"]).analogy("catt", "the", "knig")
    assert isinstance(caught.value, KeyError)
    assert sorted(str(caught.value).splitlines()[:-1]) == [
        "'catt' is not in the model. Did you mean 'cat'?",
        "'knig' is not in the model. Did you mean 'king', 'knight'?",
    ]


@pytest.mark.parametrize("word", ["/en/cat", "cat_NOUN"])
def test_suggestions_show_how_the_model_spells_its_words(word):
    vectors = w2v.Vectors([word, "x"], np.eye(2))
    for text in ("cat", "catt", "zebra"):
        with pytest.raises(KeyError, match=word):
            vectors.similar(text)


def test_a_word_like_no_other_is_told_about_the_minimum_count(model):
    with pytest.raises(W2VError, match=r"at least 5 times \(`min_count=`\)"):
        model(["a", "b"], settings={"min_count": 5}).similar("zebra")


def test_an_unknown_word_makes_no_object_for_each_word_of_a_large_model(memory_within, monkeypatch, tmp_path):
    monkeypatch.setattr("w2v.query.lexicon._SUGGEST_AMONG", 1000)
    w2v.Vectors([f"Wört{n}" for n in range(300_000)], np.ones((300_000, 1))).save(tmp_path / "m")
    vectors = w2v.load(tmp_path / "m")
    with memory_within(25e6):
        assert (vectors.resolve("nothing"), vectors.resolve("WÖRT299999")) == ([], ["Wört299999"])


@given(st.lists(st.text("aAßİﬁ\u0301\0 東", max_size=3), min_size=1))
def test_words_are_folded_together_as_each_is_alone(monkeypatch, words):
    monkeypatch.setattr("w2v.model.words._RUN", 2)
    assert list(Words.of(words).mapped(fold)) == [fold(word.replace("\0", "\1")) for word in words]


def test_a_message_stays_short_however_many_or_long_the_unknown_words(model):
    with pytest.raises(W2VError, match="Nor are these 4,996") as caught:
        model(["a"]).similar("x " * 600_000, *range(5000))
    assert len(str(caught.value)) < 2000
