import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v.errors import W2VError
from w2v.text.tokenizer import Tokenizer


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("The King, said: “Go!”", "the king said go"),
        ("sorrow--but well-known and/or", "sorrow but well known and or"),
        ("_her_ new_york __init__", "her new_york init"),
        ("don’t 'tis girls' O'Brien", "don't tis girls o'brien"),
        ("3.5 1,000 1,2 end.Next 4.", "3.5 1,000 1 2 end next 4"),
        ("हिन्दी भाषा।", "हिन्दी भाषा"),
        ("cafe\u0301 ﬁne Ｗｉｄｅ", "café fine wide"),
        ("no\u00a0break zero\u200bwidth soft\u00adhyphen", "no break zero width softhyphen"),
        ("می\u200cخواهم col·lecció", "می\u200cخواهم col·lecció"),
        ("İstanbul Straße ΟΔΟΣ Java™", "istanbul straße οδος java"),
        ("\x1b[1;32mgreen\x1b[0m", "green"),
        ("... -- 🙂", ""),
    ],
)
def test_words_takes_prose_as_it_is(text, words):
    assert Tokenizer().split(text) == words.split()


def test_keep_case():
    assert Tokenizer(keep_case=True).split("Paris, ＵＳＡ") == ["Paris", "USA"]


def test_whitespace_keeps_tokens_as_written():
    tokens = ["007", "-5", "SKU-12a", "cafe\u0301", "a,b"]
    assert Tokenizer("whitespace").split("\t\u00a0 ".join(tokens)) == tokens


@given(st.text())
def test_composed_and_decomposed_text_give_the_same_words(text):
    assert Tokenizer().split(unicodedata.normalize("NFD", text)) == Tokenizer().split(
        unicodedata.normalize("NFC", text)
    )


def test_listed_phrases_win_over_learned_ones_and_survive_saving():
    tokenizer = Tokenizer(listed=(("mr", "darcy"), ("a", "b", "c"), ("a", "b")), learned=(("said", "mr"),))
    reopened = Tokenizer.from_saved(tokenizer.saved(), tokenizer.phrases)
    assert reopened.split("said Mr. Darcy; said Mr X a b c a b") == ["said", "mr_darcy", "said_mr", "x", "a_b_c", "a_b"]


def test_newer_rules_are_refused():
    with pytest.raises(W2VError, match="Upgrade"):
        Tokenizer.from_saved({"name": "words", "rules": 99})


class TestJapanese:
    @pytest.fixture(autouse=True)
    def _extra(self):
        pytest.importorskip("fugashi", reason="needs the ja extra")

    def test_segments_and_base_forms(self):
        assert Tokenizer("ja").split("東京へ行った。") == ["東京", "へ", "行っ", "た"]
        assert Tokenizer("ja", base_forms=True).split("東京へ行った。") == ["東京", "へ", "行く", "た"]

    def test_text_after_a_nul_is_kept(self):
        assert Tokenizer("ja").split("猫\0犬") == ["猫", "犬"]

    def test_a_line_of_a_million_characters_is_read_whole(self):
        text = "吾輩は猫である" * 150_000
        assert "".join(Tokenizer("ja").split(text)) == text


@given(
    st.text("aB1é٣ ,.;'_-[m，\u0301\u00ad\u00a0\u200d東。", max_size=40),
    st.integers(1, 9),
    st.sampled_from(["words", "whitespace"]),
)
def test_a_long_text_is_split_in_parts_as_it_would_be_whole(monkeypatch, text, size, name):
    tokenizer = Tokenizer(name, listed=(("a", "b"), ("a", "1", "a")))
    monkeypatch.setattr("w2v.text.tokenizer._PART", 1000)
    whole = tokenizer.split(text)
    monkeypatch.setattr("w2v.text.tokenizer._PART", size)
    assert tokenizer.split(text) == whole
