import collections
import math
import random
from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v.corpus.phrases import find_pairs
from w2v.errors import W2VWarning
from w2v.text.tokenizer import Tokenizer


def corpus(words=40, lines=3000):
    chance = random.Random(1)
    parts = [["".join(chr(97 + int(digit)) for digit in str(n))] for n in range(words)] + [
        ["new", "york"],
        ["new"],
        ["san", "francisco"],
    ] * (words // 40)
    return [[word for part in chance.choices(parts, k=8) for word in part] for _ in range(lines)]


@pytest.mark.parametrize("threshold", [0.02, 0.55])
def test_pairs_are_those_of_the_formula(counted, threshold, monkeypatch):
    monkeypatch.setattr("w2v.corpus.id_file.BLOCK_IDS", 5)  # so that many pairs lie across two blocks
    lines = corpus()
    words = collections.Counter(word for line in lines for word in line)
    pairs, total = collections.Counter(pair for line in lines for pair in pairwise(line)), words.total()
    scores = {
        (a, b): math.log(n * total / words[a] / words[b]) / math.log(total / n)
        for (a, b), n in pairs.items()
        if n >= 10
    }
    expected = {pair for pair, score in scores.items() if score > threshold and pair[0] != pair[1]}
    assert set(find_pairs(counted(lines), threshold, 10)) == expected >= {("new", "york")}


def test_a_full_table_prunes_rare_pairs_and_keeps_the_phrases(counted, monkeypatch):
    monkeypatch.setattr("w2v.corpus.phrases.MAX_SLOTS", 1 << 16)
    counter = counted(corpus(2000, 20_000))
    with pytest.warns(W2VWarning, match="seen up to [1-3] time.* were pruned"):
        assert set(find_pairs(counter, 0.55, 10)) == {("new", "york"), ("san", "francisco")}


PHRASES = st.lists(st.lists(st.sampled_from("abc"), min_size=2, max_size=4).map(tuple), unique=True, max_size=4).map(
    tuple
)


@given(st.lists(st.lists(st.sampled_from("abc"), min_size=1), min_size=1), PHRASES, PHRASES)
def test_the_corpus_is_joined_as_a_query_is(lines_of, lines, listed, learned):
    tokenizer = replace(Tokenizer("whitespace"), listed=listed, learned=learned)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("w2v.corpus.id_file.BLOCK_IDS", 3)
        assert lines_of(lines, inherited=tokenizer) == [tokenizer.split(" ".join(line)) for line in lines]


def test_phrases_are_saved_with_the_model(write, tmp_path):
    text = write(
        "a.txt", "\n".join(" ".join(line) + " Mr. Darcy of Pemberley" * (n % 9 == 0) for n, line in enumerate(corpus()))
    )
    with pytest.warns(W2VWarning, match="lady_catherine"):
        phrase_list = write("list.txt", "Mr. Darcy of Pemberley\nLady Catherine\n")
        w2v.train(
            text, tokenizer="words", phrases=True, phrase_list=phrase_list, epochs=1, dim=4, output=tmp_path / "m"
        )
    vectors = w2v.load(tmp_path / "m")
    assert vectors.resolve("San Francisco") == ["san_francisco"]
    assert vectors.resolve("Mr. Darcy of Pemberley") == ["mr_darcy_of_pemberley"]
