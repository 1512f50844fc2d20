import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v.model.words import Words
from w2v.text.ngrams import ngrams


def hashes(words, sizes):
    packed = Words.of(words)
    found = ngrams(packed.data, packed.offsets, sizes)
    return list(
        zip(found.words.tolist(), (found.keys % 2**32).tolist(), found.sizes, found.first, found.last, strict=True)
    )


def plain_hash(text):
    value = 2166136261
    for byte in text.encode():
        value = (value ^ (byte if byte < 128 else byte | 0xFFFFFF00)) * 16777619 % 2**32
    return value


@pytest.mark.parametrize(
    ("word", "place", "expected"), [("the", 0, 1619151151), ("für", 1, 617465516), ("日本", 1, 778196157)]
)
def test_the_hash_is_fasttexts(word, place, expected):
    assert hashes([word], (3, 3))[place][1] == expected


@given(st.lists(st.text("ab<é東🙂", max_size=8), min_size=1), st.integers(1, 4), st.integers(0, 7))
def test_many_words_are_cut_as_each_would_be_alone(words, low, high):
    expected = [
        (number, plain_hash(marked[at : at + size]), size, at == 0, at + size == len(marked))
        for number, marked in enumerate(f"<{word}>" for word in words)
        for at in range(len(marked))
        for size in range(low, min(high, len(marked) - at) + 1)
        if size > 1 or 0 < at < len(marked) - 1
    ]
    assert hashes(words, (low, high)) == expected
